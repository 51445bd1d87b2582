package pack

import (
	"slices"

	"github.com/hecc/hecc/passes/internal/sparse"
	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/stencil"
)

// mostSpelled is the most numbers on a map's diagonals that are written out, for the sake of a reader of the IR.
const mostSpelled = 256

// fill gives the map its weights, with the codings of the nodes on both sides folded in.
func (l *lowering) fill() *runtime.LinearMap {
	m, n := l.shape(), l.node
	m.Diagonals = slices.Clone(m.Diagonals)
	bias := slices.Clone(n.bias)
	for k, t := range n.terms {
		factors, offsets := make([]float64, t.matrix.Columns), make([]float64, t.matrix.Columns)
		for column := range factors {
			factors[column], offsets[column] = t.stored(column)
		}
		if sparse.MulAdd(l.ctx, t.matrix, bias, offsets) != nil {
			return m
		}
		if l.isUnfolded {
			l.fillUnfolded(m.Diagonals, factors)
			continue
		}
		matrix, err := l.onSlots(k, factors)
		if err != nil {
			return m
		}
		m.Terms = append(m.Terms, stencil.Term{First: l.first[k], Period: l.from[k].period, Matrix: matrix})
	}
	if !l.isUnfolded && len(m.Diagonals)*m.Width <= mostSpelled {
		m.Spell()
		m.Terms = nil
	}
	slots := slices.Repeat([]float64{n.idle}, l.to.count*l.to.period)
	for row, first := range l.to.slot {
		for r := range l.to.repeat {
			slots[int(first)+r] = (bias[row] - n.shift[row]) / n.scale[row]
		}
	}
	for vector := range slices.Chunk(slots, l.to.period) {
		m.Bias = append(m.Bias, runtime.Vector{Values: vector})
	}
	return m
}

// onSlots returns term k as a matrix from slots to slots, given what each of its columns is times its slot.
func (l *lowering) onSlots(k int, factors []float64) (_ *stencil.Matrix, err error) {
	t, from := l.node.terms[k], l.from[k]
	matrix, slots := t.matrix, l.columnSlots(k)
	if !t.picksNoneTwice() {
		view := sparse.Selection(t.index, 0, t.node.size())
		view.Weight = factors
		if matrix, err = sparse.MultiplyContext(l.ctx, matrix, view); err != nil {
			return nil, err
		}
		slots, factors = from.slot, slices.Repeat([]float64{1}, len(from.slot))
	}
	rows := l.to.picking(l.to.slot, func(row int) float64 { return 1 / l.node.scale[row] })
	s := sparse.Rearrange(sparse.Stencil(matrix), rows, from.picking(slots, func(column int) float64 { return factors[column] }))
	if repeat := int64(from.repeat); repeat > 1 {
		// Each slot reads only the repeat that matches it.
		for _, keys := range [][]int64{s.Rows.Keys, s.Columns.Keys} {
			for slot, key := range keys {
				if key != stencil.None {
					keys[slot] = key*repeat + int64(slot)&(repeat-1)
				}
			}
		}
		s.Taps.Keys = slices.Clone(s.Taps.Keys)
		for tap := range s.Taps.Keys {
			s.Taps.Keys[tap] *= repeat
		}
	}
	return s, nil
}

// picking leads from each slot of the layout to the item that starts at one of the given slots.
func (l *layout) picking(slots []int32, factor func(item int) float64) *sparse.Picking {
	p := sparse.NewPicking(l.count * l.period)
	for item, first := range slots {
		for slot := int(first); slot < int(first)+l.repeat; slot++ {
			p.Sources[slot], p.Factors[slot] = int32(item), factor(item)
		}
	}
	return p
}
