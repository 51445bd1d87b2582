package domain

import (
	"math"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
)

// branches holds the functions that jump, each with a number that changes wherever it does.
var branches = map[string]func(a, b float64) float64{
	"sign": side, "equal": side, "less": side, "lessequal": side,
	"gate":     func(a, _ float64) float64 { return side(a, 0) },
	"floor":    func(a, _ float64) float64 { return math.Floor(a) },
	"ceil":     func(a, _ float64) float64 { return math.Ceil(a) },
	"trunc":    func(a, _ float64) float64 { return math.Trunc(a) },
	"round":    func(a, _ float64) float64 { return math.RoundToEven(a) },
	"mod":      func(a, b float64) float64 { return math.Floor(a / b) },
	"fmod":     func(a, b float64) float64 { return math.Trunc(a / b) },
	"quantize": func(a, b float64) float64 { return math.RoundToEven(a / b) },
}

func side(a, b float64) float64 {
	if a == b {
		return 0
	}
	return math.Copysign(1, a-b)
}

// HasStep reports whether v is a function that may jump.
func HasStep(v *tensor.Value) bool {
	op, ok := v.Op.(*tensor.Func)
	return ok && slices.ContainsFunc(op.Expr.Terms, func(t tensor.Term) bool { return branches[t.Name] != nil })
}

// Degree bounds that of a function which is a polynomial everywhere. It is -1 for any other, and for one so long
// that it is better fitted.
func Degree(e *tensor.Expr) int {
	const most = 31
	degrees := make([]float64, len(e.Terms))
	for i, t := range e.Terms {
		var a, b, number float64
		if len(t.Args) > 0 {
			last := t.Args[len(t.Args)-1]
			a, b, number = degrees[t.Args[0]], degrees[last], e.Terms[last].Value
		}
		switch {
		case t.Name == "const":
		case t.Name == "x":
			degrees[i] = 1
		case t.Name == "neg" || t.Name == "add" || t.Name == "sub":
			degrees[i] = max(a, b)
		case t.Name == "mul" || t.Name == "div" && b == 0:
			degrees[i] = a + b
		case t.Name == "pow" && e.Terms[t.Args[1]].Name == "const" && number >= 0 && number == math.Trunc(number):
			degrees[i] = a * number
		default:
			return -1
		}
		if degrees[i] > most {
			return -1
		}
	}
	return int(degrees[len(degrees)-1])
}

// operands returns the arguments of a term at x. One that it lacks is zero.
func operands(e *tensor.Expr, t tensor.Term, x float64) (a, b float64) {
	var values [2]float64
	for i, arg := range t.Args {
		values[i] = (&tensor.Expr{Terms: e.Terms[:arg+1]}).Eval(x)
	}
	return values[0], values[1]
}

// Jump is a point at which a function is not continuous.
type Jump struct{ At, Height float64 }

// Jumps finds where a function jumps between lo and hi, or the first few thousand such places. It follows the
// function's branches, and so misses no step that is narrow, or that is a single point.
func Jumps(e *tensor.Expr, lo, hi float64) (jumps []Jump) {
	const parts, most = 4096, 4096
	branchAt := func(x float64) (taken []float64) {
		for _, t := range e.Terms {
			if branch := branches[t.Name]; branch != nil {
				taken = append(taken, branch(operands(e, t, x)))
			} else if t.Name == "abs" {
				// A narrow step is often spelled as a bound on a magnitude.
				taken = append(taken, side(operands(e, t, x)))
			}
		}
		return taken
	}
	finest, found := 1e-12*max(-lo, hi), 0
	var search func(a, b float64)
	search = func(a, b float64) {
		if found >= most || slices.Equal(branchAt(a), branchAt(b)) {
			return
		}
		middle := (a + b) / 2
		if b-a > finest {
			if whole := math.Round(middle); a < whole && whole < b {
				middle = whole
			}
			search(a, middle)
			search(middle, b)
			return
		}
		if found++; e.Eval(a) != e.Eval(b) {
			jumps = append(jumps, Jump{middle, math.Abs(e.Eval(b) - e.Eval(a))})
		}
	}
	for i := range parts {
		search(lo+(hi-lo)*float64(i)/parts, lo+(hi-lo)*float64(i+1)/parts)
	}
	return jumps
}

// HangsOnRounding reports whether a function jumps at one of some points, and takes numbers there that float32
// does not hold exactly. Which side the model takes then depends on its own rounding errors.
func HangsOnRounding(e *tensor.Expr, points []float64, height float64) bool {
	slack := 0x1p-22 * max(-points[0], points[len(points)-1])
	isExact := func(x float64) bool { return x*1024 == math.Round(x*1024) }
	return slices.ContainsFunc(points, func(x float64) bool {
		if y := e.Eval(x); max(math.Abs(e.Eval(x-slack)-y), math.Abs(e.Eval(x+slack)-y)) <= height {
			return false
		}
		return slices.ContainsFunc(e.Terms, func(t tensor.Term) bool {
			a, b := operands(e, t, x)
			return branches[t.Name] != nil && (!isExact(a) || !isExact(b))
		})
	})
}
