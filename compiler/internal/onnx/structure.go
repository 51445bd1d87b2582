package onnx

import (
	"slices"
	"sort"

	"github.com/hecc/hecc/ir/tensor"
)

func lowerTranspose(l *lowering) *value {
	x := l.anyInput(0)
	perm := l.axes(l.short("perm", l.ints("perm")), x.rank())
	if len(perm) == 0 {
		perm = sequence(0, x.rank())
		slices.Reverse(perm)
	}
	l.require(len(perm) == x.rank(), "its perm %v does not fit an input of shape %v", perm, x.Shape)
	return l.transpose(x, perm...)
}

func (l *lowering) transpose(x *value, perm ...int) *value {
	shape, strides := make([]int, len(perm)), make([]int, len(perm))
	for i, axis := range perm {
		shape[i], strides[i] = x.Shape[axis], x.Shape[axis+1:].Size()
	}
	return l.strided(x, shape, strides)
}

// strided builds a tensor in which a step along each axis is so many elements of x.
func (l *lowering) strided(x *value, shape tensor.Shape, strides []int) *value {
	return l.gather(shape, func(position []int) int {
		element := 0
		for i, stride := range strides {
			element += position[i] * stride
		}
		return element
	}, x)
}

// take picks places along one axis.
func (l *lowering) take(x *value, axis int, places []int) *value {
	return l.along(x, axis, len(places), func(i int) int { return places[i] })
}

// along is remap for one axis, which gets the given size.
func (l *lowering) along(x *value, axis, size int, from func(i int) int) *value {
	shape := slices.Clone(x.Shape)
	shape[axis] = size
	return l.remap(x, shape, func(a, i int) int {
		if a == axis {
			return from(i)
		}
		return i
	})
}

func lowerConcat(l *lowering) *value {
	l.need("axis")
	inputs := []*value{l.anyInput(0)}
	for i := 1; i < len(l.args); i++ {
		inputs = append(inputs, l.anyInput(i))
	}
	inputs = l.alike(inputs...)
	return l.like(l.concat(inputs, l.axis(l.int("axis", 0), inputs[0].rank())), inputs[0])
}

func (l *lowering) concat(inputs []*value, axis int) *value {
	first := inputs[0].Shape
	shape := slices.Clone(first)
	shape[axis] = 0
	// Each part ends at ends[i] along the axis, and begins at offsets[i] among the arguments' elements.
	var parts []*value
	var ends, offsets []int
	offset := 0
	for _, x := range inputs {
		l.require(x.rank() == len(first) && slices.Equal(x.Shape[:axis], first[:axis]) && slices.Equal(x.Shape[axis+1:], first[axis+1:]),
			"shapes %v and %v cannot be joined along axis %d", first, x.Shape, axis)
		if shape[axis] += x.Shape[axis]; x.Shape.Size() > 0 {
			parts, ends, offsets = append(parts, x), append(ends, shape[axis]), append(offsets, offset)
			offset += x.Shape.Size()
		}
	}
	return l.gather(shape, func(position []int) int {
		part := sort.SearchInts(ends, position[axis]+1)
		size := parts[part].Shape
		return offsets[part] + locateElement(size, position, func(a, i int) int {
			if a == axis {
				return i - ends[part] + size[axis]
			}
			return i
		})
	}, parts...)
}

