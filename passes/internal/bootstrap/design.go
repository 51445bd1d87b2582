package bootstrap

import (
	"cmp"
	"math"
	"slices"

	"github.com/hecc/hecc/passes/internal/cost"
	"github.com/hecc/hecc/runtime"
)

const (
	// headroomBits is the least by which the base prime passes the scale.
	headroomBits = 6
	// Below log N and this many bits, too few numbers are 1 modulo 2N.
	minBitsOverLogN = 9
	maxPrimeBits    = 60
	// Averaging hides the noise of a short period, but each repeat of a slot goes through the next
	// polynomial alone. This bounds its error there.
	maxSlotError = 0x1p-10
	// These are the errors, in turns, of the modular reduction's polynomial of the lower degree.
	shortError, circleError = 3e-9, 4.4e-8
	// sineRatio is that of a chain that only takes sines, and sumRadix that of the rounds that sum a period's repeats.
	sineRatio, sumRadix = 4, 4
)

// wave is what one kind of bootstrap makes of t: amplitude·sin(2πt), for t up to turns, within a deviation.
// The transforms, whose errors are in the angle, may have a deviation of their own.
type wave struct{ amplitude, turns, deviation, angleDeviation float64 }

// waves returns the ratio, and a wave for each kind of bootstrap that is needed.
func (q *request) waves(part float64) (ratio float64, waves []wave) {
	ratio = sineRatio
	if q.Plain > 0 {
		// The sine's bend takes a larger share, because a bit of the ratio costs one in every scale.
		ratio = max(cost.MinRatio, math.Ceil(math.Sqrt(math.Pi*math.Pi/6/(2.3*part*q.Plain))))
		waves = append(waves, wave{ratio / (2 * math.Pi), 1 / ratio, q.Plain, q.Plain})
	}
	if q.Sine > 0 {
		waves = append(waves, wave{1, math.Sqrt(3) * q.Turns, q.Sine, cmp.Or(q.Angle, q.Sine)})
	}
	return ratio, waves
}

// design sizes each scale so that its noise adds about a part of the error that is allowed. That is the least sum of
// bits for the total. It mirrors the terms of he.BootstrapDeviation and he.SineDeviation, which have the last word.
func (q *request) design(toCoefficients, toSlots []int, part float64) Recipe {
	n, log2 := math.Exp2(float64(q.logN)), math.Log2
	ceil := func(x float64) int { return int(math.Ceil(x)) }
	least := q.logN + minBitsOverLogN
	ratio, waves := q.waves(part)
	most := func(f func(w wave) float64) float64 {
		return f(slices.MaxFunc(waves, func(a, b wave) int { return cmp.Compare(f(a), f(b)) }))
	}
	// fineness is how many of the errors that one source may add make a turn.
	fineness := func(w wave) float64 { return 2 * math.Pi * w.amplitude / (part * w.angleDeviation) }

	literal := runtime.BootstrapLiteral{
		Periods: q.Periods, Reserve: len(toCoefficients), ToCoefficients: toCoefficients, ToSlots: toSlots,
		Degree: 54, Ratio: ratio, Circle: q.Sine > 0, Radix: sumRadix,
	}
	if q.IsExact || shortError*most(fineness) > 1 || literal.Circle && circleError*most(fineness) > 1 {
		literal.Degree = 62
	}

	// The base prime must lift a coefficient above a key switch's noise. With the reserved primes it
	// must also leave enough bits for the first transform's matrices.
	relative := math.Sqrt(6) / most(func(w wave) float64 { return fineness(w) * w.turns })
	base := max(q.scaleBits+headroomBits, ceil(log2(8*math.Sqrt(n/18)*most(fineness))),
		ceil(matrixBits(toCoefficients, relative)+log2(64*ratio))-(literal.Reserve-1)*q.scaleBits)

	// bitsFor returns those of a scale whose noise reaches a wave's sine multiplied by slope.
	bitsFor := func(w wave, slope float64) int {
		share := max(float64(q.longest())/(n/2), w.deviation*w.deviation/(maxSlotError*maxSlotError))
		return ceil(log2(slope * n / 6 * math.Sqrt(share) * w.amplitude / (part * w.deviation)))
	}
	scaleFor := func(slope float64) int { return int(most(func(w wave) float64 { return float64(bitsFor(w, slope)) })) }
	// T[8], T[16] and T[32] share a scale, since the quotients by them then do too. The argument's
	// slope allows for the key switch that conjugates it.
	argument, t2, t4, powers := scaleFor(300), scaleFor(499), scaleFor(125), scaleFor(36/math.Sqrt2)
	sine := func(w wave) float64 { return float64(q.scaleBits) + log2(w.amplitude) }
	last := max(least, ceil(most(func(w wave) float64 { return float64(2*bitsFor(w, 2.83)) - sine(w) })))
	beforeLast := max(least, ceil(most(func(w wave) float64 { return float64(bitsFor(w, 4.4)+powers) - (sine(w)+float64(last))/2 })))
	own := []int{last, beforeLast, powers, powers, 2*t4 - powers, 2*t2 - t4, 2*argument - t2}
	literal.Scale = math.Exp2(float64(argument))

	// The second transform's primes take off its matrices' scales, and all that its sums add.
	const reach, multiples = 12.3125, 1.66
	total := ceil(matrixBits(toSlots, 1/most(fineness)/multiples)+log2(reach*n)) + base - argument
	for i := range toSlots {
		own = append(own, max(least, (total+len(toSlots)-1-i)/len(toSlots)))
	}
	return Recipe{Literal: literal, BaseBits: base, OwnBits: slices.Clip(own)}
}

// matrixBits returns the sum of the bits of a transform's scales, if each matrix has this relative error.
func matrixBits(sizes []int, relative float64) (total float64) {
	high := 0
	for _, size := range sizes {
		high += size
		total += math.Log2(math.Sqrt(math.Exp2(float64(high))/3) / relative)
	}
	return total
}
