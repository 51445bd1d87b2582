package trees

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/hecc/hecc/internal/polltest"
	"github.com/hecc/hecc/ir"
	"github.com/hecc/hecc/ir/tensor"
)

func TestZeroTestIsExactOnWholeNumbers(t *testing.T) {
	for _, most := range []int{1, 2, 7, 32, 64, 255} {
		series := zeroTest(most)
		for count := range most + 1 {
			if got := series.Eval(2*float64(count)/float64(most) - 1); math.Abs(got-float64(max(1-count, 0))) > 1e-10 {
				t.Errorf("%d of %d gives %v", count, most, got)
			}
		}
	}
}

// randomTrees returns a program of two inputs whose output is the leaves reached.
func randomTrees(random *rand.Rand, width, trees int, levels []float64) *tensor.Program {
	op := &tensor.Leaves{Width: width, Depth: 4}
	var grow func(path tensor.Path, depth int)
	grow = func(path tensor.Path, depth int) {
		if depth == op.Depth || random.IntN(5) == 0 {
			op.Paths = append(op.Paths, path)
			return
		}
		k := int32(len(op.Element))
		op.Element, op.Threshold = append(op.Element, random.Int32N(5)), append(op.Threshold, levels[random.IntN(len(levels))])
		grow(tensor.Path{Base: path.Base, Plus: append(slices.Clone(path.Plus), k), Minus: path.Minus}, depth+1)
		grow(tensor.Path{Base: path.Base + 1, Plus: path.Plus, Minus: append(slices.Clone(path.Minus), k)}, depth+1)
	}
	for range trees {
		grow(tensor.Path{}, 0)
	}
	p := &tensor.Program{}
	a, b := p.Add(&tensor.Input{Name: "a"}, tensor.Shape{3}, nil), p.Add(&tensor.Input{Name: "b"}, tensor.Shape{1, 2}, nil)
	p.Outputs = []tensor.Output{{Value: p.Add(op, tensor.Shape{len(op.Paths)}, ir.Origin{{Name: "forest"}}, b, a)}}
	return p
}

func TestPolynomialsFindTheSameLeaves(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	// A number and its negative differ in nearly every bit, which gives the greatest counts.
	levels := []float64{0, 1e-45, 0.1, math.Nextafter(0.1, 1), 1, 1 + 1.0/(1<<23), 1 - 1.0/(1<<24), 3e38}
	for _, x := range slices.Clone(levels) {
		levels = append(levels, -x)
	}
	for trees := 1; trees <= 24; trees++ {
		p := randomTrees(random, 32<<(trees%2), trees, levels)
		r, err := Run(t.Context(), p)
		if err != nil {
			t.Fatal(err)
		}
		pick := func() float64 { return levels[random.IntN(len(levels))] }
		for range 10 {
			sample := [][]float64{{pick(), pick(), pick()}, {pick(), pick()}}
			want, _ := p.Run(sample)
			got, err := r.Program.Run(sample)
			if err != nil || !slices.EqualFunc(got[0], want[0], func(a, b float64) bool { return math.Abs(a-b) < 1e-9 }) {
				t.Fatalf("%d trees on %v: got %v, %v, want %v", trees, sample, got, err, want)
			}
		}
	}
}

func TestAnInputCannotBeBothBitsAndANumber(t *testing.T) {
	p := randomTrees(rand.New(rand.NewPCG(2, 2)), 32, 2, []float64{1})
	a := p.Inputs()[0]
	p.Outputs = append(p.Outputs, tensor.Output{Value: p.Add(&tensor.Binary{Name: "mul"}, a.Shape, ir.Origin{{Name: "square"}}, a, a)})
	if _, err := Run(t.Context(), p); err == nil || !strings.Contains(err.Error(), `computes on input "a"`) {
		t.Errorf("got %v", err)
	}
}

func TestAnInterruptEndsOneLargeEnsemble(t *testing.T) {
	p := randomTrees(rand.New(rand.NewPCG(1, 1)), 32, 20, []float64{0, 1})
	comparisons := len(p.Outputs[0].Value.Op.(*tensor.Leaves).Element)
	if _, err := Run(polltest.CancelAt(t.Context(), comparisons), p); !errors.Is(err, context.Canceled) {
		t.Errorf("an interrupt at poll %d gives %v", comparisons, err)
	}
}
