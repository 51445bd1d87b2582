package compiler_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hecc/hecc/compiler"
	"github.com/hecc/hecc/testmodels"
)

func TestUnknownCategoriesInCalibrationAreWarnedOf(t *testing.T) {
	m := testmodels.New(1)
	hot := m.TextInput("fuel", 1, 1).Then("ai.onnx.ml.OneHotEncoder").With("cats_strings", []string{"diesel", "petrol"})
	m.Output("y", hot.Then("MatMul", m.Weights(2, 1)))
	path := filepath.Join(t.TempDir(), "cars.csv")
	if err := os.WriteFile(path, []byte("fuel\ndiesel\npetrol\nsteam\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	var notices []string
	compileBuilt(t, m, compiler.Options{Calibration: path, Notice: func(message string) { notices = append(notices, message) }})
	if want := "warning: " + path + `: "fuel" has 1 value that the model takes as an unknown category, such as "steam" in sample 3`; !slices.Contains(notices, want) {
		t.Errorf("the notices are %q", notices)
	}
}

func TestSwappedColumnsAreWarnedOf(t *testing.T) {
	for header, columns := range map[string]func(*testmodels.Model) *testmodels.Tensor{
		"x[0],x[1]": func(m *testmodels.Model) *testmodels.Tensor { return m.TextInput("x", 1, 2) },
		"fuel,body": func(m *testmodels.Model) *testmodels.Tensor {
			return m.Node("Concat", m.TextInput("fuel", 1, 1), m.TextInput("body", 1, 1)).With("axis", 1)
		},
	} {
		m := testmodels.New(1)
		x := columns(m)
		weighed := func(column int, categories ...string) *testmodels.Tensor {
			hot := x.Then("Gather", m.Ints(column)).With("axis", 1).Then("ai.onnx.ml.OneHotEncoder").With("cats_strings", categories)
			return hot.Then("MatMul", m.Weights(2, 1))
		}
		m.Output("y", weighed(0, "diesel", "petrol").Then("Add", weighed(1, "estate", "van")))
		path := filepath.Join(t.TempDir(), "cars.csv")
		if err := os.WriteFile(path, []byte(header+"\ndiesel,van\npetrol,estate\nvan,diesel\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		for _, mode := range []compiler.Mode{compiler.FHE, compiler.Assisted} {
			var warned []string
			compileBuilt(t, m, compiler.Options{Mode: mode, Calibration: path, Notice: func(message string) {
				if strings.Contains(message, "has 1 value that the model takes as an unknown category") {
					warned = append(warned, strings.Split(message, `"`)[1])
				}
			}})
			if strings.Join(warned, ",") != header {
				t.Errorf("%s in mode %v: warned of %q", header, mode, warned)
			}
		}
	}
}
