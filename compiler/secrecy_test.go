package compiler_test

import (
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/hecc/hecc/compiler"
	"github.com/hecc/hecc/testmodels"
)

// pipelineWith has a table, an embedding, fill values, trees and a last threshold, all of which the seed decides.
func pipelineWith(seed uint64) *testmodels.Model {
	random, m := rand.New(rand.NewPCG(seed, 1)), testmodels.New(seed)
	secrets := func(count int) (list []float64) {
		for range count {
			// The primes follow the size of the weights, so all are of about one size.
			list = append(list, math.Copysign(0.7+random.Float64()/10, random.NormFloat64()))
		}
		return list
	}
	numbers := m.Input("numbers", 1, 2).Then("ai.onnx.ml.Imputer").With("replaced_value_float", math.NaN()).With("imputed_value_floats", secrets(2))
	rank := m.TextInput("city", 1, 1).Then("ai.onnx.ml.LabelEncoder").
		With("keys_strings", []string{"Oslo", "Lima", "Pune", "Kobe"}).With("values_floats", secrets(4)).With("default_float", secrets(1)[0])
	features := numbers.Then("Concat", rank).With("axis", 1)
	trees := features.Then("ai.onnx.ml.TreeEnsembleRegressor").With("n_targets", 1).
		With("nodes_treeids", make([]int, 7)).With("nodes_nodeids", []int{0, 1, 2, 3, 4, 5, 6}).With("nodes_featureids", []int{0, 2, 1, 0, 0, 0, 0}).
		With("nodes_modes", []string{"BRANCH_LT", "BRANCH_LT", "BRANCH_LT", "LEAF", "LEAF", "LEAF", "LEAF"}).With("nodes_values", secrets(7)).
		With("nodes_truenodeids", []int{1, 3, 5, 0, 0, 0, 0}).With("nodes_falsenodeids", []int{2, 4, 6, 0, 0, 0, 0}).
		With("target_treeids", make([]int, 4)).With("target_nodeids", []int{3, 4, 5, 6}).With("target_ids", make([]int, 4)).With("target_weights", secrets(4))
	row := m.Floats(secrets(20), 20).Then("Gather", m.IntegerInput("user", 1, 1))
	score := features.Then("MatMul", m.Floats([]float64{1, -1, 1}, 3, 1)).Then("Add", trees).Then("Add", row)
	return m.Output("score", score).Output("approved", score.Then("Greater", m.Floats(secrets(1), 1)))
}

// These are the hashes, and the powers of two that scale and round the results.
var hashesAndRanges = regexp.MustCompile(`[0-9a-f]{64}|(Grid|Scale|Limit): +[0-9.e+-]+,`)

func clientFiles(t *testing.T, p *compiler.Program) map[string]string {
	dir, files := filepath.Join(t.TempDir(), "out"), map[string]string{}
	if err := p.Write(t.Context(), dir); err != nil {
		t.Fatal(err)
	}
	for _, folder := range []string{"client", "cmd/client", "internal/spec"} {
		err := filepath.WalkDir(filepath.Join(dir, folder), func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			source, err := os.ReadFile(path)
			files[strings.TrimPrefix(path, dir)] = hashesAndRanges.ReplaceAllString(string(source), "")
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return files
}

func TestTablesFillValuesAndThresholdsLeaveTheClientsFilesAlone(t *testing.T) {
	t.Parallel()
	for _, mode := range []compiler.Mode{compiler.FHE, compiler.Assisted} {
		first := clientFiles(t, compileBuilt(t, pipelineWith(1), compiler.Options{Mode: mode}))
		if !strings.Contains(first["/internal/spec/spec.go"], `"Pune"`) {
			t.Fatalf("%s: the files that were read do not name the categories", mode)
		}
		for seed := uint64(2); seed <= 3; seed++ {
			for name, text := range clientFiles(t, compileBuilt(t, pipelineWith(seed), compiler.Options{Mode: mode})) {
				ours := strings.Split(first[name], "\n")
				for i, line := range strings.Split(text, "\n") {
					if line != ours[min(i, len(ours)-1)] {
						t.Errorf("%s, seed %d: line %d of %s is\n%s\nand was\n%s", mode, seed, i+1, name, line, ours[min(i, len(ours)-1)])
						break
					}
				}
			}
		}
	}
}
