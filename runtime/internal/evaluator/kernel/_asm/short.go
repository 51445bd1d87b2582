package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// short is floats for a q - 1 with so few significant bits that its product with a quotient is exact.
// A multiplication then takes four operations in place of six. With R the rounder and Q the quotient:
//
//	y·w/q + R            rounds to Q + R
//	(Q + R)(q - 1) - Rq  is Q(q - 1) - R, exactly
//	y·w less that        is y·w - Qq + (Q + R)
//
// The kernel package's shortLimit bounds y.
type short struct {
	*isa
	c                             constants
	recip, rounder, even, minusRQ vec
}

func newShort(s *isa, c constants) *short {
	q := s.broadcast(c.float())
	return &short{
		isa: s, c: c, recip: s.broadcast(c.recip()), rounder: s.word(rounder),
		even: s.apply(VSUBPD, q, s.word(math.Float64bits(1))), minusRQ: s.apply(VMULPD, q, s.word(1<<63|rounder)),
	}
}

// plain loads the other constants afresh, since no register is left to keep them in.
func (s *short) plain() *floats {
	return &floats{isa: s.isa, c: s.c, q: s.broadcast(s.c.float()), recip: s.recip, rounder: s.rounder}
}

func (s *short) mul(y vec, w twiddle) vec {
	quotient, product := s.load(s.rounder), s.load(s.minusRQ)
	VFMADD231PD(w[1], y, quotient)
	VFMADD231PD(s.even, quotient, product)
	VFMSUB231PD(w[0], y, product)
	return s.apply(VSUBPD, product, quotient)
}

func (s *short) enter(x vec) vec { return s.toFloat(x, s.word(twoTo52)) }
func (s *short) leave(x vec) vec { return s.plain().leave(x) }

func (s *short) twiddle(load func(Mem) vec, w, _ Mem) twiddle {
	root := load(w)
	return twiddle{root, s.apply(VMULPD, root, s.recip)}
}

func (s *short) split(x, y vec, w twiddle) (vec, vec) {
	y = s.mul(y, w)
	return s.apply(VADDPD, x, y), s.apply(VSUBPD, x, y)
}

func (s *short) join(x, y vec, w twiddle, grown bool) (vec, vec) {
	sum, difference := s.apply(VADDPD, x, y), s.apply(VSUBPD, x, y)
	if difference = s.mul(difference, w); grown {
		sum = s.plain().reduce(sum)
	}
	return sum, difference
}

func (s *short) scale(x vec, w twiddle) vec {
	return (&floats{isa: s.isa, c: s.c, rounder: s.rounder}).residue(s.mul(x, w))
}
