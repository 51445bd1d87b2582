package compiler_test

import (
	"errors"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hecc/hecc/compiler"
	"github.com/hecc/hecc/ir/he"
	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/testmodels"
)

// stumps is a forest with a tree for each threshold. Tree i gives its share of the vote to class 20
// if feature i is over its threshold, and otherwise to class 10.
func stumps(thresholds []float64, scale float64) *testmodels.Model {
	var trees, ids, features, yes, no, leafTrees, leafIDs []int
	var modes []string
	var values, weights []float64
	for i, threshold := range thresholds {
		trees, ids, features = append(trees, i, i, i), append(ids, 0, 1, 2), append(features, i, 0, 0)
		yes, no = append(yes, 1, 0, 0), append(no, 2, 0, 0)
		modes, values = append(modes, "BRANCH_LEQ", "LEAF", "LEAF"), append(values, threshold, 0, 0)
		leafTrees, leafIDs, weights = append(leafTrees, i, i), append(leafIDs, 1, 2), append(weights, 0, 1/float64(len(thresholds)))
	}
	m := testmodels.New(1)
	label := m.Input("x", 1, len(thresholds)).
		Then("ai.onnx.ml.Scaler").With("offset", []float64{0}).With("scale", []float64{scale}).
		Then("ai.onnx.ml.TreeEnsembleClassifier").With("classlabels_int64s", []int{10, 20}).
		With("nodes_treeids", trees).With("nodes_nodeids", ids).With("nodes_featureids", features).With("nodes_modes", modes).
		With("nodes_values", values).With("nodes_truenodeids", yes).With("nodes_falsenodeids", no).
		With("class_treeids", leafTrees).With("class_nodeids", leafIDs).With("class_ids", make([]int, len(weights))).With("class_weights", weights)
	return m.Output("label", label).Output("probabilities", label.Result(1))
}

var thresholds = []float64{0.7310586, -1234.567, 3.3e-7, 98765.43, -0.2718281, 41.99871}

