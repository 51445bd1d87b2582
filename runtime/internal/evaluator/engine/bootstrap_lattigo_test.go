package engine_test

import (
	"math"
	"slices"
	"testing"

	"github.com/tuneinsight/lattigo/v6/circuits/ckks/bootstrapping"
	"github.com/tuneinsight/lattigo/v6/core/rlwe"
	"github.com/tuneinsight/lattigo/v6/ring"
	"github.com/tuneinsight/lattigo/v6/schemes/ckks"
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
