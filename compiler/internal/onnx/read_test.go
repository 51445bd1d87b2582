package onnx

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/hecc/hecc/internal/onnxpb"
	"github.com/hecc/hecc/internal/polltest"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/testmodels"
)

// edited saves a model with a change that the builder cannot express.
func edited(t *testing.T, m *builder, edit func(*onnxpb.ModelProto)) string {
	t.Helper()
	path := save(t, m)
	model, err := load(path)
	must(t, err)
	edit(model)
	data, err := proto.Marshal(model)
	must(t, err)
	must(t, os.WriteFile(path, data, 0o644))
	return path
}

func TestHabitsOfExporters(t *testing.T) {
	for name, edit := range map[string]func(*onnxpb.ModelProto){
		"nodes in any order": func(m *onnxpb.ModelProto) { slices.Reverse(m.Graph.Node) },
		"weights as inputs": func(m *onnxpb.ModelProto) {
			m.Graph.Input = slices.Insert(m.Graph.Input, 0, &onnxpb.ValueInfoProto{Name: new("w")})
		},
		"an opset listed twice": func(m *onnxpb.ModelProto) {
			m.OpsetImport = append(m.OpsetImport, &onnxpb.OperatorSetIdProto{Version: new(int64(1))})
		},
		"the standard domain by name": func(m *onnxpb.ModelProto) { m.Graph.Node[0].Domain = new("ai.onnx") },
	} {
		t.Run(name, func(t *testing.T) { wantDense(t, edited(t, dense(), edit)) })
	}
}

func TestInputShapes(t *testing.T) {
	const open = testmodels.Dynamic
	for _, c := range []struct {
		declared, given, want []int
		batched               bool
		refusal               string
	}{
		{declared: []int{open, 3}, want: []int{1, 3}, batched: true},
		{declared: []int{1, 3}, want: []int{1, 3}, batched: true},
		{declared: []int{open}, want: []int{1}, batched: true},
		{declared: []int{1}, want: []int{1}},
		{declared: []int{2, 3}, want: []int{2, 3}},
		{declared: []int{}, want: []int{}},
		{declared: []int{open, 3, open}, given: []int{1, 3, 5}, want: []int{1, 3, 5}, batched: true},
		{declared: []int{open, 3}, given: []int{4, 3}, want: []int{4, 3}},
		{declared: []int{open, 3, open, open}, refusal: "--shape x=1x3x32x32"},
		{declared: []int{open, 3}, given: []int{1, 4}, refusal: "the model says [?, 3]"},
		{declared: []int{open, 3}, given: []int{3}, refusal: "the model says [?, 3]"},
		{declared: []int{open, 3}, given: []int{0, 3}, refusal: "is empty"},
	} {
		t.Run(fmt.Sprint(c.declared, c.given), func(t *testing.T) {
			m := testmodels.New(1)
			path := save(t, m.Output("y", m.Input("x", c.declared...).Then("Relu")))
			var o Options
			if c.given != nil {
				o.Shapes = map[string][]int{"x": c.given}
			}
			if c.refusal != "" {
				wantRefusal(t, path, o, `input "x"`, c.refusal)
				return
			}
			p, err := Read(t.Context(), path, o)
			must(t, err)
			x := p.Inputs()[0]
			if batched := x.Op.(*tensor.Input).Batched; !slices.Equal(x.Shape, c.want) || batched != c.batched || p.Outputs[0].Batched != c.batched {
				t.Errorf("got shape %v, batched input %t and output %t", x.Shape, batched, p.Outputs[0].Batched)
			}
		})
	}
	wantRefusal(t, save(t, dense()), Options{Shapes: map[string][]int{"w": {2, 1}}}, `"w", which is no input`, `["x"]`)
}

func TestNamedAxisIsSizedOnce(t *testing.T) {
	m := testmodels.New(1)
	m.Output("y", m.Input("a", 1, testmodels.Dynamic).Then("Add", m.Input("b", 1, testmodels.Dynamic)))
	path := edited(t, m, func(m *onnxpb.ModelProto) {
		for _, input := range m.Graph.Input {
			axesOf(input)[1].Value = &onnxpb.TensorShapeProto_Dimension_DimParam{DimParam: "tokens"}
		}
	})
	wantRefusal(t, path, Options{}, "[1, tokens]")
	p, err := Read(t.Context(), path, Options{Shapes: map[string][]int{"b": {1, 7}}})
	must(t, err)
	if got := p.Inputs()[0].Shape; !slices.Equal(got, []int{1, 7}) {
		t.Errorf("input a has the shape %v", got)
	}
}

func TestRunawayFunctions(t *testing.T) {
	call := func(name, input, output string) *onnxpb.NodeProto {
		return &onnxpb.NodeProto{OpType: &name, Input: []string{input}, Output: []string{output}}
	}
	// Each function calls the next twice.
	for want, next := range map[string]int{"calls itself": 0, "limit of 131072 nodes": 1} {
		wantRefusal(t, edited(t, dense(), func(m *onnxpb.ModelProto) {
			m.Graph.Node[1].OpType = new("f0")
			for i := range 40 {
				callee := fmt.Sprint("f", i+next)
				m.Functions = append(m.Functions, &onnxpb.FunctionProto{
					Name: new(fmt.Sprint("f", i)), Input: []string{"a"}, Output: []string{"c"},
					Node: []*onnxpb.NodeProto{call(callee, "a", "b"), call(callee, "b", "c")},
				})
			}
		}), Options{}, want)
	}
}

// The client can finish a classifier only if both outputs are weight-free steps on one tensor.
func TestClassifierOutputsShareTheirScores(t *testing.T) {
	p, err := Read(t.Context(), "../../../testmodels/logreg_cancer/model.onnx", Options{})
	must(t, err)
	trace := func(v *tensor.Value) (steps string, scores *tensor.Value) {
		for {
			switch v.Op.(type) {
			case *tensor.Lookup, *tensor.ArgMax, *tensor.Unary:
				steps += fmt.Sprintf("%T", v.Op)
			case *tensor.Reshape:
			default:
				return steps, v
			}
			v = v.Args[0]
		}
	}
	label, ranked := trace(p.Outputs[0].Value)
	probability, squashed := trace(p.Outputs[1].Value)
	if label != "*tensor.Lookup*tensor.ArgMax" || probability != "*tensor.Unary" || ranked != squashed {
		t.Errorf("the label is %s of %p, and the probabilities are %s of %p", label, ranked, probability, squashed)
	}
}

func TestCancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Read(ctx, save(t, dense()), Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestAnInterruptEndsTheFoldingOfOneNode(t *testing.T) {
	m := testmodels.New(1)
	wide := m.Weights(1).Then("Expand", m.Ints(1<<21)).Then("ReduceMax")
	m.Output("y", m.Input("x", 1, 3).Then("Add", wide))
	// There are three nodes, and the first has work for 32 polls.
	ctx := polltest.CancelAt(t.Context(), 20)
	if _, err := Read(ctx, save(t, m), Options{}); !errors.Is(err, context.Canceled) || err.Error() != context.Canceled.Error() {
		t.Errorf("error %v", err)
	}
}
