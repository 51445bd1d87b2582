// Package plan searches placements and parameters together, since each decides what the other costs.
package plan

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/hecc/hecc/passes/internal/cost"
	"github.com/hecc/hecc/passes/internal/parameters"
	"github.com/hecc/hecc/passes/internal/place"
)

const (
	// MinBootstrapLogN is the smallest ring whose modulus has room for bootstrapping.
	MinBootstrapLogN = 15
	// maxReserve is the most levels that a bootstrap's first transform takes.
	maxReserve = 3
	// maxTop is more levels than any ring holds beside a bootstrap.
	maxTop = 40
	// A plan that has less than nearMiss times the noise allowed may have a neighbour that fits.
	nearMiss = 8
	// mostRefined is how many of the cheapest plans are placed again, with care and by their own chains' prices.
	mostRefined = 5
	// The cheapest is quietened so often, each time with up to quietReach lengths of chain.
	mostQuietened, quietReach = 3, 4
)

// Plan is a way to run a program in one ring.
type Plan struct {
	*place.Placed
	*parameters.Choice
	// refinement holds the rules for a better placement of a plan that was placed by rough prices.
	refinement *place.Rules
}

type planner struct {
	ops        []cost.Op
	budget     float64
	chooser    *parameters.Chooser
	tried      [][]place.Choice
	plans      []*Plan
	leastNoise float64
}

// Choose returns the cheapest plan whose noise is within budget, with bootstraps or without. If
// there is none it returns nil, and the least noise of any plan, which is infinite if the program is
// too deep for the ring.
func Choose(ctx context.Context, ops []cost.Op, logN int, budget float64) (best *Plan, leastNoise float64, err error) {
	return choose(ctx, ops, logN, budget, logN >= MinBootstrapLogN)
}

// Straight returns the cheapest plan without a bootstrap, as Choose does.
func Straight(ctx context.Context, ops []cost.Op, logN int, budget float64) (best *Plan, leastNoise float64, err error) {
	return choose(ctx, ops, logN, budget, false)
}

func choose(ctx context.Context, ops []cost.Op, logN int, budget float64, bootstraps bool) (best *Plan, leastNoise float64, err error) {
	p := &planner{ops: ops, budget: budget, chooser: parameters.NewChooser(logN), leastNoise: math.Inf(1)}
	straight, _, err := place.Search(ctx, ops, place.Rules{Top: math.MaxInt32, Price: cost.RoughPrice})
	limit := maxTop
	if err == nil && straight != nil {
		placed := place.Expand(ops, straight)
		limit = min(limit, cost.Top(placed.Ops))
		_, _, err = p.try(ctx, straight, placed)
	}
	for _, way := range waysFor(ops, budget) {
		if way.isLastResort && len(p.plans) > 0 {
			continue
		}
		for reserve := 1; err == nil && reserve <= maxReserve && bootstraps; reserve++ {
			err = p.tryBootstraps(ctx, reserve, reserve+1, limit, way)
		}
	}
	if err == nil {
		err = p.quieten(ctx, limit)
	}
	if err == nil {
		err = p.refine(ctx)
	}
	if err != nil {
		return nil, 0, err
	}
	return p.best(), p.leastNoise, nil
}

// tryBootstraps tries every length of chain from least up to a limit, with bootstraps that take their argument at one level.
func (p *planner) tryBootstraps(ctx context.Context, reserve, least, limit int, way way) error {
	for top := least; top < limit; top++ {
		// The chain is not known until the levels are, so the first placement goes by rough prices.
		choices, _, err := place.Search(ctx, p.ops, place.Rules{Top: top, Above: cost.OwnLevels, Reserve: reserve, Price: way.price, IsHasty: true})
		if err != nil {
			return err
		}
		if choices == nil || p.wasTried(choices) {
			continue
		}
		placed := place.Expand(p.ops, choices)
		if !slices.ContainsFunc(placed.Ops, func(op cost.Op) bool { return op.Kind.Bootstraps() }) {
			return nil
		}
		plan, noise, err := p.try(ctx, choices, placed)
		// More levels leave less room for precision, unless they spare a bootstrap that needs more.
		if err != nil || noise > nearMiss*p.budget && !way.sparesPrecision {
			return err
		}
		if plan != nil {
			plan.refinement = &place.Rules{Top: cost.Top(plan.Ops), Above: cost.OwnLevels, Reserve: reserve, Price: way.refined(plan.Chain)}
		}
	}
	return nil
}

// quieten moves the noisiest bootstraps of the cheapest plan, which may leave room for more levels, for as long as that pays.
func (p *planner) quieten(ctx context.Context, limit int) error {
	var last *Plan
	for range mostQuietened {
		if len(p.plans) == 0 {
			break
		}
		best := slices.MinFunc(p.plans, byPrice)
		if best == last {
			break
		}
		top := cost.Top(best.Ops)
		for _, way := range quieter(best.Ops) {
			if err := p.tryBootstraps(ctx, best.Chain.Parameters.Bootstrap.Reserve, top, min(top+quietReach, limit), way); err != nil {
				return err
			}
		}
		last = best
	}
	return nil
}

func (p *planner) refine(ctx context.Context) error {
	slices.SortStableFunc(p.plans, byPrice)
	for _, plan := range p.plans[:min(len(p.plans), mostRefined)] {
		if plan.refinement == nil {
			continue
		}
		refined, _, err := place.Search(ctx, p.ops, *plan.refinement)
		if err == nil && refined != nil && !p.wasTried(refined) {
			_, _, err = p.try(ctx, refined, place.Expand(p.ops, refined))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func byPrice(a, b *Plan) int { return cmp.Compare(a.Price, b.Price) }

func (p *planner) wasTried(choices []place.Choice) bool {
	return slices.ContainsFunc(p.tried, func(other []place.Choice) bool { return slices.Equal(choices, other) })
}

// best returns the plan with the fewest bootstraps among those that are about as cheap as any.
func (p *planner) best() *Plan {
	if len(p.plans) == 0 {
		return nil
	}
	slices.SortStableFunc(p.plans, byPrice)
	limit := p.plans[0].Price * (1 + cost.Margin)
	cheap := slices.DeleteFunc(p.plans, func(plan *Plan) bool { return plan.Price > limit })
	return slices.MinFunc(cheap, func(a, b *Plan) int { return a.Bootstraps() - b.Bootstraps() })
}

// Bootstraps counts the ciphertexts that are bootstrapped.
func (p *Plan) Bootstraps() (count int) {
	for _, op := range p.Ops {
		if op.Kind.Bootstraps() {
			count += op.Count
		}
	}
	return count
}

// try returns the plan for a placement, if it has one, and the least noise that it can have.
func (p *planner) try(ctx context.Context, choices []place.Choice, placed *place.Placed) (*Plan, float64, error) {
	p.tried = append(p.tried, choices)
	choice, noise, err := p.chooser.Choose(ctx, placed.Ops, p.budget)
	if p.leastNoise = min(p.leastNoise, noise); choice == nil {
		return nil, noise, err
	}
	plan := &Plan{Placed: placed, Choice: choice}
	p.plans = append(p.plans, plan)
	return plan, noise, nil
}
