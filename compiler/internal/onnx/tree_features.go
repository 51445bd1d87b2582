package onnx

import (
	"fmt"
	"math"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/runtime/hint"
)

// feature is a number that trees compare, as a function of one element of an input or of a table of categories.
type feature struct {
	// input is nil for a constant.
	input    *tensor.Value
	element  int
	constant float64
	steps    []featureStep
}

// featureStep is a function that is monotonic, or else a test for equality with its operand.
type featureStep struct {
	function *tensor.Expr
	double   bool
	equals   []float64
}

var (
	monotonicUnary  = []string{"neg", "relu", "floor", "ceil", "round", "trunc", "sign", "isnan"}
	traceableBinary = []string{"add", "sub", "mul", "div", "max", "min", "less", "lessequal", "equal", "blank", "fill"}
)

// trace follows an element back to an input. The client knows nothing of the steps between, so each
// threshold is carried back through them instead.
func (l *lowering) trace(v *tensor.Value, element int) feature {
	l.check(l.budget.spend(int64(len(l.program.Values))))
	f, stuck := l.traceBack(v, element)
	if stuck != nil {
		l.check(hint.Add(fmt.Errorf("its trees compare values that node %v computes, and exact comparisons need features that each follow from one input by scaling",
			stuck.Origin),
			"export the model without that step, and apply it before encrypting"))
	}
	return f
}

// traceBack returns the value that it cannot pass, if there is one.
func (r *reader) traceBack(v *tensor.Value, element int) (_ feature, stuck *tensor.Value) {
	var steps []featureStep
	for {
		x, from := tensor.Term{Name: "x"}, v
		switch op := v.Op.(type) {
		case *tensor.Input:
			slices.Reverse(steps)
			return feature{input: v, element: element, steps: steps}, nil
		case *tensor.Const:
			slices.Reverse(steps)
			return feature{constant: op.Data[element], steps: steps}, nil
		case *tensor.Reshape:
			v = v.Args[0]
		case *tensor.Gather:
			if element = int(op.Index[element]); element < 0 {
				v, element = scalar(0).Value, 0
				break
			}
			arg := 0
			for ; element >= v.Args[arg].Shape.Size(); arg++ {
				element -= v.Args[arg].Shape.Size()
			}
			v = v.Args[arg]
		case *tensor.Unary:
			if slices.Contains(monotonicUnary, op.Name) {
				function := &tensor.Expr{Terms: []tensor.Term{x, {Name: op.Name, Args: []int{0}}}}
				steps, v = append(steps, featureStep{function: function, double: r.doubles[v]}), v.Args[0]
			}
		case *tensor.Binary:
			side := slices.IndexFunc(v.Args, func(arg *tensor.Value) bool { return (&value{Value: arg}).isConstant() })
			if side < 0 || !slices.Contains(traceableBinary, op.Name) || side == 0 && slices.Contains([]string{"div", "blank", "fill"}, op.Name) {
				break
			}
			position := make([]int, len(v.Shape))
			for axis, size := range slices.Backward(v.Shape) {
				position[axis], element = element%size, element/size
			}
			operand := v.Args[side].Op.(*tensor.Const).Data[broadcastElement(v.Args[side].Shape, position)]
			step := featureStep{double: r.doubles[v], function: &tensor.Expr{Terms: []tensor.Term{
				x, {Name: "const", Value: operand}, {Name: op.Name, Args: []int{1 - side, side}},
			}}}
			if op.Name == "equal" || op.Name == "blank" {
				step.equals = []float64{operand}
			}
			steps, v = append(steps, step), v.Args[1-side]
			element = broadcastElement(v.Shape, position)
		case *tensor.OneHot:
			place := float64(element % op.Depth)
			ends := []float64{place, place - float64(op.Depth)}
			steps = append(steps, featureStep{equals: ends, function: &tensor.Expr{Terms: []tensor.Term{
				x, {Name: "const", Value: ends[0]}, {Name: "const", Value: ends[1]},
				{Name: "equal", Args: []int{0, 1}}, {Name: "equal", Args: []int{0, 2}}, {Name: "add", Args: []int{3, 4}},
			}}})
			v, element = v.Args[0], element/op.Depth
		}
		if v == from && r.lineage.IsFinite(v) && r.lineage.FollowsInputs(v) {
			slices.Reverse(steps)
			return feature{input: v, element: element, steps: steps}, nil
		}
		if v == from {
			return feature{}, v
		}
	}
}

