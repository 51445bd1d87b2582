package oblivious

import (
	"fmt"
	"math"

	"github.com/hecc/hecc/runtime/internal/assisted/oblivious/scalar"
)

// unaryFunctions holds each function as a loop from x to dst, which may be x.
var unaryFunctions = map[string]func(dst, x []float64) (fault scalar.Mask){
	"neg":        each(func(x float64) float64 { return -x }),
	"abs":        each(math.Abs),
	"relu":       relu,
	"sigmoid":    each(scalar.Sigmoid),
	"tanh":       each(scalar.Tanh),
	"erf":        each(scalar.Erf),
	"exp":        each(scalar.Exp),
	"log":        each(scalar.Log),
	"sqrt":       each(math.Sqrt),
	"reciprocal": each(func(x float64) float64 { return 1 / x }),
	"softplus":   each(scalar.Softplus),
	"sin":        eachAngle(scalar.Sin),
	"cos":        eachAngle(scalar.Cos),
	"tan":        eachAngle(scalar.Tan),
	"asin":       each(scalar.Asin),
	"acos":       each(scalar.Acos),
	"atan":       each(scalar.Atan),
	"sinh":       each(scalar.Sinh),
	"cosh":       each(scalar.Cosh),
	"asinh":      each(scalar.Asinh),
	"acosh":      each(scalar.Acosh),
	"atanh":      each(scalar.Atanh),
	"sign":       each(scalar.Sign),
	"floor":      each(scalar.Floor),
	"ceil":       each(scalar.Ceil),
	"round":      each(scalar.Round),
	"trunc":      each(scalar.Trunc),
}

func each(f func(float64) float64) func(dst, x []float64) scalar.Mask {
	return func(dst, x []float64) scalar.Mask {
		for i := range dst {
			dst[i] = f(x[i])
		}
		return 0
	}
}

// eachAngle reports an angle that is too large at once, since a later comparison would hide its NaN.
func eachAngle(f func(float64) float64) func(dst, x []float64) scalar.Mask {
	return func(dst, x []float64) (fault scalar.Mask) {
		for i := range dst {
			fault |= scalar.AngleTooLarge(x[i])
			dst[i] = f(x[i])
		}
		return fault
	}
}

func relu(dst, x []float64) scalar.Mask {
	for i, y := range x[:len(dst)] {
		dst[i] = scalar.Relu(y)
	}
	return 0
}

func (o *operation) elementwise(function func(dst, x []float64) scalar.Mask) (step, error) {
	return step{inPlace: true, run: func(f *frame) { f.fault = function(f.dst, f.args[0]) }}, o.expect(o.shapes[0])
}

func compileUnary(o *operation) (step, error) { return o.elementwise(unaryFunctions[o.Kind]) }

func compileClip(o *operation) (step, error) {
	lo, hi := o.Floats[0], o.Floats[1]
	if math.IsNaN(lo) || math.IsNaN(hi) {
		return step{}, fmt.Errorf("its ends are %v and %v", lo, hi)
	}
	return o.elementwise(each(func(x float64) float64 { return scalar.Min(scalar.Max(x, lo), hi) }))
}
