package onnx

import (
	"errors"
	"maps"
	"math"
	"slices"

	"github.com/hecc/hecc/internal/lineage"
	"github.com/hecc/hecc/ir"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/runtime/hint"
)

// placeMask adds such a constant to the program, and keeps the refusal for checkMasks.
func (l *lowering) placeMask(v *value, refused error) *value {
	placed := l.program.Add(v.Op, v.Shape, l.origin)
	l.masks[placed] = l.errorf("%w", refused)
	return &value{Value: placed}
}

// checkMasks returns the error that a constant with an infinity was spared, unless all that the
// infinity does is to hide elements from a Softmax, or from another exact step.
func (r *reader) checkMasks() error {
	err := r.strayInfinity(r.exact)
	if err != nil && r.strayInfinity(true) == nil {
		cause, _ := hint.Split(err)
		refused, _ := errors.AsType[*ir.Error](err)
		return &ir.Error{Origin: refused.Origin, Err: hint.Add(errors.New(cause), maskHint+orAssisted)}
	}
	return err
}

func (r *reader) strayInfinity(exact bool) error {
	masks := maps.Clone(r.masks)
	for _, v := range r.program.Values {
		for i, arg := range v.Args {
			err := masks[arg]
			switch softmax, ok := v.Op.(*tensor.Softmax); {
			case err != nil && !exact && (&value{Value: arg}).isConstant() && math.IsInf(slices.Max(arg.Op.(*tensor.Const).Data), 1):
				// Without an enclave, only the negative infinity can mask.
				return err
			case err == nil || ok && !softmax.Log:
			case carriesMask(v, i) || exact && scales(v) || !exact && lineage.Function(v) == "gate":
				masks[v] = err
			case !exact || v.Traits().IsProduct:
				// A matrix turns an infinity into NaN.
				return err
			}
		}
	}
	for _, output := range r.program.Outputs {
		if err := masks[output.Value]; err != nil {
			return err
		}
	}
	return nil
}

// scales reports whether an infinity in either argument of v leaves its result not finite.
func scales(v *tensor.Value) bool {
	op, ok := v.Op.(*tensor.Binary)
	return ok && (op.Name == "mul" || op.Name == "sub")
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
