package approximate

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/calibrate"
	"github.com/hecc/hecc/passes/internal/cost"
	"github.com/hecc/hecc/passes/internal/domain"
	"github.com/hecc/hecc/passes/internal/sparse"
)

// A bootstrap returns sin(πu/2) with far fewer bits in its primes than it needs to return u. A series in that sine
// is a Fourier series in u, and resolves the middle of the interval π/2 times better than one in u.

// lastStraightOdd is the last odd term of a series for a function whose odd part is straight. Up to there they cost no key switch.
const lastStraightOdd = 15

func toSine(u float64) float64 { return math.Sin(math.Pi / 2 * u) }

func fromSine(s float64) float64 { return 2 / math.Pi * math.Asin(min(max(s, -1), 1)) }

// Twin is a series in the sine that serves as well as one in the argument, if all the twins are taken.
type Twin struct {
	Coefficients []float64
	SquareGain   float64
}

// pickTwins returns the sites to go on with: each as it is, or its twin.
func pickTwins(ctx context.Context, p *tensor.Program, sites []*site, sensitivity calibrate.Sensitivity, aim float64,
	plan func(*Result) (float64, []*tensor.Value, error),
) ([]*site, error) {
	twins := slices.Clone(sites)
	for i, s := range sites {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		twins[i] = s.twin()
	}
	if slices.Equal(twins, sites) {
		return sites, nil
	}
	plain, inSine := drafts(sites), drafts(twins)
	for _, draft := range [][]*site{plain, inSine} {
		if _, _, err := deepen(ctx, draft, aim); err != nil {
			return nil, err
		}
	}
	draft, err := rewrite(ctx, p, plain, sensitivity)
	if err != nil {
		return nil, err
	}
	for _, series := range draft.Series {
		if i := slices.Index(plain, series.site); i >= 0 && twins[i] != sites[i] {
			fit := inSine[i].at(inSine[i].depth)
			series.Twin = &Twin{trim(fit.coefficients), math.Sqrt(inSine[i].fitter.noiseMass(fit.coefficients))}
		}
	}
	_, picked, err := plan(draft)
	if len(picked) == 0 {
		return sites, err
	}
	for i, s := range sites {
		s.depth, s.isPlanned = plain[i].depth, true
	}
	for _, v := range picked {
		i := slices.Index(plain, draft.Series[v].site)
		sites[i] = twins[i]
		sites[i].depth = inSine[i].depth
	}
	return sites, err
}

// drafts copies sites without their guards. The copies share the fits, and have depths of their own.
func drafts(sites []*site) (copies []*site) {
	for _, s := range sites {
		c := *s
		c.edge, copies = nil, append(copies, &c)
	}
	return copies
}

// twin returns the site as a series in the sine, or the site itself if there is none. The sine is flat at the ends of
// the interval, so it cannot serve a function whose samples or whose singular point lie there.
func (s *site) twin() *site {
	if s.fitter == nil || s.isPolynomial || s.interval.singular || s.hasSteps() || s.edge == nil && !s.isProved {
		return s
	}
	t := *s
	seen := s.scaledEnds(*s.value.Args[0].Range)
	furthest := max(-seen[0], seen[1])
	t.arcsine = s.findArcsine(furthest)
	if s.isProved && furthest <= clearOfEnds {
		// A proved interval has no guard, so any will do.
		t.arcsine = arcsines[0]
	}
	if t.arcsine == nil {
		return s
	}
	t.interval.target = func(sine float64) float64 { return s.interval.target(fromSine(sine)) }
	t.usage, t.fits = s.usage.moved(toSine), map[int]series{}
	if t.fitter = newFitter(t.interval, t.usage); s.fitter.skip[1] {
		t.fitter.lastOdd = lastStraightOdd
	}
	for t.depth = minDepth; t.depth <= maxDepth; t.depth++ {
		if t.at(t.depth).worst <= roughlyInSine && t.isPreciseEnough(t.depth) {
			return &t
		}
	}
	return s
}

// Up to clearOfEnds the sine keeps a sixth of its slope.
const clearOfEnds = 0.89

// roughlyInSine is stricter than roughly, since such a series is worst beside the ends, where the guard is still small.
const roughlyInSine = roughly / 2

