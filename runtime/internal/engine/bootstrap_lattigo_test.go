package engine_test

import (
	"fmt"
	"math"
	goruntime "runtime"
	"slices"
	"testing"
	"time"

	"github.com/tuneinsight/lattigo/v6/circuits/ckks/bootstrapping"
	"github.com/tuneinsight/lattigo/v6/core/rlwe"
	"github.com/tuneinsight/lattigo/v6/ring"
	"github.com/tuneinsight/lattigo/v6/schemes/ckks"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/internal/engine"
)

// oracle is Lattigo's default bootstrap, under a uniform ternary secret.
type oracle struct {
	testing.TB
	params    ckks.Parameters
	sk        *rlwe.SecretKey
	keys      *bootstrapping.EvaluationKeys
	evaluator *bootstrapping.Evaluator
	logSlots  int
}

func newOracle(t testing.TB, logN, logSlots, levels int) *oracle {
	t.Helper()
	uniform := ring.Ternary{P: 2.0 / 3}
	params, err := ckks.NewParametersFromLiteral(ckks.ParametersLiteral{
		LogN: logN, LogQ: append([]int{55}, slices.Repeat([]int{40}, levels)...), LogP: []int{61}, LogDefaultScale: 40, Xs: uniform,
	})
	check(t, err)
	full, err := bootstrapping.NewParametersFromLiteral(params, bootstrapping.ParametersLiteral{LogN: &logN, LogSlots: &logSlots, Xs: uniform})
	check(t, err)
	o := &oracle{TB: t, params: params, sk: rlwe.NewKeyGenerator(params).GenSecretKeyNew(), logSlots: logSlots}
	o.keys, _, err = full.GenEvaluationKeys(o.sk)
	check(t, err)
	o.evaluator, err = bootstrapping.NewEvaluator(full, o.keys)
	check(t, err)
	return o
}

func (o *oracle) encrypt(values []float64) *rlwe.Ciphertext {
	plain := ckks.NewPlaintext(o.params, 0)
	plain.LogDimensions.Cols = o.logSlots
	check(o, ckks.NewEncoder(o.params).Encode(values, plain))
	ct, err := rlwe.NewEncryptor(o.params, o.sk).EncryptNew(plain)
	check(o, err)
	return ct
}

// bootstrap spoils its argument.
func (o *oracle) bootstrap(ct *rlwe.Ciphertext) *rlwe.Ciphertext {
	out, err := o.evaluator.Bootstrap(ct)
	check(o, err)
	return out
}

func (o *oracle) decrypt(ct *rlwe.Ciphertext) []complex128 {
	slots := make([]complex128, 1<<o.logSlots)
	check(o, ckks.NewEncoder(o.params).Decode(rlwe.NewDecryptor(o.params, o.sk).DecryptNew(ct), slots))
	return slots
}

func TestBootstrapAgreesWithLattigo(t *testing.T) {
	const period = 256
	d := smallDesign(period)
	d.ToCoefficients, d.ToSlots = []int{4, 4}, []int{3, 2, 3}
	r, o := newRig(t, d), newOracle(t, d.logN, 8, 1)
	for kind := range kinds {
		values := sample(kind, period, 1)
		ours, theirs := r.bootstrap(r.encrypt(values), period, d.top, 1), o.decrypt(o.bootstrap(o.encrypt(values)))
		theirError, theirValues := averagedError(theirs, values), make([]float64, period)
		for i, z := range theirs {
			theirValues[i] = real(z)
		}
		t.Logf("%s: our error is 2^%.1f, and Lattigo's 2^%.1f", kind, math.Log2(r.deviation(ours, values)), math.Log2(theirError))
		if apart := r.deviation(ours, theirValues); !(theirError < 0x1p-12 && apart < smallTolerance+theirError) {
			t.Errorf("%s: the results are 2^%.1f apart", kind, math.Log2(apart))
		}
	}
}

