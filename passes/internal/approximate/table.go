package approximate

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/calibrate"
	"github.com/hecc/hecc/passes/internal/domain"
)

const (
	// A function that a fit could follow gets a table only up to this depth.
	cheapDepth = 6
	// A table's series misses no value by more than this share of the largest.
	tableError = 1e-8
	// Between the points it swings out no further than this, and so amplifies noise little.
	mostSwing = 2
)

// table is a series that takes a function's value at every point of a finite domain.
type table struct {
	coefficients, points []float64
	// least and greatest bound the function's values.
	least, greatest float64
	// These are the steepest that the series is at any point: in its argument, and in its first square.
	slope, squareSlope float64
}

// tabulate gives the site a table for some points, if there is one that is worth its depth.
func (s *site) tabulate(f func(float64) float64, domainPoints []float64) {
	if domainPoints == nil {
		return
	}
	lo, hi := domainPoints[0], domainPoints[len(domainPoints)-1]
	center, radius := (lo+hi)/2, max((hi-lo)/2*(1+provedPadding), 1e-9*math.Abs(lo), 1e-30)
	// About zero, a test for equality is even, which halves the work.
	if wider := radius + math.Abs(center); wider < 1.15*radius {
		center, radius = 0, wider
	}
	u, y := make([]float64, len(domainPoints)), make([]float64, len(domainPoints))
	for i, x := range domainPoints {
		u[i], y[i] = (x-center)/radius, f(x)
	}
	t := &table{points: u, least: slices.Min(y), greatest: slices.Max(y)}
	gain := max(-t.least, t.greatest)
	if !(gain < math.Inf(1)) || domain.HasStep(s.value) && domain.HangsOnRounding(s.expr, domainPoints, 1e-3*gain) {
		return
	}
	if s.cycle == nil && !domain.HasStep(s.value) && hidesPole(s.value, gain) {
		return
	}
	deepest := cheapDepth
	if s.cycle != nil || domain.HasStep(s.value) || !slices.ContainsFunc(y, func(y float64) bool { return y != math.Trunc(y) }) {
		deepest = maxDepth
	}
	if gain == 0 {
		gain = 1
	}
	floats.Scale(1/gain, y)
	for depth := 1; depth <= deepest && t.coefficients == nil; depth++ {
		if terms := 1 << depth; depth <= minDepth || resolves(terms, u, y) {
			t.coefficients = through(u, y, terms)
		}
	}
	if t.coefficients == nil {
		return
	}
	t.measureSlopes(u)
	s.table, s.interval = t, interval{center: uniform(center), radius: uniform(radius), gain: uniform(gain)}
	// The samples may have shown only some of the points.
	s.value.Range = new(domain.Between(t.least, t.greatest, s.value.Shape))
}

// hidesPole reports whether a table's greatest value is a pole that only a clamp or an epsilon keeps finite, as the mean of no
// tokens is. It would drown the values that the samples had.
func hidesPole(v *tensor.Value, greatest float64) bool {
	const mostRatio = 1000
	in, isSingular := singularInterval(v)
	return isSingular && in.decays && greatest > mostRatio*slices.Max(calibrate.Magnitudes(v.Range))
}

// resolves spares the work for a series that is plainly too short: by Bernstein's inequality, it cannot
// climb faster than its degree times its swing.
func resolves(terms int, u, y []float64) bool {
	for i := 1; i < len(u); i++ {
		if math.Abs(y[i]-y[i-1]) > mostSwing*float64(terms)*(math.Acos(u[i-1])-math.Acos(u[i])) {
			return false
		}
	}
	return true
}

// nearest returns the smoothest series with so many terms that is nearest to some points, or nil.
func nearest(u, y []float64, terms int) []float64 {
	const ridge = 1e-7
	equations, values := mat.NewDense(len(u)+terms, terms, nil), mat.NewVecDense(len(u)+terms, slices.Concat(y, make([]float64, terms)))
	for k := range terms {
		for i := range u {
			equations.Set(i, k, math.Cos(float64(k)*math.Acos(u[i])))
		}
		equations.Set(len(u)+k, k, ridge*float64(1+k)/float64(terms))
	}
	var solution mat.VecDense
	if solution.SolveVec(equations, values) != nil {
		return nil
	}
	return solution.RawVector().Data
}

// through returns the smoothest series with so many terms through some points, or nil if it swings out.
func through(u, y []float64, terms int) []float64 {
	series := &tensor.Chebyshev{Coefficients: trim(nearest(u, y, terms))}
	if series.Coefficients == nil {
		return nil
	}
	for i := range u {
		if !(math.Abs(series.Eval(u[i])-y[i]) <= tableError) {
			return nil
		}
	}
	if floats.Norm(evaluate(series.Coefficients, 0), math.Inf(1)) > mostSwing {
		return nil
	}
	return series.Coefficients
}

func (t *table) measureSlopes(u []float64) {
	const nudge = 1e-7
	series := &tensor.Chebyshev{Coefficients: t.coefficients}
	still, nudged := evaluate(t.coefficients, 0), evaluate(t.coefficients, nudge)
	for _, x := range u {
		// Noise takes the argument off a point at which the series happens to be flat.
		step := 0.1 / float64(len(t.coefficients)*len(t.coefficients))
		t.slope = max(t.slope, math.Abs(series.Eval(x+step)-series.Eval(x))/step)
		t.squareSlope = max(t.squareSlope, math.Abs(nudged[nearestNode(x)]-still[nearestNode(x)])/nudge)
	}
}
