package domain

import (
	"math"
	"slices"

	"github.com/hecc/hecc/internal/lineage"
	"github.com/hecc/hecc/ir/tensor"
)

// HasTables reports whether a program looks up whole numbers, whose exactness then rests on a bound on the noise.
func HasTables(p *tensor.Program) bool {
	return slices.ContainsFunc(p.Values, lineage.Is[*tensor.Cycle])
}

// boundExact gives every value that an index or a whole output is computed from the range that holds for all inputs,
// where there is one. No input can then make an error larger than its bound.
func (d *Domains) boundExact() {
	bounds, isExact := d.Bounds(), map[*tensor.Value]bool{}
	for _, output := range d.program.Outputs {
		isExact[output.Value] = isExact[output.Value] || output.Integer
	}
	for _, v := range slices.Backward(d.program.Values) {
		op, isTable := v.Op.(*tensor.Cycle)
		if isTable {
			bounds[v.Args[0]] = Between(op.Lo, op.Hi, v.Args[0].Shape)
		}
		// What decides among real numbers, on the server or the client, needs them only roughly.
		passes := isExact[v] && !lineage.Is[*tensor.Step](v) && v.Traits().Step.Kind == 0
		for _, arg := range v.Args {
			isExact[arg] = isExact[arg] || isTable || passes
		}
	}
	for _, v := range d.program.Values {
		if !isExact[v] && !lineage.Is[*tensor.Cycle](v) {
			continue
		}
		if op, ok := v.Op.(*tensor.Func); ok {
			bounds[v] = image(op.Expr, bounds.Of(v.Args[0]), v.Shape)
		}
		if r := bounds.Of(v); slices.Max(r.Hi)-slices.Min(r.Lo) < math.Inf(1) {
			v.Range = &tensor.Range{Lo: slices.Clone(r.Lo), Hi: slices.Clone(r.Hi)}
		}
	}
}

// image returns what a function is at many points of a range.
func image(e *tensor.Expr, r tensor.Range, shape tensor.Shape) tensor.Range {
	const points = 1024
	lo, hi, least, most := slices.Min(r.Lo), slices.Max(r.Hi), math.Inf(1), math.Inf(-1)
	for i := range points + 1 {
		y := e.Eval(lo + (hi-lo)*float64(i)/points)
		least, most = min(least, y), max(most, y)
	}
	if math.IsNaN(most - least) {
		return Between(math.Inf(-1), math.Inf(1), shape)
	}
	return Between(least, most, shape)
}
