package simplify

import (
	"flag"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hecc/hecc/ir"
	"github.com/hecc/hecc/ir/tensor"
)

var update = flag.Bool("update", false, "rewrite the expected part of the files in testdata")

// Each file has a program, this line, and then its normal form or its error.
const divider = "-- simplified --\n"

func TestFiles(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			file, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			source, want, _ := strings.Cut(string(file), divider)
			p, err := tensor.Parse(source)
			if err == nil {
				err = p.Verify()
			}
			if err != nil {
				t.Fatal(err)
			}
			var got string
			if simple, err := Run(t.Context(), p); err != nil {
				got = err.Error() + "\n"
			} else {
				got = printed(t, simple)
				checkEquivalent(t, p, simple, 1)
			}
			if *update {
				if err := os.WriteFile(path, []byte(source+divider+got), 0o644); err != nil {
					t.Fatal(err)
				}
			} else if got != want {
				t.Errorf("got:\n%swant:\n%s", got, want)
			}
		})
	}
}

func TestRandomGraphs(t *testing.T) {
	count := uint64(3000)
	if testing.Short() {
		count = 200
	}
	for seed := range count {
		p := randomProgram(seed)
		before := printed(t, p)
		simple := mustRun(t, p)
		after := printed(t, simple)
		checkEquivalent(t, p, simple, seed)
		checkEquivalent(t, p, mustRun(t, simple), seed)
		if printed(t, mustRun(t, p)) != after {
			t.Error("a second run gives another program")
		}
		if printed(t, p) != before || printed(t, simple) != after {
			t.Error("Run changed its argument")
		}
		for _, v := range simple.Values {
			byPlace := func(a, b ir.Node) int { return place(a) - place(b) }
			if len(v.Origin) == 0 || !slices.IsSortedFunc(v.Origin, byPlace) {
				t.Errorf("origin %v is empty or out of order", v.Origin)
			}
		}
		if t.Failed() {
			t.Fatalf("seed %d:\n%s%s%s", seed, before, divider, after)
		}
	}
}

func place(node ir.Node) int {
	n, _ := strconv.Atoi(node.Name)
	return n
}

func mustRun(t testing.TB, p *tensor.Program) *tensor.Program {
	t.Helper()
	simple, err := Run(t.Context(), p)
	if err != nil {
		t.Fatal(err)
	}
	return simple
}

func printed(t *testing.T, p *tensor.Program) string {
	t.Helper()
	var text strings.Builder
	if err := p.Print(&text, true); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

// checkEquivalent checks that simple is in normal form, and has p's interface and results.
func checkEquivalent(t *testing.T, p, simple *tensor.Program, seed uint64) {
	t.Helper()
	if got, want := signature(simple), signature(p); got != want {
		t.Errorf("the interface is %s, want %s", got, want)
	}
	var inputs [][]float64
	for _, input := range p.Inputs() {
		inputs = append(inputs, newBuilder(seed+uint64(len(inputs))<<32+1<<40).numbers(input.Shape.Size()))
	}
	want, err := p.Run(inputs)
	if err != nil {
		t.Fatal(err)
	}
	got, err := simple.Run(inputs)
	if err != nil {
		t.Error(err)
		return
	}
	for i := range want {
		near := func(a, b float64) bool { return math.Abs(a-b) <= 1e-9*(1+math.Abs(b)) }
		if !slices.EqualFunc(got[i], want[i], near) {
			t.Errorf("output %d is %v, want %v", i, got[i], want[i])
		}
	}
	checkNormalForm(t, simple)
}

func signature(p *tensor.Program) string {
	var parts []any
	for _, input := range p.Inputs() {
		parts = append(parts, input.Op, input.Shape)
	}
	for _, out := range p.Outputs {
		parts = append(parts, out.Name, out.Value.Shape, out.Batched, out.Integer, out.Names)
	}
	return fmt.Sprint(parts...)
}

func kind(v *tensor.Value) string {
	switch op := v.Op.(type) {
	case *tensor.Unary:
		return op.Name
	case *tensor.Binary:
		return op.Name
	case *tensor.Gather:
		if len(v.Args) != 1 || slices.Contains(op.Index, -1) {
			return "general gather"
		}
	}
	return strings.ToLower(strings.TrimPrefix(fmt.Sprintf("%T", v.Op), "*tensor."))
}

func is(v *tensor.Value, kinds ...string) bool { return slices.Contains(kinds, kind(v)) }

func checkNormalForm(t *testing.T, p *tensor.Program) {
	t.Helper()
	for _, out := range p.Outputs {
		v := out.Value
		for is(v, "softmax", "normalize", "argmax", "lookup", "sigmoid", "reshape") {
			v = v.Args[0]
		}
		if gather, ok := v.Op.(*tensor.Gather); ok && is(v, "gather") {
			v = v.Args[0]
			if shown := slices.Compact(slices.Sorted(slices.Values(gather.Index))); len(shown) != v.Shape.Size() {
				t.Errorf("the result of output %q holds other elements too", out.Name)
			}
		}
		if !is(v, "affine", "func", "mul", "matmul") {
			t.Errorf("the tail of output %q starts at %s", out.Name, kind(v))
		}
	}
	for i, v := range p.Values {
		if !is(v, "affine", "func", "mul", "matmul") {
			continue
		}
		for k, arg := range v.Args {
			if !is(v, "mul", "matmul") && slices.Index(v.Args, arg) < k {
				t.Errorf("%%%d has two terms for one argument", i)
			}
			if !is(v, "affine", "matmul") && !slices.Equal(arg.Shape, v.Shape) {
				t.Errorf("%%%d broadcasts", i)
			}
			if is(v, "mul", "matmul") && is(arg, "reshape", "gather") {
				arg = arg.Args[0]
			}
			if !is(arg, "input", "affine", "func", "mul", "matmul") {
				t.Errorf("%%%d reads %s", i, kind(arg))
			}
		}
		if op, ok := v.Op.(*tensor.Affine); ok && (len(op.Terms) == 0 || len(op.Bias) != v.Shape.Size()) {
			t.Errorf("%%%d lacks a term or a bias", i)
		}
	}
	pruned := tensor.Program{Values: slices.Clone(p.Values), Outputs: p.Outputs}
	if pruned.Prune(); len(pruned.Values) != len(p.Values) {
		t.Error("some values are not needed")
	}
}