// arcsine is a short odd series that takes the sine back to its argument, but for the ends of the interval. There it falls
// short, and beyond them the argument grows while the sine turns back. So the square of the gap between the two is a
// guard that no value can jump past, and it needs the argument only at the level at which the bootstrap takes it.
type arcsine struct {
	series *tensor.Chebyshev
	// weight makes the guard 1 at the ends.
	weight float64
}

func (a *arcsine) guard(u float64) float64 {
	gap := u - a.series.Eval(toSine(u))
	return a.weight * gap * gap
}

// arcsines holds those to choose from, by rising degree.
var arcsines = func() (all []*arcsine) {
	for _, degree := range []int{3, 7, 15} {
		for reach := 0.9; reach > 0.3; reach -= 0.1 {
			if a := fitArcsine(degree, reach); a.weight <= cost.MostGapWeight {
				all = append(all, a)
			}
		}
	}
	return all
}()

// fitArcsine is right from -reach to reach, and most of all in the middle, where most elements are.
func fitArcsine(degree int, reach float64) *arcsine {
	const rows = 64
	terms := (degree + 1) / 2
	equations, values := mat.NewDense(rows, terms, nil), mat.NewVecDense(rows, nil)
	for i := range rows {
		u := reach * (float64(i) + 1) / rows
		weight := math.Exp(-8 * u * u)
		for k := range terms {
			equations.Set(i, k, weight*math.Cos(float64(2*k+1)*math.Acos(toSine(u))))
		}
		values.SetVec(i, weight*u)
	}
	var solution mat.VecDense
	_ = solution.SolveVec(equations, values) // at worst it is ill-conditioned, and the guard is judged by what it gives
	a := &arcsine{series: &tensor.Chebyshev{Coefficients: make([]float64, degree+1)}}
	for k := range terms {
		a.series.Coefficients[2*k+1] = solution.AtVec(k)
	}
	gap := max(1-peak(a.series.Eval, 0, 1), 0)
	a.weight = 1 / (gap * gap)
	return a
}

// findArcsine returns the one that is quietest on the samples, of the least degree that is quiet enough, or nil.
func (s *site) findArcsine(furthest float64) (best *arcsine) {
	least, stretch := s.load, stretchBeyond(furthest)
	for _, a := range arcsines {
		if best != nil && len(a.series.Coefficients) > len(best.series.Coefficients) {
			break
		}
		if peak(a.guard, 0, furthest) > atCalibrated {
			continue
		}
		if load := s.usage.mean(func(u float64) float64 { return a.guard(stretch * u) }); load <= least {
			best, least = a, load
		}
	}
	return best
}

// addSine adds the sine of u, and its guard.
func (r *Result) addSine(s *site, u *tensor.Value) *tensor.Value {
	add := func(op tensor.Op, args ...*tensor.Value) *tensor.Value {
		v := r.Program.Add(op, u.Shape, u.Origin, args...)
		v.Range = new(domain.Between(-1, 1, u.Shape))
		return v
	}
	sine, size := add(&tensor.Sine{Turns: cost.HalfCircle}, u), u.Shape.Size()
	r.describe(sine, u.Range, r.Sensitivity[u], uniform(2/math.Pi), uniform(0))
	if s.edge == nil {
		return sine
	}
	back := &tensor.Chebyshev{Coefficients: slices.Clone(s.arcsine.series.Coefficients)}
	for k := range back.Coefficients {
		back.Coefficients[k] = 0 - back.Coefficients[k]
	}
	opposite, identity := add(back, sine), sparse.Diagonal(slices.Repeat([]float64{1}, size))
	r.Series[opposite] = &Series{Origin: u.Origin, Degree: len(back.Coefficients) - 1, Exact: true, Lo: -1, Hi: 1, Target: back.Eval}
	gap := add(&tensor.Affine{Terms: []*tensor.Sparse{identity, identity}, Bias: make([]float64, size)}, u, opposite)
	weighted := scaling(size, func(int) (float64, float64) { return s.arcsine.weight, 0 })
	r.Guards = append(r.Guards, add(weighted, add(&tensor.Binary{Name: "mul"}, gap, gap)))
	return sine
}
