package tensor

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/hecc/hecc/runtime/assisted"
)

// Host is a product with weights that the host of an enclave computes on ciphertexts. In a program
// that has been split, the enclave computes every other operation.
//
// It is a Conv whose filters are part of it. With no spatial axes, it multiplies [rows, inputs] by the
// transpose of [outputs, inputs].
type Host struct {
	Filters                  []int
	Weights                  []float64
	Strides, Pads, Dilations []int
	Groups                   int
	// Packing is set by the pass of that name, and Limit by the rehearsal.
	Packing assisted.Packing
	Limit   float64
}

func (*Host) isOp() {}

// asConv returns the operation with a last axis of size 1, so that it has a spatial one.
func (op *Host) asConv(x Shape) (conv *Conv, arg, filters Shape) {
	half := len(op.Pads) / 2
	return &Conv{
		Strides: slices.Concat(op.Strides, []int{1}), Dilations: slices.Concat(op.Dilations, []int{1}),
		Pads: slices.Concat(op.Pads[:half], []int{0}, op.Pads[half:], []int{0}), Groups: op.Groups,
	}, slices.Concat(x, Shape{1}), slices.Concat(op.Filters, Shape{1})
}

func (op *Host) infer(args []Shape) (Shape, error) {
	x := args[0]
	if err := Shape(op.Filters).check(); err != nil {
		return nil, err
	}
	if err := checkLength("the weights", len(op.Weights), op.Filters); err != nil {
		return nil, err
	}
	shape, err := inferConv(op.asConv(x))
	if err != nil {
		return nil, fmt.Errorf("as a convolution with one more axis: %w", err)
	}
	return shape[:len(shape)-1], checkFinite("a weight", op.Weights)
}

func (op *Host) eval(out batch, args []batch) {
	x := args[0]
	if len(x.shape) == 2 && op.Groups == 1 && x.samples == 1 && len(x.data) > 0 {
		weights := mat.NewDense(op.Filters[0], op.Filters[1], op.Weights)
		mat.NewDense(out.shape[0], out.shape[1], out.data).Mul(mat.NewDense(x.shape[0], x.shape[1], x.data), weights.T())
		return
	}
	conv, arg, filters := op.asConv(x.shape)
	evalConv(conv, batch{out.data, slices.Concat(out.shape, Shape{1}), out.samples}, batch{x.data, arg, x.samples}, batch{op.Weights, filters, 1})
}
