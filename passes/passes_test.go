package passes

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime/debug"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/hecc/hecc/ir/he"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/runtime"
)

const tolerance = 0.01

// These tests make much short-lived garbage, and collecting it less often saves a fifth of their time.
func TestMain(m *testing.M) {
	debug.SetGCPercent(300)
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func optionsFor(b *builder) Options {
	return Options{Samples: b.samples(120), Tolerance: tolerance, Memory: 12 << 30, Compact: true}
}

func compile(t testing.TB, p *tensor.Program, options Options) *Result {
	t.Helper()
	result, err := Run(t.Context(), p, options)
	if err != nil {
		t.Fatalf("%v\n%s", err, textOf(p))
	}
	return result
}

func textOf(p *tensor.Program) string {
	var text strings.Builder
	_ = p.Print(&text, false)
	return text.String()
}

type evaluator func(sample [][]float64) ([][]float64, error)

func simulated(p *he.Program) evaluator {
	noise := rand.New(rand.NewPCG(9, 9))
	return func(sample [][]float64) ([][]float64, error) {
		slots, err := p.Spec.Pack(sample)
		if err != nil {
			return nil, err
		}
		return p.Spec.Unpack(p.Simulate(slots, he.Simulation{Noise: noise}))
	}
}

func encrypted(t testing.TB, p *he.Program) evaluator {
	program := must(runtime.NewProgram(p.Spec))
	secret := must(program.NewSecretKey())
	var file bytes.Buffer
	if err := program.WriteKeys(t.Context(), &file, secret); err != nil {
		t.Fatal(err)
	}
	constants, _ := p.Constants()
	keys, weights := must(program.ReadKeys(t.Context(), bytes.NewReader(file.Bytes()))), must(program.NewWeights(t.Context(), constants))
	return func(sample [][]float64) ([][]float64, error) {
		request, err := program.Encrypt(secret, sample)
		if err != nil {
			return nil, err
		}
		return program.Decrypt(secret, must(program.Evaluate(t.Context(), p.Circuit(nil), weights, keys, request, runtime.Options{})))
	}
}

// relativeError compares with the reference interpreter on the first count samples. It returns the
// worst output's RMS error over that output's standard deviation on all the samples.
func relativeError(t *testing.T, p *tensor.Program, evaluate evaluator, samples [][][]float64, count int) float64 {
	t.Helper()
	all, squares := make([][]float64, len(p.Outputs)), make([]float64, len(p.Outputs))
	for s, sample := range samples {
		want := must(p.Run(sample))
		for o := range want {
			all[o] = append(all[o], want[o]...)
		}
		if s >= count {
			continue
		}
		got, err := evaluate(sample)
		if err != nil {
			t.Fatalf("sample %d: %v\n%s", s, err, textOf(p))
		}
		for o := range want {
			for e, x := range want[o] {
				squares[o] += (got[o][e] - x) * (got[o][e] - x) / float64(count*len(want[o]))
			}
		}
	}
	worst := 0.0
	for o := range all {
		worst = max(worst, math.Sqrt(squares[o])/max(stat.StdDev(all[o], nil), 1e-3))
	}
	return worst
}

func TestRandomGraphsMatchTheReference(t *testing.T) {
	t.Parallel()
	graphs := 60
	if testing.Short() {
		graphs = 6
	}
	for seed := range uint64(graphs) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			b := newBuilder(seed)
			p := b.randomGraph()
			options := optionsFor(b)
			if seed%3 == 0 {
				options.maxPeriod = 32
			}
			program, unseen := compile(t, p, options).HE, b.samples(30)
			if got := relativeError(t, p, simulated(program), unseen, 30); !(got < 2*tolerance) {
				t.Errorf("simulated error %g\n%s", got, textOf(p))
			}
			if got := relativeError(t, p, encrypted(t, program), unseen, 2); !(got < 3*tolerance) {
				t.Errorf("encrypted error %g\n%s", got, textOf(p))
			}
		})
	}
}

func TestATensorLargerThanACiphertext(t *testing.T) {
	t.Parallel()
	b := newBuilder(1)
	x := b.apply(&tensor.Conv{Strides: []int{1, 1}, Pads: []int{1, 1, 1, 1}, Dilations: []int{1, 1}, Groups: 1},
		b.input(1, 3, 61, 67), b.weights(27, 3, 3, 3, 3))
	p := b.output(b.binary("mul", x, x))
	options := optionsFor(b)
	options.Samples = options.Samples[:20]
	program := compile(t, p, options).HE
	if count := program.Spec.Inputs[0].Layout.Count; count < 2 {
		t.Fatalf("the input takes %d ciphertext", count)
	}
	if got := relativeError(t, p, encrypted(t, program), b.samples(2), 1); !(got < tolerance) {
		t.Errorf("error %g", got)
	}
}

