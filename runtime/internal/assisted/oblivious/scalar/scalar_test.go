package scalar

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

// special holds the numbers at which functions change their cases, with both signs.
var special = func() []float64 {
	numbers := []float64{math.NaN()}
	for _, x := range []float64{
		0, 5e-324, 1e-310, 0x1p-1022, 1e-200, 0x1p-60, 1e-9, 0.1, math.Sqrt2 - 1, 0.5, math.Sqrt2 / 2, 1, 1.5, math.Pi / 2, 2, 2.5, 3, math.Pi, 6, 20, 63,
		700, 708, 709.7, 711, 746, 1023, 1024, 1025, 1 << 28, 1 << 30, 1<<52 - 0.5, 1 << 52, 1<<53 - 1, 1 << 53, 1 << 64, 1e200, math.MaxFloat64, math.Inf(1),
	} {
		for _, y := range []float64{x, math.Nextafter(x, 0), math.Nextafter(x, math.Inf(1))} {
			numbers = append(numbers, y, -y)
		}
	}
	return numbers
}()

func draw(rng *rand.Rand) float64 {
	switch rng.IntN(5) {
	case 0:
		return math.Float64frombits(rng.Uint64())
	case 1:
		return float64(rng.IntN(81)-40) / 2
	case 2:
		return 2*rng.Float64() - 1
	case 3:
		return 3 * rng.NormFloat64()
	}
	return math.Ldexp(rng.NormFloat64(), rng.IntN(70)-35)
}

// deviation is the error over max(|want|, floor). It is infinite if the two differ in kind, and
// with exact if they differ at all.
func deviation(got, want, floor float64, exact bool) float64 {
	switch {
	case math.Float64bits(got) == math.Float64bits(want), math.IsNaN(got) && math.IsNaN(want):
		return 0
	case exact, math.IsNaN(got - want), math.IsInf(got-want, 0), math.Signbit(got) != math.Signbit(want) && floor < 1:
		return math.Inf(1)
	}
	return math.Abs(got-want) / max(math.Abs(want), floor)
}

// flushed makes any error in a result under 4e-308 pass.
const flushed = 1e-292

