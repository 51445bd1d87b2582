package codegen

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hecc/hecc/ir"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/runtime/assisted"
)

// splitProgram is what WriteAssisted takes.
type splitProgram struct {
	*assisted.Program
	origins []ir.Origin
}

// testSplit has every kind of input and output. It is for reading, and does not run.
func testSplit(t *testing.T) splitProgram {
	p := &assisted.Program{
		Plan: assisted.Plan{
			Spec: assisted.Spec{
				ID:     strings.Repeat("1f", 32),
				Inputs: []assisted.Tensor{{Name: "x", Shape: []int{1, 4}, Batched: true}, {Name: "input.2", Batched: true, Integer: true}},
				Outputs: []assisted.Tensor{
					{Name: "y", Shape: []int{2, 3}, Batched: true},
					{Name: "best_index", Shape: []int{1}, Batched: true, Integer: true},
					{Name: "label", Batched: true, Integer: true, Names: []string{"north", "south"}},
				},
			},
			LogN: 11, Prime: 70368744067073,
			Ops: []assisted.Op{
				{Kind: "input", Shape: []int{1, 1, 4}},
				{Kind: "input", Shape: []int{1}, Index: 1},
				{Kind: "host", Args: []int{0}, Shape: []int{1, 2, 3}, Limit: 37.5},
				{Kind: "add", Args: []int{2}, Shape: []int{1, 2, 3}, Constants: []int{2}},
				{Kind: "argmax", Args: []int{3}, Shape: []int{1, 1}, Ints: []int{1}},
			},
			Results: []int{3, 4, 4},
			Products: []assisted.Product{{
				Batch: 1, Groups: 1, Inputs: 1, Outputs: 2, Axes: []assisted.Axis{{In: 4, Out: 3, Kernel: 2, Stride: 1, Dilation: 1}},
				Packing: assisted.Packing{Tile: []int{3}, Lanes: 1, Inputs: 1, Outputs: 2}, WeightBits: 20, OutputScales: 1,
			}},
			Memory: assisted.Memory{Budget: 128 << 20, Shared: 20 << 20, Connection: 3 << 20},
		},
		Constants: []assisted.Constant{{Floats: []float64{1}}, {Floats: []float64{0.5, 2}}, {Floats: testWeights.bias[:2]}},
		Matrices:  [][]int32{{314159, -271828, 141421, 173205}},
	}
	hash := sha256.New()
	must(t, p.WriteWeights(hash))
	p.Plan.Weights = fmt.Sprintf("%x", hash.Sum(nil))
	conv := ir.Origin{{Name: "/conv", Type: "Conv"}}
	return splitProgram{p, []ir.Origin{nil, nil, conv, conv, {{Name: "/flat", Type: "Flatten"}, {Name: "/best", Type: "ArgMax"}}}}
}

func hostileSplit(t *testing.T) splitProgram {
	p := testSplit(t)
	p.Plan.Spec.Inputs, p.Plan.Spec.Outputs = nil, nil
	for _, name := range hostileNames {
		p.Plan.Spec.Inputs = append(p.Plan.Spec.Inputs, assisted.Tensor{Name: name})
		p.Plan.Spec.Outputs = append(p.Plan.Spec.Outputs, assisted.Tensor{Name: name, Integer: true, Names: hostileNames})
		p.origins[2] = append(p.origins[2], ir.Node{Name: name, Type: name})
	}
	return p
}

func (p splitProgram) write(t *testing.T, o Options) error {
	var split tensor.Program
	for _, origin := range p.origins {
		split.Values = append(split.Values, &tensor.Value{Origin: origin})
	}
	return WriteAssisted(t.Context(), p.Program, &split, o)
}

func (p splitProgram) compile(t *testing.T, dir string) tree {
	t.Helper()
	must(t, p.write(t, Options{Dir: dir, Model: "tiny.onnx"}))
	return readTree(t, dir)
}

func TestAssistedGolden(t *testing.T) {
	p := testSplit(t)
	files := p.compile(t, inHeccUser(t))
	wantGolden(t, "testdata/assisted.golden", files)
	wantText(t, files[planFile], fmt.Sprintf("%q: %q", weightsFile, hashOf(files[weightsFile])))
	wantText(t, files[planDir+"/plan.go"], hashOf(files[weightsFile]))
}

