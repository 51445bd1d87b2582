package tensor

import (
	"math"

	"github.com/hecc/hecc/ir/internal/series"
)

// unary returns the function of one number that has a name, or nil.
func unary(name string) func(float64) float64 { return unaryFunctions[name] }

// binary returns the function of two numbers that has a name, or nil.
func binary(name string) func(a, b float64) float64 { return binaryFunctions[name] }

var unaryFunctions = map[string]func(float64) float64{
	"neg":        func(x float64) float64 { return -x },
	"abs":        math.Abs,
	"relu":       func(x float64) float64 { return max(x, 0) },
	"sigmoid":    func(x float64) float64 { return 1 / (1 + math.Exp(-x)) },
	"tanh":       math.Tanh,
	"erf":        math.Erf,
	"exp":        math.Exp,
	"log":        math.Log,
	"sqrt":       math.Sqrt,
	"reciprocal": func(x float64) float64 { return 1 / x },
	"softplus":   func(x float64) float64 { return max(x, 0) + math.Log1p(math.Exp(-math.Abs(x))) },
	"sin":        math.Sin,
	"cos":        math.Cos,
	"tan":        math.Tan,
	"asin":       math.Asin,
	"acos":       math.Acos,
	"atan":       math.Atan,
	"sinh":       math.Sinh,
	"cosh":       math.Cosh,
	"asinh":      math.Asinh,
	"acosh":      math.Acosh,
	"atanh":      math.Atanh,
	"sign":       func(x float64) float64 { return indicator(x > 0) - indicator(x < 0) },
	"floor":      math.Floor,
	"ceil":       math.Ceil,
	"round":      math.RoundToEven,
	"trunc":      math.Trunc,
	"isnan":      func(x float64) float64 { return indicator(math.IsNaN(x)) },
}

var binaryFunctions = map[string]func(a, b float64) float64{
	"add":       func(a, b float64) float64 { return a + b },
	"sub":       func(a, b float64) float64 { return a - b },
	"mul":       func(a, b float64) float64 { return a * b },
	"div":       func(a, b float64) float64 { return a / b },
	"pow":       math.Pow,
	"max":       func(a, b float64) float64 { return max(a, b) },
	"min":       func(a, b float64) float64 { return min(a, b) },
	"mod":       flooredMod,
	"quantize":  func(a, step float64) float64 { return math.RoundToEven(a/step) * step },
	"fmod":      math.Mod,
	"bitand":    bitwise(func(a, b int64) int64 { return a & b }),
	"bitor":     bitwise(func(a, b int64) int64 { return a | b }),
	"bitxor":    bitwise(func(a, b int64) int64 { return a ^ b }),
	"gate":      gate,
	"blank":     blank,
	"fill":      fillIn,
	"equal":     func(a, b float64) float64 { return indicator(a == b) },
	"less":      func(a, b float64) float64 { return indicator(a < b) },
	"lessequal": func(a, b float64) float64 { return indicator(a <= b) },
}

// identities holds the result of each kind of Reduce over no elements.
var identities = map[string]float64{"add": 0, "mul": 1, "max": math.Inf(-1), "min": math.Inf(1)}

func indicator(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

// gate is a product with 0 or 1 that also stops an infinity or NaN.
func gate(condition, x float64) float64 {
	if condition == 0 {
		return 0
	}
	return x
}

func flooredMod(a, b float64) float64 {
	r := math.Mod(a, b)
	if r != 0 && (r < 0) != (b < 0) {
		r += b
	}
	return r
}

// Eval returns the value of the series at x.
func (c *Chebyshev) Eval(x float64) float64 {
	var y [1]float64
	series.New(c.Coefficients, 1).Eval(y[:], []float64{x})
	return y[0]
}
