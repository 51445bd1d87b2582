package onnx

import (
	"slices"

	"github.com/hecc/hecc/ir/tensor"
)

// placeOn checks an index on an axis of x, and counts a negative one from the end.
func (l *lowering) placeOn(x *value, axis int, index float64) int {
	size := x.Shape[axis]
	if index < -float64(size) || index >= float64(size) {
		l.refuse("index %.0f is outside axis %d of shape %v", index, axis, x.Shape)
	}
	return (int(index) + size) % size
}

// addressing maps each position of a tensor of some shape to an element of another.
type addressing struct {
	shape   tensor.Shape
	element func(position []int) int
}

// elementAxis returns the axis along which indices of some shape pick elements of x.
func (l *lowering) elementAxis(x *value, shape tensor.Shape) int {
	axis := l.axis(l.int("axis", 0), x.rank())
	const misfit = "its indices of shape %v do not fit an input of shape %v"
	l.require(len(shape) == x.rank(), misfit, shape, x.Shape)
	for a, size := range shape {
		l.require(a == axis || size <= x.Shape[a], misfit, shape, x.Shape)
	}
	return axis
}

// tupleAxes returns how many axes indices of some shape share with x, and how many a tuple addresses.
func (l *lowering) tupleAxes(x *value, shape tensor.Shape) (batch, length int) {
	batch, last := l.int("batch_dims", 0), len(shape)-1
	l.require(0 <= batch && batch <= last && batch+shape[last] <= x.rank() && slices.Equal(shape[:batch], x.Shape[:batch]),
		"its indices of shape %v do not fit an input of shape %v", shape, x.Shape)
	return batch, shape[last]
}

// encryptedIndex reports whether input i, an index, is encrypted.
func (l *lowering) encryptedIndex(i int) bool {
	return !l.input(i).isConstant()
}

// byElement reads indices that each replace one coordinate of their own position.
func byElement(l *lowering, x *value) addressing {
	indices, shape := l.known(1, "indices"), l.input(1).Shape
	axis := l.elementAxis(x, shape)
	return addressing{shape, func(position []int) int {
		return locateElement(x.Shape, position, func(a, i int) int {
			if a == axis {
				return l.placeOn(x, axis, indices[broadcastElement(shape, position)])
			}
			return i
		})
	}}
}

// byTuple reads indices whose last axis holds the leading coordinates of a slice.
func byTuple(l *lowering, x *value) addressing {
	indices, shape := l.known(1, "indices"), l.input(1).Shape
	batch, length := l.tupleAxes(x, shape)
	last, source := len(shape)-1, make([]int, x.rank())
	return addressing{slices.Concat(shape[:last], x.Shape[batch+length:]), func(position []int) int {
		copy(source, position[:batch])
		for k, index := range indices[broadcastElement(shape[:last], position[:last])*length:][:length] {
			source[batch+k] = l.placeOn(x, batch+k, index)
		}
		copy(source[batch+length:], position[last:])
		return broadcastElement(x.Shape, source)
	}}
}

func gathering(address func(*lowering, *value) addressing, lookUp func(l *lowering, x, index *value) *value) lowerFunc {
	return func(l *lowering) *value {
		x := l.input(0)
		if l.encryptedIndex(1) {
			return lookUp(l, x, l.input(1))
		}
		a := address(l, x)
		return l.gather(a.shape, a.element, x)
	}
}

// scattering works in rounds, each of which updates an element at most once.
func scattering(address func(*lowering, *value) addressing) lowerFunc {
	return func(l *lowering) *value {
		x, updates := l.input(0), l.input(2)
		a, combine := address(l, x), l.choice("reduction", "none", "add", "mul", "max", "min")
		l.require(slices.Equal(updates.Shape, a.shape), "its updates have the shape %v, but its indices need %v", updates.Shape, a.shape)
		l.check(l.budget.store(a.shape))
		type round struct{ targets, sources []int }
		var rounds []round
		met, position := map[int]int{}, make([]int, len(a.shape))
		for source := range a.shape.Size() {
			target := a.element(position)
			if met[target] == len(rounds) {
				rounds = append(rounds, round{})
			}
			r := &rounds[met[target]]
			r.targets, r.sources = append(r.targets, target), append(r.sources, source)
			met[target]++
			advance(position, a.shape)
		}
		y, updates := l.reshape(x, x.Shape.Size()), l.reshape(updates, a.shape.Size())
		for _, r := range rounds {
			fresh := l.take(updates, 0, r.sources)
			if combine != "none" {
				fresh = l.binary(combine, l.take(y, 0, r.targets), fresh)
			}
			index := sequence(0, y.Shape[0])
			for k, target := range r.targets {
				index[target] = len(index) + k
			}
			y = l.gather(y.Shape, func(position []int) int { return index[position[0]] }, y, fresh)
		}
		return l.reshape(y, x.Shape...)
	}
}

