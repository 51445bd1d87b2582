package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// swapHalves makes VPSHUFD exchange the halves of each lane.
const swapHalves = U8(0b10110001)

// lazy is Harvey's butterflies over a multiplication whose result lies in [0, bound). A forward
// transform's values stay under 2·bound, and an inverse's under bound.
type lazy struct {
	*isa
	q, bound vec
	// doublings is the logarithm of bound/q.
	doublings int
	prepare   func(w, quotient vec) twiddle
	mul       func(y vec, w twiddle) vec
}

func newLazy(s *isa, c constants, doublings int) *lazy {
	q := s.broadcast(c.q())
	return &lazy{isa: s, q: q, bound: s.shiftLeft(q, doublings), doublings: doublings}
}

func (l *lazy) enter(x vec) vec { return x }
func (l *lazy) leave(x vec) vec { return l.canonical(l.below(x, l.bound), l.q, l.doublings) }

func (l *lazy) twiddle(load func(Mem) vec, w, quotient Mem) twiddle {
	return l.prepare(load(w), load(quotient))
}

func (l *lazy) split(x, y vec, w twiddle) (vec, vec) {
	y = l.mul(y, w)
	x = l.below(x, l.bound)
	return l.add(x, y), l.sub(l.add(x, l.bound), y)
}

func (l *lazy) join(x, y vec, w twiddle, _ bool) (vec, vec) {
	difference := l.sub(l.add(x, l.bound), y)
	return l.below(l.add(x, y), l.bound), l.mul(difference, w)
}

func (l *lazy) scale(x vec, w twiddle) vec { return l.canonical(l.mul(x, w), l.q, l.doublings) }

// canonical maps [0, 2^doublings·q) to [0, q).
func (s *isa) canonical(x, q vec, doublings int) vec {
	for i := doublings - 1; i > 0; i-- {
		x = s.below(x, s.shiftLeft(q, i))
	}
	return s.below(x, q)
}

// addLow and addHigh add a half of the product of two lanes' low 52 bits to sum, in place.
func addLow(sum, x, y vec) vec {
	VPMADD52LUQ(y, x, sum)
	return sum
}

func addHigh(sum, x, y vec) vec {
	VPMADD52HUQ(y, x, sum)
	return sum
}

// narrow is Shoup's multiplication in 52 bits, for q < 2^50.
type narrow struct {
	*lazy
	zero, minusQ, mask vec
}

func newNarrow(s *isa, c constants) *narrow {
	n := &narrow{lazy: newLazy(s, c, 1), zero: s.word(0), mask: s.word(low52)}
	n.minusQ = s.sub(n.zero, n.q)
	n.prepare = func(w, quotient vec) twiddle { return twiddle{w, quotient} }
	n.mul = func(y vec, w twiddle) vec { return s.and(n.mulAdd(n.zero, y, w), n.mask) }
	return n
}

// mulAdd returns x plus a number in [0, 2q) that is congruent to w·y, modulo 2^52.
func (n *narrow) mulAdd(x, y vec, w twiddle) vec {
	estimate := addHigh(n.load(n.zero), y, w[1])
	return addLow(addLow(n.load(x), y, w[0]), estimate, n.minusQ)
}

// loose is narrow for q < 2^46. A forward transform's values gain 2q a stage and never reach 2^52,
// and the bits above that are ignored until the end.
type loose struct {
	*narrow
	oneQuotient vec
}

func newLoose(s *isa, c constants) loose { return loose{newNarrow(s, c), s.broadcast(c.digitQ(0))} }

func (l loose) split(x, y vec, w twiddle) (vec, vec) {
	sum := l.mulAdd(x, y, w)
	return sum, l.sub(l.add(l.add(x, l.bound), x), sum)
}

func (l loose) leave(x vec) vec {
	estimate := addHigh(l.load(l.zero), x, l.oneQuotient)
	return l.below(l.and(addLow(x, estimate, l.minusQ), l.mask), l.q)
}

// newWide returns Shoup's multiplication in 64 bits, for q < 2^61. Its estimate of y·w/q loses less
// than 1 to the twiddle's quotient, 1 to the product of the low halves, which it leaves out, and 1
// to each of two shifts. So the remainder is under 4q, and all values are under 8q.
func newWide(s *isa, c constants) *lazy {
	l := newLazy(s, c, 2)
	swap := func(x vec) vec { return s.apply(VPSHUFD, x, swapHalves) }
	estimate := func(y vec, w twiddle) vec {
		high := s.shiftRight(y, 32)
		sum := s.shiftRight(s.mul32(high, w[1]), 32)
		sum = s.add(sum, s.mul32(high, w[2]))
		return s.add(sum, s.shiftRight(s.mul32(y, w[2]), 32))
	}
	if s.avx512() {
		l.prepare = func(w, quotient vec) twiddle { return twiddle{w, quotient, swap(quotient)} }
		l.mul = func(y vec, w twiddle) vec {
			return s.sub(s.apply(VPMULLQ, y, w[0]), s.apply(VPMULLQ, estimate(y, w), l.q))
		}
		return l
	}
	swappedQ := swap(l.q)
	l.prepare = func(w, quotient vec) twiddle { return twiddle{w, quotient, swap(quotient), swap(w)} }
	l.mul = func(y vec, w twiddle) vec {
		// One 32-bit multiplication by a swapped factor gives both cross products of a lane.
		e := estimate(y, w)
		cross := s.apply(VPSUBD, s.apply(VPMULLD, y, w[3]), s.apply(VPMULLD, e, swappedQ))
		low := s.sub(s.mul32(y, w[0]), s.mul32(e, l.q))
		return s.add(low, s.shiftLeft(s.add(cross, swap(cross)), 32))
	}
	return l
}

