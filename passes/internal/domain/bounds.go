package domain

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/calibrate"
	"github.com/hecc/hecc/passes/internal/sparse"
)

// Bounds holds ranges that no input can take a value out of. They may be infinite. Those that are put in
// are taken as known, and the others are derived from them as they are asked for.
type Bounds map[*tensor.Value]tensor.Range

// Between gives every element of a shape one range.
func Between(lo, hi float64, shape tensor.Shape) tensor.Range {
	return tensor.Range{Lo: slices.Repeat([]float64{lo}, shape.Size()), Hi: slices.Repeat([]float64{hi}, shape.Size())}
}

// Of returns the bounds of a value.
func (b Bounds) Of(v *tensor.Value) tensor.Range {
	if r, ok := b[v]; ok {
		return r
	}
	r := b.derive(v)
	for e := range r.Lo {
		if math.IsNaN(r.Lo[e]) || math.IsNaN(r.Hi[e]) {
			r.Lo[e], r.Hi[e] = math.Inf(-1), math.Inf(1)
		}
	}
	b[v] = r
	return r
}

func (b Bounds) derive(v *tensor.Value) tensor.Range {
	switch op := v.Op.(type) {
	case *tensor.Const:
		return tensor.Range{Lo: op.Data, Hi: op.Data}
	case *tensor.Reshape, *tensor.Gather, *tensor.Clip:
		return b.increasing(v)
	case *tensor.Guard:
		return b.Of(v.Args[0])
	case *tensor.Cycle:
		return Between(slices.Min(op.Values), slices.Max(op.Values), v.Shape)
	case *tensor.Step, *tensor.Leaves:
		return Between(0, 1, v.Shape)
	case *tensor.Reduce:
		if op.Name != "mul" {
			return b.increasing(v)
		}
		return b.multiplying(v)
	case *tensor.Softmax:
		if !op.Log {
			return Between(0, 1, v.Shape)
		}
	case *tensor.Unary:
		if slices.Contains([]string{"relu", "sigmoid", "tanh", "erf", "softplus", "floor", "ceil", "round", "trunc", "sign"}, op.Name) {
			return b.increasing(v)
		}
		if op.Name == "neg" {
			r := b.increasing(v)
			return tensor.Range{Lo: r.Hi, Hi: r.Lo}
		}
	case *tensor.Binary:
		if slices.Contains([]string{"add", "sub", "mul", "max", "min"}, op.Name) || op.Name == "div" && constant(v.Args[1]) != nil {
			return b.corners(v)
		}
		if slices.Contains([]string{"less", "lessequal", "equal"}, op.Name) {
			return Between(0, 1, v.Shape)
		}
	case *tensor.Affine:
		return b.affine(v, op)
	case *tensor.Conv, *tensor.MatMul:
		if constant(v.Args[1]) != nil {
			return b.weighted(v)
		}
		return b.multiplying(v)
	}
	return Between(math.Inf(-1), math.Inf(1), v.Shape)
}

// increasing bounds an operation that never falls as an argument rises.
func (b Bounds) increasing(v *tensor.Value) tensor.Range {
	var lows, highs [][]float64
	for _, arg := range v.Args {
		lows, highs = append(lows, b.Of(arg).Lo), append(highs, b.Of(arg).Hi)
	}
	return tensor.Range{Lo: tensor.Eval(v, lows, 1), Hi: tensor.Eval(v, highs, 1)}
}

// corners bounds a function that is monotonic in each of its two arguments.
func (b Bounds) corners(v *tensor.Value) tensor.Range {
	r, left, right := Between(math.Inf(1), math.Inf(-1), v.Shape), b.Of(v.Args[0]), b.Of(v.Args[1])
	for _, corner := range [][][]float64{{left.Lo, right.Lo}, {left.Lo, right.Hi}, {left.Hi, right.Lo}, {left.Hi, right.Hi}} {
		for e, y := range tensor.Eval(v, corner, 1) {
			r.Lo[e], r.Hi[e] = min(r.Lo[e], y), max(r.Hi[e], y)
		}
	}
	return r
}

