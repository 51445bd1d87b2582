// Package parameters chooses the primes and scales for a program whose levels are placed.
package parameters

import (
	"math"
	"slices"

	"github.com/hecc/hecc/passes/internal/cost"
	"github.com/hecc/hecc/runtime"
)

const (
	// HeadroomBits is how much greater than its scale the last prime is. A result is scaled to
	// about 1, and may pass that by nearly this many bits before it wraps.
	HeadroomBits = 6
	// Primes under this size fit one IFMA word, and none may pass maxBits.
	fastBits = 49
	maxBits  = 60
	// Below log N and this many bits, too few numbers are 1 modulo 2N.
	minBitsOverLogN = 9
	maxSpecial      = 8
	// Each halving of the noise, up to spareBits of them, is worth this share of the time.
	spareBits   = 4
	pricePerBit = 0.01
)

// Choice is a chain of moduli, and how a program fares on it.
type Choice struct {
	Chain                 *cost.Chain
	Seconds, Price, Noise float64
}

// Chooser chooses chains for one ring.
type Chooser struct{ pool primePool }

// NewChooser returns a chooser for the ring of degree 2^logN.
func NewChooser(logN int) *Chooser {
	return &Chooser{primePool{logN: logN, found: map[int][]uint64{}}}
}

// Choose returns the cheapest 128-bit chain on which the program's noise is within budget. If there
// is none it returns nil, and the least noise that any chain gave, which is infinite if none fits.
func (c *Chooser) Choose(ops []cost.Op, budget float64) (best *Choice, leastNoise float64) {
	top := 0
	for _, op := range ops {
		top = max(top, op.Level)
	}
	leastNoise = math.Inf(1)
	bestMerit := math.Inf(1)
	for scaleBits := c.pool.logN + minBitsOverLogN; scaleBits+HeadroomBits <= maxBits; scaleBits++ {
		sizes := append([]int{scaleBits + HeadroomBits}, slices.Repeat([]int{scaleBits}, top)...)
		chains := c.chains(sizes, runtime.ParametersLiteral{Scale: math.Exp2(float64(scaleBits))})
		if len(chains) == 0 {
			break
		}
		noisiest := 0.0
		for _, chain := range chains {
			choice := &Choice{Chain: chain, Noise: chain.Noise(ops)}
			leastNoise, noisiest = min(leastNoise, choice.Noise), max(noisiest, choice.Noise)
			if choice.Noise > budget {
				continue
			}
			choice.Seconds, choice.Price = chain.Total(ops)
			spare := min(math.Log2(budget/choice.Noise), spareBits)
			if merit := choice.Price * (1 - pricePerBit*spare); merit < bestMerit {
				best, bestMerit = choice, merit
			}
		}
		if noisiest*(1<<spareBits) < budget {
			break
		}
	}
	return best, leastNoise
}

// chains completes ciphertext primes of the given sizes with each number of special primes that
// the security bound leaves room for.
func (c *Chooser) chains(sizes []int, p runtime.ParametersLiteral) []*cost.Chain {
	p.LogN = c.pool.logN
	room := runtime.MaxLogQP(p.LogN)
	for _, bits := range sizes {
		room -= bits
	}
	var chains []*cost.Chain
	for count := 1; count <= min(maxSpecial, len(sizes)); count++ {
		for _, widest := range []int{fastBits, maxBits} {
			bits := min(room/count, widest)
			if bits < p.LogN+minBitsOverLogN || widest == maxBits && bits <= fastBits {
				continue
			}
			primes := c.pool.take(slices.Concat(sizes, slices.Repeat([]int{bits}, count)))
			if primes != nil {
				p.Q, p.P = primes[:len(sizes)], primes[len(sizes):]
				if chain := fastestShapes(p); slices.Max(chain.Parameters.Special) == count {
					chains = append(chains, chain)
				}
			}
		}
	}
	return chains
}

// fastestShapes gives each level the number of special primes with which it switches keys fastest.
// The special modulus must not be much less than a prime, or the switch's noise would swamp the rest.
func fastestShapes(p runtime.ParametersLiteral) *cost.Chain {
	special := slices.Repeat([]int{len(p.P)}, len(p.Q))
	fastest := slices.Repeat([]float64{math.Inf(1)}, len(p.Q))
	modulus := 1.0
	for count := 1; count <= len(p.P); count++ {
		modulus *= float64(p.P[count-1])
		p.Special = slices.Repeat([]int{count}, len(p.Q))
		chain := cost.NewChain(p)
		for level := range p.Q {
			if seconds := chain.KeySwitch(level); seconds < fastest[level] && float64(slices.Max(p.Q[:level+1])) <= 2*modulus {
				special[level], fastest[level] = count, seconds
			}
		}
	}
	p.Special = special
	return cost.NewChain(p)
}
