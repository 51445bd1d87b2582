package bootstrap_test

import (
	"io"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/tuneinsight/lattigo/v6/circuits/ckks/bootstrapping"
	"github.com/tuneinsight/lattigo/v6/core/rlwe"
	"github.com/tuneinsight/lattigo/v6/schemes/ckks"

	"github.com/hecc/hecc/ir/he"
	"github.com/hecc/hecc/passes/internal/bootstrap"
	"github.com/hecc/hecc/passes/internal/cost"
	"github.com/hecc/hecc/passes/internal/keys"
	"github.com/hecc/hecc/passes/internal/parameters"
	"github.com/hecc/hecc/runtime"
)

var must = bootstrap.Must

func uniform(count int) []float64 {
	values, random := make([]float64, count), rand.New(rand.NewPCG(1, 2))
	for i := range values {
		values[i] = 2*random.Float64() - 1
	}
	return values
}

func rms(got, want []float64) float64 {
	variance := 0.0
	for i, w := range want {
		variance += (got[i] - w) * (got[i] - w) / float64(len(want))
	}
	return math.Sqrt(variance)
}

// outcome is that of one bootstrap on one thread.
type outcome struct {
	deviation float64
	took      time.Duration
	stages    map[string]time.Duration
}

// prepare makes keys, passes them through their file, and returns a function that bootstraps uniform
// slots to the top level. The runtime refuses insecure parameters, and a result at another level.
func prepare(t testing.TB, literal runtime.ParametersLiteral, period int) func() outcome {
	t.Helper()
	params, err := runtime.NewParameters(literal)
	must(t, err)
	all := func(x float64) runtime.Spread { return runtime.Spread{Values: []float64{x}} }
	layout := runtime.Layout{Period: period, Count: 1, Runs: []runtime.Run{{Length: period, Stride: 1}}}
	spec := runtime.Spec{
		ID: "b007", Parameters: literal,
		Inputs: []runtime.Input{{
			Shape: []int{period}, Shift: all(0), Scale: all(1), Lo: all(-1), Hi: all(1), Level: literal.Bootstrap.Reserve, Layout: layout,
		}},
		Results: []runtime.Result{{Size: period, Level: literal.Top(), Layout: layout, Limit: 2, Grid: 0x1p-30, Scale: 1}},
		Outputs: []runtime.Output{{Shape: []int{period}}},
	}
	spec.Keys = keys.Choose(&he.Program{Spec: spec, Values: []*he.Value{{Op: &he.Bootstrap{}, Layout: layout, Level: literal.Top()}}}, params)
	program, err := runtime.NewProgram(spec)
	must(t, err)
	secret, err := program.NewSecretKey()
	must(t, err)
	reader, writer := io.Pipe()
	go func() { writer.CloseWithError(program.WriteKeys(t.Context(), writer, secret)) }()
	loaded, err := program.ReadKeys(t.Context(), reader)
	must(t, err)
	weights, err := program.NewWeights(t.Context(), nil)
	must(t, err)
	var sent, held int64
	for _, key := range spec.Keys {
		sent, held = sent+params.KeyBytes(key), held+params.KeyMemory(key)
	}
	t.Logf("log QP %.0f, and %.0f under the sparse secret; keys: %d MB sent, %d MB held; matrices: %d MB",
		params.LogQP(), params.SparseLogQP(), sent/1e6, held/1e6, params.BootstrapBytes(period)/1e6)

	values := uniform(period)
	request, err := program.Encrypt(secret, [][]float64{values})
	must(t, err)
	return func() outcome {
		o, start := outcome{stages: map[string]time.Duration{}}, time.Now()
		response, err := program.Evaluate(t.Context(), func(e *runtime.Evaluator, in []*runtime.Value) []*runtime.Value {
			return []*runtime.Value{e.Bootstrap(in[0], period, literal.Top(), 1)}
		}, weights, loaded, request, runtime.Options{Threads: 1, Stages: func(stage string, took time.Duration) { o.stages[stage] += took }})
		o.took = time.Since(start)
		must(t, err)
		outputs, err := program.Decrypt(secret, response)
		must(t, err)
		o.deviation = rms(outputs[0], values)
		return o
	}
}

func TestARecipeBootstraps(t *testing.T) {
	if testing.Short() {
		t.Skip("it makes keys at log N 15")
	}
	const logN, scaleBits, period, deviation = 15, 30, 1024, 0x1p-14
	recipes := bootstrap.Recipes(logN, scaleBits, bootstrap.Need{Periods: []int{period}, Plain: deviation})
	literal := bootstrap.Parameters(logN, scaleBits, 7, recipes[len(recipes)-1])
	got, model := prepare(t, literal, period)(), he.BootstrapDeviation(literal, period)
	t.Logf("the error is 2^%.2f, the model gives 2^%.2f, and the stages took %v", math.Log2(got.deviation), math.Log2(model), got.stages)
	if !(got.deviation <= deviation && got.deviation < 1.5*model && model < 1.5*got.deviation) || len(got.stages) != 4 {
		t.Fail()
	}
}

