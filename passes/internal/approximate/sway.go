package approximate

import (
	"math"
	"math/bits"

	"gonum.org/v1/gonum/floats"

	"github.com/hecc/hecc/ir/he"
	"github.com/hecc/hecc/ir/tensor"
)

// swayAt bounds the error of a series whose argument is always near one of some points, or anywhere if they are nil.
func swayAt(c, at []float64, misfit float64) he.Sway {
	first := derivative(c)
	sway := he.Sway{Slopes: []float64{0}, Misfit: misfit}
	if at == nil {
		for i := 0; i < nodes; i += max(nodes/(4*len(c)), 1) {
			at = append(at, points[i])
		}
	} else {
		sway.Curve = floats.Norm(evaluate(derivative(first), 0), math.Inf(1)) / 2
	}
	for _, u := range at {
		sway.Slopes[0] = max(sway.Slopes[0], math.Abs(nudged(first, u, 1, 0)))
	}
	sway.Inner = amplification(c, at)
	return sway
}

// fittedSway is that of a site's fit. Outside its margins a step is flat.
func (s *site) fittedSway(fit series) he.Sway {
	var at []float64
	for _, x := range s.points {
		at = append(at, (x-s.interval.center.At(0))/s.interval.radius.At(0))
	}
	sway := swayAt(trim(fit.coefficients), at, fit.worst)
	if s.hasSteps() {
		sway.Slopes[0] = 0
	}
	return sway
}

// boundOthers gives a sway to each series that has none yet.
func (r *Result) boundOthers() {
	for v, s := range r.Series {
		if s.Sway.Slopes == nil {
			s.Sway = swayAt(v.Op.(*tensor.Chebyshev).Coefficients, nil, 0)
		}
	}
}

func derivative(c []float64) []float64 {
	d := make([]float64, len(c)+1)
	for k := len(c) - 1; k > 0; k-- {
		d[k-1] = d[k+1] + 2*float64(k)*c[k]
	}
	d[0] /= 2
	return d[:max(len(c)-1, 1)]
}

// amplification returns the most that unit noise in each of a series' powers adds up to at any of some points. Every
// term above T[2^k] is built on that power, and each product on the way to a term doubles its noise.
func amplification(c, at []float64) float64 {
	const nudge = 1e-9
	others, most := 0.0, 0.0
	for k, coefficient := range c {
		others += math.Pow(math.Ldexp(coefficient, bits.OnesCount(uint(k))), 2)
	}
	for _, u := range at {
		squares := 0.0
		for n := 2; n < len(c); n *= 2 {
			squares += math.Pow((nudged(c, u, n, nudge)-nudged(c, u, n, 0))/nudge, 2)
		}
		most = max(most, squares)
	}
	return math.Sqrt(most + others)
}

// nudged returns a series at u, computed from the terms below T[n], and T[n] + nudge.
func nudged(c []float64, u float64, n int, nudge float64) (sum float64) {
	t := append(make([]float64, 0, len(c)+n), 1, u)
	for k := 2; k <= n; k++ {
		t = append(t, 2*u*t[k-1]-t[k-2])
	}
	t[n] += nudge
	for k := n + 1; k < len(c); k++ {
		t = append(t, 2*t[n]*t[k-n]-t[max(k-2*n, 2*n-k)])
	}
	return floats.Dot(c, t[:len(c)])
}
