package discrete

import (
	"slices"

	"github.com/hecc/hecc/internal/lineage"
	"github.com/hecc/hecc/ir/tensor"
)

// nearestConstant returns the one-hot rows of an ArgMax that finds which of some constants each number is nearest to, or nil
// for any other. That takes a step at each midpoint, and no distance.
func (b *builder) nearestConstant(op *tensor.ArgMax, scores *tensor.Value) *tensor.Value {
	distance := negated(scores)
	if distance == nil || lineage.Function(distance) != "abs" || lineage.Function(distance.Args[0]) != "sub" || op.Axis != len(scores.Shape)-1 {
		return nil
	}
	x, constants := distance.Args[0].Args[0], distance.Args[0].Args[1]
	if constantOf(x) != nil {
		x, constants = constants, x
	}
	points := constantOf(constants)
	sorted := slices.Compact(slices.Sorted(slices.Values(points)))
	if len(sorted) < 2 || len(points) != scores.Shape[op.Axis] || x.Shape.Size()*len(points) != scores.Shape.Size() || constants.Shape[len(constants.Shape)-1] != len(points) {
		return nil
	}
	var thresholds []threshold
	for k, point := range sorted[1:] {
		thresholds = append(thresholds, threshold{(sorted[k] + point) / 2, slices.Index(points, sorted[k]) < slices.Index(points, point)})
	}
	isPoint := func(k, column int) float64 { return truth(slices.Index(points, sorted[k]) == column) }
	passed := b.passed(unclipped(x, thresholds[0].at, thresholds[len(thresholds)-1].at), thresholds)
	hot := b.weigh(passed, len(points), func(k, column int) float64 { return isPoint(k+1, column) - isPoint(k, column) })
	return b.within(b.sum(hot, b.filled(tensor.Shape{len(points)}, func(column int) float64 { return isPoint(0, column) })), 0, 1)
}

// negated returns the value that v is the opposite of, or nil.
func negated(v *tensor.Value) *tensor.Value {
	if lineage.Function(v) == "neg" {
		return v.Args[0]
	}
	if lineage.Function(v) == "mul" {
		if c, isUniform := uniformOf(v.Args[1]); isUniform && c == -1 {
			return v.Args[0]
		}
	}
	return nil
}

// unclipped looks through the clipping of x that changes no comparison with a number from lo to hi.
func unclipped(x *tensor.Value, lo, hi float64) *tensor.Value {
	for name := lineage.Function(x); name == "max" || name == "min"; name = lineage.Function(x) {
		limit, isUniform := uniformOf(x.Args[1])
		if !isUniform || name == "max" && limit >= lo || name == "min" && limit <= hi {
			break
		}
		x = x.Args[0]
	}
	return x
}