func lowerSplit(l *lowering) *value {
	x := l.anyInput(0)
	axis := l.axis(l.int("axis", 0), x.rank())
	size, count := x.Shape[axis], l.int("num_outputs", len(l.outputs))
	l.require(count == len(l.outputs), "its num_outputs is %d, but it has %d outputs", count, len(l.outputs))
	var sizes []int
	if l.has(1) {
		sizes = toInts(l.known(1, "split"))
	} else {
		sizes = l.ints("split")
	}
	if len(sizes) == 0 {
		sizes = slices.Repeat([]int{ceilDiv(size, count)}, count)
		if l.opset >= 18 {
			sizes[count-1] = size - (count-1)*sizes[0]
		}
	}
	const misfit = "axis %d of shape %v does not split into its %d outputs as it says"
	l.require(len(sizes) == count, misfit, axis, x.Shape, count)
	var parts []*value
	start := 0
	for _, length := range sizes {
		l.require(0 <= length && length <= size-start, misfit, axis, x.Shape, count)
		parts = append(parts, l.along(x, axis, length, func(i int) int { return start + i }))
		start += length
	}
	l.require(start == size, misfit, axis, x.Shape, count)
	l.also(parts[1:]...)
	return parts[0]
}

func lowerSlice(l *lowering) *value {
	x := l.anyInput(0)
	starts, ends, list, steps := l.list(1, "starts"), l.list(2, "ends"), l.list(3, "axes"), l.list(4, "steps")
	l.require(starts != nil, "it has no starts")
	if list == nil {
		list = sequence(0, len(starts))
	}
	if steps == nil {
		steps = ones(len(starts))
	}
	l.require(len(ends) == len(starts) && len(list) == len(starts) && len(steps) == len(starts), "its starts, ends, axes and steps differ in length")
	shape, first, step := slices.Clone(x.Shape), make([]int, x.rank()), ones(x.rank())
	for i, axis := range l.axes(list, x.rank()) {
		size := x.Shape[axis]
		step[axis] = steps[i]
		switch {
		case steps[i] == 0:
			l.refuse("one of its steps is zero")
		case steps[i] > 0:
			first[axis] = clampIndex(starts[i], size, 0, size)
			shape[axis] = max(0, ceilDiv(clampIndex(ends[i], size, 0, size)-first[axis], steps[i]))
		case size > 0:
			first[axis] = clampIndex(starts[i], size, 0, size-1)
			shape[axis] = max(0, ceilDiv(first[axis]-clampIndex(ends[i], size, -1, size-1), -steps[i]))
		}
	}
	return l.remap(x, shape, func(axis, i int) int { return first[axis] + i*step[axis] })
}

func lowerGather(l *lowering) *value {
	x := l.anyInput(0)
	axis := l.axis(l.int("axis", 0), x.rank())
	return l.reshape(l.selected(x, axis), slices.Concat(x.Shape[:axis], l.input(1).Shape, x.Shape[axis+1:])...)
}

// selected takes from an axis of x the places that the second input lists.
func (l *lowering) selected(x *value, axis int) *value {
	size := x.Shape[axis]
	index := l.input(1)
	if count := choices(index.Value); count > 0 && x.isConstant() && x.rank() == 1 && x.kind.class != classFloat {
		l.require(count <= size, "it picks one of %d classes from a list of %d", count, size)
		for chosen := index.Value; len(chosen.Args) > 0 && choices(chosen) > 0; chosen = chosen.Args[0] {
			if op, ok := chosen.Op.(*tensor.ArgMax); ok && op.Axis == len(chosen.Shape)-1 {
				l.nameClasses(chosen.Args[0], x)
			}
		}
		return l.label(index, x.data()[:count])
	}
	if l.encryptedIndex(1) {
		return l.lookUp(x, axis, index)
	}
	places := l.known(1, "indices")
	return l.along(x, axis, len(places), func(i int) int { return l.placeOn(x, axis, places[i]) })
}

func lowerExpand(l *lowering) *value {
	x, given := l.anyInput(0), l.givenShape(1)
	l.check(checkShape(given))
	return l.gather(l.broadcastShape(x.Shape, given), func(position []int) int { return broadcastElement(x.Shape, position) }, x)
}

func lowerTile(l *lowering) *value {
	x, shape := l.anyInput(0), tensor.Shape(l.list(1, "repeats"))
	l.require(len(shape) == x.rank(), "it has %d repeats for an input of shape %v", len(shape), x.Shape)
	l.check(checkShape(shape))
	for axis, size := range x.Shape {
		shape[axis] *= size
	}
	return l.remap(x, shape, func(axis, i int) int { return i % x.Shape[axis] })
}

