package onnx

import (
	"errors"
	"math"
	"runtime"
	"strings"
	"testing"

	"github.com/hecc/hecc/internal/onnxpb"
	"github.com/hecc/hecc/testmodels"
)

type (
	builder = testmodels.Model
	wire    = testmodels.Tensor
)

func save(t testing.TB, m *builder) string {
	t.Helper()
	path, err := m.Save(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// wantRefusal checks that Read fails in little memory, with a message that holds each of the parts.
func wantRefusal(t *testing.T, path string, o Options, parts ...string) {
	t.Helper()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := Read(t.Context(), path, o)
	runtime.ReadMemStats(&after)
	if err == nil {
		t.Fatal("the model was accepted")
	}
	t.Log(err)
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("the message lacks %q", part)
		}
	}
	if strings.HasPrefix(err.Error(), path) {
		t.Error("the message begins with the path")
	}
	if used := after.TotalAlloc - before.TotalAlloc; used > 200<<20 {
		t.Errorf("refusing allocated %d MiB", used>>20)
	}
}

const (
	huge     = 1 << 30
	tooLarge = "over the limit of 67108864 elements"
)

// faults make the output of a model from its input x, of shape 1x2x4x4.
var faults = []struct {
	name, want string
	build      func(m *builder, x *wire) *wire
}{
	{"cycle", "has a cycle", func(m *builder, x *wire) *wire { return x.Then("Add", m.Ref("y")).Then("Relu") }},
	{"loop of one node", "has a cycle", func(m *builder, x *wire) *wire { return x.Then("Add", m.Ref("y")) }},
	{"undefined tensor", `input "lost" is not defined`, func(m *builder, x *wire) *wire { return x.Then("Add", m.Ref("lost")) }},
	{"defined twice", `"x" is already defined`, func(_ *builder, x *wire) *wire { return x.Then("Relu").As("x").Then("Relu") }},
	{"missing input", "lacks input 2", func(_ *builder, x *wire) *wire { return x.Then("Add") }},
	{"extra input", "unexpected input", func(_ *builder, x *wire) *wire { return x.Then("Relu", x) }},
	{"training by default", "training mode", func(m *builder, x *wire) *wire { m.Opset(6); return x.Then("Dropout") }},

	{"MatMul shapes", `node "dense" (MatMul): shapes 1x2x4x4 and 5x3`, func(m *builder, x *wire) *wire {
		return x.Then("MatMul", m.Weights(5, 3)).Named("dense")
	}},
	{"unnamed node", `node "y" (Add): shapes 1x2x4x4 and 3`, func(m *builder, x *wire) *wire { return x.Then("Add", m.Weights(3)).Named("") }},
	{"Conv channels", "has 2 channels", func(m *builder, x *wire) *wire { return x.Then("Conv", m.Weights(1, 3, 2, 2)) }},
	{"Conv kernel", "does not fit", func(m *builder, x *wire) *wire { return x.Then("Conv", m.Weights(1, 2, 5, 5)) }},
	{"Conv bias", "its bias has the shape 2", func(m *builder, x *wire) *wire { return x.Then("Conv", m.Weights(1, 2, 2, 2), m.Weights(2)) }},
	{"Conv stride", "strides [0 1]", func(m *builder, x *wire) *wire {
		return x.Then("Conv", m.Weights(1, 2, 2, 2)).With("strides", []int{0, 1})
	}},
	{"Gemm bias", "its bias of shape 2x3", func(m *builder, x *wire) *wire {
		return x.Then("Flatten").Then("Gemm", m.Weights(32, 3), m.Weights(2, 3))
	}},
	{"Reshape size", "cannot take the shape 5x-1", func(m *builder, x *wire) *wire { return x.Then("Reshape", m.Ints(5, -1)) }},
	{"Concat shapes", "cannot be joined", func(m *builder, x *wire) *wire { return x.Then("Concat", m.Weights(1, 2, 4, 3)).With("axis", 1) }},
	{"Split sizes", "does not split", func(m *builder, x *wire) *wire { return x.Then("Split", m.Ints(1, 2)).With("axis", 2).Result(1) }},
	{"Gather index", "index 1 is outside", func(m *builder, x *wire) *wire { return x.Then("Gather", m.Ints(1)) }},
	{"axis", "axis 4 does not exist", func(_ *builder, x *wire) *wire { return x.Then("Softmax").With("axis", 4) }},
	{"empty output", `output "y" is empty`, func(m *builder, x *wire) *wire { return x.Then("Slice", m.Ints(1), m.Ints(1)) }},
	{"window in the padding", "nothing but padding", func(_ *builder, x *wire) *wire {
		return x.Then("MaxPool").With("kernel_shape", []int{1, 1}).With("pads", []int{1, 0, 0, 0})
	}},

	{"NaN weight", `weight "w" holds NaN`, func(m *builder, x *wire) *wire { return x.Then("Mul", m.Scalar(math.NaN()).As("w")) }},
	{"NaN bound", `weight "w" holds NaN`, func(m *builder, x *wire) *wire { return x.Then("Clip", m.Scalar(math.NaN()).As("w")) }},
	{"infinite weight", `weight "w" holds an infinite`, func(m *builder, x *wire) *wire {
		return x.Then("Mul", m.Floats([]float64{1, math.Inf(1), 1, 1}, 1, 4).As("w").Then("Transpose"))
	}},
	{"mask that scales", "infinite number\n  hint: if it is meant as a mask", func(m *builder, x *wire) *wire {
		return x.Then("Mul", m.Floats([]float64{0, math.Inf(-1), 0, 0}, 1, 4))
	}},
	{"NaN in an attribute", `attribute "scale" holds NaN`, func(_ *builder, x *wire) *wire {
		return x.Then("ai.onnx.ml.Scaler").With("offset", []float64{0}).With("scale", []float64{math.NaN()})
	}},
	{"negative variance", "infinite or NaN", func(m *builder, x *wire) *wire {
		return x.Then("BatchNormalization", m.Weights(2), m.Weights(2), m.Weights(2), m.Uniform(-2, -1, 2))
	}},
	{"division by zero", "divides by zero", func(m *builder, x *wire) *wire { return x.Then("Div", m.Scalar(0)) }},
	{"short weight", "has 4 bytes of data", func(m *builder, x *wire) *wire { return x.Then("Mul", m.Floats([]float64{1}, 4096, 4096)) }},

	{"huge input", tooLarge, func(m *builder, x *wire) *wire { m.Input("z", 1, huge, huge, huge); return x }},
	{"negative input", "negative size", func(m *builder, x *wire) *wire { m.Input("z", 1, -7); return x }},
	{"huge weight", "over the limit of 268435456 elements", func(m *builder, x *wire) *wire { return x.Then("Mul", m.Floats(nil, huge, huge, 16)) }},
	{"huge ConstantOfShape", tooLarge, func(m *builder, _ *wire) *wire { return m.Node("ConstantOfShape", m.Ints(math.MaxInt, 2)) }},
	{"huge Range", tooLarge, func(m *builder, _ *wire) *wire { return m.Node("Range", m.Scalar(0), m.Scalar(1e30), m.Scalar(1e-30)) }},
	{"huge Expand", tooLarge, func(m *builder, x *wire) *wire { return x.Then("Expand", m.Ints(1<<22, 1, 1, 1)) }},
	{"huge Tile", tooLarge, func(m *builder, x *wire) *wire { return x.Then("Tile", m.Ints(1, 1, 1<<12, 1<<12)) }},
	{"huge Pad", tooLarge, func(m *builder, x *wire) *wire {
		return x.Then("Pad", m.Ints(0, 0, 0, math.MaxInt, 0, 0, 0, math.MaxInt))
	}},
	{"huge broadcast", tooLarge, func(m *builder, _ *wire) *wire { return m.Weights(1<<14, 1).Then("Add", m.Weights(1<<14)) }},
	{"huge pool", tooLarge, func(_ *builder, x *wire) *wire {
		return x.Then("MaxPool").With("kernel_shape", []int{999, 999}).With("pads", []int{998, 998, 998, 998})
	}},
	{"huge product", "operations on constants", func(m *builder, _ *wire) *wire {
		square := m.Node("ConstantOfShape", m.Ints(1300, 1300))
		return square.Then("MatMul", square)
	}},
	{"many axes", "17 axes are over the limit of 16", func(m *builder, x *wire) *wire { m.Input("z", ones(17)...); return x }},

	{"unknown attribute", `attribute "beta" is not supported`, func(_ *builder, x *wire) *wire { return x.Then("Relu").With("beta", 1.0) }},
	{"unknown mode", `mode "mirror" is not supported`, func(m *builder, x *wire) *wire {
		return x.Then("Pad", m.Ints(0, 0, 0, 0, 0, 0, 0, 1)).With("mode", "mirror")
	}},
	{"attribute type", "has the type FLOAT, not INT", func(_ *builder, x *wire) *wire { return x.Then("Softmax").With("axis", 1.0) }},
	{"pool indices", `output "y" is not supported`, func(_ *builder, x *wire) *wire {
		return x.Then("MaxPool").With("kernel_shape", []int{2, 2}).Result(1)
	}},
	{"training", "training mode", func(m *builder, x *wire) *wire { return x.Then("Dropout", nil, m.Ints(1)) }},
	{"float Equal", "floats for equality", func(m *builder, x *wire) *wire { return x.Then("Tanh").Then("Equal", m.Scalar(1)) }},
	{"float to bool", "floats for equality", func(_ *builder, x *wire) *wire {
		return x.Then("Tanh").Then("Cast").With("to", int(onnxpb.TensorProto_BOOL))
	}},
	{"unsigned Neg", "64 bits may wrap around", func(m *builder, x *wire) *wire {
		return x.Then("Less", m.Scalar(0)).Then("Cast").With("to", int(onnxpb.TensorProto_UINT64)).Then("Neg")
	}},
	{"fractional corner", "runtimes disagree", func(m *builder, x *wire) *wire {
		return x.Then("Resize", nil, m.Floats([]float64{1, 1, 1, 0.6}, 4)).With("coordinate_transformation_mode", "align_corners")
	}},
	{"huge Resize", tooLarge, func(m *builder, x *wire) *wire {
		return x.Then("Resize", nil, m.Floats([]float64{1, 1, 1e6, 1e6}, 4)).With("mode", "linear")
	}},
	{"Einsum terms", "does not fit an input", func(_ *builder, x *wire) *wire { return x.Then("Einsum").With("equation", "ij->j") }},
	{"If without branches", "else_branch does not name", func(_ *builder, x *wire) *wire { return x.Then("If") }},
	{"encrypted shape", "encrypted values decide its shape", func(_ *builder, x *wire) *wire { return x.Then("Reshape", x.Then("ArgMax")) }},
}

