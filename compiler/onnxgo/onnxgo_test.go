package onnxgo_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/owulveryck/onnx-go"
	"github.com/owulveryck/onnx-go/backend"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"google.golang.org/protobuf/proto"
	"gorgonia.org/tensor"

	"github.com/hecc/hecc/compiler/onnxgo"
	"github.com/hecc/hecc/internal/onnxpb"
	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/testmodels"
)

var _ backend.ComputationBackend = onnxgo.NewGraph()

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func dense(data []float32, shape ...int) *tensor.Dense {
	return tensor.New(tensor.WithShape(shape...), tensor.WithBacking(data))
}

func numbers(t tensor.Tensor) (list []float64) {
	data := reflect.ValueOf(t.Data())
	if data.Kind() != reflect.Slice {
		data = reflect.Append(reflect.MakeSlice(reflect.SliceOf(data.Type()), 0, 1), data)
	}
	for _, x := range data.Seq2() {
		if x.Kind() == reflect.Bool {
			x = reflect.ValueOf(map[bool]int{true: 1}[x.Bool()])
		}
		list = append(list, x.Convert(reflect.TypeFor[float64]()).Float())
	}
	return list
}

// wantNear allows floats twice the default tolerance: of their spread, or of their size if they are few.
func wantNear(t *testing.T, got, want tensor.Tensor) {
	t.Helper()
	if got == nil || len(numbers(got)) != len(numbers(want)) || got.Size() > 1 && !slices.Equal(got.Shape(), want.Shape()) {
		t.Fatalf("got %#v, want %v of shape %v", got, want.Dtype(), want.Shape())
	}
	x, y := numbers(got), numbers(want)
	scale, root := stat.PopStdDev(y, nil), math.Sqrt(float64(len(y)))
	if len(y) < 4 || scale < 1e-6 {
		scale = max(floats.Norm(y, 2)/root, 1e-3)
	}
	if got.Dtype() != tensor.Float32 && got.Dtype() != tensor.Float64 {
		scale = 0
	}
	if rms := floats.Distance(x, y, 2) / root; !(rms <= 0.02*scale) {
		t.Errorf("the error is %.3g of %.3g:\n got %.4g\nwant %.4g", rms, scale, x[:min(len(x), 12)], y[:min(len(y), 12)])
	}
}

// session is a decoded model and its backend.
type session struct {
	*onnx.Model
	*onnxgo.Graph
}

func open(t *testing.T, m *testmodels.Model, options onnxgo.Options, edits ...func(*onnxpb.GraphProto)) session {
	t.Helper()
	path, err := m.Save(t.TempDir())
	must(t, err)
	data, err := os.ReadFile(path)
	must(t, err)
	file := &onnxpb.ModelProto{}
	must(t, proto.Unmarshal(data, file))
	for _, edit := range edits {
		edit(file.Graph)
	}
	data, err = proto.Marshal(file)
	must(t, err)
	s := session{Graph: onnxgo.NewGraphWith(options)}
	s.Model = onnx.NewModel(s.Graph)
	must(t, s.UnmarshalBinary(data))
	return s
}

func (s session) run(inputs ...tensor.Tensor) ([]tensor.Tensor, error) {
	for i, input := range inputs {
		if err := s.SetInput(i, input); err != nil {
			return nil, err
		}
	}
	if err := s.Run(); err != nil {
		return nil, err
	}
	return s.GetOutputTensors()
}

func (s session) want(t *testing.T, input tensor.Tensor, want ...tensor.Tensor) {
	t.Helper()
	got, err := s.run(input)
	must(t, err)
	for i := range want {
		if wantNear(t, got[i], want[i]); got[i].Dtype() != want[i].Dtype() {
			t.Errorf("output %d holds %v", i, got[i].Dtype())
		}
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got %v, want an error with %q", err, part)
	}
}

func TestFaultsOfTheDecoder(t *testing.T) {
	m := testmodels.New(1)
	x := m.Input("x", testmodels.Dynamic, 2)
	square := x.Then("Mul", x)
	scaled := square.Then("Mul", m.Floats([]float64{1, -1}, 2).As("w")).Then("Clip", nil, nil)
	m.Output("y", scaled.Then("Add", m.Node("Constant").With("value_float", 10.0)).Then("Add", m.Floats([]float64{0, 0}, 2))).Output("square", square)
	weightFirst := func(graph *onnxpb.GraphProto) {
		graph.Input = slices.Insert(graph.Input, 0, &onnxpb.ValueInfoProto{Name: new("w"), Type: graph.Input[0].Type})
		graph.ValueInfo = graph.Input[1:]
	}
	s := open(t, m, onnxgo.Options{}, weightFirst)
	s.want(t, dense([]float32{1, 2, 3, 4}, 2, 2), dense([]float32{11, 6, 19, -6}, 2, 2), dense([]float32{1, 4, 9, 16}, 2, 2))
	transposed := dense([]float32{1, 2, 3, 4, 5, 6}, 2, 3)
	must(t, transposed.T())
	s.want(t, transposed, dense([]float32{11, -6, 14, -15, 19, -26}, 3, 2))
}

