package engine

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/binary"
	"math/bits"

	"github.com/tuneinsight/lattigo/v6/ring"

	"github.com/hecc/hecc/runtime/internal/evaluator/kernel"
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
	// errorModulus is a power of two that is more than twice the bound.
	errorModulus = minPrime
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
	source, buffer := newStream(s, forUniform, digit, prime), make([]byte, min(8192, 8*len(dst)))
	q := p.primes[prime]
	biased := -q % q
	for len(dst) > 0 {
		words := buffer[:min(len(buffer), 8*len(dst))]
		source.fill(words)
		dst = dst[scaleWords(dst, words, q, biased):]
	}
}

// scaleWords returns how many residues it made. It is a function of its own so that its loop has all
// the registers.
//
//go:noinline
func scaleWords(dst []uint64, words []byte, q, biased uint64) (made int) {
	for at := 0; at+8 <= len(words); at += 8 {
		if residue, fraction := bits.Mul64(binary.LittleEndian.Uint64(words[at:at+8]), q); fraction >= biased {
			dst[made] = residue
			made++
		}
	}
	return made
}

// gaussian fills a limb with errors modulo errorModulus, from a seed that is drawn for them alone and
// then forgotten.
func (p *Params) gaussian(limb []uint64) {
	source := newStream(freshSeed(), forError, 0, 0)
	ring.NewGaussianSampler(source, p.errorRing(), ring.DiscreteGaussian{Sigma: errorSigma, Bound: errorBound}, false).
		Read(ring.Poly{Coeffs: [][]uint64{limb}})
	q := p.primes[0]
	for i, residue := range limb {
		limb[i] = (residue - q&uint64(int64(q/2-residue)>>63)) % errorModulus
	}
}

// transformSmall sets dst to the transform of a polynomial with small coefficients.
func transformSmall(dst []uint64, m *kernel.Modulus, coefficients []int8) {
	for i, c := range coefficients {
		dst[i] = uint64(c) + m.Q&uint64(int64(c)>>63)
	}
	m.NTT(dst, dst, kernel.Whole)
}
