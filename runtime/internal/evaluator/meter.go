package evaluator

import (
	"context"

	"github.com/hecc/hecc/runtime/internal/common/program"
	"github.com/hecc/hecc/runtime/internal/evaluator/engine"
	"github.com/hecc/hecc/runtime/internal/weights"
)

// Meter tells a compiler what a circuit needs under a memory plan. It runs the evaluator's own
// operations without their arithmetic, which takes milliseconds.
type Meter struct {
	params  *program.Parameters
	inputs  []program.Tensor
	circuit Circuit
	weights *weights.Meter
}

// Footprint is what one evaluation needs, as runtime.Footprint explains.
type Footprint struct {
	Weights, Loading, Tables, Ciphertexts, BatchBuffer, Thread int64
	Keys                                                       [][]engine.KeyID
	Matrices                                                   []weights.Matrix
}

// NewMeter prepares to measure a circuit, which takes the given inputs.
func NewMeter(p *program.Parameters, inputs []program.Tensor, constants []weights.Constant, c Circuit) (*Meter, error) {
	w, err := weights.NewMeter(p, constants)
	if err != nil {
		return nil, err
	}
	for _, in := range inputs {
		if err := p.CheckPlacement(in); err != nil {
			return nil, err
		}
	}
	return &Meter{p, inputs, c, w}, nil
}

// Measure runs the circuit dry.
func (m *Meter) Measure(ctx context.Context, plan program.MemoryPlan) (*Footprint, error) {
	run := engine.NewDryRun(m.params.Engine)
	dry, maps := m.weights.Dry(run, plan)
	e := &Evaluator{ctx: ctx, weights: dry, usage: &Usage{}, engine: run.Evaluator}
	var in []*Value
	for _, input := range m.inputs {
		v := &Value{evaluator: e, borrowed: true}
		for range input.Count {
			v.ciphertexts = append(v.ciphertexts, run.NewCiphertext(input.Level))
		}
		in = append(in, v)
	}
	if m.circuit(e, in); e.err != nil {
		return nil, e.err
	}
	held, loading, expanded := m.weights.Weigh(plan)
	f := &Footprint{Weights: held, Loading: loading, Tables: run.Tables(), Ciphertexts: run.Ciphertexts() + expanded, BatchBuffer: run.Batch, Thread: run.Thread()}
	f.Keys, f.Matrices = run.Keys, m.weights.Matrices(run, maps)
	return f, nil
}
