// Package run plays every party of a compiled program, of either mode, within one process.
package run

import (
	"context"
	"iter"
	"math/rand/v2"
	goruntime "runtime"
	"time"

	"golang.org/x/sync/errgroup"
)

// Program is a compiled program. FHE and Assisted are its two modes.
type Program interface {
	// CheckSamples names the first sample that a client would refuse.
	CheckSamples(inputs [][][]float64) error
	// BatchSize is the most samples that are evaluated together, and Steps counts an evaluation's operations.
	BatchSize() int
	Steps() int
	// Start makes keys and loads the weights. The caller closes the result.
	Start(ctx context.Context, o Options) (Session, error)
	// Simulator evaluates on plain numbers with modelled noise. It is safe for concurrent use.
	Simulator() (Simulator, error)
}

// Session is a program's parties, ready to evaluate on ciphertexts.
type Session interface {
	// Evaluate answers one batch, and adds each of the program's Steps to the progress.
	Evaluate(ctx context.Context, samples [][][]float64) (Batch, error)
	Setup() Setup
	Close()
}

// Simulator answers the batch that begins at a sample, whose number decides the noise.
type Simulator func(ctx context.Context, first int, samples [][][]float64) (Batch, error)

// Setup is what a session got.
type Setup struct {
	Threads int
	// ConnectTime is what the assisted mode's connection took.
	ConnectTime time.Duration
}

// Options says how to evaluate.
type Options struct {
	// Simulate asks for plain numbers with modelled noise, in the place of ciphertexts.
	Simulate bool
	Threads  int
	Progress Progress
}

// Evaluate answers the samples.
func Evaluate(ctx context.Context, p Program, inputs [][][]float64, o Options) (*Outcome, error) {
	outcome := &Outcome{Rows: make([][][]float64, len(inputs)), flags: make([]error, len(inputs)), seconds: make([]float64, len(inputs))}
	size := p.BatchSize()
	if o.Simulate {
		o.Progress.Step("simulating", int64(len(inputs)))
		simulate, err := p.Simulator()
		if err != nil {
			return nil, err
		}
		return outcome, outcome.fill(ctx, Batches(inputs, size), Threads(o.Threads), func(ctx context.Context, first int, samples [][][]float64) (Batch, error) {
			defer o.Progress.Add(int64(len(samples)))
			return simulate(ctx, first, samples)
		})
	}
	turns := &inTurn{Progress: o.Progress, count: (len(inputs) + size - 1) / size}
	o.Progress = turns
	session, err := p.Start(ctx, o)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	o.Progress.Step("evaluating", int64(turns.count*p.Steps()))
	outcome.Setup = session.Setup()
	return outcome, outcome.fill(ctx, Batches(inputs, size), 1, func(ctx context.Context, _ int, samples [][][]float64) (Batch, error) {
		defer func() { turns.finished++ }()
		return session.Evaluate(ctx, samples)
	})
}

// One returns the outputs for one sample. A flag is an error.
func One(ctx context.Context, s Session, sample [][]float64) ([][]float64, error) {
	b, err := s.Evaluate(ctx, [][][]float64{sample})
	if err != nil {
		return nil, err
	}
	return b.Rows[0], b.Flags[0]
}

// fill answers every batch, so many at once.
func (o *Outcome) fill(ctx context.Context, batches iter.Seq2[int, [][][]float64], atOnce int, answer func(context.Context, int, [][][]float64) (Batch, error)) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for first, samples := range batches {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			b, err := answer(ctx, first, samples)
			copy(o.Rows[first:], b.Rows)
			copy(o.flags[first:], b.Flags)
			o.seconds[first] = b.Took.Seconds()
			return err
		})
	}
	return group.Wait()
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
