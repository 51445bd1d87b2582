package lineage

import (
	"iter"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
)

// reads yields the argument and its element for all that one element of a value is computed from.
type reads func(element int) iter.Seq2[int, int]

// readsOf returns nil for an operation that is not followed.
func readsOf(v *tensor.Value) reads {
	switch op := v.Op.(type) {
	case *tensor.Reshape, *tensor.Unary, *tensor.Clip, *tensor.Lookup, *tensor.Recode:
		return fanning(1)
	case *tensor.Embed, *tensor.OneHot:
		return fanning(v.Shape[len(v.Shape)-1])
	case *tensor.Gather:
		return gathering(op, v.Args)
	case *tensor.Binary:
		return func(e int) iter.Seq2[int, int] {
			return func(yield func(int, int) bool) {
				_ = yield(0, broadcast(e, v.Shape, v.Args[0].Shape)) && yield(1, broadcast(e, v.Shape, v.Args[1].Shape))
			}
		}
	case *tensor.Reduce:
		return along(v, op.Axes...)
	case *tensor.ArgMax:
		return along(v, op.Axis)
	case *tensor.Softmax:
		return along(v, op.Axis)
	case *tensor.Normalize:
		return along(v, op.Axis)
	case *tensor.MatMul:
		if len(v.Args[1].Shape) == 2 && constant(v.Args[1]) != nil {
			return along(v, len(v.Shape)-1)
		}
	}
	return nil
}

// fanning makes so many elements from each.
func fanning(width int) reads {
	return func(e int) iter.Seq2[int, int] {
		return func(yield func(int, int) bool) { yield(0, e/width) }
	}
}

func gathering(op *tensor.Gather, args []*tensor.Value) reads {
	starts := []int{0}
	for i, arg := range args {
		starts = append(starts, starts[i]+arg.Shape.Size())
	}
	return func(e int) iter.Seq2[int, int] {
		return func(yield func(int, int) bool) {
			if source := int(op.Index[e]); source >= 0 {
				next, _ := slices.BinarySearch(starts, source+1)
				yield(next-1, source-starts[next-1])
			}
		}
	}
}

// broadcast returns the element of a tensor that stands at element e of a shape to which it broadcasts.
func broadcast(e int, to, from tensor.Shape) (element int) {
	for back, stride := 1, 1; back <= len(from); back++ {
		size := from[len(from)-back]
		element += e % to[len(to)-back] % size * stride
		e, stride = e/to[len(to)-back], stride*size
	}
	return element
}

// along reads the first argument through whole axes. It has the result's sizes on the others.
func along(v *tensor.Value, axes ...int) reads {
	from := v.Args[0].Shape
	if len(from) != len(v.Shape) {
		return nil
	}
	offsets := []int{0}
	for _, axis := range axes {
		for _, offset := range slices.Clone(offsets) {
			for i := 1; i < from[axis]; i++ {
				offsets = append(offsets, offset+i*from[axis+1:].Size())
			}
		}
	}
	return func(e int) iter.Seq2[int, int] {
		first := 0
		for axis, size := range slices.Backward(v.Shape) {
			if !slices.Contains(axes, axis) {
				first += e % size * from[axis+1:].Size()
			}
			e /= size
		}
		return func(yield func(int, int) bool) {
			for _, offset := range offsets {
				if !yield(0, first+offset) {
					return
				}
			}
		}
	}
}
