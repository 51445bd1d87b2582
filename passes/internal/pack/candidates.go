package pack

import (
	"cmp"
	"slices"

	"github.com/hecc/hecc/passes/internal/cost"
)

// candidates lists the layouts worth trying for a node. Equal layouts are one pointer.
func (s *search) candidates(n *node, layoutOf func(*node) *layout) []*layout {
	if n.leader() != n {
		return []*layout{layoutOf(n)}
	}
	minPeriod := 1
	if s.classes[n].hasResult {
		minPeriod = cost.MinResultPeriod
	}
	limit := max(maxSparsity*n.size(), s.slots)
	var layouts []*layout
	keep := func(l *layout) {
		at := slices.IndexFunc(s.known, l.equal)
		if at < 0 {
			at, s.known = len(s.known), append(s.known, l)
		}
		if !slices.Contains(layouts, s.known[at]) {
			layouts = append(layouts, s.known[at])
		}
	}
	propose := func(positions []int32, repeat int) {
		if positions == nil || int(slices.Max(positions)) >= limit {
			return
		}
		// Repeats that spill into more ciphertexts are never fast, but the keys of existing clients may allow nothing else.
		if l := newLayout(positions, repeat, minPeriod, s.slots); repeat == 1 || minPeriod == 1 && (l.count == 1 || s.graph.options.Like != nil) {
			keep(l)
		}
	}
	if n.positions != nil {
		l := newLayout(n.positions, 1, minPeriod, s.slots)
		if n.isRepeated {
			l.count = powerOfTwo(l.count)
		}
		keep(l)
		return layouts
	}
	shape := n.value.Shape
	if n.kind == cost.Input {
		for _, positions := range byPhase(shape, s.graph.stepsThrough(n)) {
			propose(positions, 1)
		}
		for repeat := 1; repeat <= maxRepeat; repeat *= 2 {
			for aligned := range len(shape) + 1 {
				propose(rowMajor(shape, aligned), repeat)
			}
		}
		return layouts
	}
	heaviest := slices.MaxFunc(n.terms, func(a, b term) int { return cmp.Compare(a.matrix.Entries(), b.matrix.Entries()) })
	from := layoutOf(heaviest.node)
	follower := newFollower(shape, heaviest, from)
	for _, positions := range [][]int32{rowMajor(shape, 0), follower.positions(true, limit), follower.positions(false, limit)} {
		propose(positions, 1)
		propose(positions, from.repeat)
	}
	for _, positions := range slices.Concat(s.stackedPositions(n, layoutOf), foldedPositions(n, heaviest, from, limit)) {
		propose(positions, 1)
	}
	for _, t := range n.terms {
		if same := layoutOf(t.node); t.index == nil && t.node.size() == n.size() && same.repeat == 1 {
			propose(same.slot, 1)
		}
	}
	if s.windows && s.classes[n].toleratesPartialSums() {
		for _, l := range layouts {
			for _, cut := range l.windowed(from.period, s.slots) {
				keep(cut)
			}
		}
	}
	if from.window > minPeriod {
		// The argument is idle in most of each window, so a shorter period would only add sums of noise.
		keep(newLayout(rowMajor(shape, 0), 1, from.window, s.slots))
	}
	// An unfolded input gives repeats for nothing.
	for repeat := 2; repeat <= maxRepeat && len(s.unfoldings(n, newLayout(rowMajor(shape, 0), repeat, minPeriod, s.slots))) > 0; repeat *= 2 {
		propose(rowMajor(shape, 0), repeat)
	}
	return layouts
}
