package split_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/hecc/hecc/runtime/assisted"
)

func lengths(messages [][]byte) []int {
	sizes := make([]int, len(messages))
	for i, m := range messages {
		sizes[i] = len(m)
	}
	return sizes
}

// editResidues changes each 6-byte residue of a reply, and keeps it below the prime.
func editResidues(reply []byte, q uint64, edit func(i int, r uint64) uint64) []byte {
	for i := range (len(reply) - headerSize) / 6 {
		var word [8]byte
		copy(word[:], reply[headerSize+6*i:][:6])
		binary.LittleEndian.PutUint64(word[:], edit(i, binary.LittleEndian.Uint64(word[:]))%q)
		copy(reply[headerSize+6*i:], word[:6])
	}
	return reply
}

func TestAlteredRepliesFailUnseen(t *testing.T) {
	s := newSite(t, 1)
	const samples = 3
	honest := s.connect(t, nil)
	for i := range uint64(samples) {
		reply, err := honest.ask(t.Context(), t, sample(i))
		must(t, err)
		s.wantAnswer(t, sample(i), reply)
	}

	q, n, random := s.plan.Prime, 1<<s.plan.LogN, rand.New(rand.NewPCG(1, 2))
	alterations := map[string]func(reply []byte) []byte{
		"header":        func(r []byte) []byte { r[9] ^= 1; return r },
		"unused bit":    func(r []byte) []byte { r[headerSize+5] ^= 0x80; return r },
		"all ones":      func(r []byte) []byte { return append(r[:headerSize], bytes.Repeat([]byte{255}, len(r)-headerSize)...) },
		"zeros":         func(r []byte) []byte { clear(r[headerSize:]); return r },
		"doubled":       func(r []byte) []byte { return editResidues(r, q, func(_ int, x uint64) uint64 { return 2 * x }) },
		"halves turned": func(r []byte) []byte { return slices.Concat(r[:headerSize], r[headerSize+6*n:], r[headerSize:][:6*n]) },
		// This adds 1 to one coefficient of the first result: far less than its noise.
		"least change": func(r []byte) []byte {
			return editResidues(r, q, func(i int, x uint64) uint64 { return x + uint64(min(i/n, 2)%2) })
		},
		// A check that added the results up without secret weights would miss this.
		"changes that cancel": func(r []byte) []byte {
			return editResidues(r, q, func(i int, x uint64) uint64 { return x + map[int]uint64{n: 1, 3 * n: q - 1}[i] })
		},
	}
	for i := range 6 {
		place := random.Float64()
		alterations[fmt.Sprint("bit ", i)] = func(r []byte) []byte {
			bit := int(place * float64(8*len(r)))
			r[bit/8] ^= 1 << (bit % 8)
			return r
		}
	}
	for name, alter := range alterations {
		// The alteration comes in the second sample, at each step in turn.
		for at := len(s.sizes); at < 2*len(s.sizes); at++ {
			t.Run(fmt.Sprint(name, " at ", at), func(t *testing.T) {
				c := s.connect(t, func(step int, reply []byte) []byte {
					if step == at {
						return alter(reply)
					}
					return reply
				})
				for i := range uint64(samples) {
					reply, err := c.ask(t.Context(), t, sample(i))
					if must(t, err); i == 0 {
						s.wantAnswer(t, sample(i), reply)
					} else {
						s.wantRefusal(t, reply, assisted.ErrHostFailed)
					}
				}
				if got, want := lengths(c.seen()), lengths(honest.seen()); !slices.Equal(got, want) {
					t.Errorf("the host saw messages of %v bytes, and an honest one %v", got, want)
				}
			})
		}
	}
}

// withHeader is what a host sends that knows the protocol: other contents under the expected header.
func withHeader(expected, contents []byte) []byte {
	return slices.Concat(expected[:headerSize], contents[headerSize:])
}

func TestReplayedAndReorderedRepliesFail(t *testing.T) {
	s := newSite(t, 1)
	steps := len(s.sizes)
	for name, substitute := range map[string]func(reply []byte, earlier [][]byte) []byte{
		"replayed":                 func(_ []byte, earlier [][]byte) []byte { return earlier[0] },
		"replayed with its header": func(reply []byte, earlier [][]byte) []byte { return withHeader(reply, earlier[0]) },
		"repeated":                 func(reply []byte, _ [][]byte) []byte { return slices.Concat(reply, reply) },
		"out of turn":              func(reply []byte, earlier [][]byte) []byte { return slices.Concat(earlier[1], reply) },
		"ciphertexts reordered": func(reply []byte, _ [][]byte) []byte {
			first := headerSize + 12<<s.plan.LogN
			return slices.Concat(reply[:headerSize], reply[first:], reply[headerSize:first])
		},
	} {
		t.Run(name, func(t *testing.T) {
			var earlier [][]byte
			c := s.connect(t, func(step int, reply []byte) []byte {
				if earlier = append(earlier, reply); step == steps {
					return substitute(reply, earlier)
				}
				return reply
			})
			// The input is the same, so a replayed result is even the right one.
			reply, err := c.ask(t.Context(), t, sample(0))
			must(t, err)
			s.wantAnswer(t, sample(0), reply)
			for range 2 {
				reply, _ = c.ask(t.Context(), t, sample(0))
				s.wantRefusal(t, reply, assisted.ErrHostFailed)
			}
		})
	}
}

func TestDroppedRepliesEndInAnError(t *testing.T) {
	s := newSite(t, 1)
	for _, kept := range []int{0, headerSize, headerSize + 1000} {
		ctx, giveUp := context.WithCancel(t.Context())
		c := s.connect(t, func(step int, reply []byte) []byte {
			if step == 1 {
				// The enclave cannot go on, whenever its time limit passes.
				giveUp()
				return reply[:kept]
			}
			return reply
		})
		reply, err := c.ask(ctx, t, sample(0))
		if !errors.Is(err, context.Canceled) {
			t.Errorf("got the error %v", err)
		}
		s.wantRefusal(t, reply, assisted.ErrHostFailed)
		reply, _ = c.ask(t.Context(), t, sample(0))
		s.wantRefusal(t, reply, assisted.ErrHostFailed)
	}
}

func TestRepliesSwappedBetweenClientsFail(t *testing.T) {
	s := newSite(t, 1)
	for _, fixHeader := range []bool{false, true} {
		for at := range s.sizes {
			mailboxes := [2]chan []byte{make(chan []byte, 1), make(chan []byte, 1)}
			var replies [2][]byte
			var asking sync.WaitGroup
			for i := range 2 {
				c := s.connect(t, func(step int, reply []byte) []byte {
					if step != at {
						return reply
					}
					if mailboxes[1-i] <- reply; fixHeader {
						return withHeader(reply, <-mailboxes[i])
					}
					return <-mailboxes[i]
				})
				asking.Go(func() {
					var err error
					if replies[i], err = c.ask(t.Context(), t, sample(0)); err != nil || len(c.seen()) != 1+len(s.sizes) {
						t.Errorf("the host saw %d messages and the error %v", len(c.seen()), err)
					}
				})
			}
			asking.Wait()
			s.wantRefusal(t, replies[0], assisted.ErrHostFailed)
			s.wantRefusal(t, replies[1], assisted.ErrHostFailed)
		}
	}
	bystander := s.connect(t, nil)
	reply, err := bystander.ask(t.Context(), t, sample(1))
	must(t, err)
	s.wantAnswer(t, sample(1), reply)
}