// The compiler's designs for 14 bits, with 10, 8 and 12 levels between bootstraps.
var benchmarks = []design{
	{
		logN: 16, base: 36, scale: 30, top: 12, own: []int{37, 40, 39, 39, 43, 45, 43, 32, 31, 31, 31}, special: slices.Repeat([]int{49}, 6),
		BootstrapLiteral: runtime.BootstrapLiteral{
			Periods: []int{16384, 8192, 4096}, Reserve: 2, ToCoefficients: []int{7, 7}, ToSlots: []int{4, 3, 3, 4}, Degree: 54, Ratio: 217, Scale: 0x1p43,
		},
	},
	{
		logN: 15, base: 36, scale: 30, top: 10, own: []int{35, 39, 38, 38, 42, 44, 42, 33, 32, 32}, special: slices.Repeat([]int{49}, 3),
		BootstrapLiteral: runtime.BootstrapLiteral{
			Periods: []int{8192}, Reserve: 2, ToCoefficients: []int{6, 7}, ToSlots: []int{4, 4, 5}, Degree: 54, Ratio: 217, Scale: 0x1p42,
		},
	},
	{
		logN: 15, base: 36, scale: 30, top: 13, own: []int{28, 35, 34, 34, 40, 41, 37, 43}, special: slices.Repeat([]int{49}, 3),
		BootstrapLiteral: runtime.BootstrapLiteral{
			Periods: []int{32}, Reserve: 1, ToCoefficients: []int{5}, ToSlots: []int{5}, Degree: 54, Ratio: 199, Scale: 0x1p38,
		},
	},
}

func BenchmarkBootstrap(b *testing.B) {
	for _, d := range benchmarks {
		b.Run(fmt.Sprintf("logN=%d,top=%d", d.logN, d.top), func(b *testing.B) {
			start := time.Now()
			r := newRig(b, d)
			setUp := time.Since(start)
			var sent, held, matrices int64
			made := map[*engine.Key]bool{}
			for _, key := range r.keys {
				if !made[key] {
					made[key], sent, held = true, sent+r.p.KeyBytes(key.ID()), held+r.p.KeyMemory(key.ID())
				}
			}
			for _, period := range d.Periods {
				matrices += r.b.EncodedBytes(period)
			}
			for i, period := range d.Periods {
				b.Run(fmt.Sprintf("period=%d/level=%d", period, d.top), func(b *testing.B) {
					r.measure(b, period, d.top)
					if i == 0 {
						b.Logf("log QP %.0f; %d keys, %d MB sent and %d MB held; matrices %d MB; set up in %.1f s",
							r.p.LogQP(), len(made), sent/1e6, held/1e6, matrices/1e6, setUp.Seconds())
					}
				})
			}
			b.Run(fmt.Sprintf("period=%d/level=%d", d.Periods[0], d.Reserve+1), func(b *testing.B) { r.measure(b, d.Periods[0], d.Reserve+1) })
		})
	}
}

func (r *rig) measure(b *testing.B, period, level int) {
	precision := map[string]float64{}
	for _, kind := range []string{"uniform", "ones"} {
		values := sample(kind, period, 1)
		out := r.bootstrap(r.encrypt(values), period, level, 1)
		precision[kind] = -math.Log2(r.deviation(out, values))
		r.e.Release(out)
	}
	ct, stages := r.encrypt(sample("relu", period, 1)), map[string]time.Duration{}
	for b.Loop() {
		out, err := r.e.Bootstrap(b.Context(), r.b, ct, period, level, 1, func(stage string, took time.Duration) { stages[stage[:5]] += took })
		check(b, err)
		r.e.Release(out)
	}
	for stage, took := range stages {
		b.ReportMetric(took.Seconds()*1e3/float64(b.N), stage+"-ms")
	}
	for kind, bits := range precision {
		b.ReportMetric(bits, kind+"-bits")
	}
}

// At log N 16 this takes 13 GB.
func BenchmarkLattigoBootstrap(b *testing.B) {
	for _, d := range benchmarks[:2] {
		b.Run(fmt.Sprintf("logN=%d", d.logN), func(b *testing.B) {
			period, start := d.Periods[0], time.Now()
			o := newOracle(b, d.logN, int(math.Log2(float64(period))), d.top-d.Reserve)
			setUp := time.Since(start)
			var memory goruntime.MemStats
			goruntime.GC()
			goruntime.ReadMemStats(&memory)
			b.Logf("log QP %.0f; keys %d MB; heap %d MB; set up in %.1f s",
				o.evaluator.BootstrappingParameters.LogQP(), o.keys.BinarySize()/1e6, memory.HeapAlloc/1e6, setUp.Seconds())
			values := sample("uniform", period, 1)
			ct := o.encrypt(values)
			var out *rlwe.Ciphertext
			for b.Loop() {
				out = o.bootstrap(ct.CopyNew())
			}
			b.ReportMetric(-math.Log2(averagedError(o.decrypt(out), values)), "uniform-bits")
		})
	}
}
