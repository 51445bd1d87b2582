package onnx

import (
	"math"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
)

// couldBeMask reports whether the only numbers that are not finite are negative infinities.
func couldBeMask(data []float64) bool {
	return !slices.ContainsFunc(data, func(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 1) })
}

// placeMask adds such a constant to the program, and keeps the refusal for checkMasks.
func (l *lowering) placeMask(v *value, refused error) *value {
	placed := l.program.Add(v.Op, v.Shape, l.origin)
	l.masks[placed] = l.errorf("%w", refused)
	return &value{Value: placed}
}

// checkMasks returns the error that a constant with an infinity was spared, unless all that the
// infinity does is to hide elements from a Softmax.
func (r *reader) checkMasks() error {
	for _, v := range r.program.Values {
		for i, arg := range v.Args {
			err := r.masks[arg]
			if softmax, ok := v.Op.(*tensor.Softmax); err == nil || ok && !softmax.Log {
				continue
			}
			if !carriesMask(v, i) {
				return err
			}
			r.masks[v] = err
		}
	}
	for _, output := range r.program.Outputs {
		if err := r.masks[output.Value]; err != nil {
			return err
		}
	}
	return nil
}

// carriesMask reports whether a negative infinity in argument i of v stays one.
func carriesMask(v *tensor.Value, i int) bool {
	switch op := v.Op.(type) {
	case *tensor.Reshape, *tensor.Gather:
		return true
	case *tensor.Binary:
		other, known := v.Args[1-i].Op.(*tensor.Const)
		positive := known && slices.Min(other.Data) > 0
		return op.Name == "add" || op.Name == "sub" && i == 0 || positive && (op.Name == "mul" || op.Name == "div" && i == 0)
	}
	return false
}
