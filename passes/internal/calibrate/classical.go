package calibrate

import "github.com/hecc/hecc/ir/tensor"

// carryThroughSeries adds the gradient of a series' result, times its slope at x, to dst.
func carryThroughSeries(v *tensor.Value, samples int, x, gradient, dst []float64) {
	c := v.Op.(*tensor.Chebyshev).Coefficients
	derivative := make([]float64, len(c)+1)
	for k := len(c) - 1; k > 0; k-- {
		derivative[k-1] = derivative[k+1] + 2*float64(k)*c[k]
	}
	derivative[0] /= 2
	slopes := &tensor.Value{Op: &tensor.Chebyshev{Coefficients: derivative}, Args: v.Args, Shape: v.Shape}
	for i, slope := range tensor.Eval(slopes, [][]float64{x}, samples) {
		dst[i] += gradient[i] * slope
	}
}

// carryThroughPairs takes each class to gain what it wins from another. That is exact for two
// classes, and of the right size for more.
func carryThroughPairs(op *tensor.Pairwise, samples int, gradient, dst []float64) {
	classes, slope := op.Classes, 1.0
	if op.Rule == "rank" {
		// A score that changes sign moves a whole vote. This slope makes that rare enough.
		slope = 256
	}
	for ; len(gradient) > 0; gradient = gradient[classes*samples:] {
		for i := range classes {
			for j := i + 1; j < classes; j, dst = j+1, dst[samples:] {
				for s := range samples {
					dst[s] += slope * (gradient[i*samples+s] - gradient[j*samples+s])
				}
			}
		}
	}
}

// carryThroughTop gives each gradient to the element that was picked.
func carryThroughTop(v *tensor.Value, samples int, x, gradient, dst []float64) {
	op, from := *v.Op.(*tensor.Top), v.Args[0].Shape
	op.Places = true
	line := from[op.Axis+1:].Size() * samples
	for i, place := range tensor.Eval(&tensor.Value{Op: &op, Args: v.Args, Shape: v.Shape}, [][]float64{x}, samples) {
		dst[(i/line/op.Count*from[op.Axis]+int(place))*line+i%line] += gradient[i]
	}
}
