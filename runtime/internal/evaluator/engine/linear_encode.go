package engine

import (
	"math/bits"
	"slices"

	"github.com/hecc/hecc/runtime/internal/common/parallel"
	"github.com/hecc/hecc/runtime/internal/evaluator/kernel"
)

// batchWords bounds the sums of one batch, and its diagonals if they are encoded on demand.
const batchWords = 256 << 20 / 8

// Linear is a linear map ready for evaluation. It is safe for concurrent use.
type Linear struct {
	p     *Params
	m     LinearMap
	basis *basis
	// primes is the basis, extended if a baby step rotates.
	primes []int
	// halves is how many halves of a diagonal's limb differ: 2 if it is complex, and else 1.
	halves            int
	inScale, outScale float64

	arguments int
	// stops lists the arguments that are rotated on a baby step's detour. They count on from the others.
	stops   []baby
	groups  []group
	batches []batch
	sums    [][]int
	// bias[out] has the first half of each limb, if it is encoded ahead.
	bias []poly
}

// batch is the groups that one sweep over the baby steps serves: groups[first:end].
type batch struct {
	first, end int
	babies     []baby
	// terms[g][t] is the index in babies of diagonal t of the batch's group g.
	terms [][]int
	words int
	// diagonals is nil unless they are encoded ahead.
	diagonals encodedBatch
}

// encodedBatch has a matrix for each group of a batch, each working prime and each distinct half.
type encodedBatch [][][2]kernel.Matrix

// NewLinear prepares a map. If ahead it encodes the diagonals now, on the given number of cores.
// Otherwise each evaluation encodes them, a bounded batch at a time.
func NewLinear(p *Params, m *LinearMap, ahead bool, threads int) *Linear {
	l := p.planLinear(m, m.basis(p), p.Scale(m.Level), p.Scale(m.Level-1), ahead, batchWords)
	if ahead {
		l.encodeAhead(parallel.NewTeam(threads))
	}
	return l
}

// planLinear plans a map from ciphertexts under any basis and at any scale to any other scale.
// Either all its diagonals are complex, or none.
func (p *Params) planLinear(m *LinearMap, b *basis, inScale, outScale float64, ahead bool, budget int) *Linear {
	l := &Linear{p: p, m: *m, basis: b, primes: m.workingPrimes(p, b), halves: 1, inScale: inScale, outScale: outScale}
	for _, d := range m.Diagonals {
		l.arguments = max(l.arguments, d.In+1)
		if d.complexValues != nil {
			l.halves = 2
		}
	}
	limit := len(m.Diagonals)
	if !ahead {
		limit = budget / (l.halves * p.groupWords(l.primes, 1, m.Width))
	}
	l.groups, l.sums = m.groups(p, limit), m.blockSums()
	sumWords := 2 * len(l.primes) * p.n()
	var index map[baby]int
	stops := map[baby]int{}
	for g, group := range l.groups {
		words := l.halves * p.groupWords(l.primes, len(group.diagonals), m.Width)
		last := len(l.batches) - 1
		if g == 0 || (g+1-l.batches[last].first)*sumWords > budget || !ahead && l.batches[last].words+words > budget {
			l.batches, index, last = append(l.batches, batch{first: g}), map[baby]int{}, last+1
		}
		bt := &l.batches[last]
		terms := make([]int, len(group.diagonals))
		for t, d := range group.diagonals {
			step := l.lastHop(baby{m.Diagonals[d].In, p.step(m.Diagonals[d].Baby)}, stops)
			if _, ok := index[step]; !ok {
				index[step], bt.babies = len(bt.babies), append(bt.babies, step)
			}
			terms[t] = index[step]
		}
		bt.end, bt.terms, bt.words = g+1, append(bt.terms, terms), bt.words+words
	}
	return l
}

// lastHop returns what is left of a baby step after the stops on its way, which it numbers as it first meets them.
func (l *Linear) lastHop(b baby, stops map[baby]int) baby {
	last := baby{in: b.in}
	for _, hop := range l.m.hops(b.step) {
		if last.step != 0 {
			if _, known := stops[last]; !known {
				stops[last], l.stops = l.arguments+len(l.stops), append(l.stops, last)
			}
			last.in = stops[last]
		}
		last.step = hop
	}
	return last
}

func (l *Linear) encodeAhead(team *parallel.Team) {
	coders := make([]*encoder, team.Size())
	for i := range l.batches {
		bt := &l.batches[i]
		bt.diagonals = l.encode(team, coders, bt, NewWords(bt.words))
	}
	l.bias = make([]poly, len(l.m.Bias))
	team.For(len(l.bias), func(_, out int) {
		l.bias[out] = make(poly, len(l.p.primes))
		for _, i := range l.basis.lower().primes {
			l.bias[out][i] = make([]uint64, l.p.Slots())
		}
		l.encodeBias(l.bias[out], out)
	})
	l.m.Diagonals, l.m.Bias = nil, nil
}

// encodeBias fills the first half of each of dst's limbs.
func (l *Linear) encodeBias(dst poly, out int) {
	coder := l.p.newEncoder(l.m.Period, false)
	l.m.Bias[out](coder.real)
	coder.load(0, l.outScale)
	for _, i := range l.basis.lower().primes {
		coder.fullHalf(dst[i][:l.p.Slots()], l.p.modulus(i), 0)
	}
}

// encode lays a batch's diagonals out in words, each moved against its giant step. It keeps each worker's
// encoder in coders, since a new one for each small batch would be as much garbage as the batch.
func (l *Linear) encode(team *parallel.Team, coders []*encoder, bt *batch, words []uint64) encodedBatch {
	p, groups, width := l.p, l.groups[bt.first:bt.end], storedWidth(l.m.Width)
	repeat := bits.TrailingZeros(uint(p.Slots() / width))
	encoded, starts := make(encodedBatch, len(groups)), make([]int, len(groups)+1)
	for g, group := range groups {
		rows := len(group.diagonals)
		encoded[g], starts[g+1] = make([][2]kernel.Matrix, len(l.primes)), starts[g]+rows
		for j, i := range l.primes {
			for half := range l.halves {
				size := kernel.MatrixWords(p.primes[i], rows, width)
				encoded[g][j][half], words = p.modulus(i).NewMatrix(words[:size], rows, repeat), words[size:]
			}
		}
	}
	scale := l.outScale * p.last(l.basis) / l.inScale
	// A task takes a run of rows, because neighbouring rows share cache lines.
	const run = 4
	total := starts[len(groups)]
	team.For((total+run-1)/run, func(worker, task int) {
		if c := coders[worker]; c == nil || len(c.real)+len(c.complex) != l.m.Width || (c.complex != nil) != (l.halves == 2) {
			coders[worker] = p.newEncoder(l.m.Width, l.halves == 2)
		}
		coder, limb := coders[worker], p.newLimb()
		defer p.limbs.put(limb)
		for k := task * run; k < min(total, (task+1)*run); k++ {
			g, _ := slices.BinarySearch(starts[1:], k+1)
			row := k - starts[g]
			coder.loadDiagonal(&l.m.Diagonals[groups[g].diagonals[row]], scale)
			for j, i := range l.primes {
				for half := range l.halves {
					coder.half(limb[:width], p.modulus(i), half)
					encoded[g][j][half].SetRow(row, limb[:width])
				}
			}
		}
	})
	return encoded
}

func (c *encoder) loadDiagonal(d *Diagonal, scale float64) {
	clear(c.real)
	clear(c.complex)
	if c.real != nil {
		d.Values(c.real)
	} else {
		d.complexValues(c.complex)
	}
	c.load(d.Giant, scale)
}
