package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// fractionBits is the kernel package's constant of that name.
const fractionBits = 28

func elementwise(s *isa) {
	add(s)
	lift(s)
	wraps(s)
	permute(s)
}

// each stores value's registers in dst, and ends the kernel.
func (s *isa) each(value func(i reg.Register, u int) vec) {
	dst := argument("dst")
	columns(unroll*s.lanes, func(i reg.Register) {
		for u := range unroll {
			s.move(value(i, u), s.at(dst, i, u))
		}
	})
}

func add(s *isa) {
	s.function("Add", "dst, x, y *uint64, n int, q uint64")
	x, y, q := argument("x"), argument("y"), s.broadcast(argumentAt("q"))
	s.each(func(i reg.Register, u int) vec { return s.below(s.add(s.load(s.at(x, i, u)), s.at(y, i, u)), q) })
}

func lift(s *isa) {
	s.function("Lift", "dst, x *uint64, n int, half, offset uint64")
	x, half, offset := argument("x"), s.broadcast(argumentAt("half")), s.broadcast(argumentAt("offset"))
	s.each(func(i reg.Register, u int) vec {
		v := s.load(s.at(x, i, u))
		if !s.avx512() {
			return s.add(v, s.and(s.apply(VPCMPGTQ, v, half), offset))
		}
		over := K()
		VPCMPGTQ(half, v, over)
		VPADDQ(offset, v, over, v)
		return v
	})
}

func wraps(s *isa) {
	s.function("Wraps", "dst *uint64, x *[]uint64, factors *uint64, terms, n int")
	dst, half := argument("dst"), s.word(1<<(2*fractionBits-1))
	columns(unroll*s.lanes, func(i reg.Register) {
		var all [unroll]vec
		for u := range all {
			all[u] = s.load(half)
		}
		factors := argument("factors")
		terms(func(x reg.Register) {
			shift, factor := s.broadcast(Mem{Base: factors}), s.broadcast(Mem{Base: factors, Disp: 8})
			ADDQ(U8(16), factors)
			for u, sum := range all {
				top := s.shiftRight(s.apply(VPSLLVQ, s.load(s.at(x, i, u)), shift), 64-fractionBits)
				VPADDQ(s.mul32(top, factor), sum, sum)
			}
		})
		for u, sum := range all {
			s.move(s.shiftRight(sum, 2*fractionBits), s.at(dst, i, u))
		}
	})
}

// permute loads the one aligned register that holds all of a register's sources, and shuffles it.
func permute(s *isa) {
	s.function("Permute", "dst, x *uint64, index *uint32, n int")
	x, index, mask := argument("x"), argument("index"), argument("n")
	SUBQ(U8(s.lanes), mask)
	var highHalf vec
	if !s.avx512() {
		highHalf = s.word(1 << 32)
	}
	s.each(func(i reg.Register, u int) vec {
		indices, first := Mem{Base: index, Index: i, Scale: 4, Disp: 4 * u * s.lanes}, GP64()
		MOVL(indices, first.As32())
		ANDQ(mask, first)
		lanes := s.apply(VPMOVZXDQ, indices)
		if s.avx512() {
			return s.apply(VPERMQ, lanes, s.at(x, first, 0))
		}
		halves := s.add(s.apply(VPSHUFD, s.add(lanes, lanes), U8(0b10100000)), highHalf)
		return s.apply(VPERMD, halves, s.at(x, first, 0))
	})
}
