package passes

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/hecc/hecc/ir"
	"github.com/hecc/hecc/passes/internal/cost"
	"github.com/hecc/hecc/passes/internal/footprint"
	"github.com/hecc/hecc/passes/internal/pack"
	"github.com/hecc/hecc/passes/internal/plan"
	"github.com/hecc/hecc/passes/internal/schedule"
	"github.com/hecc/hecc/runtime/hint"
)

// tightRings is what has been found of the rings that were too large for the memory budget, or whose keys were.
type tightRings struct {
	// prices includes the delay, and is infinite for a ring that does not fit at all.
	prices map[int]float64
	least  *schedule.TooSmall
	// fewest is the refusal of the ring with the smallest keys.
	fewest manyKeys
}

// note takes the outcome of a schedule. It reports whether that changes the price of its ring.
func (t *tightRings) note(l lowered, memory *schedule.Result, failure error) bool {
	// The price already holds the encoding that any ordinary budget would cause.
	price, delay := math.Inf(1), 0.0
	if failure == nil {
		delay = memory.ExtraSeconds - l.choice.Chain.EncodingCharges(cost.Outline(l.circuit))
	}
	many, isMany := errors.AsType[manyKeys](failure)
	switch small, isSmall := errors.AsType[*schedule.TooSmall](failure); {
	case isMany:
		if t.fewest.least == 0 || many.least < t.fewest.least {
			t.fewest = many
		}
	case isSmall:
		if t.least == nil || small.Least < t.least.Least {
			t.least = small
		}
	case failure != nil || delay <= cost.BearableDelay*l.choice.Price:
		return false
	default:
		price = l.choice.Price + delay
	}
	if _, known := t.prices[l.logN()]; known {
		return false
	}
	t.prices[l.logN()] = price
	return true
}

// explain makes a refusal of the budget name the least that any ring needs.
func (t *tightRings) explain(failure error) error {
	if is[*schedule.TooSmall](failure) {
		return t.least
	} else if is[manyKeys](failure) {
		return t.fewest
	}
	return failure
}

// offer is what a ring has for a program. It has no plan if it cannot meet the noise budget, and then
// gives the least noise that it can.
type offer struct {
	layouts *pack.Layouts
	plan    *plan.Plan
	noise   float64
}

// hopeKey names a ring, and says whether a bootstrap in it could pay. Most of a plan's time goes to those.
type hopeKey struct {
	logN       int
	bootstraps bool
}

// rings prices a program in each ring, at most once. Offers hold no weights, so all are kept.
type rings struct {
	*approximated
	tight *tightRings
	graph func() (pack.Graph, error)
	// hopes holds what each ring would offer if the maps were free.
	hopes  map[hopeKey]offer
	offers map[int]offer
}

func (a asked) packOptions() pack.Options {
	return pack.Options{
		Inputs: a.domains.Inputs, Encrypted: a.domains.Encrypted, Judge: a.judge, MaxPeriod: a.options.maxPeriod, Batch: a.options.Batch,
		Budget: a.budget(), MostDiagonals: a.mostDiagonals,
	}
}

func newRings(ctx context.Context, a *approximated, tight *tightRings) *rings {
	graph := sync.OnceValues(func() (pack.Graph, error) { return pack.NewGraph(ctx, a.series, a.packOptions()) })
	return &rings{approximated: a, tight: tight, graph: graph, hopes: map[hopeKey]offer{}, offers: map[int]offer{}}
}

// best returns the offer of the cheapest ring, or refuses the tolerance.
func (r *rings) best(ctx context.Context) (offer, error) {
	logN, leastNoise, err := r.cheapest(ctx)
	if err != nil {
		return offer{}, err
	}
	if logN != 0 {
		if best, err := r.offer(ctx, logN); err != nil || best.plan != nil {
			return best, err
		}
	}
	return offer{}, r.tooNoisy(leastNoise)
}

