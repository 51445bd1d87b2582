package expand

import (
	"context"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/calibrate"
)

// Recognize returns a copy of p with a Softmax wherever exp(x) is divided by its own sum, without the steps that change
// no Softmax and no ArgMax, and with a MaskedSoftmax wherever an input decides what is hidden.
func Recognize(ctx context.Context, p *tensor.Program, samples []calibrate.Sample, encryptedTail bool) (*tensor.Program, error) {
	p, err := findSoftmaxes(ctx, p, encryptedTail)
	if err != nil {
		return nil, err
	}
	return separateMasks(ctx, p, samples)
}

func findSoftmaxes(ctx context.Context, p *tensor.Program, encryptedTail bool) (*tensor.Program, error) {
	b := &builder{program: &tensor.Program{}}
	return b.copyOf(ctx, p, func(v *tensor.Value, args []*tensor.Value) *tensor.Value {
		switch op := v.Op.(type) {
		case *tensor.Binary:
			if exp, ok := args[0].Op.(*tensor.Unary); op.Name != "div" || !ok || exp.Name != "exp" {
				break
			}
			if axis, ok := foldedAxis(args[1], "add", args[0]); ok {
				b.origin = args[0].Origin.With(args[1].Origin).With(v.Origin)
				return b.apply(&tensor.Softmax{Axis: axis}, withoutMax(args[0].Args[0], axis))
			}
		case *tensor.Softmax:
			return b.apply(op, withoutMax(args[0], op.Axis))
		case *tensor.ArgMax:
			// The client has the probabilities anyway, and may share them between outputs.
			if encryptedTail {
				return b.apply(op, withSameOrder(args[0], op.Axis))
			}
		}
		return nil
	})
}

// foldedAxis returns the one axis along which v folds x with a function, if it does.
func foldedAxis(v *tensor.Value, function string, x *tensor.Value) (int, bool) {
	shape := v.Shape
	for is[*tensor.Reshape](v) {
		v = v.Args[0]
	}
	op, ok := v.Op.(*tensor.Reduce)
	if !ok || op.Name != function || len(op.Axes) != 1 || v.Args[0] != x || !slices.Equal(v.Shape, shape) {
		return 0, false
	}
	return op.Axes[0], true
}

// withoutMax returns x for x - max(x), which only guards floats against overflow.
func withoutMax(v *tensor.Value, axis int) *tensor.Value {
	if op, ok := v.Op.(*tensor.Binary); ok && op.Name == "sub" {
		if folded, ok := foldedAxis(v.Args[1], "max", v.Args[0]); ok && folded == axis {
			return v.Args[0]
		}
	}
	return v
}

// withSameOrder returns the earliest value whose rows along an axis are in the same order as those of v.
func withSameOrder(v *tensor.Value, axis int) *tensor.Value {
	for {
		softmax, isSoftmax := v.Op.(*tensor.Softmax)
		normalize, isNormalize := v.Op.(*tensor.Normalize)
		unary, isUnary := v.Op.(*tensor.Unary)
		keepsOrder := isSoftmax && softmax.Axis == axis || isNormalize && normalize.Axis == axis || isUnary && unary.Name == "sigmoid"
		if !keepsOrder {
			return v
		}
		v = v.Args[0]
	}
}

func is[Op tensor.Op](v *tensor.Value) bool {
	_, ok := v.Op.(Op)
	return ok
}
