//go:build linux

package main

import (
	"bytes"
	"encoding/csv"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/hecc/hecc/compiler"
	"github.com/hecc/hecc/ir/he"
	"github.com/hecc/hecc/runtime/samples"
)

// oddColumns would end a literal, a comment or a line of the IR if they were not quoted.
var oddColumns = []string{"a \"b\" */\n//go:generate false\n`c` \\ ☃", "x\"}, panic(1), {\"", "\x1b[2J # ]"}

// withOddColumns saves the model "square" with such a calibration file, and one sample in another order.
func withOddColumns(t *testing.T) shell {
	s := newShell(t)
	s.check(saveModel("square", s.dir))
	table := func(name string, rows ...[]string) {
		var text strings.Builder
		s.check(csv.NewWriter(&text).WriteAll(rows))
		s.write(name, text.String())
	}
	table("calibration.csv", oddColumns, []string{"1", "0", "-1"}, []string{"0", "1", "0.5"}, []string{"-1", "-1", "1"})
	table("reordered.csv", []string{oddColumns[2], "id", oddColumns[0], oddColumns[1]}, []string{"0.75", "#1", "0.5", "-0.25"})
	return s
}

func (s shell) wantTheReorderedSamplesAnswer() {
	s.t.Helper()
	rows, err := samples.Read(s.path("y.npy"), []samples.Tensor{{Name: "y", Shape: []int{2}, Batched: true}}, 0)
	s.check(err)
	if y := rows[0][0]; math.Abs(y[0]-2.25*2.25) > 0.1 || math.Abs(y[1]+0.25) > 0.1 {
		s.t.Errorf("the answer is %v, want [5.0625 -0.25]", y)
	}
}

func TestTheGeneratedClientMatchesColumnsByName(t *testing.T) {
	s := withOddColumns(t)
	program, err := compiler.Compile(t.Context(), s.path("model.onnx"), compiler.Options{})
	s.check(err)
	s.check(program.Write(t.Context(), s.path("out")))
	s.evaluateOutput("out")
	s.run(s.path("bin/client"), "encrypt", "--secret", "secret", "--input", "reordered.csv", "--output", "x.ct")
	s.run(s.path("bin/server"), "eval", "--weights", "out/weights.bin", "--keys", "keys", "--input", "x.ct", "--output", "y.ct")
	s.run(s.path("bin/client"), "decrypt", "--secret", "secret", "--input", "y.ct", "--output", "y.npy")
	s.wantTheReorderedSamplesAnswer()

	var dump bytes.Buffer
	s.check(program.IR().Print(&dump, true))
	parsed, err := he.Parse(dump.String())
	s.check(err)
	if got := parsed.Spec.Inputs[0].Columns; !slices.Equal(got, oddColumns) || strings.Contains(dump.String(), "\x1b") {
		t.Errorf("the IR has the columns %q:\n%s", got, &dump)
	}
}

func TestTheAssistedClientMatchesColumnsByName(t *testing.T) {
	s := withOddColumns(t)
	d := s.deploy(s.path("model.onnx"), s.path("calibration.csv"), 1)
	s.run(d.path("bin/client"), "infer", "--server", d.simulate().address, "--simulated-enclave", "--input", "reordered.csv", "--output", "y.npy")
	s.wantTheReorderedSamplesAnswer()
}
