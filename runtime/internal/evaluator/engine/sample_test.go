package engine

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math"
	"math/bits"
	"slices"
	"strings"
	"testing"
)

func digest(data any) string {
	sum := sha256.Sum256(fmt.Append(nil, data))
	return hex.EncodeToString(sum[:8])
}

// Stored keys and ciphertexts depend on all of these. A change here makes them unreadable.
func TestSeedExpansionIsPinned(t *testing.T) {
	p := chain{logN: 8, q: []int{30, 61}, p: []int{45}, logScale: 30}.params(t)
	s, limb := seed{1, 2, 3}, make([]uint64, p.n())
	pin := func(name string, data any, want string) {
		if got := digest(data); got != want {
			t.Errorf("%s has the digest %s, want %s", name, got, want)
		}
	}
	pin("the secret", ternary(s, 8), "06026604766900e2")
	pin("the secret of a large ring", ternary(s, 16), "3309634d428f064f")
	p.uniform(limb, s, 0, 0)
	pin("a small prime's mask", limb, "c8aef9480277edf8")
	p.uniform(limb, s, 3, 1)
	pin("a wide prime's mask", limb, "6f73aa9c41a0ad4a")
	// A fifth of the words are refused under this modulus, and some of them at the end of a buffer.
	long := make([]uint64, 1<<12)
	(&Params{primes: []uint64{1<<64/5 + 1}}).uniform(long, s, 0, 0)
	source, word := newStream(s, forUniform, 0, 0), make([]byte, 8)
	for i := 0; i < len(long); {
		const q = 1<<64/5 + 1
		source.fill(word)
		if residue, fraction := bits.Mul64(binary.LittleEndian.Uint64(word), q); fraction >= 1<<64%q {
			if i++; long[i-1] != residue {
				t.Fatalf("residue %d is %d, want %d", i-1, long[i-1], residue)
			}
		}
	}
	pin("the secret's transform", NewSecretKey(p, s).limb(1), "af6addda7554a0a6")
}

func TestTheSecretIsUniformTernary(t *testing.T) {
	secret := ternary(seed{9}, 17)
	// Pairs of neighbours show a dependence as well as a bias.
	counts := map[[2]int8]float64{}
	for pair := range slices.Chunk(secret, 2) {
		counts[[2]int8(pair)]++
	}
	expected := float64(len(secret)) / 18
	for pair, count := range counts {
		if len(counts) != 9 || max(pair[0], -pair[0]) > 1 || math.Abs(count-expected) > 5*math.Sqrt(expected) {
			t.Errorf("%v occurs %g times among %d kinds, want %g", pair, count, len(counts), expected)
		}
	}
	if slices.Equal(secret[:64], ternary(seed{10}, 17)[:64]) || slices.Equal(secret[:64], ternary(seed{9}, 16)[:64]) {
		t.Error("another seed or ring gives the same secret")
	}
}

func TestMasksAreUniform(t *testing.T) {
	const q = 1 << 61 / 10 * 7
	p := &Params{primes: []uint64{q}}
	limb, counts := make([]uint64, 1<<16), make([]float64, 16)
	p.uniform(limb, seed{4}, 0, 0)
	for _, residue := range limb {
		counts[residue/(q/16+1)]++
	}
	for i, count := range counts {
		if expected := float64(len(limb)) / 16; math.Abs(count-expected) > 5*math.Sqrt(expected) {
			t.Errorf("sixteenth %d has %g residues, want %g", i, count, expected)
		}
	}
}

// noise returns the coefficients of body + mask·secret modulo one prime.
func (f *fixture) noise(body, mask, secret []uint64, prime int) []float64 {
	m, limb := f.p.modulus(prime), make([]uint64, f.p.n())
	m.Products(limb, [][]uint64{mask}, [][]uint64{secret})
	m.Add(limb, limb, body)
	m.InverseNTT(limb, limb, 1)
	return centredIntegers(f.p.moduliOf([]int{prime}), [][]uint64{limb})
}