func faulty(build func(*builder, *wire) *wire) *builder {
	m := testmodels.New(1)
	return m.Output("y", build(m, m.Input("x", testmodels.Dynamic, 2, 4, 4)))
}

func TestFaultyModels(t *testing.T) {
	for _, fault := range faults {
		t.Run(fault.name, func(t *testing.T) { wantRefusal(t, save(t, faulty(fault.build)), Options{}, fault.want) })
	}
}

func TestUnsupportedOperatorsAreListedTogether(t *testing.T) {
	m := faulty(func(m *builder, x *wire) *wire {
		x.Then("Unique").Named("unused")
		return x.Then("Unique").Named("/pool/Unique").Then("Add", m.Weights(7)).
			Then("Det").Named("first").Then("\x1b[2J").Named("second").Then("com.example.Relu").Named("third")
	})
	const want = `4 nodes have unsupported operators:
node "/pool/Unique" (Unique): the shape of its output depends on encrypted values
  hint: end the model before this node and select from the decrypted values
node "first" (Det): this operator is not supported
  hint: docs/use/operators.md in hecc's repository lists the supported operators
node "second" ("\x1b[2J"): this operator is not supported
node "third" (Relu): operators of the domain "com.example" are not supported`
	if _, err := Read(t.Context(), save(t, m), Options{}); err == nil || err.Error() != want {
		t.Errorf("got:\n%v\nwant:\n%s", err, want)
	}
}

