package split

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/hecc/hecc/runtime/hint"
)

// A message begins with the number of its step in the connection, and the seed of its uniform halves.
// The host's reply repeats both.
const headerSize = 8 + 32

type header [headerSize]byte

func newHeader(number uint64, uniform seed) (h header) {
	binary.LittleEndian.PutUint64(h[:], number)
	copy(h[8:], uniform[:])
	return h
}

func (h *header) number() uint64 { return binary.LittleEndian.Uint64(h[:]) }
func (h *header) seed() seed     { return seed(h[8:]) }

// linkBuffer is about how much one system call moves, each of which leaves the enclave.
const linkBuffer = 128 << 10

// sender writes one party's messages. Its first error sticks.
type sender struct {
	w      io.Writer
	width  int
	buffer []byte
	err    error
}

func (s *scheme) newSender(w io.Writer) *sender {
	return &sender{w: w, width: s.width, buffer: make([]byte, 0, linkBuffer+8*s.n+8)}
}

func (s *sender) header(h header) { s.buffer = append(s.buffer, h[:]...) }

func (s *sender) polynomial(residues []uint64) {
	width, start := s.width, len(s.buffer)
	room := s.buffer[start : start+len(residues)*width+8]
	for i, r := range residues {
		binary.LittleEndian.PutUint64(room[i*width:], r)
	}
	if s.buffer = s.buffer[:start+len(residues)*width]; len(s.buffer) >= linkBuffer {
		_ = s.flush()
	}
}

func (s *sender) flush() error {
	if s.err == nil && len(s.buffer) > 0 {
		_, s.err = s.w.Write(s.buffer)
	}
	s.buffer = s.buffer[:0]
	return s.err
}

// receiver reads the other party's messages. Its first error sticks.
type receiver struct {
	r     io.Reader
	q     uint64
	width int
	// unread is the part of buffer that has arrived.
	buffer, unread []byte
	// malformed becomes 1 once a residue is not below the prime.
	malformed uint64
	err       error
}

func (s *scheme) newReceiver(r io.Reader) *receiver {
	return &receiver{r: r, q: s.Q, width: s.width, buffer: make([]byte, linkBuffer+8*s.n+8)}
}

// next returns size bytes, and room after them to read their last as a word.
func (r *receiver) next(size int) []byte {
	if have := len(r.unread); have < size && r.err == nil {
		copy(r.buffer, r.unread)
		var n int
		n, r.err = io.ReadAtLeast(r.r, r.buffer[have:len(r.buffer)-8], size-have)
		if r.unread = r.buffer[:have+n]; have > 0 && errors.Is(r.err, io.EOF) {
			r.err = io.ErrUnexpectedEOF
		}
	}
	if r.err != nil {
		return r.buffer[:size+8]
	}
	taken := r.unread[:size+8]
	r.unread = r.unread[size:]
	return taken
}

func (r *receiver) header() header { return header(r.next(headerSize)) }

func (r *receiver) polynomial(dst []uint64) {
	r.malformed |= unpack(dst, r.next(len(dst)*r.width), r.width, ^uint64(0)>>(64-8*r.width), r.q)
}

// unpack reads masked residues of a width, and returns 1 if any is not below q.
func unpack(dst []uint64, src []byte, width int, mask, q uint64) uint64 {
	var signs uint64
	for i := range dst {
		r := binary.LittleEndian.Uint64(src[i*width:]) & mask
		dst[i], signs = r, signs|r|(q-1-r)
	}
	return signs >> 63
}

// The greeting that each party sends is the magic, the protocol's version and the program's ID.
const (
	greetingMagic = "HECCHOST"
	greetingStart = greetingMagic + "\x01\x00\x00\x00"
	idSize        = 64
)

func (s *scheme) greeting() string {
	return fmt.Sprintf("%s%-*.*s", greetingStart, idSize, idSize, cmp.Or(s.plan.Own, s.plan.Spec.ID))
}

func (s *scheme) greet(out *sender) error {
	out.buffer = append(out.buffer, s.greeting()...)
	return out.flush()
}

func (s *scheme) awaitGreeting(in *receiver, from string) error {
	want := s.greeting()
	switch got := string(in.next(len(want))[:len(want)]); {
	case in.err != nil:
		return fmt.Errorf("%s sent no greeting: %w", from, in.err)
	case !strings.HasPrefix(got, greetingMagic):
		return hint.Add(fmt.Errorf("%s does not speak hecc's assisted protocol", from), "check the address")
	case got != want:
		return hint.Add(fmt.Errorf("%s runs another program", from), "build the enclave and the host from the same compile")
	}
	return nil
}
