// Package parameters chooses the primes and scales for a program whose levels are placed.
package parameters

import (
	"context"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"sync"

	"github.com/hecc/hecc/passes/internal/bootstrap"
	"github.com/hecc/hecc/passes/internal/cost"
	"github.com/hecc/hecc/runtime"
)

const (
	// HeadroomBits is how much greater than its scale the last prime is. A result is scaled to
	// about 1, and may pass that by nearly this many bits before it wraps.
	HeadroomBits = 6
	maxBits      = 60
	// Below log N and this many bits, too few numbers are 1 modulo 2N.
	minBitsOverLogN = 9
	maxSpecial      = 16
	// bootstrapShare is the part of the noise budget that bootstraps may take.
	bootstrapShare = 0.8
)

// These hold the widest primes that each class of kernel takes well.
var specialSizes, baseSizes = []int{30, 46, 49, maxBits}, []int{30, 32}

// Choice is a chain of moduli, and how a program fares on it.
type Choice struct {
	Chain                 *cost.Chain
	Seconds, Price, Noise float64
}

// Rate returns how a program fares on a chain.
func Rate(chain *cost.Chain, ops []cost.Op) *Choice {
	choice := &Choice{Chain: chain, Noise: chain.Noise(ops)}
	choice.Seconds, choice.Price = chain.Total(ops)
	return choice
}

// Chooser chooses chains for one ring.
type Chooser struct {
	logN int
	// made holds the chains that were built, by their sizes and literal, since placements differ more than their needs.
	made map[string][]*cost.Chain
}

// NewChooser returns a chooser for the ring of degree 2^logN.
func NewChooser(logN int) *Chooser {
	return &Chooser{logN, map[string][]*cost.Chain{}}
}

// Choose returns the cheapest 128-bit chain on which the program's noise is within budget. If there
// is none it returns nil, and the least noise that any chain gave, which is infinite if none fits.
func (c *Chooser) Choose(ctx context.Context, ops []cost.Op, budget float64) (best *Choice, leastNoise float64, err error) {
	needs := needsOf(ops, c.logN, budget)
	leastNoise = math.Inf(1)
	bestMerit, bestBits := math.Inf(1), 0
	for scaleBits := c.logN + minBitsOverLogN; scaleBits+HeadroomBits <= maxBits; scaleBits++ {
		if err := ctx.Err(); err != nil {
			return nil, 0, err
		}
		if (needs.top+2)*scaleBits > runtime.MaxLogQP(c.logN) {
			break
		}
		// Rounding alone rules out most scales, and is quick to add up.
		if floor := cost.LeastNoise(ops, c.logN, scaleBits); floor > budget && best == nil && scaleBits+HeadroomBits < maxBits &&
			(needs.top+2)*(scaleBits+2)+HeadroomBits < runtime.MaxLogQP(c.logN) {
			continue
		}
		improved := false
		for _, chain := range c.candidates(needs, scaleBits) {
			choice := &Choice{Chain: chain, Noise: chain.Noise(ops)}
			if leastNoise = min(leastNoise, choice.Noise); choice.Noise > budget {
				continue
			}
			choice.Seconds, choice.Price = chain.Total(ops)
			spare := min(math.Log2(budget/choice.Noise), cost.SpareBits)
			if merit := choice.Price * (1 - cost.PricePerBit*spare); merit < bestMerit {
				best, bestMerit, bestBits, improved = choice, merit, scaleBits, true
			}
		}
		// A few bits more can still pay, by letting a noisier and faster key switch through.
		if best != nil && !improved && bestBits+cost.SpareBits <= scaleBits {
			break
		}
	}
	if best != nil {
		best = withFewerSpecial(best, ops, budget)
	}
	return best, leastNoise, nil
}

