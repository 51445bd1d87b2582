package engine_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/internal/evaluator/engine"
)

// design describes parameters that bootstrap, with the primes by their bit lengths.
type design struct {
	logN, base, scale, top int
	own, special           []int
	runtime.BootstrapLiteral
}

// smallDesign keeps about 17 bits in an insecure ring.
func smallDesign(periods ...int) design {
	return design{
		logN: 10, base: 38, scale: 30, top: 5, own: []int{36, 39, 38, 38, 42, 44, 42, 33, 33, 32}, special: []int{49, 49, 49},
		BootstrapLiteral: runtime.BootstrapLiteral{
			Periods: periods, Reserve: 2, ToCoefficients: []int{4, 5}, ToSlots: []int{3, 3, 3}, Degree: 54, Ratio: 600, Scale: 0x1p42,
		},
	}
}

func (d design) literal() runtime.ParametersLiteral {
	q := slices.Concat([]int{d.base}, slices.Repeat([]int{d.scale}, d.top), d.own)
	primes := engine.PrimesUnder(d.logN, slices.Concat(q, d.special))
	l := runtime.ParametersLiteral{
		LogN: d.logN, Q: primes[:len(q)], P: primes[len(q):], Scale: math.Ldexp(1, d.scale), Bootstrap: &d.BootstrapLiteral,
	}
	for level := range q {
		l.Special = append(l.Special, len(d.special))
		if level <= d.Reserve {
			l.Special[level] = 1
		}
	}
	return l
}

func (d design) params(t testing.TB) *engine.Params {
	t.Helper()
	l := d.literal()
	p, err := engine.NewParams(l.LogN, l.Q, l.P, l.Special, l.Scale)
	check(t, err)
	return p
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// rig bootstraps under one secret. As a KeySource it has the listed keys alone, and records their use.
type rig struct {
	testing.TB
	design
	p     *engine.Params
	sk    *engine.SecretKey
	b     *engine.Bootstrapper
	e     *engine.Evaluator
	keys  map[engine.KeyID]*engine.Key
	asked map[engine.KeyID]bool
}

func newRig(t testing.TB, d design) *rig {
	t.Helper()
	r := &rig{TB: t, design: d, p: d.params(t), keys: map[engine.KeyID]*engine.Key{}, asked: map[engine.KeyID]bool{}}
	r.sk, r.e = engine.NewSecretKey(r.p, [32]byte{7}), engine.NewEvaluator(r.p, r, 1)
	b, err := engine.NewBootstrapper(r.p, engine.BootstrapSpec(d.BootstrapLiteral))
	check(t, err)
	r.b, err = b.EncodeExcept(t.Context(), nil, 0, 1)
	check(t, err)
	var ids []engine.KeyID
	for _, period := range d.Periods {
		ids = append(ids, b.Keys(period)...)
	}
	// The highest key of a kind serves the lower levels with as many special primes.
	slices.SortFunc(ids, func(a, b engine.KeyID) int { return b.Level - a.Level })
	special, made := d.literal().Special, map[engine.KeyID]*engine.Key{}
	for _, id := range ids {
		shape := id
		if shape.Level = special[id.Level]; made[shape] == nil {
			made[shape] = engine.GenerateKey(r.p, r.sk, id)
		}
		r.keys[id] = made[shape]
	}
	return r
}

func (r *rig) Key(id engine.KeyID) (*engine.Key, error) {
	if r.asked[id] = true; r.keys[id] == nil {
		return nil, fmt.Errorf("the key %+v is not listed", id)
	}
	return r.keys[id], nil
}

func (r *rig) encrypt(values []float64) *engine.Ciphertext {
	return engine.Encrypt(r.p, r.sk, values, r.Reserve)
}

func (r *rig) bootstrap(ct *engine.Ciphertext, period, level int, bound float64) *engine.Ciphertext {
	r.Helper()
	out, err := r.e.Bootstrap(r.Context(), r.b, ct, period, level, bound, nil)
	check(r, err)
	if out.Level() != level {
		r.Fatalf("the result is at level %d, want %d", out.Level(), level)
	}
	return out
}

// deviation returns the RMS error of a ciphertext's real parts, averaged over the repeats of want.
func (r *rig) deviation(ct *engine.Ciphertext, want []float64) float64 {
	return averagedError(engine.Decrypt(r.p, r.sk, ct), want)
}

func averagedError(slots []complex128, want []float64) float64 {
	sum := 0.0
	for i, w := range want {
		mean := 0.0
		for s := i; s < len(slots); s += len(want) {
			mean += (real(slots[s]) - w) * float64(len(want)) / float64(len(slots))
		}
		sum += mean * mean
	}
	return math.Sqrt(sum / float64(len(want)))
}

// kinds of data, each within [-1, 1].
var kinds = map[string]func(*rand.Rand) float64{
	"uniform":  func(r *rand.Rand) float64 { return 2*r.Float64() - 1 },
	"relu":     func(r *rand.Rand) float64 { return min(max(r.NormFloat64()/8, 0), 1) },
	"ones":     func(*rand.Rand) float64 { return 1 },
	"negative": func(r *rand.Rand) float64 { return -0.5 - r.Float64()/2 },
}

func sample(kind string, period int, bound float64) []float64 {
	values, random := make([]float64, period), rand.New(rand.NewPCG(uint64(period), 3))
	for i := range values {
		values[i] = bound * kinds[kind](random)
	}
	return values
}
