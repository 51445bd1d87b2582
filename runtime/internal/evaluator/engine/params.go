// Package engine evaluates CKKS circuits. It knows no file format and no security bound.
package engine

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/bits"
	"slices"
	"sync"

	"github.com/tuneinsight/lattigo/v6/ring"

	"github.com/hecc/hecc/runtime/internal/evaluator/kernel"
)

const (
	minLogN = 4
	maxLogN = 17
	// minPrime is above the width of an error, so that a residue of one tells its sign.
	minPrime = 64
)

// Params is a ring with its chain of primes. It is safe for concurrent use, and holds the tables
// and the spare buffers of all evaluations.
type Params struct {
	logN int
	// primes is Q and then P. A prime is known everywhere by its index here.
	primes  []uint64
	special []int
	scales  []float64
	// digitOf[k][i] is the digit of Q[i] in a key switch with k special primes.
	digitOf [][]int
	set     *kernel.Set

	// The tables are made on first use, because a compiler weighs many chains and evaluates on none.
	moduli    []func() *kernel.Modulus
	errorRing func() *ring.Ring
	embedding func() *embedding
	chain     []*basis
	bases     cache[string, *basis]
	rotations cache[int, []uint32]

	limbs  freeList[[]uint64]
	tables freeList[poly]
	tiles  freeList[[]uint64]
}

// Kernels returns the name of the kernels in use.
func Kernels() string {
	set, _ := kernel.Selected()
	return set.Name()
}

// CheckKernels reports a value of HECC_KERNELS that cannot be followed. The portable kernels run then.
func CheckKernels() error {
	_, err := kernel.Selected()
	return err
}

// NewParams checks a chain. A key switch at level l uses the first special[l] primes of p, and scale
// is the scale at level 0.
func NewParams(logN int, q, p []uint64, special []int, scale float64) (*Params, error) {
	primes := slices.Concat(q, p)
	if err := checkPrimes(logN, primes); err != nil {
		return nil, err
	}
	switch {
	case len(q) == 0:
		return nil, errors.New("the parameters have no ciphertext prime")
	case len(special) != len(q):
		return nil, fmt.Errorf("the parameters have %d levels, but count special primes for %d", len(q), len(special))
	case slices.Min(special) < 0 || slices.Max(special) > len(p):
		return nil, fmt.Errorf("the counts of special primes %v are not all between 0 and %d", special, len(p))
	case !(scale >= 1 && scale < 1<<64):
		return nil, fmt.Errorf("the scale %g is not between 1 and 2^64", scale)
	}
	params := &Params{logN: logN, primes: primes, special: slices.Clone(special), scales: []float64{scale}}
	params.set, _ = kernel.Selected()
	for l, prime := range q[1:] {
		params.scales = append(params.scales, math.Sqrt(params.scales[l]*float64(prime)))
	}
	for k := range slices.Max(special) + 1 {
		params.digitOf = append(params.digitOf, groupDigits(q, p[:k]))
	}
	for _, prime := range primes {
		params.moduli = append(params.moduli, sync.OnceValue(func() *kernel.Modulus {
			return kernel.NewModulus(params.set, params.newRing(prime).SubRings[0])
		}))
	}
	params.errorRing = sync.OnceValue(func() *ring.Ring { return params.newRing(q[0]) })
	params.embedding = sync.OnceValue(func() *embedding { return newEmbedding(logN) })
	var indices []int
	for l := range q {
		indices = append(indices, l)
		params.chain = append(params.chain, params.basisOf(indices))
	}
	return params, nil
}

