package onnx

import (
	"slices"

	"github.com/hecc/hecc/ir/tensor"
)

// movedFrom gives elements that were moved out of x its type.
func movedFrom(x, moved *value) *value {
	result := *x
	result.Value = moved.Value
	return &result
}

func (l *lowering) moveAxis(x *value, from, to int) *value {
	if from == to {
		return x
	}
	others := slices.Delete(sequence(0, x.rank()), from, from+1)
	return movedFrom(x, l.transpose(x, slices.Insert(others, to, from)...))
}

// unstack returns the slices of x along an axis, without that axis.
func (l *lowering) unstack(x *value, axis int) []*value {
	l.require(x.Shape[axis] <= maxUnrolled, "its %d slices are over the limit of %d", x.Shape[axis], maxUnrolled)
	x = l.moveAxis(x, axis, 0)
	parts, shape := make([]*value, x.Shape[0]), x.Shape[1:]
	for i := range parts {
		if x.isConstant() {
			// Folding a gather would read all of x for each slice.
			parts[i] = l.typed(movedFrom(x, constant(x.data()[i*shape.Size():][:shape.Size()], shape...)), x.kind)
		} else {
			parts[i] = movedFrom(x, l.emit(l.sliceOf(shape, i), shape, x))
		}
	}
	return parts
}

// sliceOf picks slice i, of some shape, along a first axis.
func (l *lowering) sliceOf(shape tensor.Shape, i int) *tensor.Gather {
	l.check(l.budget.store(shape))
	index := make([]int32, shape.Size())
	for e := range index {
		index[e] = int32(i*len(index) + e)
	}
	return &tensor.Gather{Index: index}
}

// stackAlike is stacked for tensors of the model, which must agree in type and shape.
func (l *lowering) stackAlike(parts []*value) *value {
	first, whole := parts[0], true
	values := make([]*tensor.Value, len(parts))
	for i, part := range parts {
		l.require(part.kind != sequenceKind, "it stacks sequences, not tensors")
		l.require(slices.Equal(part.Shape, first.Shape), "tensors of the shapes %v and %v cannot be stacked", first.Shape, part.Shape)
		l.require(part.kind == first.kind && slices.Equal(part.names, first.names), "it stacks tensors of different types")
		values[i], whole = part.Value, whole && part.holdsWhole()
	}
	result := movedFrom(first, l.stacked(values))
	result.whole = whole
	return l.typed(result, first.kind)
}

// stacked joins values of one shape along a new first axis. It takes each element from where it was
// computed, so the slices of a tensor give that tensor back.
func (l *lowering) stacked(parts []*tensor.Value) *value {
	size := parts[0].Shape.Size()
	shape := append(tensor.Shape{len(parts)}, parts[0].Shape...)
	l.check(l.budget.store(shape))
	var sources []*value
	offsets, end := map[*tensor.Value]int{}, 0
	index := make([]int32, shape.Size())
	for e := range index {
		source, at := l.sourceOf(parts[e/size], e%size)
		if _, listed := offsets[source]; !listed && source != nil {
			sources, offsets[source] = append(sources, &value{Value: source}), end
			end += source.Shape.Size()
			l.require(end <= maxStored, "it stacks parts of more than %d elements", maxStored)
		}
		index[e] = int32(offsets[source] + at)
	}
	if len(sources) == 0 {
		return l.filled(shape, func(int) float64 { return 0 })
	}
	return l.gather(shape, func(position []int) int { return int(index[broadcastElement(shape, position)]) }, sources...)
}

// sourceOf follows an element back through the operations that only move it. A zero that one of
// them made has no source, and the place -1.
func (l *lowering) sourceOf(v *tensor.Value, element int) (*tensor.Value, int) {
	for isMove(v) {
		args := v.Args
		l.check(l.budget.spend(int64(len(args))))
		if op, ok := v.Op.(*tensor.Gather); ok {
			if element = int(op.Index[element]); element < 0 {
				return nil, -1
			}
		}
		for element >= args[0].Shape.Size() {
			element, args = element-args[0].Shape.Size(), args[1:]
		}
		v = args[0]
	}
	return v, element
}

func isMove(v *tensor.Value) bool {
	switch v.Op.(type) {
	case *tensor.Reshape, *tensor.Gather:
		return true
	}
	return false
}
