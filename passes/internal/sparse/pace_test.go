package sparse

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/hecc/hecc/internal/polltest"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/runtime/stencil"
)

func allOnes(side int) *tensor.Sparse {
	all := stencil.Side{Keys: make([]int64, side)}
	return FromStencil(&stencil.Matrix{Rows: all, Columns: all, Taps: stencil.Side{Keys: []int64{0}}, Weights: []float64{1}})
}

func TestAnInterruptEndsAProduct(t *testing.T) {
	ctx, m := polltest.CancelAt(t.Context(), 2), allOnes(256)
	if _, err := MultiplyContext(ctx, m, m); !errors.Is(err, context.Canceled) || ctx.Polls() != 2 {
		t.Errorf("got %v after %d polls", err, ctx.Polls())
	}
}

func TestAHugeStencilMeetsAVectorInParts(t *testing.T) {
	const side = 1 << 14
	m, x, sums := allOnes(side), slices.Repeat([]float64{1}, side), make([]float64, side)
	if err := MulAdd(t.Context(), m, sums, x); err != nil || slices.Min(sums) != side || slices.Max(sums) != side {
		t.Errorf("the sums lie from %v to %v: %v", slices.Min(sums), slices.Max(sums), err)
	}
	clear(sums)
	if err := MulAdd(polltest.CancelAt(t.Context(), 2), m, sums, x); !errors.Is(err, context.Canceled) || sums[0] != side || sums[side-1] != 0 {
		t.Errorf("after an interrupt the first sum is %v and the last %v: %v", sums[0], sums[side-1], err)
	}
}
