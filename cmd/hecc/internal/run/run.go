// Package run evaluates a compiled program on samples within one process.
package run

import (
	"context"
	"fmt"
	"math/rand/v2"
	goruntime "runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/hecc/hecc/cmd/hecc/internal/progress"
	"github.com/hecc/hecc/ir/he"
)

// Outcome holds the answers to some samples.
type Outcome struct {
	// Rows holds each sample's outputs, or nil if it is flagged.
	Rows    [][][]float64
	flags   []error
	seconds []float64
}

func newOutcome(samples int) *Outcome {
	return &Outcome{Rows: make([][][]float64, samples), flags: make([]error, samples)}
}

// record keeps the answers and flags of the batch that begins at a sample.
func (o *Outcome) record(first int, b Batch) {
	copy(o.Rows[first:], b.Rows)
	copy(o.flags[first:], b.Flags)
}

// Flagged lists the samples that were out of range, counting from 1.
func (o *Outcome) Flagged() []int {
	flagged := []int{}
	for s, flag := range o.flags {
		if flag != nil {
			flagged = append(flagged, s+1)
		}
	}
	return flagged
}

// Err describes the flagged samples, or is nil if there are none.
func (o *Outcome) Err() error {
	flagged := o.Flagged()
	if len(flagged) == 0 {
		return nil
	}
	return fmt.Errorf("%d of %d samples flagged, and given no answer; sample %d: %w", len(flagged), len(o.flags), flagged[0], o.flags[flagged[0]-1])
}

// MedianSeconds returns the median time of an encrypted evaluation, or 0 if there was none.
func (o *Outcome) MedianSeconds() float64 { return Median(o.seconds) }

// Median returns the median of some times, or 0 if there are none.
func Median(seconds []float64) float64 {
	if len(seconds) == 0 {
		return 0
	}
	sorted := slices.Sorted(slices.Values(seconds))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}

// Threads returns how many threads an evaluation uses when asked for so many; 0 asks for all cores.
func Threads(asked int) int {
	if asked == 0 {
		return goruntime.GOMAXPROCS(0)
	}
	return asked
}

// Noise returns the source of a sample's simulated noise, which is the same in every run.
func Noise(sample int) *rand.Rand { return rand.New(rand.NewPCG(4, uint64(sample))) }

// Simulated evaluates on floats, with modelled noise.
func Simulated(ctx context.Context, p *he.Program, inputs [][][]float64, display *progress.Display) (*Outcome, error) {
	display.Step("simulating", int64(len(inputs)))
	outcome := newOutcome(len(inputs))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(Threads(0))
	for first, samples := range Batches(p, inputs) {
		group.Go(func() error {
			batch, err := Simulate(ctx, p, samples, func(s int) he.Simulation {
				display.Add(1)
				return he.Simulation{Noise: Noise(first + s)}
			})
			outcome.record(first, batch)
			return err
		})
	}
	return outcome, group.Wait()
}