func compileBuilt(t *testing.T, m *testmodels.Model, options compiler.Options) *compiler.Program {
	t.Helper()
	path, err := m.Save(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	program, err := compiler.Compile(t.Context(), path, options)
	if err != nil {
		t.Fatal(err)
	}
	return program
}

func simulateOne(p *compiler.Program, noise *rand.Rand, x []float64) ([][]float64, error) {
	slots, err := p.IR().Spec.Pack([][]float64{x})
	if err != nil {
		return nil, err
	}
	return p.IR().Spec.Unpack(p.IR().Simulate(slots, he.Simulation{Noise: noise}))
}

func TestTreesAreExactAtThresholdsAndKeepTies(t *testing.T) {
	program := compileBuilt(t, stumps(thresholds, 1), compiler.Options{Notice: func(message string) { t.Errorf("notice: %s", message) }})
	if trees := program.Report().Trees; len(trees) != 1 || trees[0].Resolution != "float32" || trees[0].Comparisons != len(thresholds) {
		t.Errorf("the report has %+v", trees)
	}
	noise := rand.New(rand.NewPCG(1, 1))
	for pattern := range 1 << len(thresholds) {
		x, over := make([]float64, len(thresholds)), 0.0
		for i, threshold := range thresholds {
			if x[i] = float64(float32(threshold)); pattern>>i&1 == 1 {
				x[i], over = float64(math.Nextafter32(float32(threshold), math.MaxFloat32)), over+1
			} else if pattern%3 == 0 {
				x[i] = -1e30
			}
		}
		label, share := 10.0, over/float64(len(thresholds))
		if share > 0.5 {
			label = 20
		}
		got, err := simulateOne(program, noise, x)
		if err != nil || got[0][0] != label || math.Abs(got[1][1]-share) > 1e-3 {
			t.Errorf("%v gives %v, %v, want class %v and the share %v", x, got, err, label, share)
		}
	}
}

func TestTheClientsFilesHoldNoThreshold(t *testing.T) {
	const scale = 1.7
	program := compileBuilt(t, stumps(thresholds, scale), compiler.Options{})
	other := compileBuilt(t, stumps([]float64{5, 4, -3, 2e9, 1, 0}, 0.3), compiler.Options{})
	if a, b := program.IR().Spec, other.IR().Spec; !reflect.DeepEqual(a.Codes, b.Codes) || !reflect.DeepEqual(a.Keys, b.Keys) {
		t.Errorf("the client's inputs or keys follow the thresholds:\n%+v\n%+v", a, b)
	}
	dir := t.TempDir()
	if err := program.Write(t.Context(), dir); err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	for _, folder := range []string{"client", "cmd/client", "internal/spec"} {
		err := filepath.WalkDir(filepath.Join(dir, folder), func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			source, err := os.ReadFile(path)
			text.Write(source)
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	if !strings.Contains(text.String(), `"digit"`) {
		t.Fatal("the files that were read do not describe the input")
	}
	for _, threshold := range thresholds {
		for _, secret := range []float64{threshold, threshold / scale} {
			for _, number := range decimal.FindAllString(text.String(), -1) {
				if x, _ := strconv.ParseFloat(number, 64); math.Abs(x/math.Abs(secret)-1) < 1e-3 {
					t.Errorf("the client's files hold %s", number)
				}
			}
			if ordinal := strconv.FormatUint(runtime.Ordinal(secret, 32)/100, 10); strings.Contains(text.String(), ordinal) {
				t.Errorf("the client's files hold the bits of %v", secret)
			}
		}
	}
}

// quantised passes x through unsigned bytes, which saturate at 0 and at 255 steps.
func quantised(m *testmodels.Model, x *testmodels.Tensor, step float64) *testmodels.Tensor {
	return x.Then("QuantizeLinear", m.Scalar(step)).Then("DequantizeLinear", m.Scalar(step))
}

func TestSaturationOutsideTheLayersCostsNoPolynomial(t *testing.T) {
	m := testmodels.New(1)
	x := quantised(m, m.Input("x", 1, 4), 1.0/255)
	// No input can take the hidden layer past 4, or the output to its lower bound.
	hidden := quantised(m, x.Then("MatMul", m.Uniform(0, 1, 4, 3)), 4.0/255)
	m.Output("y", quantised(m, hidden.Then("MatMul", m.Uniform(0, 1, 3, 2)), 2.0/255))
	program := compileBuilt(t, m, compiler.Options{InputRange: &compiler.Range{Lo: -1, Hi: 2}})
	report := program.Report()
	if len(report.Approximations) > 0 || report.Depth != 1 || report.Rounding == nil || len(report.Rounding.Nodes) != 3 {
		t.Fatalf("the report is %+v", report)
	}
	random := rand.New(rand.NewPCG(2, 2))
	var squares, sum, sumOfSquares, saturated float64
	const count = 400
	for range count {
		x := []float64{3*random.Float64() - 1, 3*random.Float64() - 1, 3*random.Float64() - 1, 3*random.Float64() - 1}
		got, err := simulateOne(program, random, x)
		want, _ := program.Plaintext().Run([][]float64{x})
		if err != nil {
			t.Fatal(err)
		}
		for e, y := range want[0] {
			squares, sum, sumOfSquares = squares+(got[0][e]-y)*(got[0][e]-y), sum+y, sumOfSquares+y*y
		}
		saturated += math.Floor(slices.Max(want[0]) / 1.999)
	}
	measured := math.Sqrt(squares / (sumOfSquares - sum*sum/(2*count)))
	if ratio := measured / report.Rounding.Error; saturated == 0 || ratio < 0.7 || ratio > 1.4 {
		t.Errorf("the error is %v, the report says %v, and %v samples saturated", measured, report.Rounding.Error, saturated)
	}
}

func TestASaturationThatCalibrationMissesIsNotPassedInSilence(t *testing.T) {
	dir := t.TempDir()
	// The features move together in calibration, so their difference stays far from both bounds.
	var rows strings.Builder
	for i := range 100 {
		rows.WriteString(strconv.Itoa(i) + "," + strconv.Itoa(i+i%3-1) + "\n")
	}
	calibration := filepath.Join(dir, "calibration.csv")
	if err := os.WriteFile(calibration, []byte(rows.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	m := testmodels.New(1)
	difference := m.Input("x", 1, 2).Then("MatMul", m.Floats([]float64{1, -1}, 2, 1)).Then("Add", m.Scalar(10))
	m.Output("y", quantised(m, difference, 20.0/255).Then("Mul", m.Scalar(2)))
	program := compileBuilt(t, m, compiler.Options{Calibration: calibration})
	for _, x := range [][]float64{{50, 50}, {90, 10}, {10, 90}} {
		got, err := simulateOne(program, nil, x)
		want, _ := program.Plaintext().Run([][]float64{x})
		if flagged := errors.Is(err, runtime.ErrOutOfRange) && x[0] != x[1]; !flagged && (err != nil || math.Abs(got[0][0]-want[0][0]) > 1) {
			t.Errorf("%v gives %v, %v, want %v", x, got, err, want)
		}
	}
}
