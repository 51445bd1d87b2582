package compiler_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"hash/crc32"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/hecc/hecc/compiler"
	"github.com/hecc/hecc/internal/onnxpb"
	"github.com/hecc/hecc/internal/run"
	"github.com/hecc/hecc/ir/he"
	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/assisted"
	assistedlocal "github.com/hecc/hecc/runtime/assisted/local"
	"github.com/hecc/hecc/runtime/samples"
)

const (
	debianData = "/usr/share/libonnx-testdata/data"
	// A case's own input is one small sample that calibration has not seen.
	allowedError   = 2 * compiler.DefaultTolerance
	leastOperators = 80
	// One in so many of the programs on small rings also runs on ciphertexts.
	encryptedShare, smallLogN = 4, 13
)

// A few cases have inputs of up to a million elements, and together take longer than all the others.
var (
	largest  = flag.Int("largest", 10_000, "leave out the conformance cases whose input has more elements")
	update   = flag.Bool("update", false, "write the lists of the conformance cases that pass")
	errLarge = errors.New("left out: its input is over -largest")
)

// wrongAnswer fails a case. So does a refusal, if the case is listed as one that passes.
type wrongAnswer struct{ error }

// pass is what a case that passed adds to the counts.
type pass struct {
	operators []string
	encrypted bool
}

// TestConformance runs ONNX's own cases through the whole compiler, with the first input encrypted.
// With -v it lists the refusals.
func TestConformance(t *testing.T) { testConformance(t, compiler.FHE) }

// In this mode every case also runs on ciphertexts.
func TestAssistedConformance(t *testing.T) { testConformance(t, compiler.Assisted) }

