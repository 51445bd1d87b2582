package pack

import (
	"slices"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/cost"
	"github.com/hecc/hecc/passes/internal/sparse"
	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/coding"
)

// The client can unfold an input that only one map reads: it puts a copy of an element under each
// weight that meets it. The map then takes no baby or giant step, and the request may be larger.

// Unfolding lets a request grow to this many slots at most, for the sake of networks slower than the cost model's.
const maxUnfoldedSlots = 1 << 14

// unfoldable returns the most entries in a row of each map whose input the client could unfold.
func (g *graph) unfoldable() map[*node]int {
	readers := map[*node]int{}
	for _, n := range g.nodes {
		for _, source := range n.sources() {
			readers[source]++
		}
	}
	longest := map[*node]int{}
	for _, n := range g.nodes {
		if len(n.terms) != 1 {
			continue
		}
		t := n.terms[0]
		if !t.node.followsReaders() || readers[t.node] > 1 {
			continue
		}
		columns, read := make([]bool, t.matrix.Columns), make([]bool, t.node.size())
		sparse.Read(t.matrix, nil, columns)
		for column, isRead := range columns {
			read[t.source(column)] = read[t.source(column)] || isRead
		}
		if !slices.Contains(read, false) {
			longest[n] = sparse.LongestRow(t.matrix)
		}
	}
	return longest
}

// followsReaders reports whether the node is an input whose layout may follow the map that reads it. How trees read their
// digits depends on their splits, which the client must not learn.
func (n *node) followsReaders() bool {
	code, isCode := n.value.Op.(*tensor.Code)
	return n.kind == cost.Input && (!isCode || !slices.ContainsFunc(code.Recipe.Parts, func(part coding.Part) bool { return part.Stride > 0 }))
}

// unfoldings lists the ways to lower a map with its input unfolded. The entries of a row go to the
// blocks of one ciphertext, and then to those of the next.
func (s *search) unfoldings(n *node, to *layout) (lowerings []*lowering) {
	entries := s.unfoldable[n]
	if entries == 0 || to.window > 0 {
		return nil
	}
	most := max(maxUnfoldedSlots/(s.slots*s.lanes), (n.terms[0].node.size()+s.slots-1)/s.slots)
	for blocks := 1; blocks < 2*entries && blocks*to.period <= s.slots; blocks *= 2 {
		each := (entries + blocks - 1) / blocks
		if each*to.count > most {
			continue
		}
		l := &lowering{node: n, to: to, block: to.period, width: blocks * to.period, isUnfolded: true}
		for in := range each * to.count {
			l.diagonals = append(l.diagonals, runtime.Diagonal{Out: in / each, In: in})
		}
		l.steps = cost.CountSteps(l.shape())
		lowerings = append(lowerings, l)
	}
	return lowerings
}

// unfolded returns the ciphertext and the place that hold the operand of a row's entry, given a slot
// of that row. The ciphertext's number is also its diagonal's.
func (l *lowering) unfolded(slot, entry int) (ciphertext, place int) {
	out, place := l.to.locate(slot)
	blocks := l.width / l.to.period
	return out*len(l.diagonals)/l.to.count + entry/blocks, entry%blocks*l.to.period + place
}

// fillUnfolded puts each weight under its operand, times what that column is times its slot.
func (l *lowering) fillUnfolded(diagonals []runtime.Diagonal, factors []float64) {
	for i := range diagonals {
		diagonals[i].Values.Values = make([]float64, l.width)
	}
	for row, first := range l.to.slot {
		columns, weights := l.node.terms[0].matrix.Row(row)
		for j, column := range columns {
			for slot := int(first); slot < int(first)+l.to.repeat; slot++ {
				i, place := l.unfolded(slot, j)
				diagonals[i].Values.Values[place] = weights[j] * factors[column] / l.node.scale[row]
			}
		}
	}
}

// unfoldedInput returns the layout in which the client sends the input. It lists the copies row by row
// or entry by entry, whichever takes fewer runs.
func (l *lowering) unfoldedInput() runtime.Layout {
	t := l.node.terms[0]
	var byRow []runtime.Run
	var ofEntry [][]runtime.Run
	for r := range l.to.repeat {
		for row, first := range l.to.slot {
			columns, _ := t.matrix.Row(row)
			for j, column := range columns {
				if j == len(ofEntry) {
					ofEntry = append(ofEntry, nil)
				}
				ciphertext, place := l.unfolded(int(first)+r, j)
				element, slot := t.source(int(column)), ciphertext*l.width+place
				byRow, ofEntry[j] = extendRuns(byRow, element, slot), extendRuns(ofEntry[j], element, slot)
			}
		}
	}
	runs := slices.Concat(ofEntry...)
	if len(byRow) <= len(runs) {
		runs = byRow
	}
	return runtime.Layout{Period: l.width, Count: len(l.diagonals), Runs: runs}
}
