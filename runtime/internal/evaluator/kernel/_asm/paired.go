package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// paired is for q < 2^30. After its first stage a transform is two that are alike but for their twiddles, so each word
// holds a value of both, and a register does eight butterflies. Values stay under 4q going forwards, and under 2q going back.
type paired struct {
	*isa
	q, twoQ vec
}

func newPaired(s *isa, c constants) *paired {
	q := s.apply(VPBROADCASTD, c.q())
	return &paired{s, q, s.apply(VPADDD, q, q)}
}

// high moves the high half of each word to the low one.
func (p *paired) high(x vec) vec { return p.apply(VPSHUFD, x, U8(0b11110101)) }

func (p *paired) blend(low, high vec) vec { return p.apply(four(VPBLENDD), low, high, U8(0b10101010)) }

func (p *paired) under(x, bound vec) vec { return p.apply(VPMINUD, x, p.apply(VPSUBD, x, bound)) }

// mul returns a number under 2q, for any y.
func (p *paired) mul(y vec, w twiddle) vec {
	quotient := p.blend(p.high(p.mul32(y, w[1])), p.mul32(p.high(y), w[2]))
	return p.apply(VPSUBD, p.apply(VPMULLD, y, w[0]), p.apply(VPMULLD, quotient, p.q))
}

func (p *paired) enter(x vec) vec { return x }
func (p *paired) leave(x vec) vec { return p.under(p.under(x, p.twoQ), p.q) }

func (p *paired) twiddle(load func(Mem) vec, w, quotient Mem) twiddle {
	quotients := load(quotient)
	return twiddle{load(w), quotients, p.high(quotients)}
}

func (p *paired) split(x, y vec, w twiddle) (vec, vec) {
	x, y = p.under(x, p.twoQ), p.mul(y, w)
	return p.apply(VPADDD, x, y), p.apply(VPSUBD, p.apply(VPADDD, x, p.twoQ), y)
}

func (p *paired) join(x, y vec, w twiddle, _ bool) (vec, vec) {
	return p.under(p.apply(VPADDD, x, y), p.twoQ), p.mul(p.apply(VPSUBD, p.apply(VPADDD, x, p.twoQ), y), w)
}

func (p *paired) scale(x vec, w twiddle) vec { return p.under(p.mul(x, w), p.q) }

// A transform's leaves are where it meets the two halves apart, which lie so many bytes from each other.

func (p *paired) loadHalves(from Mem, apart reg.Register) vec {
	second := from
	second.Index, second.Scale = apart, 1
	return p.blend(p.load(from), p.apply(VMOVSLDUP, second))
}

func (p *paired) storeHalves(x vec, to Mem, apart reg.Register) {
	p.move(p.blend(x, p.word(0)), to)
	to.Index, to.Scale = apart, 1
	p.move(p.shiftRight(x, 32), to)
}

// lowMul is mul for the low halves of the words alone.
func (p *paired) lowMul(y, w, quotient vec) vec {
	return p.apply(VPSUBD, p.mul32(y, w), p.mul32(p.high(p.mul32(y, quotient)), p.q))
}

// pairedRoots writes the stage between the halves: forwards from numbers under 4q or from the floats of a sum, and back with the scale.
func pairedRoots(s *isa) {
	const signature = "dst, src *uint64, n int, c *uint64, w, quotient, scale, scaleQuotient uint64"
	begin := func(name string) (p *paired, c constants, halves func(name string) [2]reg.Register, factor func(w, quotient string) [2]vec) {
		s.function("Paired"+name, signature)
		c = loadConstants()
		return newPaired(s, c), c, func(name string) [2]reg.Register {
				first, second := argument(name), argument("n")
				LEAQ(Mem{Base: first, Index: second, Scale: 8}, second)
				return [2]reg.Register{first, second}
			}, func(w, quotient string) [2]vec {
				return [2]vec{s.broadcast(argumentAt(w)), s.broadcast(argumentAt(quotient))}
			}
	}
	for _, name := range []string{"FromResidues", "FromFloats"} {
		p, c, halves, factor := begin(name)
		src, w, enter := halves("src"), factor("w", "quotient"), func(x vec) vec { return p.under(x, p.twoQ) }
		if name == "FromFloats" {
			// The rounder leaves a whole float's low bits as they are in two's complement.
			f := newFloats(s, c, false)
			enter = func(x vec) vec { return s.apply(VPADDD, s.apply(VADDPD, f.reduce(x), f.rounder), p.q) }
		}
		s.each(func(i reg.Register, u int) vec {
			x, y := enter(s.load(s.at(src[0], i, u))), p.lowMul(enter(s.load(s.at(src[1], i, u))), w[0], w[1])
			return p.blend(s.apply(VPADDD, x, y), s.shiftLeft(s.apply(VPSUBD, s.apply(VPADDD, x, p.twoQ), y), 32))
		})
	}

	p, _, halves, factor := begin("ToResidues")
	dst, src, w, scale, zero := halves("dst"), argument("src"), factor("w", "quotient"), factor("scale", "scaleQuotient"), s.word(0)
	columns(unroll*s.lanes, func(i reg.Register) {
		for u := range unroll {
			x := s.load(s.at(src, i, u))
			y := p.high(x)
			sum, difference := s.apply(VPADDD, x, y), s.apply(VPSUBD, s.apply(VPADDD, x, p.twoQ), y)
			s.move(p.blend(p.under(p.lowMul(sum, scale[0], scale[1]), p.q), zero), s.at(dst[0], i, u))
			s.move(p.blend(p.under(p.lowMul(difference, w[0], w[1]), p.q), zero), s.at(dst[1], i, u))
		}
	})
}
