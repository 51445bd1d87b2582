package compiler_test

import (
	"os"
	"path/filepath"
	"slices"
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
