package pack

import (
	"math"
	"slices"

	"github.com/hecc/hecc/passes/internal/cost"
	"gonum.org/v1/gonum/floats"
)

// highestSlot bounds a lift. Beyond it the rounding of the next map's weights would outweigh what it saves.
const highestSlot = 64

// liftSeries scales up each series whose products matter most where they are small, as those of a Softmax do, until their
// rounding is no worse than the series' own. Only products and maps read them, so no other slot changes.
func (g *graph) liftSeries() {
	readers := map[*node][]*node{}
	for _, n := range g.nodes {
		for _, arg := range n.args {
			readers[arg] = append(readers[arg], n)
		}
	}
	isLiftable := map[*node]bool{}
	for _, n := range slices.Backward(g.nodes) {
		isLiftable[n] = !n.isFuse && !n.isGuard() && !n.isResult &&
			!slices.ContainsFunc(readers[n], func(r *node) bool { return r.kind != cost.Product || !isLiftable[r] })
	}
	isFree := func(n *node) bool { return n.kind == cost.Series && isLiftable[n] && n.shift[0] == 0 }
	for _, series := range g.nodes {
		if !isFree(series) || g.IsExact {
			continue
		}
		// powers says how often each product holds the series. Those that hold a later one too are left to that.
		powers, isLeft := map[*node]float64{series: 1}, map[*node]bool{}
		wanted, allowed, own := 1.0, math.Inf(1), g.gain(series)
		for _, n := range g.nodes[series.place+1:] {
			for _, arg := range n.args {
				if powers[arg] > 0 {
					powers[n] += powers[arg]
				}
				isLeft[n] = isLeft[n] || isLeft[arg] || arg.place > series.place && isFree(arg)
			}
			if powers[n] > 0 && !isLeft[n] {
				wanted = max(wanted, math.Pow(g.gain(n)/own, 1/powers[n]))
				allowed = min(allowed, math.Pow(highestSlot/n.slotRange(), 1/powers[n]))
			}
		}
		if lift := min(wanted, allowed); lift > 0 && !math.IsInf(lift, 0) {
			for n, power := range powers {
				floats.Scale(math.Pow(lift, -power), n.scale)
				n.idle *= math.Pow(lift, power)
			}
		}
	}
}
