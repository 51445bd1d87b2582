package run

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/hecc/hecc/ir/he"
	"github.com/hecc/hecc/runtime"
)

// Batch holds the answers to samples that were evaluated together. A flagged sample has no row.
type Batch struct {
	Rows  [][][]float64
	Flags []error
	// Took is the time of the encrypted evaluation alone, or 0 if there was none.
	Took time.Duration
}

// Answer encrypts a batch of samples, evaluates a circuit on it and decrypts.
func (p *Parties) Answer(ctx context.Context, circuit runtime.Circuit, samples [][][]float64, options runtime.Options) (b Batch, err error) {
	request, refusals, err := p.Program.EncryptBatch(p.Secret, samples)
	if errors.Is(err, runtime.ErrOutOfRange) {
		return Batch{Rows: make([][][]float64, len(samples)), Flags: refusals}, nil
	} else if err != nil {
		return b, err
	}
	start := time.Now()
	response, err := p.Program.Evaluate(ctx, circuit, p.Weights, p.Keys, request, options)
	if b.Took = time.Since(start); err != nil {
		return b, err
	}
	if b.Rows, b.Flags, err = p.Program.DecryptBatch(p.Secret, response); err == nil {
		b.explain(refusals)
	}
	return b, err
}

// explain puts in the client's reasons for its refusals, which a response does not carry.
func (b Batch) explain(refusals []error) {
	for s, refusal := range refusals {
		if refusal != nil {
			b.Flags[s] = refusal
		}
	}
}

// Simulate is Answer on floats. Each sample is simulated as how says, and they are flagged together.
func Simulate(ctx context.Context, p *he.Program, samples [][][]float64, how func(sample int) he.Simulation) (b Batch, err error) {
	results, refusals := make([][][]float64, len(samples)), make([]error, len(samples))
	for s, sample := range samples {
		slots, err := p.Spec.Pack(sample)
		switch {
		case ctx.Err() != nil:
			return b, ctx.Err()
		case err == nil:
			results[s] = p.Simulate(slots, how(s))
		case errors.Is(err, runtime.ErrOutOfRange):
			refusals[s] = err
		default:
			return b, err
		}
	}
	if b.Rows, b.Flags, err = p.Spec.UnpackBatch(results); err == nil {
		b.explain(refusals)
	}
	return b, err
}

// Batches yields each batch of the inputs, after the number of its first sample.
func Batches(inputs [][][]float64, size int) iter.Seq2[int, [][][]float64] {
	return func(yield func(int, [][][]float64) bool) {
		for first := 0; first < len(inputs); first += size {
			if !yield(first, inputs[first:min(first+size, len(inputs))]) {
				return
			}
		}
	}
}
