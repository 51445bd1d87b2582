package onnx

import (
	"math"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
)

// orAssisted ends the hint of a refusal that Options.Exact lifts.
const orAssisted = ", or pass --mode assisted, in which an enclave does this exactly"

// choose is a where the condition holds, and b elsewhere.
func (l *lowering) choose(condition, a, b *value) *value {
	return l.add(l.gate(condition, a), l.gate(l.sub(scalar(1), condition), b))
}

// gate is x where the condition holds, and zero elsewhere. A product would not stop an infinity or NaN.
func (l *lowering) gate(condition, x *value) *value {
	if l.exact || !condition.isConstant() && (l.isFollowed(condition) && l.isFollowed(x) || x.isConstant() && !isFinite(x.data())) {
		return l.binary("gate", condition, x)
	}
	return l.mul(condition, x)
}

// places returns the numbers from 0 up to size, along one axis of so many.
func (l *lowering) places(size, axis, rank int) *value {
	shape := ones(rank)
	shape[axis] = size
	return l.filled(shape, func(i int) float64 { return float64(i) })
}

// withAxis gives x a new axis of size 1.
func (l *lowering) withAxis(x *value, axis int) *value {
	return l.reshape(x, slices.Insert(slices.Clone(x.Shape), axis, 1)...)
}

// lookUp takes from an axis of x the places that an encrypted index lists. A table of constants
// needs one Embed, and any other a product with rows that each hold one 1.
func (l *lowering) lookUp(x *value, axis int, index *value) *value {
	l.require(x.Shape.Size() > 0, "it looks up an index in an empty tensor of shape %v", x.Shape)
	outer, rows, inner, count := x.Shape[:axis].Size(), x.Shape[axis], x.Shape[axis+1:].Size(), index.Shape.Size()
	x, index = l.reshape(x, outer, rows, inner), l.reshape(index, count)
	if !x.isConstant() {
		return l.apply(&tensor.MatMul{}, l.indicators(index, rows), x)
	}
	if outer > 1 {
		x = l.transpose(x, 1, 0, 2)
	}
	l.check(x.checkFinite())
	found := l.apply(&tensor.Embed{Rows: rows, Table: x.data()}, index)
	return l.transpose(l.reshape(found, count, outer, inner), 1, 0, 2)
}

// checkedPlace counts a negative index from the end of an axis. One outside the axis gives NaN.
func (l *lowering) checkedPlace(index *value, size int) *value {
	return l.reshape(l.apply(&tensor.Embed{Rows: size, Table: l.places(size, 0, 1).data()}, index), index.Shape...)
}

// indicators adds a last axis that is 1 at each index and 0 elsewhere, or NaN for an index outside it.
func (l *lowering) indicators(index *value, size int) *value {
	return l.apply(&tensor.OneHot{Depth: size}, l.checkedPlace(index, size))
}

// lookUpElements is GatherElements by an encrypted index.
func lookUpElements(l *lowering, x, index *value) *value {
	axis := l.elementAxis(x, index.Shape)
	lines := l.gather(append(slices.Clone(index.Shape), x.Shape[axis]), func(position []int) int {
		return locateElement(x.Shape, position[:x.rank()], func(a, i int) int {
			if a == axis {
				return position[x.rank()]
			}
			return i
		})
	}, x)
	return l.reshape(l.reduce("add", l.mul(lines, l.indicators(index, x.Shape[axis])), []int{x.rank()}), index.Shape...)
}

// lookUpTuples is GatherND by an encrypted index.
func lookUpTuples(l *lowering, x, index *value) *value {
	batch, length := l.tupleAxes(x, index.Shape)
	last := index.rank() - 1
	row := l.places(x.Shape[:batch].Size(), 0, 1)
	row = l.reshape(row, slices.Concat(x.Shape[:batch], ones(index.rank()-batch))...)
	for k, size := range x.Shape[batch:][:length] {
		row = l.add(l.scale(row, float64(size)), l.checkedPlace(l.take(index, last, []int{k}), size))
	}
	slice := x.Shape[batch+length:]
	found := l.lookUp(l.reshape(x, x.Shape[:batch+length].Size(), slice.Size()), 0, row)
	return l.reshape(found, slices.Concat(index.Shape[:last], slice)...)
}

// encryptedOneHot is OneHot of encrypted indices. One outside the depth makes nothing hot.
func (l *lowering) encryptedOneHot(indices, values *value, axis, depth int) *value {
	l.require(depth > 0, "its depth is not positive")
	hot := l.apply(&tensor.OneHot{Depth: depth}, l.typed(indices, int64Kind))
	hot = l.transpose(hot, slices.Insert(sequence(0, indices.rank()), axis, indices.rank())...)
	values = l.reshape(values, 2)
	off := l.take(values, 0, []int{0})
	return l.add(l.mul(hot, l.sub(l.take(values, 0, []int{1}), off)), off)
}

// lowerTopK leaves the ranking to the client. An enclave finds the greatest element that is left, k times. Of equal
// ones the first comes first.
func lowerTopK(l *lowering) *value {
	l.ignore("sorted") // the results always are
	x, k := l.input(0), l.int("k", 0)
	if l.has(1) {
		k = toInt(l.knownScalar(1, "k"))
	}
	axis := l.axis(l.int("axis", -1), x.rank())
	size := x.Shape[axis]
	l.require(0 < k && k <= min(size, maxSteps), "its k is %d, and must lie between 1 and %d", k, min(size, maxSteps))
	if least := l.int("largest", 1) == 0; !l.exact {
		l.also(l.typed(l.apply(&tensor.Top{Axis: axis, Count: k, Least: least, Places: true}, x), int64Kind))
		return l.apply(&tensor.Top{Axis: axis, Count: k, Least: least}, x)
	}
	lines := l.reshape(x, x.Shape[:axis].Size(), size, x.Shape[axis+1:].Size())
	left := lines
	if l.int("largest", 1) == 0 {
		left = l.unary("neg", lines)
	}
	// An element that is taken falls below all others, even those that were infinite.
	left = l.binary("max", left, scalar(-math.MaxFloat64))
	var values, indices []*value
	places := l.places(size, 1, 3)
	for range k {
		index := l.apply(&tensor.ArgMax{Axis: 1}, left)
		hot := l.binary("equal", index, places)
		values, indices = append(values, l.reduce("add", l.gate(hot, lines), []int{1})), append(indices, index)
		left = l.choose(hot, scalar(math.Inf(-1)), left)
	}
	shape := slices.Clone(x.Shape)
	shape[axis] = k
	l.also(l.typed(l.reshape(l.concat(indices, 1), shape...), int64Kind))
	return l.reshape(l.concat(values, 1), shape...)
}
