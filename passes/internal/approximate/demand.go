package approximate

import (
	"fmt"
	"math"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/domain"
)

// A demanded end that is not proved stays this factor beyond every sample.
const demandedRoom = 1.2

// demandedInterval is that of a function whose use is known.
func demandedInterval(v *tensor.Value, op *tensor.Func) interval {
	lo, hi, seen := op.Demand.Lo, op.Demand.Hi, v.Args[0].Range
	if least := slices.Min(seen.Lo); !op.Demand.LoProved {
		lo = min(lo, least*demandedRoom, least/demandedRoom)
	}
	if greatest := slices.Max(seen.Hi); !op.Demand.HiProved {
		hi = max(hi, greatest*demandedRoom, greatest/demandedRoom)
	}
	center, radius, gain := (lo+hi)/2, (hi-lo)/2, peak(op.Expr.Eval, lo, hi)
	_, isSingular := singularPoint(op.Expr, lo, hi)
	return interval{
		center: uniform(center), radius: uniform(radius), gain: uniform(gain), decays: isSingular, singular: isSingular,
		target: func(u float64) float64 { return op.Expr.Eval(center+radius*u) / gain },
	}
}

// provedBounds returns those of the argument. An end that a demand calls proved counts as one that no sample passes.
func (s *site) provedBounds(bounds domain.Bounds) tensor.Range {
	arg := s.value.Args[0]
	op, isFunc := s.value.Op.(*tensor.Func)
	if !isFunc || op.Demand == nil {
		return bounds.Of(arg)
	}
	proved := domain.Between(math.Inf(-1), math.Inf(1), arg.Shape)
	if op.Demand.LoProved {
		proved.Lo = arg.Range.Lo
	}
	if op.Demand.HiProved {
		proved.Hi = arg.Range.Hi
	}
	return proved
}

// isPreciseEnough reports whether the series of a depth meets any demand.
func (s *site) isPreciseEnough(depth int) bool {
	return s.mostError == 0 || s.at(depth).worst <= s.mostError
}

// meetDemand finds the least depth that does. What follows may rest on that, wherever the argument falls.
func (s *site) meetDemand() error {
	if s.interval.decays {
		s.fitter.weighEvenly()
	}
	for ; s.depth <= maxDepth; s.depth++ {
		if s.isPreciseEnough(s.depth) {
			return nil
		}
	}
	lo, hi := s.interval.bounds(s.value.Shape.Size())
	return s.value.Origin.Blame(fmt.Errorf("no polynomial follows %v closely enough on %.3g:%.3g, the range of its argument", s.expr, lo, hi))
}
