package runtime

import (
	"bytes"
	"io"
	"math"
	"slices"
	"sync"
	"testing"

	"github.com/hecc/hecc/runtime/internal/common/wire"
	"github.com/hecc/hecc/runtime/stencil"
)

// withTerms rewrites the first map of a model, which has no blocks, as recipes over one dense matrix.
func (m model) withTerms(inputs int) model {
	layer := *m.constants[0].(*LinearMap)
	columns := inputs * layer.Width
	matrix := &stencil.Matrix{Taps: stencil.Side{Keys: []int64{0}}, Weights: make([]float64, layer.Period*columns)}
	for row := range layer.Period {
		matrix.Rows.Keys, matrix.Rows.Offsets = append(matrix.Rows.Keys, 0), append(matrix.Rows.Offsets, int32(row*columns))
	}
	for column := range columns {
		matrix.Columns.Keys, matrix.Columns.Offsets = append(matrix.Columns.Keys, 0), append(matrix.Columns.Offsets, int32(column))
	}
	layer.Terms, layer.Diagonals = []stencil.Term{{Period: layer.Width, Matrix: matrix}}, slices.Clone(layer.Diagonals)
	for i, d := range layer.Diagonals {
		for s := range layer.Width {
			matrix.Weights[s%layer.Period*columns+d.In*layer.Width+(s+d.Giant+d.Baby)%layer.Width] = d.Values.At(s)
		}
		layer.Diagonals[i].Values = Vector{}
	}
	m.constants = slices.Concat([]Constant{&layer}, m.constants[1:])
	return m
}

func weightsFile(t *testing.T, constants []Constant) []byte {
	t.Helper()
	var file bytes.Buffer
	_, err := WriteWeights(&file, constants)
	must(t, err)
	return file.Bytes()
}

// planned returns the same client with a server that follows a plan, and has no weights yet.
func (s *session) planned(t *testing.T, plan MemoryPlan) *session {
	t.Helper()
	planned := *s
	planned.model.spec.Memory = plan
	planned.Program, planned.weights = planned.program(t), nil
	var err error
	planned.keys, err = planned.ReadKeys(t.Context(), bytes.NewReader(s.keysFile))
	must(t, err)
	return &planned
}

func TestEveryWayToLoadTheWeightsGivesTheSameResponse(t *testing.T) {
	s, ctx := tiny(t).start(t), t.Context()
	request, terms := s.request(t, tinySample), s.withTerms(1).constants
	want := messageFile(t, s.Program, s.respond(t, request))
	for _, plan := range []MemoryPlan{{}, {OnDemand: []int{0}}} {
		planned := s.planned(t, plan)
		check := func(name string, w *Weights, err error) {
			must(t, err)
			if planned.weights = w; !bytes.Equal(messageFile(t, s.Program, planned.respond(t, request)), want) {
				t.Errorf("%s, on demand %v: the response differs", name, plan.OnDemand)
			}
		}
		w, err := planned.NewWeights(ctx, terms)
		check("terms in memory", w, err)
		for name, file := range map[string][]byte{
			"version 1": fixture(t, "v1/weights"), "version 2": fixture(t, "v2/weights"), "terms": fixture(t, "v2/terms"),
		} {
			w, err := planned.OpenWeights(ctx, bytes.NewReader(file), hashOf(file))
			check(name+" opened", w, err)
			w, err = planned.ReadWeights(ctx, bytes.NewBuffer(file), hashOf(file))
			check(name+" read", w, err)
		}
	}
}

func TestConcurrentEvaluationsShareWeightsOnDisk(t *testing.T) {
	s := network(t).withTerms(2).start(t)
	planned := s.planned(t, MemoryPlan{OnDemand: []int{0}, Process: 1})
	w, err := planned.OpenWeights(t.Context(), bytes.NewReader(s.weightsFile), s.hash)
	must(t, err)
	responses, failures := make([]*Message, 3), make([]error, 3)
	var running sync.WaitGroup
	for i := range responses {
		request := s.request(t, networkSample(uint64(i)))
		running.Go(func() {
			responses[i], failures[i] = planned.Evaluate(t.Context(), s.circuit, w, planned.keys, request, Options{})
		})
	}
	running.Wait()
	for i, response := range responses {
		must(t, failures[i])
		s.wantAnswer(t, response, networkSample(uint64(i)), 1e-3)
	}
}

