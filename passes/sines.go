package passes

import (
	"context"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/approximate"
	"github.com/hecc/hecc/passes/internal/cost"
	"github.com/hecc/hecc/passes/internal/pack"
	"github.com/hecc/hecc/passes/internal/plan"
)

// sines tells the driver whether an attempt had a bootstrap evaluate any function that a plain series could.
type sines struct{ werePicked bool }

// pickSines returns the series of a draft that the fastest plan has a bootstrap evaluate. Layouts take long to find,
// and are the same either way, so it plans on rough ones.
func (a asked) pickSines(ctx context.Context, draft *approximate.Result) (picked []*tensor.Value, err error) {
	graph, err := pack.NewGraph(ctx, draft, a.packOptions())
	if err != nil {
		return nil, err
	}
	var best *plan.Plan
	var values []*tensor.Value
	for _, logN := range graph.Rings() {
		if best != nil && best.Price < cost.LeastBootstrap(max(logN, plan.MinBootstrapLogN)) {
			break
		}
		var ops []cost.Op
		ops, values = graph.RoughOutline(logN)
		offered, _, err := plan.Choose(ctx, ops, logN, a.noiseBudget())
		if err != nil {
			return nil, err
		}
		if offered != nil && (best == nil || offered.Price < best.Price) {
			best = offered
		}
	}
	if best == nil {
		return nil, nil
	}
	for _, place := range best.Sines() {
		if draft.Series[values[place]] != nil {
			picked, a.sines.werePicked = append(picked, values[place]), true
		}
	}
	return picked, nil
}
