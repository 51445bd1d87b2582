package onnx

import "math"

// activation lowers a function of one tensor. Each is spelled with scalar constants, so that a later
// pass sees a subgraph of one variable and fits one polynomial to it.
func activation(f func(l *lowering, x *value) *value) lowerFunc {
	return func(l *lowering) *value { return f(l, l.input(0)) }
}

func gelu(l *lowering, x *value) *value {
	var odd *value
	if l.choice("approximate", "none", "tanh") == "tanh" {
		cubic := l.add(x, l.scale(l.mul(x, l.mul(x, x)), 0.044715))
		odd = l.unary("tanh", l.scale(cubic, math.Sqrt(2/math.Pi)))
	} else {
		odd = l.unary("erf", l.scale(x, 1/math.Sqrt2))
	}
	return l.mul(l.scale(x, 0.5), l.shift(odd, 1))
}

func leakyRelu(l *lowering, x *value) *value { return l.sloped(x, scalar(l.float("alpha", 0.01))) }

func prelu(l *lowering, x *value) *value {
	slope := l.input(1)
	if l.opset < numpyOpset && slope.rank() == 1 && x.rank() > 1 {
		slope = l.alignedAt(slope, x, 1)
	}
	l.broadcastsTo("slope", slope, x.Shape)
	return l.sloped(x, slope)
}

// sloped needs only one relu even where the slope differs by channel.
func (l *lowering) sloped(x, slope *value) *value {
	return l.add(l.mul(x, slope), l.mul(l.unary("relu", x), l.sub(scalar(1), slope)))
}

func elu(l *lowering, x *value) *value { return l.exponentialUnit(x, l.float("alpha", 1), 1) }

func selu(l *lowering, x *value) *value {
	return l.scale(l.exponentialUnit(x, l.float("alpha", 1.6732632423543772), 1), l.float("gamma", 1.0507009873554805))
}

func celu(l *lowering, x *value) *value {
	alpha := l.float("alpha", 1)
	return l.exponentialUnit(x, alpha, 1/alpha)
}

// exponentialUnit is x above zero, and depth·(exp(rate·x) - 1) below.
func (l *lowering) exponentialUnit(x *value, depth, rate float64) *value {
	decay := l.unary("exp", l.scale(l.binary("min", x, scalar(0)), rate))
	return l.add(l.unary("relu", x), l.scale(l.shift(decay, -1), depth))
}

func hardSigmoid(l *lowering, x *value) *value {
	return l.ramp(x, l.float("alpha", 0.2), l.float("beta", 0.5))
}

func hardSwish(l *lowering, x *value) *value { return l.mul(x, l.ramp(x, 1.0/6, 0.5)) }

// ramp is a line held between 0 and 1.
func (l *lowering) ramp(x *value, slope, intercept float64) *value {
	return l.binary("min", l.unary("relu", l.shift(l.scale(x, slope), intercept)), scalar(1))
}

func swish(l *lowering, x *value) *value {
	return l.mul(x, l.unary("sigmoid", l.scale(x, l.float("alpha", 1))))
}

func mish(l *lowering, x *value) *value { return l.mul(x, l.unary("tanh", l.unary("softplus", x))) }

func softsign(l *lowering, x *value) *value { return l.div(x, l.shift(l.unary("abs", x), 1)) }

func thresholdedRelu(l *lowering, x *value) *value {
	return l.mul(x, l.binary("less", scalar(l.float("alpha", 1)), x))
}

func shrink(l *lowering, x *value) *value {
	bias, threshold := l.float("bias", 0), l.float("lambd", 0.5)
	l.require(threshold >= 0, "its lambd is negative")
	below := l.mul(l.shift(x, bias), l.binary("less", x, scalar(-threshold)))
	above := l.mul(l.shift(x, -bias), l.binary("less", scalar(threshold), x))
	return l.add(below, above)
}
