package split

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/binary"
	"math/bits"
)

type seed = [32]byte

func freshSeed() (s seed) {
	_, _ = rand.Read(s[:]) // it ends the program rather than fail
	return s
}

// An error is the difference of two sums of errorBound random bits. Its variance is half that, so its
// standard deviation is 3.24, just over the 3.2 that the security bounds assume.
const (
	errorBound = 21
	errorBytes = (2*errorBound + 7) / 8
)

// sampler draws polynomials from AES-256 in counter mode. One whose seed is published gives uniform
// polynomials and nothing else.
type sampler struct {
	stream cipher.Stream
	buffer []byte
}

func newSampler(n int) *sampler { return &sampler{buffer: make([]byte, 8*n+8)} }

func (s *sampler) reseed(key seed) {
	block, err := aes.NewCipher(key[:])
	if err != nil {
		panic(err) // the key has a valid size
	}
	s.stream = cipher.NewCTR(block, make([]byte, aes.BlockSize))
}

// next returns size random bytes, and room after them to read their last as a word.
func (s *sampler) next(size int) []byte {
	clear(s.buffer[:size])
	s.stream.XORKeyStream(s.buffer[:size], s.buffer[:size])
	return s.buffer[:size+8]
}

// uniform draws a public polynomial, so it may branch. A prime lies just under a power of two, and a
// draw that is not below it is rare enough to start again.
func (s *sampler) uniform(dst []uint64, q uint64, width int) {
	mask := uint64(1)<<bits.Len64(q) - 1
	for rejected := uint64(1); rejected != 0; {
		rejected = unpack(dst, s.next(len(dst)*width), width, mask, q)
	}
}

// below fills dst with secret numbers under a bound. No number is likelier than (1 + bound/2^64)/bound.
func (s *sampler) below(dst []uint64, bound uint64) {
	for len(dst) > 0 {
		count := min(len(dst), len(s.buffer)/8-1)
		random := s.next(8 * count)
		for i := range count {
			dst[i], _ = bits.Mul64(binary.LittleEndian.Uint64(random[8*i:]), bound)
		}
		dst = dst[count:]
	}
}

// ternary draws a secret that is uniform in {-1, 0, 1}.
func (s *sampler) ternary(dst []uint64, q uint64) {
	s.below(dst, 3)
	for i, digit := range dst {
		dst[i] = residue(int64(digit)-1, q)
	}
}

// addErrors sets dst to the residues of a message plus fresh errors.
func (s *sampler) addErrors(dst []uint64, message []int64, q uint64) {
	random := s.next(len(dst) * errorBytes)
	message = message[:len(dst)]
	for i := range dst {
		heads := bits.OnesCount64(binary.LittleEndian.Uint64(random[i*errorBytes:]) << (64 - 2*errorBound))
		dst[i] = residue(message[i]+int64(heads-errorBound), q)
	}
}

func (s *sampler) wipe() {
	s.stream = nil
	clear(s.buffer)
}
