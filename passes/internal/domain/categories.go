package domain

import (
	"math"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
)

// categories returns, for each element of each input, the whole numbers that the model tests it for.
// Thresholds are not among them: the client may know a model's categories, but not its weights.
func categories(p *tensor.Program) map[*tensor.Value][][]float64 {
	named := map[*tensor.Value][][]float64{}
	for _, v := range p.Values {
		if !HasStep(v) {
			continue
		}
		expr := v.Op.(*tensor.Func).Expr
		for _, root := range roots(expr) {
			for e := range v.Shape.Size() {
				from, slope, offset := origin(place{v.Args[0], e})
				x := math.Round((root - offset) / slope)
				at := func(x float64) float64 { return expr.Eval(slope*x + offset) }
				if from.value == nil || !(math.Abs(x) < 1<<53) || at(x) == at(x-1) || at(x-1) != at(x+1) {
					continue
				}
				if named[from.value] == nil {
					named[from.value] = make([][]float64, from.value.Shape.Size())
				}
				if list := &named[from.value][from.element]; !slices.Contains(*list, x) {
					*list = append(*list, x)
				}
			}
		}
	}
	return named
}

// roots returns where the argument of an equality or a magnitude is zero, if it is linear.
func roots(e *tensor.Expr) (found []float64) {
	for _, t := range e.Terms {
		if t.Name == "equal" || t.Name == "abs" {
			gap := func(x float64) float64 { a, b := operands(e, t, x); return a - b }
			found = append(found, gap(0)/(gap(0)-gap(1)))
		}
	}
	return found
}

// origin returns the element of an input of which another is a multiple plus an offset, as long as the input
// is whole. It returns no place if there is none.
func origin(at place) (from place, slope, offset float64) {
	for slope = 1; ; {
		switch op := at.value.Op.(type) {
		case *tensor.Input:
			return at, slope, offset
		case *tensor.Affine:
			offset += slope * op.Bias[at.element]
		case *tensor.Func:
			// A cast to an integer.
			if slices.ContainsFunc([]float64{-1e6, -1, 0, 1, 2, 3, 1e6}, func(x float64) bool { return op.Expr.Eval(x) != x }) {
				return place{}, 1, 0
			}
		}
		count := 0
		reads(at.value, at.element, func(arg *tensor.Value, element int, weight float64) bool {
			if weight != 0 {
				at, slope, count = place{arg, element}, slope*weight, count+1
			}
			return count <= 1
		})
		if count != 1 {
			return place{}, 1, 0
		}
	}
}
