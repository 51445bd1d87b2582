package calibrate

import (
	"math"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/runtime"
)

// Magnitudes returns the largest magnitude that calibration saw in each element.
func Magnitudes(r *tensor.Range) []float64 {
	magnitudes := make([]float64, len(r.Lo))
	for e := range magnitudes {
		if magnitude := max(-r.Lo[e], r.Hi[e]); magnitude > Smallest {
			magnitudes[e] = magnitude
		}
	}
	return magnitudes
}

// ByChannel returns the greatest of the sizes in each channel, raised to at least floor times the
// greatest of all, and never zero. The channels are the axis along which sizes differ most, which
// serves NCHW, NHWC and tokens alike.
func ByChannel(shape tensor.Shape, sizes []float64, floor float64) runtime.Spread {
	greatest := slices.Max(sizes)
	if greatest <= Smallest {
		greatest = 1
	}
	best, bestSaving := runtime.Spread{Values: []float64{greatest}, Stride: 1}, 0.0
	for axis, count := range shape {
		spread := runtime.Spread{Values: slices.Repeat([]float64{floor * greatest}, count), Stride: shape[axis+1:].Size()}
		for e, size := range sizes {
			channel := e / spread.Stride % count
			spread.Values[channel] = max(spread.Values[channel], size)
		}
		saving := 0.0
		for _, size := range spread.Values {
			saving += math.Log(greatest/size) / float64(count)
		}
		if saving > bestSaving {
			best, bestSaving = spread, saving
		}
	}
	return best
}

// PowerOfTwoAbove rounds a scale up, so that it tells little of the samples.
func PowerOfTwoAbove(x float64) float64 { return math.Exp2(math.Ceil(math.Log2(x))) }
