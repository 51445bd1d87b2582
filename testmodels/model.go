// Package testmodels builds ONNX models for tests. It checks nothing, so it builds faulty models too.
//
//	m := testmodels.New(1)
//	x := m.Input("x", testmodels.Dynamic, 1, 8, 8)
//	y := x.Then("Conv", m.Weights(4, 1, 3, 3)).With("strides", []int{2, 2}).Then("Relu")
//	path, err := m.Output("y", y).Save(dir)
//
// Deprecated: Only hecc itself needs this.
package testmodels

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/hecc/hecc/internal/onnxpb"
)

// Dynamic is the size of an axis that the model leaves open.
const Dynamic = -1

// Model is an ONNX model under construction.
type Model struct {
	random      *rand.Rand
	opset       int
	outside     string
	description string
	count       int
	inputs      []*Tensor
	weights     []*Tensor
	nodes       []*node
	outputs     []*Tensor
}

// Tensor is an input, a weight or a node's result.
type Tensor struct {
	model  *Model
	name   string
	shape  []int
	kind   onnxpb.TensorProto_DataType
	data   []byte
	source *node
}

// New starts a model at opset 17. The seed decides its random weights.
func New(seed uint64) *Model {
	return &Model{random: rand.New(rand.NewPCG(seed, 0)), opset: 17}
}

// Opset sets the version of the standard operators.
func (m *Model) Opset(version int) *Model {
	m.opset = version
	return m
}

// ExternalData keeps the float weights in a file of this name, relative to the model.
func (m *Model) ExternalData(location string) *Model {
	m.outside = location
	return m
}

// Input adds a float input.
func (m *Model) Input(name string, shape ...int) *Tensor {
	t := &Tensor{model: m, name: name, shape: shape, kind: onnxpb.TensorProto_FLOAT}
	m.inputs = append(m.inputs, t)
	return t
}

// IntegerInput adds an int64 input.
func (m *Model) IntegerInput(name string, shape ...int) *Tensor {
	t := m.Input(name, shape...)
	t.kind = onnxpb.TensorProto_INT64
	return t
}

// TextInput adds a string input.
func (m *Model) TextInput(name string, shape ...int) *Tensor {
	t := m.Input(name, shape...)
	t.kind = onnxpb.TensorProto_STRING
	return t
}

// Weights adds a random float weight, scaled so that a layer does not magnify its input: by the longer
// side of a matrix, and by the size of one filter for a higher rank.
func (m *Model) Weights(shape ...int) *Tensor {
	fanIn := 1
	switch {
	case len(shape) == 2:
		fanIn = max(shape[0], shape[1])
	case len(shape) > 2:
		fanIn = size(shape[1:])
	}
	bound := 1 / math.Sqrt(float64(fanIn))
	return m.Uniform(-bound, bound, shape...)
}

// Uniform adds a float weight whose elements are uniform between lo and hi.
func (m *Model) Uniform(lo, hi float64, shape ...int) *Tensor {
	data := make([]float64, size(shape))
	for i := range data {
		data[i] = lo + (hi-lo)*m.random.Float64()
	}
	return m.Floats(data, shape...)
}

// Floats adds a float weight with the given elements.
func (m *Model) Floats(data []float64, shape ...int) *Tensor {
	raw := make([]byte, 0, 4*len(data))
	for _, x := range data {
		raw = binary.LittleEndian.AppendUint32(raw, math.Float32bits(float32(x)))
	}
	return m.weight(onnxpb.TensorProto_FLOAT, raw, shape)
}

// Scalar adds a float weight of rank 0.
func (m *Model) Scalar(x float64) *Tensor { return m.Floats([]float64{x}) }

// Ints adds an int64 weight of rank 1, such as a shape or a list of axes.
func (m *Model) Ints(data ...int) *Tensor {
	var raw []byte
	for _, x := range data {
		raw = binary.LittleEndian.AppendUint64(raw, uint64(x))
	}
	return m.weight(onnxpb.TensorProto_INT64, raw, []int{len(data)})
}

// Ref names a tensor without defining it, to make a cycle or a dangling edge.
func (m *Model) Ref(name string) *Tensor { return &Tensor{model: m, name: name} }

// Output makes t an output of the model, under the given name.
func (m *Model) Output(name string, t *Tensor) *Model {
	if t.source == nil || slices.Contains(m.outputs, t) {
		t = t.Then("Identity")
	}
	m.outputs = append(m.outputs, t.As(name))
	return m
}

// As renames the tensor.
func (t *Tensor) As(name string) *Tensor {
	t.name = name
	return t
}

func (m *Model) weight(kind onnxpb.TensorProto_DataType, data []byte, shape []int) *Tensor {
	t := &Tensor{model: m, name: m.fresh("weight"), shape: shape, kind: kind, data: data}
	m.weights = append(m.weights, t)
	return t
}

func (m *Model) fresh(prefix string) string {
	m.count++
	return fmt.Sprintf("%s_%d", prefix, m.count)
}

func size(shape []int) int {
	product := 1
	for _, n := range shape {
		product *= n
	}
	return product
}
