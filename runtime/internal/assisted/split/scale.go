package split

import (
	"math"

	"github.com/hecc/hecc/runtime/internal/assisted/tiling"
)

// scaling turns one argument of a product into integers, and its result back. It follows the argument's
// largest magnitude, so nothing overflows, and the noise is a fixed share of that magnitude.
type scaling struct {
	// These have a factor for each channel.
	inputs, outputs []float64
	up, down        float64
	// blown is 1 if the argument passes its limit or is not finite. Zeros then take its place.
	blown uint64
}

const (
	fractionBits = 52
	exponentBias = 1023
	// An argument that is all but zero counts as this large, so that no result is subnormal.
	leastMagnitude = 0x1p-200
)

// magnitude returns the bits of the largest magnitude of an argument, once its channels are scaled.
// Such bits are in the order of their numbers, with NaN last.
func magnitude(t *tiling.Tiling, x, scales []float64) uint64 {
	var most uint64
	for plane := t.InPlane; len(x) > 0; {
		for _, scale := range scales {
			for _, element := range x[:plane] {
				most = larger(most, math.Float64bits(element*scale)&^(1<<63))
			}
			x = x[plane:]
		}
	}
	return most
}

func (s *scheme) newScaling(l *local, op int, x []float64) scaling {
	t := s.products[s.plan.Ops[op].Index]
	c := scaling{inputs: l.constants[t.InputScales].Floats, outputs: l.constants[t.OutputScales].Floats}
	most := magnitude(t, x, c.inputs)
	c.blown = exceeds(most, math.Float64bits(s.plan.Ops[op].Limit))
	// The power of two just above the magnitude has this exponent, and its inverse needs no division.
	exponent := larger(most&(c.blown-1), math.Float64bits(leastMagnitude))>>fractionBits + 1
	reach := s.reach(t)
	c.up = reach * math.Float64frombits((2*exponentBias-exponent)<<fractionBits)
	c.down = 1 / reach * math.Float64frombits(exponent<<fractionBits)
	return c
}

// integer returns the whole number nearest to x, or 0 if the fuse has blown.
func (c *scaling) integer(x float64) int64 {
	// Adding this leaves the integer in the last bits of the sum.
	const shift = 3 << (fractionBits - 1)
	return int64((math.Float64bits(x+shift) - math.Float64bits(shift)) & (c.blown - 1))
}
