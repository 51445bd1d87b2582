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
