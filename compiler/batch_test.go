package compiler_test

import (
	"bytes"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/hecc/hecc/compiler"
	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/samples"
)

// batchRunner evaluates full batches of a model's folder, and checks them against onnxruntime's answers.
type batchRunner struct {
	testing.TB
	program          *runtime.Program
	secret           *runtime.SecretKey
	evaluate         func(*runtime.Message) (*runtime.Message, error)
	inputs, expected [][][]float64
	keyBytes         int64
	// next is the number of samples done, and seconds the time for each sample of each evaluation.
	next    int
	seconds []float64
}

func (r *batchRunner) check(err error) {
	if r.Helper(); err != nil {
		r.Fatal(err)
	}
}

func newBatchRunner(tb testing.TB, folder, expected string, batch int) *batchRunner {
	return newRunner(tb, folder, expected, compiler.Options{Batch: batch})
}

func newRunner(tb testing.TB, folder, expected string, options compiler.Options) *batchRunner {
	r, ctx := &batchRunner{TB: tb}, tb.Context()
	options.Signature = func(in, out []samples.Tensor) (err error) {
		if r.inputs, err = samples.Read(filepath.Join(folder, "inputs.npy"), in, 0); err == nil {
			r.expected, err = samples.Read(filepath.Join(folder, expected), out, 0)
		}
		return err
	}
	compiled, err := compiler.Compile(ctx, filepath.Join(folder, "model.onnx"), options)
	r.check(err)
	r.program, err = runtime.NewProgram(compiled.IR().Spec)
	r.check(err)
	r.secret, err = r.program.NewSecretKey()
	r.check(err)
	var file bytes.Buffer
	r.check(r.program.WriteKeys(ctx, &file, r.secret))
	r.keyBytes = int64(file.Len())
	keys, err := r.program.ReadKeys(ctx, &file)
	r.check(err)
	constants, _ := compiled.IR().Constants()
	weights, err := r.program.NewWeights(ctx, constants)
	r.check(err)
	circuit := compiled.IR().Circuit(nil)
	r.evaluate = func(request *runtime.Message) (*runtime.Message, error) {
		return r.program.Evaluate(ctx, circuit, weights, keys, request, runtime.Options{Threads: 1})
	}
	return r
}

// evaluateNext times the next full batch, going round the inputs.
func (r *batchRunner) evaluateNext() *runtime.Message {
	spec := r.program.Spec()
	batch := make([][][]float64, spec.BatchSize())
	for s := range batch {
		batch[s] = r.inputs[(r.next+s)%len(r.inputs)]
	}
	request, _, err := r.program.EncryptBatch(r.secret, batch)
	r.check(err)
	start := time.Now()
	response, err := r.evaluate(request)
	r.seconds = append(r.seconds, time.Since(start).Seconds()/float64(len(batch)))
	r.check(err)
	return response
}

// run holds each result of that batch to the tolerance by itself.
func (r *batchRunner) run() {
	spec := r.program.Spec()
	outputs, flags, err := r.program.DecryptBatch(r.secret, r.evaluateNext())
	r.check(err)
	for o, output := range spec.Outputs {
		var all []float64
		for _, row := range r.expected {
			all = append(all, row[o]...)
		}
		allowed := compiler.DefaultTolerance * stat.PopStdDev(all, nil)
		for s := range outputs {
			r.check(flags[s])
			got, want := outputs[s][o], r.expected[(r.next+s)%len(r.inputs)][o]
			if !(floats.Distance(got, want, 2)/math.Sqrt(float64(len(want))) <= allowed) {
				r.Fatalf("lane %d: %s is %v, want %v", s, output.Name, got, want)
			}
		}
	}
	r.next += len(outputs)
}

func (r *batchRunner) median() float64 {
	return slices.Sorted(slices.Values(r.seconds))[len(r.seconds)/2]
}

const cancer = "../testmodels/logreg_cancer"

func TestAFullBatchMatchesOnnxruntime(t *testing.T) {
	for _, batch := range []int{3, 256, 2048} {
		newBatchRunner(t, cancer, "expected.npz", batch).run()
	}
}

// BenchmarkBatch alternates a program for one sample with one for a batch, on one thread, and reports
// the ratio of their median times for each sample.
func BenchmarkBatch(b *testing.B) {
	measure := func(b *testing.B, folder, expected string, batch int) {
		const singlesForEachBatch = 4
		single, batched := newBatchRunner(b, folder, expected, 1), newBatchRunner(b, folder, expected, batch)
		for b.Loop() {
			for range singlesForEachBatch {
				single.run()
			}
			batched.run()
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(1e6*single.median(), "µs/single")
		b.ReportMetric(1e6*batched.median(), "µs/batched")
		b.ReportMetric(single.median()/batched.median(), "fold")
	}
	b.Run("logreg_cancer/2048", func(b *testing.B) { measure(b, cancer, "expected.npz", 2048) })
	b.Run("mlp_square/256", func(b *testing.B) {
		shared := os.Getenv("HECC_SHARED")
		if shared == "" {
			b.Skip("HECC_SHARED does not name the folder that holds models/mlp_square")
		}
		measure(b, filepath.Join(shared, "models", "mlp_square"), "expected.npy", 256)
	})
}
