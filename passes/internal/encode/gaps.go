package encode

import (
	"math"
	"slices"

	"github.com/hecc/hecc/internal/lineage"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/runtime/coding"
)

// mostShared bounds an input that shares its ciphertexts with others. A larger one may have a structure to keep.
const mostShared = 1024

// isSentAsNumbers reports whether a value only picks columns, which then go in a code. A model that needs no code
// takes its inputs as they are.
func (b *builder) isSentAsNumbers(v *tensor.Value) bool {
	if !b.IsPublic(v) || lineage.Is[*tensor.Const](v) {
		return false
	}
	roots := b.Roots(v)
	if slices.ContainsFunc(roots, func(root *lineage.Root) bool {
		return root == nil || len(root.Formula) > 1 && !b.MayMiss(root)
	}) {
		return false
	}
	return slices.ContainsFunc(roots, b.MayMiss) ||
		len(b.keys) > 0 && !slices.ContainsFunc(roots, func(root *lineage.Root) bool { return b.inputOf(root).Shape.Size() > mostShared })
}

func (b *builder) inputOf(root *lineage.Root) *tensor.Value {
	return b.source.Inputs()[root.Formula[0].Input]
}

func (b *builder) numbers(v *tensor.Value) *tensor.Value {
	spots := make([]spot, v.Shape.Size())
	for e, root := range b.Roots(v) {
		if _, known := b.number[root]; !known {
			c, part := b.fractions, coding.Part{Kind: coding.Number, Count: 1}
			if b.inputOf(root).Op.(*tensor.Input).Integer {
				c = b.wholes
			}
			if b.MayMiss(root) {
				part.StandIn = b.standIn(root)
			}
			b.number[root] = b.extend(c, coding.Key{Formula: root.Formula}, part)
		}
		spots[e] = b.number[root]
	}
	return b.pick(v.Shape, spots)
}

// standIn returns what is sent for a missing number. It is the roundest number that the samples span, so that it
// widens no range, and tells nothing of the model's own fill value.
func (b *builder) standIn(root *lineage.Root) float64 {
	if x, known := b.standIns[root]; known {
		return x
	}
	for _, recipe := range b.existing {
		for _, part := range recipe.Parts {
			if part.Kind == coding.Number && slices.Equal(recipe.Keys[part.Key].Formula, root.Formula) {
				b.standIns[root] = part.StandIn
				return part.StandIn
			}
		}
	}
	lo, hi, key := math.Inf(1), math.Inf(-1), coding.Key{Formula: root.Formula}
	for _, sample := range b.samples {
		if x := key.Value(sample); !math.IsNaN(x) {
			lo, hi = min(lo, x), max(hi, x)
		}
	}
	x := 0.0
	if lo > hi {
		// No sample has the number, and it may be under a logarithm.
		x = 1
	} else if lo > 0 || hi < 0 {
		// A column that never varied keeps a few bits of its value.
		step := math.Exp2(math.Ceil(math.Log2(max(-lo, hi))))
		for least := step / 1024; math.Ceil(lo/step)*step > hi && step > least; {
			step /= 2
		}
		x = math.Ceil(lo/step) * step
	}
	b.standIns[root] = x
	return x
}

// gapCases has one case in which every root is missing that can be, and one in which each has its stand-in.
func (b *builder) gapCases() *lineage.Cases {
	return b.Cases(2, func(root *lineage.Root, c int) float64 {
		if !b.MayMiss(root) {
			return 0
		}
		return [2]float64{math.NaN(), b.standIn(root)}[c]
	})
}

// flags returns a weight for each element of x that is NaN, and 0 for the others.
func (b *builder) flags(x *tensor.Value, weight func(e int) float64) *tensor.Value {
	roots := b.Roots(x)
	var seen []float64
	if roots != nil {
		seen = b.gapCases().Of(x)
	}
	return b.affine(x.Shape, func(e int) (float64, []entry) {
		if roots == nil || !b.MayMiss(roots[e]) || !math.IsNaN(seen[2*e]) {
			return 0, nil
		}
		if _, known := b.flag[roots[e]]; !known {
			b.flag[roots[e]] = b.extend(b.marks, coding.Key{Formula: roots[e].Formula}, coding.Part{Kind: coding.Gap, Count: 1})
		}
		return 0, []entry{{b.flag[roots[e]], weight(e)}}
	})
}

// fill takes the lowered arguments. What the first is for a missing number is known, if only stand-ins lead to it,
// so a weight on the flag makes up the difference.
func (b *builder) fill(v, x, filler *tensor.Value) *tensor.Value {
	from := v.Args[0]
	if b.Roots(v) != nil && slices.Equal(from.Shape, v.Shape) && lineage.Is[*tensor.Const](filler) && b.seesOnlyStandIns(from) {
		seen := b.gapCases().Of(v)
		return b.binary("add", x, b.flags(from, func(e int) float64 { return seen[2*e] - seen[2*e+1] }))
	}
	return b.binary("add", x, b.binary("mul", b.flags(from, func(int) float64 { return 1 }), b.binary("sub", filler, x)))
}

func (b *builder) seesOnlyStandIns(v *tensor.Value) bool {
	if lineage.Is[*tensor.Const](v) || b.IsPublic(v) {
		return true
	}
	return !concerns(v) && !slices.ContainsFunc(v.Args, func(arg *tensor.Value) bool { return !b.seesOnlyStandIns(arg) })
}
