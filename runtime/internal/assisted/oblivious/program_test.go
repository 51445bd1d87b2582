package oblivious

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/hecc/hecc/runtime/assisted"
)

func TestRefusesBadPlans(t *testing.T) {
	type op = assisted.Op
	type constants = []assisted.Constant
	for _, c := range []struct {
		sample, want string
		damage       func(o *op, c constants)
	}{
		{"sum", "no such kind", func(o *op, _ constants) { o.Kind = "chebyshev" }},
		{"sum", "arguments is 2, not 1", func(o *op, _ constants) { o.Args = []int{0, 0} }},
		{"sum", "argument 2 does not come before it", func(o *op, _ constants) { o.Args = []int{2} }},
		{"sum", "more than 2147483647 elements", func(o *op, _ constants) { o.Shape = []int{1 << 16, 0, 1 << 16} }},
		{"sum", "does not fold", func(o *op, _ constants) { o.Shape = []int{1, 2, 2} }},
		{"sum", "no reduction has the code 4", func(o *op, _ constants) { o.Ints = []int{4} }},
		{"reshape", "elements is 6, not 5", func(o *op, _ constants) { o.Shape = []int{5} }},
		{"reshape", "its arguments give [1 2 3]", func(o *op, _ constants) { o.Kind = "relu" }},
		{"reshape", "no product 0", func(o *op, _ constants) { o.Kind = "host" }},
		{"reshape", "no input 1", func(o *op, _ constants) { o.Kind, o.Args, o.Index = "input", nil, 1 }},
		{"const", "elements is 1, not 2", func(_ *op, c constants) { c[0] = floats(1) }},
		{"const", "needs constant 9", func(o *op, _ constants) { o.Constants = []int{9} }},
		{"matmul", "do not broadcast", func(o *op, _ constants) { o.Kind = "add" }},
		{"matmul", "do not multiply", func(o *op, _ constants) { o.Args = []int{0, 0} }},
		{"gather", "from index 10 it leaves the 12 elements", func(_ *op, c constants) { c[0] = indices(10, 0, 0) }},
		{"gather", "leave its table", func(_ *op, c constants) { c[0] = indices(0, 0) }},
		{"conv", "do not make 2 groups", func(o *op, _ constants) { o.Ints = []int{2, 1, 1, 1, 1} }},
		{"conv", "does not fit", func(o *op, _ constants) { o.Ints = []int{1, 1, 3, 1, 1} }},
		{"affine", "term 0 is no matrix", func(_ *op, c constants) { c[2] = indices(6, 0, 2) }},
		{"softmax", "along axis 3", func(o *op, _ constants) { o.Ints = []int{3, 0} }},
		{"clip", "its ends are NaN", func(o *op, _ constants) { o.Floats = []float64{math.NaN(), 1} }},
		{"embed", "table of 4 rows", func(o *op, _ constants) { o.Ints = []int{4} }},
		{"embed", "not finite", func(_ *op, c constants) { c[0] = floats(1, 2, 3, 4, 5, math.Inf(-1)) }},
		{"leaves", "path 1 is cut short", func(_ *op, c constants) { c[2] = indices(0, 0, 0, 0, 1, 0) }},
		{"vote", "does not hold the pairs", func(o *op, _ constants) { o.Shape = []int{1, 2, 4} }},
	} {
		b := withSamples()
		at := b.add(samples[c.sample].op, samples[c.sample].constants...)
		c.damage(&b.plan.Ops[at], b.constants)
		if _, err := Compile(&b.plan, b.constants); err == nil || !strings.Contains(err.Error(), c.want) || !strings.HasPrefix(err.Error(), "operation 2 ") {
			t.Errorf("%s: got %v, want %q", c.sample, err, c.want)
		}
	}
}

func TestRefusesBadResultsAndProducts(t *testing.T) {
	for want, damage := range map[string]func(b *builder){
		"0 results for 1 outputs": func(b *builder) { b.plan.Results = nil },
		"no result of shape [1 2": func(b *builder) { b.plan.Results[0] = 2 },
		"no result of shape [7]":  func(b *builder) { b.plan.Spec.Outputs[0].Shape = []int{7} },
		"product 0 takes [1 1 5]": func(b *builder) {
			b.plan.Products = []assisted.Product{{Batch: 1, Groups: 1, Inputs: 5, Outputs: 6}}
			b.apply("host", 0)
		},
	} {
		b := withSamples()
		b.output(0)
		damage(b)
		if _, err := Compile(&b.plan, b.constants); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// damaged returns a copy of a list, with one number changed, dropped or added.
func damaged[T int | int32 | float64](rng *rand.Rand, list []T) []T {
	extreme := []int{math.MaxInt32, math.MinInt32, math.MaxInt, math.MinInt}
	x := T(rng.IntN(9) - 2)
	if rng.IntN(6) == 0 {
		x = T(extreme[rng.IntN(len(extreme))])
	}
	list = slices.Clone(list)
	switch choice := rng.IntN(8); {
	case len(list) == 0 || choice == 0:
		return append(list, x)
	case choice == 1:
		return list[1:]
	}
	list[rng.IntN(len(list))] = x
	return list
}

// Whatever Compile accepts must run without a panic.
func TestDamagedPlansAreRefusedOrRun(t *testing.T) {
	rng, names := rand.New(rand.NewPCG(1, 2)), slices.Sorted(maps.Keys(samples))
	ran, refused := 0, 0
	for i := range 100_000 {
		b, s := withSamples(), samples[names[i%len(names)]]
		op := &b.plan.Ops[b.add(s.op, s.constants...)]
		for range 1 + rng.IntN(2) {
			lists := []*[]int{&op.Args, &op.Shape, &op.Ints, &op.Constants}
			if k := rng.IntN(len(lists) + len(b.constants)); k < len(lists) {
				*lists[k] = damaged(rng, *lists[k])
			} else if c := &b.constants[k-len(lists)]; c.Indices != nil {
				c.Indices = damaged(rng, c.Indices)
			} else {
				c.Floats = damaged(rng, c.Floats)
			}
		}
		p, err := Compile(&b.plan, b.constants)
		if err != nil || p.ArenaBytes() > 1<<20 {
			refused++
			continue
		}
		if _, _, err := p.NewMachine().Run(t.Context(), secrets[2:3], nil, nil); err != nil {
			t.Fatal(err)
		}
		ran++
	}
	if ran < 1000 || refused < 1000 {
		t.Errorf("%d plans ran and %d were refused, so one side is hardly tested", ran, refused)
	}
}