// withFewerSpecial takes special primes from the levels of linear maps, whose diagonals are stored and multiplied under them too.
func withFewerSpecial(best *Choice, ops []cost.Op, budget float64) *Choice {
	var levels []int
	for _, op := range ops {
		if op.Kind == cost.Linear && op.Steps.Babies > 0 && !slices.Contains(levels, op.Level+1) {
			levels = append(levels, op.Level+1)
		}
	}
	for _, level := range levels {
		for p := best.Chain.Parameters; p.Special[level] > 1; {
			p.Special = slices.Clone(p.Special)
			p.Special[level]--
			p.P = p.P[:slices.Max(p.Special)]
			modulus := 1.0
			for _, prime := range p.P[:p.Special[level]] {
				modulus *= float64(prime)
			}
			if float64(slices.Max(p.Q[:level+1])) > 2*modulus {
				break
			}
			choice := &Choice{Chain: cost.NewChain(p)}
			choice.Seconds, choice.Price = choice.Chain.Total(ops)
			if choice.Price < best.Price*math.Pow(best.Chain.DiagonalBytes(ops)/choice.Chain.DiagonalBytes(ops), cost.PricePerMemory) {
				if choice.Noise = choice.Chain.Noise(ops); choice.Noise <= budget {
					best = choice
				}
			}
		}
	}
	return best
}

// needs is what a program asks of a chain.
type needs struct {
	top int
	// reserve and bootstraps describe its bootstraps, if it has any.
	reserve    int
	bootstraps bootstrap.Need
}

func needsOf(ops []cost.Op, logN int, budget float64) needs {
	n := needs{top: cost.Top(ops)}
	b, squaredGains := &n.bootstraps, map[cost.Kind]float64{}
	for _, op := range ops {
		if !op.Kind.Bootstraps() {
			continue
		}
		n.reserve, b.Periods = ops[op.Args[0]].Level, append(b.Periods, op.Period)
		if op.Kind == cost.Sine {
			b.Turns = max(b.Turns, op.Turns*ops[op.Args[0]].Range)
		}
		squaredGains[op.Kind] = 0
	}
	for op, width := range cost.Widths(ops, 1<<(logN-1)) {
		// A shorter period's deviation is less, by as much as it averages more.
		if gain := op.Gain; op.Kind.Bootstraps() {
			if op.Kind == cost.Bootstrap {
				gain *= op.Bound()
			}
			squaredGains[op.Kind] += gain * gain * max(float64(width)/float64(slices.Max(b.Periods)), 1)
		}
	}
	deviation := func(kind cost.Kind) float64 {
		if _, isUsed := squaredGains[kind]; !isUsed {
			return 0
		}
		return bootstrapShare * budget / max(math.Sqrt(squaredGains[kind]), budget*256)
	}
	b.Plain, b.Sine = deviation(cost.Bootstrap), deviation(cost.Sine)
	if b.Plain > 0 && b.Sine > 0 {
		// The chain that the others need makes sines far more precise than they must be.
		b.Sine /= 3
	}
	b.Sine = min(b.Sine, cost.MostGuardedDeviation(ops, logN))
	if b.Periods != nil && cost.IsExact(ops) {
		plain, inAngle, inResult := cost.CertainDeviations(ops, logN, slices.Max(b.Periods))
		b.IsExact = true
		b.Plain, b.Angle, b.Sine = min(b.Plain, plain), min(b.Sine, inAngle), min(b.Sine, inResult)
	}
	return n
}

func (c *Chooser) candidates(n needs, scaleBits int) []*cost.Chain {
	p := runtime.ParametersLiteral{Scale: math.Exp2(float64(scaleBits))}
	computing := slices.Repeat([]int{scaleBits}, n.top)
	if n.bootstraps.Periods == nil {
		chains := c.chains(slices.Concat([]int{scaleBits + HeadroomBits}, computing), p)
		// Only results reach level 0, and averaging hides their rounding. So the next prime can take over
		// some bits of the last, to keep both in a faster class.
		for _, widest := range baseSizes {
			if shift := scaleBits + HeadroomBits - widest; shift > 0 && scaleBits+shift <= widest && n.top > 0 {
				p.Scale = math.Exp2(float64(scaleBits - shift))
				return append(chains, c.chains(slices.Concat([]int{widest, scaleBits + shift}, computing[1:]), p)...)
			}
		}
		return chains
	}
	var chains []*cost.Chain
	for _, recipe := range bootstrap.Recipes(c.logN, scaleBits, n.bootstraps) {
		if p.Bootstrap = &recipe.Literal; recipe.Literal.Reserve == n.reserve {
			chains = append(chains, c.chains(slices.Concat([]int{recipe.BaseBits}, computing, recipe.OwnBits), p)...)
		}
	}
	return chains
}

