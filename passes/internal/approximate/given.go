package approximate

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/hecc/hecc/ir/tensor"
)

// describeGiven records the series that the program came with, which stand for nothing but themselves.
func (r *Result) describeGiven() {
	for _, v := range r.Program.Values {
		if op, ok := v.Op.(*tensor.Chebyshev); ok && r.Series[v] == nil {
			r.Series[v] = &Series{
				Origin: v.Origin, Degree: len(op.Coefficients) - 1, Exact: true, Lo: -1, Hi: 1, Target: op.Eval,
				// Noise in the first square does about half the harm of noise in the argument.
				SquareGain: math.Sqrt(floats.Sum(r.Sensitivity[v.Args[0]])) / 2,
			}
		}
	}
}

// reachBend widens an interval on which f is straight until it is not, as at a distant saturation.
// A straight series would pass the bend with no overflow to show it.
func reachBend(f func(float64) float64, lo, hi float64) (float64, float64) {
	slope := (f(hi) - f(lo)) / (hi - lo)
	gap := func(x float64) float64 { return f(x) - f(lo) - slope*(x-lo) }
	const doublings = 16
	for margin, i := 0.0, 0; i <= doublings; margin, i = 2*margin+(hi-lo)/2, i+1 {
		if bend := peak(gap, lo-margin, hi+margin); math.IsInf(bend, 0) {
			break
		} else if bend > 1e-6*peak(f, lo-margin, hi+margin) {
			return lo - margin, hi + margin
		}
	}
	return lo, hi
}
