package onnx

import (
	"math"
	"slices"

	"github.com/hecc/hecc/internal/onnxpb"
	"github.com/hecc/hecc/ir/tensor"
)

func lowerIdentity(l *lowering) *value { return l.argument(0) }

func lowerConstant(l *lowering) *value {
	if a := l.attribute("value", onnxpb.AttributeProto_TENSOR); a != nil {
		return l.stored("value", a.GetT())
	}
	if a := l.attribute("value_float", onnxpb.AttributeProto_FLOAT); a != nil {
		return l.typed(scalar(float64(a.GetF())), floatKind)
	}
	if a := l.attribute("value_int", onnxpb.AttributeProto_INT); a != nil {
		return l.typed(scalar(float64(a.GetI())), int64Kind)
	}
	if a := l.attribute("value_ints", onnxpb.AttributeProto_INTS); a != nil {
		return l.integers(toInts(a.GetInts()))
	}
	if a := l.attribute("value_string", onnxpb.AttributeProto_STRING); a != nil {
		text := l.textConstant([]string{string(a.GetS())})
		return l.like(l.reshape(text), text)
	}
	if a := l.attribute("value_strings", onnxpb.AttributeProto_STRINGS); a != nil {
		return l.textConstant(toStrings(a.GetStrings()))
	}
	if l.attributes["value_floats"] == nil {
		l.checkAllRead()
		l.need("value")
	}
	return l.floats("value_floats")
}

func (l *lowering) integers(list []int) *value {
	return l.typed(l.filled(tensor.Shape{len(list)}, func(i int) float64 { return float64(list[i]) }), int64Kind)
}

// givenShape returns an input that holds a shape.
func (l *lowering) givenShape(i int) tensor.Shape {
	return l.short("shape", toInts(l.known(i, "shape")))
}

func lowerConstantOfShape(l *lowering) *value {
	element := l.typed(scalar(0), floatKind)
	if a := l.attribute("value", onnxpb.AttributeProto_TENSOR); a != nil {
		element = l.stored("value", a.GetT())
		l.require(element.Shape.Size() == 1 && element.kind != stringKind, "its value must be one number")
	}
	result := l.filled(l.givenShape(0), func(int) float64 { return element.data()[0] })
	result.kind, result.infinite = element.kind, element.infinite
	return result
}

func lowerRange(l *lowering) *value {
	start, limit, delta := l.knownScalar(0, "start"), l.knownScalar(1, "limit"), l.knownScalar(2, "delta")
	l.require(delta != 0, "its delta is zero")
	count := toInt(max(0, math.Ceil((limit-start)/delta)))
	return l.filled(tensor.Shape{count}, func(i int) float64 { return start + float64(i)*delta })
}

func lowerShape(l *lowering) *value {
	x := l.anyInput(0)
	start, end := clampIndex(l.int("start", 0), x.rank(), 0, x.rank()), clampIndex(l.int("end", x.rank()), x.rank(), 0, x.rank())
	return l.integers(x.Shape[start:max(start, end)])
}

// clampIndex counts a negative index from the end of an axis, and holds it between lo and hi.
func clampIndex(index, size, lo, hi int) int {
	if index < 0 {
		index += size
	}
	return max(lo, min(index, hi))
}

func lowerSize(l *lowering) *value {
	return l.typed(scalar(float64(l.anyInput(0).Shape.Size())), int64Kind)
}

func lowerReshape(l *lowering) *value {
	x, given := l.anyInput(0), tensor.Shape(l.list(1, "shape"))
	l.require(given != nil, "it lacks a shape")
	keepZero := l.flag("allowzero")
	shape := slices.Clone(given)
	for i, size := range shape {
		if size == 0 && !keepZero && i < x.rank() {
			shape[i] = x.Shape[i]
		}
	}
	if open := slices.Index(shape, -1); open >= 0 {
		shape[open] = 1
		l.check(checkShape(shape))
		l.require(shape.Size() > 0 && x.Shape.Size()%shape.Size() == 0, "a tensor of shape %v cannot take the shape %v", x.Shape, given)
		shape[open] = x.Shape.Size() / shape.Size()
	}
	return l.reshape(x, shape...)
}

func lowerFlatten(l *lowering) *value {
	x := l.anyInput(0)
	axis := l.int("axis", 1)
	if axis != x.rank() {
		axis = l.axis(axis, x.rank())
	}
	return l.reshape(x, x.Shape[:axis].Size(), x.Shape[axis:].Size())
}

func lowerSqueeze(l *lowering) *value {
	x := l.anyInput(0)
	axes := l.axes(l.list(1, "axes"), x.rank())
	if len(axes) == 0 {
		axes = slices.DeleteFunc(sequence(0, x.rank()), func(axis int) bool { return x.Shape[axis] != 1 })
	}
	return l.dropAxes(x, axes...)
}

func (l *lowering) dropAxes(x *value, axes ...int) *value {
	var shape []int
	for axis, size := range x.Shape {
		if slices.Contains(axes, axis) {
			l.require(size == 1, "axis %d of shape %v does not have size 1", axis, x.Shape)
		} else {
			shape = append(shape, size)
		}
	}
	return l.reshape(x, shape...)
}

func lowerUnsqueeze(l *lowering) *value {
	x, list := l.anyInput(0), l.list(1, "axes")
	l.require(list != nil, "it names no axes")
	shape := slices.Clone(x.Shape)
	for _, axis := range slices.Sorted(slices.Values(l.axes(list, x.rank()+len(list)))) {
		shape = slices.Insert(shape, axis, 1)
	}
	return l.reshape(x, shape...)
}
