package approximate

import (
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/hecc/hecc/ir/he"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/calibrate"
	"github.com/hecc/hecc/passes/internal/domain"
)

// A Step is a chain of short series. Each but the last pushes its argument away from 0, by as much as 17 times, and keeps
// its sign. The last takes all that is then beyond settled to 0 or 1.

const (
	settled = 0.2
	// lastError is how far the last series is then from those.
	lastError = 1e-6
	// marginsStated allows for a step that is moved to one side of its margin, so that a tie is decided.
	marginsStated = 2.5
	// mostPushDepth is that of the longest series that pushes.
	mostPushDepth = 5
)

var stepExpr = &tensor.Expr{Terms: []tensor.Term{{Name: "const"}, {Name: "x"}, {Name: "less", Args: []int{0, 1}}}}

type sign struct {
	*tensor.Step
	pushes []*tensor.Chebyshev
}

// push returns the start of the sign's Chebyshev series, scaled to stay just inside [-1, 1]. Past its first peak it stays over 0.69.
func push(depth int) *tensor.Chebyshev {
	c := make([]float64, 1<<depth)
	for k := 1; k < len(c); k += 2 {
		c[k] = float64(1-k&2) / float64(k)
	}
	floats.Scale(0.99/floats.Max(evaluate(c, 0)), c)
	return &tensor.Chebyshev{Coefficients: c}
}

var lastSeries = sync.OnceValue(func() *tensor.Chebyshev {
	const terms, rows = 64, 256
	u, y := make([]float64, rows), make([]float64, rows)
	for i := range u {
		// These crowd towards both ends of each half, as Chebyshev nodes do.
		square := settled*settled + (1-settled*settled)*(1+math.Cos(math.Pi*float64(i/2)/(rows/2-1)))/2
		y[i] = float64(1-2*(i%2)) / 2
		u[i] = math.Copysign(math.Sqrt(square), y[i])
	}
	c := nearest(u, y, terms)
	for k := 0; k < terms; k += 2 {
		c[k] = 0
	}
	c[0] = 0.5
	return &tensor.Chebyshev{Coefficients: c}
})

// unsettledGuard is the square of a bell, and 1 or more for all that the last series leaves undecided.
var unsettledGuard = sync.OnceValue(func() []float64 {
	const sharpness, degree = 34, 30
	bell := &tensor.Chebyshev{Coefficients: seriesOf(func(u float64) float64 { return math.Exp(sharpness * (0.9*settled*settled - u*u)) }, degree)}
	return seriesOf(func(u float64) float64 { return math.Pow(bell.Eval(u), 2) }, 2*degree)
})

// newSign takes the fewest levels that tell the margin from 0, and widens the interval until they tell no less apart: the
// margin is also the room for the argument's own error.
func newSign(op *tensor.Step, arg *tensor.Value) (*sign, interval) {
	s, radius := &sign{Step: op}, max(op.Reach, headroom*slices.Max(calibrate.Magnitudes(arg.Range)), op.Margin/settled)
	for depth := minDepth; s.resolution()*radius > op.Margin; depth++ {
		s.pushes = slices.Repeat([]*tensor.Chebyshev{push(mostPushDepth)}, depth/mostPushDepth)
		if rest := depth % mostPushDepth; rest >= minDepth {
			s.pushes = append(s.pushes, push(rest))
		}
	}
	return s, interval{center: uniform(0), radius: uniform(op.Margin / s.resolution()), gain: uniform(1)}
}

// resolution is the least argument that is settled.
func (s *sign) resolution() float64 {
	least := settled
	for _, p := range slices.Backward(s.pushes) {
		lo, hi := 0.0, min(least, 1/float64(len(p.Coefficients)))
		for range 50 {
			if middle := (lo + hi) / 2; p.Eval(middle) < least {
				lo = middle
			} else {
				hi = middle
			}
		}
		least = hi
	}
	return least
}

// nearSign counts the elements of an average sample that lie nearest to the step.
func (s *site) nearSign() float64 {
	return s.usage.mean(func(u float64) float64 {
		if math.Abs(u) <= max(s.sign.resolution(), math.Pi/nodes) {
			return 1
		}
		return 0
	})
}

func (r *Result) addSign(s *site, u *tensor.Value, sensitivity []float64) *tensor.Value {
	add := func(op *tensor.Chebyshev, x *tensor.Value) *tensor.Value {
		y := r.Program.Add(op, x.Shape, s.value.Origin, x)
		r.Series[y] = &Series{Origin: y.Origin, Degree: len(op.Coefficients) - 1, Exact: true, Lo: -1, Hi: 1, Target: op.Eval}
		return y
	}
	r.OnStep[u] = true
	// Noise matters as much as it moves the step, and so less after each push.
	matters, degree := math.Pow(s.interval.radius.At(0)/s.sign.Unit, 2)/float64(u.Shape.Size()), 1
	for _, p := range s.sign.pushes {
		u, matters = add(p, u), matters/math.Pow(nudged(derivative(p.Coefficients), 0, 1, 0), 2)
		u.Range, r.Sensitivity[u] = new(domain.Between(-1, 1, u.Shape)), slices.Repeat([]float64{matters}, u.Shape.Size())
		degree *= len(p.Coefficients) - 1
	}
	if s.sign.Flags {
		r.addGuard(unsettledGuard(), u)
	}
	y, c := add(lastSeries(), u), lastSeries().Coefficients
	series, inner := r.Series[y], amplification(c, floats.Span(make([]float64, 2*len(c)), settled, 1))
	series.Exact, series.Function, series.Degree, series.Margin = false, s.expr.String(), degree*series.Degree, s.margin()
	series.Lo, series.Hi = s.interval.bounds(1)
	series.IsSharp, series.Target, series.Histogram = true, s.expr.Eval, slices.Clone(s.usage.histogram[:])
	series.SquareGain, series.Sway = inner*math.Sqrt(floats.Sum(sensitivity)), he.Sway{Slopes: []float64{0}, Misfit: lastError, Inner: inner}
	return y
}
