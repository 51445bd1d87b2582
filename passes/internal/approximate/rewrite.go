package approximate

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hecc/hecc/internal/lineage"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/calibrate"
	"github.com/hecc/hecc/passes/internal/domain"
	"github.com/hecc/hecc/passes/internal/sparse"
	"github.com/hecc/hecc/runtime"
)

// rewrite copies p with each site's current polynomial. The scalings around a polynomial are left
// as operations of their own: packing folds them into the neighbouring maps.
func rewrite(ctx context.Context, p *tensor.Program, sites []*site, sensitivity calibrate.Sensitivity) (*Result, error) {
	r := &Result{Program: &tensor.Program{}, Sensitivity: calibrate.Sensitivity{}, Series: map[*tensor.Value]*Series{}, IsExact: domain.HasTables(p)}
	r.OnStep = map[*tensor.Value]bool{}
	sines := map[sineKey]*tensor.Value{}
	copies := map[*tensor.Value]*tensor.Value{}
	for _, v := range p.Values {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		args := make([]*tensor.Value, len(v.Args))
		for i, arg := range v.Args {
			args[i] = copies[arg]
		}
		switch {
		case lineage.Is[*tensor.Guard](v):
			copies[v], r.Guards = args[0], append(r.Guards, args[1])
			continue
		case len(sites) == 0 || sites[0].value != v:
			copies[v] = r.Program.Add(v.Op, v.Shape, v.Origin, args...)
		case sites[0].cycle != nil && sites[0].table == nil:
			copies[v], sites = r.addCycle(sites[0], args[0], sensitivity[v], sines), sites[1:]
		default:
			copies[v], sites = r.addPolynomial(sites[0], args[0], sensitivity[v]), sites[1:]
		}
		copies[v].Range, r.Sensitivity[copies[v]] = v.Range, sensitivity[v]
	}
	for _, output := range p.Outputs {
		output.Value = copies[output.Value]
		r.Program.Outputs = append(r.Program.Outputs, output)
	}
	r.describeGiven()
	if r.IsExact {
		r.boundOthers()
	}
	return r, nil
}

func (r *Result) addPolynomial(s *site, x *tensor.Value, sensitivity []float64) *tensor.Value {
	v, in := s.value, s.interval
	center, gain, offset := in.center, in.gain, 0.0
	if c := s.square; c != nil {
		// c0 + c1·u + c2·(2u² - 1) is 2·c2·(u - vertex)² and a constant.
		vertex := -c[1] / (4 * c[2])
		center = uniform(center.At(0) + vertex*in.radius.At(0))
		if reach := in.radius.At(0); s.expr.Eval(-reach) == s.expr.Eval(reach) || math.Abs(center.At(0)) < exact*reach {
			center = uniform(0)
		}
		gain, offset = uniform(2*c[2]*in.gain.At(0)), (c[0]-c[2]-2*c[2]*vertex*vertex)*in.gain.At(0)
		if center.At(0) == 0 {
			offset = s.expr.Eval(0)
		} else if math.Abs(offset) < exact*in.gain.At(0) {
			offset = 0
		}
	}
	u := r.Program.Add(scaling(v.Shape.Size(), func(e int) (float64, float64) {
		return 1 / in.radius.At(e), -center.At(e) / in.radius.At(e)
	}), v.Shape, v.Origin, x)
	r.describe(u, x.Range, r.Sensitivity[x], in.radius, center)

	for _, coefficients := range s.guards() {
		r.addGuard(coefficients, u)
	}

	var y *tensor.Value
	switch {
	case s.square != nil:
		y = r.Program.Add(&tensor.Binary{Name: "mul"}, v.Shape, v.Origin, u, u)
	case s.sign != nil:
		y = r.addSign(s, u, sensitivity)
	case s.table != nil:
		y = r.addTable(s, u, sensitivity)
	default:
		fit := s.at(s.depth)
		if s.arcsine != nil {
			u = r.addSine(s, u)
		}
		y = r.Program.Add(&tensor.Chebyshev{Coefficients: trim(fit.coefficients)}, v.Shape, v.Origin, u)
		lo, hi := in.bounds(v.Shape.Size())
		r.Series[y] = &Series{
			Origin: v.Origin, Function: v.Op.(*tensor.Func).Expr.String(), Degree: len(trim(fit.coefficients)) - 1,
			Exact: s.isPolynomial, Lo: lo, Hi: hi, Margin: s.margin(), Error: math.Sqrt(fit.squaredError),
			SquareGain: math.Sqrt(s.fitter.noiseMass(fit.coefficients)), Target: in.target, Histogram: slices.Clone(s.usage.histogram[:]),
			InSine: s.arcsine != nil, site: s,
		}
		if r.IsExact {
			r.Series[y].Sway = s.fittedSway(fit)
		}
	}
	r.describe(y, v.Range, sensitivity, gain, uniform(offset))
	return r.Program.Add(scaling(v.Shape.Size(), func(e int) (float64, float64) { return gain.At(e), offset }), v.Shape, v.Origin, y)
}