// chains completes ciphertext primes of the given sizes with special primes of each size that suits the kernels, or that
// fills the room which the security bound leaves.
func (c *Chooser) chains(sizes []int, p runtime.ParametersLiteral) []*cost.Chain {
	key := fmt.Sprint(sizes, p.Scale, p.Bootstrap)
	if chains, known := c.made[key]; known {
		return slices.Clip(chains)
	}
	p.LogN = c.logN
	rooms, room := make([]int, len(sizes)), runtime.MaxLogQP(p.LogN)
	for level, bits := range sizes {
		room -= bits
		rooms[level] = room
	}
	// At the end of a chain that bootstraps most keys have one digit, and so the level below needs the room more.
	busiest := len(sizes) - 1
	if p.Bootstrap != nil && len(p.Bootstrap.ToSlots) > 1 {
		busiest--
	}
	var widths []int
	for count := 1; count <= min(maxSpecial, len(sizes)); count++ {
		for i, widest := range specialSizes {
			if bits := min(rooms[busiest]/count, widest, room); bits >= p.LogN+minBitsOverLogN && (i == 0 || bits > specialSizes[i-1]) {
				widths = append(widths, bits)
			}
		}
	}
	var chains []*cost.Chain
	for _, bits := range slices.Compact(slices.Sorted(slices.Values(widths))) {
		primes := distinctPrimes(p.LogN, slices.Concat(sizes, slices.Repeat([]int{bits}, min(maxSpecial, len(sizes), rooms[0]/bits))))
		if primes == nil {
			continue
		}
		p.Q, p.P = primes[:len(sizes)], primes[len(sizes):]
		if chain := fastestShapes(p, rooms, bits); chain != nil && hidesSparseSecret(chain.Parameters) {
			chains = append(chains, chain)
		}
	}
	c.made[key] = chains
	return slices.Clip(chains)
}

// hidesSparseSecret reports whether the key under bootstrapping's sparse secret is within its own bound.
func hidesSparseSecret(p runtime.ParametersLiteral) bool {
	size := bits.Len64(p.Q[0]) + p.Special[0]*bits.Len64(p.P[0])
	return p.Bootstrap == nil || size <= runtime.MaxSparseLogQP(p.LogN)
}

// shapes remembers fastestSpecial, which each of a compile's many plans asks for the same chains.
var shapes sync.Map

// fastestShapes gives each level the number of special primes, of so many bits, with which it switches keys fastest within its room.
// The special modulus must not be much less than a prime, or the switch's noise would swamp the rest. It returns nil if
// some level has no room for that.
func fastestShapes(p runtime.ParametersLiteral, rooms []int, bits int) *cost.Chain {
	key := fmt.Sprint(p.LogN, p.Q, p.P)
	if b := p.Bootstrap; b != nil {
		key += fmt.Sprint(b.Periods, b.ToSlots, b.Radix)
	}
	known, isKnown := shapes.Load(key)
	if !isKnown {
		known = fastestSpecial(p, rooms, bits)
		shapes.Store(key, known)
	}
	special := known.([]int)
	if slices.Contains(special, 0) {
		return nil
	}
	p.P, p.Special = p.P[:slices.Max(special)], slices.Clone(special)
	return cost.NewChain(p)
}

func fastestSpecial(p runtime.ParametersLiteral, rooms []int, bits int) []int {
	special, fastest := make([]int, len(p.Q)), slices.Repeat([]float64{math.Inf(1)}, len(p.Q))
	modulus := 1.0
	for count := 1; count <= len(p.P); count++ {
		modulus *= float64(p.P[count-1])
		p.Special = slices.Repeat([]int{count}, len(p.Q))
		chain := cost.NewChain(p)
		for level := 0; level < len(p.Q) && float64(p.Q[level]) <= 2*modulus && count*bits <= rooms[level]; level++ {
			if seconds := chain.Switching(level); seconds < fastest[level] {
				special[level], fastest[level] = count, seconds
			}
		}
	}
	return special
}
