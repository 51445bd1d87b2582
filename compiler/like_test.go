package compiler_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hecc/hecc/compiler"
	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/testmodels"
)

func convolution(seed uint64) *testmodels.Model {
	m := testmodels.New(seed)
	x := m.Input("x", testmodels.Dynamic, 64).Then("Reshape", m.Ints(-1, 1, 8, 8)).Then("Conv", m.Weights(3, 1, 3, 3)).With("strides", []int{2, 2})
	return m.Output("y", x.Then("Mul", x).Then("Flatten").Then("MatMul", m.Weights(27, 5)))
}

// withGaps fills them in by its seed. Its samples' range decides what the client sends for one.
func withGaps(t *testing.T, seed uint64, lo, hi float64) trained {
	m := testmodels.New(seed)
	x := m.Input("x", testmodels.Dynamic, 3).Then("ai.onnx.ml.Imputer").With("replaced_value_float", math.NaN()).With("imputed_value_floats", []float64{float64(seed)})
	m.Output("y", x.Then("MatMul", m.Weights(3, 2)))
	samples := train(t, m, 3, lo, hi).samples
	for s := 0; s < len(samples); s += 5 {
		samples[s][0][s%3] = math.NaN()
	}
	return saveTrained(t, m, samples)
}

// forest has so many stumps on two features.
func forest(count int) *testmodels.Model {
	var trees, ids, features, yes, no, leafTrees, leafIDs []int
	var modes []string
	var values, weights []float64
	for i := range count {
		trees, ids, features = append(trees, i, i, i), append(ids, 0, 1, 2), append(features, i%2, 0, 0)
		yes, no, modes = append(yes, 1, 0, 0), append(no, 2, 0, 0), append(modes, "BRANCH_LEQ", "LEAF", "LEAF")
		values = append(values, math.Sin(float64(i*count)), 0, 0)
		leafTrees, leafIDs, weights = append(leafTrees, i, i), append(leafIDs, 1, 2), append(weights, 0, 1/float64(count))
	}
	m := testmodels.New(1)
	return m.Output("y", m.Input("x", 1, 2).Then("ai.onnx.ml.TreeEnsembleRegressor").With("n_targets", 1).
		With("nodes_treeids", trees).With("nodes_nodeids", ids).With("nodes_featureids", features).With("nodes_modes", modes).
		With("nodes_values", values).With("nodes_truenodeids", yes).With("nodes_falsenodeids", no).
		With("target_treeids", leafTrees).With("target_nodeids", leafIDs).With("target_ids", make([]int, len(weights))).With("target_weights", weights))
}

func TestClientsOutliveARetraining(t *testing.T) {
	dense := func(seed uint64, activation string, widths ...int) trained {
		return train(t, network(seed, activation, widths...), widths[0], -1, 1+float64(seed)/10)
	}
	for _, c := range []struct {
		name          string
		before, after trained
		options       compiler.Options
	}{
		{name: "linear", before: dense(1, "", 12, 3), after: dense(2, "", 12, 3)},
		{name: "batch", before: dense(1, "Mul", 6, 4, 2), after: dense(2, "Mul", 6, 4, 2), options: compiler.Options{Batch: 3}},
		{name: "shallower", before: dense(1, "Tanh", 6, 8, 8, 2), after: dense(2, "Tanh", 6, 8, 8, 2), options: compiler.Options{Tolerance: 0.001}},
		{name: "narrower", before: dense(1, "Tanh", 6, 16, 2), after: dense(2, "Tanh", 6, 13, 2), options: compiler.Options{Tolerance: 0.0005}},
		{name: "no guard", before: dense(1, "Relu", 6, 8, 2), after: dense(2, "Mul", 6, 8, 2)},
		{name: "few keys", before: dense(1, "Mul", 32, 32, 4), after: dense(2, "Mul", 32, 32, 4), options: compiler.Options{MaxKeys: 2 << 20}},
		{name: "convolution", before: train(t, convolution(1), 64, 0, 1), after: train(t, convolution(2), 64, 0, 1.1)},
		{name: "gaps", before: withGaps(t, 2, 1, 3.9), after: withGaps(t, 3, 1, 4.5)},
		{name: "more trees", before: train(t, forest(6), 2, -1, 1), after: train(t, forest(9), 2, -1, 1)},
	} {
		t.Run(c.name, func(t *testing.T) {
			if testing.Short() && c.name != "linear" {
				t.Skip("it is slow under the race detector")
			}
			old, dir := c.before.publish(t, c.options), t.TempDir()
			compiled := orFail(c.after.compile(t, compiler.Options{Like: old}))(t)
			newDataOwner(t, old).wantAnswers(t, compiled, c.after.samples)
			orFail(0, compiled.Write(t.Context(), dir))(t)
			for name, stays := range map[string]bool{"program.json": true, "client/client.go": true, "weights.bin": false} {
				if bytes.Equal(orFail(os.ReadFile(filepath.Join(old, name)))(t), orFail(os.ReadFile(filepath.Join(dir, name)))(t)) != stays {
					t.Errorf("%s stays as it was: %t", name, !stays)
				}
			}
		})
	}
}

