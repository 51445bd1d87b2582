package plan

import (
	"context"
	"errors"
	"testing"

	"github.com/hecc/hecc/internal/polltest"
	"github.com/hecc/hecc/passes/internal/cost"
	"github.com/hecc/hecc/passes/internal/parameters"
)

// invertedResiduals outlines a network like MobileNetV2: each block has three maps and two guarded series.
func invertedResiduals(blocks int) []cost.Op {
	const period = 1 << 15
	ops := []cost.Op{{Kind: cost.Input, Count: 5, Period: period, Gain: 1, Range: 1}}
	add := func(op cost.Op, args ...int) int {
		op.Args, op.Period, op.Range = args, period, 1
		if !op.Fuse {
			op.Gain = 2
		}
		ops = append(ops, op)
		return len(ops) - 1
	}
	linear := func(x, count int) int {
		steps := cost.Steps{Width: period, Diagonals: 60 * count, Rotated: count, Babies: 8 * count, Giants: 6 * count, Keys: 10, Inputs: ops[x].Count}
		return add(cost.Op{Kind: cost.Linear, Count: count, Depth: 1, Steps: steps}, x)
	}
	series := func(x, depth int) int {
		add(cost.Op{Kind: cost.Series, Count: ops[x].Count, Depth: depth, Products: 8, Terms: 16, Fuse: true, ResultLevel: 1}, x)
		return add(cost.Op{Kind: cost.Series, Count: ops[x].Count, Depth: depth, Products: 20, Terms: 64, SquareGain: 4}, x)
	}
	x := linear(0, 6)
	for b := range blocks {
		count := 1 + 6*(blocks-b)/blocks
		y := linear(series(linear(series(linear(x, 6*count), 6+b%2), 6*count), 7-b%3), count)
		if ops[x].Count == count {
			y = add(cost.Op{Kind: cost.Sum, Count: count}, x, y)
		}
		x = y
	}
	ops[linear(x, 1)].IsResult = true
	return ops
}

func BenchmarkChoose(b *testing.B) {
	ops := invertedResiduals(30)
	b.ReportAllocs()
	for b.Loop() {
		for logN := MinBootstrapLogN; logN <= 16; logN++ {
			chosen, _, err := Choose(b.Context(), ops, logN, 0.00125)
			if err != nil || chosen == nil && logN == 16 {
				b.Fatal(chosen, err)
			}
		}
	}
}

func TestAnInterruptEndsTheSearchWithinAnOperation(t *testing.T) {
	ops := invertedResiduals(2)
	counter := polltest.CancelAt(t.Context(), 0)
	if chosen, _, err := Choose(counter, ops, 16, 0.00125); err != nil || chosen.Bootstraps() == 0 {
		t.Fatal(chosen, err)
	}
	if counter.Polls() < maxReserve*len(ops) {
		t.Fatalf("only %d polls for %d operations", counter.Polls(), len(ops))
	}
	for at := 1; at < counter.Polls(); at *= 8 {
		ctx := polltest.CancelAt(t.Context(), at)
		if _, _, err := Choose(ctx, ops, 16, 0.00125); !errors.Is(err, context.Canceled) || ctx.Polls() != at {
			t.Errorf("interrupted at poll %d, it gives %v at poll %d", at, err, ctx.Polls())
		}
	}
}

// The driver relies on this to leave bootstraps untried.
func TestNoBootstrapIsCheaperThanTheLeast(t *testing.T) {
	for logN := MinBootstrapLogN; logN <= 16; logN++ {
		// One slot, with hardly any precision, is raised by one level.
		ops := []cost.Op{{Kind: cost.Input, Count: 1, Period: 1, Level: 1}, {Kind: cost.Bootstrap, Args: []int{0}, Count: 1, Period: 1, Level: 2}}
		choice, _, err := parameters.NewChooser(logN).Choose(t.Context(), ops, 1)
		if err != nil || choice == nil {
			t.Fatal(choice, err)
		}
		t.Log(choice.Seconds, choice.Price, cost.LeastBootstrap(logN))
		if least := cost.LeastBootstrap(logN); choice.Seconds < least {
			t.Errorf("log N %d: a bootstrap takes %g s, under the least of %g", logN, choice.Seconds, least)
		}
	}
}
