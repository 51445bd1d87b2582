package trees

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
)

// Scatter returns copies of the samples in which each element that trees compare lies at one of its
// thresholds or just above. Those reach leaves that no guess at the inputs' range would.
func (r *Result) Scatter(samples [][][]float64) [][][]float64 {
	if len(r.Ensembles) == 0 {
		return samples
	}
	inputs, random := r.source.Inputs(), rand.New(rand.NewPCG(4, 4))
	scattered := make([][][]float64, len(samples))
	for s, sample := range samples {
		for _, elements := range sample {
			scattered[s] = append(scattered[s], slices.Clone(elements))
		}
		for _, v := range r.Ensembles {
			var joined []*float64
			for _, arg := range v.Args {
				elements := scattered[s][slices.Index(inputs, arg)]
				for e := range elements {
					joined = append(joined, &elements[e])
				}
			}
			op := v.Op.(*tensor.Leaves)
			for _, k := range random.Perm(len(op.Element)) {
				x := op.Threshold[k]
				if random.IntN(2) == 0 {
					x = min(x+max(math.Abs(x)/(1<<22), math.SmallestNonzeroFloat32), math.MaxFloat64)
				}
				*joined[op.Element[k]] = x
			}
		}
	}
	return scattered
}
