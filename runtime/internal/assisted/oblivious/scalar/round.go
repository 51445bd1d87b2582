package scalar

import "math"

// allWhole is the magnitude from which every float is a whole number.
const allWhole = 1 << fractionBits

// Round is math.RoundToEven.
func Round(x float64) float64 {
	a := math.Abs(x)
	return math.Copysign(Less(a, allWhole).Select(a+allWhole-allWhole, a), x)
}

// Floor is math.Floor.
func Floor(x float64) float64 {
	r := Round(x)
	return r - Less(x, r).Number()
}

// Ceil is math.Ceil.
func Ceil(x float64) float64 { return -Floor(-x) }

// Trunc is math.Trunc.
func Trunc(x float64) float64 { return math.Copysign(Floor(math.Abs(x)), x) }

// nearest rounds a number of magnitude under 2^51, to a float and to a two's complement integer.
func nearest(x float64) (float64, uint64) {
	const shift = 3 << (fractionBits - 1)
	shifted := x + shift
	return shifted - shift, math.Float64bits(shifted) - math.Float64bits(shift)
}

// quotientBits is the number of steps of Fmod's long division.
const quotientBits = 64

func exponentField(x float64) uint64 { return magnitude(x) >> fractionBits }

// QuotientTooLarge holds where Fmod and Mod give NaN though a remainder exists: the exponents differ
// by more than 64, or the divisor is subnormal.
func QuotientTooLarge(a, b float64) Mask {
	beyond := below(exponentField(b)+quotientBits, exponentField(a)) | Same(exponentField(b), 0)
	return beyond & IsFinite(a) &^ IsZero(b) & LessEqual(math.Abs(b), math.Abs(a))
}

// Fmod is math.Mod, exactly, or NaN where QuotientTooLarge holds.
func Fmod(a, b float64) float64 {
	const leading = 1 << fractionBits
	rest, divisor := magnitude(a)&fractionMask|leading, magnitude(b)&fractionMask|leading
	steps := exponentField(a) - exponentField(b)
	rest -= divisor &^ uint64(below(rest, divisor))
	for step := range uint64(quotientBits) {
		rest += rest & uint64(below(step, steps))
		rest -= divisor &^ uint64(below(rest, divisor))
	}
	unit := math.Float64frombits(exponentField(b) << fractionBits)
	remainder := math.Copysign(float64(int64(rest))/leading*unit, a)
	undefined := ^IsFinite(a) | IsNaN(b) | IsZero(b) | QuotientTooLarge(a, b)
	return undefined.Spoil(below(magnitude(a), magnitude(b)).Select(a, remainder))
}

// Mod is Fmod with the divisor's sign.
func Mod(a, b float64) float64 {
	r := Fmod(a, b)
	return ((IsNegative(r) ^ IsNegative(b)) &^ IsZero(r)).Select(r+b, r)
}
