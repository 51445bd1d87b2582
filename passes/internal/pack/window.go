package pack

import (
	"slices"

	"github.com/hecc/hecc/passes/internal/cost"
)

// A short tensor repeats round the ring, and a map with a periodic result does the same work on every
// repeat. A windowed layout instead gives each repeat of the argument, its window, one block of the
// result's elements. That divides the diagonals by the number of windows. The sums of blocks leave
// those elements at the start of each window, and partial sums in the other slots.

// toleratesPartialSums reports whether a class may hold anything in its idle slots. The client must not
// see partial sums, and they could take a series off its interval. Maps multiply them by zero.
func (c class) toleratesPartialSums() bool {
	return !c.hasResult && !slices.ContainsFunc(c.members, func(n *node) bool { return n.kind == cost.Series || n.kind == cost.Sine || n.isGuard() })
}

// windowed returns l cut into blocks, for the two greatest numbers of windows that fit.
func (l *layout) windowed(window, slots int) (layouts []*layout) {
	if l.count > 1 || l.repeat > 1 {
		return nil
	}
	for windows := min(slots/window, l.period); windows > 1 && len(layouts) < 2 && l.period/windows < window; windows /= 2 {
		cut := &layout{repeat: 1, period: windows * window, count: 1, block: l.period / windows, window: window}
		for _, slot := range l.slot {
			cut.slot = append(cut.slot, slot/int32(cut.block)*int32(window)+slot%int32(cut.block))
		}
		layouts = append(layouts, cut)
	}
	return layouts
}

func usesWindows(packings []*packing) bool {
	return slices.ContainsFunc(packings, func(p *packing) bool { return p.layout.window > 0 })
}
