package oblivious

import (
	"testing"

	"github.com/hecc/hecc/runtime/assisted"
)

// builder writes a plan by hand.
type builder struct {
	plan      assisted.Plan
	constants []assisted.Constant
}

func (b *builder) add(op assisted.Op, constants ...assisted.Constant) int {
	for _, c := range constants {
		op.Constants, b.constants = append(op.Constants, len(b.constants)), append(b.constants, c)
	}
	b.plan.Ops = append(b.plan.Ops, op)
	return len(b.plan.Ops) - 1
}

func (b *builder) input(shape ...int) int {
	b.plan.Spec.Inputs = append(b.plan.Spec.Inputs, assisted.Tensor{Name: "x", Shape: shape})
	return b.add(assisted.Op{Kind: "input", Shape: shape, Index: len(b.plan.Spec.Inputs) - 1})
}

func (b *builder) constant(data ...float64) int {
	return b.add(assisted.Op{Kind: "const", Shape: []int{len(data)}}, floats(data...))
}

// apply adds an operation whose shape is that of its first argument.
func (b *builder) apply(kind string, args ...int) int {
	return b.add(assisted.Op{Kind: kind, Args: args, Shape: b.plan.Ops[args[0]].Shape})
}

func (b *builder) output(op int) *assisted.Tensor {
	b.plan.Results = append(b.plan.Results, op)
	b.plan.Spec.Outputs = append(b.plan.Spec.Outputs, assisted.Tensor{Name: "y", Shape: b.plan.Ops[op].Shape})
	return &b.plan.Spec.Outputs[len(b.plan.Results)-1]
}

func (b *builder) compile(t testing.TB) *Program {
	t.Helper()
	p, err := Compile(&b.plan, b.constants)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func floats(x ...float64) assisted.Constant { return assisted.Constant{Floats: x} }
func indices(x ...int32) assisted.Constant  { return assisted.Constant{Indices: x} }

// sampleShape is that of the input that the samples take.
var sampleShape = []int{1, 2, 3}

// samples has an operation of each kind that has attributes or a shape of its own. Each reads
// operation 0, of sampleShape, and operation 1, which is the same as [3, 2].
var samples = map[string]struct {
	op        assisted.Op
	constants []assisted.Constant
}{
	"reshape":      {op: assisted.Op{Kind: "reshape", Args: []int{0}, Shape: []int{6}}},
	"const":        {assisted.Op{Kind: "const", Shape: []int{2}}, []assisted.Constant{floats(1, 2)}},
	"gather":       {assisted.Op{Kind: "gather", Args: []int{0, 1}, Shape: []int{2, 3}, Ints: []int{2, 0, 0, 1}}, []assisted.Constant{indices(5, -1, 0)}},
	"conv":         {op: assisted.Op{Kind: "conv", Args: []int{0, 0}, Shape: []int{1, 1, 3}, Ints: []int{1, 1, 1, 1, 1}}},
	"matmul":       {op: assisted.Op{Kind: "matmul", Args: []int{0, 1}, Shape: []int{1, 2, 2}}},
	"affine":       {assisted.Op{Kind: "affine", Args: []int{0}, Shape: []int{2}}, []assisted.Constant{floats(1, 2), indices(0, 1, 3), indices(5, 0, 2), floats(2, 3, 4)}},
	"sum":          {op: assisted.Op{Kind: "reduce", Args: []int{0}, Shape: []int{1, 2, 1}, Ints: []int{0}}},
	"product":      {op: assisted.Op{Kind: "reduce", Args: []int{0}, Shape: []int{1, 2, 1}, Ints: []int{1}}},
	"greatest":     {op: assisted.Op{Kind: "reduce", Args: []int{0}, Shape: []int{1, 2, 1}, Ints: []int{2}}},
	"least":        {op: assisted.Op{Kind: "reduce", Args: []int{0}, Shape: []int{1, 1, 3}, Ints: []int{3}}},
	"softmax":      {op: assisted.Op{Kind: "softmax", Args: []int{0}, Shape: sampleShape, Ints: []int{2, 0}}},
	"log softmax":  {op: assisted.Op{Kind: "softmax", Args: []int{0}, Shape: sampleShape, Ints: []int{1, 1}}},
	"normalize":    {op: assisted.Op{Kind: "normalize", Args: []int{0}, Shape: sampleShape, Ints: []int{2}}},
	"argmax":       {op: assisted.Op{Kind: "argmax", Args: []int{0}, Shape: []int{1, 2, 1}, Ints: []int{2}, Floats: []float64{0.1}}},
	"clip":         {op: assisted.Op{Kind: "clip", Args: []int{0}, Shape: sampleShape, Floats: []float64{-1, 2}}},
	"lookup":       {assisted.Op{Kind: "lookup", Args: []int{0}, Shape: sampleShape}, []assisted.Constant{floats(7, 8, 9)}},
	"embed":        {assisted.Op{Kind: "embed", Args: []int{1}, Shape: []int{3, 2, 2}, Ints: []int{3}}, []assisted.Constant{floats(1, 2, 3, 4, 5, 6)}},
	"narrow embed": {assisted.Op{Kind: "embed", Args: []int{1}, Shape: []int{3, 2, 1}, Ints: []int{3}}, []assisted.Constant{{Singles: []float32{1, 2, 3}}}},
	"leaves":       {assisted.Op{Kind: "leaves", Args: []int{0, 1}, Shape: []int{2}, Ints: []int{32}}, []assisted.Constant{indices(0, 7), floats(0.5, 1), indices(0, 1, 0, 0, 1, 1, 1, 1, 0)}},
	"vote":         {op: assisted.Op{Kind: "pairwise", Args: []int{0}, Shape: sampleShape, Ints: []int{ruleVote}}},
	"rank":         {op: assisted.Op{Kind: "pairwise", Args: []int{0}, Shape: sampleShape, Ints: []int{ruleRank}}},
}

// withSamples returns a plan that has the operations that the samples read.
func withSamples() *builder {
	b := new(builder)
	b.add(assisted.Op{Kind: "reshape", Args: []int{b.input(sampleShape...)}, Shape: []int{3, 2}})
	return b
}