func TestAssistedNamesStayText(t *testing.T) {
	plain, dir := testSplit(t).compile(t, inHeccUser(t)), inHeccUser(t)
	must(t, hostileSplit(t).write(t, Options{Dir: dir, Model: strings.Join(hostileNames[10:], "")}))
	files := readTree(t, dir)
	wantNamesAsText(t, files)
	if files[manifestFile] != plain[manifestFile] {
		t.Errorf("the manifest is:\n%s", files[manifestFile])
	}
}

func TestTheAssistedEnclaveGetsItsBudget(t *testing.T) {
	for budgetMiB, sizeMiB := range map[int64]int{68: 2048, 69: 4096, 128: 4096, 3000: 8192} {
		text := string(assistedManifest(assisted.Memory{Budget: budgetMiB << 20, Shared: 20 << 20, Connection: 3<<20 + 1}))
		wantText(t, text, fmt.Sprintf("2 * %d - 1", budgetMiB), fmt.Sprintf("[room, %d] | min", budgetMiB),
			fmt.Sprintf("about 24 MiB, and with many at most %d MiB", budgetMiB), fmt.Sprintf("size is %d MiB", sizeMiB))
	}
}

func TestChangingTheModeLeavesOnlyTheUsersFiles(t *testing.T) {
	own := tree{"client/extra.go": "package client\n", "enclave/data/settings.json": "{}", "cmd/mine/main.go": "package main\n"}
	dir := own.writeTo(t, inHeccUser(t))
	fhe := compile(t, testProgram(testWeights), dir)
	split := testSplit(t).compile(t, own.writeTo(t, inHeccUser(t)))
	if differing := split.differences(testSplit(t).compile(t, dir)); len(differing) > 0 {
		t.Errorf("after a change to assisted mode, %v differ from a fresh compile", differing)
	}
	if differing := fhe.differences(compile(t, testProgram(testWeights), dir)); len(differing) > 0 {
		t.Errorf("after a change back, %v differ", differing)
	}
	for name, text := range own {
		if fhe[name] != text || split[name] != text {
			t.Errorf("%s has changed", name)
		}
	}
}

func TestAFaultyAssistedProgramChangesNothing(t *testing.T) {
	dir := inHeccUser(t)
	before := compile(t, testProgram(testWeights), dir)
	otherWeights, fewerValues := testSplit(t), testSplit(t)
	otherWeights.Matrices[0][0]++
	fewerValues.origins = fewerValues.origins[1:]
	for want, p := range map[string]splitProgram{"not those that the plan": otherWeights, "5 operations": fewerValues} {
		wantText(t, fmt.Sprint(p.write(t, Options{Dir: dir})), want)
		if !maps.Equal(before, readTree(t, dir)) {
			t.Errorf("the folder changed, with the error %q", want)
		}
	}
}

// cmd/hecc runs an output that is a module of its own. This one is in a module that requires hecc.
func TestAssistedOutputBuildsInAModule(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds Go programs")
	}
	checkout, err := filepath.Abs("..")
	must(t, err)
	module := tree{}
	for _, name := range []string{goMod, goSum} {
		text, err := os.ReadFile(filepath.Join(checkout, name))
		must(t, err)
		module[name] = string(text)
	}
	module[goMod] = strings.Replace(module[goMod], heccModule, "example.com/app", 1) +
		fmt.Sprintf("\nrequire %[1]s v0.1.0\n\nreplace %[1]s => %[2]q\n", heccModule, checkout)
	dir := module.writeTo(t, t.TempDir())
	testSplit(t).compile(t, filepath.Join(dir, "plain"))
	hostileSplit(t).compile(t, filepath.Join(dir, "hostile"))
	run(t, dir, "go", "vet", "./...")
	if linked := run(t, dir, "go", "list", "-deps", "./plain/client", "./plain/cmd/client"); strings.Contains(linked, planDir) || !strings.Contains(linked, runtimePath+"/assisted\n") {
		t.Errorf("the client links:\n%s", linked)
	}
}
