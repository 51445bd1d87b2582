package plan

import (
	"cmp"
	"context"
	"math"

	"github.com/hecc/hecc/passes/internal/cost"
	"github.com/hecc/hecc/passes/internal/parameters"
	"github.com/hecc/hecc/passes/internal/place"
	"github.com/hecc/hecc/runtime"
)

// Under returns a placement under a chain that is given: the cheapest within the noise budget, or else the quietest. It returns nil
// if there is none. lowest is as in place.Rules, and hasKeys says whether there are keys for some bootstrap.
func Under(ctx context.Context, ops []cost.Op, chain *cost.Chain, budget float64, lowest func(place, wanted int) int, hasKeys func(cost.Op) bool) (best *Plan, err error) {
	p := chain.Parameters
	rules := place.Rules{Top: p.Top(), Above: len(p.Q) - 1 - p.Top(), Lowest: lowest}
	ways := waysFor(ops, budget)
	if p.Bootstrap == nil {
		ways = ways[:1]
	} else {
		rules.Reserve = p.Bootstrap.Reserve
	}
	for _, way := range ways {
		rules.Price = func(op cost.Op, level int) float64 {
			if op.Kind.Bootstraps() && (!offers(p.Bootstrap, op.Kind) || !hasKeys(op)) {
				return math.Inf(1)
			}
			return way.dearness(op) * chain.Price(op, level)
		}
		choices, _, err := place.Search(ctx, ops, rules)
		if err != nil {
			return nil, err
		}
		if choices == nil {
			continue
		}
		placed := place.Expand(ops, choices)
		found := &Plan{Placed: placed, Choice: parameters.Rate(chain, placed.Ops)}
		if best == nil || cmp.Or(cmp.Compare(max(found.Noise, budget), max(best.Noise, budget)), byPrice(found, best)) < 0 {
			best = found
		}
	}
	return best, nil
}

// offers reports whether a chain has a kind of bootstrap.
func offers(b *runtime.BootstrapLiteral, kind cost.Kind) bool {
	return kind == cost.Sine && b.Circle || kind == cost.Bootstrap && b.Ratio >= cost.MinRatio
}
