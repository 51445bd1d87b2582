package kernel

import (
	"math"
	"slices"
)

// floatKernels extend a basis in floating point, for the transforms that work in it. The rows are
// converted once for all targets, and a target's sum enters its transform unreduced.
type floatKernels struct {
	convert func(dst, x *uint64, n int, shift, mask uint64)
	extend  func(dst *uint64, x *[]uint64, weights *float64, terms int, count *uint64, countWeight float64,
		n int, c *uint64, pivot float64)
}

// floatTarget is an Extension's weights for one prime, centred. They are nil if floats cannot serve it.
type floatTarget struct {
	weights []float64
	pivot   float64
	passes  *direction
}

// piece is some bits of one prime's row. A wide prime's row does not fit one float.
type piece struct {
	row         int
	shift, mask uint64
}

func piecesOf(from []*Modulus) (pieces []piece) {
	for row, f := range from {
		low := uint64(f.bits)
		if f.bits > narrowBits {
			low /= 2
		}
		if pieces = append(pieces, piece{row, 0, 1<<low - 1}); f.bits > narrowBits {
			pieces = append(pieces, piece{row, low, 1<<(uint64(f.bits)-low) - 1})
		}
	}
	return pieces
}

// convert goes backwards, because the floats may take the place of the integers.
func (e *Extension) convert(floats, rows [][]uint64) {
	convert, n := e.from[0].set.floats.convert, len(rows[0])
	convert(address(floats[len(e.pieces)], n), address(rows[len(e.from)], n), n, 0, MaxExtension)
	for t, p := range slices.Backward(e.pieces) {
		convert(address(floats[t], n), address(rows[p.row], n), n, p.shift, p.mask)
	}
}

// newFloatTarget checks that the sum stays exact. If its products add up to less than 2^p, a high
// part that starts at 3·2^p takes each to within 2^(p-52), and a low part takes the rest and the
// multiple of v. Reducing the high part errs by a half, and by 2^-52 of its quotient.
func (e *Extension) newFloatTarget(m *Modulus, weights []uint64) floatTarget {
	// Products of half words take half the operations of those of floats.
	if len(e.from) == 1 || m.pairs != nil && e.bits <= tinyBits || !m.vectorized(len(m.forward.w)) || !m.transforms.float {
		return floatTarget{}
	}
	var t floatTarget
	q, total := float64(m.Q), 1.0
	for _, p := range e.pieces {
		w := m.centred(m.Mul(weights[p.row], 1<<p.shift))
		t.weights, total = append(t.weights, w), total+float64(p.mask+1)*math.Abs(w)
	}
	countWeight := m.centred(weights[len(e.from)])
	_, p := math.Frexp(total)
	bound := math.Ldexp(float64(len(e.pieces)), p-52) + float64(len(e.from))*math.Abs(countWeight) + q + math.Ldexp(1, p-52)
	if bound > m.floatLimit() {
		return floatTarget{}
	}
	t.weights, t.pivot, t.passes = append(t.weights, countWeight), math.Ldexp(3, p), &m.passes(bound).forward
	return t
}

// floatLimit bounds the magnitudes that a floating-point forward transform takes.
func (m *Modulus) floatLimit() float64 {
	if m.bits <= looseBits {
		return 1 << narrowBits
	}
	return 0x1p52
}

func (t *floatTarget) sum(m *Modulus, dst []uint64, rows [][]uint64) {
	n, terms := len(dst), len(t.weights)-1
	m.set.floats.extend(&dst[0], addresses(rows[:terms], n), &t.weights[0], terms, address(rows[terms], n), t.weights[terms],
		n, &m.constants.q, t.pivot)
}

// floatNTT is NTT from the floats of a sum.
func (m *Modulus) floatNTT(passes *direction, dst, src []uint64) {
	m.tally.add(len(dst))
	if m.pairs != nil {
		m.pairedNTT(m.pairs.fromFloats, dst, src)
	} else {
		m.split(sweep{direction: passes, roots: &m.forward}, passes.two, dst, src, int(Whole))
	}
}
