package tensor

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// MaskedSoftmax is a Softmax of its first argument among the elements for which the second, which broadcasts to it, is 1.
// Those for which it is 0 come out as 0.
//
// Deprecated: Only hecc itself needs this.
type MaskedSoftmax struct {
	Axis int
	// Empty says what a row with no such element gives: "zero", "even" shares, or NaN if it is neither.
	Empty string
}

func (*MaskedSoftmax) isOp() {}

func (op *MaskedSoftmax) infer(args []Shape) (Shape, error) {
	shape, err := (&Binary{Name: "add"}).infer(args)
	if err == nil && !slices.Equal(shape, args[0]) {
		return nil, fmt.Errorf("a mask of shape %v does not fit the shape %v", args[1], args[0])
	}
	return shape, cmp.Or(err, args[0].checkAxis(op.Axis))
}

func (op *MaskedSoftmax) eval(out batch, in []batch) {
	depths := batch{make([]float64, len(in[1].data)), in[1].shape, in[1].samples}
	apply(depths.data, in[1].data, math.Log)
	evalBinary(&Binary{Name: "add"}, out, in[0], depths)
	alongAxis(out, out, op.Axis, func(line []float64) {
		switch isEmpty := math.IsInf(slices.Max(line), -1); {
		case isEmpty && op.Empty == "zero":
			clear(line)
		case isEmpty && op.Empty == "even":
			fill(line, 1/float64(len(line)))
		default:
			softmax(line, false)
		}
	})
}
