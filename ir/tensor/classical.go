package tensor

import (
	"errors"
	"fmt"
	"slices"

	"github.com/hecc/hecc/runtime"
)

// Leaves walks decision trees: its element i is 1 if path i takes no wrong turn, and otherwise 0.
// Its arguments are inputs of the model, which count as floats of Width bits.
type Leaves struct {
	Width int
	// Comparison k holds if element Element[k] of the arguments, laid end to end, is greater than
	// Threshold[k].
	Element   []int32
	Threshold []float64
	Paths     []Path
	// Depth is the most wrong turns that a path can take.
	Depth int
}

// Path counts its wrong turns as Base, plus the comparisons of Plus that hold, less those of Minus.
type Path struct {
	Base        int
	Plus, Minus []int32
}

// Bits adds a last axis with the Width bits of each element's runtime.Ordinal, the most significant
// first. Its argument is an input, and the client computes it.
type Bits struct{ Width int }

// Pairwise turns a last axis with a figure for each pair of classes into one with a figure for each
// class. Its Rule is "vote", "rank" or "couple", for the runtime's step of that name.
type Pairwise struct {
	Classes int
	Rule    string
}

// Clip moves every element into an interval.
type Clip struct{ Lo, Hi float64 }

func (*Leaves) isOp()   {}
func (*Bits) isOp()     {}
func (*Pairwise) isOp() {}
func (*Clip) isOp()     {}

func checkWidth(width int) error {
	if width != 32 && width != 64 {
		return fmt.Errorf("floats have 32 or 64 bits, not %d", width)
	}
	return nil
}

func (op *Leaves) infer(args []Shape) (Shape, error) {
	available := 0
	for _, arg := range args {
		available += arg.Size()
	}
	outside := func(list []int32, count int) bool {
		return slices.ContainsFunc(list, func(i int32) bool { return i < 0 || int(i) >= count })
	}
	if len(op.Element) != len(op.Threshold) || outside(op.Element, available) {
		return nil, errors.New("each comparison needs a threshold and an element of the arguments")
	}
	for i, path := range op.Paths {
		if outside(path.Plus, len(op.Element)) || outside(path.Minus, len(op.Element)) {
			return nil, fmt.Errorf("path %d names a comparison that does not exist", i)
		}
	}
	if op.Depth < 1 {
		return nil, fmt.Errorf("the depth is %d", op.Depth)
	}
	return Shape{len(op.Paths)}, errors.Join(checkWidth(op.Width), checkFinite("a threshold", op.Threshold))
}

func (op *Leaves) eval(out batch, in []batch) {
	var joined []float64
	for _, arg := range in {
		joined = append(joined, arg.data...)
	}
	holds := make([]int, len(op.Element))
	for s := range out.samples {
		for k, element := range op.Element {
			x := joined[int(element)*out.samples+s]
			holds[k] = int(indicator(runtime.Ordinal(x, op.Width) > runtime.Ordinal(op.Threshold[k], op.Width)))
		}
		for i, path := range op.Paths {
			wrong := path.Base
			for _, k := range path.Plus {
				wrong += holds[k]
			}
			for _, k := range path.Minus {
				wrong -= holds[k]
			}
			out.at(i)[s] = indicator(wrong == 0)
		}
	}
}

func (op *Bits) eval(out batch, args []batch) {
	in := args[0]
	for bit := range out.shape.Size() {
		apply(out.at(bit), in.at(bit/op.Width), func(x float64) float64 {
			return float64(runtime.Ordinal(x, op.Width) >> (op.Width - 1 - bit%op.Width) & 1)
		})
	}
}

// Step returns the operation as the client applies it.
func (op *Pairwise) Step() runtime.Step {
	kinds := map[string]runtime.StepKind{"vote": runtime.Vote, "rank": runtime.Rank, "couple": runtime.Couple}
	return runtime.Step{Kind: kinds[op.Rule], Size: op.Classes}
}

func (op *Pairwise) infer(args []Shape) (Shape, error) {
	arg := args[0]
	if op.Step().Kind == 0 {
		return nil, fmt.Errorf("unknown rule %q", op.Rule)
	}
	last := len(arg) - 1
	if last < 0 || op.Classes < 2 || op.Classes > arg[last]+1 || arg[last] != op.Classes*(op.Classes-1)/2 {
		return nil, fmt.Errorf("shape %v does not end in the pairs of %d classes", arg, op.Classes)
	}
	return append(slices.Clone(arg[:last]), op.Classes), nil
}

func (op *Pairwise) eval(out batch, args []batch) {
	in := args[0]
	pairs := make([]float64, in.shape.Size())
	for s := range in.samples {
		for e := range pairs {
			pairs[e] = in.at(e)[s]
		}
		// A verified shape suits the step.
		classes, _ := op.Step().Apply(pairs)
		for e, x := range classes {
			out.at(e)[s] = x
		}
	}
}
