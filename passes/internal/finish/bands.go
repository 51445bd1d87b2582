package finish

import (
	"math"
	"slices"

	"github.com/hecc/hecc/internal/lineage"
	"github.com/hecc/hecc/ir/tensor"
)

const mostBands = 256

// bands spells an output that only tells between which thresholds a score lies as a label, and returns any other as
// it is. The sum of the score less each of the first k thresholds is greatest for the k that it has passed.
func (f finisher) bands(v *tensor.Value) *tensor.Value {
	score, thresholds := lineage.ComparedScore(v)
	if len(thresholds) < 2 || len(thresholds) >= mostBands || score.Shape.Size() != v.Shape.Size() {
		return v
	}
	table := tableOfBands(lineage.OfScore(f.Program, score), v, score, thresholds)
	if table == nil {
		return v
	}
	score, thresholds = f.beforeSigmoid(score, thresholds)
	counts, sums := []float64{0}, []float64{0}
	for k, threshold := range thresholds {
		counts, sums = append(counts, float64(k+1)), append(sums, sums[k]+threshold)
	}
	size := v.Shape.Size()
	add := func(op tensor.Op, width int, args ...*tensor.Value) *tensor.Value {
		return f.Add(op, tensor.Shape{size, width}, v.Origin, args...)
	}
	row := func(data []float64) *tensor.Value {
		return f.Add(&tensor.Const{Data: data}, tensor.Shape{len(data)}, v.Origin)
	}
	multiples := add(&tensor.Binary{Name: "mul"}, len(table), add(&tensor.Reshape{}, 1, score), row(counts))
	band := add(&tensor.ArgMax{Axis: 1}, 1, add(&tensor.Binary{Name: "sub"}, len(table), multiples, row(sums)))
	return f.Add(&tensor.Reshape{}, v.Shape, v.Origin, add(&tensor.Lookup{Values: table}, 1, band))
}

// tableOfBands returns what v is in each band, if that is the same for all its elements and each follows from its own score.
func tableOfBands(l *lineage.Lineage, v, score *tensor.Value, thresholds []float64) []float64 {
	roots, count := l.Roots(v), len(thresholds)+1
	if roots == nil || !slices.Equal(roots, l.Roots(score)) {
		return nil
	}
	ends := slices.Concat([]float64{-math.MaxFloat32}, thresholds, []float64{math.MaxFloat32})
	tables := l.Cases(count, func(_ *lineage.Root, band int) float64 { return (ends[band] + ends[band+1]) / 2 }).Of(v)
	table := tables[:count]
	if !slices.Equal(tables, slices.Repeat(table, len(roots))) || math.IsInf(slices.Max(table)-slices.Min(table), 0) {
		return nil
	}
	return table
}
