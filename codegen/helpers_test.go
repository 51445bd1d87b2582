package codegen

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hecc/hecc/ir"
	"github.com/hecc/hecc/ir/he"
	"github.com/hecc/hecc/runtime"
)

// weights are the numbers of testProgram that only the server may know.
type weights struct {
	own, next, bias, series []float64
}

var testWeights = weights{
	own:    []float64{0.31415926, -0.27182818, 0.14142135, 0.17320508},
	next:   []float64{-0.22360679, 0.26457513, 0.33166247, -0.36055512},
	bias:   []float64{0.04123105, -0.04358898, 0.04795831, 0.05385164},
	series: []float64{0.05567764, 0.60827625, -0.06403124, 0.13114877},
}

// plain is what testProgram computes for its output "y".
func (w weights) plain(x []float64, offset float64) []float64 {
	y := make([]float64, 4)
	for i := range y {
		h := w.own[i]*x[i]/2 + w.next[i]*x[(i+1)%4]/2 + w.bias[i]
		activated := w.series[0] + w.series[1]*h + w.series[2]*(2*h*h-1) + w.series[3]*(4*h*h*h-3*h)
		y[i] = activated*h + offset/2
	}
	return y
}

// testProgram uses every operation but Bootstrap, and has every kind of input and output.
func testProgram(w weights) *he.Program {
	vector := runtime.Layout{Period: 4, Count: 1, Runs: []runtime.Run{{Length: 4, Stride: 1}}}
	scalar := runtime.Layout{Period: 1, Count: 1, Runs: []runtime.Run{{Length: 1, Stride: 1}}}
	input := func(name string, shape []int, level int, layout runtime.Layout) runtime.Input {
		all := func(x float64) runtime.Spread { return runtime.Spread{Values: []float64{x}, Stride: 1} }
		return runtime.Input{Name: name, Shape: shape, Batched: true, Shift: all(0), Scale: all(2), Lo: all(-2), Hi: all(2), Level: level, Layout: layout}
	}
	argMax := runtime.Step{Kind: runtime.ArgMax, Size: 4, Stride: 1}
	p := &he.Program{Spec: runtime.Spec{
		ID: strings.Repeat("1f", 32),
		Parameters: runtime.ParametersLiteral{
			LogN:    13,
			Q:       []uint64{1099511480321, 1073692673, 1073643521, 1073479681, 1073430529},
			P:       []uint64{35184371613697},
			Special: []int{1, 1, 1, 1, 1},
			Scale:   1 << 30,
		},
		Keys:    []runtime.Key{{Kind: runtime.Rotation, Step: 1, Level: 4}, {Kind: runtime.Relinearization, Level: 3}},
		Inputs:  []runtime.Input{input("x", []int{2, 2}, 4, vector), input("input.2", nil, 0, scalar)},
		Results: []runtime.Result{{Size: 4, Layout: vector, Limit: 8, Grid: 0x1p-12, Scale: 1}},
		Outputs: []runtime.Output{
			{Name: "y", Shape: []int{4}, Batched: true},
			{Name: "best_index", Shape: []int{1}, Batched: true, Integer: true, Steps: []runtime.Step{argMax}},
			{Name: "label", Batched: true, Integer: true, Names: []string{"north", "east", "south", "west"}, Steps: []runtime.Step{argMax}},
		},
	}}
	add := func(op he.Op, level int, origin ir.Origin, args ...*he.Value) *he.Value {
		v := &he.Value{Op: op, Args: args, Layout: vector, Level: level, Origin: origin}
		p.Values = append(p.Values, v)
		return v
	}
	x, offset := add(&he.Input{Index: 0}, 4, nil), add(&he.Input{Index: 1}, 0, nil)
	offset.Layout = scalar
	hidden := add(&he.Linear{Map: &runtime.LinearMap{
		Level: 4, Width: 4, Period: 4, Count: 1,
		Diagonals: []runtime.Diagonal{{Values: runtime.Vector{Values: w.own}}, {Baby: 1, Values: runtime.Vector{Values: w.next}}},
		Bias:      []runtime.Vector{{Values: w.bias}},
	}}, 3, ir.Origin{{Name: "/fc/MatMul", Type: "MatMul"}, {Name: "/fc/Add", Type: "Add"}}, x)
	activated := add(&he.Polynomial{Series: &runtime.Polynomial{Level: 3, Coefficients: w.series}}, 1, ir.Origin{{Name: "/act", Type: "Tanh"}}, hidden)
	gate := ir.Origin{{Name: "/gate", Type: "Mul"}}
	gated := add(&he.Mul{}, 0, gate, activated, add(&he.Drop{}, 1, gate, hidden))
	p.Results = []*he.Value{add(&he.Add{}, 0, ir.Origin{{Name: "/shift", Type: "Add"}}, gated, offset)}
	return p
}

// tree holds the text of files by their slash-separated path. A folder's path ends in a slash.
type tree map[string]string

func (files tree) writeTo(t *testing.T, dir string) string {
	t.Helper()
	for name, text := range files {
		path := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o777))
		must(t, os.WriteFile(path, []byte(text), 0o666))
	}
	return dir
}

func readTree(t *testing.T, dir string) tree {
	t.Helper()
	files := tree{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
		case entry.IsDir():
			files[name+"/"] = ""
		case entry.Type()&fs.ModeSymlink != 0:
			files[name], err = os.Readlink(filepath.Join(dir, name))
		default:
			var text []byte
			text, err = os.ReadFile(filepath.Join(dir, name))
			files[name] = string(text)
		}
		return err
	}))
	return files
}

// differences returns the paths at which two trees differ.
func (files tree) differences(other tree) []string {
	differing := map[string]bool{}
	for _, pair := range [][2]tree{{files, other}, {other, files}} {
		for name, text := range pair[0] {
			if otherText, ok := pair[1][name]; !ok || text != otherText {
				differing[name] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(differing))
}

const usesHecc = "module example.com/app\n\ngo 1.26.0\n\nrequire " + heccModule + " v0.1.0\n"

// inHeccUser returns an output folder that gets no copy of the runtime, which keeps tests quick.
func inHeccUser(t *testing.T) string {
	t.Helper()
	return filepath.Join(tree{goMod: usesHecc}.writeTo(t, t.TempDir()), "gen")
}

func compile(t *testing.T, p *he.Program, dir string) tree {
	t.Helper()
	must(t, Write(t.Context(), p, Options{Dir: dir, Model: "tiny.onnx"}))
	return readTree(t, dir)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}