func TestTheOpsetIsAskedForOnlyIfItMatters(t *testing.T) {
	softmax := func(axis, opset int) session {
		m := testmodels.New(1)
		return open(t, m.Output("y", m.Input("x", 1, 2, 2).Then("Softmax").With("axis", axis)), onnxgo.Options{Opset: opset})
	}
	ln3 := float32(math.Log(3))
	x := dense([]float32{0, ln3, 0, ln3}, 1, 2, 2)
	_, err := softmax(1, 0).run(x)
	wantError(t, err, "Options.Opset")
	softmax(1, 11).want(t, x, dense([]float32{0.125, 0.375, 0.125, 0.375}, 1, 2, 2))
	softmax(1, 13).want(t, x, dense([]float32{0.5, 0.5, 0.5, 0.5}, 1, 2, 2))
	softmax(2, 0).want(t, x, dense([]float32{0.25, 0.75, 0.25, 0.75}, 1, 2, 2))
}

func TestInputsOutOfRange(t *testing.T) {
	m := testmodels.New(1)
	m.Output("y", m.Input("x", 4).Then("Tanh"))
	near, far := dense([]float32{-0.2, -0.1, 0.1, 0.2}, 4), dense([]float32{-3, -1, 1, 3}, 4)
	tanh := func(x *tensor.Dense) tensor.Tensor {
		y, err := tensor.Tanh(x)
		must(t, err)
		return y
	}
	s := open(t, m, onnxgo.Options{})
	s.want(t, near, tanh(near))
	first, _ := s.Report()
	nearer := dense([]float32{-0.15, -0.1, 0.1, 0.15}, 4)
	s.want(t, nearer, tanh(nearer))
	if second, compiled := s.Report(); !compiled || second.Program != first.Program {
		t.Error("an input within range was compiled for again")
	}
	s.want(t, far, tanh(far))

	var options onnxgo.Options
	random := rand.New(rand.NewPCG(1, 1))
	for range 50 {
		draw := func() float32 { return random.Float32()/2 - 0.25 }
		options.Calibration = append(options.Calibration, []tensor.Tensor{dense([]float32{draw(), draw(), draw(), draw()}, 4)})
	}
	s = open(t, m, options)
	s.want(t, near, tanh(near))
	if _, err := s.run(far); !errors.Is(err, runtime.ErrOutOfRange) {
		t.Errorf("got %v", err)
	}
	_, err := s.run(dense([]float32{0, 0}, 2))
	wantError(t, err, "calibration sample 1")
}

func TestPublicInputs(t *testing.T) {
	m := testmodels.New(1)
	m.Output("y", m.Input("x", 3).Then("Gather", m.Input("index", 2)))
	x := dense([]float32{1, 2, 3}, 3)
	index := func(list ...int64) tensor.Tensor { return tensor.New(tensor.WithBacking(list)) }
	private := open(t, m, onnxgo.Options{})
	must(t, private.SetInput(1, index(2, 0)))
	private.want(t, x, dense([]float32{3, 1}, 2))
	scattered := testmodels.New(1)
	data := scattered.Input("x", 3)
	scattered.Output("y", data.Then("ScatterElements", scattered.Input("index", 3), data))
	_, err := open(t, scattered, onnxgo.Options{}).run(x, index(2, 0, 1))
	wantError(t, err, "encrypted values decide its indices")
	s := open(t, m, onnxgo.Options{Public: []string{"index"}})
	must(t, s.SetInput(1, index(2, 0)))
	s.want(t, x, dense([]float32{3, 1}, 2))
	must(t, s.SetInput(1, index(1, 2)))
	s.want(t, x, dense([]float32{2, 3}, 2))
}

func TestMisuse(t *testing.T) {
	wantError(t, onnxgo.NewGraph().Run(), "holds no model")
	m := testmodels.New(1)
	m.Output("y", m.Input("x", 2).Then("Neg"))
	wantError(t, open(t, m, onnxgo.Options{}).Run(), `input "x" is not set`)
	for want, c := range map[string]struct {
		options onnxgo.Options
		input   tensor.Tensor
	}{
		"infinite or NaN":     {onnxgo.Options{}, dense([]float32{1, float32(math.NaN())}, 2)},
		"no real number type": {onnxgo.Options{}, tensor.New(tensor.WithBacking([]string{"a", "b"}))},
		"tensor is nil":       {onnxgo.Options{}, nil},
		"tolerance is 2":      {onnxgo.Options{Tolerance: 2}, dense([]float32{1, 2}, 2)},
		`Public names "z"`:    {onnxgo.Options{Public: []string{"z"}}, dense([]float32{1, 2}, 2)},
	} {
		_, err := open(t, m, c.options).run(c.input)
		wantError(t, err, want)
	}
}
