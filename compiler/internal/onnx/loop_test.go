package onnx

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hecc/hecc/internal/onnxpb"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/testmodels"
)

func readCompositeCases(t testing.TB) []sweepCase { return readCases(t, "testdata/composite.json.gz") }

// withBody reads a model after giving its Loop or Scan a body.
func withBody(t *testing.T, outer, body *builder, o Options) (*tensor.Program, error) {
	t.Helper()
	model, err := load(save(t, outer))
	must(t, err)
	inner, err := load(save(t, body))
	must(t, err)
	for _, n := range model.GetGraph().GetNode() {
		if graphAttributes[n.GetOpType()] != nil {
			n.Attribute = append(n.Attribute, &onnxpb.AttributeProto{Name: new("body"), Type: onnxpb.AttributeProto_GRAPH.Enum(), G: inner.GetGraph()})
		}
	}
	return translate(t.Context(), model, "", o)
}

// loopBody makes a Loop's body from a function of the step's number, the condition and the state.
func loopBody(step func(m *builder, i, more, state *wire) []*wire) *builder {
	m := testmodels.New(2)
	for i, result := range step(m, m.IntegerInput("i"), m.IntegerInput("more"), m.Input("state", 1, 3)) {
		m.Output(fmt.Sprint("result", i), result.Then("Identity"))
	}
	return m
}

func doubling(_ *builder, _, more, state *wire) []*wire {
	return []*wire{more, state.Then("Add", state)}
}

func TestIndependentStepsShareTheirOperations(t *testing.T) {
	for name, build := range map[string]func(m *builder, x *wire, rows int) (y *wire, body *builder){
		"Scan": func(m *builder, x *wire, rows int) (*wire, *builder) {
			body := testmodels.New(2)
			state, row := body.Input("state", 1, 3), body.Input("row", 3)
			body.Output("next", state.Then("Identity")).Output("distance", state.Then("Sub", row).Then("ReduceSumSquare").Then("Sqrt"))
			return x.Then("Scan", m.Weights(rows, 3)).With("num_scan_inputs", 1).Result(1), body
		},
		"Loop with a running sum": func(m *builder, x *wire, rows int) (*wire, *builder) {
			m.Weights(rows, 3).As("table")
			return m.Node("Loop", m.Ints(rows), nil, x), loopBody(func(m *builder, i, more, sum *wire) []*wire {
				gap := m.Ref("x").Then("Sub", m.Ref("table").Then("Gather", i))
				return []*wire{more, sum.Then("Add", gap.Then("Mul", gap).Then("Sqrt"))}
			})
		},
	} {
		m := testmodels.New(1)
		y, body := build(m, m.Input("x", 1, 3), 200)
		p, err := withBody(t, m.Output("y", y), body, Options{})
		must(t, err)
		checkProgram(t, p, Options{})
		curved := 0
		for _, v := range p.Values {
			if v.Traits().IsCurved {
				curved++
			}
		}
		if curved != 2 {
			t.Errorf("%s has %d products and functions, want one of each", name, curved)
		}
	}
}

// onnxruntime stops, but the standard says to ignore the body's condition.
func TestALoopWithoutAConditionTakesEveryStep(t *testing.T) {
	m := testmodels.New(1)
	m.Output("y", m.Node("Loop", m.Ints(3), nil, m.Input("x", 1, 3)))
	p, err := withBody(t, m, loopBody(func(m *builder, i, _, state *wire) []*wire { return doubling(m, i, m.Ints(0), state) }), Options{})
	must(t, err)
	got, err := p.Run([][]float64{{1, 2, 3}})
	must(t, err)
	if want := []float64{8, 16, 24}; !near(got[0], want) {
		t.Errorf("got %v, want %v", got[0], want)
	}
}

func TestFaultyLoops(t *testing.T) {
	counted := func(count int) func(*builder, *wire) *wire {
		return func(m *builder, x *wire) *wire { return m.Node("Loop", m.Ints(count), m.Ints(1), x).Named("loop") }
	}
	scanning := func(count int) func(*builder, *wire) *wire {
		return func(m *builder, x *wire) *wire { return counted(count)(m, x).Result(1) }
	}
	for _, c := range []struct {
		want string
		loop func(m *builder, x *wire) *wire
		step func(m *builder, i, more, state *wire) []*wire
	}{
		{"encrypted values decide how many steps", func(m *builder, x *wire) *wire { return m.Node("Loop", m.IntegerInput("n", 1), nil, x) }, doubling},
		{`node "loop" (Loop): encrypted values decide how many steps`, counted(2), func(m *builder, _, _, state *wire) []*wire {
			return []*wire{state.Then("ReduceMax").Then("Less", m.Scalar(1)), state}
		}},
		{"never ends", func(m *builder, x *wire) *wire { return m.Node("Loop", nil, nil, x) }, doubling},
		{"limit of 262144 nodes", counted(huge), doubling},
		{"must each be one number", func(m *builder, x *wire) *wire { return m.Node("Loop", m.Ints(1, 2), nil, x) }, doubling},
		{"has 3 inputs and 2 outputs, but needs 3 and 3", scanning(2), doubling},
		{"takes no step", scanning(0), func(_ *builder, _, more, state *wire) []*wire { return []*wire{more, state, state} }},
		{"shapes 1x3 and 2x3 cannot be stacked", scanning(2), func(_ *builder, _, more, state *wire) []*wire {
			return []*wire{more, state.Then("Concat", state).With("axis", 0), state}
		}},
		{`node "loop/inner" (Det): this operator is not supported`, counted(2), func(_ *builder, _, more, state *wire) []*wire {
			return []*wire{more, state.Then("Det").Named("inner")}
		}},
		{"scans inputs of 1 and of 2 steps", func(m *builder, x *wire) *wire {
			return x.Then("Scan", x, m.Weights(2, 3)).With("num_scan_inputs", 2).Result(1)
		}, doubling},
		{"opset 8", func(m *builder, x *wire) *wire { m.Opset(8); return m.Node("Scan", nil, x) }, doubling},
		{`output "y" is a sequence`, func(_ *builder, x *wire) *wire { return x.Then("SequenceConstruct") }, doubling},
		{"is a sequence, not a tensor", func(_ *builder, x *wire) *wire { return x.Then("SequenceConstruct").Then("Shape") }, doubling},
		{"is a tensor, not a sequence", func(_ *builder, x *wire) *wire { return x.Then("SequenceLength") }, doubling},
		{"position 1 is outside", func(m *builder, x *wire) *wire { return x.Then("SequenceConstruct").Then("SequenceAt", m.Ints(1)) }, doubling},
	} {
		m := testmodels.New(1)
		_, err := withBody(t, m.Output("y", c.loop(m, m.Input("x", 1, 3))), loopBody(c.step), Options{Exact: true})
		if !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}
