package unround

import (
	"math"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
)

// bounds holds ranges that no input can take a value out of. They may be infinite.
type bounds map[*tensor.Value]tensor.Range

func between(lo, hi float64, shape tensor.Shape) tensor.Range {
	return tensor.Range{Lo: slices.Repeat([]float64{lo}, shape.Size()), Hi: slices.Repeat([]float64{hi}, shape.Size())}
}

func (b bounds) of(v *tensor.Value) tensor.Range {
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

func (b bounds) derive(v *tensor.Value) tensor.Range {
	switch op := v.Op.(type) {
	case *tensor.Const:
		return tensor.Range{Lo: op.Data, Hi: op.Data}
	case *tensor.Reshape, *tensor.Gather, *tensor.Clip:
		return b.increasing(v)
	case *tensor.Reduce:
		if op.Name != "mul" {
			return b.increasing(v)
		}
	case *tensor.Softmax:
		if !op.Log {
			return between(0, 1, v.Shape)
		}
	case *tensor.Unary:
		if slices.Contains([]string{"relu", "sigmoid", "tanh", "erf", "softplus"}, op.Name) {
			return b.increasing(v)
		}
	case *tensor.Binary:
		if slices.Contains([]string{"add", "sub", "mul", "max", "min"}, op.Name) || op.Name == "div" && data(v.Args[1]) != nil {
			return b.corners(v)
		}
	case *tensor.Conv, *tensor.MatMul:
		if data(v.Args[1]) != nil {
			return b.weighted(v)
		}
	}
	return between(math.Inf(-1), math.Inf(1), v.Shape)
}

// increasing bounds an operation that never falls as an argument rises.
func (b bounds) increasing(v *tensor.Value) tensor.Range {
	var lows, highs [][]float64
	for _, arg := range v.Args {
		lows, highs = append(lows, b.of(arg).Lo), append(highs, b.of(arg).Hi)
	}
	return tensor.Range{Lo: tensor.Eval(v, lows, 1), Hi: tensor.Eval(v, highs, 1)}
}

// corners bounds a function that is monotonic in each of its two arguments.
func (b bounds) corners(v *tensor.Value) tensor.Range {
	r, left, right := between(math.Inf(1), math.Inf(-1), v.Shape), b.of(v.Args[0]), b.of(v.Args[1])
	for _, corner := range [][][]float64{{left.Lo, right.Lo}, {left.Lo, right.Hi}, {left.Hi, right.Lo}, {left.Hi, right.Hi}} {
		for e, y := range tensor.Eval(v, corner, 1) {
			r.Lo[e], r.Hi[e] = min(r.Lo[e], y), max(r.Hi[e], y)
		}
	}
	return r
}

// weighted bounds a linear map: the middle of its argument goes through the weights, and the radius
// through their magnitudes.
func (b bounds) weighted(v *tensor.Value) tensor.Range {
	x, weights := b.of(v.Args[0]), data(v.Args[1])
	middle, radius, magnitudes := slices.Clone(x.Lo), slices.Clone(x.Lo), slices.Clone(weights)
	for e := range middle {
		if middle[e], radius[e] = (x.Hi[e]+x.Lo[e])/2, (x.Hi[e]-x.Lo[e])/2; math.IsInf(radius[e], 0) {
			return between(math.Inf(-1), math.Inf(1), v.Shape)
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
