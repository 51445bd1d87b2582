package codegen

import (
	"crypto/sha256"
	"encoding/json"
	"flag"
	"fmt"
	"go/ast"
	"go/format"
	"go/parser"
	"go/token"
	"math"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode"

	"github.com/hecc/hecc/ir"
	"github.com/hecc/hecc/ir/he"
	"github.com/hecc/hecc/runtime"
)

var update = flag.Bool("update", false, "rewrite the golden file")

func hashOf(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func goFiles(files tree) []string {
	return slices.DeleteFunc(files.differences(nil), func(name string) bool { return path.Ext(name) != ".go" })
}

func TestGolden(t *testing.T) {
	wantGolden(t, "testdata/tiny.golden", compile(t, testProgram(testWeights), inHeccUser(t)))
}

func wantGolden(t *testing.T, golden string, files tree) {
	t.Helper()
	var all strings.Builder
	for _, name := range goFiles(files) {
		fmt.Fprintf(&all, "-- %s --\n%s", name, strings.ReplaceAll(files[name], hashOf(files[weightsFile]), "<SHA-256 of weights.bin>"))
	}
	if *update {
		must(t, os.WriteFile(golden, []byte(all.String()), 0o666))
	}
	want, err := os.ReadFile(golden)
	must(t, err)
	if all.String() != string(want) {
		t.Errorf("the output differs from %s; run the test with -update and read the difference", golden)
	}
}

func TestSameBytesInAnyFolder(t *testing.T) {
	first := compile(t, testProgram(testWeights), filepath.Join(t.TempDir(), "a"))
	dir := filepath.Join(t.TempDir(), "b", "c")
	must(t, Write(t.Context(), testProgram(testWeights), Options{Dir: dir, Model: filepath.Join(dir, "tiny.onnx")}))
	if differing := first.differences(readTree(t, dir)); len(differing) > 0 {
		t.Errorf("%v differ", differing)
	}
	for _, name := range goFiles(first) {
		if formatted, err := format.Source([]byte(first[name])); err != nil || string(formatted) != first[name] {
			t.Errorf("%s is not formatted: %v", name, err)
		}
		if !strings.HasPrefix(first[name], header+"\n\n") || isTest(name) || strings.Contains(first[name], "\n//go:generate") {
			t.Errorf("%s is a test, lacks the header or has a generator", name)
		}
	}
}

func TestPlanHoldsTheReportAndEveryHash(t *testing.T) {
	dir := t.TempDir()
	report := struct {
		LogN  int `json:"log_n"`
		Depth int `json:"depth"`
	}{13, 4}
	must(t, Write(t.Context(), testProgram(testWeights), Options{Dir: dir, Report: report}))
	files := readTree(t, dir)
	wantText(t, files[planFile], "{\n  \"hecc_plan\": 1,\n  \"log_n\": 13,\n  \"depth\": 4,\n  \"files\": {")
	var plan struct{ Files tree }
	must(t, json.Unmarshal([]byte(files[planFile]), &plan))
	want := tree{}
	for name, text := range files {
		if name != planFile && !strings.HasSuffix(name, "/") {
			want[name] = hashOf(text)
		}
	}
	if differing := want.differences(plan.Files); len(differing) > 0 {
		t.Errorf("the plan is wrong about %v", differing)
	}
}

func TestOnlyTheWeightsFileHoldsWeights(t *testing.T) {
	other := testProgram(weights{testWeights.next, testWeights.bias, testWeights.series, testWeights.own})
	other.Spec.ID = strings.Repeat("2e", 32)
	p := testProgram(testWeights)
	files, otherFiles := compile(t, p, t.TempDir()), compile(t, other, t.TempDir())

	for name, text := range otherFiles {
		otherFiles[name] = strings.ReplaceAll(text, other.Spec.ID, p.Spec.ID)
	}
	if got, want := files.differences(otherFiles), []string{planFile, "server/server.go", weightsFile}; !slices.Equal(got, want) {
		t.Errorf("apart from the ID, %v differ; want %v", got, want)
	}
	for _, weight := range slices.Concat(testWeights.own, testWeights.next, testWeights.bias, testWeights.series) {
		digits := strings.TrimLeft(fmt.Sprint(weight), "-0.")
		for _, name := range goFiles(files) {
			if strings.Contains(strings.ReplaceAll(files[name], ".", ""), digits) {
				t.Errorf("%s holds the weight %v", name, weight)
			}
		}
	}
	for _, name := range []string{"server/server.go", "server/circuit.go"} {
		if strings.Contains(files[name], "SecretKey") {
			t.Errorf("%s names a secret key", name)
		}
	}
}

var hostileNames = []string{
	"", "_", "0", "x", "X", "x_", "X_2", "type", "Input", "a b", "a.b", "aB", "a\nfunc init() { panic(1) }", "a\r//go:generate rm",
	"*/", "/*", "//line a.go:1", `"`, "`", "``", "''", `\`, "%d", "\x00", "\xff\xfe", "\ufeff", "\u202eabc", "\u2028", "\u3164",
	"go:generate rm", "+build ignore", "# Heading", " - item", "[link]", "入力", "вход", "ǆ", "ß", "e\u0301", "٣", strings.Repeat("long", 1000),
}

func hostileProgram() *he.Program {
	p := testProgram(testWeights)
	input, output := p.Spec.Inputs[0], p.Spec.Outputs[2]
	output.Names = hostileNames
	p.Spec.Inputs, p.Spec.Outputs, p.Values = nil, nil, nil
	var origin ir.Origin
	for i, name := range hostileNames {
		input.Name, output.Name = name, name
		p.Spec.Inputs, p.Spec.Outputs = append(p.Spec.Inputs, input), append(p.Spec.Outputs, output)
		p.Values = append(p.Values, &he.Value{Op: &he.Input{Index: i}})
		origin = append(origin, ir.Node{Name: name, Type: name})
	}
	p.Results = []*he.Value{{Op: &he.Add{}, Args: p.Values[:2], Origin: origin}}
	p.Values = append(p.Values, p.Results[0])
	return p
}

func TestNamesStayText(t *testing.T) {
	dir := inHeccUser(t)
	must(t, Write(t.Context(), hostileProgram(), Options{Dir: dir, Model: strings.Join(hostileNames[10:], "")}))
	wantNamesAsText(t, readTree(t, dir))
	fields := fieldNames(hostileNames, "Input")
	for i, field := range fields {
		if !token.IsIdentifier(field) || !token.IsExported(field) || slices.Index(fields, field) != i {
			t.Errorf("%q becomes the field %q", hostileNames[i], field)
		}
	}
}

func wantNamesAsText(t *testing.T, files tree) {
	t.Helper()
	texts := map[string]bool{}
	for _, name := range goFiles(files) {
		f, err := parser.ParseFile(token.NewFileSet(), name, files[name], parser.ParseComments)
		must(t, err)
		if formatted, _ := format.Source([]byte(files[name])); string(formatted) != files[name] || !ast.IsGenerated(f) {
			t.Errorf("%s is not formatted, or not marked as generated", name)
		}
		if strings.ContainsFunc(files[name], func(r rune) bool { return !unicode.IsPrint(r) && r != '\n' && r != '\t' }) {
			t.Errorf("%s holds an invisible character", name)
		}
		for _, group := range f.Comments {
			for _, comment := range group.List {
				if name == "server/serve.go" && comment.Text == "//go:embed program.json" {
					continue
				}
				if !strings.HasPrefix(comment.Text+" ", "// ") || strings.HasPrefix(comment.Text, "// +build") {
					t.Errorf("%s has the comment %q", name, comment.Text)
				}
			}
		}
		for node := range ast.Preorder(f) {
			switch node := node.(type) {
			case *ast.BasicLit:
				text, _ := strconv.Unquote(node.Value)
				texts[text] = true
			case *ast.Ident:
				if node.Name == "panic" {
					t.Errorf("a name became code in %s", name)
				}
			}
		}
	}
	for _, name := range hostileNames {
		if !texts[name] {
			t.Errorf("no literal is %q", name)
		}
	}
}

func TestBootstrapNamesItsLevel(t *testing.T) {
	p := testProgram(testWeights)
	raised := &he.Value{Op: &he.Bootstrap{Bound: 0.5}, Args: p.Results, Layout: runtime.Layout{Period: 8}, Level: 3}
	p.Values, p.Results = append(p.Values, raised), []*he.Value{raised}
	wantText(t, compile(t, p, inHeccUser(t))["server/circuit.go"], "v7 := e.Bootstrap(v6, 8, 3, 0.5)", "e.Release(v6)")
}

func TestLiterals(t *testing.T) {
	w, err := newLiteralWriter(runtimePath)
	must(t, err)
	for want, value := range map[string]any{
		"runtime.Step{Kind: runtime.Lookup, Table: []int64{-1, 0}}":             runtime.Step{Kind: runtime.Lookup, Table: []int64{-1, 0}},
		"&runtime.Key{Kind: 99}":                                                &runtime.Key{Kind: 99},
		"[]float64{0.1, 1e-300, 1e+300, 3, math.Inf(-1), math.Copysign(0, -1)}": []float64{0.1, 1e-300, 1e300, 3, math.Inf(-1), math.Copysign(0, -1)},
		"[2]uint64{0, 18446744073709551615}":                                    [2]uint64{0, math.MaxUint64},
		"[][]int{\n\tnil,\n\t{},\n\t{\n\t\t1, 2, 3, 4, 5, 6,\n\t\t7,\n\t},\n}":  [][]int{nil, {}, {1, 2, 3, 4, 5, 6, 7}},
	} {
		code, err := w.of(value)
		if got := fmt.Sprintf("%#v", code); err != nil || got != want {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
	}
	if _, err := w.of(struct{ M map[int]int }{map[int]int{}}); err == nil {
		t.Error("a map was written")
	}
}