func lowerTrilu(l *lowering) *value {
	x, offset, upper := l.input(0), 0, l.int("upper", 1) != 0
	l.require(x.rank() >= 2, "its input of shape %v needs at least 2 axes", x.Shape)
	if l.has(1) {
		offset = toInt(l.knownScalar(1, "diagonal"))
	}
	return l.gather(x.Shape, func(position []int) int {
		if above := position[x.rank()-1] - position[x.rank()-2] - offset; above != 0 && above > 0 != upper {
			return -1
		}
		return broadcastElement(x.Shape, position)
	}, x)
}

func lowerReverseSequence(l *lowering) *value {
	x, lengths := l.input(0), toInts(l.known(1, "sequence_lens"))
	axes := l.axes([]int{l.int("batch_axis", 1), l.int("time_axis", 0)}, x.rank())
	batch, time := axes[0], axes[1]
	l.require(len(lengths) == x.Shape[batch] && !slices.ContainsFunc(lengths, func(n int) bool { return n < 0 || n > x.Shape[time] }),
		"its sequence_lens do not fit an input of shape %v", x.Shape)
	return l.gather(x.Shape, func(position []int) int {
		return locateElement(x.Shape, position, func(axis, i int) int {
			if length := lengths[position[batch]]; axis == time && i < length {
				return length - 1 - i
			}
			return i
		})
	}, x)
}

func lowerCompress(l *lowering) *value {
	x, axis := l.input(0), 0
	if l.attributes["axis"] == nil {
		x = l.reshape(x, x.Shape.Size())
	} else {
		axis = l.axis(l.int("axis", 0), x.rank())
	}
	var places []int
	for i, keep := range l.known(1, "condition") {
		if keep != 0 {
			places = append(places, l.placeOn(x, axis, float64(i)))
		}
	}
	return l.take(x, axis, places)
}

func lowerNonZero(l *lowering) *value {
	shape := l.input(0).Shape
	var found []int
	for element, x := range l.known(0, "output's shape") {
		if x != 0 {
			found = append(found, element)
		}
	}
	return l.typed(l.filled(tensor.Shape{len(shape), len(found)}, func(i int) float64 {
		axis := i / len(found)
		return float64(found[i%len(found)] / shape[axis+1:].Size() % shape[axis])
	}), int64Kind)
}

func lowerOneHot(l *lowering) *value {
	indices, depth, values := l.input(0), toInt(l.knownScalar(1, "depth")), l.input(2)
	l.require(values.Shape.Size() == 2, "its values have the shape %v, but must be two numbers", values.Shape)
	axis := l.axis(l.int("axis", -1), indices.rank()+1)
	if l.encryptedIndex(0) {
		return l.typed(l.encryptedOneHot(indices, values, axis, depth), values.kind)
	}
	hot, listed := toInts(l.known(0, "indices")), slices.Insert(slices.Clone(indices.Shape), axis, 1)
	return l.typed(l.gather(slices.Insert(slices.Clone(indices.Shape), axis, depth), func(position []int) int {
		if index := hot[broadcastElement(listed, position)]; index == position[axis] || index+depth == position[axis] {
			return 1
		}
		return 0
	}, values), values.kind)
}

func lowerEyeLike(l *lowering) *value {
	x, offset := l.input(0), l.int("k", 0)
	l.require(x.rank() == 2, "its input of shape %v needs 2 axes", x.Shape)
	k := x.kind
	if l.attributes["dtype"] != nil {
		var err error
		k, err = kindOf(l.int("dtype", 0))
		l.check(err)
		l.require(k != stringKind, "its dtype is text")
	}
	return l.typed(l.filled(x.Shape, func(i int) float64 { return truth(i%x.Shape[1]-i/x.Shape[1] == offset) }), k)
}

func truth(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
