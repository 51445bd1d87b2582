package programfile_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hecc/hecc/internal/published"
	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/attest"
	"github.com/hecc/hecc/runtime/coding"
	"github.com/hecc/hecc/runtime/internal/serving/servetest"
	"github.com/hecc/hecc/runtime/programfile"
)

var must = servetest.Must

func fixture(t testing.TB, name string) []byte {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", "v1", name+".json"))
	must(t, err)
	return text
}

func parsed(t testing.TB, text []byte) *programfile.File {
	t.Helper()
	file, err := programfile.Parse(text, programfile.Pin{})
	must(t, err)
	return file
}

func hashOf(text []byte) string { return fmt.Sprintf("%x", sha256.Sum256(text)) }

func underPolicy(t testing.TB, program string) programfile.Pin {
	t.Helper()
	policy, err := attest.NewPolicy(program, strings.Repeat("e", 64))
	must(t, err)
	return programfile.Pin{Policy: policy}
}

// changed returns the file of a spec after some change.
func changed(t testing.TB, spec runtime.Spec, change func(*runtime.Spec)) []byte {
	t.Helper()
	change(&spec)
	text, _, err := published.FHE(spec, published.Name{})
	must(t, err)
	return text
}

func replaced(t testing.TB, text []byte, old, with string) []byte {
	t.Helper()
	if !strings.Contains(string(text), old) {
		t.Fatalf("the file has no %s", old)
	}
	return []byte(strings.Replace(string(text), old, with, 1))
}

func wantRefusal(t testing.TB, text []byte, pin programfile.Pin, want string) {
	t.Helper()
	file, err := programfile.Parse(text, pin)
	if file != nil || err == nil || !strings.Contains(err.Error(), want) || len(err.Error()) > 1000 {
		t.Errorf("the error is %.1100v, want a short one with %q", err, want)
	}
}

func inOrder(size, period int) runtime.Layout {
	return runtime.Layout{Period: period, Count: (size + period - 1) / period, Runs: []runtime.Run{{Length: size, Stride: 1}}}
}

// ornate has every kind of code and of final step.
func ornate() runtime.Spec {
	spec := servetest.Spec()
	x, code := spec.Inputs[0], spec.Inputs[0]
	x.Clip, x.Choices, x.Columns = []float64{-4, 4}, []runtime.Choice{{Elements: []int{1}, Values: []float64{0, 1}}}, []string{"a", "b"}
	bits := runtime.Input{Name: "bits", Shape: []int{1}, Bits: 32, Layout: inOrder(32, 32)}
	pair := coding.Set{{Count: 2}}
	text := runtime.Input{Name: "text", Shape: []int{1}, Admits: &coding.Admitted{
		Text: true, Categories: []string{"a", "b", "c"}, Rules: []coding.Rule{{Missing: true, Only: coding.Set{{First: -1, Count: 4}}, Known: pair}}}}
	first := coding.Term{Op: "input"}
	code.Name, code.Shape, code.Layout, code.Recipe = "code", []int{24}, inOrder(24, 16), &coding.Recipe{
		Keys: []coding.Key{
			{Formula: []coding.Term{{Op: "input", Input: 2}}, Classes: pair, Wraps: true},
			{Formula: []coding.Term{first, {Op: "const", Value: 3}, {Op: "mod"}, {Op: "floor"}}, Classes: pair, Other: true, Whole: true, Missing: true},
			{Formula: []coding.Term{first, {Op: "const", Value: 1}, {Op: "blank"}}},
		},
		Parts: []coding.Part{
			{Kind: coding.OneHot, Count: 2}, {Kind: coding.OneHot, Key: 1, At: 2, Count: 2, Stride: 2, Unit: 2, Radix: 2},
			{Kind: coding.Number, Key: 2, At: 5, Count: 1, StandIn: 2}, {Kind: coding.Gap, Key: 2, At: 6, Count: 1},
			{Kind: coding.Digit, Key: 2, At: 8, Count: 15, First: 1, Width: 32},
		},
	}
	spec.Inputs, spec.Codes, spec.Batch = []runtime.Input{x, bits, text}, []runtime.Input{code}, 3
	each := runtime.Spread{Values: []float64{0.5, 0.25}, Stride: 3}
	spec.Results = []runtime.Result{
		{Size: 6, Layout: inOrder(6, 4), Limit: 12, Grid: 1, Scale: 1, Grids: each, Scales: each, Shifts: each},
		{Size: 1, Layout: inOrder(1, 1), Limit: 12, Grid: 0.5, Scale: 1, Fuse: 9},
	}
	spec.Outputs = []runtime.Output{
		{Name: "votes", Shape: []int{4}, Steps: []runtime.Step{{Kind: runtime.Vote, Size: 4}, {Kind: runtime.LogSoftmax, Size: 2, Stride: 2}}},
		{Name: "chances", Shape: []int{2, 3}, Classes: []string{"p", "q", "r"}, Steps: []runtime.Step{
			{Kind: runtime.Sigmoid}, {Kind: runtime.Couple, Size: 3}, {Kind: runtime.Clip, Hi: 1}, {Kind: runtime.Normalize, Size: 3, Stride: 1}}},
		{Name: "label", Integer: true, Names: []string{"no", "yes"}, Steps: []runtime.Step{
			{Kind: runtime.Rank, Size: 4}, {Kind: runtime.ArgMax, Size: 4, Stride: 1}, {Kind: runtime.Lookup, Table: []int64{0, 1, 1, 0}}}},
		{Name: "best", Shape: []int{2}, Steps: []runtime.Step{
			{Kind: runtime.Softmax, Size: 6, Stride: 1}, {Kind: runtime.Top, Size: 3, Stride: 2, Count: 2},
			{Kind: runtime.TopPlaces, Size: 4, Stride: 1, Count: 2, Least: true}, {Kind: runtime.Positive}, {Kind: runtime.Lookup, Values: []float64{0.5, 7}}}},
	}
	return spec
}
