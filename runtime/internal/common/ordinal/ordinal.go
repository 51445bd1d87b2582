// Package ordinal numbers floats so that comparing the numbers compares the floats.
package ordinal

import "math"

// Of numbers the floats of a width, 32 or 64, in increasing order, and returns the number of the finite one
// nearest to x. Both zeros have the same number, and NaN has 0, which is below all others.
func Of(x float64, width int) uint64 {
	magnitude := math.Float64bits(math.Abs(x))
	if width == 32 {
		magnitude = uint64(math.Float32bits(float32(min(math.Abs(x), math.MaxFloat32))))
	}
	switch {
	case math.IsNaN(x):
		return 0
	case x < 0:
		return 1<<(width-1) - magnitude
	}
	return 1<<(width-1) + magnitude
}