// weighted bounds a linear map: the middle of its argument goes through the weights, and the radius
// through their magnitudes.
func (b Bounds) weighted(v *tensor.Value) tensor.Range {
	x, weights := b.Of(v.Args[0]), constant(v.Args[1])
	middle, radius, magnitudes := slices.Clone(x.Lo), slices.Clone(x.Lo), slices.Clone(weights)
	for e := range middle {
		if middle[e], radius[e] = (x.Hi[e]+x.Lo[e])/2, (x.Hi[e]-x.Lo[e])/2; math.IsInf(radius[e], 0) {
			return Between(math.Inf(-1), math.Inf(1), v.Shape)
		}
	}
	for i, w := range weights {
		magnitudes[i] = math.Abs(w)
	}
	r := tensor.Range{Lo: tensor.Eval(v, [][]float64{middle, weights}, 1), Hi: tensor.Eval(v, [][]float64{radius, magnitudes}, 1)}
	for e, centre := range r.Lo {
		r.Lo[e], r.Hi[e] = centre-r.Hi[e], centre+r.Hi[e]
	}
	return r
}

// multiplying bounds sums of products by those of the magnitudes, and from below by those of the least elements if none
// is ever negative.
func (b Bounds) multiplying(v *tensor.Value) tensor.Range {
	var magnitudes [][]float64
	for _, arg := range v.Args {
		magnitudes = append(magnitudes, calibrate.Magnitudes(new(b.Of(arg))))
	}
	if !slices.ContainsFunc(v.Args, func(arg *tensor.Value) bool { return slices.Min(b.Of(arg).Lo) < 0 }) {
		return b.increasing(v)
	}
	reach := tensor.Eval(v, magnitudes, 1)
	return tensor.Range{Lo: floats.ScaleTo(make([]float64, len(reach)), -1, reach), Hi: reach}
}

func (b Bounds) affine(v *tensor.Value, op *tensor.Affine) tensor.Range {
	r := tensor.Range{Lo: slices.Clone(op.Bias), Hi: slices.Clone(op.Bias)}
	for k, m := range op.Terms {
		x := b.Of(v.Args[k])
		if m.Stencil != nil && addByCentre(r, m, x) {
			continue
		}
		for row := range m.Rows() {
			for c, w := range sparse.Row(m, row) {
				if w > 0 {
					r.Lo[row], r.Hi[row] = r.Lo[row]+w*x.Lo[c], r.Hi[row]+w*x.Hi[c]
				} else if w < 0 {
					r.Lo[row], r.Hi[row] = r.Lo[row]+w*x.Hi[c], r.Hi[row]+w*x.Lo[c]
				}
			}
		}
	}
	return r
}

// addByCentre is far quicker than a walk through a stencil's entries, and serves a range that is finite or wholly unknown.
func addByCentre(r tensor.Range, m *tensor.Sparse, x tensor.Range) bool {
	sums, widths := floats.AddTo(make([]float64, m.Columns), x.Hi, x.Lo), floats.SubTo(make([]float64, m.Columns), x.Hi, x.Lo)
	if slices.ContainsFunc(sums, func(sum float64) bool { return math.IsInf(sum, 0) }) {
		return false
	}
	centres, reaches := make([]float64, m.Rows()), make([]float64, m.Rows())
	m.MulAdd(centres, sums, 1)
	sparse.Transform(m, math.Abs).MulAdd(reaches, widths, 1)
	for row, centre := range centres {
		r.Lo[row], r.Hi[row] = r.Lo[row]+(centre-reaches[row])/2, r.Hi[row]+(centre+reaches[row])/2
	}
	return true
}

// constant returns nil for a value that is no constant.
func constant(v *tensor.Value) []float64 {
	if op, ok := v.Op.(*tensor.Const); ok {
		return op.Data
	}
	return nil
}