func checkPrimes(logN int, primes []uint64) error {
	if logN < minLogN || logN > maxLogN {
		return fmt.Errorf("the ring's log N is %d, not between %d and %d", logN, minLogN, maxLogN)
	}
	if len(primes) > kernel.MaxExtension {
		return fmt.Errorf("the parameters have %d primes, and the limit is %d", len(primes), kernel.MaxExtension)
	}
	for i, prime := range primes {
		switch {
		case prime < minPrime || bits.Len64(prime) > kernel.MaxBits:
			return fmt.Errorf("the modulus %d is not between %d and 2^%d", prime, minPrime, kernel.MaxBits)
		case prime%(2<<logN) != 1:
			return fmt.Errorf("the modulus %d is not 1 more than a multiple of %d", prime, 2<<logN)
		case !ring.IsPrime(prime):
			return fmt.Errorf("the modulus %d is not prime", prime)
		case slices.Contains(primes[:i], prime):
			return fmt.Errorf("the prime %d appears twice", prime)
		}
	}
	return nil
}

// groupDigits numbers the greedy runs of q whose product is at most twice that of special.
func groupDigits(q, special []uint64) []int {
	limit := big.NewInt(2)
	for _, prime := range special {
		limit.Mul(limit, new(big.Int).SetUint64(prime))
	}
	digits := make([]int, len(q))
	product := new(big.Int).SetUint64(q[0])
	for i := 1; i < len(q); i++ {
		digits[i] = digits[i-1]
		if prime := new(big.Int).SetUint64(q[i]); product.Mul(product, prime).Cmp(limit) > 0 {
			digits[i]++
			product = prime
		}
	}
	return digits
}

func (p *Params) newRing(prime uint64) *ring.Ring {
	r, err := ring.NewRing(p.n(), []uint64{prime})
	if err != nil {
		panic(err) // checkPrimes has ruled out every cause
	}
	return r
}

// LogN returns the logarithm of the ring's degree.
func (p *Params) LogN() int { return p.logN }

// Slots returns the number of slots of a ciphertext.
func (p *Params) Slots() int { return p.n() / 2 }

// MaxLevel returns the level that has every ciphertext prime.
func (p *Params) MaxLevel() int { return len(p.special) - 1 }

// Scale returns the scale of a ciphertext at a level.
func (p *Params) Scale(level int) float64 { return p.scales[level] }

// Digits returns the number of digits of a key switch at a level.
func (p *Params) Digits(level int) int { return p.digitOf[p.special[level]][level] + 1 }

// LargestModulus returns that of any ciphertext or key: the primes up to a level, times that level's special primes.
// Every key has masks and errors of its own, so no one has a sample under a product of primes from several.
func (p *Params) LargestModulus() *big.Int {
	largest, q := new(big.Int), big.NewInt(1)
	for level, count := range p.special {
		modulus := new(big.Int).Set(q.Mul(q, new(big.Int).SetUint64(p.primes[level])))
		for _, prime := range p.primes[len(p.special):][:count] {
			modulus.Mul(modulus, new(big.Int).SetUint64(prime))
		}
		if modulus.Cmp(largest) > 0 {
			largest = modulus
		}
	}
	return largest
}

// LogQP returns the logarithm of LargestModulus.
func (p *Params) LogQP() float64 {
	var mantissa big.Float
	exponent := new(big.Float).SetInt(p.LargestModulus()).MantExp(&mantissa)
	fraction, _ := mantissa.Float64()
	return float64(exponent) + math.Log2(fraction)
}

func (p *Params) n() int { return 1 << p.logN }

func (p *Params) modulus(prime int) *kernel.Modulus { return p.moduli[prime]() }

func (p *Params) moduliOf(primes []int) []*kernel.Modulus {
	moduli := make([]*kernel.Modulus, len(primes))
	for i, prime := range primes {
		moduli[i] = p.modulus(prime)
	}
	return moduli
}

// step brings a rotation's step into [0, Slots).
func (p *Params) step(step int) int { return step & (p.Slots() - 1) }

func (p *Params) checkLevel(level int) error {
	if level < 0 || level > p.MaxLevel() {
		return fmt.Errorf("level %d is not between 0 and %d", level, p.MaxLevel())
	}
	return nil
}
