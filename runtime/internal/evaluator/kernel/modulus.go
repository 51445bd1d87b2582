package kernel

import (
	"math"
	"math/bits"

	"github.com/tuneinsight/lattigo/v6/ring"
)

// Primes fall into classes by their bit length, and each class has its own arithmetic.
const (
	tinyBits   = 30 // four times a residue fits half a word
	smallBits  = 32 // a Matrix stores these in half a word
	looseBits  = 46 // a transform's values can grow through all its stages
	narrowBits = 50 // a residue fits a 52-bit multiplier, with room for a factor of 4
	roomyBits  = 57 // a portable transform's values can grow through all its stages
	// MaxBits is the bit length of the largest prime.
	MaxBits = 61
)

// Modulus is a prime with the tables of its transform. It is safe for concurrent use.
type Modulus struct {
	Q    uint64
	bits int
	set  *Set

	imaginary uint64 // the square root of -1 at the root of the transform's tree
	constants constants

	transforms       *transforms
	forward, inverse twiddles
	shortLimit       float64
	pairs            *pairs
	tally            tally
}

// constants is what the vector kernels know of a prime. They take its address as c, and
// _asm/constants.go has the same layout.
type constants struct {
	q             uint64
	float, recip  float64
	digit, digitQ [3]uint64 // 2^(52i) mod q, and its quotient of 52 bits
	one, wordBase factor    // 1 and 2^64
}

// factor is a residue w with ⌊w·2^64/q⌋, which makes multiplying by it cheap.
type factor struct{ w, quotient uint64 }

// NewModulus returns the kernels of a set for the prime and degree of r.
func NewModulus(set *Set, r *ring.SubRing) *Modulus {
	q := r.Modulus
	m := &Modulus{Q: q, bits: bits.Len64(q), set: set, transforms: set.transforms(q), shortLimit: shortLimit(q)}
	m.constants = constants{q: q, float: float64(q), recip: 1 / float64(q), one: m.factor(1), wordBase: m.factor(m.Pow(2, 64))}
	for i := range m.constants.digit {
		f := m.factor(m.Pow(2, uint64(52*i)))
		m.constants.digit[i], m.constants.digitQ[i] = f.w, f.quotient>>12
	}
	m.imaginary = ring.IMForm(r.RootsForward[1], q, r.MRedConstant)
	m.forward = m.newTwiddles(r, r.RootsForward, r.RootsBackward)
	m.inverse = m.newTwiddles(r, r.RootsBackward, r.RootsForward)
	m.pairs = m.newPairs()
	return m
}

// Bits returns the bit length of the prime.
func (m *Modulus) Bits() int { return m.bits }

// Imaginary returns the value of X^(N/2) in the first half of a transform. In the second half it
// has the opposite value.
func (m *Modulus) Imaginary() uint64 { return m.imaginary }

func (m *Modulus) factor(w uint64) factor {
	quotient, _ := bits.Div64(w, 0, m.Q)
	return factor{w, quotient}
}

// times returns a number in [0, 2q) that is congruent to x·w, for any x.
func (f factor) times(x, q uint64) uint64 {
	estimate, _ := bits.Mul64(x, f.quotient)
	return x*f.w - estimate*q
}

// below maps [0, 2·bound) to [0, bound).
func below(x, bound uint64) uint64 { return min(x, x-bound) }

// wide is an unreduced sum of products.
type wide struct{ hi, lo uint64 }

func (s wide) plus(x, y uint64) wide {
	hi, lo := bits.Mul64(x, y)
	lo, carry := bits.Add64(s.lo, lo, 0)
	hi, _ = bits.Add64(s.hi, hi, carry)
	return wide{hi, lo}
}

// Mul returns x·y mod q, for any x and y.
func (m *Modulus) Mul(x, y uint64) uint64 {
	hi, lo := bits.Mul64(x, y)
	return bits.Rem64(hi, lo, m.Q)
}

// Neg returns -x mod q, for a residue x.
func (m *Modulus) Neg(x uint64) uint64 { return below(m.Q-x, m.Q) }

// Pow returns x^exponent mod q.
func (m *Modulus) Pow(x, exponent uint64) uint64 {
	result := uint64(1)
	for ; exponent > 0; exponent >>= 1 {
		if exponent&1 == 1 {
			result = m.Mul(result, x)
		}
		x = m.Mul(x, x)
	}
	return result
}

// Inverse returns 1/x mod q.
func (m *Modulus) Inverse(x uint64) uint64 { return m.Pow(x, m.Q-2) }

// Round returns the residue of the integer nearest to x, however large.
func (m *Modulus) Round(x float64) uint64 {
	size := math.Round(math.Abs(x))
	var residue uint64
	if size < 1<<63 {
		residue = uint64(size) % m.Q
	} else {
		fraction, exponent := math.Frexp(size)
		residue = m.Mul(uint64(fraction*(1<<53)), m.Pow(2, uint64(exponent-53)))
	}
	if x < 0 {
		return m.Neg(residue)
	}
	return residue
}

// Product returns the product of some primes, modulo q.
func (m *Modulus) Product(primes []*Modulus) uint64 {
	product := uint64(1)
	for _, p := range primes {
		product = m.Mul(product, p.Q)
	}
	return product
}
