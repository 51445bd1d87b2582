package onnx

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes"
	"github.com/hecc/hecc/testmodels"
)

func simplified(t *testing.T, p *tensor.Program) (*passes.Result, error) {
	return passes.Run(t.Context(), p, passes.Options{Lo: -2, Hi: 2, Tolerance: 0.01, StopAfter: "simplify"})
}

// The networks have two quantised layers, with a Relu between them.
func TestDynamicQuantisersAreDroppedAndReported(t *testing.T) {
	cases := slices.DeleteFunc(readCompositeCases(t), func(c sweepCase) bool { return !strings.HasPrefix(c.Name, "quantize_dynamic") })
	if len(cases) == 0 {
		t.Fatal("there is no such case")
	}
	for _, c := range cases {
		model, err := parse(c.Model)
		must(t, err)
		p, err := Translate(t.Context(), model)
		must(t, err)
		result, err := simplified(t, p)
		must(t, err)
		if r := result.Report.Rounding; r == nil || len(r.Nodes) != 2 || r.Error < 1e-3 || r.Error > 2e-2 || nonlinearDepth(result.Tensor) != 1 {
			t.Errorf("%s has the rounding %+v, and %d polynomials in a row", c.Name, r, nonlinearDepth(result.Tensor))
		}
		got, err := result.Tensor.Run(c.Inputs)
		must(t, err)
		want := c.Outputs[0].Data
		margin := 0.02 * max(slices.Max(want), -slices.Min(want))
		if !slices.EqualFunc(got[0], want, func(a, b float64) bool { return math.Abs(a-b) < margin }) {
			t.Errorf("%s gives %v, want %v", c.Name, got[0], want)
		}
	}
}

func TestADynamicQuantiserInALoopIsDropped(t *testing.T) {
	m, body := testmodels.New(1), testmodels.New(2)
	q := body.Input("row", 3).Then("DynamicQuantizeLinear")
	body.Output("real", q.Then("DequantizeLinear", q.Result(1), q.Result(2)))
	p, err := withBody(t, m.Output("y", m.Input("x", 2, 3).Then("Scan").With("num_scan_inputs", 1)), body, Options{})
	must(t, err)
	result, err := simplified(t, p)
	must(t, err)
	x := []float64{0.1, -0.7, 1.3, 2, 0.3, 0.01}
	if got, err := result.Tensor.Run([][]float64{x}); err != nil || !near(got[0], x) {
		t.Errorf("got %v, %v, want %v", got, err, x)
	}
}

func TestADynamicGridMustCancel(t *testing.T) {
	for name, use := range map[string]func(q, scale, zero *wire) *wire{
		"the integers":       func(q, _, _ *wire) *wire { return q },
		"no zero point":      func(q, scale, _ *wire) *wire { return q.Then("DequantizeLinear", scale) },
		"the scale twice":    func(q, scale, zero *wire) *wire { return q.Then("DequantizeLinear", scale, zero).Then("Mul", scale) },
		"a function between": func(q, scale, zero *wire) *wire { return q.Then("DequantizeLinear", scale.Then("Sqrt"), zero) },
	} {
		m := testmodels.New(1)
		q := m.Input("x", 1, 3).Then("DynamicQuantizeLinear")
		p, err := Read(t.Context(), save(t, m.Output("y", use(q, q.Result(1), q.Result(2)))), Options{})
		must(t, err)
		if _, err := simplified(t, p); !strings.Contains(fmt.Sprint(err), "needs the integers or the scale") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
