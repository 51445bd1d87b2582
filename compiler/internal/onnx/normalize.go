package onnx

import (
	"slices"

	"github.com/hecc/hecc/ir/tensor"
)

const normalizationNote = "One polynomial for the inverse square root, over the calibrated variances, or two if those vary widely."

// inverseRMS returns 1 / sqrt(mean(x²) + epsilon) over some axes.
func (l *lowering) inverseRMS(x *value, axes []int) *value {
	l.ignore("stash_type")
	return l.unary("reciprocal", l.unary("sqrt", l.shift(mean(l, l.mul(x, x), axes), l.float("epsilon", 1e-5))))
}

// standardize gives x a mean of 0 and a variance of 1 over some axes.
func (l *lowering) standardize(x *value, axes []int) (y, average, inverseDeviation *value) {
	average = mean(l, x, axes)
	centred := l.sub(x, average)
	inverseDeviation = l.inverseRMS(centred, axes)
	return l.mul(centred, inverseDeviation), average, inverseDeviation
}

// trailingAxes returns the axes of x from the node's axis on.
func (l *lowering) trailingAxes(x *value) []int {
	return sequence(l.axis(l.int("axis", -1), x.rank()), x.rank())
}

// fitting returns input i, which must broadcast to the shape of x.
func (l *lowering) fitting(i int, what string, x *value) *value {
	l.broadcastsTo(what, l.input(i), x.Shape)
	return l.input(i)
}

func lowerLayerNormalization(l *lowering) *value {
	x := l.input(0)
	y, average, inverseDeviation := l.standardize(x, l.trailingAxes(x))
	l.also(average, inverseDeviation)
	if y = l.mul(y, l.fitting(1, "scale", x)); l.has(2) {
		return l.add(y, l.fitting(2, "bias", x))
	}
	return y
}

func lowerRMSNormalization(l *lowering) *value {
	x := l.input(0)
	inverse := l.inverseRMS(x, l.trailingAxes(x))
	l.also(inverse)
	return l.mul(l.mul(x, inverse), l.fitting(1, "scale", x))
}

func lowerInstanceNormalization(l *lowering) *value {
	x := l.image()
	y, _, _ := l.standardize(x, sequence(2, x.rank()))
	return l.scaleChannels(y)
}

// scaleChannels applies the node's scale and bias along axis 1.
func (l *lowering) scaleChannels(x *value) *value {
	return l.add(l.mul(x, l.byChannel(l.input(1), "scale", x, 1)), l.byChannel(l.input(2), "bias", x, 1))
}

func lowerGroupNormalization(l *lowering) *value {
	x := l.input(0)
	l.need("num_groups")
	groups := l.int("num_groups", 0)
	l.require(x.rank() >= 2 && groups > 0 && x.Shape[1]%groups == 0, "the channels of its input of shape %v do not make %d groups", x.Shape, groups)
	y, _, _ := l.standardize(l.reshape(x, x.Shape[0], groups, x.Shape[1:].Size()/groups), []int{2})
	// Before opset 21 a whole group shared its scale and its bias.
	if l.input(1).Shape.Size() == groups {
		return l.reshape(l.scaleChannels(y), x.Shape...)
	}
	return l.scaleChannels(l.reshape(y, x.Shape...))
}

func lowerMeanVarianceNormalization(l *lowering) *value {
	// The standard fixes this number, and adds it to the deviation.
	const epsilon = 1e-9
	x, list := l.input(0), l.short("axes", l.ints("axes"))
	if len(list) == 0 {
		list = []int{0, 2, 3}
	}
	axes := slices.Sorted(slices.Values(l.axes(list, x.rank())))
	centred := l.sub(x, mean(l, x, axes))
	return l.div(centred, l.shift(l.unary("sqrt", mean(l, l.mul(centred, centred), axes)), epsilon))
}

func lowerLpNormalization(l *lowering) *value {
	x := l.input(0)
	axis, p := l.axis(l.int("axis", -1), x.rank()), l.int("p", 2)
	l.require(p == 1 || p == 2, "its p is %d, and must be 1 or 2", p)
	if p == 1 {
		return l.apply(&tensor.Normalize{Axis: axis}, x)
	}
	// A row of zeros stays zero.
	const leastSquare = 1e-24
	return l.div(x, l.unary("sqrt", l.shift(sumSquare(l, x, []int{axis}), leastSquare)))
}

func lowerLRN(l *lowering) *value {
	x := l.image()
	l.need("size")
	size, channels := l.int("size", 0), x.Shape[1]
	l.require(size > 0, "its size is %d, and must be positive", size)
	// The channels become a spatial axis, along which one filter adds up each window.
	before, after := min((size-1)/2, channels), min(size/2, channels)
	weight := l.float("alpha", 1e-4) / float64(size)
	window := l.filled(tensor.Shape{1, 1, before + 1 + after, 1}, func(int) float64 { return weight })
	squares := l.reshape(l.mul(x, x), x.Shape[0], 1, channels, x.Shape[2:].Size())
	sums := l.apply(&tensor.Conv{Strides: ones(2), Dilations: ones(2), Pads: []int{before, 0, after, 0}, Groups: 1}, squares, window)
	base := l.shift(l.reshape(sums, x.Shape...), l.float("bias", 1))
	return l.mul(x, l.binary("pow", base, scalar(-l.float("beta", 0.75))))
}
