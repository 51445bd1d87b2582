package approximate

import (
	"context"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/calibrate"
	"github.com/hecc/hecc/passes/internal/domain"
	"github.com/hecc/hecc/runtime/hint"
)

// roughly is the error, on a function scaled to about 1, within which a series stays on its whole interval.
const roughly = 0.15

// site is one Func, Cycle or Step of the program.
type site struct {
	value        *tensor.Value
	expr         *tensor.Expr
	isPolynomial bool
	interval     interval
	// table is set if the argument has a finite domain, and a series passes through all of it.
	table *table
	// cycle is set for a Cycle that a sine serves, and sign for a Step.
	cycle *cycle
	sign  *sign
	// points lists what the argument of a polynomial can be, if that is finite.
	points []float64
	// isDiscrete says that a step without a table depends only on whole numbers.
	isDiscrete bool
	// square is set if the function is a parabola, which needs one product and no interval.
	square []float64
	// edge is the guard of the interval's ends, or nil if no argument can pass them. load is its share of an average sample's.
	edge []float64
	load float64
	// arcsine is set if the series is in a sine of the argument. It is then the guard, if one is needed.
	arcsine *arcsine
	// isProved says that the argument cannot leave the interval.
	isProved bool
	// mostError, unless it is 0, bounds the error anywhere on the interval.
	mostError float64

	usage  *usage
	fitter *fitter
	depth  int
	// isPlanned says that sines were picked around a series of this depth, so that one more level may cost a bootstrap.
	isPlanned bool
	fits      map[int]series
}

// survey finds the functions, their intervals, and where on those an error matters.
func survey(ctx context.Context, p *tensor.Program, domains *domain.Domains, data *calibrate.Data) ([]*site, calibrate.Sensitivity, error) {
	var sites []*site
	siteOf, slopes := map[*tensor.Value]*site{}, map[*tensor.Value]float64{}
	bounds, blurred := domains.Bounds(), map[*tensor.Value]bool{}
	for _, v := range p.Values {
		// After a fitted series, a value is only near the points of its domain.
		blurred[v] = slices.ContainsFunc(v.Args, func(arg *tensor.Value) bool { return blurred[arg] })
		if err := ctx.Err(); err != nil {
			return nil, nil, err
		}
		if s := discreteSite(v); s != nil {
			s.isDiscrete = s.sign != nil && domains.IsDiscrete(v.Args[0])
			blurred[v], siteOf[v], sites = false, s, append(sites, s)
		}
		op, ok := v.Op.(*tensor.Func)
		if !ok {
			continue
		}
		s := &site{value: v, expr: op.Expr, usage: &usage{}, depth: minDepth, fits: map[int]series{}}
		if degree := domain.Degree(op.Expr); degree >= 0 {
			// It has no guard, so it must be right beyond its interval too.
			s.isPolynomial, s.depth = true, max(bits.Len(uint(degree)), minDepth)
		}
		if s.isPolynomial && !blurred[v] && domain.HasTables(p) {
			s.points = domains.Points(v.Args[0])
		}
		isDemanded := op.Demand != nil && !s.isPolynomial
		if isDemanded {
			s.interval, s.mostError = demandedInterval(v, op), op.Demand.Error
		} else if !s.isPolynomial && !blurred[v] {
			s.tabulate(op.Expr.Eval, domains.Points(v.Args[0]))
			s.isDiscrete = s.table == nil && domain.HasStep(v) && domains.IsDiscrete(v.Args[0])
		}
		if s.table == nil && !isDemanded {
			s.interval = chooseInterval(v, bounds.Of(v.Args[0]), data.Halves[v.Args[0]])
		}
		if s.table != nil || domain.HasStep(v) {
			slopes[v] = s.slope()
		}
		blurred[v] = blurred[v] || !s.isPolynomial && s.table == nil
		bounds[v], siteOf[v], sites = s.resultBounds(bounds.Of(v.Args[0])), s, append(sites, s)
	}
	sensitivity, err := data.Judge.Sensitivities(ctx, p, data.Fit, slopes, func(v *tensor.Value, arg, gradient, apart []float64) {
		if s := siteOf[v]; s != nil && s.table == nil && s.cycle == nil {
			s.usage.observe(s.interval, v.Shape.Size(), arg, gradient, apart)
		}
	})
	if err != nil {
		return nil, nil, err
	}
	shareSines(sites)
	for _, s := range sites {
		if s.table != nil || s.cycle != nil {
			continue
		}
		if err := ctx.Err(); err != nil {
			return nil, nil, err
		}
		if err := s.prepare(); err != nil {
			return nil, nil, err
		}
		if s.load = ordinaryLoad / float64(len(sites)); !s.isPolynomial {
			proved := s.provedBounds(bounds)
			ends := s.scaledEnds(proved)
			s.edge, s.isProved = s.edgeGuard(proved, s.load), -1 <= ends[0] && ends[1] <= 1
		}
	}
	return sites, sensitivity, nil
}

