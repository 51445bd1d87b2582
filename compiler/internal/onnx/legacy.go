package onnx

import "slices"

// numpyOpset is the first opset whose operators broadcast as NumPy does.
const numpyOpset = 7

// DistinctOpsets returns one opset from each run of opsets in which every operator keeps its
// meaning, the latest first.
func DistinctOpsets() []int { return []int{21, 18, 13, 11, numpyOpset, 1} }

// operands returns the two inputs of an element-wise operator. Early opsets may align the second
// with a given axis of the first.
func (l *lowering) operands() (a, b *value) {
	a, b = l.input(0), l.input(1)
	if l.opset >= numpyOpset {
		return a, b
	}
	l.ignore("broadcast")
	if l.attributes["axis"] == nil {
		return a, b
	}
	return a, l.alignedAt(b, a, l.axis(l.int("axis", 0), a.rank()))
}

// alignedAt gives v trailing axes, so that its first one meets an axis of x.
func (l *lowering) alignedAt(v, x *value, axis int) *value {
	l.require(axis+v.rank() <= x.rank(), "a tensor of shape %v does not fit the shape %v from axis %d", v.Shape, x.Shape, axis)
	return l.reshape(v, slices.Concat(v.Shape, ones(x.rank()-axis-v.rank()))...)
}

// saysTraining reads is_test, by which early opsets ask for evaluation mode.
func (l *lowering) saysTraining() bool { return l.opset < numpyOpset && !l.flag("is_test") }