// cheapest returns the log N of the ring to take, or 0 and the least noise of any.
func (r *rings) cheapest(ctx context.Context) (best int, leastNoise float64, err error) {
	graph, err := r.graph()
	if err != nil {
		return 0, 0, err
	}
	bestPrice, leastNoise := math.Inf(1), math.Inf(1)
	var tooLarge *plan.Plan
	for _, logN := range graph.Rings() {
		// Packing is slow, so ask first whether the ring would do at all.
		price, isTight := r.tight.prices[logN]
		hope, err := r.hope(ctx, hopeKey{logN, logN >= plan.MinBootstrapLogN && (isTight || cost.LeastBootstrap(logN) < bestPrice)})
		if err != nil {
			return 0, 0, err
		}
		if isTight {
			if tooLarge = hope.plan; price < bestPrice {
				best, bestPrice = logN, price
			}
			continue
		}
		if hope.plan == nil || hope.plan.Price > bestPrice {
			leastNoise = min(leastNoise, hope.noise)
			continue
		}
		// A larger ring takes less memory only if it spares bootstrapping's keys and matrices.
		if tooLarge != nil && (tooLarge.Bootstraps() == 0 || hope.plan.Bootstraps() > 0) {
			continue
		}
		offer, err := r.offer(ctx, logN)
		if is[footprint.TooLarge](err) && (best != 0 || logN < slices.Max(graph.Rings())) {
			// A larger ring has fewer diagonals.
			continue
		}
		if err != nil {
			return 0, 0, err
		}
		if leastNoise = min(leastNoise, offer.noise); offer.plan != nil && offer.plan.Price < bestPrice {
			best, bestPrice = logN, offer.plan.Price
		} else if best != 0 && len(r.tight.prices) == 0 {
			break
		}
	}
	return best, leastNoise, nil
}

func (r *rings) hope(ctx context.Context, key hopeKey) (offer, error) {
	if hope, known := r.hopes[key]; known {
		return hope, nil
	}
	graph, err := r.graph()
	if err != nil {
		return offer{}, err
	}
	choose := plan.Straight
	if key.bootstraps {
		choose = plan.Choose
	}
	chosen, noise, err := choose(ctx, graph.IdealOutline(), key.logN, r.noiseBudget())
	r.hopes[key] = offer{plan: chosen, noise: noise}
	return r.hopes[key], err
}

func (r *rings) offer(ctx context.Context, logN int) (offer, error) {
	if known, isKnown := r.offers[logN]; isKnown {
		return known, nil
	}
	// Only a rehearsal can tell how large the partial sums in windows are, and a bootstrap must know the
	// range of every slot.
	made, err := r.lay(ctx, logN, r.caution == 1 && logN < plan.MinBootstrapLogN)
	if err == nil && made.plan == nil && made.layouts.UsesWindows() {
		made, err = r.lay(ctx, logN, false)
	}
	r.offers[logN] = made
	return made, err
}

func (r *rings) lay(ctx context.Context, logN int, windows bool) (made offer, err error) {
	graph, err := r.graph()
	if err != nil {
		return made, err
	}
	if made.layouts, err = graph.Lay(ctx, logN, windows); err != nil {
		return made, err
	}
	if made.plan, made.noise, err = plan.Choose(ctx, made.layouts.Outline(), logN, r.noiseBudget()); made.plan != nil {
		err = made.layouts.Tune(ctx, made.plan)
	}
	return made, err
}

// tooNoisy refuses the tolerance, given the least noise that can be had.
func (r *rings) tooNoisy(leastNoise float64) error {
	graph, err := r.graph()
	if err != nil {
		return err
	}
	best := "no 128-bit parameters are precise enough"
	if !math.IsInf(leastNoise, 1) && !math.IsNaN(leastNoise) {
		best = fmt.Sprintf("with the noise of encryption the best that can be had is about %.2g", leastNoise/r.noiseBudget()*r.options.Tolerance)
	}
	noisiest := graph.Noisiest()
	cause := fmt.Errorf("a tolerance of %g cannot be met: %s\n  node %v amplifies the noise most", r.options.Tolerance, best, noisiest)
	return &ir.Error{Origin: noisiest, Err: hint.Add(cause, "raise --tolerance")}
}
