package evaluator

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hecc/hecc/runtime/internal/common/program"
	"github.com/hecc/hecc/runtime/internal/evaluator/timings"
)

// Circuit is the straight-line code of a model. It takes a value for each of the program's Inputs and
// returns one for each of its Results.
type Circuit func(e *Evaluator, in []*Value) []*Value

// maxThreads keeps a mistyped count from allocating without bound.
const maxThreads = 1024

// Options tune one evaluation, as runtime.Options explains.
type Options struct {
	Threads  int
	Stages   func(stage string, took time.Duration)
	Usage    *Usage
	Progress func(part string, done float64)
}

// Evaluate runs a circuit on a request and returns the response. It changes none of its arguments,
// so concurrent calls can share them.
func Evaluate(ctx context.Context, p *program.Program, c Circuit, w *Weights, k *Keys, request *program.Message, o Options) (*program.Message, error) {
	if err := checkEvaluation(p, c, w, k, request); err != nil {
		return nil, err
	}
	if o.Threads < 0 {
		return nil, fmt.Errorf("the number of threads is %d, and must not be negative", o.Threads)
	}
	threads := min(o.Threads, maxThreads)
	if o.Usage == nil {
		o.Usage = &Usage{}
	}
	evaluator, done := newEngine(p, w, k, threads, o.Usage)
	defer done()
	e := &Evaluator{ctx: ctx, weights: w.Encoded, stages: o.Stages, progress: o.Progress, timings: timings.From(ctx), usage: o.Usage, engine: evaluator}
	in := make([]*Value, len(request.Tensors))
	for i, tensor := range request.Tensors {
		in[i] = &Value{evaluator: e, ciphertexts: tensor, borrowed: true}
	}
	out := c(e, in)
	if len(out) != len(p.Results) {
		e.invalid("it returns %d results, not %d", len(out), len(p.Results))
	}
	response := &program.Message{Program: p, Envelope: program.Envelope{Direction: program.ToClient, Owner: request.Owner, Stamp: request.Stamp}, Refused: request.Refused}
	for i, v := range out {
		if !e.ready("a result", v) {
			break
		}
		if want := p.Results[i]; v.level() != want.Level || len(v.ciphertexts) != want.Count {
			e.invalid("result %d has %d ciphertexts at level %d, not %d at level %d",
				i, len(v.ciphertexts), v.level(), want.Count, want.Level)
		}
		response.Tensors = append(response.Tensors, v.ciphertexts)
	}
	if err := e.err; err != nil {
		return nil, err
	}
	// An evaluator that outlives its circuit must not release what the response holds.
	e.err = errors.New("the evaluation is over")
	return response, nil
}

func checkEvaluation(p *program.Program, c Circuit, w *Weights, k *Keys, request *program.Message) error {
	switch {
	case c == nil || w == nil || w.Encoded == nil || k == nil || k.params == nil:
		return errors.New("an evaluation needs a circuit, weights and evaluation keys")
	case !p.Same(w.Program):
		return errors.New("the weights were loaded for another program")
	case p.Params.Engine != k.params.Engine:
		return errors.New("the evaluation keys were loaded for other parameters than this program's")
	}
	if err := p.CheckMessage(request); err != nil {
		return err
	}
	if err := request.Direction.Check(program.ToServer); err != nil {
		return err
	}
	return request.CheckKeys(k.owner)
}
