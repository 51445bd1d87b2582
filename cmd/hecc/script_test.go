package main

import (
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/hecc/hecc/testmodels"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"hecc": main})
}

// oddName is what no identifier, comment or string literal may take at its word.
const oddName = "a \"b\" */\n//go:generate false\n`c` \\ ☃ \x00"

// models holds what the script command "model NAME" writes to NAME/model.onnx.
var models = map[string]func(m *testmodels.Model){
	// y = (x0 + 2·x1 + 3·x2)², beside x0 - x2.
	"square": func(m *testmodels.Model) {
		x := m.Input("x", testmodels.Dynamic, 3)
		sum := x.Then("MatMul", m.Floats([]float64{1, 2, 3}, 3, 1)).Named("sum")
		gap := x.Then("MatMul", m.Floats([]float64{1, 0, -1}, 3, 1))
		m.Output("y", sum.Then("Mul", sum).Named("square").Then("Concat", gap).With("axis", 1))
	},
	// Token i has the row (i, 10·i), and y is the floor of 0.25 plus a tenth of the sum of each row.
	"tie": func(m *testmodels.Model) {
		m.Output("y", m.Input("x", 1, 4).Then("Tanh").Then("Equal", m.Scalar(0)).Named("equal"))
	},
	"choice": func(m *testmodels.Model) {
		m.Output("y", m.Weights(4, 2).Then("Gather", m.Input("x", 1, 4).Then("ArgMax").With("axis", 1)).Named("embed"))
	},
	"tokens": func(m *testmodels.Model) {
		rows := m.Floats([]float64{0, 0, 1, 10, 2, 20, 3, 30}, 4, 2).Then("Gather", m.IntegerInput("ids", 1, 2)).Named("embed")
		m.Output("y", rows.Then("MatMul", m.Floats([]float64{0.1, 0.1}, 2, 1)).Named("dense").Then("Add", m.Scalar(0.25)).Then("Floor"))
	},
	"odd-names": func(m *testmodels.Model) {
		m.Output("func", m.Input(oddName, 1, 3).Then("MatMul", m.Floats([]float64{1, 2, 3}, 3, 1)).Named(oddName))
	},
	"tanh": func(m *testmodels.Model) {
		hidden := m.Input("x", 1, 3).Then("MatMul", m.Weights(3, 5)).Then("Tanh").Named("act")
		m.Output("y", hidden.Then("MatMul", m.Weights(5, 2)).Then("Softmax").Named("final"))
	},
	"every-operation": func(m *testmodels.Model) {
		x := m.Input("x", 1, 3).Then("MatMul", m.Weights(3, 3))
		sum := x.Then("MatMul", m.Weights(3, 3)).Then("Tanh").Then("Add", x)
		m.Output("y", sum.Then("MatMul", m.Weights(3, 3)).Then("Mul", x)).Output("sum", sum)
	},
	"markup": func(m *testmodels.Model) {
		const name = `"></script><b onclick='alert(1)'>`
		m.Output(name, m.Input("x"+name, 1, 3).Then("Tanh").Named(name))
	},
	"dynamic": func(m *testmodels.Model) {
		m.Output("y", m.Input("x", 1, 1, testmodels.Dynamic).Then("Conv", m.Floats([]float64{1, 10}, 1, 1, 2)))
	},
	"cycle": func(m *testmodels.Model) {
		m.Output("y", m.Input("x", 1, 3).Then("Add", m.Ref("later")).Named("first").Then("Relu").As("later").Then("Neg"))
	},
	"mismatch": func(m *testmodels.Model) {
		m.Output("y", m.Input("x", 1, 3).Then("MatMul", m.Weights(4, 2)).Named("dense"))
	},
	"nan": func(m *testmodels.Model) {
		m.Output("y", m.Input("x", 1, 3).Then("Mul", m.Floats([]float64{1, math.NaN(), 3}, 3).As("w")))
	},
	"absurd": func(m *testmodels.Model) {
		m.Output("y", m.Input("x", 1, 1<<20, 1<<20).Then("Relu"))
	},
	"external": func(m *testmodels.Model) {
		m.ExternalData("model.onnx.data").Output("y", m.Input("x", 1, 3).Then("MatMul", m.Weights(3, 2)))
	},
	"escaping": func(m *testmodels.Model) {
		m.ExternalData("../outside.data").Output("y", m.Input("x", 1, 3).Then("MatMul", m.Weights(3, 2)))
	},
	"unsupported": func(m *testmodels.Model) {
		m.Output("y", m.Input("x", 1, 3).Then("NonZero").Named("first").Then("Unique").Named("second"))
	},
}

func saveModel(name, dir string) error {
	m := testmodels.New(1)
	models[name](m)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	_, err := m.Save(dir)
	return err
}

func TestScripts(t *testing.T) {
	trained, err := filepath.Abs("../../testmodels")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("TRAINED", trained)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"model": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Check(saveModel(args[0], ts.MkAbs(args[0])))
			},
			"untrained": func(ts *testscript.TestScript, _ bool, args []string) {
				_, err := testmodels.SaveUntrained(args[0], ts.MkAbs(args[0]))
				ts.Check(err)
			},
			// "halve FROM TO" copies the first half of a file.
			"halve": func(ts *testscript.TestScript, _ bool, args []string) {
				data := ts.ReadFile(args[0])
				ts.Check(os.WriteFile(ts.MkAbs(args[1]), []byte(data[:len(data)/2]), 0o666))
			},
			"exits": exits,
		},
	})
}

// exits is the script command "exits STATUS COMMAND ARGS...".
func exits(ts *testscript.TestScript, _ bool, args []string) {
	got := "exit status 0"
	if err := ts.Exec(args[1], args[2:]...); err != nil {
		got = err.Error()
	}
	if want := "exit status " + args[0]; got != want {
		ts.Fatalf("%s, want %s", got, want)
	}
}