func TestErrorsAreFreshAndGaussian(t *testing.T) {
	f := newFixture(t, chain{logN: 14, q: []int{40, 40}, p: []int{41}, logScale: 30})
	var samples [][]float64
	seeds := map[seed]bool{}
	for range 2 {
		ct := Encrypt(f.p, f.sk, []float64{0}, 1)
		samples, seeds[*ct.seed] = append(samples, f.noise(ct.pair[0][1], ct.pair[1][1], f.sk.limb(1), 1)), true
		// Modulo the special prime a key's rows hold nothing but their error.
		key, rows := GenerateKey(f.p, f.sk, KeyID{Relinearization: true, Level: 1}), f.p.newRows(2)
		for digit := range 2 {
			key.limbs[2].Row(rows[0], 2*digit)
			key.limbs[2].Row(rows[1], 2*digit+1)
			samples, seeds[key.seed] = append(samples, f.noise(rows[0], rows[1], f.sk.limb(2), 2)), true
		}
	}
	if len(seeds) != 4 {
		t.Error("a seed was used twice")
	}
	for i, sample := range samples {
		var mean, variance, fourth, correlation float64
		for k, e := range sample {
			n := float64(len(sample))
			mean, variance, fourth = mean+e/n, variance+e*e/n, fourth+e*e*e*e/n
			correlation += e * samples[(i+1)%len(samples)][k] / n
		}
		if largest := max(slices.Max(sample), -slices.Min(sample)); math.Abs(mean) > 0.16 || math.Abs(math.Sqrt(variance)-3.2) > 0.13 ||
			math.Abs(fourth/variance/variance-3) > 0.3 || math.Abs(correlation) > 0.5 || largest > 19 {
			t.Errorf("sample %d: mean %g, variance %g, fourth moment %g, correlation %g, largest %g", i, mean, variance, fourth, correlation, largest)
		}
	}
}

func TestStoredFormsHaveTheirSizeAndRefuseDamage(t *testing.T) {
	f := newFixture(t, chain{logN: 4, q: []int{33, 20, 61}, p: []int{45}, logScale: 20})
	id, ct := KeyID{Step: 3, Level: 2}, Encrypt(f.p, f.sk, f.values(4), 2)
	ciphertext := func(seeded bool) func(io.Reader, io.Writer) error {
		return func(r io.Reader, w io.Writer) (err error) {
			ct := ct
			if r != nil {
				if ct, err = f.p.ReadCiphertext(r, 2, seeded); err != nil {
					return err
				}
			}
			return f.p.WriteCiphertext(w, ct, seeded)
		}
	}
	for size, copyOf := range map[int64]func(io.Reader, io.Writer) error{
		f.p.CiphertextBytes(2, true): ciphertext(true), f.p.CiphertextBytes(2, false): ciphertext(false),
		f.p.KeyBytes(id): func(r io.Reader, w io.Writer) (err error) {
			key := GenerateKey(f.p, f.sk, id)
			if r != nil {
				if key, err = ReadKey(f.p, id, r); err != nil {
					return err
				}
			}
			return second(w.Write(key.stored()))
		},
	} {
		var first, again bytes.Buffer
		f.succeed(copyOf(nil, &first))
		data := first.Bytes()
		longer := bytes.NewReader(append(slices.Clone(data), 0))
		f.succeed(copyOf(longer, &again))
		if int64(len(data)) != size || longer.Len() != 1 || !bytes.Equal(data, again.Bytes()) {
			t.Fatalf("wrote %d bytes of %d, and left %d unread", len(data), size, longer.Len())
		}
		for length := range data {
			if err := copyOf(bytes.NewReader(data[:length]), io.Discard); !errors.Is(err, io.ErrUnexpectedEOF) {
				t.Fatalf("%d bytes of %d: %v", length, size, err)
			}
		}
		data[len(data)-1] = 0xff
		if err := copyOf(bytes.NewReader(data), io.Discard); err == nil || !strings.Contains(err.Error(), "not below") {
			t.Errorf("a residue over its prime: %v", err)
		}
	}
	if f.p.WriteCiphertext(io.Discard, f.e.Add(ct, ct), true) == nil {
		t.Error("a sum was written with a seed")
	}
	if second(f.p.ReadCiphertext(nil, 3, false)) == nil || second(ReadKey(f.p, KeyID{Level: -1}, nil)) == nil {
		t.Error("a level outside the chain was read")
	}
}