// ifmaSum adds up products in digits of 52 bits that carry only at the end. A wide operand has a
// second digit of 9 bits.
type ifmaSum struct {
	*isa
	wideX, wideW bool
	zero         vec
}

func (f *ifmaSum) begin() { f.zero = f.word(0) }

func (f *ifmaSum) start(x vec) []vec {
	sum := []vec{x, f.load(f.zero)}
	if f.wideX || f.wideW {
		sum = append(sum, f.load(f.zero))
	}
	return sum
}

func (f *ifmaSum) operand(x vec, weight bool) []vec {
	if weight && f.wideW || !weight && f.wideX {
		return []vec{x, f.shiftRight(x, 52)}
	}
	return []vec{x}
}

func (f *ifmaSum) add(sum, x, w []vec) {
	for i := range x {
		for j := range w {
			if addLow(sum[i+j], x[i], w[j]); i+j < 2 {
				addHigh(sum[i+j+1], x[i], w[j])
			}
		}
	}
}

// finisher multiplies each digit by its worth modulo q, as Shoup does, which leaves under 2q of each.
func (f *ifmaSum) finisher(c constants) func(sum []vec) vec {
	s, q, mask := f.isa, f.broadcast(c.q()), f.word(low52)
	estimate := func(digits ...vec) vec {
		sum := s.load(f.zero)
		for i, digit := range digits {
			addHigh(sum, digit, s.broadcast(c.digitQ(i)))
		}
		return sum
	}
	if !f.wideX && !f.wideW {
		minusQ, base, twoQ := s.sub(f.zero, q), s.broadcast(c.digit(1)), s.add(q, q)
		return func(sum []vec) vec {
			high := s.add(sum[1], s.shiftRight(sum[0], 52))
			e := estimate(sum[0], high)
			return s.below(s.below(s.and(addLow(addLow(sum[0], high, base), e, minusQ), mask), twoQ), q)
		}
	}
	twoQ, fourQ := s.add(q, q), s.shiftLeft(q, 2)
	return func(sum []vec) vec {
		middle := s.add(sum[1], s.shiftRight(sum[0], 52))
		top := s.add(sum[2], s.shiftRight(middle, 52))
		r := s.add(s.and(sum[0], mask), s.apply(VPMULLQ, s.and(middle, mask), s.broadcast(c.digit(1))))
		r = s.add(r, s.apply(VPMULLQ, top, s.broadcast(c.digit(2))))
		r = s.sub(r, s.apply(VPMULLQ, estimate(sum[0], middle, top), q))
		return s.below(s.below(s.below(r, fourQ), twoQ), q)
	}
}

// wideSum adds up products of 61 bits by 61 with 32-bit multiplications, in two digits of 32 bits
// that carry only at the end, and a word above them.
type wideSum struct {
	*isa
	mask vec
}

func (w *wideSum) begin() { w.mask = w.word(1<<32 - 1) }

func (w *wideSum) start(x vec) []vec { return []vec{w.and(x, w.mask), w.shiftRight(x, 32), w.word(0)} }

func (w *wideSum) operand(x vec, _ bool) []vec { return []vec{x, w.apply(VPSHUFD, x, swapHalves)} }

func (w *wideSum) add(sum, x, y []vec) {
	low := w.mul32(x[0], y[0])
	VPADDQ(w.and(low, w.mask), sum[0], sum[0])
	middle := w.isa.add(w.isa.add(w.mul32(x[0], y[1]), w.mul32(x[1], y[0])), w.shiftRight(low, 32))
	VPADDQ(w.and(middle, w.mask), sum[1], sum[1])
	VPADDQ(w.isa.add(w.mul32(x[1], y[1]), w.shiftRight(middle, 32)), sum[2], sum[2])
}

func (w *wideSum) finisher(c constants) func(sum []vec) vec {
	s := w.isa
	return func(sum []vec) vec {
		middle := s.add(sum[1], s.shiftRight(sum[0], 32))
		words := []vec{s.add(s.and(sum[0], w.mask), s.shiftLeft(middle, 32)), s.add(sum[2], s.shiftRight(middle, 32))}
		l := newWide(s, c)
		for i, word := range words {
			factor, quotient := c.wordFactor(i)
			words[i] = l.mul(word, l.twiddle(s.broadcast, factor, quotient))
		}
		return s.canonical(s.add(words[0], words[1]), l.q, 3)
	}
}
