package oblivious

import (
	"context"
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/hecc/hecc/runtime/assisted"
	"github.com/hecc/hecc/runtime/internal/assisted/steptest"
)

// secrets lead each function to each of its cases. A branch on any of them shows against the first row.
var secrets = [][]float64{
	{0.25, 0.25, 0.25, 0.25, 0.25, 0.25},
	{0, math.Copysign(0, -1), 0, math.NaN(), math.Inf(1), math.Inf(-1)},
	{2, -3, 0.5, -1e300, 5e-324, 1},
	{-750, 1e10, -1, 30, 1e-30, -0.9},
}

func sameForAllSecrets(t *testing.T, b *builder, secrets [][]float64) {
	t.Helper()
	m, inputs, ctx := b.compile(t).NewMachine(), [][]float64{make([]float64, len(secrets[0]))}, context.Background()
	steptest.Same(t, steptest.Subject{
		Secrets: len(secrets),
		Prepare: func(i int) { copy(inputs[0], secrets[i]) },
		Run: func() {
			if _, _, err := m.Run(ctx, inputs, nil, nil); err != nil {
				t.Error(err)
			}
		},
	})
}

func TestNothingDependsOnSecrets(t *testing.T) {
	t.Run("unary", func(t *testing.T) {
		b := withSamples()
		for _, name := range slices.Sorted(maps.Keys(unaryFunctions)) {
			b.apply(name, 0)
		}
		sameForAllSecrets(t, b, secrets)
	})
	t.Run("binary", func(t *testing.T) {
		b := withSamples()
		rotated := b.add(assisted.Op{Kind: "gather", Args: []int{0}, Shape: sampleShape, Ints: []int{0, 0, 0, 0, 3, 1}}, indices(1, 2, 3, 4, 5, 0))
		for _, name := range slices.Sorted(maps.Keys(binaryFunctions)) {
			b.apply(name, 0, rotated)
		}
		b.apply("pow", 0, b.constant(2))
		b.apply("pow", 0, b.constant(3))
		sameForAllSecrets(t, b, secrets)
	})
	t.Run("other kinds, and outputs", func(t *testing.T) {
		b := withSamples()
		for _, name := range slices.Sorted(maps.Keys(samples)) {
			b.add(samples[name].op, samples[name].constants...)
		}
		b.output(0)
		label := b.output(0)
		label.Integer, label.Names = true, []string{"no", "yes"}
		sameForAllSecrets(t, b, secrets)
	})
	t.Run("couple", func(t *testing.T) {
		b := new(builder)
		b.add(assisted.Op{Kind: "pairwise", Args: []int{b.input(1)}, Shape: []int{2}, Ints: []int{ruleCouple}})
		// libsvm stops at once on the first, and later on the second.
		sameForAllSecrets(t, b, [][]float64{{0.5}, {1.5}})
	})
}

// The tests of secrets and of bad plans go by the samples, so a new kind needs one.
func TestEveryKindHasASample(t *testing.T) {
	covered := map[string]bool{"input": true, "host": true}
	for _, s := range samples {
		covered[s.op.Kind] = true
	}
	for word := range kinds {
		if !covered[word] {
			t.Errorf("no sample is a %q", word)
		}
	}
}
