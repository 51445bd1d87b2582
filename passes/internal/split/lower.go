package split

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/runtime/assisted"
	"github.com/hecc/hecc/runtime/hint"
)

// A plan names these by their places here.
var (
	reductions    = []string{"add", "mul", "max", "min"}
	pairwiseRules = []string{"vote", "rank", "couple"}
)

// lowerInEnclave gives an operation's kind and attributes, as package oblivious describes them. keep
// stores a constant and returns its number.
func lowerInEnclave(v *tensor.Value, keep func(assisted.Constant) int) (assisted.Op, error) {
	floats := func(x []float64) int { return keep(assisted.Constant{Floats: x}) }
	indices := func(x []int32) int { return keep(assisted.Constant{Indices: x}) }
	//ir:exhaustive
	switch op := v.Op.(type) {
	case *tensor.Const:
		return assisted.Op{Kind: "const", Constants: []int{floats(op.Data)}}, nil
	case *tensor.Reshape:
		return assisted.Op{Kind: "reshape"}, nil
	case *tensor.Gather:
		strides, table := factorIndex(op.Index, v.Shape)
		return assisted.Op{Kind: "gather", Ints: strides, Constants: []int{indices(table)}}, nil
	case *tensor.Conv:
		return assisted.Op{Kind: "conv", Ints: slices.Concat([]int{op.Groups}, op.Strides, op.Dilations, op.Pads)}, nil
	case *tensor.MatMul:
		return assisted.Op{Kind: "matmul"}, nil
	case *tensor.Unary:
		return assisted.Op{Kind: op.Name}, nil
	case *tensor.Binary:
		return assisted.Op{Kind: op.Name}, nil
	case *tensor.Reduce:
		return assisted.Op{Kind: "reduce", Ints: []int{slices.Index(reductions, op.Name)}}, nil
	case *tensor.Softmax:
		if op.Log {
			return assisted.Op{Kind: "softmax", Ints: []int{op.Axis, 1}}, nil
		}
		return assisted.Op{Kind: "softmax", Ints: []int{op.Axis, 0}}, nil
	case *tensor.Normalize:
		return assisted.Op{Kind: "normalize", Ints: []int{op.Axis}}, nil
	case *tensor.ArgMax:
		return assisted.Op{Kind: "argmax", Ints: []int{op.Axis}, Floats: []float64{op.Slack}}, nil
	case *tensor.Clip:
		return assisted.Op{Kind: "clip", Floats: []float64{op.Lo, op.Hi}}, nil
	case *tensor.Lookup:
		return assisted.Op{Kind: "lookup", Constants: []int{floats(append(converted[float64](op.Table), op.Values...))}}, nil
	case *tensor.Embed:
		if slices.ContainsFunc(op.Table, func(x float64) bool { return math.IsInf(x, 0) || math.IsNaN(x) }) {
			return assisted.Op{}, hint.Add(errors.New("its table has a number that is infinite or NaN"), "use a large finite number in its place")
		}
		return assisted.Op{Kind: "embed", Ints: []int{op.Rows}, Constants: []int{keep(narrowest(op.Table))}}, nil
	case *tensor.Affine:
		bias := op.Bias
		if !slices.ContainsFunc(bias, func(x float64) bool { return x != 0 }) {
			bias = nil
		}
		constants := []int{floats(bias)}
		for _, m := range op.Terms {
			constants = append(constants, indices(converted[int32](m.Start)), indices(m.Column), floats(m.Weight))
		}
		return assisted.Op{Kind: "affine", Constants: constants}, nil
	case *tensor.Leaves:
		var paths []int32
		for _, p := range op.Paths {
			paths = append(append(append(paths, int32(p.Base), int32(len(p.Plus)), int32(len(p.Minus))), p.Plus...), p.Minus...)
		}
		constants := []int{indices(op.Element), floats(op.Threshold), indices(paths)}
		return assisted.Op{Kind: "leaves", Ints: []int{op.Width}, Constants: constants}, nil
	case *tensor.Pairwise:
		return assisted.Op{Kind: "pairwise", Ints: []int{slices.Index(pairwiseRules, op.Rule)}}, nil
	case *tensor.Input, *tensor.Host:
		// The plan has these as steps of their own.
	case *tensor.Recode, *tensor.OneHot:
		// These have been spelled out.
	case *tensor.Func, *tensor.Chebyshev, *tensor.Sine, *tensor.Cycle, *tensor.Step, *tensor.Guard, *tensor.MaskedSoftmax,
		*tensor.Bits, *tensor.Code, *tensor.Positive, *tensor.Top:
		// Only the passes of the other mode make these.
	}
	return assisted.Op{}, fmt.Errorf("the enclave cannot evaluate a %T", v.Op)
}

func converted[To int32 | float32 | float64, From int | int64 | float64](numbers []From) []To {
	result := make([]To, len(numbers))
	for i, x := range numbers {
		result[i] = To(x)
	}
	return result
}

// narrowest keeps a table in float32 if that loses nothing.
func narrowest(table []float64) assisted.Constant {
	if slices.ContainsFunc(table, func(x float64) bool { return float64(float32(x)) != x }) {
		return assisted.Constant{Floats: table}
	}
	return assisted.Constant{Singles: converted[float32](table)}
}

// factorIndex takes out of a gather's index each axis along which it moves in even steps. It returns
// the strides of all axes in the arguments and then in the table, and the table of what is left. A
// transpose, a slice or a broadcast leaves one entry, and a pool the windows of one channel.
func factorIndex(index []int32, shape tensor.Shape) (strides []int, table []int32) {
	strides, table = make([]int, 2*len(shape)), index
	if len(index) == 0 {
		return strides, nil
	}
	inner := 1
	for axis, count := range slices.Backward(shape) {
		if count == 1 {
			continue
		}
		step, even := evenStep(table, count, inner)
		if !even {
			strides[len(shape)+axis], inner = inner, inner*count
			continue
		}
		firsts := make([]int32, 0, len(table)/count)
		for block := range slices.Chunk(table, count*inner) {
			firsts = append(firsts, block[:inner]...)
		}
		strides[axis], table = step, firsts
	}
	return strides, table
}

// evenStep returns the step of a table along an axis of count places that lie inner apart, if it is
// the same everywhere. A line of zeros, whose entries are -1, suits any step.
func evenStep(table []int32, count, inner int) (step int, even bool) {
	known := false
	for block := range slices.Chunk(table, count*inner) {
		for i, next := range block[inner:] {
			if (block[i] < 0) != (next < 0) {
				return 0, false
			}
			if next < 0 {
				continue
			}
			if known && step != int(next-block[i]) {
				return 0, false
			}
			step, known = int(next-block[i]), true
		}
	}
	return step, true
}
