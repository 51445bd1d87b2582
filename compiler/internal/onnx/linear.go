package onnx

import (
	"errors"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/runtime/hint"
)

// lowerMatMul gives a vector a second axis, and takes it away from the product.
func lowerMatMul(l *lowering) *value {
	a, b := l.input(0), l.input(1)
	if l.isTied {
		return l.timesTransposed(a, b)
	}
	left, right := a, b
	if a.rank() == 1 {
		left = l.reshape(a, 1, a.Shape[0])
	}
	if b.rank() == 1 {
		right = l.reshape(b, b.Shape[0], 1)
	}
	product := l.apply(&tensor.MatMul{}, left, right)
	var added []int
	if a.rank() == 1 {
		added = append(added, product.rank()-2)
	}
	if b.rank() == 1 {
		added = append(added, product.rank()-1)
	}
	return l.dropAxes(product, added...)
}

func lowerGemm(l *lowering) *value {
	a, b := l.input(0), l.input(1)
	l.require(a.rank() == 2 && b.rank() == 2, "it takes two matrices, not the shapes %v and %v", a.Shape, b.Shape)
	if l.opset < numpyOpset {
		l.ignore("broadcast")
	}
	if l.flag("transA") {
		a = l.transpose(a, 1, 0)
	}
	var y *value
	switch transposes := l.flag("transB"); {
	case transposes && l.isTied:
		y = l.timesTransposed(a, b)
	case transposes:
		y = l.apply(&tensor.MatMul{}, a, l.transpose(b, 1, 0))
	default:
		y = l.apply(&tensor.MatMul{}, a, b)
	}
	y = l.scale(y, l.float("alpha", 1))
	beta := l.float("beta", 1)
	if l.has(2) {
		bias := l.input(2)
		l.broadcastsTo("bias", bias, y.Shape)
		y = l.add(y, l.scale(bias, beta))
	}
	return y
}

func lowerConv(l *lowering) *value {
	x, filters := l.image(), l.input(1)
	l.require(filters.rank() == x.rank(), "its filters of shape %v do not fit an input of shape %v", filters.Shape, x.Shape)
	y := l.convolve(x, filters, l.window(x, l.kernelOf(filters), false), l.int("group", 1))
	if l.has(2) {
		y = l.add(y, l.byChannel(l.input(2), "bias", y, 1))
	}
	return y
}

func (l *lowering) kernelOf(filters *value) tensor.Shape {
	kernel, declared := filters.Shape[2:], l.short("kernel_shape", l.ints("kernel_shape"))
	l.require(len(declared) == 0 || slices.Equal(declared, kernel), "its kernel_shape %v does not match its filters of shape %v", declared, filters.Shape)
	return kernel
}

func (l *lowering) convolve(x, filters *value, w window, groups int) *value {
	op := &tensor.Conv{Groups: groups, Pads: make([]int, 2*len(w))}
	for i, s := range w {
		op.Strides, op.Dilations = append(op.Strides, s.stride), append(op.Dilations, s.dilation)
		// With ceil_mode, the last window may reach past the pads.
		op.Pads[i], op.Pads[len(w)+i] = s.before, max(s.after, s.place(s.count-1, s.kernel-1)+1-s.size)
	}
	y := l.apply(op, x, filters)
	if want := w.shape(y.Shape[0], y.Shape[1]); !slices.Equal(y.Shape, want) {
		// ceil_mode drops a last window that starts in the padding.
		return l.remap(y, want, func(_, i int) int { return i })
	}
	return y
}

// image returns a first input that has a batch axis, channels and at least one spatial axis.
func (l *lowering) image() *value {
	x := l.input(0)
	l.require(x.rank() >= 3, "its input of shape %v needs a batch axis, channels and at least one more axis", x.Shape)
	return x
}

// byChannel aligns a tensor that describes count axes of x, from the channels on, with x.
func (l *lowering) byChannel(v *value, what string, x *value, count int) *value {
	l.require(slices.Equal(v.Shape, x.Shape[1:1+count]), "its %s has the shape %v, but needs %v", what, v.Shape, x.Shape[1:1+count])
	return l.reshape(v, slices.Concat(v.Shape, ones(x.rank()-1-count))...)
}

func lowerBatchNormalization(l *lowering) *value {
	if l.flag("training_mode") || l.saysTraining() || slices.ContainsFunc(l.outputs[1:], func(e edge) bool { return e.name != "" }) {
		l.check(errTraining)
	}
	l.ignore("momentum")
	original := l.input(0)
	x := original
	if x.rank() < 2 {
		x = l.reshape(x, x.Shape.Size(), 1)
	}
	count := 1
	if l.int("spatial", 1) == 0 {
		count = x.rank() - 1
	}
	parameter := func(i int, what string) *value { return l.byChannel(l.input(i), what, x, count) }
	variance := l.shift(parameter(4, "variance"), l.float("epsilon", 1e-5))
	factor := l.div(parameter(1, "scale"), l.unary("sqrt", variance))
	term := l.sub(parameter(2, "bias"), l.mul(parameter(3, "mean"), factor))
	return l.reshape(l.add(l.mul(x, factor), term), original.Shape...)
}

var errTraining = hint.Add(errors.New("it is in training mode"), "export the model in evaluation mode")

func lowerDropout(l *lowering) *value {
	x := l.input(0)
	l.ignore("ratio", "seed")
	if l.has(1) {
		l.input(1) // the ratio matters only in training
	}
	if l.saysTraining() || l.has(2) && l.knownScalar(2, "training_mode") != 0 {
		l.check(errTraining)
	}
	return x
}
