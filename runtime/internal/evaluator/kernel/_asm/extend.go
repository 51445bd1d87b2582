package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// floatExtension writes the kernels that extend a basis without leaving floating point. The kernel
// package's newFloatTarget derives the pivot and the bounds.
func floatExtension(s *isa) {
	s.function("Floats", "dst, x *uint64, n int, shift, mask uint64")
	x, magic, shift, mask := argument("x"), s.word(twoTo52), s.broadcast(argumentAt("shift")), s.broadcast(argumentAt("mask"))
	s.each(func(i reg.Register, u int) vec {
		return s.toFloat(s.and(s.apply(VPSRLVQ, s.load(s.at(x, i, u)), shift), mask), magic)
	})

	s.function("Extend", "dst *uint64, x *[]uint64, weights *float64, terms int, count *uint64, countWeight float64, "+
		"n int, c *uint64, pivot float64")
	a, sum := newFloats(s, loadConstants(), false), floatSum{isa: s}
	dst, count, pivot := argument("dst"), argument("count"), s.broadcast(argumentAt("pivot"))
	columns(unroll*s.lanes, func(i reg.Register) {
		var all [unroll][]vec
		countWeight := s.broadcast(argumentAt("countWeight"))
		s.prefetch(s.at(count, i, 0), unroll)
		for u := range all {
			all[u] = []vec{s.load(pivot), s.apply(VMULPD, countWeight, s.at(count, i, u))}
		}
		weights := argument("weights")
		terms(func(x reg.Register) {
			w := s.broadcast(Mem{Base: weights})
			ADDQ(U8(8), weights)
			s.prefetch(s.at(x, i, 0), unroll)
			for u := range all {
				sum.add(all[u], []vec{s.load(s.at(x, i, u))}, []vec{w})
			}
		})
		for u, parts := range all {
			s.move(s.apply(VADDPD, a.reduceLarge(s.apply(VSUBPD, parts[0], pivot)), parts[1]), s.at(dst, i, u))
		}
	})
}
