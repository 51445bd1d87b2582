package passes

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/hecc/hecc/internal/polltest"
	"github.com/hecc/hecc/passes/internal/schedule"
)

// progressOf returns the passes that a compile begins, in order.
func progressOf(t *testing.T, b *builder, options Options) (begun []string, err error) {
	options.Progress = func(pass string) { begun = append(begun, pass) }
	_, err = Run(t.Context(), b.program, options)
	return begun, err
}

func TestPassesRunInTheOrderOfTheirNames(t *testing.T) {
	t.Parallel()
	for _, mode := range []Mode{FHE, Assisted} {
		b := newBuilder(7)
		mlp(b, "tanh", 1, 5)
		options := optionsFor(b)
		options.Mode = mode
		if begun, err := progressOf(t, b, options); err != nil || !slices.Equal(begun, Names(mode)) {
			t.Errorf("%s mode runs %v, with error %v", mode, begun, err)
		}
	}
}

func TestAnotherRingStartsAgainFromPacking(t *testing.T) {
	t.Parallel()
	b := newBuilder(1)
	b.output(b.dense(b.input(1, 64), 30))
	options := optionsFor(b)
	options.Batch, options.Samples, options.Tolerance, options.Memory = 1024, options.Samples[:40], tolerance/10, 1
	begun, err := progressOf(t, b, options)
	names := Names(FHE)
	first := slices.Index(names, "pack")
	rings := (len(begun) - first) / len(names[first:])
	if !is[*schedule.TooSmall](err) || rings < 2 || !slices.Equal(begun, slices.Concat(names[:first], slices.Repeat(names[first:], rings))) {
		t.Errorf("the passes are %v, with error %v", begun, err)
	}
}

func TestAQuieterRingStartsAgainFromPackingProducts(t *testing.T) {
	t.Parallel()
	b := newBuilder(7)
	mlp(b, "tanh", 1, 5)
	options := optionsFor(b)
	options.Mode, options.Tolerance = Assisted, 1e-14
	begun, err := progressOf(t, b, options)
	if got := strings.Join(begun, " "); !is[missed](err) || got != "screen split pack rehearse pack rehearse pack rehearse" {
		t.Errorf("the passes are %s, with error %v", got, err)
	}
}

func TestAnInterruptEndsAnyPassWhereItIs(t *testing.T) {
	t.Parallel()
	for _, mode := range []Mode{FHE, Assisted} {
		b := newBuilder(7)
		p := mlp(b, "tanh", 1, 5)
		options := optionsFor(b)
		options.Mode, options.Samples = mode, options.Samples[:20]

		// starts holds the number of polls before each pass, and then that of all.
		var starts []int
		counter := polltest.CancelAt(t.Context(), 0)
		options.Progress = func(string) { starts = append(starts, counter.Polls()) }
		must(Run(counter, p, options))
		starts = append(starts, counter.Polls())

		for i, pass := range Names(mode) {
			for _, at := range []int{starts[i] + 1, (starts[i] + starts[i+1] + 1) / 2} {
				ctx, last := polltest.CancelAt(t.Context(), at), ""
				options.Progress = func(begun string) { last = begun }
				_, err := Run(ctx, p, options)
				// The callers on the way out may each ask once more.
				const mostLater = 16
				if later := ctx.Polls() - at; !errors.Is(err, context.Canceled) || last != pass || later > mostLater {
					t.Errorf("%s mode, interrupted in %s: it went on for %d polls to %s, and gave %v", mode, pass, later, last, err)
				}
			}
		}
	}
}
