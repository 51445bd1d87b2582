package pack

import (
	"context"
	"math"
	"slices"
	"testing"

	"github.com/hecc/hecc/internal/polltest"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/cost"
	"github.com/hecc/hecc/passes/internal/sparse"
	"github.com/hecc/hecc/runtime/stencil"
)

const side = 2048

// lowerDense lowers a map of 4 million entries, in one block, which reads half its argument twice.
func lowerDense(ctx context.Context) *lowering {
	vector := func() *node {
		return &node{value: &tensor.Value{Shape: tensor.Shape{side}}, scale: slices.Repeat([]float64{1}, side), shift: make([]float64, side)}
	}
	index := make([]int32, side)
	for e := range index {
		index[e] = int32(e / 2)
	}
	all := stencil.Side{Keys: make([]int64, side)}
	ones := sparse.FromStencil(&stencil.Matrix{Rows: all, Columns: all, Taps: stencil.Side{Keys: []int64{0}}, Weights: []float64{1}})
	n := vector()
	n.terms, n.bias = []term{{ones, view{node: vector(), index: index}}}, make([]float64, side)
	// Short ciphertexts make for many diagonals.
	l := newLayout(rowMajor(tensor.Shape{side}, 0), 1, 1, 32)
	return newLowering(ctx, n, l, func(*node) *layout { return l }, math.MaxInt32)
}

func TestAnInterruptEndsTheWorkOnOneMap(t *testing.T) {
	stages := []string{"census", "split", "fill"}
	// lower returns the number of polls before each stage that it begins, and then that of all.
	lower := func(ctx *polltest.Context) (polls []int) {
		var l *lowering
		for _, stage := range []func(){
			func() { l = lowerDense(ctx) },
			func() { l.chooseSteps(fineStrides, func(s cost.Steps) float64 { return float64(s.Babies + s.Giants) }) },
			func() { l.fill() },
		} {
			if ctx.Context.Err() == nil {
				polls = append(polls, ctx.Polls())
				stage()
			}
		}
		return append(polls, ctx.Polls())
	}
	starts := lower(polltest.CancelAt(t.Context(), 0))
	for i, stage := range stages {
		if polls := starts[i+1] - starts[i]; polls < 8 {
			t.Fatalf("the %s polls %d times", stage, polls)
		}
		at := (starts[i] + starts[i+1]) / 2
		if polls := lower(polltest.CancelAt(t.Context(), at)); polls[len(polls)-1] != at {
			t.Errorf("interrupted at poll %d, the %s went on to poll %d", at, stage, polls[len(polls)-1])
		}
	}
}
