package engine

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/binary"
	"math/bits"

	"github.com/tuneinsight/lattigo/v6/ring"

	"github.com/hecc/hecc/runtime/internal/kernel"
)

// seed is the key of a stream. One that is published yields uniform polynomials and nothing else.
type seed = [32]byte

// The purposes of a stream. These numbers and the expansions below are part of the stored formats.
const (
	forSecret  = 1
	forUniform = 2
	forError   = 3
)

const (
	errorSigma = 3.2
	errorBound = 6 * errorSigma
)

func freshSeed() (s seed) {
	_, _ = rand.Read(s[:]) // it ends the program rather than fail
	return s
}

// stream is AES-256 in counter mode. Its first counter block is a purpose, two labels and zeros.
type stream struct{ ctr cipher.Stream }

func newStream(s seed, purpose byte, first, second int) stream {
	block, err := aes.NewCipher(s[:])
	if err != nil {
		panic(err) // the key has a valid size
	}
	counter := [aes.BlockSize]byte{purpose, byte(first), byte(second)}
	return stream{cipher.NewCTR(block, counter[:])}
}

func (s stream) fill(dst []byte) {
	clear(dst)
	s.ctr.XORKeyStream(dst, dst)
}

// Read lets Lattigo's samplers draw from the stream.
func (s stream) Read(dst []byte) (int, error) {
	s.fill(dst)
	return len(dst), nil
}

// ternary returns 2^logN numbers that are uniform in {-1, 0, 1}: each byte under 255, modulo 3, less 1.
func ternary(s seed, logN int) []int8 {
	source, buffer := newStream(s, forSecret, logN, 0), make([]byte, 256)
	values := make([]int8, 0, 1<<logN)
	for len(values) < cap(values) {
		source.fill(buffer)
		for _, b := range buffer {
			if b < 255 && len(values) < cap(values) {
				values = append(values, int8(b%3)-1)
			}
		}
	}
	return values
}

// uniform fills one limb of one of a seed's polynomials. A little-endian word x gives ⌊x·q/2^64⌋,
// unless it is one of the 2^64 mod q words that would bias the result.
func (p *Params) uniform(dst []uint64, s seed, digit, prime int) {
	source, buffer := newStream(s, forUniform, digit, prime), make([]byte, min(2048, 8*len(dst)))
	q := p.primes[prime]
	biased := -q % q
	for i := 0; i < len(dst); {
		source.fill(buffer)
		for rest := buffer; len(rest) >= 8 && i < len(dst); rest = rest[8:] {
			residue, fraction := bits.Mul64(binary.LittleEndian.Uint64(rest), q)
			dst[i] = residue
			if fraction >= biased {
				i++
			}
		}
	}
}

// gaussian returns N errors, from a seed that is drawn for them alone and then forgotten.
func (p *Params) gaussian() []int8 {
	r, limb := p.errorRing(), p.newLimb()
	defer p.limbs.put(limb)
	source := newStream(freshSeed(), forError, 0, 0)
	ring.NewGaussianSampler(source, r, ring.DiscreteGaussian{Sigma: errorSigma, Bound: errorBound}, false).
		Read(ring.Poly{Coeffs: [][]uint64{limb}})
	q, values := p.primes[0], make([]int8, len(limb))
	for i, residue := range limb {
		values[i] = int8(residue - q&uint64(int64(q/2-residue)>>63))
	}
	clear(limb)
	return values
}

// transformSmall sets dst to the transform of a polynomial with small coefficients.
func transformSmall(dst []uint64, m *kernel.Modulus, coefficients []int8) {
	for i, c := range coefficients {
		dst[i] = uint64(c) + m.Q&uint64(int64(c)>>63)
	}
	m.NTT(dst, dst, kernel.Whole)
}
