package onnx

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hecc/hecc/internal/onnxpb"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes"
	"github.com/hecc/hecc/runtime/assisted/local"
	"github.com/hecc/hecc/testmodels"
)

func readExactCases(t testing.TB) []sweepCase { return readCases(t, "testdata/exact.json.gz") }

func TestRefusalsPointToAssistedMode(t *testing.T) {
	for _, c := range readExactCases(t) {
		model, err := parse(c.Model)
		must(t, err)
		// What the reader takes for fhe mode too must come out right, or be refused by a pass.
		if _, err = translate(t.Context(), model, "", Options{}); err == nil {
			err = c.compareEncoded(t)
		}
		if err != nil && !strings.Contains(err.Error(), "--mode assisted") && !strings.HasPrefix(c.Name, "mask of -3.4") {
			t.Errorf("%s: got %v", c.Name, err)
		}
	}
	for _, fault := range faults {
		path := save(t, faulty(fault.build))
		_, refused := Read(t.Context(), path, Options{})
		_, err := Read(t.Context(), path, Options{Exact: true})
		if promised := strings.Contains(refused.Error(), "--mode assisted"); promised != (err == nil) {
			t.Errorf("%s is refused with %q, and in assisted mode gives %v", fault.name, refused, err)
		}
	}
}

// The enclave has an evaluator of its own, which must give onnxruntime's answers too.
func TestSweepInAnEnclave(t *testing.T) {
	cases := readExactCases(t)
	if !testing.Short() {
		cases = append(cases, readSweep(t)...)
	}
	for i, c := range cases {
		t.Run(strconv.Itoa(i), func(t *testing.T) {
			t.Parallel()
			if err := c.compareInEnclave(t); err != nil {
				t.Errorf("%s: %v", c.Name, err)
			}
		})
	}
}

func (c sweepCase) compareInEnclave(t *testing.T) error {
	model, err := parse(c.Model)
	must(t, err)
	p, err := translate(t.Context(), model, "", Options{Exact: true})
	must(t, err)
	o := passes.Options{Mode: passes.Assisted, Samples: [][][]float64{c.Inputs}, Tolerance: 1e-4, Memory: 1 << 30}
	result, err := passes.Run(t.Context(), p, o)
	if err != nil {
		return err
	}
	simulator, err := local.NewSimulator(result.Assisted)
	must(t, err)
	return c.compare(p, func(inputs [][]float64) ([][]float64, error) { return simulator.Infer(t.Context(), inputs, nil, nil) })
}

func TestIndexOutsideItsAxisGivesNaN(t *testing.T) {
	for name, build := range map[string]func(m *builder, x, index *wire) *wire{
		"a table":          func(m *builder, _, index *wire) *wire { return m.Weights(2, 3).Then("Gather", index) },
		"encrypted values": func(_ *builder, x, index *wire) *wire { return x.Then("Gather", index) },
		"elements":         func(_ *builder, x, index *wire) *wire { return x.Then("GatherElements", index) },
		"a tuple":          func(m *builder, _, index *wire) *wire { return m.Weights(4, 2).Then("GatherND", index) },
	} {
		m := testmodels.New(1)
		m.Output("y", build(m, m.Input("x", 2, 3), m.IntegerInput("index", 1, 2)))
		p, err := Read(t.Context(), save(t, m), Options{Exact: true})
		must(t, err)
		for index, outside := range map[float64]bool{-3: true, -2: false, 1: false, 2: true} {
			got, err := p.Run([][]float64{make([]float64, 6), {0, index}})
			if err != nil || slices.ContainsFunc(got[0], math.IsNaN) != outside {
				t.Errorf("index %v of %s gives %v, %v", index, name, got, err)
			}
		}
	}
}

func TestAHashThatLostADigitIsFlagged(t *testing.T) {
	m := testmodels.New(1)
	m.Output("y", m.IntegerInput("id", 1).Then("Mul", m.Ints(2654435761)).Then("Mod", m.Ints(1000)))
	p, err := Read(t.Context(), save(t, m), Options{Exact: true})
	must(t, err)
	result, err := passes.Run(t.Context(), p, passes.Options{Mode: passes.Assisted, Samples: [][][]float64{{{1}}, {{2}}}, Tolerance: 1e-4, Memory: 1 << 30})
	must(t, err)
	simulator, err := local.NewSimulator(result.Assisted)
	must(t, err)
	if got, err := simulator.Infer(t.Context(), [][]float64{{1_000_001}}, nil, nil); err != nil || got[0][0] != 761 {
		t.Errorf("a small id gives %v, %v", got, err)
	}
	if got, err := simulator.Infer(t.Context(), [][]float64{{10_000_001}}, nil, nil); err == nil {
		t.Errorf("a large id gives %v", got)
	}
}

// The host's noise must not reach a comparison or an index.
func TestProductsOfWholeNumbersAreRounded(t *testing.T) {
	m := testmodels.New(1)
	counts := m.IntegerInput("x", 1, 2).Then("Cast").With("to", int(onnxpb.TensorProto_FLOAT))
	m.Output("y", counts.Then("MatMul", m.Floats([]float64{2, 3}, 2, 1)))
	p, err := Read(t.Context(), save(t, m), Options{Exact: true})
	must(t, err)
	if op, ok := p.Outputs[0].Value.Op.(*tensor.Unary); !ok || op.Name != "round" {
		t.Errorf("the output is %#v", p.Outputs[0].Value.Op)
	}
}
