package weights

import (
	"crypto/sha256"
	"io"

	"github.com/hecc/hecc/runtime/internal/common/program"
	"github.com/hecc/hecc/runtime/internal/common/wire"
	"github.com/hecc/hecc/runtime/internal/evaluator/engine"
	"github.com/hecc/hecc/runtime/stencil"
)

// Meter weighs a program's constants under different memory plans, without encoding them.
type Meter struct {
	params *program.Parameters
	maps   []meteredMap
	series map[int]*Polynomial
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

// Matrix is diagonals that can be encoded ahead or on demand, as runtime.Matrix explains.
type Matrix struct {
	Number                  int
	Stage                   bool
	Bytes, Values, Residues int64
}

// What slices, closures and a map's plan take beside the numbers themselves.
const (
	rawDiagonalBytes   = 192
	diagonalPlanBytes  = 24
	matrixHeadersBytes = 112 // for each giant step and prime
)

// NewMeter checks the constants against the parameters.
func NewMeter(p *program.Parameters, constants []Constant) (*Meter, error) {
	if err := checkConstants(p, constants); err != nil {
		return nil, err
	}
	m := &Meter{params: p, series: map[int]*Polynomial{}}
	numbers := &weightsWriter{wire.NewWriter(io.Discard, wire.Weights), map[patternAddress]int{}, map[[sha256.Size]byte]int{}}
	for i, constant := range constants {
		switch c := constant.(type) {
		case *LinearMap:
			m.addMap(i, c, numbers)
		case *Polynomial:
			m.series[i] = c
		}
	}
	if p.Bootstrapper != nil {
		m.stages = p.Bootstrapper.StageBytes()
	}
	return m, nil
}

func (m *Meter) addMap(constant int, c *LinearMap, numbers *weightsWriter) {
	params := m.params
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
	for _, t := range c.Terms {
		entry.raw += 8 * int64(len(t.Matrix.Weights))
		for _, s := range []*stencil.Side{&t.Matrix.Rows, &t.Matrix.Columns, &t.Matrix.Taps} {
			entry.raw += int64(8*len(s.Keys) + 4*len(s.Offsets) + 8*len(s.Factors))
		}
	}
	entry.raw += 8 * int64(len(c.Bias)*c.Period*c.repeat())
	entry.common = diagonalPlanBytes * int64(len(c.Diagonals))
	entry.encoded = entry.engine.EncodedBytes(params.Engine) + matrixHeadersBytes*int64(len(giants)*(c.Level+1+len(params.Literal.P)))
	m.maps = append(m.maps, entry)
}

// Dry returns the weights of a dry run, which have no content.
func (m *Meter) Dry(run *engine.DryRun, plan program.MemoryPlan) *Encoded {
	w := &Encoded{Program: &program.Program{Params: m.params}, Maps: map[int]*EncodedMap{}, Series: m.series}
	for _, c := range m.maps {
		w.Maps[c.constant] = newEncodedMap(c.source, run.NewLinear(c.engine, !program.Among(plan.OnDemand, c.constant), plan.Batch), 0)
	}
	if m.params.Bootstrapper != nil {
		w.Bootstrapper = run.NewBootstrapper(m.params.Bootstrapper, plan.StagesOnDemand, plan.Batch)
	}
	return w
}

// Matrices lists the linear maps and then bootstrapping's matrices, after a run on what Dry returned.
func (m *Meter) Matrices(run *engine.DryRun, w *Encoded) (matrices []Matrix) {
	for _, c := range m.maps {
		work := run.Encodings[w.Maps[c.constant].Linear]
		matrices = append(matrices, Matrix{Number: c.constant, Bytes: c.encoded - c.raw, Values: work.Values, Residues: work.Residues})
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

// Weigh follows Read, which reads every constant and then lets go of each that it encodes.
func (m *Meter) Weigh(plan program.MemoryPlan) (held, peak int64) {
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
		if program.Among(plan.OnDemand, c.constant) {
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
		if !program.Among(plan.StagesOnDemand, i) {
			held += size
		}
	}
	return held, max(peak, held)
}
