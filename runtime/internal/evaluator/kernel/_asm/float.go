package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// floats is exact arithmetic on signed integers held in float64s, for q < 2^50. A fused multiply-add
// recovers what a product loses to rounding.
//
// For |y| ≤ 2^52 and a centred w, mul leaves at most q/2 + q·|y|/2^53. With q < 2^46 a forward
// transform needs no other reduction, and an inverse one for each pass. If tight, every stage reduces.
type floats struct {
	*isa
	tight                      bool
	q, recip, rounder, twoTo52 vec
	c                          constants
}

func newFloats(s *isa, c constants, tight bool) *floats {
	return &floats{
		isa: s, tight: tight, c: c,
		q: s.broadcast(c.float()), recip: s.broadcast(c.recip()), rounder: s.word(rounder), twoTo52: s.word(twoTo52),
	}
}

// toFloat converts an integer under 2^52.
func (s *isa) toFloat(x, twoTo52 vec) vec {
	return s.apply(VSUBPD, s.apply(three(VPOR), x, twoTo52), twoTo52)
}

// reduce subtracts the nearest multiple of q in place. The quotient must be under 2^51.
func (f *floats) reduce(x vec) vec {
	quotient := f.load(f.rounder)
	VFMADD231PD(f.recip, x, quotient)
	VFNMADD231PD(f.q, f.apply(VSUBPD, quotient, f.rounder), x)
	return x
}

func (f *floats) mul(y, w vec) vec {
	high := f.apply(VMULPD, y, w)
	VFMSUB213PD(high, w, y)
	return f.apply(VADDPD, f.reduce(high), y)
}

// residue converts an x with |x| < q.
func (f *floats) residue(x vec) vec {
	signed := f.sub(f.apply(VADDPD, x, f.rounder), f.rounder)
	return f.ifNegative(signed, f.add(signed, f.broadcast(f.c.q())), signed)
}

func (f *floats) enter(x vec) vec { return f.toFloat(x, f.twoTo52) }
func (f *floats) leave(x vec) vec { return f.residue(f.reduce(x)) }

func (f *floats) twiddle(load func(Mem) vec, w, _ Mem) twiddle { return twiddle{load(w)} }

func (f *floats) split(x, y vec, w twiddle) (vec, vec) {
	if y = f.mul(y, w[0]); f.tight {
		x = f.reduce(x)
	}
	return f.apply(VADDPD, x, y), f.apply(VSUBPD, x, y)
}

func (f *floats) join(x, y vec, w twiddle, grown bool) (vec, vec) {
	sum, difference := f.apply(VADDPD, x, y), f.apply(VSUBPD, x, y)
	if grown || f.tight {
		sum = f.reduce(sum)
	}
	return sum, f.mul(difference, w[0])
}

func (f *floats) scale(x vec, w twiddle) vec { return f.residue(f.mul(x, w[0])) }

// residueOfSum reduces high + low. The first may be up to 2^53·q, and leaves at most 2.5q, which
// the second must have room for.
func (f *floats) residueOfSum(high, low vec) vec {
	return f.leave(f.apply(VADDPD, f.reduceLarge(high), low))
}

// reduceLarge is reduce for any quotient. It leaves q/2 and 2^-52 of x.
func (f *floats) reduceLarge(x vec) vec {
	const nearest = 8
	VFNMADD231PD(f.q, f.apply(three(VROUNDPD), f.apply(VMULPD, x, f.recip), U8(nearest)), x)
	return x
}

// floatSum adds up products of b bits by b. The high part starts at the pivot 2^(53+b), so it takes
// each product rounded to a multiple of 2^(b+1), and the low part takes the rest exactly.
type floatSum struct {
	*isa
	twoTo52 vec
}

func (f *floatSum) begin() { f.twoTo52 = f.word(twoTo52) }

func (f *floatSum) start(x vec) []vec {
	return []vec{f.broadcast(argumentAt("pivot")), f.toFloat(x, f.twoTo52)}
}

func (f *floatSum) operand(x vec, _ bool) []vec { return []vec{f.toFloat(x, f.twoTo52)} }

func (f *floatSum) add(sum, x, w []vec) {
	before := f.load(sum[0])
	VFMADD231PD(w[0], x[0], sum[0])
	rest := f.apply(VSUBPD, before, sum[0])
	VFMADD231PD(w[0], x[0], rest)
	VADDPD(rest, sum[1], sum[1])
}

func (f *floatSum) finisher(c constants) func(sum []vec) vec {
	a := newFloats(f.isa, c, false)
	return func(sum []vec) vec {
		return a.residueOfSum(f.apply(VSUBPD, sum[0], f.broadcast(argumentAt("pivot"))), sum[1])
	}
}

// halfWordSum adds up products of 32 bits by 32 in a word. With carries the word may wrap, and a
// second adds up the products' high halves.
type halfWordSum struct {
	*isa
	carries bool
}

func (h *halfWordSum) begin() {}

func (h *halfWordSum) start(x vec) []vec {
	if h.carries {
		return []vec{x, h.word(0)}
	}
	return []vec{x}
}

func (h *halfWordSum) operand(x vec, _ bool) []vec { return []vec{x} }

func (h *halfWordSum) add(sum, x, w []vec) {
	product := h.mul32(w[0], x[0])
	VPADDQ(product, sum[0], sum[0])
	if h.carries {
		VPADDQ(h.shiftRight(product, 32), sum[1], sum[1])
	}
}

func (h *halfWordSum) finisher(c constants) func(sum []vec) vec {
	if !h.carries {
		return h.wordReducer(c)
	}
	a := newFloats(h.isa, c, false)
	return func(sum []vec) vec {
		low := a.enter(h.sub(sum[0], h.shiftLeft(sum[1], 32)))
		return a.residueOfSum(h.apply(VMULPD, a.enter(sum[1]), h.word(twoTo32)), low)
	}
}

// wordReducer is for a prime of 16 to 31 bits. The word's top 52 bits give its quotient to within 3/4: a
// half for rounding, an eighth for the bits left out, and an eighth for the reciprocal's error. So the
// remainder lies between -q and q, and the low halves of the lanes are enough to find it.
func (h *halfWordSum) wordReducer(c constants) func(sum []vec) vec {
	const dropped = 12
	q, magic, round, lowHalf := h.broadcast(c.q()), h.word(twoTo52), h.word(rounder), h.word(1<<32-1)
	recip := h.apply(VMULPD, h.broadcast(c.recip()), h.word(math.Float64bits(1<<dropped)))
	return func(sum []vec) vec {
		quotient := h.toFloat(h.shiftRight(sum[0], dropped), magic)
		VFMADD213PD(round, recip, quotient)
		remainder := h.sub(sum[0], h.mul32(quotient, q))
		return h.and(h.apply(VPMINUD, remainder, h.isa.add(remainder, q)), lowHalf)
	}
}
