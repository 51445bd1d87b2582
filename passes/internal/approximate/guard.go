package approximate

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
)

// A guard is a series of its own on a function's argument. It does not rely on the function's series
// exploding outside its interval, which one of low degree does late, and a periodic one never. It grows with
// the argument, so no value can jump past it.

const (
	// ordinaryLoad is what all the guards of the ends may add up to on an average sample, stretched by mostStretch.
	ordinaryLoad, mostStretch = 0.15, 1.4
	// atCalibrated is the most that a guard may be at the ends of the calibrated range.
	atCalibrated = 0.004
	// No series tells a value this near an end from one beyond it.
	leastGap = 1e-4
)

func (s *site) guards() (guards [][]float64) {
	if s.edge != nil && s.arcsine == nil {
		guards = append(guards, s.edge)
	}
	if s.hasSteps() {
		guards = append(guards, s.steps().guard(s.depth))
	}
	return guards
}

// edgeGuard returns the shortest series that is 1 at each end of the interval that an argument could pass,
// and adds up to no more than load on an average sample. It is nil if there is no such end.
func (s *site) edgeGuard(proved tensor.Range, load float64) []float64 {
	seen, open := s.scaledEnds(*s.value.Args[0].Range), s.scaledEnds(proved)
	var guarded [2]bool
	for side, sign := range [2]float64{-1, 1} {
		// Beyond an end where the function stops being defined, the model has no answer to differ from.
		beyond := s.expr.Eval(s.interval.center.At(0) + sign*s.interval.radius.At(0)*(1+leastGap))
		guarded[side] = !(sign*open[side] <= 1) && sign*seen[side] < 1-leastGap && !math.IsNaN(beyond)
	}
	// The guard is small from lo to hi, and 1 at edge.
	lo, hi, edge := -1.0, 1.0, 1.0
	switch guarded {
	case [2]bool{false, false}:
		return nil
	case [2]bool{true, true}:
		hi = max(-seen[0], seen[1])
		lo = -hi
	case [2]bool{false, true}:
		hi = seen[1]
	default:
		lo, edge = seen[0], -1
	}
	// Where the argument holds copies of each number, they all leave the interval together.
	height := 1.0
	if s.interval.singular {
		height /= float64(leastCopies(s.value.Args[0]))
	}
	stretch := stretchBeyond(max(-lo, hi))
	const mostDegree = 1<<(maxDepth-1) - 1
	for degree := 1; ; degree = min(degree+1+degree/8, mostDegree) {
		// A narrower part makes the guard smaller in the middle, where most elements are.
		for _, share := range []float64{1, 0.75, 0.5, 0.1} {
			if !guarded[0] || !guarded[1] {
				share = 1
			}
			guard := steepest(degree, share*lo, max(share*hi, share*lo+1e-3), edge, height)
			stretched := func(u float64) float64 { return guard(stretch * u) }
			if degree == mostDegree || max(guard(lo), guard(hi)) <= atCalibrated*height && s.usage.mean(stretched) <= load {
				return seriesOf(guard, 2*degree)
			}
		}
	}
}

// stretchBeyond returns how much larger a sample may be throughout than the furthest that calibration saw, as far as
// the interval has room for that.
func stretchBeyond(furthest float64) float64 {
	return min(1+(1-furthest)*(1-furthest)/furthest, mostStretch)
}

// leastCopies returns how often, at least, a value holds each of its numbers.
func leastCopies(v *tensor.Value) int {
	op, ok := v.Op.(*tensor.Affine)
	if !ok {
		return 1
	}
	copies := map[string]int{}
	for row, bias := range op.Bias {
		key := fmt.Sprint(bias)
		for _, m := range op.Terms {
			key += fmt.Sprint(m.Row(row))
		}
		copies[key]++
	}
	return slices.Min(slices.Collect(maps.Values(copies)))
}

// scaledEnds returns the least and the greatest that the series' argument is within a range.
func (s *site) scaledEnds(r tensor.Range) [2]float64 {
	lows, highs := slices.Clone(r.Lo), slices.Clone(r.Hi)
	for e := range lows {
		center, radius := s.interval.center.At(e), s.interval.radius.At(e)
		lows[e], highs[e] = (lows[e]-center)/radius, (highs[e]-center)/radius
	}
	return [2]float64{slices.Min(lows), slices.Max(highs)}
}

// steepest returns the square of the polynomial of a degree that grows fastest outside lo to hi, which is
// Chebyshev's, scaled to have a height at edge.
func steepest(degree int, lo, hi, edge, height float64) func(u float64) float64 {
	logarithm := func(u float64) float64 {
		w := math.Abs(2*u-lo-hi) / (hi - lo)
		if w <= 1 {
			return math.Log(math.Abs(math.Cos(float64(degree) * math.Acos(w))))
		}
		growth := float64(degree) * math.Acosh(w)
		return growth + math.Log((1+math.Exp(-2*growth))/2)
	}
	atEdge := logarithm(edge)
	return func(u float64) float64 { return height * math.Exp(2*(logarithm(u)-atEdge)) }
}