// The first release wrote this folder's spec for network(1, "Relu", 6, 8, 2). It has no program file and no fuse.
const released = "testdata/released"

func TestReleasedClientsStillHaveTheirOddInputsFlagged(t *testing.T) {
	after, dir := train(t, network(2, "Relu", 6, 8, 2), 6, -0.5, 0.5), t.TempDir()
	compiled := orFail(after.compile(t, compiler.Options{Like: released}))(t)
	orFail(0, compiled.Write(t.Context(), dir))(t)
	client := newDataOwner(t, dir)
	spec := client.Spec()
	if source := orFail(os.ReadFile(released + "/internal/spec/spec.go"))(t); !bytes.Contains(source, []byte(spec.ID)) || len(spec.Results) != 1 {
		t.Fatalf("the program is %s, with %d results", spec.ID, len(spec.Results))
	}
	client.wantAnswers(t, compiled, after.samples)

	// The clients admit more than the new samples span, and at the corners of that neurons leave their intervals.
	ask, flagged := client.serverOf(t, compiled), 0
	for corner := range 6 {
		x := make([]float64, 6)
		for e := range x {
			x[e] = []float64{spec.Inputs[0].Lo.At(e), spec.Inputs[0].Hi.At(e)}[corner*11>>e&1]
		}
		got, flags := ask([][]float64{x})
		if want := orFail(compiled.Plaintext().Run([][]float64{x}))(t)[0]; errors.Is(flags[0], runtime.ErrOutOfRange) {
			flagged++
		} else if math.Abs(got[0][0][0]-want[0]) > 0.05 || math.Abs(got[0][0][1]-want[1]) > 0.05 {
			t.Errorf("%v gives %v, want %v or a flag", x, got[0][0], want)
		}
	}
	if flagged == 0 {
		t.Error("no corner is flagged")
	}
}

