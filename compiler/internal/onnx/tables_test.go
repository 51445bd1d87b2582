package onnx

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/hecc/hecc/ir/he"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes"
	"github.com/hecc/hecc/runtime/coding"
	"github.com/hecc/hecc/testmodels"
)

// readTableCases turns each case's cells into the numbers that a client makes of them.
func readTableCases(t testing.TB) []sweepCase {
	cases := readCases(t, "testdata/tables.json.gz")
	for i, c := range cases {
		for k, input := range c.read(t).Inputs() {
			numbers := slices.Repeat([]float64{math.NaN()}, len(c.Cells[k]))
			for e, cell := range c.Cells[k] {
				if text, isText := cell.(string); isText {
					var err error
					numbers[e], err = admitsOf(input).Number(e, text)
					must(t, err)
				} else if cell != nil {
					numbers[e] = cell.(float64)
				}
			}
			cases[i].Inputs = append(cases[i].Inputs, numbers)
		}
	}
	return cases
}

func admitsOf(input *tensor.Value) *coding.Admitted { return input.Op.(*tensor.Input).Admits }

func (c sweepCase) read(t testing.TB) *tensor.Program {
	model, err := parse(c.Model)
	must(t, err)
	p, err := translate(t.Context(), model, "", Options{})
	if err != nil {
		t.Fatalf("%s: %v", c.Name, err)
	}
	return p
}

func tableCase(t *testing.T, name string) sweepCase {
	cases := readTableCases(t)
	return cases[slices.IndexFunc(cases, func(c sweepCase) bool { return strings.HasPrefix(c.Name, name+" opset") })]
}

// compareEncoded checks the program that the server and the client's codes make up, before any approximation.
func (c sweepCase) compareEncoded(t *testing.T) error {
	p := c.read(t)
	result, err := passes.Run(t.Context(), p, passes.Options{Samples: [][][]float64{c.Inputs}, Tolerance: 0.01, Memory: 4 << 30, StopAfter: "trees"})
	if err != nil {
		return err
	}
	return c.compare(p, result.Tensor.Run)
}

func TestCodesGiveOnnxruntimesAnswers(t *testing.T) {
	for _, c := range readTableCases(t) {
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			p := c.read(t)
			for i, input := range p.Inputs() {
				for e, x := range c.Inputs[i] {
					must(t, admitsOf(input).Check(e, x))
				}
			}
			must(t, c.compare(p, p.Run))
			must(t, c.compareEncoded(t))
			must(t, c.compareInEnclave(t))
		})
	}
}

// The client's own code is what runs here, and the one calibration sample shows few of the categories.
func TestCodesSurviveEncryption(t *testing.T) {
	for _, name := range []string{"text", "index arithmetic", "digits", "marked gaps", "trees on text", "indicators", "bands"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := tableCase(t, name)
			result, err := passes.Run(t.Context(), c.read(t), passes.Options{Samples: [][][]float64{c.Inputs}, Tolerance: 0.01, Memory: 4 << 30, Compact: true})
			must(t, err)
			slots, err := result.HE.Spec.Pack(c.Inputs)
			must(t, err)
			got, err := result.HE.Spec.Unpack(result.HE.Simulate(slots, he.Simulation{}))
			must(t, err)
			for i, want := range c.Outputs {
				if want.Texts == nil && !slices.EqualFunc(got[i], want.Data, func(a, b float64) bool { return math.Abs(a-b) < 0.05 }) {
					t.Errorf("output %d is %v, not %v", i, got[i], want.Data)
				}
			}
		})
	}
}

