package onnx

import (
	"slices"

	"github.com/hecc/hecc/internal/onnxpb"
)

// lowerDynamicQuantizeLinear spreads the range of x, with zero, over the bytes. Package unround knows
// it by the operations that lead from x, step and zero to q.
func lowerDynamicQuantizeLinear(l *lowering) *value {
	const top = 255
	x, bytes := l.input(0), kinds[onnxpb.TensorProto_UINT8]
	l.require(x.Shape.Size() > 0, "its input is empty")
	end := func(name string) *value { return l.binary(name, l.reduce(name, x, sequence(0, x.rank())), scalar(0)) }
	lo, hi := end("min"), end("max")
	// A tensor of zeros has the step 1.
	step := l.add(l.single(l.div(l.single(l.sub(hi, lo)), scalar(top))), l.binary("equal", lo, hi))
	zero := l.unary("round", l.single(l.div(l.unary("neg", lo), step)))
	q := l.add(l.unary("round", l.single(l.div(x, step))), zero)
	q = l.binary("min", l.binary("max", q, scalar(0)), scalar(top))
	l.also(l.typed(l.reshape(step), floatKind), l.typed(l.reshape(zero), bytes))
	return l.typed(q, bytes)
}

// single rounds x to the 24 bits of a float32, by Veltkamp's splitting. That decides the halves, which
// are common: a pixel of 0.5 in a range of 1 is 127.5 steps.
func (l *lowering) single(x *value) *value {
	large := l.scale(x, 1<<29+1)
	return l.sub(large, l.sub(large, x))
}

// centred returns input i less its zero point, two inputs later. A list of zero points runs along an
// axis, which is counted from the end.
func (l *lowering) centred(i, axis int) *value {
	q := l.input(i)
	if !l.has(i + 2) {
		return q
	}
	zero := l.input(i + 2)
	if zero.Shape.Size() == 1 {
		zero = l.reshape(zero)
	} else if zero.rank() == 1 {
		zero = l.reshape(zero, slices.Concat(zero.Shape, ones(max(-axis-1, 0)))...)
	}
	l.broadcastsTo("zero point", zero, q.Shape)
	return l.sub(q, zero)
}

func lowerMatMulInteger(l *lowering) *value {
	return l.typed(l.withInputs(lowerMatMul, l.centred(0, -2), l.centred(1, -1)), kinds[onnxpb.TensorProto_INT32])
}

func lowerConvInteger(l *lowering) *value {
	l.require(!l.has(2) || l.input(2).Shape.Size() == 1, "its input has more than one zero point")
	return l.typed(l.withInputs(lowerConv, l.centred(0, -1), l.centred(1, -l.input(1).rank())), kinds[onnxpb.TensorProto_INT32])
}
