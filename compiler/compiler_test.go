package compiler_test

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hecc/hecc/compiler"
	"github.com/hecc/hecc/ir"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/testmodels"
)

const diabetes = "../testmodels/mlp_diabetes/model.onnx"

var decimal = regexp.MustCompile(`\d+\.\d+(e[-+]?\d+)?`)

// These tests make much short-lived garbage, and collecting it less often saves a fifth of their time.
func TestMain(m *testing.M) {
	debug.SetGCPercent(300)
	m.Run()
}

// The model begins with a Scaler, whose means and deviations the client might be tempted to apply.
func TestTheClientsFilesHoldNoWeight(t *testing.T) {
	program, err := compiler.Compile(t.Context(), diabetes, compiler.Options{})
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	if err := program.Write(t.Context(), dir); err != nil {
		t.Fatal(err)
	}
	var weights []float64
	for _, v := range program.Plaintext().Values {
		if constant, ok := v.Op.(*tensor.Const); ok {
			for _, w := range constant.Data {
				weights = append(weights, math.Abs(w), 1/math.Abs(w))
			}
		}
	}
	numbers := 0
	for _, folder := range []string{"client", "cmd/client", "internal/spec"} {
		err := filepath.WalkDir(filepath.Join(dir, folder), func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			source, err := os.ReadFile(path)
			if filepath.Ext(path) != ".go" || strings.Contains(string(source), "go:embed") {
				t.Errorf("%s is or embeds a data file", path)
			}
			for _, text := range decimal.FindAllString(string(source), -1) {
				x, _ := strconv.ParseFloat(text, 64)
				if mantissa, _ := math.Frexp(x); mantissa*256 != math.Round(mantissa*256) {
					t.Errorf("%s holds %s, which has more than 8 significant bits", path, text)
				}
				for _, w := range weights {
					if math.Abs(x-w) < 1e-6*x {
						t.Errorf("%s holds the weight %s", path, text)
					}
				}
				numbers++
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	if numbers < 4 || len(weights) < 2*900 {
		t.Errorf("only %d numbers were compared with %d weights", numbers, len(weights)/2)
	}
}

func TestBadOptionsAreRefused(t *testing.T) {
	for want, options := range map[string]compiler.Options{
		"between 0 and 1":  {Tolerance: 2},
		"negative":         {Memory: -1},
		"the lower first":  {InputRange: &compiler.Range{Lo: 1, Hi: 1}},
		"both calibration": {InputRange: &compiler.Range{Hi: 1}, Calibration: "x.npy"},
		"absent.npy":       {Calibration: "absent.npy"},
	} {
		if _, err := compiler.Compile(t.Context(), diabetes, options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error %v lacks %q", err, want)
		}
	}
}

func TestACompileCanBeCancelledAtEveryStage(t *testing.T) {
	stages := compiler.Stages(compiler.FHE)
	for _, stage := range stages[:len(stages)-1] {
		ctx, cancel := context.WithCancel(t.Context())
		_, err := compiler.Compile(ctx, diabetes, compiler.Options{Progress: func(begun string) {
			if begun == stage {
				cancel()
			}
		}})
		if cancel(); !errors.Is(err, context.Canceled) {
			t.Errorf("cancelled at %s: error %v", stage, err)
		}
	}
}

func TestARefusalCarriesItsNodeAndItsHints(t *testing.T) {
	m := testmodels.New(1)
	model, err := m.Output("y", m.Input("x", 1, 4).Then("Unique").Named("distinct")).Save(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	_, err = compiler.Compile(t.Context(), model, compiler.Options{})
	refusal, ok := errors.AsType[*ir.Error](err)
	if !ok {
		t.Fatalf("error %v names no node", err)
	}
	const cause, remedy = `node "distinct" (Unique): the shape of its output depends on encrypted values`, "end the model before this node and select from the decrypted values"
	if !slices.Equal(refusal.Origin, ir.Origin{{Name: "distinct", Type: "Unique"}}) || refusal.Cause() != cause || !slices.Equal(refusal.Hints(), []string{remedy}) {
		t.Errorf("the origin is %v, the cause %q and the hints %q", refusal.Origin, refusal.Cause(), refusal.Hints())
	}
	if want := model + ": " + cause + "\n  hint: " + remedy; err.Error() != want {
		t.Errorf("the message is %q, not %q", err, want)
	}
}
