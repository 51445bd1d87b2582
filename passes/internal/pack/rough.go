package pack

import (
	"math"
	"math/bits"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/cost"
	"github.com/hecc/hecc/passes/internal/sparse"
)

// roughOutline gives each tensor the fewest slots, and each map a diagonal for each term of its longest row.
func (g *graph) roughOutline(logN int) (ops []cost.Op, values []*tensor.Value) {
	ops, slots := g.outline(nil), g.slotsOfSample(logN)
	for i, n := range g.nodes {
		op := &ops[i]
		op.Period, op.Count = min(1<<bits.Len(uint(n.size()-1)), slots), (n.size()+slots-1)/slots
		if n.kind == cost.Linear {
			op.Steps = n.roughSteps(op.Period, op.Count)
		}
		*op = op.Interleave(g.lanes())
		if series := g.Series[n.value]; n.kind == cost.Series && series.Twin != nil {
			op.Twin, op.SineGain = new(*op), ops[op.Args[0]].Gain/(2*math.Pi*cost.HalfCircle)
			op.Twin.Depth, op.Twin.SquareGain = bits.Len(uint(len(series.Twin.Coefficients)-1)), series.Twin.SquareGain
			op.Twin.Products, op.Twin.Terms = cost.CountProducts(series.Twin.Coefficients)
		}
		values = append(values, n.value)
	}
	cost.MarkStreamed(ops)
	return ops, values
}

func (n *node) roughSteps(period, count int) cost.Steps {
	terms := 0
	for _, t := range n.terms {
		terms += sparse.LongestRow(t.matrix)
	}
	terms = max(min(terms, n.size()), 1)
	steps := int(math.Sqrt(float64(terms))) - 1
	return cost.Steps{
		Width: period, Diagonals: count * terms, Inputs: count, Rotated: count * min(steps, 1),
		Babies: count * steps, Giants: count * steps, Keys: steps + min(steps, 2),
	}
}
