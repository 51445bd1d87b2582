package oblivious

import (
	"fmt"
	"math"

	"github.com/hecc/hecc/runtime/assisted"
	"github.com/hecc/hecc/runtime/internal/assisted/oblivious/scalar"
)

func compileInput(o *operation) (step, error) {
	if inputs := o.plan.Spec.Inputs; o.Index < 0 || o.Index >= len(inputs) || !hasSize(inputs[o.Index].Shape, o.size) {
		return step{}, fmt.Errorf("the plan has no input %d of shape %v", o.Index, o.Shape)
	}
	return step{}, nil
}

func compileHost(o *operation) (step, error) {
	if o.Index < 0 || o.Index >= len(o.plan.Products) {
		return step{}, fmt.Errorf("the plan has no product %d", o.Index)
	}
	p := &o.plan.Products[o.Index]
	from, to := []int{p.Batch, p.Groups, p.Inputs}, []int{p.Batch, p.Groups, p.Outputs}
	for _, axis := range p.Axes {
		from, to = append(from, axis.In), append(to, axis.Out)
	}
	if !hasSize(from, size(o.shapes[0])) || !hasSize(to, o.size) {
		return step{}, fmt.Errorf("it takes shape %v to %v, but product %d takes %v to %v", o.shapes[0], o.Shape, o.Index, from, to)
	}
	return step{}, nil
}

func compileConst(o *operation) (step, error) {
	data := o.constants[0].Floats
	return step{data: data}, checkCount("elements", len(data), o.size)
}

// wholeSlack is how far from a whole number an integer output may be. Further off, its rounding is a guess.
const wholeSlack = 0.25

// outputStep checks a result, and rounds it if it holds integers.
func outputStep(output *assisted.Tensor, result, size int) step {
	least, greatest := -math.MaxFloat64, math.MaxFloat64
	if len(output.Names) > 0 {
		least, greatest = 0, float64(len(output.Names)-1)
	}
	return step{args: []int{result}, size: size, inPlace: true, run: func(f *frame) {
		for i, x := range f.args[0] {
			y := x
			if output.Integer {
				// Adding 0 turns -0 into 0.
				y = scalar.Round(x) + 0
			}
			f.dst[i] = y
			f.fault |= ^scalar.IsFinite(y) | scalar.Less(wholeSlack, math.Abs(x-y)) | scalar.Less(y, least) | scalar.Less(greatest, y)
		}
	}}
}
