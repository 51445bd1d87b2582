package pack

import (
	"cmp"
	"math"
	"slices"

	"github.com/hecc/hecc/internal/lineage"
	"github.com/hecc/hecc/ir/he"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/cost"
	"github.com/hecc/hecc/passes/internal/sparse"
	"github.com/hecc/hecc/passes/internal/tail"
)

// wholeSlack is how far a whole output may be off before the client's grid takes it further.
const wholeSlack = 0.15

// setSways says of each node how far the errors of its arguments' slots can move its own.
func (g *graph) setSways() {
	for _, n := range g.nodes {
		n.sway = &he.Sway{Slopes: slices.Repeat([]float64{1}, len(n.sources()))}
		switch n.kind {
		case cost.Linear:
			n.sway.Slopes = n.rowSums()
		case cost.Product:
			n.sway.Slopes = []float64{n.args[1].slotRange(), n.args[0].slotRange()}
		case cost.Series:
			s, factor := g.Series[n.value].Sway, 1/math.Abs(n.scale[0])
			s.Slopes, s.Curve, s.Misfit, s.Inner = []float64{factor * s.Slopes[0]}, factor*s.Curve, factor*s.Misfit, factor*s.Inner
			n.sway = &s
		default:
		}
	}
	for _, output := range g.Program.Outputs {
		value, steps := tail.Split(output.Value)
		isRounded := output.Integer && !slices.ContainsFunc(steps, func(step *tensor.Value) bool { return step.Traits().IsDiscrete })
		if !isRounded && (len(steps) == 0 || !lineage.Is[*tensor.Lookup](steps[0])) {
			continue
		}
		w, largest := g.views[value], 0.0
		for e := range value.Shape.Size() {
			factor, _ := w.stored(e)
			largest = max(largest, math.Abs(factor))
		}
		w.node.sway.Slack = min(cmp.Or(w.node.sway.Slack, math.Inf(1)), wholeSlack/largest)
	}
}

// rowSums returns, for each source of a map, the greatest sum of the magnitudes by which one slot weighs its slots.
func (n *node) rowSums() (greatest []float64) {
	for _, source := range n.sources() {
		sums := make([]float64, n.size())
		for _, t := range n.terms {
			if t.node != source {
				continue
			}
			factors := make([]float64, t.matrix.Columns)
			for c := range factors {
				factor, _ := t.stored(c)
				factors[c] = math.Abs(factor)
			}
			sparse.Transform(t.matrix, math.Abs).MulAdd(sums, factors, 1)
		}
		most := 0.0
		for e, sum := range sums {
			if n.scale[e] != 0 {
				most = max(most, sum/math.Abs(n.scale[e]))
			}
		}
		greatest = append(greatest, most)
	}
	return greatest
}
