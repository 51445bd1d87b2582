package approximate

import (
	"math"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/calibrate"
	"github.com/hecc/hecc/passes/internal/domain"
	"github.com/hecc/hecc/runtime"
)

const (
	// Beside a singular point, headroom is a factor on the distance from it, at both ends: the square
	// root of the ratio that was seen, within these bounds.
	leastFactor, mostFactor = 2, 3
	// No series resolves a distance under this share of the interval, so the function is held level there.
	finestShare = 1e-6
	// slackShare is the room for noise beyond a point at which the function stays finite.
	slackShare = 1e-4
	// Channels get intervals of their own if that narrows the ratio by this factor, and saves a level.
	channelSaving = 4
)

// singularPoint returns the nearest point outside the range lo to hi at which a reciprocal, a root or
// a logarithm inside e has zero for its argument, if that argument is linear on the range.
func singularPoint(e *tensor.Expr, lo, hi float64) (point float64, found bool) {
	distance := math.Inf(1)
	hi = max(hi, lo+1e-3*math.Abs(lo), lo+1e-30)
	for _, term := range e.Terms {
		at := singularArgument(e, term)
		if at < 0 {
			continue
		}
		g := (&tensor.Expr{Terms: e.Terms[:at+1]}).Eval
		rise := g(hi) - g(lo)
		root := lo - g(lo)/rise*(hi-lo)
		linear := math.Abs(g(0.3*lo+0.7*hi)-g(lo)-0.7*rise) < 1e-6*math.Abs(rise)
		if gap := max(lo-root, root-hi); linear && gap >= 0 && gap < distance {
			point, distance = root, gap
		}
	}
	// From further off than this, the point has no bearing on the interval.
	return point, distance < max(4*(hi-lo), 2*math.Abs(lo))
}

// singularArgument returns the term at whose zero another is not smooth, or -1.
func singularArgument(e *tensor.Expr, term tensor.Term) int {
	switch term.Name {
	case "reciprocal", "sqrt", "log":
		return term.Args[0]
	case "div":
		return term.Args[1]
	case "pow":
		if p := e.Terms[term.Args[1]]; p.Name == "const" && (p.Value < 0 || p.Value != math.Trunc(p.Value)) {
			return term.Args[0]
		}
	}
	return -1
}

// singularInterval is the interval of a function whose argument stays on one side of a singular
// point, as a variance or a sum of exponentials does. Such an argument varies by factors, and a
// margin of half its range would reach the point.
func singularInterval(v *tensor.Value) (in interval, ok bool) {
	e, seen := v.Op.(*tensor.Func).Expr, v.Args[0].Range
	point, ok := singularPoint(e, slices.Min(seen.Lo), slices.Max(seen.Hi))
	if !ok {
		return in, false
	}
	side, nearest, furthest := 1.0, slices.Clone(seen.Lo), slices.Clone(seen.Hi)
	if point > slices.Min(seen.Lo) {
		side, nearest, furthest = -1, furthest, nearest
	}
	for i := range nearest {
		nearest[i], furthest[i] = side*(nearest[i]-point), side*(furthest[i]-point)
	}
	widest := slices.Max(furthest)
	// f takes a distance from the point, in units of the widest channel's.
	f := func(distance float64) float64 { return e.Eval(point + side*widest*distance) }
	units, near := uniform(widest), slices.Min(nearest)/widest
	exponent, isPower := powerLaw(f)
	if own := calibrate.ByChannel(v.Shape, furthest, finestShare); isPower && !domain.HasStep(v) {
		ownNear := 1.0
		for i, distance := range nearest {
			ownNear = min(ownNear, distance/own.At(i))
		}
		if ownNear > channelSaving*near {
			units, near = own, ownNear
		}
	}

	far := min(max(math.Sqrt(1/near), leastFactor), mostFactor)
	near = max(near/far, finestShare*far)
	from, size := near, peak(f, near, far)
	if !(size > 0 && size < math.Inf(1)) {
		return in, false
	}
	staysFinite := math.Abs(f(1e-9)-f(1e-7)) < 0.01*math.Abs(f(1)-f(1e-7))
	if staysFinite {
		from -= slackShare * far
	}
	middle, half := (from+far)/2, (far-from)/2
	byUnit := func(of func(unit float64) float64) runtime.Spread {
		s := runtime.Spread{Values: make([]float64, len(units.Values)), Stride: units.Stride}
		for c, unit := range units.Values {
			s.Values[c] = of(unit)
		}
		return s
	}
	return interval{
		center:   byUnit(func(unit float64) float64 { return point + side*middle*unit }),
		radius:   byUnit(func(unit float64) float64 { return half * unit }),
		gain:     byUnit(func(unit float64) float64 { return size * math.Pow(unit/widest, exponent) }),
		target:   func(u float64) float64 { return f(max(middle+side*half*u, near)) / size },
		decays:   math.Abs(f(1e-7)) > 100*math.Abs(f(1)) && f(near)*f(far) > 0,
		singular: true,
	}, true
}

// powerLaw returns p if f(x) is a multiple of x^p. One series then serves channels of any size.
func powerLaw(f func(float64) float64) (p float64, ok bool) {
	p = math.Log2(f(2) / f(1))
	for _, x := range []float64{finestShare, 1e-3, 0.3, mostFactor} {
		if !(math.Abs(f(x)/f(1)/math.Pow(x, p)-1) < 1e-5) {
			return 0, false
		}
	}
	return p, true
}
