package split

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/runtime/assisted"
	"github.com/hecc/hecc/runtime/assisted/local"
)

// agree checks each value of a program in the enclave against the reference interpreter on the same
// arguments, so that a rounding cannot grow from one operation to the next.
func agree(t *testing.T, p *tensor.Program, inputs [][]float64) {
	t.Helper()
	if err := p.Verify(); err != nil {
		t.Fatal(err)
	}
	packed, err := Pack(t.Context(), p, Rings[0], 0)
	if err != nil {
		t.Fatal(err)
	}
	simulator, err := local.NewSimulator(&packed.Program)
	if err != nil {
		t.Fatal(err)
	}
	seen := map[*tensor.Value][]float64{}
	_, err = simulator.Infer(t.Context(), inputs, nil, func(op int, got []float64) {
		v := p.Values[op]
		var args [][]float64
		scale := 0.0
		for _, arg := range v.Args {
			args = append(args, seen[arg])
			for _, x := range seen[arg] {
				scale = max(scale, math.Abs(x))
			}
		}
		want := tensor.Eval(v, args, 1)
		if index := slices.Index(p.Inputs(), v); index >= 0 {
			want = inputs[index]
		}
		if seen[v] = slices.Clone(got); !slices.EqualFunc(got, want, func(a, b float64) bool { return near(v.Op, a, b, scale) }) {
			t.Fatalf("%+v of %.20v gives\n%.20v, want\n%.20v", packed.Plan.Ops[op], args, got, want)
		}
	})
	if err != nil && !errors.Is(err, assisted.ErrOutOfRange) || len(seen) != len(p.Values) {
		t.Fatalf("after %d of %d values: %v", len(seen), len(p.Values), err)
	}
}

// near allows for rounding, and for the ranges that docs/internals/constant-time.md gives. scale is the largest
// magnitude of an argument.
func near(op tensor.Op, got, want, scale float64) bool {
	if got == want || math.IsNaN(got) && math.IsNaN(want) {
		return true
	}
	floor := 1e-240
	switch op := op.(type) {
	case *tensor.Conv, *tensor.MatMul, *tensor.Affine:
		// The sums go in another order.
		floor = 1 + scale*scale
	case *tensor.Pairwise:
		floor = 1
	case *tensor.Softmax:
		if op.Log {
			floor = 1
		}
	case *tensor.Unary:
		// Package math is less exact than the enclave here.
		if slices.Contains([]string{"sin", "cos", "tan", "acos"}, op.Name) {
			floor = 1
		}
	}
	return math.Abs(got-want) <= 1e-12*max(math.Abs(want), floor) && !math.IsInf(want, 0)
}

func TestEveryOperationAgreesWithTheInterpreter(t *testing.T) {
	for name, add := range operations {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(150) {
				g := newGenerator(seed)
				g.output(add(g))
				agree(t, g.p, g.inputs)
			}
		})
	}
}

// Long programs reuse the arena, overwrite their arguments and alias them.
func TestLongProgramsAgreeWithTheInterpreter(t *testing.T) {
	names := []string{"bounded", "bounded", "arithmetic", "arithmetic", "reshape", "gather", "view", "reduce", "softmax", "matmul"}
	for seed := range uint64(150) {
		g := newGenerator(seed)
		g.reuse = true
		for range 40 {
			if v := operations[names[g.IntN(len(names))]](g); g.IntN(10) == 0 {
				g.output(v)
			}
		}
		agree(t, g.p, g.inputs)
	}
}

func TestAnEmbeddingGoesInBlocks(t *testing.T) {
	for _, sizes := range [][3]int{{512, 128, 9}, {513, 129, 3}, {1030, 300, 2}, {7, 256, 140}} {
		g := newGenerator(1)
		g.output(g.embed(tensor.Shape{sizes[0]}, sizes[1], sizes[2]))
		agree(t, g.p, g.inputs)
	}
}

func TestATableIsNarrowedOnlyIfThatIsExact(t *testing.T) {
	if c := narrowest([]float64{0.5, float64(float32(0.1))}); !slices.Equal(c.Singles, []float32{0.5, 0.1}) || c.Floats != nil {
		t.Errorf("got %+v", c)
	}
	if c := narrowest([]float64{0.5, 0.1}); !slices.Equal(c.Floats, []float64{0.5, 0.1}) || c.Singles != nil {
		t.Errorf("got %+v", c)
	}
}

func TestAGatherKeepsOnlyWhatStridesCannotSay(t *testing.T) {
	for name, c := range map[string]struct {
		shape        tensor.Shape
		index, table []int32
	}{
		"transpose":          {tensor.Shape{3, 2}, []int32{0, 3, 1, 4, 2, 5}, []int32{0}},
		"reversed slice":     {tensor.Shape{2, 1, 2}, []int32{9, 7, 4, 2}, []int32{9}},
		"broadcast":          {tensor.Shape{2, 3}, []int32{4, 4, 4, 5, 5, 5}, []int32{4}},
		"pad":                {tensor.Shape{2, 3}, []int32{-1, 0, 1, -1, 2, 3}, []int32{-1, 0, 1}},
		"pool over channels": {tensor.Shape{2, 2, 2}, []int32{0, 1, 3, 4, 0, 2, 3, 5}, []int32{0, 1, 0, 2}},
		"shuffle":            {tensor.Shape{3}, []int32{2, 0, 1}, []int32{2, 0, 1}},
	} {
		if _, table := factorIndex(c.index, c.shape); !slices.Equal(table, c.table) {
			t.Errorf("%s keeps %v, want %v", name, table, c.table)
		}
	}
}

func TestWhatTheEnclaveCannotEvaluateIsRefused(t *testing.T) {
	for want, op := range map[string]tensor.Op{
		"infinite or NaN": &tensor.Embed{Rows: 1, Table: []float64{math.Inf(-1)}},
		"Chebyshev":       &tensor.Chebyshev{},
	} {
		if _, err := lowerInEnclave(&tensor.Value{Op: op}, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func newGenerator(seed uint64) *generator {
	return &generator{Rand: rand.New(rand.NewPCG(seed, 5)), p: &tensor.Program{}}
}
