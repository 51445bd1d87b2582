package onnx

import (
	"math"
	"testing"

	"github.com/hecc/hecc/internal/onnxpb"
	"github.com/hecc/hecc/testmodels"
)

// onnxruntime refuses these masks or departs from the standard. Equal scores make the answer a mean of values.
func TestAttentionMasksOfTheStandard(t *testing.T) {
	for name, c := range map[string]struct {
		shape      []int
		mask, want []float64
	}{
		"a query that sees no key": {[]int{2, 3}, []float64{0, 0, 0, 1, 0, 1}, []float64{0, 5}},
		"one row for all queries":  {[]int{3}, []float64{0, 1, 1}, []float64{6, 6}},
		"a short mask":             {[]int{2, 2}, []float64{1, 1, 0, 1}, []float64{3, 4}},
	} {
		for _, form := range []string{"constant", "encrypted", "floats"} {
			for _, exact := range []bool{false, true} {
				m := testmodels.New(1).Opset(24)
				q, k, v := m.Input("q", 1, 1, 2, 1), m.Input("k", 1, 1, 3, 1), m.Input("v", 1, 1, 3, 1)
				mask, inputs := m.Floats(c.mask, c.shape...), [][]float64{{-9, 9}, {9, 9, 9}, {2, 4, 8}}
				if form == "encrypted" {
					mask, inputs = m.IntegerInput("mask", c.shape...), append(inputs, c.mask)
				}
				if mask = mask.Then("Cast").With("to", int(onnxpb.TensorProto_BOOL)); form == "floats" {
					mask = mask.Then("Where", m.Scalar(0), m.Scalar(math.Inf(-1)))
				}
				p, err := Read(t.Context(), save(t, m.Output("y", q.Then("Attention", k, v, mask))), Options{Exact: exact})
				must(t, err)
				if got, err := p.Run(inputs); err != nil || !near(got[0], c.want) {
					t.Errorf("%s, %s (exact: %t): got %v, %v, want %v", name, form, exact, got, err, c.want)
				}
			}
		}
	}
}

func TestFaultyAttention(t *testing.T) {
	// x has 2 heads of 4 tokens and width 4.
	for want, build := range map[string]func(m *builder, x *wire) *wire{
		"do not fit": func(m *builder, x *wire) *wire {
			return x.Then("Attention", m.Weights(1, 3, 4, 4), m.Weights(1, 3, 4, 4))
		},
		"q_num_heads is 0":     func(m *builder, x *wire) *wire { return m.Weights(1, 4, 8).Then("Attention", x, x) },
		"3x4 do not broadcast": func(m *builder, x *wire) *wire { return x.Then("Attention", x, x, m.Weights(3, 4)) },
		"lacks input 6":        func(_ *builder, x *wire) *wire { return x.Then("Attention", x, x, nil, x) },
		"unexpected input":     func(m *builder, x *wire) *wire { return x.Then("Attention", x, x, nil, nil, nil, m.Ints(2)) },
		"but need 1x4x2": func(m *builder, x *wire) *wire {
			return x.Then("RotaryEmbedding", m.Weights(1, 4, 4), m.Weights(1, 4, 4))
		},
		"cannot rotate 3 of a": func(_ *builder, x *wire) *wire {
			return x.Then("RotaryEmbedding", x, x).With("rotary_embedding_dim", 3)
		},
	} {
		t.Run(want, func(t *testing.T) { wantRefusal(t, save(t, faulty(build)), Options{}, want) })
	}
}
