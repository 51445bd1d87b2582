package oblivious

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/hecc/hecc/runtime/assisted"
)

func TestFaults(t *testing.T) {
	// hidden compares a result, which turns a NaN into an innocent 0.
	hidden := func(b *builder, op int) { b.output(b.apply("less", op, b.constant(0))) }
	embed := func(b *builder, x int) {
		hidden(b, b.add(assisted.Op{Kind: "embed", Args: []int{x}, Shape: []int{1, 1}, Ints: []int{3}}, floats(4, 5, 6)))
	}
	for name, c := range map[string]struct {
		build     func(b *builder, x int)
		good, bad []float64
	}{
		"output":  {func(b *builder, x int) { b.output(b.apply("log", x)) }, []float64{1e-300}, []float64{0, -1, math.Inf(1)}},
		"integer": {func(b *builder, x int) { b.output(x).Integer = true }, []float64{-7.2, 1e300}, []float64{0.3, math.NaN()}},
		"names": {func(b *builder, x int) {
			y := b.output(x)
			y.Integer, y.Names = true, []string{"a", "b"}
		}, []float64{-0.1, 1.1}, []float64{-1, 2}},
		"lookup": {func(b *builder, x int) {
			hidden(b, b.add(assisted.Op{Kind: "lookup", Args: []int{x}, Shape: []int{1}}, floats(4, 5)))
		}, []float64{0, 1.9}, []float64{-0.5, 2, math.NaN()}},
		"embed":     {embed, []float64{-3, 0, 2}, []float64{-4, 3, 0.5, -1e-20, math.NaN(), math.Inf(1)}},
		"angle":     {func(b *builder, x int) { hidden(b, b.apply("cos", x)) }, []float64{-1e9}, []float64{-2e9}},
		"remainder": {func(b *builder, x int) { hidden(b, b.apply("mod", x, b.constant(3))) }, []float64{1 << 63}, []float64{1e21}},
	} {
		b := new(builder)
		c.build(b, b.input(1))
		m := b.compile(t).NewMachine()
		// The good numbers come last, to show that a fault does not outlive its sample.
		for i, x := range slices.Concat(c.bad, c.good) {
			if _, fault, err := m.Run(t.Context(), [][]float64{{x}}, nil, nil); err != nil || fault > 1 || (fault == 1) != (i < len(c.bad)) {
				t.Errorf("%s of %v: fault %d, error %v", name, x, fault, err)
			}
		}
	}
}

func TestRoundingAnOutputChangesNothingElse(t *testing.T) {
	b := new(builder)
	x, c := b.input(2), b.constant(0.875)
	for _, op := range []int{x, c} {
		b.output(op).Integer = true
		b.output(op)
	}
	input := []float64{-0.125, 3.125}
	got, _, err := b.compile(t).NewMachine().Run(t.Context(), [][]float64{input}, nil, nil)
	if want := [][]float64{{0, 3}, {-0.125, 3.125}, {1}, {0.875}}; err != nil || !slices.EqualFunc(got, want, slices.Equal) || math.Signbit(got[0][0]) {
		t.Errorf("got %v and %v, want %v", got, err, want)
	}
	if input[0] != -0.125 || b.constants[0].Floats[0] != 0.875 {
		t.Errorf("the input is now %v, and the constant %v", input, b.constants[0].Floats)
	}
}

// residual returns blocks of a product, a bias, a ReLU and a sum.
func residual(blocks, channels, plane int) *builder {
	b := new(builder)
	b.plan.Products = []assisted.Product{{Batch: plane, Groups: 1, Inputs: channels, Outputs: channels}}
	x := b.input(channels, plane)
	bias := b.add(assisted.Op{Kind: "const", Shape: []int{channels, 1}}, floats(slices.Repeat([]float64{1}, channels)...))
	for range blocks {
		x = b.apply("add", b.apply("relu", b.apply("reshape", b.apply("add", b.apply("host", x), bias))), x)
	}
	b.output(x)
	return b
}

func negate(_ int, dst, x []float64) error {
	for i := range dst {
		dst[i] = -x[len(x)-1-i]
	}
	return nil
}

