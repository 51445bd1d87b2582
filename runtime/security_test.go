package runtime

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"encoding/binary"
	"io"
	"math"
	"math/big"
	"math/bits"
	"slices"
	"testing"

	"github.com/tuneinsight/lattigo/v6/ring"
)

// This file reads keys by docs/internals/formats.md, with Lattigo's arithmetic and none of ours.

// publishedBounds is the 128-bit row for a uniform ternary secret in ePrint 2024/463.
var publishedBounds = map[int]int{11: 53, 12: 106, 13: 214, 14: 430, 15: 868, 16: 1747, 17: 3523}

func TestMaxLogQP(t *testing.T) {
	for logN := -1; logN < 20; logN++ {
		if got := MaxLogQP(logN); got != publishedBounds[logN] {
			t.Errorf("MaxLogQP(%d) = %d, want %d", logN, got, publishedBounds[logN])
		}
	}
}

type cursor []byte

func (c *cursor) take(n int) []byte {
	b := (*c)[:n]
	*c = (*c)[n:]
	return b
}

func (c *cursor) number(size int) uint64 {
	var word [8]byte
	copy(word[:], c.take(size))
	return binary.LittleEndian.Uint64(word[:])
}

func (c *cursor) list(size int) []uint64 {
	items := make([]uint64, c.number(4))
	for i := range items {
		items[i] = c.number(size)
	}
	return items
}

func expansion(t *testing.T, seed []byte, label ...byte) func(n int) []byte {
	block, err := aes.NewCipher(seed)
	must(t, err)
	stream := cipher.NewCTR(block, append(label, make([]byte, 13)...))
	return func(n int) []byte {
		b := make([]byte, n)
		stream.XORKeyStream(b, b)
		return b
	}
}

// storedError returns the coefficients of b + a·s modulo one prime, where b is the next limb of a key.
func storedError(r *ring.Ring, key *cursor, uniform func(int) []byte, secret []int) []float64 {
	q, n := r.SubRings[0].Modulus, r.N()
	a, b, s := r.NewPoly(), r.NewPoly(), r.NewPoly()
	for i := range n {
		b.Coeffs[0][i] = key.number((bits.Len64(q) + 7) / 8)
		s.Coeffs[0][i] = uint64(secret[i]+int(q)) % q
	}
	for i := 0; i < n; {
		if high, low := bits.Mul64(binary.LittleEndian.Uint64(uniform(8)), q); low >= -q%q {
			a.Coeffs[0][i] = high
			i++
		}
	}
	slices.Reverse(a.Coeffs[0][n/2:])
	slices.Reverse(b.Coeffs[0][n/2:])
	r.NTT(s, s)
	r.MulCoeffsBarrettThenAdd(a, s, b)
	r.INTT(b, b)
	errs := make([]float64, n)
	for i, x := range b.Coeffs[0] {
		errs[i] = float64((x+q/2)%q) - float64(q/2)
	}
	return errs
}

// rotatedRight applies X → X^(5^-step).
func rotatedRight(s []int, step int) []int {
	n := len(s)
	power := int(new(big.Int).Exp(big.NewInt(5), big.NewInt(int64(n/2-step)), big.NewInt(int64(2*n))).Int64())
	out := make([]int, n)
	for i, c := range s {
		exponent := i * power % (2 * n)
		out[exponent%n] = c * (1 - 2*(exponent/n))
	}
	return out
}

func TestSecurityOfARealKeyFile(t *testing.T) {
	s := network(t).start(t)
	records := unframe(s.keysFile)
	header := cursor(records[0])
	logN, distribution := int(header.number(4)), header.number(4)
	q, p := header.list(8), header.list(8)
	n, logQP := 1<<logN, 0.0
	for level, special := range header.list(4) {
		size := 0.0
		for _, prime := range slices.Concat(q[:level+1], p[:special]) {
			size += math.Log2(float64(prime))
		}
		logQP = max(logQP, size)
	}
	if distribution != 1 || logQP > float64(publishedBounds[logN]) || math.Abs(logQP-s.Parameters().LogQP()) > 1e-9 {
		t.Errorf("secret of kind %d, log QP %v at log N %d; the program reports %v", distribution, logQP, logN, s.Parameters().LogQP())
	}

	seed := unframe(secretFile(t, s.secret))[0][8:]
	if bytes.Contains(s.keysFile, seed[:8]) {
		t.Error("the key file holds the secret's seed")
	}
	var secret []int
	counts := map[int]float64{}
	for next := expansion(t, seed, 1, byte(logN), 0); len(secret) < n; {
		if x := int(next(1)[0]); x < 255 {
			secret = append(secret, x%3-1)
			counts[x%3-1]++
		}
	}
	// All the statistical limits here are over six standard deviations wide.
	third := float64(n) / 3
	wantClose(t, []float64{counts[-1], counts[0], counts[1]}, []float64{third, third, third}, 6.5*math.Sqrt(third*2/3))

	// Small errors also prove that the keys were made from that secret. The network has one special
	// prime, and one digit for each ciphertext prime.
	special, err := ring.NewRing(n, p)
	must(t, err)
	seen := map[[32]float64]bool{}
	seeds := map[string]bool{}
	for _, record := range records[1:] {
		key := cursor(record[16:])
		_, step, level := key.number(4), int(key.number(4)), int(key.number(4))
		keySeed := key.take(32)
		seeds[string(keySeed)] = true
		for digit := range level + 1 {
			for _, prime := range q[:level+1] {
				key.take(n * ((bits.Len64(prime) + 7) / 8))
			}
			errs := storedError(special, &key, expansion(t, keySeed, 2, byte(digit), byte(len(q))), rotatedRight(secret, step))
			var mean, variance float64
			for _, e := range errs {
				mean, variance = mean+e/float64(n), variance+e*e/float64(n)
			}
			if sigma := math.Sqrt(variance); math.Abs(sigma-3.2) > 0.18 || math.Abs(mean) > 0.25 || seen[[32]float64(errs)] {
				t.Errorf("step %d, digit %d: the error is repeated, or has mean %g and sigma %g", step, digit, mean, sigma)
			}
			seen[[32]float64(errs)] = true
		}
		if len(key) != 0 {
			t.Errorf("step %d: %d bytes are unexplained", step, len(key))
		}
	}
	if len(seeds) != len(s.Spec().Keys) {
		t.Errorf("%d keys have %d distinct seeds", len(s.Spec().Keys), len(seeds))
	}
}

func TestSecretsAndRequestsAreFresh(t *testing.T) {
	s := tiny(t).start(t)
	other, err := s.NewSecretKey()
	must(t, err)
	if bytes.Equal(secretFile(t, other), secretFile(t, s.secret)) {
		t.Error("two secret keys are equal")
	}
	if bytes.Equal(messageFile(t, s.Program, s.request(t, tinySample)), messageFile(t, s.Program, s.request(t, tinySample))) {
		t.Error("two encryptions are equal")
	}
	wantError(t, s.WriteKeys(t.Context(), io.Discard, nil), "no secret key")
}
