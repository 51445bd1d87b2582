package tensor

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/hecc/hecc/runtime"
)

// Leaves walks decision trees: its element i is 1 if path i takes no wrong turn, and otherwise 0.
// Its arguments are inputs of the model or values with few classes, which count as floats of Width bits.
type Leaves struct {
	Width int
	// Comparison k holds if element Element[k] of the arguments, laid end to end, is greater than
	// Threshold[k].
	Element   []int32
	Threshold []float64
	// Further, if set, holds more thresholds for each comparison, in increasing order. Each turns its answer round.
	Further [][]float64
	// Missing, if set, says whether each comparison holds for NaN. The elements in Needed must not be NaN.
	Missing []bool
	Needed  []int32
	Paths   []Path
	// Trees, if set, counts the paths of each tree. A sample takes exactly one of those.
	Trees []int32
	// Depth is the most wrong turns that a path can take.
	Depth int
}

// Path counts its wrong turns as Base, plus the comparisons of Plus that hold, less those of Minus.
type Path struct {
	Base        int
	Plus, Minus []int32
}

// Bits adds a last axis with the Width bits of each element's runtime.Ordinal, the most significant
// first.
//
// Deprecated: Only hecc itself needs this, to refuse it. Trees read a Code.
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
	trees := 0
	for _, paths := range op.Trees {
		trees += max(int(paths), 1)
	}
	if len(op.Trees) > 0 && (trees != len(op.Paths) || slices.Min(op.Trees) < 1) || outside(op.Needed, available) ||
		op.Further != nil && len(op.Further) != len(op.Element) || op.Missing != nil && len(op.Missing) != len(op.Element) {
		return nil, errors.New("its lists of trees, further thresholds or missing values do not fit its paths and comparisons")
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

// Thresholds returns all those of a comparison.
//
// Deprecated: Only hecc itself needs this.
func (op *Leaves) Thresholds(k int) []float64 {
	if op.Further == nil || len(op.Further[k]) == 0 {
		return op.Threshold[k : k+1]
	}
	return append([]float64{op.Threshold[k]}, op.Further[k]...)
}

// Holds returns the answer of a comparison for an element.
//
// Deprecated: Only hecc itself needs this.
func (op *Leaves) Holds(k int, x float64) (holds bool) {
	if math.IsNaN(x) {
		return op.Missing != nil && op.Missing[k]
	}
	for _, threshold := range op.Thresholds(k) {
		holds = holds != (runtime.Ordinal(x, op.Width) > runtime.Ordinal(threshold, op.Width))
	}
	return holds
}

func (op *Leaves) eval(out batch, in []batch) {
	var joined []float64
	for _, arg := range in {
		joined = append(joined, arg.data...)
	}
	holds := make([]int, len(op.Element))
	for s := range out.samples {
		for k, element := range op.Element {
			holds[k] = int(indicator(op.Holds(k, joined[int(element)*out.samples+s])))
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
