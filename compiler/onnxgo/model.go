package onnxgo

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	gorgonia "gorgonia.org/tensor"

	"github.com/hecc/hecc/compiler/internal/onnx"
	"github.com/hecc/hecc/internal/onnxpb"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/runtime/hint"
)

// rebuild puts the decoded model together again. Its inputs have the shapes of the tensors that are
// set, because onnx-go drops dynamic axes from the declared ones.
func (g *Graph) rebuild(inputs []array) (*onnxpb.ModelProto, error) {
	r, graph := g.survey(), &onnxpb.GraphProto{}
	for _, input := range inputs {
		graph.Input = append(graph.Input, input.declaration())
	}
	weights := maps.Clone(r.weights)
	for name, t := range g.assigned {
		if weights[name] != nil || slices.Contains(g.options.Public, name) {
			weights[name] = t
		}
	}
	for _, name := range slices.Sorted(maps.Keys(weights)) {
		weight, err := newArray(name, weights[name])
		if err != nil {
			return nil, err
		}
		graph.Initializer = append(graph.Initializer, weight.proto())
	}
	for _, op := range g.operations {
		n := &onnxpb.NodeProto{OpType: &op.Name, Domain: new(onnx.DomainOf(op.Name)), Input: op.inputs, Output: op.outputs}
		for _, name := range slices.Sorted(maps.Keys(op.Attributes)) {
			a, err := attribute(name, op.Attributes[name])
			if err != nil {
				return nil, fmt.Errorf("the %s that makes %q: %w", op.Name, op.outputs, err)
			}
			n.Attribute = append(n.Attribute, a)
		}
		graph.Node = append(graph.Node, n)
	}
	for _, name := range slices.Concat(r.outputs, g.alsoWanted) {
		graph.Output = append(graph.Output, &onnxpb.ValueInfoProto{Name: &name})
	}
	return &onnxpb.ModelProto{Graph: graph}, nil
}

func attribute(name string, value any) (*onnxpb.AttributeProto, error) {
	a := &onnxpb.AttributeProto{Name: &name}
	switch value := value.(type) {
	case float32:
		a.Type, a.F = onnxpb.AttributeProto_FLOAT.Enum(), &value
	case int64:
		a.Type, a.I = onnxpb.AttributeProto_INT.Enum(), &value
	case string:
		a.Type, a.S = onnxpb.AttributeProto_STRING.Enum(), []byte(value)
	case []float32:
		a.Type, a.Floats = onnxpb.AttributeProto_FLOATS.Enum(), value
	case []int64:
		a.Type, a.Ints = onnxpb.AttributeProto_INTS.Enum(), value
	case []string:
		a.Type = onnxpb.AttributeProto_STRINGS.Enum()
		for _, text := range value {
			a.Strings = append(a.Strings, []byte(text))
		}
	case gorgonia.Tensor:
		elements, err := newArray(name, value)
		if err != nil {
			return nil, err
		}
		a.Type, a.T = onnxpb.AttributeProto_TENSOR.Enum(), elements.proto()
	default:
		return nil, fmt.Errorf("its attribute %q has no type, so onnx-go dropped its value", name)
	}
	return a, nil
}

// read reads the model at its opset. If that is not given, all the opsets at which the model can be
// read must give the same answers for the samples.
func (g *Graph) read(ctx context.Context, model *onnxpb.ModelProto, samples [][][]float64) (*tensor.Program, error) {
	opsets := onnx.DistinctOpsets()
	if g.options.Opset != 0 {
		opsets = []int{g.options.Opset}
	}
	var first *tensor.Program
	var firstOpset int
	var firstErr error
	for _, opset := range opsets {
		model.OpsetImport = []*onnxpb.OperatorSetIdProto{{Version: new(int64(opset))}}
		p, err := onnx.Translate(ctx, model)
		switch {
		case err != nil && firstErr == nil:
			firstErr = err
		case err != nil:
		case first == nil:
			first, firstOpset = p, opset
		case !agree(first, p, samples):
			return nil, hint.Add(fmt.Errorf("the model means one thing at opset %d and another at opset %d, and onnx-go hides which it has", opset, firstOpset),
				"set Options.Opset")
		}
	}
	if first == nil {
		return nil, firstErr
	}
	return first, ctx.Err()
}

func agree(a, b *tensor.Program, samples [][][]float64) bool {
	sameShape := func(a, b tensor.Output) bool { return slices.Equal(a.Value.Shape, b.Value.Shape) }
	sameElements := func(a, b []float64) bool {
		return floats.EqualFunc(a, b, func(x, y float64) bool { return !(math.Abs(x-y) > 1e-9*(1+math.Abs(x))) })
	}
	if !slices.EqualFunc(a.Outputs, b.Outputs, sameShape) {
		return false
	}
	const enough = 3
	for _, sample := range samples[:min(len(samples), enough)] {
		x, errA := a.Run(sample)
		y, errB := b.Run(sample)
		if errA != nil || errB != nil || !slices.EqualFunc(x, y, sameElements) {
			return false
		}
	}
	return true
}
