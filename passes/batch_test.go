package passes

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/hecc/hecc/ir/he"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/runtime"
)

type batchEvaluator func(samples [][][]float64) (outputs [][][]float64, flags []error)

// encryptedBatches passes the weights, the request and the response through their files.
func encryptedBatches(t *testing.T, p *he.Program) batchEvaluator {
	program := must(runtime.NewProgram(p.Spec))
	secret := must(program.NewSecretKey())
	var keyFile, weightFile bytes.Buffer
	must(0, program.WriteKeys(t.Context(), &keyFile, secret))
	constants, _ := p.Constants()
	hash := must(runtime.WriteWeights(&weightFile, constants))
	keys, weights := must(program.ReadKeys(t.Context(), &keyFile)), must(program.ReadWeights(t.Context(), &weightFile, hash))
	stored := func(m *runtime.Message) *runtime.Message {
		var file bytes.Buffer
		w := program.NewMessageWriter(&file)
		must(0, errors.Join(w.Write(m), w.Close()))
		r := must(program.NewMessageReader(&file))
		m = must(r.Next())
		if _, err := r.Next(); !errors.Is(err, io.EOF) {
			t.Fatalf("after the message: %v", err)
		}
		return m
	}
	return func(samples [][][]float64) ([][][]float64, []error) {
		request, _, err := program.EncryptBatch(secret, samples)
		response := must(program.Evaluate(t.Context(), p.Circuit(nil), weights, keys, stored(must(request, err)), runtime.Options{}))
		outputs, flags, err := program.DecryptBatch(secret, stored(response))
		return must(outputs, err), flags
	}
}

// inTurn replays a batch's answers as relativeError asks for them.
func inTurn(outputs [][][]float64, flags []error) evaluator {
	next := -1
	return func([][]float64) ([][]float64, error) {
		next++
		return outputs[next], flags[next]
	}
}

func compileBatch(t *testing.T, b *builder, batch int) *he.Program {
	options := optionsFor(b)
	options.Batch = batch
	return compile(t, b.program, options).HE
}

func TestRandomGraphsMatchTheReferenceInBatches(t *testing.T) {
	t.Parallel()
	graphs := 12
	if testing.Short() {
		graphs = 3
	}
	for seed := range uint64(graphs) {
		batch := []int{2, 5, 48, 256, 1000, 4096}[seed%6]
		t.Run(fmt.Sprint("seed", seed, "batch", batch), func(t *testing.T) {
			b := newBuilder(100 + seed)
			p := b.randomGraph()
			program := compileBatch(t, b, batch)
			// Among thousands of samples one may leave a polynomial's interval, so a prime number are repeated.
			unseen := b.samples(31)
			if got := relativeError(t, p, simulated(program), unseen, len(unseen)); !(got < 2*tolerance) {
				t.Errorf("simulated error %g\n%s", got, textOf(p))
			}
			// There is at least one full batch, and the last is short.
			samples, evaluate := slices.Repeat(unseen, 1+batch/len(unseen)), encryptedBatches(t, program)
			var outputs [][][]float64
			var flags []error
			for some := range slices.Chunk(samples, batch) {
				moreOutputs, moreFlags := evaluate(some)
				outputs, flags = append(outputs, moreOutputs...), append(flags, moreFlags...)
			}
			if got := relativeError(t, p, inTurn(outputs, flags), samples, len(samples)); !(got < 2*tolerance) {
				t.Errorf("encrypted error %g\n%s", got, textOf(p))
			}
		})
	}
}

// sumOf200 returns the sum of an input's 200 elements, and a sample that is accepted although its
// sum is far beyond the calibrated ones, in which the elements mostly cancel.
func sumOf200(b *builder) (sum *tensor.Value, extreme [][]float64) {
	return b.reduce("add", b.input(1, 200), 1), [][]float64{slices.Repeat([]float64{1.25}, 200)}
}

func allFlagged(outputs [][][]float64, flags []error) bool {
	return !slices.ContainsFunc(outputs, func(o [][]float64) bool { return o != nil }) &&
		!slices.ContainsFunc(flags, func(flag error) bool { return !errors.Is(flag, runtime.ErrOutOfRange) })
}

