package compiler_test

import (
	"errors"
	"flag"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/hecc/hecc/compiler"
	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/samples"
)

var sweepInputs = flag.Int("sweep", 0, "try so many odd inputs of each kind on each trained model")

// oddities makes odd inputs from an ordinary one and the box that the calibration samples span.
type oddities struct {
	*rand.Rand
	lo, hi []float64
}

func (o oddities) logUniform(lo, hi float64) float64 { return lo * math.Pow(hi/lo, o.Float64()) }

// corner moves all of the elements, or some, to their ends.
func (o oddities) corner(x []float64) {
	moved, high := min(2*o.Float64(), 1), o.Float64()
	for e := range x {
		if o.Float64() < moved {
			if x[e] = o.lo[e]; o.Float64() < high {
				x[e] = o.hi[e]
			}
		}
	}
}

// spike takes a few elements out of the box, by a hundredth of its width to twenty widths.
func (o oddities) spike(x []float64) {
	for range 1 + o.IntN(3) {
		e := o.IntN(len(x))
		past := (o.hi[e] - o.lo[e]) * o.logUniform(0.01, 20)
		x[e] = []float64{o.lo[e] - past, o.hi[e] + past}[o.IntN(2)]
	}
}

// constant puts every element at one number, or at one place in its own range.
func (o oddities) constant(x []float64) {
	place, same := 1.6*o.Float64()-0.3, o.IntN(2) == 0
	least, greatest := slices.Min(o.lo), slices.Max(o.hi)
	for e := range x {
		if x[e] = o.lo[e] + place*(o.hi[e]-o.lo[e]); same {
			x[e] = least + place*(greatest-least)
		}
	}
}

func (o oddities) scaled(x []float64) {
	floats.Scale([]float64{1, 1, 1, -1}[o.IntN(4)]*o.logUniform(0.1, 10), x)
}

// tally counts inputs, those that are flagged, and those that are not and are far off.
type tally struct{ inputs, flagged, escaped int }

// TestSweep measures how often a simulation gives an odd input a wrong answer, and an ordinary one none.
func TestSweep(t *testing.T) {
	folders, _ := filepath.Glob(filepath.Join(os.Getenv("HECC_SHARED"), "models", "*", "model.onnx"))
	if *sweepInputs == 0 || len(folders) == 0 {
		t.Skip("runs with -sweep N, if HECC_SHARED names the folder of trained models")
	}
	var odd, ordinary tally
	for _, model := range folders {
		t.Run(filepath.Base(filepath.Dir(model)), func(t *testing.T) {
			before := [2]tally{odd, ordinary}
			sweep(t, model, &odd, &ordinary)
			t.Logf("odd inputs: %d flagged, %d escaped; ordinary ones: %d flagged",
				odd.flagged-before[0].flagged, odd.escaped-before[0].escaped, ordinary.flagged-before[1].flagged)
		})
	}
	t.Logf("odd inputs: %+v; ordinary ones: %+v", odd, ordinary)
	if (odd.escaped+ordinary.escaped)*1000 > odd.inputs || ordinary.flagged*100 > ordinary.inputs {
		t.Error("at most 1 input in 1,000 may escape, and 1 ordinary one in 100 be flagged")
	}
}

func sweep(t *testing.T, model string, odd, ordinary *tally) {
	var inputs, calibration [][][]float64
	program, err := compiler.Compile(t.Context(), model, compiler.Options{Inputs: func(in []samples.Tensor) (err error) {
		if inputs, err = samples.Read(filepath.Join(filepath.Dir(model), "inputs.npy"), in, 0); err == nil {
			calibration, err = samples.Read(filepath.Join(filepath.Dir(model), "calibration.npy"), in, 0)
		}
		return err
	}})
	if err != nil {
		t.Fatal(err)
	}
	try := func(count *tally, sample [][]float64) {
		got, err := simulate(program.IR(), sample)
		if count.inputs++; errors.Is(err, runtime.ErrOutOfRange) {
			count.flagged++
			return
		}
		want, wantErr := program.Plaintext().Run(sample)
		measured, measureErr := program.Measure([][][]float64{got}, [][][]float64{want})
		if err := errors.Join(err, wantErr, measureErr); err != nil {
			t.Fatal(err)
		}
		if slices.ContainsFunc(measured, func(o compiler.OutputError) bool { return !(o.Relative <= 10*compiler.DefaultTolerance) }) {
			count.escaped++
		}
	}
	for _, sample := range inputs {
		try(ordinary, sample)
	}
	o := oddities{rand.New(rand.NewPCG(8, 8)), slices.Clone(calibration[0][0]), slices.Clone(calibration[0][0])}
	for _, sample := range calibration {
		for e, x := range sample[0] {
			o.lo[e], o.hi[e] = min(o.lo[e], x), max(o.hi[e], x)
		}
	}
	for i := range *sweepInputs {
		for _, spoil := range []func([]float64){o.corner, o.spike, o.constant, o.scaled} {
			x := slices.Clone(inputs[i%len(inputs)][0])
			spoil(x)
			try(odd, [][]float64{x})
		}
	}
}