// takesGap reports whether a feature means something if its element is NaN.
func (f feature) takesGap(hasDirections bool) bool {
	for _, step := range f.steps {
		switch terms := step.function.Terms; terms[len(terms)-1].Name {
		case "fill", "isnan":
			return true
		case "less", "lessequal", "equal", "sign", "trunc", "blank":
			return false
		}
	}
	return hasDirections
}

// noteDoubles marks the node's operations if it computes in float64.
func (l *lowering) noteDoubles() {
	if l.has(0) && l.args[0].kind == doubleKind {
		for _, v := range l.program.Values[l.firstValue:] {
			l.doubles[v] = true
		}
	}
}

func roundUnless(double bool, x float64) float64 {
	if double {
		return x
	}
	return float64(float32(x))
}

// through applies steps with the rounding that onnxruntime has.
func through(steps []featureStep, x float64) float64 {
	for _, step := range steps {
		x = roundUnless(step.double, step.function.Eval(roundUnless(step.double, x)))
	}
	return x
}

// floatLine is the finite floats of a width. Their ranks count up and down from zero.
type floatLine int

func (w floatLine) last() int64 {
	if w == 32 {
		return int64(math.Float32bits(math.MaxFloat32))
	}
	return int64(math.Float64bits(math.MaxFloat64))
}

func (w floatLine) at(rank int64) float64 {
	switch {
	case rank < 0:
		return -w.at(-rank)
	case w == 32:
		return float64(math.Float32frombits(uint32(rank)))
	}
	return math.Float64frombits(uint64(rank))
}

// cut splits pieces of the line, given by their last ranks, wherever f reaches or passes a level. f
// is monotonic on each piece.
func (w floatLine) cut(ends []int64, f func(float64) float64, levels []float64) []int64 {
	cuts, first := slices.Clone(ends), -w.last()
	for _, end := range ends {
		for _, level := range levels {
			for _, test := range []func(int64) bool{
				func(rank int64) bool { return f(w.at(rank)) < level },
				func(rank int64) bool { return f(w.at(rank)) <= level },
			} {
				lo, hi, before := first, end, test(first)
				if test(end) == before {
					continue
				}
				for lo+1 < hi {
					// The span of the doubles' ranks overflows an int64.
					if middle := lo + int64(uint64(hi-lo)/2); test(middle) == before {
						lo = middle
					} else {
						hi = middle
					}
				}
				cuts = append(cuts, lo)
			}
		}
		first = end + 1
	}
	slices.Sort(cuts)
	return slices.Compact(cuts)
}

// flips returns the answer of a split for the least input, and the inputs after which it changes.
func (f feature) flips(w floatLine, split *treeNode, double bool) (first bool, after []float64) {
	compared := func(x float64) float64 { return roundUnless(double, through(f.steps, x)) }
	if f.input == nil {
		return split.holds(compared(f.constant)), nil
	}
	ends := []int64{w.last()}
	for i, step := range f.steps {
		ends = w.cut(ends, func(x float64) float64 { return roundUnless(step.double, through(f.steps[:i], x)) }, step.equals)
	}
	ends = w.cut(ends, compared, split.levels)
	answer := func(piece int) bool { return split.holds(compared(w.at(ends[piece]))) }
	for piece := range len(ends) - 1 {
		if answer(piece) != answer(piece+1) {
			after = append(after, w.at(ends[piece]))
		}
	}
	return answer(0), after
}