// discreteSite returns nil for a value that is no Cycle and no Step.
func discreteSite(v *tensor.Value) *site {
	switch op := v.Op.(type) {
	case *tensor.Cycle:
		return &site{value: v, cycle: &cycle{Cycle: op}}
	case *tensor.Step:
		s := &site{value: v, expr: stepExpr, usage: &usage{}}
		s.sign, s.interval = newSign(op, v.Args[0])
		return s
	}
	return nil
}

// prepare finds the least depth at which the series is roughly right wherever its guards let it be used.
// An error may not matter to first order, as that of a divisor that a later one cancels, and yet drive the
// next series out of its interval.
func (s *site) prepare() error {
	if s.sign != nil {
		return nil
	}
	if s.fitter = newFitter(s.interval, s.usage); !s.fitter.isFinite() {
		lo, hi := s.interval.bounds(s.value.Shape.Size())
		return s.value.Origin.Blame(hint.Add(fmt.Errorf("%v is not defined on all of %.3g:%.3g, the range of its argument, so no polynomial can follow it",
			s.expr, lo, hi),
			"keep the argument to one side of the point where it is undefined, or pass --mode assisted"))
	}
	if s.isPolynomial {
		if fit := s.fitter.fit(2); domain.Degree(s.expr) == 2 && len(fit.coefficients) == 3 && math.Abs(fit.coefficients[2]) > 1e-3 {
			s.square = fit.coefficients
		}
		return nil
	}
	if s.mostError > 0 {
		return s.meetDemand()
	}
	if s.fitter.steps = s.jumps(); s.hasSteps() {
		return s.clearSteps()
	}
	// Beside a singular point the samples fill the interval, and judge it better.
	deepest := maxDepth
	if s.interval.singular {
		deepest -= 2
	}
	for depth := s.depth; depth <= deepest; depth++ {
		if s.at(depth).worst <= roughly {
			s.depth = depth
			return nil
		}
	}
	if s.fitter.steps = s.cliffs(); s.hasSteps() {
		clear(s.fits)
		return s.clearSteps()
	}
	return nil
}

func (s *site) at(depth int) series {
	if _, ok := s.fits[depth]; !ok {
		s.fits[depth] = s.fitter.fit(1<<depth - 1)
	}
	return s.fits[depth]
}

// isExact reports whether no greater depth could do better.
func (s *site) isExact() bool {
	return s.table != nil || s.cycle != nil || s.sign != nil || s.isPolynomial || s.at(s.depth).worst < exact
}

// resultBounds holds for every sample that the guards let through.
func (s *site) resultBounds(arg tensor.Range) tensor.Range {
	shape := s.value.Shape
	if s.isPolynomial {
		// It has no interval. What matters of it is that a square is not negative.
		last := s.expr.Terms[len(s.expr.Terms)-1]
		if last.Name == "mul" && last.Args[0] == last.Args[1] {
			reach := slices.Max(calibrate.Magnitudes(&arg))
			return domain.Between(0, peak(s.expr.Eval, -reach, reach), shape)
		}
		return domain.Between(math.Inf(-1), math.Inf(1), shape)
	}
	if s.table != nil {
		return domain.Between(s.table.least, s.table.greatest, shape)
	}
	least, greatest := math.Inf(1), math.Inf(-1)
	for _, u := range points {
		least, greatest = min(least, s.interval.target(u)), max(greatest, s.interval.target(u))
	}
	r := domain.Between(0, 0, shape)
	for e := range r.Lo {
		r.Lo[e], r.Hi[e] = (least-roughly)*s.interval.gain.At(e), (greatest+roughly)*s.interval.gain.At(e)
	}
	return r
}

// slope stands in for the derivative of a function that jumps, which says nothing of its series'.
func (s *site) slope() float64 {
	unit := s.interval.gain.At(0) / s.interval.radius.At(0)
	if s.table != nil {
		return s.table.slope * unit
	}
	return unit
}
