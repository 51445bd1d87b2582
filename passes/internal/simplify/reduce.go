package simplify

import (
	"slices"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/sparse"
)

func (l *lowerer) reduce(op *tensor.Reduce, shape tensor.Shape, o operand) operand {
	count := o.shape.Size() / shape.Size()
	if count == 1 {
		return l.view(o, shape, nil)
	}
	// The reduced axes become one, in the place of the first.
	axes := slices.Sorted(slices.Values(op.Axes))
	var order []int32
	for axis := range o.shape {
		if axis == axes[0] {
			for _, reduced := range axes {
				order = append(order, int32(reduced))
			}
		} else if !slices.Contains(axes, axis) {
			order = append(order, int32(axis))
		}
	}
	index := stridedIndex(Picked(o.shape, order), Picked(strides(o.shape), order), 0)
	o = l.view(o, resized(shape, axes[0], count), index)
	if op.Name == "add" {
		sums := sparse.Settle(sumStencil(o.shape[:axes[0]].Size(), count, o.shape[axes[0]+1:].Size()))
		return l.affine(shape, nil, []summand{{sums, o}}, l.current)
	}
	return l.tree(op.Name, o, axes[0])
}

// tree folds an axis by combining its halves, in as few rounds as possible.
func (l *lowerer) tree(name string, o operand, axis int) operand {
	var leftOver []operand
	for n := o.shape[axis]; n > 1; n /= 2 {
		if n%2 == 1 {
			leftOver = append(leftOver, l.slice(o, axis, n-1, 1))
		}
		low, high := l.slice(o, axis, 0, n/2), l.slice(o, axis, n/2, n/2)
		o = l.binary(name, low.shape, low, high)
	}
	// Each of these is ready a round later than the one before, so this order adds one round in all.
	leftOver = append(leftOver, o)
	result := leftOver[0]
	for _, next := range leftOver[1:] {
		result = l.binary(name, result.shape, result, next)
	}
	return result
}

func (l *lowerer) slice(o operand, axis, first, length int) operand {
	shape, steps := resized(o.shape, axis, length), strides(o.shape)
	return l.view(o, shape, stridedIndex(shape, steps, first*steps[axis]))
}

func resized(shape tensor.Shape, axis, size int) tensor.Shape {
	shape = slices.Clone(shape)
	shape[axis] = size
	return shape
}
