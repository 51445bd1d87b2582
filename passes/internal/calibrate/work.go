package calibrate

import (
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/sparse"
)

const (
	// One sweep over samples should take no more multiplications than this, nor hold more numbers.
	sweepWork, sweepNumbers = 6e10, 1 << 25
	// A large model shows its ranges in few samples, since each has many elements that are alike.
	leastAffordable = 32
)

// Multiplications counts those of one operation on one sample, and at least one for each element.
func Multiplications(v *tensor.Value) float64 {
	switch op := v.Op.(type) {
	case *tensor.Const, *tensor.Reshape:
		return 0
	case *tensor.Affine:
		return float64(v.Shape.Size() + sparse.Entries(op.Terms...))
	default:
		return float64(max(v.Traits().Terms, 1)) * float64(v.Shape.Size())
	}
}

// Work estimates the multiplications of one sample, once the functions are series.
func Work(p *tensor.Program) float64 {
	const perElementOfSeries = 100
	work := 1.0
	for _, v := range p.Values {
		work += Multiplications(v)
		if v.Traits().IsCurved {
			work += perElementOfSeries * float64(v.Shape.Size())
		}
	}
	return work
}

// Affordable returns how many of the samples that are wanted a program can be run on in good time and memory.
func Affordable(p *tensor.Program, wanted int) int {
	numbers := 1
	for _, input := range p.Inputs() {
		numbers += input.Shape.Size()
	}
	return min(wanted, max(min(int(sweepWork/Work(p)), sweepNumbers/numbers), leastAffordable))
}
