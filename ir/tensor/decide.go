package tensor

import (
	"fmt"
	"slices"

	"github.com/hecc/hecc/runtime"
)

// Positive is 1 for each element that is over 0, and 0 for the others. It is a threshold that the client applies.
type Positive struct{}

// Top shortens an axis to its Count greatest elements, in decreasing order, or gives their Places. Of equal
// ones the first comes first.
type Top struct {
	Axis, Count int
	// Least turns the order round.
	Least, Places bool
}

func (*Positive) isOp() {}
func (*Top) isOp()      {}

func (op *Top) infer(args []Shape) (Shape, error) {
	shape := slices.Clone(args[0])
	if err := shape.checkAxis(op.Axis); err != nil {
		return nil, err
	}
	if op.Count < 1 || op.Count > shape[op.Axis] {
		return nil, fmt.Errorf("axis %d of shape %v has no %d elements to take", op.Axis, shape, op.Count)
	}
	shape[op.Axis] = op.Count
	return shape, nil
}

func (op *Top) step(arg Shape) runtime.Step {
	step := runtime.Step{Kind: runtime.Top, Size: arg[op.Axis], Stride: arg[op.Axis+1:].Size(), Count: op.Count, Least: op.Least}
	if op.Places {
		step.Kind = runtime.TopPlaces
	}
	return step
}

// applyStep evaluates an operation as the client does.
func applyStep(step runtime.Step, out, in batch) {
	elements := make([]float64, in.shape.Size())
	for s := range in.samples {
		for e := range elements {
			elements[e] = in.at(e)[s]
		}
		// A verified shape suits the step.
		result, _ := step.Apply(elements)
		for e, x := range result {
			out.at(e)[s] = x
		}
	}
}