func TestWhatClientsCannotFollowIsNamed(t *testing.T) {
	build := func(width int, tail func(m *testmodels.Model, y *testmodels.Tensor) *testmodels.Model) *testmodels.Model {
		m := testmodels.New(2)
		return tail(m, m.Input("x", testmodels.Dynamic, width).Then("MatMul", m.Weights(width, 2)))
	}
	same := func(m *testmodels.Model, y *testmodels.Tensor) *testmodels.Model { return m.Output("y", y) }
	old := train(t, network(1, "", 4, 2), 4, -1, 1).publish(t, compiler.Options{})
	for want, c := range map[string]struct {
		trained
		compiler.Options
	}{
		`input "x" has the shape [5], and had [4]`: {trained: train(t, build(5, same), 5, -1, 1)},
		`the new outputs ["z"], and has lost ["y"]`: {trained: train(t, build(4, func(m *testmodels.Model, y *testmodels.Tensor) *testmodels.Model {
			return m.Output("z", y)
		}), 4, -1, 1)},
		`the last steps of output "y"`: {trained: train(t, build(4, func(m *testmodels.Model, y *testmodels.Tensor) *testmodels.Model {
			return m.Output("y", y.Then("Softmax"))
		}), 4, -1, 1)},
		"for an overflow": {trained: train(t, build(4, func(m *testmodels.Model, y *testmodels.Tensor) *testmodels.Model {
			return m.Output("y", y.Then("Mul", m.Scalar(1000)))
		}), 4, -1, 1)},
		"it needs 3 levels":                      {trained: train(t, network(1, "Mul", 4, 4, 2), 4, -1, 1)},
		"they would not send 200 of the 200":     {trained: train(t, build(4, same), 4, 900, 1000)},
		"they send batches of 1, not of 2":       {train(t, build(4, same), 4, -1, 1), compiler.Options{Batch: 2}},
		"they are not of the assisted mode":      {train(t, build(4, same), 4, -1, 1), compiler.Options{Mode: compiler.Assisted}},
		"their ranges come from calibration":     {train(t, build(4, same), 4, -1, 1), compiler.Options{InputRange: &compiler.Range{Lo: -1, Hi: 1}}},
		"the existing clients have made their k": {train(t, build(4, same), 4, -1, 1), compiler.Options{MaxKeys: 1 << 30}},
	} {
		c.Like = old
		if _, err := c.compile(t, c.Options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error %v lacks %q", err, want)
		}
	}
	if _, err := compiler.Compile(t.Context(), diabetes, compiler.Options{Like: t.TempDir()}); err == nil || !strings.Contains(err.Error(), "holds no compiled program") {
		t.Errorf("an empty folder gives %v", err)
	}
}

func TestANewCategoryIsNamed(t *testing.T) {
	cities := func(names ...string) *testmodels.Model {
		m := testmodels.New(1)
		return m.Output("y", m.TextInput("city", 1, 1).Then("ai.onnx.ml.LabelEncoder").
			With("keys_strings", names).With("values_floats", []float64{1, 2, 3}[:len(names)]).With("default_float", 0.0))
	}
	for _, mode := range []compiler.Mode{compiler.FHE, compiler.Assisted} {
		old := t.TempDir()
		orFail(0, compileBuilt(t, cities("Oslo", "Lima"), compiler.Options{Mode: mode}).Write(t.Context(), old))(t)
		_, err := compiler.Compile(t.Context(), orFail(cities("Oslo", "Lima", "Pune").Save(t.TempDir()))(t), compiler.Options{Mode: mode, Like: old})
		if err == nil || !strings.Contains(err.Error(), `input "city" has the new categories ["Pune"]`) {
			t.Errorf("in %s mode the error is %v", mode, err)
		}
	}
}

func TestAFewSamplesThatClientsRefuseAreWarnedOf(t *testing.T) {
	old := train(t, network(1, "", 4, 2), 4, -1, 1).publish(t, compiler.Options{})
	samples := train(t, network(2, "", 4, 2), 4, -1, 1).samples
	samples[6][0][1] = 1e4
	var notices []string
	orFail(saveTrained(t, network(2, "", 4, 2), samples).compile(t, compiler.Options{Like: old, Notice: func(text string) { notices = append(notices, text) }}))(t)
	if !slices.ContainsFunc(notices, func(text string) bool {
		return strings.Contains(text, "1 of the 200 calibration samples, such as sample 7")
	}) {
		t.Errorf("the notices are %q", notices)
	}
}

func TestAnAssistedProgramKeepsItsIDButNotItsHost(t *testing.T) {
	before, options := train(t, network(1, "Relu", 6, 8, 2), 6, -1, 1), compiler.Options{Mode: compiler.Assisted}
	first := orFail(before.compile(t, options))(t)
	options.Like = filepath.Join(before.publish(t, options), "program.json")
	second, err := train(t, network(2, "Relu", 6, 32, 32, 2), 6, -1, 1).compile(t, options)
	if miss, err := assistedError(t, second, connectTo(t, second, err), before.samples[0]); err != nil || miss > 0.01 {
		t.Errorf("the error is %v: %v", miss, err)
	}
	old, now := first.Report(), second.Report()
	if own := second.Assisted().Plan.Own; now.Program != old.Program || now.Revision == old.Revision || own == "" || own == old.Program {
		t.Errorf("program %s in revision %s became %s in %s, and greets its host as %q", old.Program, old.Revision, now.Program, now.Revision, own)
	}
}