func TestTheMemoryBudgetBoundsWhatIsStored(t *testing.T) {
	b := budget{interrupted: t.Context().Err, memory: 2 << 30}
	if err := errors.Join(b.store([]int{maxElements}), b.store([]int{maxElements})); err != nil {
		t.Fatal(err)
	}
	if err := b.store([]int{1 << 20}); err == nil || !strings.Contains(err.Error(), "needs 1548 MiB of memory, and --memory 2048MiB") {
		t.Errorf("got %v", err)
	}
}

func TestBudgetAdmitsBERTAndThenStops(t *testing.T) {
	b := budget{interrupted: t.Context().Err}
	// The embeddings and 12 layers of BERT-base, each stored, indexed and transposed.
	for range 3 {
		shapes := [][]int{{30522, 768}, {512, 768}}
		for range 12 {
			shapes = append(shapes, []int{4, 768, 768}, []int{768, 3072}, []int{3072, 768})
		}
		for _, shape := range shapes {
			if err := b.store(shape); err != nil {
				t.Fatal(err)
			}
		}
	}
	var err error
	for range maxStored / maxElements {
		err = b.store([]int{maxElements})
	}
	if err == nil || !strings.Contains(err.Error(), "limit of 1073741824") {
		t.Errorf("got %v, want the limit on the whole model", err)
	}
}
