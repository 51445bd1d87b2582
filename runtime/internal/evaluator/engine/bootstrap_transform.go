package engine

import (
	"context"
	"math"
	"math/bits"
	"math/cmplx"
	"slices"
)

const (
	// maxStageBits bounds a stage at about a thousand diagonals.
	maxStageBits = 9
	// A baby step from the sparse secret costs about a sixteenth of a giant step. The stage that takes
	// them has at least leastSparse diagonals if its period repeats that often, and at most mostSparse
	// to a giant step.
	leastSparse, mostSparse = 16, 64
)

// stage is one factor of the transform from coefficients, in bit-reversed order, to slots, or of its
// inverse: the butterflies on bits low to high-1 of a slot's index. Its diagonals repeat every 2^high
// slots and do not depend on the period, so all periods share every stage but their highest.
type stage struct {
	inverse          bool
	level, low, high int
	// cyclic marks a period's highest stage, where steps wrap around and half the diagonals do.
	cyclic bool
	scale  float64
	// These are set in the first stage of the inverse, which takes the result of the raise. It also sums
	// the period's repeats, which clears the coefficients that a message of that period does not have.
	// Its diagonals cover span of all the slots, and its block sums the rest, radix to a round.
	period, span, slots, radix int
}

// stages returns the stages of slots-to-coefficients, or of its inverse, in the order they apply.
func (b *Bootstrapper) stages(inverse bool, period int) []stage {
	p, width := b.p, bits.TrailingZeros(uint(period))
	sizes, gain := b.spec.ToCoefficients, float64(p.primes[0])/b.spec.Ratio/usualCeiling/p.Scale(b.spec.Reserve)
	if inverse {
		// The sum of the repeats, the butterflies and the sum with the conjugate multiply by N.
		sizes, gain = b.spec.ToSlots, b.spec.Scale/b.spec.reach()/float64(p.primes[0])/float64(p.n())
	}
	// Rounding a diagonal errs by the root of its period. Scales in that proportion make all err alike.
	stages, logCommon, low := make([]stage, len(sizes)), math.Log2(gain), 0
	for i, size := range sizes {
		s := stage{inverse: inverse, level: b.spec.Reserve - i, scale: math.Exp2(float64(low+size) / 2)}
		if inverse {
			s.level = b.top + reductionDepth + 1 + i
		}
		if low < width && size > 0 {
			s.low, s.high, s.cyclic = low, min(low+size, width), low+size >= width
		}
		stages[i], low = s, low+size
		logCommon += math.Log2(float64(p.primes[s.level]) / s.scale)
	}
	for i := range stages {
		stages[i].scale *= math.Exp2(logCommon / float64(len(stages)))
	}
	if inverse {
		slices.Reverse(stages)
		first := &stages[0]
		first.cyclic, first.period, first.slots, first.radix = true, period, p.Slots(), b.spec.Radix
		first.span = min(p.Slots(), max(period, leastSparse*period>>(first.high-first.low)))
	}
	return stages
}

// babySteps returns how many diagonals share a giant step, which costs about three baby steps.
func babySteps(diagonals int) int {
	giants := int(math.Ceil(math.Sqrt(float64(diagonals) / 3)))
	return (diagonals + giants - 1) / giants
}

// linearMap returns the stage's diagonals. Its butterflies reach both ways, but it rotates one way
// only, which saves a key and leaves the result shifted. The inverse goes the other way and undoes
// the shift: between the two the slots are one place off, which only permutes the coefficients.
func (s stage) linearMap() *LinearMap {
	radix, width, stride := 1<<(s.high-s.low), 1<<s.high, 1<<s.low
	count, sign, shift := 2*radix-1, -1, 1
	if s.cyclic {
		count = radix
	}
	if s.inverse {
		sign, shift = 1, 1-stride
	}
	m, babies := &LinearMap{Width: width, Period: width, Count: 1}, babySteps(count)
	if s.period > 0 {
		m.fromSparse, m.Block, m.Window, m.Radix, stride = true, s.span, s.slots, s.radix, s.period/radix
		count, babies = s.span/stride, mostSparse
	}
	for k := range count {
		m.Diagonals = append(m.Diagonals, Diagonal{
			Giant: sign * (k - k%babies) * stride, Baby: sign * (k % babies) * stride,
			complexValues: func(dst []complex128) { s.diagonal(dst, sign*(k-radix+1), shift) },
		})
	}
	return m
}

