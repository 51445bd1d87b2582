package coding

import (
	"fmt"
	"math"

	"github.com/hecc/hecc/runtime/internal/common/ordinal"
)

// Recipe says how the client makes a tensor from a sample. The elements that no part sets are 0.
type Recipe struct {
	Keys  []Key
	Parts []Part
}

// The kinds of part.
const (
	// Number is the key, or StandIn where that is NaN. If the key has classes, it is the class.
	Number = "number"
	// Gap is 1 where the key is NaN.
	Gap = "gap"
	// OneHot is 1 in element i if First+i is the key's class, over Unit and modulo Radix where those are set.
	OneHot = "onehot"
	// Digit is 1 in element i if i is less than a hexadecimal digit of the key's place among the floats of
	// Width bits. First counts digits from the most significant.
	Digit = "digit"
)

// Part sets Count elements, from At on and Stride apart, by one key.
type Part struct {
	Kind                      string
	Key, At, Count            int
	Stride                    int     `json:",omitempty"`
	StandIn                   float64 `json:",omitempty"`
	First, Unit, Radix, Width int     `json:",omitempty"`
}

// Make fills a tensor of zeros by a verified recipe. If the value of some key has no class, it returns that key.
//
// Deprecated: Only hecc itself needs this.
func (r *Recipe) Make(tensor []float64, sample [][]float64) (refused *Key) {
	values := make([]float64, len(r.Keys))
	for k := range r.Keys {
		key := &r.Keys[k]
		if values[k] = key.Value(sample); key.Len() > 0 {
			class, found := key.Class(values[k])
			if values[k] = float64(class); !found {
				return key
			}
		}
	}
	for _, part := range r.Parts {
		part.fill(tensor[part.At:], values[part.Key])
	}
	return nil
}

func (p Part) fill(elements []float64, x float64) {
	stride := max(p.Stride, 1)
	switch p.Kind {
	case Number:
		if elements[0] = x; math.IsNaN(x) {
			elements[0] = p.StandIn
		}
	case Gap:
		if math.IsNaN(x) {
			elements[0] = 1
		}
	case OneHot:
		digit := int(x) / max(p.Unit, 1)
		if p.Radix > 0 {
			digit %= p.Radix
		}
		if i := digit - p.First; i >= 0 && i < p.Count {
			elements[i*stride] = 1
		}
	case Digit:
		for i := range min(int(ordinal.Of(x, p.Width)>>(p.Width-4-4*p.First)&15), p.Count) {
			elements[i*stride] = 1
		}
	}
}

// Verify checks the recipe of a tensor of some size, given the size of each input.
//
// Deprecated: Only hecc itself needs this.
func (r *Recipe) Verify(size int, inputs []int) error {
	for k := range r.Keys {
		if err := r.Keys[k].verify(inputs); err != nil {
			return fmt.Errorf("key %d: %w", k, err)
		}
	}
	for i, p := range r.Parts {
		fits := p.Key >= 0 && p.Key < len(r.Keys) && p.At >= 0 && p.At < size && p.Count > 0 && p.Count-1 <= (size-1-p.At)/max(p.Stride, 1)
		switch p.Kind {
		case Number, Gap:
			fits = fits && math.Abs(p.StandIn) <= math.MaxFloat64
		case OneHot:
			fits = fits && r.Keys[p.Key].Len() > 0
		case Digit:
			fits = fits && (p.Width == 32 || p.Width == 64) && p.First >= 0 && p.First < p.Width/4
		default:
			fits = false
		}
		if !fits {
			return fmt.Errorf("part %d is of no known kind, or does not fit its key and its tensor", i)
		}
	}
	return nil
}
