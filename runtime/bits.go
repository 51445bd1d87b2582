package runtime

import "github.com/hecc/hecc/runtime/internal/common/ordinal"

// Ordinal numbers the floats of a width, 32 or 64, in increasing order, and returns the number of
// the finite one nearest to x. Both zeros have the same number.
//
// Deprecated: Only hecc itself needs this.
func Ordinal(x float64, width int) uint64 { return ordinal.Of(x, width) }

// packBits lays out the bits of each element's ordinal, the most significant first.
func (in *Input) packBits(values []float64) []float64 {
	slots := make([]float64, in.Layout.slots())
	for bit, slot := range in.Layout.Places {
		slots[slot] = float64(Ordinal(values[bit/in.Bits], in.Bits) >> (in.Bits - 1 - bit%in.Bits) & 1)
	}
	return slots
}

// clipped returns the values as the model's first quantiser would saturate them.
func (in *Input) clipped(values []float64) []float64 {
	if len(in.Clip) == 0 {
		return values
	}
	clipped := make([]float64, len(values))
	for e, x := range values {
		clipped[e] = min(max(x, in.Clip[0]), in.Clip[1])
	}
	return clipped
}
