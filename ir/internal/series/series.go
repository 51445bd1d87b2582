// Package series evaluates Chebyshev series on many numbers.
package series

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

const (
	// A piece has this many coefficients, and a series piecesPerTerm pieces for each of its own.
	order, piecesPerTerm = 8, 3
	// A piece serves if it is this near the series, over the sum of the coefficients' sizes. That is
	// about the rounding error of a long series.
	nearEnough = 1e-12
)

// Evaluator evaluates one series. On many numbers it cuts [-1, 1] into short polynomials, so that the time for
// each number does not grow with the degree.
type Evaluator struct {
	coefficients []float64
	// The pieces reach a little beyond ±1, where noise takes the square of a number near zero.
	reach  float64
	pieces []piece
}

// piece holds powers of the scaled distance from its middle. One that does not serve has the scale 0.
type piece struct {
	middle, scale float64
	powers        [order]float64
}

// A series swings fastest near the ends, so the pieces are of equal length in stretch(x), which runs from -1 to 1.
func stretch(x float64) float64   { return (math.Sqrt(1+x) - math.Sqrt(1-x)) * (1 / math.Sqrt2) }
func unstretch(s float64) float64 { return s * math.Sqrt(2-s*s) }

// New prepares a series for so many numbers.
func New(coefficients []float64, numbers int) *Evaluator {
	terms := len(coefficients)
	e, count := &Evaluator{coefficients: coefficients}, piecesPerTerm*terms
	if terms <= 2*order || numbers < 2*(order+2)*count {
		return e
	}
	// The piece passes through the Chebyshev nodes, and is tested at its ends, where it errs most.
	nodes := [order + 2]float64{order: -1, order + 1: 1}
	for i := range order {
		nodes[i] = math.Cos(math.Pi * (float64(i) + 0.5) / order)
	}
	e.reach, e.pieces = 1+1/float64(terms*terms), make([]piece, count)
	slack := nearEnough * floats.Norm(coefficients, 1)
	for p := range e.pieces {
		lo, hi := e.reach*unstretch(float64(2*p)/float64(count)-1), e.reach*unstretch(float64(2*p+2)/float64(count)-1)
		var y [order + 2]float64
		for i, t := range nodes {
			y[i] = (hi+lo)/2 + t*(hi-lo)/2
		}
		clenshaw(y[:], y[:], coefficients)
		if powers := through(nodes[:order], y[:order]); max(math.Abs(at(&powers, -1)-y[order]), math.Abs(at(&powers, 1)-y[order+1])) <= slack {
			e.pieces[p] = piece{(hi + lo) / 2, 2 / (hi - lo), powers}
		}
	}
	return e
}

// through returns the polynomial through some points, by divided differences. It spoils y.
func through(x, y []float64) (powers [order]float64) {
	for step := 1; step < order; step++ {
		for i := order - 1; i >= step; i-- {
			y[i] = (y[i] - y[i-1]) / (x[i] - x[i-step])
		}
	}
	for i := order - 1; i >= 0; i-- {
		for k := order - 1; k > 0; k-- {
			powers[k] = powers[k-1] - x[i]*powers[k]
		}
		powers[0] = y[i] - x[i]*powers[0]
	}
	return powers
}

func at(c *[order]float64, t float64) float64 {
	square := t * t
	return (c[0] + c[1]*t) + square*(c[2]+c[3]*t) + square*square*((c[4]+c[5]*t)+square*(c[6]+c[7]*t))
}

// Eval sets dst to the series' value at each x.
func (e *Evaluator) Eval(dst, x []float64) {
	if e.pieces == nil {
		clenshaw(dst, x, e.coefficients)
		return
	}
	count, shrink := float64(len(e.pieces)), 1/e.reach
	var places []int
	var others []float64
	for i, u := range x {
		if place := (stretch(u*shrink) + 1) * (count / 2); place >= 0 && place < count && e.pieces[int(place)].scale != 0 {
			p := &e.pieces[int(place)]
			dst[i] = at(&p.powers, (u-p.middle)*p.scale)
		} else {
			places, others = append(places, i), append(others, u)
		}
	}
	clenshaw(others, others, e.coefficients)
	for j, i := range places {
		dst[i] = others[j]
	}
}

// clenshaw runs the recurrence on several numbers at once, since each alone is one long chain of dependent
// operations. The two lists may be the same.
func clenshaw(dst, x, coefficients []float64) {
	if len(coefficients) == 0 {
		clear(dst)
		return
	}
	for first := 0; first < len(x); first += 4 {
		var t [4]float64
		n := copy(t[:], x[first:])
		t0, t1, t2, t3 := 2*t[0], 2*t[1], 2*t[2], 2*t[3]
		var a0, a1, a2, a3, b0, b1, b2, b3 float64
		for k := len(coefficients) - 1; k > 0; k-- {
			c := coefficients[k]
			a0, b0, a1, b1 = c-b0+t0*a0, a0, c-b1+t1*a1, a1
			a2, b2, a3, b3 = c-b2+t2*a2, a2, c-b3+t3*a3, a3
		}
		c := coefficients[0]
		copy(dst[first:first+n], []float64{c + t[0]*a0 - b0, c + t[1]*a1 - b1, c + t[2]*a2 - b2, c + t[3]*a3 - b3})
	}
}
