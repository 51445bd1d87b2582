package runtime

import (
	"context"

	"github.com/hecc/hecc/runtime/internal/common/program"
	"github.com/hecc/hecc/runtime/internal/evaluator"
	"github.com/hecc/hecc/runtime/internal/evaluator/engine"
	"github.com/hecc/hecc/runtime/internal/weights"
)

// Meter tells a compiler what a circuit needs under a memory plan. It runs the evaluator's own
// operations without their arithmetic, which takes milliseconds.
//
// Deprecated: Only hecc itself needs this.
type Meter evaluator.Meter

// Footprint is what one evaluation needs. All sizes are in bytes.
//
// Deprecated: Only hecc itself needs this.
type Footprint struct {
	// Weights is what the Weights hold, and Loading the most that OpenWeights holds on the way.
	Weights, Loading int64
	// Tables is those of the primes and the rotations, which evaluations share.
	Tables int64
	// Ciphertexts is the peak of the request, the live values and an operation's scratch, which includes
	// a map that is read from the weights file.
	Ciphertexts int64
	// BatchBuffer and Thread are as in MemoryPlan.
	BatchBuffer, Thread int64
	// Keys lists the requests for keys, in order. Those of one group are in use at the same time.
	Keys [][]Key
	// Matrices lists the linear maps and then bootstrapping's matrices.
	Matrices []Matrix
}

// Matrix is diagonals that can be encoded ahead or on demand.
//
// Deprecated: Only hecc itself needs this.
type Matrix struct {
	// Number is for MemoryPlan.StagesOnDemand if Stage is set, and else for OnDemand.
	Number int
	Stage  bool
	// Bytes is how much more memory it takes ahead than on demand.
	Bytes int64
	// Values counts the numbers that the evaluation interpolates for it, and Residues what it makes of them.
	Values, Residues int64
}

// NewMeter prepares to measure a circuit, which takes the given inputs.
//
// Deprecated: Only hecc itself needs this.
func (p *Parameters) NewMeter(inputs []Input, constants []Constant, c Circuit) (*Meter, error) {
	m, err := evaluator.NewMeter(p.inner, each(inputs, func(in Input) program.Tensor { return in.tensor() }), each(constants, innerConstant), c.inner())
	return (*Meter)(m), err
}

// Measure runs the circuit dry. Of the plan it reads OnDemand, StagesOnDemand and Batch.
func (m *Meter) Measure(plan MemoryPlan) (*Footprint, error) {
	return m.MeasureContext(context.Background(), plan)
}

// MeasureContext is Measure that stops when ctx ends.
func (m *Meter) MeasureContext(ctx context.Context, plan MemoryPlan) (*Footprint, error) {
	f, err := (*evaluator.Meter)(m).Measure(ctx, plan.inner())
	if err != nil {
		return nil, err
	}
	return &Footprint{
		Weights: f.Weights, Loading: f.Loading, Tables: f.Tables, Ciphertexts: f.Ciphertexts, BatchBuffer: f.BatchBuffer, Thread: f.Thread,
		Keys:     each(f.Keys, func(group []engine.KeyID) []Key { return each(group, keyOf) }),
		Matrices: each(f.Matrices, func(m weights.Matrix) Matrix { return Matrix(m) }),
	}, nil
}
