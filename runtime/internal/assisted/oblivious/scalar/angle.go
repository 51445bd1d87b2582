package scalar

import "math"

// maxAngle keeps the products of a count of quarter turns and the first three parts of π/2 exact.
const maxAngle = 1 << 30

const (
	quarter1 = 0x1.921fbp0
	quarter2 = 0x0.54442p-20
	quarter3 = 0x0.d1846p-40
	quarter4 = math.Pi/2 - quarter1 - quarter2 - quarter3
)

// These are series in r²: sin(r)/r and cos(r) for |r| ≤ π/4, and atan(r)/r for |r| ≤ tan(π/8).
var (
	sinSeries  = series(10, func(n int) float64 { return alternating(n) / factorial(2*n+1) })
	cosSeries  = series(10, func(n int) float64 { return alternating(n) / factorial(2*n) })
	atanSeries = series(20, func(n int) float64 { return alternating(n) / float64(2*n+1) })
)

// AngleTooLarge holds for a finite x past ±2^30, for which Sin, Cos and Tan give NaN.
func AngleTooLarge(x float64) Mask { return Less(maxAngle, math.Abs(x)) & IsFinite(x) }

func sincos(x float64) (sin, cos float64) {
	inside := LessEqual(math.Abs(x), maxAngle)
	a := inside.Keep(math.Abs(x))
	turns, quadrant := nearest(a * (2 / math.Pi))
	r := a - turns*quarter1 - turns*quarter2 - turns*quarter3 - turns*quarter4
	s, c := r*sinSeries.at(square(r)), cosSeries.at(square(r))
	swap := bit(quadrant, 0)
	sin = (bit(quadrant, 1) ^ bit(math.Float64bits(x), 63)).negate(swap.Select(c, s))
	cos = bit(quadrant+1, 1).negate(swap.Select(s, c))
	return (^inside).Spoil(sin), (^inside).Spoil(cos)
}

// Sin is math.Sin, or NaN where AngleTooLarge holds.
func Sin(x float64) float64 {
	sin, _ := sincos(x)
	return sin
}

// Cos is math.Cos, or NaN where AngleTooLarge holds.
func Cos(x float64) float64 {
	_, cos := sincos(x)
	return cos
}

// Tan is math.Tan, or NaN where AngleTooLarge holds.
func Tan(x float64) float64 {
	sin, cos := sincos(x)
	return sin / cos
}

// Atan is math.Atan.
func Atan(x float64) float64 {
	a := atMost(math.Abs(x), 1/small)
	// Take away the nearest of the angles 0, π/4 and π/2.
	middle, steep := Less(math.Sqrt2-1, a), Less(math.Sqrt2+1, a)
	r := steep.Select(-1, middle.Select(a-1, a)) / steep.Select(a, middle.Select(a+1, 1))
	return math.Copysign(steep.Select(math.Pi/2, middle.Keep(math.Pi/4))+r*atanSeries.at(square(r)), x)
}

// Asin is math.Asin.
func Asin(x float64) float64 { return Atan(x / math.Sqrt((1-x)*(1+x))) }

// Acos is math.Acos.
func Acos(x float64) float64 { return 2 * Atan(math.Sqrt((1-x)/(1+x))) }
