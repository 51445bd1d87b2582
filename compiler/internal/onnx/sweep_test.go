package onnx

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/hecc/hecc/ir/tensor"
)

// sweepCase is a model, its inputs and onnxruntime's answers, as testdata/sweep.py writes them.
type sweepCase struct {
	Name   string
	Model  []byte
	Inputs [][]float64
	// Cells stands for the inputs of a case that has text or gaps.
	Cells   [][]any
	Outputs []struct {
		Shape   []int
		Integer bool
		Data    []float64
		Texts   []string
	}
}

func readSweep(t testing.TB) []sweepCase {
	t.Helper()
	return slices.Concat(readCases(t, "testdata/sweep.json.gz"), readCases(t, "testdata/classical.json.gz"), readCompositeCases(t))
}

func readCases(t testing.TB, path string) []sweepCase {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	text, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	var cases []sweepCase
	if err := json.NewDecoder(text).Decode(&cases); err != nil {
		t.Fatal(err)
	}
	return cases
}

func TestSweepMatchesOnnxruntime(t *testing.T) {
	covered := map[string]bool{}
	for exact, cases := range map[bool][]sweepCase{false: append(readSweep(t), readTableCases(t)...), true: append(readSweep(t), readExactCases(t)...)} {
		for _, c := range cases {
			model, err := parse(c.Model)
			if err != nil {
				t.Fatalf("%s: %v", c.Name, err)
			}
			for _, n := range model.GetGraph().GetNode() {
				covered[n.GetOpType()] = true
			}
			p, err := translate(t.Context(), model, "", Options{Exact: exact})
			if err == nil {
				checkProgram(t, p, Options{Exact: exact})
				err = c.compare(p, p.Run)
			}
			if err != nil {
				t.Errorf("%s (exact: %t): %v", c.Name, exact, err)
			}
		}
	}
	for _, op := range operators {
		if !covered[op.name] {
			t.Errorf("testdata/sweep.py has no case for %s", op.name)
		}
	}
}

func (c sweepCase) compare(p *tensor.Program, run func(inputs [][]float64) ([][]float64, error)) error {
	results, err := run(c.Inputs)
	if err != nil {
		return err
	}
	for i, want := range c.Outputs {
		out, got := p.Outputs[i], results[i]
		if !slices.Equal(out.Value.Shape, want.Shape) || out.Integer != want.Integer {
			return fmt.Errorf("output %d has shape %v and Integer %t, want %v and %t", i, out.Value.Shape, out.Integer, want.Shape, want.Integer)
		}
		if want.Texts != nil {
			spells := func(x float64, text string) bool { return int(x) < len(out.Names) && out.Names[int(x)] == text }
			if !slices.EqualFunc(got, want.Texts, spells) {
				return fmt.Errorf("output %d is %v of %q, want %q", i, got, out.Names, want.Texts)
			}
		} else if !near(got, want.Data) {
			return fmt.Errorf("output %d:\n got %.5g\nwant %.5g", i, got, want.Data)
		}
	}
	return nil
}