func number(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

// angle refuses what our functions do.
func angle(f func(float64) float64) func(float64) float64 {
	return func(x float64) float64 {
		if math.Abs(x) > 1<<30 {
			return math.NaN()
		}
		return f(x)
	}
}

// logarithm makes up for math.Log, which is wrong for subnormal numbers on amd64.
func logarithm(x float64) float64 {
	if x > 0 && x < 0x1p-1022 {
		return math.Log(x*0x1p100) - 100*math.Ln2
	}
	return math.Log(x)
}

// exponential makes up for math.Exp, which overflows early on amd64.
func exponential(x float64) float64 {
	if x > 709 {
		return math.Exp(x-1) * math.E
	}
	return math.Exp(x)
}

var unaryCases = []struct {
	name             string
	got, want        func(float64) float64
	tolerance, floor float64
}{
	{"Relu", Relu, func(x float64) float64 { return max(x, 0) }, 0, 0},
	{"Sign", Sign, func(x float64) float64 { return number(x > 0) - number(x < 0) }, 0, 0},
	{"Round", Round, math.RoundToEven, 0, 0},
	{"Floor", Floor, math.Floor, 0, 0},
	{"Ceil", Ceil, math.Ceil, 0, 0},
	{"Trunc", Trunc, math.Trunc, 0, 0},
	{"Exp", Exp, exponential, 4e-15, flushed},
	{"Log", Log, logarithm, 4e-15, 0},
	{"Sigmoid", Sigmoid, func(x float64) float64 { return 1 / (1 + math.Exp(-x)) }, 4e-15, flushed},
	{"Softplus", Softplus, func(x float64) float64 { return max(x, 0) + math.Log1p(math.Exp(-math.Abs(x))) }, 4e-15, flushed},
	{"Tanh", Tanh, math.Tanh, 4e-15, 0},
	{"Sinh", Sinh, func(x float64) float64 {
		if math.Abs(x) > 709 {
			return math.Copysign(exponential(math.Abs(x))/2, x)
		}
		return math.Sinh(x)
	}, 4e-15, 0},
	{"Cosh", Cosh, func(x float64) float64 { return (exponential(x) + exponential(-x)) / 2 }, 4e-15, 0},
	{"Asinh", Asinh, math.Asinh, 4e-15, 0},
	{"Acosh", Acosh, math.Acosh, 4e-15, 0},
	{"Atanh", Atanh, math.Atanh, 4e-15, 0},
	{"Erf", Erf, math.Erf, 4e-15, flushed},
	{"Sin", Sin, angle(math.Sin), 4e-15, 1},
	{"Cos", Cos, angle(math.Cos), 4e-15, 1},
	// Near a pole, the error of math.Tan's reduction is magnified.
	{"Tan", func(x float64) float64 { return math.Sin(2 * math.Atan(Tan(x))) }, angle(func(x float64) float64 { return math.Sin(2 * x) }), 4e-15, 1},
	{"Atan", Atan, math.Atan, 4e-15, 0},
	// math.Asin and math.Acos lose digits near ±1.
	{"Asin", Asin, func(x float64) float64 { return math.Atan2(x, math.Sqrt(math.FMA(-x, x, 1))) }, 4e-15, 0},
	{"Acos", Acos, func(x float64) float64 { return math.Atan2(math.Sqrt(math.FMA(-x, x, 1)), x) }, 4e-15, 0},
}

func TestFunctionsOfOneNumber(t *testing.T) {
	for _, c := range unaryCases {
		t.Run(c.name, func(t *testing.T) {
			rng, worst := rand.New(rand.NewPCG(1, 2)), 0.0
			for i := range 100_000 {
				x := draw(rng)
				if i < len(special) {
					x = special[i]
				}
				d := deviation(c.got(x), c.want(x), c.floor, c.tolerance == 0)
				if worst = max(worst, d); d > c.tolerance {
					t.Fatalf("at %v: got %v, want %v", x, c.got(x), c.want(x))
				}
			}
			t.Logf("largest error %.2g", worst)
		})
	}
}

// Package math is no judge of relative errors near the zeros of a sine.
func TestSineKeepsItsPrecisionNearZeros(t *testing.T) {
	pi, _, err := big.ParseFloat("3.14159265358979323846264338327950288419716939937510582", 10, 200, big.ToNearestEven)
	if err != nil {
		t.Fatal(err)
	}
	for halfTurns := 2.0; halfTurns < 3e8; halfTurns = 2 * math.Ceil(halfTurns*0.6) {
		zero := new(big.Float).Mul(pi, big.NewFloat(halfTurns))
		x, _ := zero.Float64()
		offset, _ := zero.Sub(big.NewFloat(x), zero).Float64()
		if want := math.Sin(offset); deviation(Sin(x), want, 0, false) > 4e-15 || deviation(Tan(x), math.Tan(offset), 0, false) > 4e-15 {
			t.Errorf("at %v: got %v and %v, want %v", x, Sin(x), Tan(x), want)
		}
	}
}

func mask(f func(a, b float64) Mask) func(a, b float64) float64 {
	return func(a, b float64) float64 { return float64(-f(a, b)) }
}

// remainder refuses what Fmod does.
func remainder(a, b float64) float64 {
	_, high := math.Frexp(a)
	_, low := math.Frexp(b)
	if math.Abs(a) >= math.Abs(b) && (high-low > 64 || math.Abs(b) < 0x1p-1022) {
		return math.NaN()
	}
	return math.Mod(a, b)
}

// power makes up for math.Pow, whose squarings lose digits in proportion to the exponent, and
// which takes logarithms of subnormal numbers.
func power(x, y float64) float64 {
	want := math.Pow(x, y)
	if a := math.Abs(x); a > 0 && a != 1 && !math.IsNaN(want) && (math.Abs(y) > 1000 || a < 0x1p-1022 && y != 0) {
		return math.Copysign(exponential(y*logarithm(a)), want)
	}
	return want
}

func TestFunctionsOfTwoNumbers(t *testing.T) {
	for _, c := range []struct {
		name      string
		got, want func(a, b float64) float64
		tolerance float64
	}{
		{"Less", mask(Less), func(a, b float64) float64 { return number(a < b) }, 0},
		{"LessEqual", mask(LessEqual), func(a, b float64) float64 { return number(a <= b) }, 0},
		{"Equal", mask(Equal), func(a, b float64) float64 { return number(a == b) }, 0},
		{"Max", Max, func(a, b float64) float64 { return max(a, b) }, 0},
		{"Min", Min, func(a, b float64) float64 { return min(a, b) }, 0},
		{"Fmod", Fmod, remainder, 0},
		{"Mod", Mod, func(a, b float64) float64 {
			r := remainder(a, b)
			if r != 0 && (r < 0) != (b < 0) {
				r += b
			}
			return r
		}, 0},
		{"QuotientTooLarge", mask(QuotientTooLarge), func(a, b float64) float64 {
			return number(math.IsNaN(Fmod(a, b)) && !math.IsNaN(math.Mod(a, b)))
		}, 0},
		{"Pow", Pow, power, 5e-13},
	} {
		t.Run(c.name, func(t *testing.T) {
			rng, worst := rand.New(rand.NewPCG(3, 4)), 0.0
			for i := range 150_000 {
				a, b := draw(rng), draw(rng)
				if i < len(special)*len(special) {
					a, b = special[i/len(special)], special[i%len(special)]
				}
				d := deviation(c.got(a, b), c.want(a, b), flushed, c.tolerance == 0)
				if worst = max(worst, d); d > c.tolerance {
					t.Fatalf("at %v and %v: got %v, want %v", a, b, c.got(a, b), c.want(a, b))
				}
			}
			t.Logf("largest error %.2g", worst)
		})
	}
}

// A model may floor or compare these.
func TestExactResults(t *testing.T) {
	for name, c := range map[string][2]float64{
		"3^33": {Pow(3, 33), 5559060566555523}, "-2^63": {Pow(-2, 63), -1 << 63}, "2^-1000": {Pow(2, -1000), 0x1p-1000},
		"49^0.5": {Pow(49, 0.5), 7}, "exp 0": {Exp(0), 1}, "log 1": {Log(1), 0}, "cos 0": {Cos(0), 1},
		"erf 7": {Erf(7), 1}, "tanh -30": {Tanh(-30), -1}, "sigmoid 0": {Sigmoid(0), 0.5}, "exp -720": {Exp(-720), 0},
	} {
		if c[0] != c[1] {
			t.Errorf("%s: got %v, want %v", name, c[0], c[1])
		}
	}
}
