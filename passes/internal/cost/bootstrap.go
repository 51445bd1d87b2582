package cost

import (
	"math"
	"math/bits"
	"slices"
)

// reductionWork counts, for each of the modular reduction's levels from the highest, its key switches,
// its rescales that have none, and its products and multiples of ciphertexts.
var reductionWork = [...]struct{ switches, rescales, terms float64 }{
	{1, 0, 1}, {1, 0, 1}, {2, 0, 3}, {1, 3, 10}, {3, 1, 13}, {1, 0, 6}, {1, 0, 1},
}

// OwnLevels is the fewest that a chain has for bootstrapping alone. What is computed from the inputs without a
// bootstrap may start on them.
const OwnLevels = len(reductionWork) + 1

// MinRatio is the least ratio of a chain whose bootstraps can return their argument.
const MinRatio = 16

// LeastBootstrap is under the price of any bootstrap in a ring. It counts only the modular reduction's products,
// on the fastest primes and the lowest levels.
func LeastBootstrap(logN int) (seconds float64) {
	top := len(reductionWork) + 2
	c := Typical(logN, top)
	for i, work := range reductionWork {
		seconds += work.switches * c.product(c.at(top-i))
	}
	return seconds
}

// TypicalSine prices a sine in the chain's ring before the primes are known. Its transforms grow with the period.
func (c *Chain) TypicalSine(op Op) float64 {
	return float64(op.Count) * c.product(c.at(typicalSineLevel)) * (sineProducts + sineTransformProducts*math.Cbrt(float64(op.Period)/(c.n/2)))
}

// bootstrap returns the seconds that either kind of bootstrap takes to reach a level.
func (c *Chain) bootstrap(op *Op, level int) float64 {
	if b := c.Parameters.Bootstrap; b == nil || op.Kind == Sine && !b.Circle || op.Kind == Bootstrap && b.Ratio < MinRatio {
		return math.Inf(1)
	}
	return float64(op.Count) * c.bootstraps.get(op.Period, level, 0, func() float64 { return c.timeBootstrap(op.Period, level) })
}

func (c *Chain) timeBootstrap(period, target int) float64 {
	p := c.Parameters
	b, last, width := p.Bootstrap, len(p.Q)-1, bits.TrailingZeros(uint(period))
	own := func(level int) limbs { return c.skipping(level, target) }

	seconds := c.transform(b.ToCoefficients, width, func(i int) limbs { return c.at(b.Reserve - i) }) + c.KeySwitch(0)

	later := b.ToSlots[:len(b.ToSlots)-1]
	first := last - len(later)
	seconds += c.fromSparse(own(last), width)
	seconds += c.transform(later, width, func(i int) limbs { return own(first + i) }) + c.product(own(first-1))

	for i, work := range reductionWork {
		l := own(first - 1 - i)
		seconds += work.switches*c.product(l) + work.rescales*c.rescale(l) + c.multiples(l, 2*work.terms)
	}
	if b.Degree > 54 {
		seconds += c.product(own(first - 4))
	}
	return seconds
}

// Switching returns the seconds by which to compare numbers of special primes for a level. They are
// those of a rotation, except at the end of a chain that bootstraps, where most keys have one digit.
func (c *Chain) Switching(level int) (seconds float64) {
	b := c.Parameters.Bootstrap
	if b == nil || level < len(c.Parameters.Q)-1 {
		return c.KeySwitch(level)
	}
	for _, period := range b.Periods {
		seconds += c.fromSparse(c.at(level), bits.TrailingZeros(uint(period)))
	}
	return seconds
}

