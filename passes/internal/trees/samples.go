package trees

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/calibrate"
)

// Scatter returns copies of the samples in which each number that only trees read lies at one of its thresholds or just
// above. Those reach leaves that no guess at the inputs' range would.
func (r *Result) Scatter(samples []calibrate.Sample) []calibrate.Sample {
	if len(r.Ensembles) == 0 {
		return samples
	}
	inputs, random := r.source.Inputs(), rand.New(rand.NewPCG(4, 4))
	readers := map[*tensor.Value]bool{}
	for _, v := range r.source.Values {
		if _, isCode := v.Op.(*tensor.Code); !isCode && !slices.Contains(r.Ensembles, v) {
			for _, arg := range v.Args {
				readers[arg] = true
			}
		}
	}
	scattered := make([]calibrate.Sample, len(samples))
	for s, sample := range samples {
		scattered[s] = calibrate.Clone(sample)
		for _, v := range r.Ensembles {
			op, first := v.Op.(*tensor.Leaves), 0
			for _, arg := range v.Args {
				if input, isInput := arg.Op.(*tensor.Input); isInput && !readers[arg] {
					scatter(scattered[s][slices.Index(inputs, arg)], input, op, first, random)
				}
				first += arg.Shape.Size()
			}
		}
	}
	return scattered
}

// scatter moves the elements of an input, which the trees count from first on.
func scatter(elements []float64, input *tensor.Input, op *tensor.Leaves, first int, random *rand.Rand) {
	for _, k := range random.Perm(len(op.Element)) {
		e, x := int(op.Element[k])-first, op.Threshold[k]
		if e < 0 || e >= len(elements) || math.IsNaN(elements[e]) || x == math.MaxFloat64 {
			continue
		}
		if random.IntN(2) == 0 {
			x = min(x+max(math.Abs(x)/(1<<22), math.SmallestNonzeroFloat32), math.MaxFloat64)
		}
		if input.Integer {
			x = math.Ceil(x)
		}
		if input.Admits.Check(e, x) == nil {
			elements[e] = x
		}
	}
}
