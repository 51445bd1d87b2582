package weights

import (
	"github.com/hecc/hecc/runtime/internal/common/program"
	"github.com/hecc/hecc/runtime/internal/evaluator/engine"
)

// Meter weighs a program's constants under different memory plans, without encoding them.
type Meter struct {
	params *program.Parameters
	maps   []meteredMap
	series map[int]*Polynomial
	stages []int64
}

type meteredMap struct {
	constant, inputs int
	engine           *engine.LinearMap
	// expanded is its size while it is encoded or applied from its file, and encoded its size if it is held.
	expanded, encoded int64
}

// Matrix is diagonals that can be encoded ahead or on demand, as runtime.Matrix explains.
type Matrix struct {
	Number                  int
	Stage                   bool
	Bytes, Values, Residues int64
}

// What buffers, slices, closures and a map's plan take beside the numbers themselves.
const (
	readingBytes          = 384 << 10
	expandedDiagonalBytes = 320
	heldDiagonalBytes     = 24
	matrixHeadersBytes    = 112 // for each giant step and prime
)

// NewMeter checks the constants against the parameters.
func NewMeter(p *program.Parameters, constants []Constant) (*Meter, error) {
	m := &Meter{params: p, series: map[int]*Polynomial{}}
	for i, constant := range constants {
		if err := checkConstant(p, i, constant); err != nil {
			return nil, err
		}
		switch c := constant.(type) {
		case *LinearMap:
			m.addMap(i, c)
		case *Polynomial:
			m.series[i] = c
		}
	}
	if p.Bootstrapper != nil {
		m.stages = p.Bootstrapper.StageBytes()
	}
	return m, nil
}

func (m *Meter) addMap(constant int, c *LinearMap) {
	entry := meteredMap{constant: constant, inputs: c.inputs(), engine: c.forEngine(), expanded: c.expandedBytes()}
	giants := map[[2]int]bool{}
	for _, d := range c.Diagonals {
		giants[[2]int{d.Out, d.Giant}] = true
	}
	entry.encoded = entry.engine.EncodedBytes(m.params.Engine) + heldDiagonalBytes*int64(len(c.Diagonals)) +
		matrixHeadersBytes*int64(len(giants)*(c.Level+1+len(m.params.Literal.P)))
	m.maps = append(m.maps, entry)
}

// expandedBytes returns the memory that it takes to read a map from its file and to plan it.
func (m *LinearMap) expandedBytes() int64 {
	bytes := readingBytes + expandedDiagonalBytes*int64(len(m.Diagonals))
	patterns, tensors := map[address[int32]]bool{}, map[address[float64]]bool{}
	vector := func(v Vector) {
		bytes += 8 * int64(len(v.Values))
		patterns[addressOf(v.Index)] = true
	}
	for _, d := range m.Diagonals {
		vector(d.Values)
	}
	for _, bias := range m.Bias {
		vector(bias)
	}
	for _, t := range m.Terms {
		tensors[addressOf(t.Matrix.Weights)] = true
		for _, s := range sides(t.Matrix) {
			bytes += 8*int64(len(s.Keys)) + 4*int64(len(s.Offsets)) + 8*int64(len(s.Factors))
		}
	}
	for pattern := range patterns {
		bytes += 4 * int64(pattern.length)
	}
	for tensor := range tensors {
		bytes += 8 * int64(tensor.length)
	}
	return bytes
}

// Dry returns the weights of a dry run, which have no content, and the maps among them in order.
func (m *Meter) Dry(run *engine.DryRun, plan program.MemoryPlan) (w *Encoded, maps []*engine.Linear) {
	w = &Encoded{Program: &program.Program{Params: m.params}, Maps: map[int]*EncodedMap{}, Series: m.series}
	for _, c := range m.maps {
		linear := run.NewLinear(c.engine, !program.Among(plan.OnDemand, c.constant), plan.Batch)
		w.Maps[c.constant], maps = &EncodedMap{Linear: ready(linear), Level: c.engine.Level, Inputs: c.inputs}, append(maps, linear)
	}
	if m.params.Bootstrapper != nil {
		w.Bootstrapper = run.NewBootstrapper(m.params.Bootstrapper, plan.StagesOnDemand, plan.Batch)
	}
	return w, maps
}

// Matrices lists the linear maps and then bootstrapping's matrices, after a run on what Dry returned.
func (m *Meter) Matrices(run *engine.DryRun, maps []*engine.Linear) (matrices []Matrix) {
	for i, c := range m.maps {
		work := run.Encodings[maps[i]]
		matrices = append(matrices, Matrix{Number: c.constant, Bytes: c.encoded, Values: work.Values, Residues: work.Residues})
	}
	for i, size := range m.stages {
		matrix := Matrix{Number: i, Stage: true, Bytes: size}
		if work := run.Stages[i]; work != nil {
			matrix.Values, matrix.Residues = work.Values, work.Residues
		}
		matrices = append(matrices, matrix)
	}
	return matrices
}

// Weigh follows Open, which expands one map at a time. It returns what is held in the end, the peak on the
// way, and the largest map that an evaluation expands.
func (m *Meter) Weigh(plan program.MemoryPlan) (held, peak, applied int64) {
	for _, c := range m.maps {
		if program.Among(plan.OnDemand, c.constant) {
			applied = max(applied, c.expanded)
		} else {
			held += c.encoded
		}
		peak = max(peak, held+c.expanded)
	}
	for i, size := range m.stages {
		if !program.Among(plan.StagesOnDemand, i) {
			held += size
		}
	}
	return held, max(peak, held), applied
}
