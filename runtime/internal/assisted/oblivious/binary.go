package oblivious

import (
	"fmt"
	"math"

	"github.com/hecc/hecc/runtime/internal/assisted/oblivious/scalar"
)

// pairFunction sets dst[i] to a function of a[i·stepA] and b[i·stepB]. Each step is 0 or 1.
type pairFunction func(dst, a, b []float64, stepA, stepB int) (fault scalar.Mask)

// The commonest functions have loops of their own, which spares a call for each element.
var binaryFunctions = map[string]pairFunction{
	"add":       add,
	"sub":       sub,
	"mul":       mul,
	"div":       div,
	"max":       maximum,
	"min":       eachPair(scalar.Min),
	"pow":       eachPair(scalar.Pow),
	"mod":       eachRemainder(scalar.Mod),
	"fmod":      eachRemainder(scalar.Fmod),
	"quantize":  eachPair(func(a, step float64) float64 { return scalar.Round(a/step) * step }),
	"gate":      eachPair(func(condition, x float64) float64 { return (^scalar.IsZero(condition)).Keep(x) }),
	"equal":     eachPair(func(a, b float64) float64 { return scalar.Equal(a, b).Number() }),
	"less":      eachPair(func(a, b float64) float64 { return scalar.Less(a, b).Number() }),
	"lessequal": eachPair(func(a, b float64) float64 { return scalar.LessEqual(a, b).Number() }),
}

func add(dst, a, b []float64, stepA, stepB int) scalar.Mask {
	for i := range dst {
		dst[i] = a[i*stepA] + b[i*stepB]
	}
	return 0
}

func sub(dst, a, b []float64, stepA, stepB int) scalar.Mask {
	for i := range dst {
		dst[i] = a[i*stepA] - b[i*stepB]
	}
	return 0
}

func mul(dst, a, b []float64, stepA, stepB int) scalar.Mask {
	for i := range dst {
		dst[i] = a[i*stepA] * b[i*stepB]
	}
	return 0
}

func div(dst, a, b []float64, stepA, stepB int) scalar.Mask {
	for i := range dst {
		dst[i] = a[i*stepA] / b[i*stepB]
	}
	return 0
}

func maximum(dst, a, b []float64, stepA, stepB int) scalar.Mask {
	for i := range dst {
		dst[i] = scalar.Max(a[i*stepA], b[i*stepB])
	}
	return 0
}

func eachPair(f func(a, b float64) float64) pairFunction {
	return func(dst, a, b []float64, stepA, stepB int) scalar.Mask {
		for i := range dst {
			dst[i] = f(a[i*stepA], b[i*stepB])
		}
		return 0
	}
}

// eachRemainder reports a quotient that is too large at once, since a later comparison would hide its NaN.
func eachRemainder(f func(a, b float64) float64) pairFunction {
	return func(dst, a, b []float64, stepA, stepB int) (fault scalar.Mask) {
		for i := range dst {
			fault |= scalar.QuotientTooLarge(a[i*stepA], b[i*stepB])
			dst[i] = f(a[i*stepA], b[i*stepB])
		}
		return fault
	}
}

// smallPowers spares scalar.Pow's logarithm and exponential where the exponent is a public constant.
var smallPowers = map[float64]pairFunction{
	2: eachPair(func(x, _ float64) float64 { return x * x }),
	3: eachPair(func(x, _ float64) float64 { return x * x * x }),
}

func compileBinary(o *operation) (step, error) {
	a, b := o.shapes[0], o.shapes[1]
	if !broadcastsTo(a, o.Shape) || !broadcastsTo(b, o.Shape) {
		return step{}, fmt.Errorf("shapes %v and %v do not broadcast to %v", a, b, o.Shape)
	}
	function := binaryFunctions[o.Kind]
	if exponent := o.known[1]; o.Kind == "pow" && len(exponent) == 1 && smallPowers[exponent[0]] != nil {
		function = smallPowers[exponent[0]]
	}
	n := newNest(o.Shape, stridesIn(o.Shape, o.Shape), stridesIn(a, o.Shape), stridesIn(b, o.Shape))
	return step{inPlace: true, run: func(f *frame) {
		n.lines(func(at offsets) {
			f.fault |= function(f.dst[at[0]:][:n.line.count], f.args[0][at[1]:], f.args[1][at[2]:], n.line.strides[1], n.line.strides[2])
		})
	}}, nil
}

// reducers lists the ways to reduce, in the order of their codes.
var reducers = []struct {
	identity float64
	combine  pairFunction
	// fold takes a whole line into one number.
	fold func(y float64, line []float64) float64
}{
	{0, add, sum},
	{1, mul, folder(func(a, b float64) float64 { return a * b })},
	{math.Inf(-1), maximum, folder(scalar.Max)},
	{math.Inf(1), eachPair(scalar.Min), folder(scalar.Min)},
}

func sum(y float64, line []float64) float64 {
	for _, x := range line {
		y += x
	}
	return y
}

func folder(f func(a, b float64) float64) func(float64, []float64) float64 {
	return func(y float64, line []float64) float64 {
		for _, x := range line {
			y = f(y, x)
		}
		return y
	}
}

func compileReduce(o *operation) (step, error) {
	from, code := o.shapes[0], o.Ints[0]
	if code < 0 || code >= len(reducers) {
		return step{}, fmt.Errorf("no reduction has the code %d", code)
	}
	if len(from) != len(o.Shape) || !broadcastsTo(o.Shape, from) {
		return step{}, fmt.Errorf("shape %v does not fold to %v", from, o.Shape)
	}
	r, n := reducers[code], newNest(from, stridesIn(o.Shape, from), stridesIn(from, from))
	return step{run: func(f *frame) {
		fill(f.dst, r.identity)
		if len(f.args[0]) == 0 {
			return
		}
		n.lines(func(at offsets) {
			dst, line := f.dst[at[0]:], f.args[0][at[1]:][:n.line.count]
			if n.line.strides[0] == 0 {
				dst[0] = r.fold(dst[0], line)
			} else {
				r.combine(dst[:len(line)], dst, line, 1, 1)
			}
		})
	}}, nil
}

func fill(dst []float64, x float64) {
	for i := range dst {
		dst[i] = x
	}
}