func lowerPad(l *lowering) *value {
	x, pads := l.input(0), l.list(1, "pads")
	axes := sequence(0, x.rank())
	if list := l.list(3, "axes"); list != nil {
		axes = l.axes(list, x.rank())
	}
	l.require(len(pads) == 2*len(axes), "it has %d pads for %d axes", len(pads), len(axes))
	mode := l.choice("mode", "constant", "reflect", "edge", "wrap")
	filler := scalar(l.float("value", 0))
	if l.has(2) {
		filler = l.reshape(l.input(2))
	}
	// Negative pads crop first, and the modes see only what is kept.
	shape, kept := slices.Clone(x.Shape), slices.Clone(x.Shape)
	before, cropped := make([]int, x.rank()), make([]int, x.rank())
	for i, axis := range axes {
		begin, end := pads[i], pads[len(axes)+i]
		before[axis], cropped[axis] = max(begin, 0), max(-begin, 0)
		shape[axis] += begin + end
		kept[axis] += min(begin, 0) + min(end, 0)
		l.require(kept[axis] > 0 || mode == "constant", "its pads leave nothing of axis %d to repeat", axis)
	}
	from := func(axis, i int) int {
		if i = padSource(mode, i-before[axis], kept[axis]); i < 0 {
			return -1
		}
		return cropped[axis] + i
	}
	if mode != "constant" || filler.isConstant() && filler.data()[0] == 0 {
		return l.remap(x, shape, from)
	}
	return l.gather(shape, func(position []int) int {
		if element := locateElement(x.Shape, position, from); element >= 0 {
			return element
		}
		return x.Shape.Size()
	}, x, filler)
}

// padSource maps a place, which may lie off either end of an axis, to one on it, or to -1 for the filler.
func padSource(mode string, i, size int) int {
	switch {
	case 0 <= i && i < size:
		return i
	case mode == "constant":
		return -1
	case mode == "edge" || size == 1:
		return max(0, min(i, size-1))
	case mode == "wrap":
		return (i%size + size) % size
	}
	period := 2 * (size - 1)
	i = (i%period + period) % period
	return min(i, period-i)
}

func lowerDepthToSpace(l *lowering) *value {
	x, block := l.blocks()
	n, c, h, w := x.Shape[0], x.Shape[1]/(block*block), x.Shape[2], x.Shape[3]
	l.require(x.Shape[1]%(block*block) == 0, "its %d channels do not divide into blocks of %dx%[2]d", x.Shape[1], block)
	if l.choice("mode", "DCR", "CRD") == "DCR" {
		x = l.transpose(l.reshape(x, n, block, block, c, h, w), 0, 3, 4, 1, 5, 2)
	} else {
		x = l.transpose(l.reshape(x, n, c, block, block, h, w), 0, 1, 4, 2, 5, 3)
	}
	return l.reshape(x, n, c, h*block, w*block)
}

func lowerSpaceToDepth(l *lowering) *value {
	x, block := l.blocks()
	n, c, h, w := x.Shape[0], x.Shape[1], x.Shape[2]/block, x.Shape[3]/block
	l.require(x.Shape[2]%block == 0 && x.Shape[3]%block == 0, "its input of shape %v does not divide into blocks of %dx%[2]d", x.Shape, block)
	return l.reshape(l.transpose(l.reshape(x, n, c, h, block, w, block), 0, 3, 5, 1, 2, 4), n, c*block*block, h, w)
}

func (l *lowering) blocks() (x *value, block int) {
	x, block = l.input(0), l.int("blocksize", 0)
	l.require(x.rank() == 4, "its input of shape %v needs 4 axes", x.Shape)
	l.require(0 < block && block <= maxElements, "its blocksize %d must lie between 1 and the limit of %d", block, maxElements)
	return x, block
}
