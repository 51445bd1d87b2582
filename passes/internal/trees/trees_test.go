package trees

import (
	"context"
	"errors"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hecc/hecc/internal/polltest"
	"github.com/hecc/hecc/ir"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/runtime/coding"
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
		var further []float64
		if random.IntN(8) == 0 {
			further = []float64{math.Abs(op.Threshold[k])*1.01 + 1}
		}
		op.Further, op.Missing = append(op.Further, further), append(op.Missing, random.IntN(2) == 0)
		grow(tensor.Path{Base: path.Base, Plus: append(slices.Clone(path.Plus), k), Minus: path.Minus}, depth+1)
		grow(tensor.Path{Base: path.Base + 1, Plus: path.Plus, Minus: append(slices.Clone(path.Minus), k)}, depth+1)
	}
	for range trees {
		grow(tensor.Path{}, 0)
	}
	p, gaps := &tensor.Program{}, &coding.Admitted{Rules: []coding.Rule{{Missing: true}}}
	a, b := p.Add(&tensor.Input{Name: "a", Admits: gaps}, tensor.Shape{3}, nil), p.Add(&tensor.Input{Name: "b", Admits: gaps}, tensor.Shape{1, 2}, nil)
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
	// These have lanes or a tensor for each digit, and are routed or not.
	for i, trees := range []int{1, 2, 3, 4, 9, 24, 90, 91, 400, 1400} {
		p := randomTrees(random, 32<<(trees%2), trees, levels)
		r, err := Run(t.Context(), p, 1+i%3*8, nil)
		if err != nil {
			t.Fatal(err)
		}
		pick := func() float64 { return append(levels, math.NaN())[random.IntN(len(levels)+1)] }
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

// Without routing, nearly every distance between a cell and a leaf would be a diagonal of its own.
func TestRoutingKeepsTheDiagonalsFew(t *testing.T) {
	p := randomTrees(rand.New(rand.NewPCG(3, 3)), 32, 1500, []float64{0, 1})
	r, err := Run(t.Context(), p, 1, nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, v := range r.Program.Values {
		op, isMap := v.Op.(*tensor.Affine)
		if !isMap {
			continue
		}
		distances, period := map[int]bool{}, 1<<bits.Len(uint(op.Terms[0].Columns-1))
		for row := range v.Shape.Size() {
			columns, _ := op.Terms[0].Row(row)
			for _, column := range columns {
				distances[(int(column)-row)&(period-1)] = true
			}
		}
		if len(distances) > 400 {
			t.Errorf("a map of %d rows has %d diagonals", v.Shape.Size(), len(distances))
		}
	}
}

func TestAnInterruptEndsOneLargeEnsemble(t *testing.T) {
	p := randomTrees(rand.New(rand.NewPCG(1, 1)), 32, 20, []float64{0, 1})
	if _, err := Run(polltest.CancelAt(t.Context(), 4), p, 1<<14, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("an interrupt between digits gives %v", err)
	}
}
