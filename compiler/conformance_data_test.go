package compiler_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"google.golang.org/protobuf/proto"

	"github.com/hecc/hecc/internal/onnxpb"
	"github.com/hecc/hecc/runtime/samples"
)

// conformanceCase is a folder with a model, and one set of its inputs and outputs.
type conformanceCase struct {
	dir   string
	model *onnxpb.ModelProto
}

func readMessage(path string, message proto.Message) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return proto.Unmarshal(data, message)
}

func (c conformanceCase) file(kind string, i int) string {
	return filepath.Join(c.dir, "test_data_set_0", fmt.Sprintf("%s_%d.pb", kind, i))
}

// tensor reads an input or an output. It takes the declared type, as bfloat16 is stored as uint16.
func (c conformanceCase) tensor(kind string, i int, declared *onnxpb.ValueInfoProto) (*onnxpb.TensorProto, error) {
	t := &onnxpb.TensorProto{}
	err := readMessage(c.file(kind, i), t)
	t.Name, t.DataType = declared.Name, declared.GetType().GetTensorType().ElemType
	return t, err
}

// fixInputs turns every input but the first into a weight. It returns the first one's shape.
func (c conformanceCase) fixInputs() (map[string][]int, error) {
	graph, shapes := c.model.GetGraph(), map[string][]int{}
	fed := slices.DeleteFunc(slices.Clone(graph.GetInput()), func(input *onnxpb.ValueInfoProto) bool {
		return slices.ContainsFunc(graph.GetInitializer(), func(w *onnxpb.TensorProto) bool { return w.GetName() == input.GetName() })
	})
	for i, input := range fed {
		if input.GetType().GetTensorType() == nil {
			continue
		}
		t, err := c.tensor("input", i, input)
		if err != nil {
			return nil, err
		}
		if i == 0 {
			shapes[input.GetName()] = shapeOf(t)
		} else {
			graph.Initializer = append(graph.Initializer, t)
		}
	}
	return shapes, nil
}

func shapeOf(t *onnxpb.TensorProto) []int {
	shape := []int{}
	for _, n := range t.GetDims() {
		shape = append(shape, int(n))
	}
	return shape
}

// numbers returns the elements of an input or an output, which must be of the shape that the
// compiler found. It needs a folder to write to.
func (c conformanceCase) numbers(kind string, i int, declared *onnxpb.ValueInfoProto, found samples.Tensor, scratch string) ([]float64, error) {
	t, err := c.tensor(kind, i, declared)
	if err != nil {
		return nil, err
	}
	if found.Batched {
		found.Shape = slices.Concat([]int{1}, found.Shape)
	}
	if !slices.Equal(found.Shape, shapeOf(t)) {
		return nil, wrongAnswer{fmt.Errorf("%s %d has the shape %v, not %v", kind, i, found.Shape, shapeOf(t))}
	}
	path := filepath.Join(scratch, "tensor.pb")
	if err := writeMessage(path, t); err != nil {
		return nil, err
	}
	rows, err := samples.Read(path, []samples.Tensor{{Name: found.Name, Shape: found.Shape}}, 0)
	if err != nil {
		return nil, err
	}
	return rows[0][0], nil
}

func writeMessage(path string, message proto.Message) error {
	data, err := proto.Marshal(message)
	if err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o644)
}

// writeCSV keeps every bit of the samples, some of which float32 cannot hold.
func writeCSV(path string, samples [][][]float64) error {
	var text []byte
	for _, sample := range samples {
		for _, x := range sample[0] {
			text = append(strconv.AppendFloat(text, x, 'g', -1, 64), ',')
		}
		text[len(text)-1] = '\n'
	}
	return os.WriteFile(path, text, 0o644)
}

// operators returns those of the nodes that compute on the first input.
func (c conformanceCase) operators(input string) []string {
	encrypted := map[string]bool{input: true}
	var names []string
	for _, n := range c.model.GetGraph().GetNode() {
		if slices.Contains(shapeOnly, n.GetOpType()) || !slices.ContainsFunc(n.GetInput(), func(name string) bool { return encrypted[name] }) {
			continue
		}
		names = append(names, n.GetOpType())
		for _, output := range n.GetOutput() {
			encrypted[output] = true
		}
	}
	return names
}

// shapeOnly lists the operators that fold to constants although their input is encrypted.
var shapeOnly = []string{"Shape", "Size", "EyeLike", "IsNaN", "IsInf"}