func TestAnOverflowFlagsItsWholeBatchAndARefusalOnlyItself(t *testing.T) {
	t.Parallel()
	b := newBuilder(11)
	sum, extreme := sumOf200(b)
	p := b.output(b.dense(b.unary("sin", b.times(sum, 0.125)), 2))
	evaluate, samples := encryptedBatches(t, compileBatch(t, b, 7)), b.samples(30)
	for _, lane := range []int{0, 3, 6} {
		batch := slices.Clone(samples[:7])
		batch[lane] = extreme
		if outputs, flags := evaluate(batch); !allFlagged(outputs, flags) {
			t.Errorf("an overflow in lane %d gives %v", lane, outputs)
		}
		batch[lane] = [][]float64{slices.Repeat([]float64{1000}, 200)}
		outputs, flags := evaluate(batch)
		if !allFlagged(outputs[lane:lane+1], flags[lane:lane+1]) {
			t.Errorf("a refusal in lane %d gives %v", lane, outputs[lane])
		}
		others := inTurn(slices.Delete(outputs, lane, lane+1), slices.Delete(flags, lane, lane+1))
		if got := relativeError(t, p, others, slices.Delete(slices.Clone(samples), lane, lane+1), 6); !(got < 3*tolerance) {
			t.Errorf("beside a refusal in lane %d the error is %g", lane, got)
		}
	}
}

// A short batch repeats its sample, so a result of one slot for each is a constant polynomial.
func TestAResultWithoutEmptySlotsDoesNotWrapToAPlausibleAnswer(t *testing.T) {
	t.Parallel()
	b := newBuilder(12)
	x := b.dense(b.input(1, 3), 1)
	x = b.binary("mul", x, x)
	p := b.output(b.binary("mul", x, x))
	program := compileBatch(t, b, 8192)
	result := program.Spec.Results[0]
	if result.Layout.Period != 1 {
		t.Fatalf("the result has period %d", result.Layout.Period)
	}
	evaluate, overflows := encryptedBatches(t, program), 0
	for _, sample := range b.samples(200) {
		for e := range sample[0] {
			sample[0][e] *= 7
		}
		want := must(p.Run(sample))[0][0]
		if want < 4*result.Limit*result.Scale {
			continue
		}
		if overflows++; !allFlagged(evaluate([][][]float64{sample})) {
			t.Errorf("a result of %g is answered", want)
		}
	}
	if overflows < 8 {
		t.Errorf("only %d samples overflow", overflows)
	}
}

func TestSpareLanesAreHarmlessWhereZerosAreNot(t *testing.T) {
	t.Parallel()
	b := newBuilder(13)
	sum, _ := sumOf200(b)
	p := b.output(b.unary("log", sum))
	evaluate, samples := encryptedBatches(t, compileBatch(t, b, 16)), b.samples(30)
	if got := relativeError(t, p, inTurn(evaluate(samples[:3])), samples, 3); !(got < 3*tolerance) {
		t.Errorf("error %g", got)
	}
}

func TestABatchBootstrapsAtItsWholePeriod(t *testing.T) {
	t.Parallel()
	b := newBuilder(9)
	residualNetwork(b, 8, 5)
	program := compileBatch(t, b, 24)
	if bootstrap := program.Spec.Parameters.Bootstrap; bootstrap == nil || slices.Min(bootstrap.Periods) != 8*32 {
		t.Errorf("bootstrapping is %+v, for 32 lanes of 8 slots", bootstrap)
	}
}

func TestABatchThatNoRingHoldsIsRefused(t *testing.T) {
	t.Parallel()
	b := newBuilder(1)
	p := mlp(b, "tanh", 1, 3)
	options := optionsFor(b)
	for _, options.Batch = range []int{-1, 32769} {
		if _, err := Run(t.Context(), p, options); err == nil || !strings.Contains(err.Error(), "1 to 32768") {
			t.Errorf("a batch of %d: error %v", options.Batch, err)
		}
	}
}
