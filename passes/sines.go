package passes

import (
	"context"
	"math"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/approximate"
	"github.com/hecc/hecc/passes/internal/cost"
	"github.com/hecc/hecc/passes/internal/pack"
	"github.com/hecc/hecc/passes/internal/plan"
)

// sines tells the driver whether a rough plan chose between sines and plain series.
type sines struct{ wereChosen bool }

// planRoughly returns the price of a draft's fastest plan, and the series that it has a bootstrap evaluate. Layouts take
// long to find, and are much the same either way, so it plans on rough ones.
func (a asked) planRoughly(ctx context.Context, draft *approximate.Result) (price float64, picked []*tensor.Value, err error) {
	a.sines.wereChosen = a.sines.wereChosen || draft.IsExact
	graph, err := pack.NewGraph(ctx, draft, a.packOptions())
	if err != nil {
		return 0, nil, err
	}
	choose := a.planInAnyRing
	if a.like() != nil {
		choose = a.planUnderClients
	}
	best, values, err := choose(ctx, graph)
	if err != nil {
		return 0, nil, err
	}
	if best == nil {
		return math.Inf(1), nil, nil
	}
	for _, place := range best.Sines() {
		if draft.Series[values[place]] != nil {
			picked, a.sines.wereChosen = append(picked, values[place]), true
		}
	}
	return best.Price, picked, nil
}

func (a asked) planInAnyRing(ctx context.Context, graph pack.Graph) (best *plan.Plan, values []*tensor.Value, err error) {
	for _, logN := range graph.Rings() {
		if best != nil && best.Price < cost.LeastBootstrap(max(logN, plan.MinBootstrapLogN)) {
			break
		}
		var ops []cost.Op
		ops, values = graph.RoughOutline(logN)
		offered, _, err := plan.Choose(ctx, ops, logN, a.noiseBudget())
		if err != nil {
			return nil, nil, err
		}
		if offered != nil && (best == nil || offered.Price < best.Price) {
			best = offered
		}
	}
	return best, values, nil
}

// planUnderClients leaves their keys out of account, and takes every bootstrap to have their longest period.
func (a asked) planUnderClients(ctx context.Context, graph pack.Graph) (*plan.Plan, []*tensor.Value, error) {
	old := a.like()
	ops, values := graph.RoughOutline(old.Parameters.LogN)
	for i := range ops {
		ops[i].Period = slices.Max(old.Parameters.Bootstrap.Periods)
	}
	lowest := func(place, wanted int) int {
		if ops[place].Kind == cost.Input && wanted > old.Encrypted()[place].Level {
			return math.MaxInt32
		}
		return wanted
	}
	best, err := plan.Under(ctx, ops, cost.NewChain(old.Parameters), a.noiseBudget(), lowest, func(cost.Op) bool { return true })
	return best, values, err
}
