package onnx

import (
	"flag"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/runtime/samples"
)

func TestTrainedModels(t *testing.T) {
	for _, name := range []string{"logreg_cancer", "mlp_diabetes"} {
		t.Run(name, func(t *testing.T) { checkTrained(t, filepath.Join("..", "..", "..", "testmodels", name), 0, Options{}) })
	}
}

var folders = flag.String("folders", "", "a pattern of further models' folders, to compare with their expected answers")

func TestGivenModels(t *testing.T) {
	if *folders == "" {
		t.Skip("-folders is not set")
	}
	dirs, err := filepath.Glob(*folders)
	if err != nil || len(dirs) == 0 {
		t.Fatalf("nothing matches %s", *folders)
	}
	for _, dir := range dirs {
		t.Run(filepath.Base(dir), func(t *testing.T) { checkTrained(t, dir, 1, Options{Exact: true}) })
	}
}

func TestSharedModels(t *testing.T) {
	shared := os.Getenv("HECC_SHARED")
	if shared == "" {
		t.Skip("HECC_SHARED is not set")
	}
	for _, name := range []string{
		"logreg_cancer", "mlp_diabetes", "mlp_square", "lola", "lenet_square",
		"lenet_relu", "cnn_silu", "deep_mlp_gelu", "zoo_mnist", "resnet20_cifar10",
	} {
		limit := 0
		if testing.Short() || name == "resnet20_cifar10" {
			limit = 3
		}
		t.Run(name, func(t *testing.T) { checkTrained(t, filepath.Join(shared, "models", name), limit, Options{}) })
	}
}

// inputsOf describes the inputs of a program that has a batch axis.
func inputsOf(p *tensor.Program) (inputs []samples.Tensor) {
	for _, v := range p.Inputs() {
		op := v.Op.(*tensor.Input)
		inputs = append(inputs, samples.Tensor{Name: op.Name, Shape: v.Shape.Sample(op.Batched), Batched: true, Integer: op.Integer})
	}
	return inputs
}

// samplesIn reads the NumPy file of a folder that has some stem.
func samplesIn(t *testing.T, dir, stem string, tensors []samples.Tensor, limit int) [][][]float64 {
	t.Helper()
	name := stem + ".npy"
	if len(tensors) > 1 {
		name = stem + ".npz"
	}
	rows, err := samples.Read(filepath.Join(dir, name), tensors, limit)
	must(t, err)
	return rows
}

// checkTrained compares the model in a folder with onnxruntime's answers for the first samples,
// or for all if limit is 0.
func checkTrained(t *testing.T, dir string, limit int, o Options) {
	p, err := Read(t.Context(), filepath.Join(dir, "model.onnx"), o)
	if err != nil {
		t.Fatal(err)
	}
	checkProgram(t, p, o)
	for _, v := range p.Inputs() {
		if op := v.Op.(*tensor.Input); !op.Batched {
			t.Fatalf("input %q is not batched", op.Name)
		}
	}
	var outputs []samples.Tensor
	for _, out := range p.Outputs {
		if !out.Batched {
			t.Fatalf("output %q is not batched", out.Name)
		}
		outputs = append(outputs, samples.Tensor{Name: out.Name, Shape: out.Value.Shape[1:], Batched: true, Integer: out.Integer})
	}
	rows, want := samplesIn(t, dir, "inputs", inputsOf(p), limit), samplesIn(t, dir, "expected", outputs, limit)
	for i, row := range rows {
		got, err := p.Run(row)
		if err != nil {
			t.Fatal(err)
		}
		for k := range got {
			if !near(got[k], want[i][k]) {
				t.Fatalf("sample %d, output %q:\n got %v\nwant %v", i, outputs[k].Name, got[k], want[i][k])
			}
		}
	}
}

// checkProgram asserts what holds for every program that the reader returns.
func checkProgram(t *testing.T, p *tensor.Program, o Options) {
	t.Helper()
	if err := p.Verify(); err != nil {
		t.Fatal(err)
	}
	for i, v := range p.Values {
		switch op := v.Op.(type) {
		case *tensor.Input:
			continue
		case *tensor.Const:
			if slices.ContainsFunc(op.Data, func(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 1) && !o.Exact }) {
				t.Errorf("constant %d is neither finite nor a mask", i)
			}
		default:
			if !slices.ContainsFunc(v.Args, func(arg *tensor.Value) bool { return !(&value{Value: arg}).isConstant() }) {
				t.Errorf("value %d, from %v, was not folded", i, v.Origin)
			}
		}
		if len(v.Origin) != 1 || v.Origin[0].Name == "" {
			t.Errorf("value %d has the origin %v", i, v.Origin)
		}
	}
}

// near allows for the rounding of float32, in which the expected answers were computed.
func near(got, want []float64) bool {
	largest := 1.0
	for _, x := range want {
		largest = max(largest, math.Abs(x))
	}
	return slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) <= 2e-5*largest })
}
