package scalar

import "math"

// The high part of ln 2 is short enough for its product with any exponent to be exact.
const (
	ln2High = 0x1.62e42feep-1
	ln2Low  = math.Ln2 - ln2High
)

var (
	// (e^r - 1) / r, for |r| ≤ ln(2)/2.
	expSeries = series(14, func(n int) float64 { return 1 / factorial(n+1) })
	// atanh(s) / s as a series in s², for |s| ≤ 0.172.
	atanhSeries = series(10, func(n int) float64 { return 1 / float64(2*n+1) })
)

// splitExp returns k and p such that e^x = 2^k · (1 + p).
func splitExp(x float64) (k uint64, p float64) {
	whole, k := nearest(x * math.Log2E)
	r := x - whole*ln2High - whole*ln2Low
	return k, r * expSeries.at(r)
}

func powerOfTwo(k uint64) float64 { return math.Float64frombits((k + exponentBias) << fractionBits) }

// Exp is math.Exp, but 0 below -708, near which results become subnormal.
func Exp(x float64) float64 {
	const least, overflow = -708, 710
	inside := ^Less(x, least)
	k, p := splitExp(atMost(inside.Keep(x), overflow))
	// 2^1024 is no float, though some of its multiples by 1 + p are.
	return inside.Keep((2 + 2*p) * powerOfTwo(k-1))
}

// expm1 returns e^x - 1, for |x| ≤ 700.
func expm1(x float64) float64 {
	k, p := splitExp(x)
	scale := powerOfTwo(k)
	return scale*p + (scale - 1)
}

// Log is math.Log.
func Log(x float64) float64 {
	// A subnormal number times 2^1022 is its bits as the fraction of 1, less 1.
	subnormal := Same(exponentField(x), 0)
	normal := subnormal.Select(math.Float64frombits(magnitude(x)&fractionMask|oneBits)-1, math.Abs(x))
	// x = 2^k · m, with m between √½ and √2.
	k := int64(math.Float64bits(normal)-math.Float64bits(math.Sqrt2/2)) >> fractionBits
	m := math.Float64frombits(math.Float64bits(normal) - uint64(k)<<fractionBits)
	exponent, s := float64(k)-subnormal.Keep(exponentBias-1), (m-1)/(m+1)
	y := exponent*ln2High + (2*s*atanhSeries.at(s*s) + exponent*ln2Low)
	y = IsZero(x).Select(math.Float64frombits(signBit|infinityBits), IsFinite(x).Select(y, x))
	return IsNegative(x).Spoil(y)
}

// log1p returns log(1 + x), and makes up for the rounding of that sum.
func log1p(x float64) float64 {
	u := 1 + x
	correction := (x - (u - 1)) / u
	return Log(u) + IsFinite(correction).Keep(correction)
}

// Sigmoid is 1 / (1 + e^-x).
func Sigmoid(x float64) float64 {
	e := Exp(-math.Abs(x))
	return IsNegative(x).Select(e, 1) / (1 + e)
}

// Softplus is log(1 + e^x).
func Softplus(x float64) float64 { return Relu(x) + log1p(Exp(-math.Abs(x))) }

// Tanh is math.Tanh.
func Tanh(x float64) float64 {
	const saturated = 20
	e := expm1(2 * atMost(math.Abs(x), saturated))
	return math.Copysign(e/(e+2), x)
}

// oneSided is the argument from which e^-x is lost in rounding beside e^x.
const oneSided = 20

// Sinh is math.Sinh.
func Sinh(x float64) float64 {
	a := math.Abs(x)
	e := expm1(atMost(a, oneSided))
	return math.Copysign(Less(oneSided, a).Select(Exp(a), e+e/(e+1))/2, x)
}

// Cosh is math.Cosh.
func Cosh(x float64) float64 {
	a := math.Abs(x)
	return (Exp(a) + Exp(-atMost(a, oneSided))) / 2
}

// huge is the argument from which 1 is lost in rounding beside its square.
const huge = 1 << 28

// Asinh is math.Asinh.
func Asinh(x float64) float64 {
	a := math.Abs(x)
	s := square(a)
	return math.Copysign(Less(huge, a).Select(Log(a)+math.Ln2, log1p(a+s/(1+math.Sqrt(1+s)))), x)
}

// Acosh is math.Acosh.
func Acosh(x float64) float64 {
	t := x - 1
	return IsNegative(t).Spoil(Less(huge, x).Select(Log(x)+math.Ln2, log1p(t+math.Sqrt(t*(t+2)))))
}

// Atanh is math.Atanh.
func Atanh(x float64) float64 {
	a := math.Abs(x)
	return math.Copysign(log1p(2*a/(1-a))/2, x)
}

// erf(a) = 1 - exp(-a · (a + erfCentre) · q(t)), where t = erfStretch · a / (a + erfCentre) - 1 runs
// from -1 to 1 as a runs from 0 to erfSaturated. In this form one short polynomial q keeps the
// relative precision near 0, and the result reaches 1 exactly.
const (
	erfSaturated = 6.0
	erfCentre    = 4.0
	erfStretch   = 2 * (erfSaturated + erfCentre) / erfSaturated
)

var erfSeries = interpolate(22, func(t float64) float64 {
	a := erfCentre * (t + 1) / (erfStretch - (t + 1))
	logErfc := math.Log(math.Erfc(a))
	if a < 0.5 {
		logErfc = math.Log1p(-math.Erf(a))
	}
	return -logErfc / (a * (a + erfCentre))
})

// Erf is math.Erf.
func Erf(x float64) float64 {
	a := atMost(math.Abs(x), erfSaturated)
	q := erfSeries.at(erfStretch*a/(a+erfCentre) - 1)
	return math.Copysign(expm1(-a*(a+erfCentre)*q), x)
}
