package onnx

import (
	"math"
	"slices"

	"github.com/hecc/hecc/internal/onnxpb"
)

// grid is a quantisation: the integer q stands for (q - zero)·step.
type grid struct{ step, zero *value }

// quantised remembers what an integer tensor stands for, so that dequantising it gives that back
// with no arithmetic between.
type quantised struct {
	grid
	real *value
}

// grid reads a scale and its zero point, at input i and the next, and shapes them to broadcast over x.
func (l *lowering) grid(i int, x *value, axis, block int) grid {
	g := grid{l.input(i), scalar(0)}
	if g.step.isConstant() {
		steps := l.known(i, "scale")
		l.require(len(steps) > 0 && slices.Min(steps) > 0, "its scale is not positive")
	}
	if l.has(i + 1) {
		g.zero = l.input(i + 1)
		l.require(g.zero.Shape.Size() == g.step.Shape.Size(), "its scale and its zero point differ in size")
	}
	spread := func(v *value) *value {
		if v.Shape.Size() == 1 {
			return l.reshape(v)
		}
		along := l.axis(axis, x.rank())
		if block > 0 {
			blocks := slices.Clone(x.Shape)
			blocks[along] = (blocks[along] + block - 1) / block
			l.require(slices.Equal(v.Shape, blocks), "its scale of shape %v does not fit blocks of %d in the shape %v", v.Shape, block, x.Shape)
			return l.along(v, along, x.Shape[along], func(i int) int { return i / block })
		}
		l.require(v.Shape.Size() == x.Shape[along], "its scale has %d entries, but axis %d of its input has %d", v.Shape.Size(), along, x.Shape[along])
		return l.reshape(v, append([]int{x.Shape[along]}, ones(x.rank()-along-1)...)...)
	}
	return grid{spread(g.step), spread(g.zero)}
}

// isConstant is false for the grid of a dynamic quantiser.
func (g grid) isConstant() bool { return g.step.isConstant() && g.zero.isConstant() }

// equal takes constant grids.
func (g grid) equal(other grid) bool {
	same := func(a, b *value) bool { return slices.Equal(a.Shape, b.Shape) && slices.Equal(a.data(), b.data()) }
	return same(g.step, other.step) && same(g.zero, other.zero)
}

// quantize rounds and saturates x to the integers of a type.
func (l *lowering) quantize(x *value, g grid, to *kind) *value {
	l.require((to.class == classSigned || to.class == classUnsigned) && to.bits <= 16, "it quantises to a type other than an integer of at most 16 bits")
	l.require(g.isConstant(), "encrypted values decide its scale or its zero point, which must be known at compile time")
	least, greatest := 0.0, math.Ldexp(1, to.bits)-1
	if to.class == classSigned {
		least, greatest = -(greatest+1)/2, (greatest-1)/2
	}
	if x.isConstant() {
		// Dividing in float32 settles halves as onnxruntime does.
		q := l.add(l.unary("round", l.typed(l.div(x, g.step), floatKind)), g.zero)
		return l.typed(l.binary("min", l.binary("max", q, scalar(least)), scalar(greatest)), to)
	}
	// The passes know a quantiser by these three operations.
	bound := func(q float64) *value { return l.mul(l.sub(scalar(q), g.zero), g.step) }
	real := l.binary("min", l.binary("max", l.binary("quantize", x, g.step), bound(least)), bound(greatest))
	// Rounding again removes only the error of dividing.
	q := l.add(l.binary("quantize", l.div(real, g.step), scalar(1)), g.zero)
	q.whole, l.quantised[q.Value] = true, quantised{g, real}
	return l.typed(q, to)
}

func (l *lowering) dequantize(q *value, g grid) *value {
	if known, ok := l.quantised[q.Value]; ok && g.isConstant() && known.equal(g) {
		return known.real
	}
	return l.mul(l.sub(q, g.zero), g.step)
}

// outputKind returns the type that the output_dtype attribute names, or the fallback.
func (l *lowering) outputKind(fallback *kind) *kind {
	code := l.int("output_dtype", 0)
	if code == 0 {
		return fallback
	}
	k, err := kindOf(code)
	l.check(err)
	return k
}

func lowerQuantizeLinear(l *lowering) *value {
	l.ignore("saturate", "precision") // the first concerns only small floats
	x, to := l.input(0), kinds[onnxpb.TensorProto_UINT8]
	if l.has(2) {
		to = l.input(2).kind
	}
	return l.quantize(x, l.grid(1, x, l.int("axis", 1), l.int("block_size", 0)), l.outputKind(to))
}

func lowerDequantizeLinear(l *lowering) *value {
	q := l.input(0)
	x := l.dequantize(q, l.grid(1, q, l.int("axis", 1), l.int("block_size", 0)))
	return l.typed(x, l.outputKind(l.input(1).kind))
}

// realInput dequantises input i by the two inputs after it.
func (l *lowering) realInput(i, axis int) *value {
	q := l.input(i)
	return l.dequantize(q, l.grid(i+1, q, axis, 0))
}

// withInputs lowers another operator, on the given inputs and with this node's attributes.
func (l *lowering) withInputs(lower lowerFunc, args ...*value) *value {
	inner := *l
	inner.args, inner.readArgs = args, make([]bool, len(args))
	return lower(&inner)
}

func lowerQLinearMatMul(l *lowering) *value {
	y := l.withInputs(lowerMatMul, l.realInput(0, -2), l.realInput(3, -1))
	return l.quantize(y, l.grid(6, y, -2, 0), l.input(7).kind)
}

func lowerQLinearConv(l *lowering) *value {
	args := []*value{l.realInput(0, 1), l.realInput(3, 0)}
	l.require(l.input(1).Shape.Size() == 1, "its input has more than one scale")
	if l.has(8) {
		args = append(args, l.mul(l.input(8), l.mul(l.reshape(l.input(1)), l.reshape(l.input(4), l.input(4).Shape.Size()))))
	}
	y := l.withInputs(lowerConv, args...)
	return l.quantize(y, l.grid(6, y, 1, 0), l.input(7).kind)
}
