package simplify

import (
	"slices"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/runtime/stencil"
)

// An axis gives the key and the offset that each of its indices adds to an element's.
type axis struct{ keys, offsets []int32 }

func stepping(n, key, offset int) axis {
	shape := tensor.Shape{n}
	return axis{stridedIndex(shape, []int{key}, 0), stridedIndex(shape, []int{offset}, 0)}
}

// sideOf lists the elements of a tensor with the given axes.
func sideOf(axes ...axis) stencil.Side {
	side := stencil.Side{Keys: []int64{0}, Offsets: []int32{0}}
	for _, a := range axes {
		size := len(side.Keys) * len(a.keys)
		longer := stencil.Side{Keys: make([]int64, 0, size), Offsets: make([]int32, 0, size)}
		for outer, key := range side.Keys {
			for i, own := range a.keys {
				longer.Keys, longer.Offsets = append(longer.Keys, key+int64(own)), append(longer.Offsets, side.Offsets[outer]+a.offsets[i])
			}
		}
		side = longer
	}
	if slices.Max(side.Offsets) == 0 {
		side.Offsets = nil
	}
	return side
}

// convolutionStencil keys an element by its image, its group and its place in the padded plane. It returns
// nil if most of that plane is padding that no filter stops at.
func convolutionStencil(op *tensor.Conv, x, w, result tensor.Shape, weights []float64) *stencil.Matrix {
	padded, room := make(tensor.Shape, len(x)-2), 8*float64(x[2:].Size()+result[2:].Size())+float64(1<<24/(x[0]*op.Groups))
	for i := range padded {
		padded[i] = max((result[2+i]-1)*op.Strides[i]+(w[2+i]-1)*op.Dilations[i]+1, op.Pads[i]+x[2+i])
		if room /= float64(padded[i]); room < 1 {
			return nil
		}
	}
	plane, kernel := padded.Size(), w[2:].Size()
	planes := []axis{stepping(x[0], op.Groups*plane, 0), stepping(op.Groups, plane, 0)}
	rows := []axis{planes[0], stepping(op.Groups, plane, w.Size()/op.Groups), stepping(w[0]/op.Groups, 0, w[1]*kernel)}
	columns, taps := []axis{planes[0], planes[1], stepping(w[1], 0, kernel)}, []axis{}
	for i, pitch := range strides(padded) {
		shift := axis{[]int32{int32(op.Pads[i] * pitch)}, []int32{0}}
		rows, columns = append(rows, stepping(result[2+i], op.Strides[i]*pitch, 0)), append(columns, shift, stepping(x[2+i], pitch, 0))
		taps = append(taps, stepping(w[2+i], op.Dilations[i]*pitch, w[3+i:].Size()))
	}
	return &stencil.Matrix{Rows: sideOf(rows...), Columns: sideOf(columns...), Taps: sideOf(taps...), Weights: weights}
}

// productStencil keys an element by its row of the left matrix, or by its column of the right one if the
// left one holds the weights.
func productStencil(a, b, result tensor.Shape, weights []float64, weightsAreLeft bool) *stencil.Matrix {
	stack := result[:len(result)-2]
	rows, inner, columns := a[len(a)-2], a[len(a)-1], b[len(b)-1]
	left, right := BroadcastIndex(a[:len(a)-2], stack), BroadcastIndex(b[:len(b)-2], stack)
	s := &stencil.Matrix{Taps: sideOf(), Weights: weights}
	if weightsAreLeft {
		s.Rows = sideOf(axis{times(right, columns), times(left, rows*inner)}, stepping(rows, 0, inner), stepping(columns, 1, 0))
		s.Columns = sideOf(stepping(b[:len(b)-2].Size(), columns, 0), stepping(inner, 0, 1), stepping(columns, 1, 0))
	} else {
		s.Rows = sideOf(axis{times(left, rows), times(right, inner*columns)}, stepping(rows, 1, 0), stepping(columns, 0, 1))
		s.Columns = sideOf(stepping(a[:len(a)-1].Size(), 1, 0), stepping(inner, 0, columns))
	}
	return s
}

// sumStencil adds up the middle axis of three.
func sumStencil(outer, count, inner int) *stencil.Matrix {
	return &stencil.Matrix{
		Rows: sideOf(stepping(outer*inner, 1, 0)), Columns: sideOf(stepping(outer, inner, 0), stepping(count, 0, 0), stepping(inner, 1, 0)),
		Taps: sideOf(), Weights: []float64{1},
	}
}

func times(list []int32, factor int) []int32 {
	for i := range list {
		list[i] *= int32(factor)
	}
	return list
}
