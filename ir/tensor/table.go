package tensor

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/hecc/hecc/runtime"
)

// ops describes every operation.
var ops = []descriptor{
	row[*Input]{
		word: "input",
		check: func(op *Input, v *Value) error {
			return errors.Join(checkBatched(op.Batched, v.Shape), op.Admits.Verify(v.Shape.Size()))
		},
	},
	row[*Const]{
		word: "const",
		check: func(op *Const, v *Value) error {
			// An infinity can be a bound, as in Clip.
			if slices.ContainsFunc(op.Data, math.IsNaN) {
				return errors.New("an element is NaN")
			}
			return checkLength("the data", len(op.Data), v.Shape)
		},
		traits: func(_ *Const, v *Value) Traits { return Traits{Role: "constant", Holds: v.Shape} },
	},
	row[*Reshape]{
		word: "reshape", args: 1,
		check: func(_ *Reshape, v *Value) error { return checkLength("the argument", v.Args[0].Shape.Size(), v.Shape) },
		eval:  func(_ *Reshape, out batch, in []batch) { copy(out.data, in[0].data) },
	},
	row[*Gather]{word: "gather", args: anyNumber, check: (*Gather).check, eval: (*Gather).eval},
	row[*Conv]{
		word: "conv", args: 2, takesConstants: true,
		infer:  func(op *Conv, args []Shape) (Shape, error) { return inferConv(op, args[0], args[1]) },
		eval:   func(op *Conv, out batch, in []batch) { evalConv(op, out, in[0].widen(out.samples), in[1]) },
		traits: func(_ *Conv, v *Value) Traits { return Traits{IsProduct: true, Terms: v.Args[1].Shape[1:].Size()} },
	},
	row[*MatMul]{
		word: "matmul", args: 2, takesConstants: true,
		infer: func(_ *MatMul, args []Shape) (Shape, error) { return inferMatMul(args[0], args[1]) },
		eval:  func(_ *MatMul, out batch, in []batch) { evalMatMul(out, in[0], in[1]) },
		traits: func(_ *MatMul, v *Value) Traits {
			left := v.Args[0].Shape
			return Traits{IsProduct: true, Terms: left[len(left)-1]}
		},
	},
	// Unary and Binary have no word: they go by the names of their functions.
	row[*Unary]{
		args: 1,
		infer: func(op *Unary, args []Shape) (Shape, error) {
			return slices.Clone(args[0]), checkFunction(op.Name, unary(op.Name) != nil)
		},
		eval: func(op *Unary, out batch, in []batch) { apply(out.data, in[0].data, unary(op.Name)) },
		traits: func(op *Unary, _ *Value) (t Traits) {
			if t.IsCurved = op.Name != "neg"; op.Name == "sigmoid" {
				t.Step.Kind = runtime.Sigmoid
			}
			return t
		},
	},
	row[*Binary]{
		args: 2, takesConstants: true, infer: (*Binary).infer,
		eval: func(op *Binary, out batch, in []batch) { evalBinary(op, out, in[0], in[1]) },
		traits: func(op *Binary, _ *Value) Traits {
			return Traits{IsCurved: !slices.Contains([]string{"add", "sub", "blank", "fill"}, op.Name)}
		},
	},
	row[*Reduce]{
		word: "reduce", args: 1,
		infer: func(op *Reduce, args []Shape) (Shape, error) {
			if _, ok := identities[op.Name]; !ok {
				return nil, fmt.Errorf("cannot reduce with %q", op.Name)
			}
			return foldAxes(args[0], op.Axes...)
		},
		eval:   func(op *Reduce, out batch, in []batch) { evalReduce(op, out, in[0]) },
		traits: func(op *Reduce, _ *Value) Traits { return Traits{IsCurved: op.Name != "add"} },
	},
	row[*Softmax]{
		word: "softmax", args: 1,
		infer: func(op *Softmax, args []Shape) (Shape, error) {
			return slices.Clone(args[0]), args[0].checkAxis(op.Axis)
		},
		eval: func(op *Softmax, out batch, in []batch) {
			alongAxis(out, in[0], op.Axis, func(line []float64) { softmax(line, op.Log) })
		},
		traits: func(op *Softmax, v *Value) Traits {
			if op.Log {
				return Traits{IsCurved: true, Step: stepAlong(runtime.LogSoftmax, v, op.Axis)}
			}
			return Traits{IsCurved: true, Step: stepAlong(runtime.Softmax, v, op.Axis)}
		},
	},
	row[*MaskedSoftmax]{
		word: "maskedsoftmax", args: 2, infer: (*MaskedSoftmax).infer, eval: (*MaskedSoftmax).eval,
		traits: always[*MaskedSoftmax](Traits{IsCurved: true}),
	},
	row[*Normalize]{
		word: "normalize", args: 1,
		infer: func(op *Normalize, args []Shape) (Shape, error) {
			return slices.Clone(args[0]), args[0].checkAxis(op.Axis)
		},
		eval: func(op *Normalize, out batch, in []batch) { alongAxis(out, in[0], op.Axis, normalize) },
		traits: func(op *Normalize, v *Value) Traits {
			return Traits{IsCurved: true, Step: stepAlong(runtime.Normalize, v, op.Axis)}
		},
	},
	row[*ArgMax]{
		word: "argmax", args: 1, infer: (*ArgMax).infer,
		eval: func(op *ArgMax, out batch, in []batch) { alongAxis(out, in[0], op.Axis, op.first) },
		traits: func(op *ArgMax, v *Value) Traits {
			return Traits{IsDiscrete: true, Step: stepAlong(runtime.ArgMax, v, op.Axis)}
		},
	},
	row[*Lookup]{
		word: "lookup", args: 1, infer: sameShape[*Lookup],
		eval: func(op *Lookup, out batch, in []batch) { apply(out.data, in[0].data, op.at) },
		traits: func(op *Lookup, _ *Value) Traits {
			return Traits{IsDiscrete: true, Step: runtime.Step{Kind: runtime.Lookup, Table: op.Table, Values: op.Values}, Role: "table", Holds: Shape{len(op.Table) + len(op.Values)}}
		},
	},
	row[*Affine]{
		word: "affine", args: anyNumber, check: (*Affine).check, eval: (*Affine).eval,
		traits: func(op *Affine, _ *Value) Traits {
			weights := 0
			for _, term := range op.Terms {
				weights += len(term.Weight)
			}
			return Traits{IsProduct: true, Role: "coefficients", Holds: Shape{weights}}
		},
	},
	row[*Func]{
		word: "func", args: 1, infer: sameShape[*Func],
		check:  func(op *Func, _ *Value) error { return op.Expr.check() },
		eval:   func(op *Func, out batch, in []batch) { applyInParts(out, in[0], len(op.Expr.Terms), op.Expr.evalAll) },
		traits: always[*Func](Traits{IsCurved: true}),
	},
	row[*Chebyshev]{
		word: "chebyshev", args: 1, infer: sameShape[*Chebyshev],
		check: func(op *Chebyshev, _ *Value) error {
			if len(op.Coefficients) == 0 {
				return errors.New("the series is empty")
			}
			return checkFinite("a coefficient", op.Coefficients)
		},
		eval:   (*Chebyshev).eval,
		traits: always[*Chebyshev](Traits{IsCurved: true}),
	},
	row[*Sine]{
		word: "sine", args: 1, infer: sameShape[*Sine],
		check: func(op *Sine, _ *Value) error { return checkFinite("the number of turns", []float64{op.Turns}) },
		eval: func(op *Sine, out batch, in []batch) {
			apply(out.data, in[0].data, func(x float64) float64 { return math.Sin(2 * math.Pi * op.Turns * x) })
		},
		traits: always[*Sine](Traits{IsCurved: true}),
	},
	row[*Cycle]{
		word: "cycle", args: 1, infer: sameShape[*Cycle], check: (*Cycle).check,
		eval:   func(op *Cycle, out batch, in []batch) { apply(out.data, in[0].data, op.At) },
		traits: always[*Cycle](Traits{IsDiscrete: true}),
	},
	row[*Step]{
		word: "step", args: 1, infer: sameShape[*Step], check: (*Step).check,
		eval: func(_ *Step, out batch, in []batch) {
			apply(out.data, in[0].data, func(x float64) float64 { return indicator(x > 0) })
		},
		traits: always[*Step](Traits{IsDiscrete: true}),
	},
	row[*Guard]{
		word: "guard", args: 2, infer: sameShape[*Guard], check: (*Guard).check,
		eval: func(_ *Guard, out batch, in []batch) { copy(out.data, in[0].data) },
	},
	row[*Leaves]{
		word: "leaves", args: anyNumber, infer: (*Leaves).infer, eval: (*Leaves).eval,
		traits: func(op *Leaves, _ *Value) Traits {
			return Traits{IsDiscrete: true, Role: "trees", Holds: Shape{len(op.Threshold)}}
		},
	},
	row[*Bits]{
		word: "bits", args: 1, eval: (*Bits).eval,
		infer: func(op *Bits, args []Shape) (Shape, error) {
			return append(slices.Clone(args[0]), op.Width), checkWidth(op.Width)
		},
		traits: always[*Bits](Traits{IsDiscrete: true}),
	},
	row[*Pairwise]{
		word: "pairwise", args: 1, infer: (*Pairwise).infer,
		eval:   func(op *Pairwise, out batch, in []batch) { applyStep(op.Step(), out, in[0]) },
		traits: func(op *Pairwise, _ *Value) Traits { return Traits{Step: op.Step()} },
	},
	row[*Clip]{
		word: "clip", args: 1,
		infer: func(op *Clip, args []Shape) (Shape, error) {
			return slices.Clone(args[0]), checkFinite("a bound", []float64{op.Lo, op.Hi})
		},
		eval: func(op *Clip, out batch, in []batch) {
			apply(out.data, in[0].data, func(x float64) float64 { return min(max(x, op.Lo), op.Hi) })
		},
		traits: func(op *Clip, _ *Value) Traits {
			return Traits{Step: runtime.Step{Kind: runtime.Clip, Lo: op.Lo, Hi: op.Hi}}
		},
	},
	row[*Embed]{
		word: "embed", args: 1, infer: (*Embed).infer, eval: (*Embed).eval,
		check: func(op *Embed, _ *Value) error {
			if slices.ContainsFunc(op.Table, math.IsNaN) {
				return errors.New("an element of the table is NaN")
			}
			return nil
		},
		traits: func(op *Embed, _ *Value) Traits {
			return Traits{IsDiscrete: true, Role: "embedding", Holds: Shape{op.Rows, len(op.Table) / op.Rows}}
		},
	},
	row[*Recode]{
		word: "recode", args: 1, infer: sameShape[*Recode], check: (*Recode).check,
		eval: func(op *Recode, out batch, in []batch) { apply(out.data, in[0].data, op.at) },
		traits: func(op *Recode, _ *Value) Traits {
			return Traits{IsDiscrete: true, Role: "table", Holds: Shape{len(op.Values)}}
		},
	},
	row[*OneHot]{word: "onehot", args: 1, infer: (*OneHot).infer, eval: (*OneHot).eval, traits: always[*OneHot](Traits{IsDiscrete: true})},
	row[*Code]{word: "code", args: anyNumber, check: (*Code).check, eval: (*Code).eval},
	row[*Positive]{
		word: "positive", args: 1, infer: sameShape[*Positive],
		eval:   func(_ *Positive, out batch, in []batch) { applyStep(runtime.Step{Kind: runtime.Positive}, out, in[0]) },
		traits: always[*Positive](Traits{IsDiscrete: true, Step: runtime.Step{Kind: runtime.Positive}}),
	},
	row[*Top]{
		word: "top", args: 1, infer: (*Top).infer,
		eval:   func(op *Top, out batch, in []batch) { applyStep(op.step(in[0].shape), out, in[0]) },
		traits: func(op *Top, v *Value) Traits { return Traits{IsDiscrete: op.Places, Step: op.step(v.Args[0].Shape)} },
	},
	row[*Host]{
		word: "host", args: 1, infer: (*Host).infer, eval: (*Host).eval,
		traits: func(op *Host, _ *Value) Traits {
			// The host has the weights themselves.
			return Traits{IsProduct: true, Terms: Shape(op.Filters[1:]).Size(), Role: "channel scales", Holds: Shape{op.Filters[0] + op.Groups*op.Filters[1]}}
		},
	},
}

func sameShape[O Op](_ O, args []Shape) (Shape, error) { return slices.Clone(args[0]), nil }

func always[O Op](t Traits) func(O, *Value) Traits { return func(O, *Value) Traits { return t } }

func stepAlong(kind runtime.StepKind, v *Value, axis int) runtime.Step {
	shape := v.Args[0].Shape
	return runtime.Step{Kind: kind, Size: shape[axis], Stride: shape[axis+1:].Size()}
}