func TestAWeightsFileThatChangesIsRefusedIfItIsStillRead(t *testing.T) {
	s := tiny(t).withTerms(1).start(t)
	request, disk := s.request(t, tinySample), slices.Clone(s.weightsFile)
	held, onDemand := s.planned(t, MemoryPlan{}), s.planned(t, MemoryPlan{OnDemand: []int{0}})
	for _, server := range []*session{held, onDemand} {
		var err error
		server.weights, err = server.OpenWeights(t.Context(), bytes.NewReader(disk), s.hash)
		must(t, err)
	}
	// Every checksum of this file holds.
	records := unframe(disk)
	records[0][len(records[0])-1] ^= 1
	copy(disk, frame(t, wire.Weights, records...))
	s.wantAnswer(t, held.respond(t, request), tinySample, tinyTolerance)
	_, err := onDemand.Evaluate(t.Context(), s.circuit, onDemand.weights, onDemand.keys, request, Options{})
	wantError(t, err, "reading the weights from disk", "has changed", "hint:")

	copy(disk, s.weightsFile)
	s.wantAnswer(t, onDemand.respond(t, request), tinySample, tinyTolerance)
}

func TestNothingIsExpandedBeforeTheHashHasMatched(t *testing.T) {
	s := tiny(t).start(t)
	records := unframe(s.weightsFile)
	records[0] = records[0][:5]
	file := frame(t, wire.Weights, records...)
	_, err := s.OpenWeights(t.Context(), bytes.NewReader(file), s.hash)
	wantError(t, err, "not the weights that this program was compiled with")
	_, err = s.OpenWeights(t.Context(), bytes.NewReader(file), hashOf(file))
	wantError(t, err, "corrupt")
}

func TestInvalidTerms(t *testing.T) {
	s := tiny(t).start(t).planned(t, MemoryPlan{OnDemand: []int{0}})
	for want, spoil := range map[string]func(*LinearMap, *stencil.Term){
		"term 0: period 4":      func(_ *LinearMap, t *stencil.Term) { t.Period = 4 },
		"term 0: period 0":      func(_ *LinearMap, t *stencil.Term) { t.Period = 0 },
		"from number -1":        func(_ *LinearMap, t *stencil.Term) { t.First = -1 },
		"from number 214748364": func(_ *LinearMap, t *stencil.Term) { t.First = math.MaxInt32 },
		"is 2x1, not 2x0":       func(_ *LinearMap, t *stencil.Term) { t.Matrix.Columns.Keys = []int64{0} },
		"is 2x2, not 4x2":       func(m *LinearMap, _ *stencil.Term) { m.Count, m.Bias = 2, nil },
		"reach weight 3 of 3":   func(_ *LinearMap, t *stencil.Term) { t.Matrix.Weights = t.Matrix.Weights[1:] },
		"beyond float32":        func(_ *LinearMap, t *stencil.Term) { t.Matrix.Rows.Factors = []float64{1, 1e40} },
		"it has 3 numbers":      func(m *LinearMap, _ *stencil.Term) { m.Diagonals[0].Values.Values = []float64{1, 2, 3} },
	} {
		constants := tiny(t).withTerms(1).constants
		m := constants[0].(*LinearMap)
		spoil(m, &m.Terms[0])
		file := weightsFile(t, constants)
		_, err := s.OpenWeights(t.Context(), bytes.NewReader(file), hashOf(file))
		wantError(t, err, want)
	}
	hollow := []Constant{&LinearMap{Level: 1, Width: 2, Period: 2, Count: 1, Terms: []stencil.Term{{Period: 2}}}}
	_, err := s.NewWeights(t.Context(), hollow)
	wantError(t, err, "no matrix")
	_, err = WriteWeights(io.Discard, hollow)
	wantError(t, err, "no matrix")
}

func TestALargeFactorMayScaleSmallWeights(t *testing.T) {
	m := tiny(t).withTerms(1)
	matrix := m.constants[0].(*LinearMap).Terms[0].Matrix
	matrix.Weights[0], matrix.Weights[1], matrix.Rows.Factors = 1e-40, 0, []float64{1e40, 1}
	_, err := m.program(t).NewWeights(t.Context(), m.constants)
	must(t, err)
}
