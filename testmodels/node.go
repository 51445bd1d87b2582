package testmodels

import (
	"fmt"
	"strings"

	"github.com/hecc/hecc/internal/onnxpb"
)

type node struct {
	name, domain, operator string
	inputs, outputs        []*Tensor
	attributes             []*onnxpb.AttributeProto
}

// Node adds a node and returns its first result. An operator outside the standard domain is written
// in full, as in "ai.onnx.ml.Scaler". A nil input is an omitted one.
func (m *Model) Node(operator string, inputs ...*Tensor) *Tensor {
	n := &node{operator: operator, inputs: inputs}
	if dot := strings.LastIndexByte(operator, '.'); dot >= 0 {
		n.domain, n.operator = operator[:dot], operator[dot+1:]
	}
	n.name = m.fresh(n.operator)
	m.nodes = append(m.nodes, n)
	return (&Tensor{model: m, source: n}).Result(0)
}

// Then adds a node whose first input is t.
func (t *Tensor) Then(operator string, others ...*Tensor) *Tensor {
	return t.model.Node(operator, append([]*Tensor{t}, others...)...)
}

// Result returns result i of the node that makes t, which then has at least i+1.
func (t *Tensor) Result(i int) *Tensor {
	n := t.source
	for len(n.outputs) <= i {
		n.outputs = append(n.outputs, &Tensor{model: t.model, name: t.model.fresh("tensor"), source: n})
	}
	return n.outputs[i]
}

// Named renames the node that makes t.
func (t *Tensor) Named(name string) *Tensor {
	t.source.name = name
	return t
}

// With gives an attribute to the node that makes t. The value is an int, a float64, a string or a
// slice of one of these; With panics on any other.
func (t *Tensor) With(name string, value any) *Tensor {
	a := &onnxpb.AttributeProto{Name: &name}
	switch value := value.(type) {
	case int:
		a.Type, a.I = onnxpb.AttributeProto_INT.Enum(), new(int64(value))
	case float64:
		a.Type, a.F = onnxpb.AttributeProto_FLOAT.Enum(), new(float32(value))
	case string:
		a.Type, a.S = onnxpb.AttributeProto_STRING.Enum(), []byte(value)
	case []int:
		a.Type, a.Ints = onnxpb.AttributeProto_INTS.Enum(), convert[int64](value)
	case []float64:
		a.Type, a.Floats = onnxpb.AttributeProto_FLOATS.Enum(), convert[float32](value)
	case []string:
		a.Type = onnxpb.AttributeProto_STRINGS.Enum()
		for _, s := range value {
			a.Strings = append(a.Strings, []byte(s))
		}
	default:
		panic(fmt.Sprintf("testmodels: attribute %s cannot be a %T", name, value))
	}
	t.source.attributes = append(t.source.attributes, a)
	return t
}

func convert[To int64 | float32, From int | float64](from []From) []To {
	to := make([]To, len(from))
	for i, x := range from {
		to[i] = To(x)
	}
	return to
}
