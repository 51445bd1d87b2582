package passes

import (
	"errors"
	"math"
	goruntime "runtime"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/runtime"
)

// residualNetwork keeps its values' size through any number of layers.
func residualNetwork(b *builder, layers, width int) *tensor.Program {
	x := b.dense(b.input(1, width), width)
	step := b.shaped(&tensor.Const{Data: []float64{1 / math.Sqrt(float64(layers))}}, tensor.Shape{1})
	for range layers {
		x = b.binary("add", x, b.binary("mul", step, b.unary("tanh", b.dense(x, width))))
	}
	return b.output(b.dense(x, 3))
}

// Bytes allocated stand for both memory and time here: they are the same on every run, and each
// pass allocates in step with its work. BenchmarkCompile gives the times themselves.
func TestCompilingGrowsAboutLinearly(t *testing.T) {
	if testing.Short() {
		t.Skip("compiles 100 layers")
	}
	allocated := func(layers int) (bytes, objects float64) {
		b := newBuilder(8)
		p := residualNetwork(b, layers, 24)
		var before, after goruntime.MemStats
		goruntime.ReadMemStats(&before)
		result := compile(t, p, optionsFor(b))
		goruntime.ReadMemStats(&after)
		if got := relativeError(t, p, simulated(result.HE), b.samples(20), 20); !(got < 2*tolerance) {
			t.Errorf("%d layers: error %g", layers, got)
		}
		return float64(after.TotalAlloc - before.TotalAlloc), float64(after.Mallocs - before.Mallocs)
	}
	// The first compile also fills the caches that all share.
	allocated(10)
	shortBytes, shortObjects := allocated(10)
	longBytes, longObjects := allocated(100)
	t.Logf("ten times the layers take %.1f times the bytes and %.1f times the objects", longBytes/shortBytes, longObjects/shortObjects)
	if longBytes > 15*shortBytes || longObjects > 15*shortObjects {
		t.Error("that is more than 15 times")
	}
}

func BenchmarkCompile(b *testing.B) {
	for name, layers := range map[string]int{"10 layers": 10, "100 layers": 100} {
		b.Run(name, func(b *testing.B) {
			builder := newBuilder(8)
			p := residualNetwork(builder, layers, 24)
			options := optionsFor(builder)
			b.ReportAllocs()
			for b.Loop() {
				must(Run(b.Context(), p, options))
			}
		})
	}
}

func TestADeepNetworkBootstrapsAndMatchesItsSimulation(t *testing.T) {
	t.Parallel()
	if testing.Short() {
		t.Skip("bootstraps in a full-sized ring")
	}
	b := newBuilder(9)
	p := residualNetwork(b, 8, 5)
	result := compile(t, p, optionsFor(b))
	if r := result.Report; r.Bootstraps == 0 || r.SparseLogQP == 0 || r.SparseLogQP > map[int]float64{15: 164, 16: 349}[r.LogN] {
		t.Fatalf("%d bootstraps, with a sparse modulus of %g bits at log N %d", r.Bootstraps, r.SparseLogQP, r.LogN)
	}
	samples := b.samples(30)
	if got := relativeError(t, p, encrypted(t, result.HE), samples, 1); !(got < 3*tolerance) {
		t.Errorf("error %g", got)
	}
}

func TestAShortNetworkDoesNotBootstrap(t *testing.T) {
	t.Parallel()
	b := newBuilder(9)
	if r := compile(t, residualNetwork(b, 2, 5), optionsFor(b)).Report; r.Bootstraps != 0 {
		t.Errorf("%d bootstraps at depth %d", r.Bootstraps, r.Depth)
	}
}

// Each input is scaled by factors from 1 to 100, evenly spaced in their logarithms.
func TestTheFuseCatchesInputsOutOfRange(t *testing.T) {
	t.Parallel()
	for _, activation := range []string{"relu", "tanh", "softplus"} {
		b := newBuilder(10)
		p := mlp(b, activation, 3, 12)
		evaluate := simulated(compile(t, p, optionsFor(b)).HE)
		samples := b.samples(400)
		var ordinary []float64
		for _, sample := range samples {
			ordinary = append(ordinary, must(p.Run(sample))[0]...)
		}
		escaped, answered := 0, 0
		for s, sample := range samples {
			for e := range sample[0] {
				sample[0][e] *= math.Pow(100, float64(s)/float64(len(samples)-1))
			}
			got, err := evaluate(sample)
			if errors.Is(err, runtime.ErrOutOfRange) {
				continue
			}
			squares := 0.0
			for e, want := range must(p.Run(sample))[0] {
				squares += (got[0][e] - want) * (got[0][e] - want) / 3
			}
			if answered++; !(math.Sqrt(squares) <= 5*tolerance*stat.StdDev(ordinary, nil)) {
				escaped++
			}
		}
		if escaped > len(samples)/100 || answered < 20 {
			t.Errorf("%s: of %d results %d are answered, and %d of those are wrong", activation, len(samples), answered, escaped)
		}
	}
}

func TestAnOverflowInsideTheAcceptedInputsIsFlaggedWhenDecrypted(t *testing.T) {
	t.Parallel()
	b := newBuilder(11)
	// The samples' 200 elements mostly cancel in their sum. Equal elements do not.
	x := b.input(1, 200)
	sum := b.apply(&tensor.Reduce{Name: "add", Axes: []int{1}}, x)
	p := b.output(b.dense(b.unary("sin", b.binary("div", sum, b.shaped(&tensor.Const{Data: []float64{8}}, tensor.Shape{1}))), 2))
	program := compile(t, p, optionsFor(b)).HE
	equal := [][]float64{make([]float64, 200)}
	for e := range equal[0] {
		equal[0][e] = 1.25
	}
	must(program.Spec.Pack(equal))
	for name, evaluate := range map[string]evaluator{"simulated": simulated(program), "encrypted": encrypted(t, program)} {
		if got, err := evaluate(equal); !errors.Is(err, runtime.ErrOutOfRange) {
			t.Errorf("%s: got %v and error %v", name, got, err)
		}
	}
}