func TestAGapIsAdmittedOnlyWhereItHasAMeaning(t *testing.T) {
	imputed := func(x *wire) *wire {
		return x.Then("ai.onnx.ml.Imputer").With("replaced_value_float", math.NaN()).With("imputed_value_floats", []float64{1})
	}
	column := func(m *builder, x *wire, i int) *wire { return x.Then("Gather", m.Ints(i)).With("axis", 1) }
	for name, c := range map[string]struct {
		want  [2]bool
		build func(m *builder, x *wire) *wire
	}{
		"imputed":          {[2]bool{true, true}, func(_ *builder, x *wire) *wire { return imputed(x.Then("Neg")) }},
		"one column":       {[2]bool{true, false}, func(m *builder, x *wire) *wire { return imputed(column(m, x, 0)).Then("Add", column(m, x, 1)) }},
		"also raw":         {[2]bool{}, func(_ *builder, x *wire) *wire { return imputed(x).Then("Add", x) }},
		"too late":         {[2]bool{}, func(m *builder, x *wire) *wire { return imputed(x.Then("MatMul", m.Weights(2, 2))) }},
		"the wrong branch": {[2]bool{}, func(m *builder, x *wire) *wire { return x.Then("IsNaN").Then("Where", x, m.Scalar(1)) }},
		"compared before": {[2]bool{}, func(m *builder, x *wire) *wire {
			return imputed(x.Then("Less", m.Scalar(9)).Then("Where", x, m.Scalar(9)))
		}},
		"tested in a sum": {[2]bool{}, func(m *builder, x *wire) *wire {
			return imputed(x).Then("Add", x.Then("ReduceSum").Then("IsNaN").Then("Cast").With("to", 1))
		}},
		"times zero": {[2]bool{true, false}, func(m *builder, x *wire) *wire {
			return imputed(column(m, x, 0)).Then("Add", m.Scalar(0).Then("Mul", column(m, x, 1)))
		}},
		"cast and looked up": {[2]bool{}, func(_ *builder, x *wire) *wire {
			return imputed(x.Then("Cast").With("to", 7).Then("ai.onnx.ml.LabelEncoder").With("keys_int64s", []int{1}).With("values_floats", []float64{2}))
		}},
		"compared": {[2]bool{}, func(m *builder, x *wire) *wire { return x.Then("Less", m.Scalar(0)).Then("Or", x.Then("IsNaN")) }},
	} {
		m := testmodels.New(1)
		p, err := Read(t.Context(), save(t, m.Output("y", c.build(m, m.Input("x", 1, 2)))), Options{})
		must(t, err)
		admits := admitsOf(p.Inputs()[0])
		if got := [2]bool{admits.Rule(0).Missing, admits.Rule(1).Missing}; got != c.want {
			t.Errorf("%s: gaps are admitted in %v, not %v", name, got, c.want)
		}
	}
}

func TestACategoryThatTheModelFailsOnIsNamed(t *testing.T) {
	m := testmodels.New(1)
	hot := m.IntegerInput("code", 1, 1).Then("ai.onnx.ml.OneHotEncoder").With("cats_int64s", []int{3, 8}).With("zeros", 0)
	m.Output("y", hot.Then("Add", m.Weights(4, 2).Then("Gather", m.IntegerInput("id", 1, 1))))
	p, err := Read(t.Context(), save(t, m), Options{})
	must(t, err)
	for _, c := range []struct {
		input int
		x     float64
		want  string
	}{{0, 8, "<nil>"}, {0, 5, "5, which is none of the model's categories: 3, 8"}, {1, -4, "<nil>"}, {1, 4, "4, and the model knows only the whole numbers from -4 to 3"}} {
		if got := fmt.Sprint(admitsOf(p.Inputs()[c.input]).Check(0, c.x)); got != c.want {
			t.Errorf("%v in input %d gives %s", c.x, c.input, got)
		}
	}
}

func TestFixedInputsAreConstants(t *testing.T) {
	m := testmodels.New(1)
	path := save(t, m.Output("y", m.Input("x", 1, 2).Then("Mul", m.Input("gain", 2)).Then("Add", m.IntegerInput("n", 1).Then("Cast").With("to", 1))))
	p, err := Read(t.Context(), path, Options{Fixed: map[string]string{"gain": "2, -1", "n": "3"}})
	must(t, err)
	if got, err := p.Run([][]float64{{1, 5}}); err != nil || !slices.Equal(got[0], []float64{5, -2}) {
		t.Errorf("got %v, %v", got, err)
	}
	for want, fixed := range map[string]map[string]string{
		"no input of the model": {"other": "1"}, "takes 1 or 2": {"gain": "1,2,3"}, `"2.5", which is no finite value`: {"n": "2.5"},
		"leaves the model no input": {"x": "1", "gain": "1", "n": "1"},
	} {
		wantRefusal(t, path, Options{Fixed: fixed}, want)
	}
}

func TestAFixedTextThatIsNoCategoryIsWarnedOf(t *testing.T) {
	m := testmodels.New(1)
	hot := m.TextInput("plan", 1, 1).Then("ai.onnx.ml.OneHotEncoder").With("cats_strings", []string{"basic", "gold"})
	path := save(t, m.Output("y", hot.Then("Mul", m.Input("x", 1, 2))))
	for plan, want := range map[string]bool{"basic": false, "Basic": true} {
		warned := false
		_, err := Read(t.Context(), path, Options{Fixed: map[string]string{"plan": plan}, Warn: func(error) { warned = true }})
		if must(t, err); warned != want {
			t.Errorf("%q: a warning is %t", plan, warned)
		}
	}
}

func TestOnlyANewerOpsetIsWarnedOf(t *testing.T) {
	for opset, want := range map[int]bool{newestOpsets[""]: false, newestOpsets[""] + 1: true} {
		m, warned := testmodels.New(1).Opset(opset), false
		_, err := Read(t.Context(), save(t, m.Output("y", m.Input("x", 1, 2).Then("Relu"))), Options{Warn: func(error) { warned = true }})
		if must(t, err); warned != want {
			t.Errorf("opset %d: a warning is %t", opset, warned)
		}
	}
}
