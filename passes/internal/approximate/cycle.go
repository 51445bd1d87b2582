package approximate

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hecc/hecc/ir/he"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/calibrate"
	"github.com/hecc/hecc/passes/internal/domain"
)

// cos(2π(x + 1/4)/p) depends on a whole number only modulo p, and takes the p residues to the p Chebyshev nodes. So one
// bootstrap serves any number of tables, on the full circle. Each is the series of degree 2p - 1 that is flat at every
// node (Hermite and Fejér's), which squares the argument's error.

const (
	// angleSlack is the share of the angle between two nodes by which an index may be off.
	angleSlack = 1.0 / 8
	// mostPlainSpan is the most whole numbers that a series in the argument itself is tried on.
	mostPlainSpan = 256
)

// cycle is a table on a sine that turns once in period.
type cycle struct {
	*tensor.Cycle
	period int
}

func (c *cycle) span() int { return int(c.Hi-c.Lo) + 1 }

// shareSines gives each table the longest period that serves it, among those of the tables on its argument.
func shareSines(sites []*site) {
	periods := map[*tensor.Value][]int{}
	for _, s := range sites {
		if s.cycle != nil {
			periods[s.value.Args[0]] = append(periods[s.value.Args[0]], len(s.cycle.Values))
		}
	}
	for _, s := range sites {
		for _, period := range periods[s.value.Args[0]] {
			if c := s.cycle; c != nil && (period%len(c.Values) == 0 || period >= c.span()) {
				c.period = max(c.period, period)
			}
		}
	}
}

// pickTables lets plain series pass through the tables, if all are narrow enough and the plan is then cheaper.
func pickTables(ctx context.Context, p *tensor.Program, sites []*site, sensitivity calibrate.Sensitivity, aim float64,
	plan func(*Result) (float64, []*tensor.Value, error),
) error {
	if !domain.HasTables(p) || slices.ContainsFunc(sites, func(s *site) bool { return s.cycle != nil && s.cycle.span() > mostPlainSpan }) {
		return nil
	}
	plain := drafts(sites)
	for _, s := range plain {
		if c := s.cycle; c != nil {
			s.tabulate(c.At, floats.Span(make([]float64, max(c.span(), 2)), c.Lo, max(c.Hi, c.Lo+1)))
			if err := ctx.Err(); err != nil || s.table == nil {
				return err
			}
		}
	}
	var prices [2]float64
	for i, draft := range [][]*site{plain, drafts(sites)} {
		if _, _, err := deepen(ctx, draft, aim); err != nil {
			return err
		}
		result, err := rewrite(ctx, p, draft, sensitivity)
		if err == nil {
			prices[i], _, err = plan(result)
		}
		if err != nil {
			return err
		}
	}
	for i, s := range sites {
		if s.cycle != nil && prices[0] < prices[1] {
			s.table, s.interval = plain[i].table, plain[i].interval
		}
	}
	return nil
}

type sineKey struct {
	arg    *tensor.Value
	period int
}

func (r *Result) addCycle(s *site, x *tensor.Value, sensitivity []float64, sines map[sineKey]*tensor.Value) *tensor.Value {
	v, c := s.value, s.cycle
	key := sineKey{x, c.period}
	if sines[key] == nil {
		sines[key] = r.addCosine(c, x, v)
	}
	least, most := slices.Min(c.Values), slices.Max(c.Values)
	center, gain := (least+most)/2, max((most-least)/2, calibrate.Smallest)
	angles, values := make([]float64, c.period), make([]float64, c.period)
	for i := range angles {
		index := c.Lo + float64(i)
		angles[i], values[i] = 2*math.Pi*(math.Mod(index, float64(c.period))+0.25)/float64(c.period), (c.At(index)-center)/gain
	}
	op := &tensor.Chebyshev{Coefficients: flatThrough(angles, values)}
	y := r.Program.Add(op, v.Shape, v.Origin, sines[key])
	r.Series[y] = &Series{Origin: v.Origin, Degree: len(op.Coefficients) - 1, Exact: true, Lo: -1, Hi: 1, Target: op.Eval, InSine: true}
	r.Series[y].Sway = tableSway(op.Coefficients, angles)
	r.Series[y].SquareGain = typicalInner * r.Series[y].Sway.Inner * gain * math.Sqrt(floats.Sum(sensitivity))
	r.describe(y, v.Range, sensitivity, uniform(gain), uniform(center))
	return r.Program.Add(scaling(v.Shape.Size(), func(int) (float64, float64) { return gain, center }), v.Shape, v.Origin, y)
}

// typicalInner is the share of its worst entry's noise that a table is taken to have in all.
const typicalInner = 0.25

// addCosine adds the cosine of x, as the sine of a slot in [-1, 1] that makes a power of two of turns.
func (r *Result) addCosine(c *cycle, x, user *tensor.Value) *tensor.Value {
	period := float64(c.period)
	shift := period*math.Round((c.Lo+c.Hi)/2/period) - (period+1)/4
	turns := calibrate.PowerOfTwoAbove(max(c.Hi-shift, shift-c.Lo) / period)
	u := r.Program.Add(scaling(x.Shape.Size(), func(int) (float64, float64) { return 1 / (turns * period), -shift / (turns * period) }), x.Shape, user.Origin, x)
	r.describe(u, x.Range, r.Sensitivity[x], uniform(turns*period), uniform(shift))
	cosine := r.Program.Add(&tensor.Sine{Turns: turns}, x.Shape, user.Origin, u)
	cosine.Range = new(domain.Between(-1, 1, x.Shape))
	return cosine
}

// flatThrough returns the series that has some values, and no slope, at the cosines of angles that give every Chebyshev node once.
func flatThrough(angles, values []float64) []float64 {
	p := float64(len(angles))
	c := make([]float64, 2*len(angles))
	for k := range c {
		for i, angle := range angles {
			c[k] += (1 - float64(k)/(2*p)) * 2 / p * values[i] * math.Cos(float64(k)*angle)
		}
	}
	c[0] /= 2
	return trim(c)
}

func tableSway(c, angles []float64) he.Sway {
	at, bends := make([]float64, len(angles)), make([]float64, len(c))
	for i, angle := range angles {
		at[i] = math.Cos(angle)
	}
	for k := range c {
		bends[k] = float64(k*k) * c[k]
	}
	spacing := math.Pi / float64(len(angles))
	return he.Sway{
		Slopes: []float64{0}, Curve: floats.Norm(evaluate(bends, 0), math.Inf(1)) / 2, Misfit: exact, Inner: amplification(c, at),
		Flat: math.Sin(spacing * (0.5 - angleSlack)), AngleSlack: angleSlack * spacing,
	}
}
