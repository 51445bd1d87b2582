package plan

import (
	"math"
	"slices"

	"github.com/hecc/hecc/passes/internal/cost"
)

// way is a way to place bootstraps before there is a chain. Placement knows nothing of noise, so each shuns those that
// would make the chain longer.
type way struct {
	// dearness multiplies the price of an operation.
	dearness func(cost.Op) float64
	// sparesPrecision says that a chain with more levels may need fewer bits.
	sparesPrecision, isLastResort bool
}

func (w way) price(op cost.Op, level int) float64 { return w.dearness(op) * cost.RoughPrice(op, level) }

// refined prices by a chain. It still shuns what the chain is too short for.
func (w way) refined(chain *cost.Chain) func(cost.Op, int) float64 {
	if !w.sparesPrecision {
		return chain.Price
	}
	return func(op cost.Op, level int) float64 { return w.dearness(op) * chain.Price(op, level) }
}

func dearer(kind cost.Kind, times float64) func(cost.Op) float64 {
	return func(op cost.Op) float64 {
		if op.Kind == kind {
			return times
		}
		return 1
	}
}

func waysFor(ops []cost.Op, budget float64) []way {
	const slightly, muchMore = 1.1, 1000
	never := math.Inf(1)
	has := func(f func(cost.Op) bool) bool { return slices.ContainsFunc(ops, f) }
	fewest := way{dearness: dearer(cost.Bootstrap, 1)}
	// A chain that only takes sines is the shortest.
	onlySines := way{dearness: dearer(cost.Bootstrap, never)}
	quietest := way{sparesPrecision: true, isLastResort: !has(func(op cost.Op) bool { return op.Sharp }), dearness: func(op cost.Op) float64 {
		if op.Kind != cost.Bootstrap {
			return 1
		}
		return 1 + min(math.Pow(op.Gain*op.Bound()*cost.EasyDeviation/budget, 2), muchMore)
	}}
	switch {
	case has(func(op cost.Op) bool { return op.Twin != nil }):
		return []way{{dearness: dearer(cost.Sine, never)}, onlySines, {dearness: dearer(cost.Bootstrap, slightly)}, quietest}
	case !has(func(op cost.Op) bool { return op.Kind == cost.Sine }):
		return []way{fewest, quietest}
	}
	// Few values that must be exact survive a bootstrap that returns its argument.
	fewest.isLastResort, fewest.sparesPrecision = cost.IsExact(ops), true
	return []way{onlySines, fewest, quietest}
}

// quieter returns ways that shun the bootstraps that are noisier than most of a plan's. Each bit of precision that they need
// costs every one about a tenth of its time, which makes a mean variance worth about a tenth of a bootstrap, and more where that
// bit makes room for a level.
func quieter(ops []cost.Op) (ways []way) {
	const leastBootstraps = 8
	variance := func(op cost.Op) float64 { return math.Pow(op.Gain*op.Bound(), 2) }
	total, count := 0.0, 0.0
	for _, op := range ops {
		if op.Kind == cost.Bootstrap {
			total, count = total+variance(op), count+1
		}
	}
	if count < leastBootstraps || total == 0 {
		return nil
	}
	for _, perMean := range []float64{0.1, 1} {
		ways = append(ways, way{sparesPrecision: true, dearness: func(op cost.Op) float64 {
			if op.Kind != cost.Bootstrap {
				return 1
			}
			return 1 + perMean*variance(op)/(total/count)
		}})
	}
	return ways
}