// diagonal sets dst[i] to the entry in row i+shift whose column lies the given number of strides on.
func (s stage) diagonal(dst []complex128, strides, shift int) {
	size, order := s.high-s.low, 4<<s.high
	// exponent is 5^slot, for the slot that the entry leads to or, in the inverse, from.
	exponent, slot := 1, shift
	if s.inverse {
		slot += strides << s.low
	}
	for range slot & (len(dst) - 1) {
		exponent = 5 * exponent & (order - 1)
	}
	for i := range dst {
		row := (i + shift) & (len(dst) - 1) >> s.low
		column := row + strides
		if s.cyclic {
			column &= 1<<size - 1
		}
		if 0 <= column && column < 1<<size {
			power := reverse(column, size)
			if s.inverse {
				power = -reverse(row, size)
			}
			dst[i] = cmplx.Rect(1, 2*math.Pi*float64(exponent*power&(order-1))/float64(order))
		}
		exponent = 5 * exponent & (order - 1)
	}
}

func (p *Params) planStage(s stage, b *basis, ahead bool) *Linear {
	return p.planLinear(s.linearMap(), b, p.last(b), s.scale, ahead, batchWords)
}

// newStages returns the stages that a period adds to those of the periods listed before it.
func (b *Bootstrapper) newStages(period int) []stage {
	var known []stage
	for _, other := range b.spec.Periods {
		stages := slices.Concat(b.stages(false, other), b.stages(true, other))
		if other == period {
			return slices.DeleteFunc(stages, func(s stage) bool { return slices.Contains(known, s) })
		}
		known = append(known, stages...)
	}
	return nil
}

// EncodedBytes returns the memory of a period's matrices, encoded ahead. What several periods share
// counts for the first of them.
func (b *Bootstrapper) EncodedBytes(period int) int64 {
	var words int64
	for _, s := range b.newStages(period) {
		for _, bt := range b.p.planStage(s, b.p.chain[s.level], true).batches {
			words += int64(bt.words)
		}
	}
	return 8 * words
}

// under returns a view of a map that is encoded ahead, for a part of its basis with the same last prime.
func (l *Linear) under(b *basis) *Linear {
	view := *l
	view.basis, view.primes, view.batches = b, b.primes, slices.Clone(l.batches)
	if l.extended() {
		view.primes = b.extended
	}
	for i, bt := range l.batches {
		kept := make(encodedBatch, len(bt.diagonals))
		for g, limbs := range bt.diagonals {
			for _, prime := range view.primes {
				kept[g] = append(kept[g], limbs[slices.Index(l.primes, prime)])
			}
		}
		view.batches[i].diagonals = kept
	}
	return &view
}

// transform applies one or more stages. The scales of the results mean nothing.
func (e *Evaluator) transform(ctx context.Context, b *Bootstrapper, stages []stage, a *Ciphertext) (*Ciphertext, error) {
	x := a
	for _, s := range stages {
		l := b.encoded[s]
		if l != nil {
			l = l.under(x.basis)
		} else {
			l = e.stageOnDemand(b, s, x.basis)
		}
		for _, g := range l.groups {
			e.matrixWords += int64(l.halves * e.p.groupWords(l.primes, len(g.diagonals), l.m.Width))
		}
		out, err := e.Linear(ctx, l, []*Ciphertext{x})
		if x != a {
			e.Release(x)
		}
		if err != nil {
			return nil, err
		}
		x = out[0]
	}
	return x, nil
}

// toCoefficients returns a ciphertext under the first prime whose coefficients are factor times the
// slots of a, with that prime over the ratio for a slot at the ceiling. The real parts fill one half
// of the coefficients, and the imaginary parts the other.
func (e *Evaluator) toCoefficients(ctx context.Context, b *Bootstrapper, a *Ciphertext, period int, factor, ceiling float64) (*Ciphertext, error) {
	multiple := e.expand(&expression{terms: []term{{a, factor}}}, a.basis, a.scale)
	defer e.p.free(multiple[:]...)
	stages := b.stages(false, period)
	for i := range stages {
		stages[i].scale *= math.Pow(usualCeiling/ceiling, 1/float64(len(stages)))
	}
	return e.transform(ctx, b, stages, &Ciphertext{pair: multiple, basis: a.basis})
}

// toSlots returns, for the half of a's coefficients that came from real parts, the slots (t - 1/4)/reach,
// where t is a coefficient over the first prime. It drops the other half.
func (e *Evaluator) toSlots(ctx context.Context, b *Bootstrapper, a *Ciphertext, period int) (*Ciphertext, error) {
	x, err := e.transform(ctx, b, b.stages(true, period), a)
	if err != nil {
		return nil, err
	}
	defer e.Release(x)
	x.scale = b.spec.Scale
	mirror := &Ciphertext{basis: x.basis, scale: x.scale}
	if mirror.pair, err = e.change(x.pair, x.basis, Conjugate); err != nil {
		return nil, err
	}
	defer e.Release(mirror)
	sum := e.expand(&expression{terms: []term{{x, 1}, {mirror, 1}}, constant: -0.25 / b.spec.reach()}, x.basis, x.scale)
	return &Ciphertext{pair: sum, basis: x.basis, scale: x.scale}, nil
}
