package onnxgo_test

import (
	"errors"
	"flag"
	"hash/crc32"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/owulveryck/onnx-go"
	"github.com/owulveryck/onnx-go/backend/testbackend"
	_ "github.com/owulveryck/onnx-go/backend/testbackend/onnx"
	"google.golang.org/protobuf/proto"

	"github.com/hecc/hecc/compiler/onnxgo"
	"github.com/hecc/hecc/internal/onnxpb"
)

// One case in so many runs, unless HECC_ONNX_TESTDATA asks for all conformance tests.
const sampledShare = 12

var deep = flag.Bool("deep", false, "also run the cases that take the greatest of many elements, which take minutes")

// onnx-go's own runner allows an error of only 1e-6, so this one takes its cases and compares anew.
func TestConformance(t *testing.T) {
	if testing.Short() {
		t.Skip("makes keys for dozens of models")
	}
	cases := testbackend.GetAllRegisteredTests()
	var ran, passed, undecoded atomic.Int64
	t.Run("case", func(t *testing.T) {
		for _, build := range cases {
			c := build()
			if os.Getenv("HECC_ONNX_TESTDATA") == "" && crc32.ChecksumIEEE([]byte(c.Title))%sampledShare != 0 {
				continue
			}
			if !*deep && slices.Contains([]string{"MaxPool", "GlobalMaxPool", "ReduceMax", "ReduceMin"}, c.OpType) {
				continue
			}
			t.Run(c.Title, func(t *testing.T) {
				t.Parallel()
				ran.Add(1)
				backend := onnxgo.NewGraphWith(optionsFor(t, c))
				model := onnx.NewModel(backend)
				if err := decode(model, c.ModelB); err != nil {
					undecoded.Add(1)
					t.Skip("onnx-go cannot decode it: ", err)
				}
				for i, input := range c.Input {
					must(t, model.SetInput(i, input))
				}
				if err := backend.Run(); err != nil && strings.Contains(err.Error(), "internal error") {
					t.Fatal(err)
				} else if err != nil {
					t.Skip("refused: ", err)
				}
				outputs, err := model.GetOutputTensors()
				must(t, err)
				// Some cases hold integer answers as floats, so the types are not compared.
				for i, want := range c.ExpectedOutput {
					wantNear(t, outputs[i], want)
				}
				if !t.Failed() {
					passed.Add(1)
				}
			})
		}
	})
	t.Logf("%d of %d cases ran: %d pass, and onnx-go cannot decode %d", ran.Load(), len(cases), passed.Load(), undecoded.Load())
	if ran.Load() > 10 && 3*passed.Load() < 2*ran.Load() {
		t.Error("under two thirds pass")
	}
}

// optionsFor gives the case's opset, and makes every input but the first public.
func optionsFor(t *testing.T, c *testbackend.TestCase) (o onnxgo.Options) {
	model := &onnxpb.ModelProto{}
	must(t, proto.Unmarshal(c.ModelB, model))
	o.Opset = int(model.GetOpsetImport()[0].GetVersion())
	for _, input := range model.GetGraph().GetInput() {
		o.Public = append(o.Public, input.GetName())
	}
	o.Public = slices.Delete(o.Public, 0, min(1, len(o.Public)))
	return o
}

func decode(model *onnx.Model, data []byte) (err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("it panics")
		}
	}()
	return model.UnmarshalBinary(data)
}
