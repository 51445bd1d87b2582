package runtime

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hecc/hecc/runtime/internal/evaluator/timings"
)

// Circuit is the straight-line code of a model. It takes a value for each of the spec's Inputs and
// returns one for each of its Results.
type Circuit func(e *Evaluator, in []*Value) []*Value

const (
	allCores = 0
	// maxThreads keeps a mistyped count from allocating without bound.
	maxThreads = 1024
)

// Options tune one evaluation. They never change its result.
type Options struct {
	// Threads is the number of cores to use, or 0 for all, up to the memory plan's Threads.
	Threads int
	// Stages, if set, is told the time of each stage of each ciphertext's bootstrap, in this order:
	// "slots-to-coefficients", "raise", "coefficients-to-slots" and "modular reduction".
	Stages func(stage string, took time.Duration)
	// Usage, if set, is added to.
	Usage *Usage
}

// Evaluate runs a circuit on a request and returns the response. It changes none of its arguments,
// so concurrent calls can share them.
func (p *Program) Evaluate(ctx context.Context, c Circuit, w *Weights, k *Keys, request *Message, o Options) (*Message, error) {
	if err := p.checkEvaluation(c, w, k, request); err != nil {
		return nil, err
	}
	if o.Threads < 0 {
		return nil, fmt.Errorf("the number of threads is %d, and must not be negative", o.Threads)
	}
	threads := min(o.Threads, maxThreads)
	if o.Usage == nil {
		o.Usage = &Usage{}
	}
	evaluator, done := p.newEngine(w, k, threads, o.Usage)
	defer done()
	e := &Evaluator{ctx: ctx, weights: w, stages: o.Stages, timings: timings.From(ctx), usage: o.Usage, engine: evaluator}
	in := make([]*Value, len(request.tensors))
	for i, tensor := range request.tensors {
		in[i] = &Value{evaluator: e, ciphertexts: tensor, borrowed: true}
	}
	out := c(e, in)
	if len(out) != len(p.spec.Results) {
		e.invalid("it returns %d results, not %d", len(out), len(p.spec.Results))
	}
	response := &Message{program: p, envelope: envelope{toClient, request.owner}, refused: request.refused}
	for i, v := range out {
		if !e.ready("a result", v) {
			break
		}
		if want := p.spec.Results[i]; v.level() != want.Level || len(v.ciphertexts) != want.Layout.Count {
			e.invalid("result %d has %d ciphertexts at level %d, not %d at level %d",
				i, len(v.ciphertexts), v.level(), want.Layout.Count, want.Level)
		}
		response.tensors = append(response.tensors, v.ciphertexts)
	}
	if err := e.err; err != nil {
		return nil, err
	}
	// An evaluator that outlives its circuit must not release what the response holds.
	e.err = errors.New("the evaluation is over")
	return response, nil
}

func (p *Program) checkEvaluation(c Circuit, w *Weights, k *Keys, request *Message) error {
	switch {
	case c == nil || w == nil || w.program == nil || k == nil || k.params == nil:
		return errors.New("an evaluation needs a circuit, weights and evaluation keys")
	case !p.same(w.program):
		return errors.New("the weights were loaded for another program")
	case p.params.engine != k.params.engine:
		return errors.New("the evaluation keys were loaded for other parameters than this program's")
	}
	if err := p.checkMessage(request); err != nil {
		return err
	}
	if err := request.direction.check(toServer); err != nil {
		return err
	}
	return request.checkKeys(k.owner)
}
