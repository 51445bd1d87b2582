package calibrate

import (
	"math"
	"math/rand/v2"

	"github.com/hecc/hecc/ir/tensor"
)

// MadeUp returns how many samples of one kind are made up for a program.
func MadeUp(p *tensor.Program) int { return Affordable(p, 256) }

// Synthetic stands in for samples when only the inputs' range is known. The typical ones are
// uniform. Real data is more regular than that and drives a layer further, so the extreme ones
// hold runs of equal values, at the ends of the range and inside it.
func Synthetic(p *tensor.Program, lo, hi float64) (typical, extreme []Sample) {
	random := rand.New(rand.NewPCG(2, 2))
	uniform := func() float64 { return lo + (hi-lo)*random.Float64() }
	corner := func() float64 { return [2]float64{lo, hi}[random.IntN(2)] }
	draw := func(next func() float64, runLength func(size int) int) Sample {
		var sample Sample
		for _, input := range p.Inputs() {
			elements := make([]float64, input.Shape.Size())
			for e := 0; e < len(elements); {
				x := next()
				if input.Op.(*tensor.Input).Integer {
					x = min(max(math.Round(x), math.Ceil(lo)), math.Floor(hi))
				}
				for end := min(e+runLength(len(elements)), len(elements)); e < end; e++ {
					elements[e] = x
				}
			}
			sample = append(sample, elements)
		}
		return sample
	}
	whole := func(size int) int { return size }
	extreme = []Sample{draw(func() float64 { return lo }, whole), draw(func() float64 { return hi }, whole)}
	count := MadeUp(p)
	for i := range count {
		typical = append(typical, draw(uniform, func(int) int { return 1 }))
		next := corner
		if i%4 == 0 {
			next = uniform
		}
		longest := 1 << (i / min(count/10, 4) % 10)
		extreme = append(extreme, draw(next, func(size int) int { return 1 + random.IntN(min(longest, size)) }))
	}
	return typical, extreme
}
