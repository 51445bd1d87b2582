package runtime

import (
	"context"
	"crypto/sha256"
	"io"

	"github.com/hecc/hecc/runtime/internal/common/wire"
	"github.com/hecc/hecc/runtime/internal/evaluator/engine"
)

// Meter tells a compiler what a circuit needs under a memory plan. It runs the evaluator's own
// operations without their arithmetic, which takes milliseconds.
type Meter struct {
	program *Program
	circuit Circuit
	maps    []meteredMap
	series  map[int]*Polynomial
	// patterns[n] is the size of the pattern with number n+1 in the weights file.
	patterns []int64
	stages   []int64
}

type meteredMap struct {
	constant int
	source   *LinearMap
	engine   *engine.LinearMap
	// raw is its size as read, without the patterns, and encoded its size if encoded ahead. It takes
	// common either way.
	raw, encoded, common int64
	patterns             map[int]bool
}

// Footprint is what one evaluation needs. All sizes are in bytes.
type Footprint struct {
	// Weights is what the Weights hold, and Loading the most that ReadWeights holds on the way.
	Weights, Loading int64
	// Tables is those of the primes and the rotations, which evaluations share.
	Tables int64
	// Ciphertexts is the peak of the request, the live values and an operation's scratch.
	Ciphertexts int64
	// BatchBuffer and Thread are as in MemoryPlan.
	BatchBuffer, Thread int64
	// Keys lists the requests for keys, in order. Those of one group are in use at the same time.
	Keys [][]Key
	// Matrices lists the linear maps and then bootstrapping's matrices.
	Matrices []Matrix
}

// Matrix is diagonals that can be encoded ahead or on demand.
type Matrix struct {
	// Number is for MemoryPlan.StagesOnDemand if Stage is set, and else for OnDemand.
	Number int
	Stage  bool
	// Bytes is how much more memory it takes ahead than on demand.
	Bytes int64
	// Values counts the numbers that the evaluation interpolates for it, and Residues what it makes of them.
	Values, Residues int64
}

// What slices, closures and a map's plan take beside the numbers themselves.
const (
	rawDiagonalBytes   = 192
	diagonalPlanBytes  = 24
	matrixHeadersBytes = 112 // for each giant step and prime
)

// NewMeter prepares to measure a circuit, which takes the given inputs.
func (p *Parameters) NewMeter(inputs []Input, constants []Constant, c Circuit) (*Meter, error) {
	if err := p.checkConstants(constants); err != nil {
		return nil, err
	}
	for _, in := range inputs {
		if err := p.checkPlacement(in.Level, in.Layout); err != nil {
			return nil, err
		}
	}
	m := &Meter{program: &Program{spec: Spec{Inputs: inputs}, params: p}, circuit: c, series: map[int]*Polynomial{}}
	numbers := &weightsWriter{wire.NewWriter(io.Discard, wire.Weights), map[patternAddress]int{}, map[[sha256.Size]byte]int{}}
	for i, constant := range constants {
		switch c := constant.(type) {
		case *LinearMap:
			m.addMap(i, c, numbers)
		case *Polynomial:
			m.series[i] = c
		}
	}
	if p.bootstrapper != nil {
		m.stages = p.bootstrapper.StageBytes()
	}
	return m, nil
}

func (m *Meter) addMap(constant int, c *LinearMap, numbers *weightsWriter) {
	params := m.program.params
	entry := meteredMap{constant: constant, source: c, engine: c.forEngine(), patterns: map[int]bool{}}
	giants := map[[2]int]bool{}
	for _, d := range c.Diagonals {
		giants[[2]int{d.Out, d.Giant}] = true
		entry.raw += rawDiagonalBytes + 8*int64(len(d.Values.Values))
		if d.Values.Index != nil {
			n := numbers.patternNumber(d.Values.Index) - 1
			if entry.patterns[n] = true; n == len(m.patterns) {
				m.patterns = append(m.patterns, 4*int64(len(d.Values.Index)))
			}
		}
	}
	entry.raw += 8 * int64(len(c.Bias)*c.Period*c.repeat())
	entry.common = diagonalPlanBytes * int64(len(c.Diagonals))
	entry.encoded = entry.engine.EncodedBytes(params.engine) + matrixHeadersBytes*int64(len(giants)*(c.Level+1+len(params.literal.P)))
	m.maps = append(m.maps, entry)
}

// Measure runs the circuit dry. Of the plan it reads OnDemand, StagesOnDemand and Batch.
func (m *Meter) Measure(plan MemoryPlan) (*Footprint, error) {
	params := m.program.params
	run := engine.NewDryRun(params.engine)
	w := &Weights{program: m.program, maps: map[int]*encodedMap{}, series: m.series}
	for _, c := range m.maps {
		w.maps[c.constant] = newEncodedMap(c.source, run.NewLinear(c.engine, !among(plan.OnDemand, c.constant), plan.Batch), 0)
	}
	if params.bootstrapper != nil {
		w.bootstrapper = run.NewBootstrapper(params.bootstrapper, plan.StagesOnDemand, plan.Batch)
	}
	e := &Evaluator{ctx: context.Background(), weights: w, usage: &Usage{}, engine: run.Evaluator}
	var in []*Value
	for _, input := range m.program.spec.Inputs {
		v := &Value{evaluator: e, borrowed: true}
		for range input.Layout.Count {
			v.ciphertexts = append(v.ciphertexts, run.NewCiphertext(input.Level))
		}
		in = append(in, v)
	}
	if m.circuit(e, in); e.err != nil {
		return nil, e.err
	}

	f := &Footprint{Tables: run.Tables(), Ciphertexts: run.Ciphertexts(), BatchBuffer: run.Batch, Thread: run.Thread()}
	f.Weights, f.Loading = m.weigh(plan)
	for _, ids := range run.Keys {
		group := make([]Key, len(ids))
		for i, id := range ids {
			group[i] = keyOf(id)
		}
		f.Keys = append(f.Keys, group)
	}
	for _, c := range m.maps {
		work := run.Encodings[w.maps[c.constant].linear]
		f.Matrices = append(f.Matrices, Matrix{Number: c.constant, Bytes: c.encoded - c.raw, Values: work.Values, Residues: work.Residues})
	}
	for i, size := range m.stages {
		matrix := Matrix{Number: i, Stage: true, Bytes: size}
		if work := run.Stages[i]; work != nil {
			matrix.Values, matrix.Residues = work.Values, work.Residues
		}
		f.Matrices = append(f.Matrices, matrix)
	}
	return f, nil
}

// weigh follows ReadWeights, which reads every constant and then lets go of each that it encodes.
func (m *Meter) weigh(plan MemoryPlan) (held, peak int64) {
	users := make([]int, len(m.patterns))
	for _, c := range m.maps {
		held += c.raw + c.common
		for n := range c.patterns {
			if users[n]++; users[n] == 1 {
				held += m.patterns[n]
			}
		}
	}
	peak = held
	for _, c := range m.maps {
		if among(plan.OnDemand, c.constant) {
			continue
		}
		peak = max(peak, held+c.encoded)
		held += c.encoded - c.raw
		for n := range c.patterns {
			if users[n]--; users[n] == 0 {
				held -= m.patterns[n]
			}
		}
	}
	for i, size := range m.stages {
		if !among(plan.StagesOnDemand, i) {
			held += size
		}
	}
	return held, max(peak, held)
}
