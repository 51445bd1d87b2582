package coding

import (
	"errors"
	"fmt"
	"math"
	"slices"
)

// Key is a number that the client computes from a sample. It may also sort that number into classes.
type Key struct {
	// Formula is in postfix order.
	Formula []Term
	// Classes has one for each number in it. With Wraps, a negative number first counts from their end.
	Classes Set  `json:",omitempty"`
	Wraps   bool `json:",omitempty"`
	// Other adds a class for all other numbers, or only the Whole ones. Missing adds a last one for NaN.
	Other, Whole, Missing bool `json:",omitempty"`
}

// Term is an Element of an Input if Op is "input", a Value if it is "const", and else a function of the one
// or two terms before it, named as in the tensor IR.
type Term struct {
	Op             string
	Input, Element int     `json:",omitempty"`
	Value          float64 `json:",omitempty"`
}

var (
	unary = map[string]func(float64) float64{
		"neg": func(x float64) float64 { return -x }, "abs": math.Abs, "relu": func(x float64) float64 { return max(x, 0) },
		"floor": math.Floor, "ceil": math.Ceil, "round": math.RoundToEven, "trunc": math.Trunc,
	}
	binary = map[string]func(a, b float64) float64{
		"add": func(a, b float64) float64 { return a + b }, "sub": func(a, b float64) float64 { return a - b },
		"mul": func(a, b float64) float64 { return a * b }, "div": func(a, b float64) float64 { return a / b },
		"min": math.Min, "max": math.Max, "fmod": math.Mod,
		"mod": func(a, b float64) float64 { return math.Mod(math.Mod(a, b)+b, b) },
		"blank": func(x, mark float64) float64 {
			if _, isMark := (Set{{First: mark, Count: 1}}).Place(x); isMark {
				return math.NaN()
			}
			return x
		},
	}
)

// mostExact is where floats begin to skip whole numbers, which the model's integers do not.
const mostExact = 1 << 53

// Value computes a verified formula. It is NaN if arithmetic would lose a digit.
//
// Deprecated: Only hecc itself needs this.
func (k *Key) Value(sample [][]float64) float64 {
	stack := make([]float64, 0, 8)
	for _, t := range k.Formula {
		top := len(stack) - 1
		switch {
		case t.Op == "input":
			stack = append(stack, sample[t.Input][t.Element])
		case t.Op == "const":
			stack = append(stack, t.Value)
		case unary[t.Op] != nil:
			stack[top] = unary[t.Op](stack[top])
		default:
			stack = append(stack[:top-1], binary[t.Op](stack[top-1], stack[top]))
			if t.Op != "blank" && math.Abs(stack[top-1]) >= mostExact {
				return math.NaN()
			}
		}
	}
	return stack[0]
}

// Len returns the number of classes.
//
// Deprecated: Only hecc itself needs this.
func (k *Key) Len() int {
	count := k.Classes.Len()
	for _, more := range []bool{k.Other, k.Missing} {
		if more {
			count++
		}
	}
	return count
}

// Class returns the class of a value, if it has one.
//
// Deprecated: Only hecc itself needs this.
func (k *Key) Class(x float64) (class int, found bool) {
	if math.IsNaN(x) {
		return k.Len() - 1, k.Missing
	}
	if k.Wraps && x < 0 {
		x += float64(k.Classes.Len())
	}
	if class, found = k.Classes.Place(x); found {
		return class, true
	}
	return k.Classes.Len(), k.Other && (!k.Whole || x == math.Trunc(x))
}

func (k *Key) verify(sizes []int) error {
	depth := 0
	for _, t := range k.Formula {
		switch {
		case t.Op == "input" && (t.Input < 0 || t.Input >= len(sizes) || t.Element < 0 || t.Element >= sizes[t.Input]):
			return fmt.Errorf("there is no element %d of input %d", t.Element, t.Input)
		case t.Op == "input" || t.Op == "const":
			depth++
		case binary[t.Op] != nil && depth >= 2:
			depth--
		case unary[t.Op] == nil || depth == 0:
			return fmt.Errorf("the function %.20q is unknown, or lacks an argument", t.Op)
		}
	}
	if depth != 1 || !slices.ContainsFunc(k.Formula, func(t Term) bool { return t.Op == "input" }) {
		return errors.New("a formula does not give one number from the inputs")
	}
	return k.Classes.verify()
}