// fromSparse prices the first stage of coefficients-to-slots, which takes the highest bits of a period's
// width. It lifts the ciphertext, takes its baby steps with keys of one digit, and sums the repeats.
func (c *Chain) fromSparse(l limbs, width int) float64 {
	const leastBits, mostBabies = 4, 64
	sizes, highest := c.Parameters.Bootstrap.ToSlots, width
	for _, size := range sizes[:len(sizes)-1] {
		highest = max(highest-size, 0)
	}
	repeats := c.Parameters.LogN - 1 - width
	covered := min(repeats, max(leastBits-highest, 0))
	diagonals := 1 << (highest + covered)
	babies, giants := min(diagonals, mostBabies), (diagonals-1)/mostBabies
	rounds, sums := Steps{Blocks: 1 << (repeats - covered), Radix: c.Parameters.Bootstrap.Radix}.sums()
	return c.ntt(l.q.plus(l.all())) + float64(babies)*c.hoisted(limbs{l.q, l.p, 1}) +
		c.linear(1, Steps{Width: 1 << width, Diagonals: diagonals}, limbs{q: l.all(), digits: 1}) +
		float64(giants)*(c.switchKey(l)-c.divide(l)) + c.blockSums(rounds, sums, l)
}

// skipping returns the limbs of a level without the computing primes above a target, as a bootstrap has them.
func (c *Chain) skipping(level, target int) limbs {
	p := c.Parameters
	special, top := p.P[:p.Special[level]], min(p.Top(), level)
	target = min(target, top)
	l := limbs{q: weigh(p.Q[:target+1]).plus(weigh(p.Q[top+1 : level+1])), p: weigh(special)}
	limit := 2.0
	for _, prime := range special {
		limit *= float64(prime)
	}
	// The digits are those of the whole chain, less any that is skipped altogether.
	digit, counted := 1.0, false
	for i, prime := range p.Q[:level+1] {
		if digit *= float64(prime); digit > limit {
			digit, counted = float64(prime), false
		}
		if !counted && (i <= target || i > top) {
			l.digits, counted = l.digits+1, true
		}
	}
	return l
}

// transform prices the stages of a transform of 2^width slots, lowest bits first.
func (c *Chain) transform(sizes []int, width int, at func(stage int) limbs) (seconds float64) {
	for i, steps := range stages(sizes, width) {
		seconds += c.linear(1, steps, at(i))
	}
	return seconds
}

func stages(sizes []int, width int) []Steps {
	all, low := make([]Steps, len(sizes)), 0
	for i, size := range sizes {
		all[i] = Steps{Width: 1, Diagonals: 1}
		if high := min(low+size, width); high > low {
			diagonals := 1 << (high - low)
			if high < width {
				diagonals = 2*diagonals - 1
			}
			giants := int(math.Ceil(math.Sqrt(float64(diagonals) / 3)))
			babies := (diagonals + giants - 1) / giants
			all[i] = Steps{Width: 1 << high, Diagonals: diagonals, Rotated: 1, Babies: babies - 1, Giants: (diagonals - 1) / babies, Keys: babies}
		}
		low += size
	}
	return all
}

// bootstrapKeys returns the charge for the keys that all of a program's bootstraps share. Those of
// its longest period stand for the others'.
func (c *Chain) bootstrapKeys() (price float64) {
	b, last := c.Parameters.Bootstrap, len(c.Parameters.Q)-1
	width := bits.TrailingZeros(uint(slices.Max(b.Periods)))
	for i, steps := range stages(b.ToCoefficients, width) {
		price += c.keys(steps.Keys, c.at(b.Reserve-i))
	}
	for i, steps := range stages(b.ToSlots, width) {
		l := c.at(last + 1 - len(b.ToSlots) + i)
		if i == len(b.ToSlots)-1 {
			l.digits, steps.Keys = 1, steps.Diagonals // these leave the sparse secret
		}
		price += c.keys(steps.Keys, l)
	}
	// The others relinearize, conjugate and sum the repeats of the shortest period.
	_, sums := Steps{Blocks: int(c.n/2) / slices.Min(b.Periods), Radix: b.Radix}.sums()
	return price + c.keys(2+sums, c.at(last))
}