func (r *Result) addGuard(coefficients []float64, u *tensor.Value) {
	op := &tensor.Chebyshev{Coefficients: coefficients}
	guard := r.Program.Add(op, u.Shape, u.Origin, u)
	guard.Range = new(domain.Between(0, 1, u.Shape))
	r.Series[guard] = &Series{Origin: u.Origin, Degree: len(coefficients) - 1, Exact: true, Lo: -1, Hi: 1, Target: op.Eval}
	r.Guards = append(r.Guards, guard)
}

// addTable adds the series through a function's values. A straight one is only a scaling.
func (r *Result) addTable(s *site, u *tensor.Value, sensitivity []float64) *tensor.Value {
	c := s.table.coefficients
	if len(c) == 2 {
		return r.Program.Add(scaling(u.Shape.Size(), func(int) (float64, float64) { return c[1], c[0] }), u.Shape, u.Origin, u)
	}
	op := &tensor.Chebyshev{Coefficients: c}
	y := r.Program.Add(op, u.Shape, u.Origin, u)
	r.Series[y] = &Series{
		Origin: u.Origin, Degree: len(c) - 1, Exact: true, Lo: -1, Hi: 1, Target: op.Eval,
		SquareGain: s.table.squareSlope * s.interval.gain.At(0) * math.Sqrt(floats.Sum(sensitivity)),
	}
	if r.IsExact {
		r.Series[y].Sway = swayAt(c, s.table.points, tableError)
	}
	return y
}

// trim drops the terms of a fit that are only rounding error, so that they cost nothing.
func trim(coefficients []float64) []float64 {
	trimmed := slices.Clone(coefficients)
	for k, c := range trimmed {
		if math.Abs(c) < exact/100 {
			trimmed[k] = 0
		}
	}
	for len(trimmed) > 2 && trimmed[len(trimmed)-1] == 0 {
		trimmed = trimmed[:len(trimmed)-1]
	}
	return trimmed
}

// describe sets the range and the sensitivity of v = (x - shift) / scale from those of x.
func (r *Result) describe(v *tensor.Value, seen *tensor.Range, sensitivity []float64, scale, shift runtime.Spread) {
	size := v.Shape.Size()
	v.Range = &tensor.Range{Lo: make([]float64, size), Hi: make([]float64, size)}
	r.Sensitivity[v] = make([]float64, size)
	for e := range size {
		a, b := (seen.Lo[e]-shift.At(e))/scale.At(e), (seen.Hi[e]-shift.At(e))/scale.At(e)
		v.Range.Lo[e], v.Range.Hi[e] = min(a, b), max(a, b)
		r.Sensitivity[v][e] = sensitivity[e] * scale.At(e) * scale.At(e)
	}
}

func scaling(size int, at func(element int) (factor, bias float64)) *tensor.Affine {
	factors, bias := make([]float64, size), make([]float64, size)
	for e := range size {
		factors[e], bias[e] = at(e)
	}
	return &tensor.Affine{Terms: []*tensor.Sparse{sparse.Diagonal(factors)}, Bias: bias}
}
