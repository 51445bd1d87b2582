package screen

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/hecc/hecc/ir"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/calibrate"
)

// One cut shortens a tail by this factor.
const cut = 3

// Furthest returns the far end of a long tail, which has no gap: the samples that drive some value of a simplified
// program furthest beyond a typical one. It returns at most so many, and none that is not wild.
func Furthest(ctx context.Context, p *tensor.Program, samples []calibrate.Sample, most int) ([]Outlier, error) {
	values := straining(p)
	sizes := make([][]float64, len(values))
	err := calibrate.Trace(ctx, p, samples, func(batch *calibrate.Batch) error {
		for i, v := range values {
			for s := range batch.Size {
				elements := batch.Sample(v, s)
				sizes[i] = append(sizes[i], max(-slices.Min(elements), slices.Max(elements)))
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	outliers := make([]Outlier, len(samples))
	for i, v := range values {
		// Most samples may leave a value at zero, and have no say in what is typical.
		typical := median(append(slices.DeleteFunc(slices.Clone(sizes[i]), func(size float64) bool { return size == 0 }), 0))
		for s, size := range sizes[i] {
			if ratio := size / typical; ratio > outliers[s].Ratio && !math.IsInf(ratio, 0) {
				outliers[s] = Outlier{Sample: s, Ratio: ratio, IsTail: true, Node: nodeOf(p, v)}
			}
		}
	}
	slices.SortStableFunc(outliers, func(a, b Outlier) int { return cmp.Compare(b.Ratio, a.Ratio) })
	least := max(outliers[0].Ratio/cut, gap)
	outliers = slices.DeleteFunc(outliers, func(o Outlier) bool { return o.Ratio <= least })
	return outliers[:min(len(outliers), max(most, 0))], nil
}

// nodeOf names an input by what reads it.
func nodeOf(p *tensor.Program, v *tensor.Value) ir.Origin {
	for _, reader := range p.Values {
		if len(v.Origin) == 0 && slices.Contains(reader.Args, v) {
			return reader.Origin
		}
	}
	return v.Origin
}
