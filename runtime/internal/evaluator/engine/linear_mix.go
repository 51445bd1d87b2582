package engine

import (
	"slices"

	"github.com/hecc/hecc/runtime/internal/evaluator/kernel"
)

// Where each sample has one slot of every ciphertext, a map is a matrix of constants times its arguments.

// families sorts a batch's groups by the arguments that they read. It returns nil unless the diagonals are constants, and most
// groups have enough kin for a blocked product to pay.
func (l *Linear) families(bt *batch) (families [][]int) {
	if l.m.Width != 1 || l.halves != 1 || l.extended() {
		return nil
	}
	order := make([]int, len(bt.terms))
	for g := range order {
		order[g] = g
	}
	slices.SortStableFunc(order, func(a, b int) int { return slices.Compare(bt.terms[a], bt.terms[b]) })
	for k, g := range order {
		if k == 0 || !slices.Equal(bt.terms[g], bt.terms[order[k-1]]) {
			families = append(families, nil)
		}
		families[len(families)-1] = append(families[len(families)-1], g)
	}
	if len(families)*kernel.MixRows > len(order) {
		return nil
	}
	return families
}

// mix computes the columns [from, to) of both halves of every inner sum modulo working prime j.
func (s *sweep) mix(w *worker, sources []source, j, from, to int) {
	p, i := s.l.p, s.l.primes[j]
	for _, family := range s.families {
		matrices := make([]*kernel.Matrix, len(family))
		for r, g := range family {
			matrices[r] = &s.diagonals[g][j][0]
		}
		mix := p.modulus(i).NewMix(matrices)
		scratch := p.newTiles(mix.ScratchWords())
		for row := range tileRows {
			c, half := row%2, row/2*p.Slots()
			w.x, w.y = w.x[:0], w.y[:0]
			for _, k := range s.batch.terms[family[0]] {
				w.x = append(w.x, sources[s.batch.babies[k].in].raised[c][half+from:half+to])
			}
			for _, g := range family {
				w.y = append(w.y, s.inner[g][c][i][half+from:half+to])
			}
			mix.Apply(w.y, w.x, scratch)
		}
		p.tiles.put(scratch)
	}
}
