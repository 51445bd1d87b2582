package runtime

import (
	"math"
	"slices"
	"strings"
	"testing"
)

func bootstrapParameters(logN int, special ...int) ParametersLiteral {
	sizes := []int{34, 28, 28, 28, 32, 36, 35, 35, 39, 41, 39, 33, 32}
	chain := primes(logN, append(sizes, special...)...)
	return ParametersLiteral{
		LogN: logN, Q: chain[:len(sizes)], P: chain[len(sizes):], Special: slices.Repeat([]int{len(special)}, len(sizes)), Scale: 1 << 28,
		Bootstrap: &BootstrapLiteral{
			Periods: []int{256, 64}, Reserve: 2, ToCoefficients: []int{4, 4}, ToSlots: []int{4, 4}, Degree: 54, Ratio: 109, Scale: 1 << 39,
		},
	}
}

func wantRefusal(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("the error is %v, want %q", err, want)
	}
}

func TestSparseSecretKeepsItsBound(t *testing.T) {
	literal := bootstrapParameters(15, 49, 49, 49)
	_, err := NewParameters(literal)
	wantRefusal(t, err, "128-bit security allows 164")
	_, err = NewParameters(bootstrapParameters(16, slices.Repeat([]int{49}, 7)...))
	wantRefusal(t, err, "128-bit security allows 349")

	literal.Special[0] = 2
	params, err := NewParameters(literal)
	must(t, err)
	if got := params.SparseLogQP(); math.Abs(got-(34+2*49)) > 0.01 {
		t.Errorf("the sparse secret's modulus has %g bits", got)
	}
	must(t, params.inner.CheckKey(Key{Kind: ToSparse}.inner()))
	wantRefusal(t, params.inner.CheckKey(Key{Kind: ToSparse, Level: 1}.inner()), "no key")

	// Without bootstrapping nothing has checked the bound.
	literal.Bootstrap = nil
	params, err = NewParameters(literal)
	must(t, err)
	wantRefusal(t, params.inner.CheckKey(Key{Kind: ToSparse}.inner()), "no key")
	if params.SparseLogQP() != 0 || params.BootstrapKeys(64, 3) != nil || params.BootstrapBytes(64) != 0 || literal.Top() != len(literal.Q)-1 {
		t.Error("parameters without bootstrapping describe one")
	}
}

func TestBootstrapParameters(t *testing.T) {
	literal := bootstrapParameters(15, 49, 49)
	params, err := NewParameters(literal)
	must(t, err)
	if literal.Top() != 3 || params.BootstrapKeys(64, 4) != nil || params.BootstrapKeys(32, 3) != nil {
		t.Errorf("the top level is %d, or there are keys for a bootstrap that cannot be", literal.Top())
	}
	kinds := map[KeyKind]bool{}
	for _, key := range params.BootstrapKeys(64, 3) {
		must(t, params.inner.CheckKey(key.inner()))
		kinds[key.Kind] = true
	}
	if len(kinds) != 5 {
		t.Errorf("the kinds of key are %v", kinds)
	}

	shared := params.BootstrapBytes(64)
	literal.Bootstrap.Periods = []int{64, 256}
	params, err = NewParameters(literal)
	must(t, err)
	if alone := params.BootstrapBytes(64); shared <= 0 || shared >= alone {
		t.Errorf("a period takes %d bytes alone, and %d after a longer one", alone, shared)
	}

	literal.Bootstrap.Degree = 7
	_, err = NewParameters(literal)
	wantRefusal(t, err, "bootstrapping: its degree")
}

func TestBootstrapNeedsItsParameters(t *testing.T) {
	s := tiny(t).start(t)
	_, err := s.Evaluate(t.Context(), func(e *Evaluator, in []*Value) []*Value { return []*Value{e.Bootstrap(in[0], 2, 1, 1)} },
		s.weights, s.keys, s.request(t, tinySample), Options{})
	wantRefusal(t, err, "it bootstraps, and the parameters do not")
}
