package runtime

import (
	"context"
	"time"

	"github.com/hecc/hecc/runtime/internal/evaluator"
)

// Circuit is the straight-line code of a model. It takes a value for each of the spec's Inputs and
// returns one for each of its Results.
type Circuit func(e *Evaluator, in []*Value) []*Value

func (c Circuit) inner() evaluator.Circuit {
	if c == nil {
		return nil
	}
	return func(e *evaluator.Evaluator, in []*evaluator.Value) []*evaluator.Value {
		return each(c((*Evaluator)(e), each(in, wrapValue)), (*Value).inner)
	}
}

// Options tune one evaluation. They never change its result.
type Options struct {
	// Threads is the number of cores to use, or 0 for all, up to the memory plan's Threads.
	Threads int
	// Stages, if set, is told the time of each stage of each ciphertext's bootstrap, in this order:
	// "slots-to-coefficients", "raise", "coefficients-to-slots" and "modular reduction".
	Stages func(stage string, took time.Duration)
	// Usage, if set, is added to.
	Usage *Usage
	// Progress, if set, is told each part of the model that a long evaluation comes to, and about what share of the time is past.
	Progress func(part string, done float64)
}

// Usage counts the bytes of keys and of encoded weights that an evaluation reads.
type Usage struct {
	// WeightBytes includes bootstrapping's matrices.
	KeyBytes, WeightBytes int64
	// DiskBytes is the size, as they travel, of the keys that it read from their file.
	DiskBytes int64
}

// Evaluate runs a circuit on a request and returns the response. It changes none of its arguments,
// so concurrent calls can share them.
func (p *Program) Evaluate(ctx context.Context, c Circuit, w *Weights, k *Keys, request *Message, o Options) (*Message, error) {
	options := evaluator.Options{Threads: o.Threads, Stages: o.Stages, Progress: o.Progress, Usage: (*evaluator.Usage)(o.Usage)}
	response, err := evaluator.Evaluate(ctx, p.inner, c.inner(), w.unwrap(), (*evaluator.Keys)(k), request.unwrap(), options)
	return wrapMessage(response), err
}
