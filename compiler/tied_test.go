package compiler

import (
	"math"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/hecc/hecc/internal/run"
	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/samples"
	"github.com/hecc/hecc/testmodels"
)

type byteCount int

func (c *byteCount) Write(b []byte) (int, error) {
	*c += byteCount(len(b))
	return len(b), nil
}

// The vocabulary is large enough to be sent in two digits, and the budget so small that its maps stay in their file.
func TestATiedTableIsStoredOnceAndReadOnDemand(t *testing.T) {
	const words, width, tokens = 9000, 48, 4
	m, dir := testmodels.New(1), t.TempDir()
	table := m.Uniform(-1, 1, words, width)
	x := table.Then("Gather", m.IntegerInput("ids", 1, tokens))
	path, err := m.Output("logits", x.Then("Mul", x).Then("MatMul", table.Then("Transpose"))).Save(dir)
	if err != nil {
		t.Fatal(err)
	}
	random, rows := rand.New(rand.NewPCG(1, 1)), make([][][]float64, 41)
	for s := range rows {
		rows[s] = [][]float64{{float64(random.IntN(words)), float64(random.IntN(words)), float64(random.IntN(words)), words - 1}}
	}
	inputs := []samples.Tensor{{Name: "ids", Shape: []int{tokens}, Batched: true, Integer: true}}
	if err := samples.Write(filepath.Join(dir, "calibration.npy"), inputs, rows[1:]); err != nil {
		t.Fatal(err)
	}
	program, err := Compile(t.Context(), path, Options{Memory: 150 << 20})
	if err != nil {
		t.Fatal(err)
	}
	var size byteCount
	constants, _ := program.CompactIR().Constants()
	if _, err := runtime.WriteWeights(&size, constants); err != nil || size > 4*words*width*3/2 {
		t.Errorf("the weights take %d bytes for a table of %d: %v", size, 4*words*width, err)
	}
	if len(program.CompactIR().Spec.Memory.OnDemand) == 0 {
		t.Fatal("every map is encoded ahead")
	}
	stored, done, err := run.Stored(t.Context(), run.FHE(program.CompactIR()), run.Quiet)
	if err != nil {
		t.Fatal(err)
	}
	defer done()
	outcome, err := run.Evaluate(t.Context(), stored, rows[:1], run.Options{Progress: run.Quiet})
	if err != nil || outcome.Err() != nil {
		t.Fatal(err, outcome)
	}
	want, err := program.Plaintext().Run(rows[0])
	if err != nil {
		t.Fatal(err)
	}
	// The logits vary by about 1.8.
	for e, logit := range want[0] {
		if got := outcome.Rows[0][0][e]; math.Abs(got-logit) > 0.1 {
			t.Fatalf("logit %d is %g, not %g", e, got, logit)
		}
	}
}
