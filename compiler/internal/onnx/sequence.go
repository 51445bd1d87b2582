package onnx

import "slices"

// sequenceOf makes a sequence, which exists only while the model is read.
func (l *lowering) sequenceOf(items []*value) *value {
	l.require(len(items) <= maxUnrolled, "its sequence of %d tensors is over the limit of %d", len(items), maxUnrolled)
	l.check(l.budget.spend(int64(len(items))))
	list := constant(nil, 0)
	list.kind, list.items = sequenceKind, items
	return list
}

// items returns the tensors of the first input.
func (l *lowering) items() []*value {
	list := l.argument(0)
	l.require(list.kind == sequenceKind, "its input %q is a tensor, not a sequence", l.inputs[0].name)
	return list.items
}

// position reads input i as a place in a sequence of some length. If it is omitted, that is the last allowed.
func (l *lowering) position(i, length, last int) int {
	at := last
	if l.has(i) {
		at = toInt(l.knownScalar(i, "position"))
	}
	l.require(-length <= at && at <= last, "position %d is outside a sequence of %d tensors", at, length)
	if at < 0 {
		return at + length
	}
	return at
}

func lowerSequenceEmpty(l *lowering) *value {
	l.ignore("dtype")
	return l.sequenceOf(nil)
}

func lowerSequenceConstruct(l *lowering) *value { return l.sequenceOf(l.allInputs()) }

func lowerSequenceLength(l *lowering) *value {
	return l.typed(scalar(float64(len(l.items()))), int64Kind)
}

func lowerSequenceAt(l *lowering) *value {
	items := l.items()
	l.require(l.has(1), "it lacks a position")
	return items[l.position(1, len(items), len(items)-1)]
}

func lowerSequenceInsert(l *lowering) *value {
	items := l.items()
	at := l.position(2, len(items), len(items))
	return l.sequenceOf(slices.Concat(items[:at], []*value{l.input(1)}, items[at:]))
}

func lowerSequenceErase(l *lowering) *value {
	items := l.items()
	at := l.position(1, len(items), len(items)-1)
	return l.sequenceOf(slices.Concat(items[:at], items[at+1:]))
}

func lowerSplitToSequence(l *lowering) *value {
	x := l.input(0)
	axis := l.axis(l.int("axis", 0), x.rank())
	size, length := x.Shape[axis], 1
	if keep := l.int("keepdims", 1) != 0; !keep && !l.has(1) {
		return l.sequenceOf(l.unstack(x, axis))
	}
	var lengths []int
	if l.has(1) && l.input(1).rank() > 0 {
		lengths = toInts(l.known(1, "split"))
	} else {
		if l.has(1) {
			length = toInt(l.knownScalar(1, "split"))
		}
		l.require(length > 0, "its split is not positive")
		for start := 0; start < size && len(lengths) <= maxUnrolled; start += length {
			lengths = append(lengths, min(length, size-start))
		}
	}
	list, start := l.sequenceOf(make([]*value, len(lengths))), 0
	const misfit = "axis %d of shape %v does not split as it says"
	for i, length := range lengths {
		l.require(0 <= length && length <= size-start, misfit, axis, x.Shape)
		list.items[i] = l.typed(l.along(x, axis, length, func(i int) int { return start + i }), x.kind)
		start += length
	}
	l.require(start == size, misfit, axis, x.Shape)
	return list
}

func lowerConcatFromSequence(l *lowering) *value {
	l.need("axis")
	items, axis := l.items(), l.int("axis", 0)
	l.require(len(items) > 0, "its sequence is empty")
	first := items[0]
	if l.flag("new_axis") {
		return l.moveAxis(l.stackAlike(items), 0, l.axis(axis, first.rank()+1))
	}
	axis = l.axis(axis, first.rank())
	if slices.ContainsFunc(items, func(item *value) bool { return !slices.Equal(item.Shape, first.Shape) }) {
		return l.typed(l.concat(items, axis), first.kind)
	}
	// Stacking finds the one tensor of which a loop's steps gave the slices.
	shape := slices.Clone(first.Shape)
	shape[axis] *= len(items)
	return l.typed(l.reshape(l.moveAxis(l.stackAlike(items), 0, axis), shape...), first.kind)
}