func testConformance(t *testing.T, mode compiler.Mode) {
	dirs := conformanceFolders(t)
	var mu sync.Mutex
	var passed, encrypted, refused, large, ran int
	operators, passing := map[string]bool{}, []string{}
	list := filepath.Join("testdata", "conformance_"+string(mode)+".txt")
	listed, err := os.ReadFile(list)
	if err != nil && !*update {
		t.Fatal(err)
	}
	t.Run("case", func(t *testing.T) {
		for _, dir := range dirs {
			name := filepath.Base(filepath.Dir(dir)) + "/" + filepath.Base(dir)
			t.Run(filepath.Base(dir), func(t *testing.T) {
				t.Parallel()
				p, err := runCase(t.Context(), mode, dir, t.TempDir())
				mu.Lock()
				defer mu.Unlock()
				ran++
				_, wrong := errors.AsType[wrongAnswer](err)
				switch {
				case wrong || err != nil && strings.Contains(err.Error(), "internal error"):
					t.Fatal(err)
				case errors.Is(err, errLarge):
					large++
					t.Skip(err)
				case err != nil && !*update && slices.Contains(strings.Fields(string(listed)), name):
					t.Fatal("it used to pass, and is refused: ", err)
				case err != nil:
					refused++
					t.Skip("refused: ", err)
				case p.encrypted:
					encrypted++
				}
				passed, passing = passed+1, append(passing, name)
				for _, name := range p.operators {
					operators[name] = true
				}
			})
		}
	})
	t.Logf("%d cases: %d pass (%d of them also on ciphertexts), %d are refused and %d left out; %d operators pass on an encrypted input: %s",
		ran, passed, encrypted, refused, large, len(operators), strings.Join(slices.Sorted(maps.Keys(operators)), " "))
	if slices.Sort(passing); *update && ran == len(dirs) {
		if err := os.WriteFile(list, []byte(strings.Join(passing, "\n")+"\n"), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if ran == len(dirs) && (len(operators) < leastOperators || encrypted == 0) {
		t.Errorf("%d operators pass, and %d cases on ciphertexts; want at least %d and 1", len(operators), encrypted, leastOperators)
	}
}

func conformanceFolders(t *testing.T) (dirs []string) {
	root := os.Getenv("HECC_ONNX_TESTDATA")
	if root == "" || testing.Short() {
		t.Skipf("runs without -short, if HECC_ONNX_TESTDATA names ONNX's test data: Debian's libonnx-testdata installs it in %s", debianData)
	}
	for _, suite := range []string{"node", "pytorch-converted", "pytorch-operator"} {
		found, err := filepath.Glob(filepath.Join(root, suite, "test_*"))
		if err != nil || len(found) == 0 {
			t.Fatalf("%s has no cases in %s", root, suite)
		}
		dirs = append(dirs, found...)
	}
	return dirs
}

// runCase returns a wrongAnswer, or the reason why the case is refused.
func runCase(ctx context.Context, mode compiler.Mode, dir, scratch string) (pass, error) {
	c := conformanceCase{dir, &onnxpb.ModelProto{}}
	if err := readMessage(filepath.Join(dir, "model.onnx"), c.model); err != nil {
		return pass{}, wrongAnswer{err}
	}
	shapes, err := c.fixInputs()
	path := filepath.Join(scratch, "model.onnx")
	if err = errors.Join(err, writeMessage(path, c.model)); err != nil {
		return pass{}, wrongAnswer{err}
	}
	var input samples.Tensor
	var outputs []samples.Tensor
	var sample [][]float64
	var calibration [][][]float64
	graph, blur := c.model.GetGraph(), 0.1
	options := compiler.Options{Mode: mode, Shapes: shapes, Calibration: filepath.Join(scratch, "samples.csv"), EncryptedTail: true}
	options.Signature = func(in, out []samples.Tensor) error {
		input, outputs = in[0], out
		declared := graph.GetInput()[slices.IndexFunc(graph.GetInput(), func(v *onnxpb.ValueInfoProto) bool { return v.GetName() == input.Name })]
		elements, err := c.numbers("input", 0, declared, input, scratch)
		if err != nil {
			return err
		}
		if len(elements) > *largest {
			return errLarge
		}
		sample, calibration = [][]float64{elements}, resampled(elements, min(max(4000/len(elements), 10), 200), blur)
		return writeCSV(options.Calibration, calibration)
	}
	program, err := compiler.Compile(ctx, path, options)
	if err != nil && sample != nil {
		// The input's own values stay within a function's domain, and may stay clear of its steps.
		blur = 0
		program, err = compiler.Compile(ctx, path, options)
	}
	if err != nil {
		return pass{}, err
	}
	want := make([][]float64, len(outputs))
	for i, output := range outputs {
		if want[i], err = c.numbers("output", i, graph.GetOutput()[i], output, scratch); err != nil {
			return pass{}, wrongAnswer{err}
		}
	}
	check := func(got [][]float64, err error) error {
		if errors.Is(err, runtime.ErrOutOfRange) || errors.Is(err, assisted.ErrOutOfRange) {
			return err
		}
		if err == nil {
			err = compare(program, calibration, got, want)
		}
		if err != nil {
			return wrongAnswer{err}
		}
		return nil
	}
	p := pass{operators: c.operators(input.Name), encrypted: true}
	if mode == compiler.Assisted {
		return p, check(inferAssisted(ctx, program.Assisted(), sample))
	}
	if err := check(simulate(program.IR(), sample)); err != nil {
		return pass{}, err
	}
	if p.encrypted = program.Report().LogN <= smallLogN && crc32.ChecksumIEEE([]byte(filepath.Base(dir)))%encryptedShare == 0; p.encrypted {
		session, err := run.FHE(program.IR()).Start(ctx, run.Options{Progress: run.Quiet})
		if err != nil {
			return p, wrongAnswer{err}
		}
		defer session.Close()
		return p, check(run.One(ctx, session, sample))
	}
	return p, nil
}

func inferAssisted(ctx context.Context, p *assisted.Program, sample [][]float64) ([][]float64, error) {
	parties, err := assistedlocal.Start(ctx, p, 1)
	if err != nil {
		return nil, err
	}
	connection, err := parties.Connect(ctx)
	if err != nil {
		return nil, err
	}
	outputs, err := connection.Infer(ctx, sample, nil)
	return outputs, errors.Join(err, connection.Close())
}

func simulate(p *he.Program, sample [][]float64) ([][]float64, error) {
	slots, err := p.Spec.Pack(sample)
	if err != nil {
		return nil, err
	}
	return p.Spec.Unpack(p.Simulate(slots, he.Simulation{Noise: rand.New(rand.NewPCG(1, 1))}))
}

// compare wants integers exact. One answer may be a single number, so the spread of a float output
// is taken over the calibration samples, as the tolerance defines it.
func compare(program *compiler.Program, calibration [][][]float64, got, want [][]float64) error {
	seen := make([][]float64, len(want))
	for _, sample := range calibration {
		outputs, err := program.Plaintext().Run(sample)
		if err != nil {
			return err
		}
		for i, output := range outputs {
			seen[i] = append(seen[i], output...)
		}
	}
	for i, output := range program.Plaintext().Outputs {
		// A few cases hold numbers whose squares overflow.
		unit := max(floats.Norm(seen[i], math.Inf(1)), 1)
		floats.Scale(1/unit, seen[i])
		mean, spread := stat.PopMeanStdDev(seen[i], nil)
		if mean, spread = mean*unit, spread*unit; spread <= 1e-9*math.Abs(mean) {
			spread = max(math.Abs(mean), 1)
		}
		relative := floats.Distance(got[i], want[i], 2) / math.Sqrt(float64(len(want[i]))) / spread
		if !(relative <= allowedError) || output.Integer && relative != 0 {
			shown := min(len(want[i]), 12)
			return fmt.Errorf("output %q has an error of %.3g:\n got %.4g\nwant %.4g", output.Name, relative, got[i][:shown], want[i][:shown])
		}
	}
	return nil
}

// resampled returns samples whose elements are drawn from those of an input. Each then moves by up
// to blur times the input's range. Whole numbers stay whole, and within that range.
func resampled(input []float64, count int, blur float64) [][][]float64 {
	random := rand.New(rand.NewPCG(5, 5))
	lo, hi := slices.Min(input), slices.Max(input)
	whole := !slices.ContainsFunc(input, func(x float64) bool { return x != math.Trunc(x) })
	samples := make([][][]float64, count)
	for s := range samples {
		drawn := make([]float64, len(input))
		for e := range drawn {
			x := input[random.IntN(len(input))] + blur*(hi-lo)*(2*random.Float64()-1)
			if whole {
				x = min(max(math.Round(x), lo), hi)
			}
			drawn[e] = x
		}
		samples[s] = [][]float64{drawn}
	}
	return samples
}
