package bootstrap

import (
	"math"
	"slices"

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
	// shortError is that of the modular reduction's polynomial of the lower degree, over the ratio.
	shortError = 3e-9
)

// design sizes each scale so that its noise adds an error of about unit. That is the least sum of
// bits for the total. It mirrors the terms of he.BootstrapDeviation, which has the last word.
func (q *request) design(toCoefficients, toSlots []int, unit float64) Recipe {
	n, log2 := math.Exp2(float64(q.logN)), math.Log2
	ceil := func(x float64) int { return int(math.Ceil(x)) }
	least := q.logN + minBitsOverLogN

	// The sine's bend takes a larger share, because a bit of the ratio costs one in every scale.
	ratio := max(16, math.Ceil(math.Sqrt(math.Pi*math.Pi/6/(2.3*unit))))
	literal := runtime.BootstrapLiteral{
		Periods: q.periods, Reserve: len(toCoefficients), ToCoefficients: toCoefficients, ToSlots: toSlots,
		Degree: 54, Ratio: ratio,
	}
	if shortError*ratio > unit {
		literal.Degree = 62
	}

	// The base prime must lift a coefficient above a key switch's noise. With the reserved primes it
	// must also leave enough bits for the first transform's matrices.
	base := max(q.scaleBits+headroomBits, ceil(log2(8*math.Sqrt(n/18)*ratio/unit)),
		ceil(matrixBits(toCoefficients, unit*math.Sqrt(6))+log2(64*ratio))-(literal.Reserve-1)*q.scaleBits)

	// scaleFor returns the bits of a scale whose noise reaches the sine multiplied by slope.
	share := max(float64(q.longest())/(n/2), q.deviation*q.deviation/(maxSlotError*maxSlotError))
	scaleFor := func(slope float64) int {
		return ceil(log2(slope * n / 6 * math.Sqrt(share) * ratio / (2 * math.Pi) / unit))
	}
	// T[8], T[16] and T[32] share a scale, since the quotients by them then do too. The argument's
	// slope allows for the key switch that conjugates it.
	argument, t2, t4, powers, quotient := scaleFor(300), scaleFor(499), scaleFor(125), scaleFor(36/math.Sqrt2), scaleFor(4.4)
	sine := float64(q.scaleBits) + log2(ratio/(2*math.Pi))
	last := max(least, ceil(float64(2*scaleFor(2.83))-sine))
	cosine := (sine + float64(last)) / 2
	own := []int{last, max(least, ceil(float64(quotient+powers)-cosine)), powers, powers, 2*t4 - powers, 2*t2 - t4, 2*argument - t2}
	literal.Scale = math.Exp2(float64(argument))

	// The second transform's primes take off its matrices' scales, and all that its sums add.
	const reach, multiples = 12.3125, 1.66
	total := ceil(matrixBits(toSlots, unit/ratio/multiples)+log2(reach*n)) + base - argument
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