func mlp(b *builder, activation string, layers, width int) *tensor.Program {
	x := b.input(1, width)
	for range layers {
		x = b.unary(activation, b.dense(x, width))
	}
	return b.output(b.dense(x, 3))
}

func TestATighterToleranceIsMetWithHigherDegrees(t *testing.T) {
	t.Parallel()
	previous := 0
	for _, asked := range []float64{0.1, 0.01, 0.001} {
		b := newBuilder(2)
		p := mlp(b, "relu", 1, 9)
		options := optionsFor(b)
		options.Tolerance = asked
		result := compile(t, p, options)
		degree := result.Report.Approximations[0].Degree
		if got := relativeError(t, p, simulated(result.HE), b.samples(200), 200); !(got < 1.3*asked) || degree <= previous {
			t.Errorf("tolerance %g: error %g at degree %d, after degree %d", asked, got, degree, previous)
		}
		previous = degree
	}
}

func TestAnImpossibleToleranceNamesTheNode(t *testing.T) {
	t.Parallel()
	b := newBuilder(3)
	p := mlp(b, "relu", 1, 9)
	options := optionsFor(b)
	options.Tolerance = 1e-5
	_, err := Run(t.Context(), p, options)
	for _, want := range []string{"a tolerance of 1e-05 cannot be met", "the best that can be had is about", `"n5" (Test)`, "relu"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error %v lacks %q", err, want)
		}
	}
}

func TestFunctionsWithADomainStayInsideIt(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"log", "sqrt", "reciprocal", "exp"} {
		b := newBuilder(4)
		shifted := b.binary("add", b.input(1, 7), b.shaped(&tensor.Const{Data: []float64{0.9}}, tensor.Shape{1}))
		p := b.output(b.dense(b.unary(name, shifted), 2))
		if got := relativeError(t, p, simulated(compile(t, p, optionsFor(b)).HE), b.samples(50), 50); !(got < 2*tolerance) {
			t.Errorf("%s: error %g", name, got)
		}
	}
}

func TestASquareTakesOneLevelAndIsNotListedAsApproximated(t *testing.T) {
	t.Parallel()
	b := newBuilder(5)
	x := b.dense(b.input(1, 5), 6)
	// x² + 3x is a parabola whose vertex is not at zero.
	parabola := b.binary("mul", x, b.binary("add", x, b.shaped(&tensor.Const{Data: []float64{3}}, tensor.Shape{1})))
	p := b.output(b.dense(parabola, 2))
	result := compile(t, p, optionsFor(b))
	if r := result.Report; r.Depth != 3 || len(r.Approximations) != 0 {
		t.Errorf("depth %d with approximations %v", r.Depth, r.Approximations)
	}
	if got := relativeError(t, p, simulated(result.HE), b.samples(20), 20); !(got < tolerance) {
		t.Errorf("error %g", got)
	}
}

func TestOnlyOutputsAreInTheResultsSlots(t *testing.T) {
	t.Parallel()
	for seed := range uint64(20) {
		b := newBuilder(seed)
		p := b.randomGraph()
		program := compile(t, p, optionsFor(b)).HE
		results := program.Simulate(must(program.Spec.Pack(b.samples(1)[0])), he.Simulation{})
		for r, slots := range results {
			rest := append([]float64(nil), slots...)
			for _, slot := range program.Spec.Results[r].Layout.Places {
				rest[slot] = 0
			}
			for slot, x := range rest {
				if x != 0 {
					t.Fatalf("seed %d: slot %d of result %d is no output, and holds %g", seed, slot, r, x)
				}
			}
		}
	}
}

func TestEveryKeyIsNeeded(t *testing.T) {
	t.Parallel()
	b := newBuilder(6)
	p := mlp(b, "tanh", 1, 11)
	program := compile(t, p, optionsFor(b)).HE
	all := program.Spec.Keys
	for i, key := range all {
		program.Spec.Keys = append(append([]runtime.Key(nil), all[:i]...), all[i+1:]...)
		failed := func() (failed bool) {
			defer func() { failed = recover() != nil }()
			must(encrypted(t, program)(b.samples(1)[0]))
			return false
		}()
		if !failed {
			t.Errorf("the program runs without key %+v", key)
		}
	}
}

func TestEveryStagePrintsTextThatParsesBack(t *testing.T) {
	t.Parallel()
	for _, pass := range Names(FHE) {
		b := newBuilder(7)
		p := mlp(b, "tanh", 1, 5)
		options := optionsFor(b)
		options.StopAfter = pass
		result := compile(t, p, options)
		var first, second bytes.Buffer
		if result.HE != nil {
			_ = result.HE.Print(&first, true)
			_ = must(he.Parse(first.String())).Print(&second, true)
		} else {
			_ = result.Tensor.Print(&first, true)
			_ = must(tensor.Parse(first.String())).Print(&second, true)
		}
		if first.Len() == 0 || first.String() != second.String() {
			t.Errorf("after %s:\n%s\nparses to\n%s", pass, &first, &second)
		}
	}
}