func TestSignsOfAnotherMeaningAreWarnedOf(t *testing.T) {
	table := func(header string, factor float64) string {
		text := header
		for i := range 40 {
			text += fmt.Sprintf("%g,%g\n", factor*(30+float64(i)), 2+math.Sin(float64(i)))
		}
		path := filepath.Join(t.TempDir(), "samples.csv")
		orFail(0, os.WriteFile(path, []byte(text), 0o600))(t)
		return path
	}
	model := orFail(network(1, "", 2, 2).Save(t.TempDir()))(t)
	for _, mode := range []compiler.Mode{compiler.FHE, compiler.Assisted} {
		old := t.TempDir()
		orFail(0, orFail(compiler.Compile(t.Context(), model, compiler.Options{Mode: mode, Calibration: table("age,spend\n", 1)}))(t).Write(t.Context(), old))(t)
		for calibration, want := range map[string]string{
			table("age,spend\n", 1.5): "",
			table("age,spend\n", 8):   `column "age" is about 512 in these samples, and was about 64`,
			table("", 1):              `in the order ["age" "spend"]`,
		} {
			var notices string
			orFail(compiler.Compile(t.Context(), model, compiler.Options{Mode: mode, Like: old, Calibration: calibration, Notice: func(text string) {
				if strings.Contains(text, "existing clients") {
					notices += text
				}
			}}))(t)
			if !strings.Contains(notices, want) || (want == "") != (notices == "") {
				t.Errorf("in %s mode the notices are %q, want %q", mode, notices, want)
			}
		}
	}
}

// A file's 0.1 is under the model's, which is a float32, unless the client rounds it.
func TestAComparisonInAnEnclaveNeedsClientsThatRound(t *testing.T) {
	options := compiler.Options{Mode: compiler.Assisted}
	old := train(t, network(1, "", 2, 2), 2, -1, 1).publish(t, options)
	m := testmodels.New(1)
	m.Output("y", m.Input("x", testmodels.Dynamic, 2).Then("Less", m.Scalar(0.1)).Then("Cast").With("to", 1).Then("MatMul", m.Weights(2, 2)))
	compares := train(t, m, 2, -1, 1)
	if admits := orFail(compares.compile(t, options))(t).Assisted().Plan.Spec.Inputs[0].Admits; admits == nil || !admits.Single {
		t.Errorf("the input admits %+v", admits)
	}
	options.Like = old
	if _, err := compares.compile(t, options); err == nil || !strings.Contains(err.Error(), "round it to float32") {
		t.Errorf("the error is %v", err)
	}
}

func TestClientsOfAProgramThatBootstrapsOutliveARetraining(t *testing.T) {
	if testing.Short() {
		t.Skip("it is slow")
	}
	deep := func(seed uint64) trained {
		return train(t, network(seed, "Tanh", slices.Repeat([]int{4}, 16)...), 4, -1, 1)
	}
	whole := orFail(deep(1).compile(t, compiler.Options{}))(t).Report()
	old := deep(1).publish(t, compiler.Options{MaxKeys: whole.KeyBytes - 1})
	compiled := orFail(deep(2).compile(t, compiler.Options{Like: old}))(t)
	if r := compiled.Report(); whole.Bootstraps == 0 || r.Bootstraps == 0 || r.KeyBytes >= whole.KeyBytes {
		t.Fatalf("%d bootstraps with %d bytes of keys became %d with %d", whole.Bootstraps, whole.KeyBytes, r.Bootstraps, r.KeyBytes)
	}
	newDataOwner(t, old).wantAnswers(t, compiled, deep(2).samples)
}