func TestResidualBlocksShareTwoBuffers(t *testing.T) {
	b := residual(2, 2, 4)
	p := b.compile(t)
	if got := p.ArenaBytes(); got != 2*8*8 {
		t.Errorf("the arena has %d bytes", got)
	}
	m, observed := p.NewMachine(), 0
	got, _, err := m.Run(t.Context(), [][]float64{{-2, -1, 0, 1, 2, 3, 4, 5}}, negate, func(op int, elements []float64) {
		if op != observed || len(elements) != size(b.plan.Ops[op].Shape) {
			t.Errorf("in the place of operation %d came %d, with %d elements", observed, op, len(elements))
		}
		observed++
	})
	if want := []float64{-2, -1, 0, 1, 2, 5, 8, 11}; err != nil || !slices.Equal(got[0], want) || observed != len(b.plan.Ops) {
		t.Errorf("got %v and %v after %d operations, want %v", got, err, observed, want)
	}
	if m.Wipe(); slices.ContainsFunc(m.arena, func(x float64) bool { return x != 0 }) || got[0][7] != 0 {
		t.Errorf("after Wipe the arena holds %v", m.arena)
	}
}

func TestRunReturnsErrors(t *testing.T) {
	m, inputs := residual(1, 1, 2).compile(t).NewMachine(), [][]float64{{1, 2}}
	broken := errors.New("broken")
	if _, _, err := m.Run(t.Context(), inputs, func(int, []float64, []float64) error { return broken }, nil); !errors.Is(err, broken) {
		t.Errorf("with a broken host: %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if _, _, err := m.Run(ctx, inputs, negate, func(int, []float64) { cancel() }); !errors.Is(err, context.Canceled) {
		t.Errorf("with a context that ends: %v", err)
	}
	for want, inputs := range map[string][][]float64{"the number of inputs is 0": nil, `"x" has 3 elements`: {{1, 2, 3}}} {
		if _, _, err := m.Run(t.Context(), inputs, negate, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestRunAllocatesNothing(t *testing.T) {
	b := withSamples()
	for s := range maps.Values(samples) {
		b.output(b.add(s.op, s.constants...))
	}
	b.output(b.apply("pow", b.apply("erf", 0), 0))
	m, ctx := b.compile(t).NewMachine(), t.Context()
	if n := testing.AllocsPerRun(10, func() { _, _, _ = m.Run(ctx, secrets[:1], nil, nil) }); n != 0 {
		t.Errorf("a run allocates %v times", n)
	}
}

func BenchmarkRun(b *testing.B) {
	one := func(from []int, op assisted.Op, constants ...assisted.Constant) *builder {
		plan := new(builder)
		op.Args = append(op.Args, plan.input(from...))
		plan.add(op, constants...)
		return plan
	}
	hidden, scores := []int{128, 3072}, []int{12, 128, 128}
	plans := map[string]*builder{
		"residual":  residual(8, 64, 1024),
		"erf":       one(hidden, assisted.Op{Kind: "erf", Shape: hidden}),
		"tanh":      one(hidden, assisted.Op{Kind: "tanh", Shape: hidden}),
		"softmax":   one(scores, assisted.Op{Kind: "softmax", Shape: scores, Ints: []int{2, 0}}),
		"matmul":    one(scores, assisted.Op{Kind: "matmul", Args: []int{0}, Shape: scores}),
		"transpose": one(scores, assisted.Op{Kind: "gather", Shape: scores, Ints: []int{128 * 128, 1, 128, 0, 0, 0}}, indices(0)),
		"embed":     one([]int{128}, assisted.Op{Kind: "embed", Shape: []int{128, 768}, Ints: []int{30522}}, assisted.Constant{Singles: slices.Repeat([]float32{1}, 30522*768)}),
	}
	for _, name := range slices.Sorted(maps.Keys(plans)) {
		b.Run(name, func(b *testing.B) {
			m, inputs := plans[name].compile(b).NewMachine(), [][]float64{slices.Repeat([]float64{1}, size(plans[name].plan.Ops[0].Shape))}
			for b.Loop() {
				if _, _, err := m.Run(b.Context(), inputs, func(int, []float64, []float64) error { return nil }, nil); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