// choose returns the compiler's chain for one bootstrap that leaves some levels before the next.
func choose(t testing.TB, logN, period, levels int, deviation float64) *parameters.Choice {
	t.Helper()
	var best *parameters.Choice
	for reserve := 1; reserve <= 3; reserve++ {
		choice, _, _ := parameters.NewChooser(logN).Choose(t.Context(), []cost.Op{
			{Kind: cost.Input, Count: 1, Period: period, Level: reserve, Gain: 1, Range: 0.5},
			{Kind: cost.Bootstrap, Args: []int{0}, Count: 1, Period: period, Level: reserve + levels, Gain: 1, Range: 0.5},
		}, deviation)
		if choice != nil && (best == nil || choice.Price < best.Price) {
			best = choice
		}
	}
	if best == nil {
		t.Fatal("no chain will do")
	}
	return best
}

// prepareLattigo is prepare for Lattigo's N16QP1546H192H32, which takes minutes and 11 GB.
func prepareLattigo(t testing.TB) (run func() outcome, levels int) {
	t.Helper()
	params, err := ckks.NewParametersFromLiteral(bootstrapping.N16QP1546H192H32.SchemeParams)
	must(t, err)
	full, err := bootstrapping.NewParametersFromLiteral(params, bootstrapping.N16QP1546H192H32.BootstrappingParams)
	must(t, err)
	secret := rlwe.NewKeyGenerator(params).GenSecretKeyNew()
	evaluationKeys, _, err := full.GenEvaluationKeys(secret)
	must(t, err)
	evaluator, err := bootstrapping.NewEvaluator(full, evaluationKeys)
	must(t, err)
	t.Logf("log QP %.0f; keys: %d MB", full.BootstrappingParameters.LogQP(), evaluationKeys.BinarySize()/1e6)
	values, encoder, plain := uniform(params.MaxSlots()), ckks.NewEncoder(params), ckks.NewPlaintext(params, 0)
	must(t, encoder.Encode(values, plain))
	return func() outcome {
		ct, err := rlwe.NewEncryptor(params, secret).EncryptNew(plain)
		must(t, err)
		start := time.Now()
		ct, err = evaluator.Bootstrap(ct)
		took, got := time.Since(start), make([]float64, len(values))
		must(t, err)
		must(t, encoder.Decode(rlwe.NewDecryptor(params, secret).DecryptNew(ct), got))
		return outcome{deviation: rms(got, values), took: took}
	}, evaluator.OutputLevel()
}

// measure times the bootstrap that the compiler chooses.
func measure(b *testing.B, logN, period, levels, precision int) {
	b.Helper()
	deviation := math.Exp2(-float64(precision))
	choice, start := choose(b, logN, period, levels, deviation), time.Now()
	literal := choice.Chain.Parameters
	run := prepare(b, literal, period)
	b.Logf("set up in %.1f s; predicted %.2f s; %+v", time.Since(start).Seconds(), choice.Seconds, *literal.Bootstrap)
	best := run()
	for b.Loop() {
		if o := run(); o.took < best.took {
			best = o
		}
	}
	left := literal.Top() - literal.Bootstrap.Reserve
	if !(best.deviation <= deviation) || left < levels {
		b.Fatalf("it keeps %.1f bits and leaves %d levels, not %d and %d", -math.Log2(best.deviation), left, precision, levels)
	}
	b.ReportMetric(best.took.Seconds(), "best-s")
	b.ReportMetric(-math.Log2(best.deviation), "bits")
	b.ReportMetric(float64(left), "levels")
	b.Log(best.stages)
}

// BenchmarkBootstrap measures the chains that a deep network of 14 bits gets in the smaller ring.
func BenchmarkBootstrap(b *testing.B) {
	for _, c := range []struct {
		name           string
		period, levels int
	}{{"full", 16384, 9}, {"quarter", 4096, 9}, {"short", 32, 12}} {
		b.Run(c.name, func(b *testing.B) { measure(b, 15, c.period, c.levels, 14) })
	}
}

// BenchmarkBootstrapBesideLattigo bootstraps 32,768 real values, leaving 9 levels and at least 18 bits.
// Its second half takes turns between the two, and compares their fastest runs.
func BenchmarkBootstrapBesideLattigo(b *testing.B) {
	const logN, period, levels, precision = 16, 32768, 9, 18
	b.Run("hecc", func(b *testing.B) { measure(b, logN, period, levels, precision) })
	b.Run("both", func(b *testing.B) {
		deviation := math.Exp2(-precision)
		ours := prepare(b, choose(b, logN, period, levels, deviation).Chain.Parameters, period)
		theirs, theirLevels := prepareLattigo(b)
		fastest, theirFastest := ours(), outcome{took: time.Hour}
		for b.Loop() {
			if o := theirs(); o.took < theirFastest.took {
				theirFastest = o
			}
			if o := ours(); o.took < fastest.took {
				fastest = o
			}
		}
		if !(max(fastest.deviation, theirFastest.deviation) <= deviation) || theirLevels != levels {
			b.Fatalf("the errors are %g and %g, and Lattigo leaves %d levels", fastest.deviation, theirFastest.deviation, theirLevels)
		}
		b.ReportMetric(fastest.took.Seconds(), "hecc-s")
		b.ReportMetric(-math.Log2(fastest.deviation), "hecc-bits")
		b.ReportMetric(theirFastest.took.Seconds(), "lattigo-s")
		b.ReportMetric(-math.Log2(theirFastest.deviation), "lattigo-bits")
		b.ReportMetric(theirFastest.took.Seconds()/fastest.took.Seconds(), "ratio")
	})
}
