package check

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/hecc/hecc/compiler"
	"github.com/hecc/hecc/internal/run"
	"github.com/hecc/hecc/ir/he"
	"github.com/hecc/hecc/runtime"
)

// evaluation is what the samples of a batch have in common.
type evaluation struct {
	seconds map[*he.Value]float64
	stages  map[*he.Value]map[string]float64
	usage   runtime.Usage
}

// trace is one sample's way through the program. A flagged sample has no outputs.
type trace struct {
	*evaluation
	elements map[*he.Value][]float64
	outputs  [][]float64
}

func newTraces(samples int) []*trace {
	whole := &evaluation{seconds: map[*he.Value]float64{}, stages: map[*he.Value]map[string]float64{}}
	traces := make([]*trace, samples)
	for s := range traces {
		traces[s] = &trace{evaluation: whole, elements: map[*he.Value][]float64{}}
	}
	return traces
}

// keep picks a value's elements out of its slots, which lie stride apart.
func (t *trace) keep(v *he.Value, slots []float64, stride int) {
	var elements []float64
	for element, slot := range v.Layout.Places {
		elements = append(elements, make([]float64, max(element+1-len(elements), 0))...)
		elements[element] = slots[slot*stride]
	}
	t.elements[v] = elements
}

func (l *Ledger) auditFHE(ctx context.Context, program *compiler.Program, o Options, done answered) error {
	p := program.CompactIR()
	for i, v := range p.Values {
		l.Layers = append(l.Layers, newLayer(i, v))
	}
	evaluate := func(first int, samples [][][]float64) ([]*trace, error) {
		defer o.Progress.Add(int64(len(samples) * len(p.Values)))
		return simulate(ctx, p, samples, func(s int) *rand.Rand { return run.Noise(first + s) })
	}
	if !o.Simulate {
		parties, err := run.NewParties(ctx, p, o.Progress)
		if err != nil {
			return err
		}
		defer parties.Close()
		evaluate = func(_ int, samples [][][]float64) ([]*trace, error) { return encrypt(ctx, p, parties, samples, o) }
	}
	o.Progress.Step("checking", int64(len(o.Inputs)*len(p.Values)))
	for first, samples := range run.Batches(o.Inputs, p.Spec.BatchSize()) {
		traces, err := evaluate(first, samples)
		if err != nil {
			return err
		}
		for b, t := range traces {
			if t.outputs != nil {
				// Only the slots matter here, and they are there even if the result is flagged.
				clean, err := simulate(ctx, p, samples[b:b+1], func(int) *rand.Rand { return nil })
				if err != nil {
					return err
				}
				l.add(p, program.Exact(samples[b]), clean[0], t)
			}
			if err := done(first+b, t.outputs); err != nil {
				return err
			}
		}
	}
	return nil
}

func simulate(ctx context.Context, p *he.Program, samples [][][]float64, noise func(sample int) *rand.Rand) ([]*trace, error) {
	traces := newTraces(len(samples))
	batch, err := run.Simulate(ctx, p, samples, func(s int) he.Simulation {
		return he.Simulation{Noise: noise(s), Observe: func(v *he.Value, slots []float64) { traces[s].keep(v, slots, 1) }}
	})
	for s, row := range batch.Rows {
		traces[s].outputs = row
	}
	return traces, err
}

func encrypt(ctx context.Context, p *he.Program, parties *run.Parties, samples [][][]float64, o Options) ([]*trace, error) {
	traces, stages := newTraces(len(samples)), map[string]float64{}
	whole := traces[0].evaluation
	var began time.Time
	circuit := p.Circuit(func(v *he.Value, ciphertexts *runtime.Value) {
		if len(v.Args) > 0 {
			whole.seconds[v] = time.Since(began).Seconds()
		}
		whole.stages[v] = maps.Clone(stages)
		clear(stages)
		// An evaluation that has failed gives no value, and returns its own error.
		if slots, err := parties.Program.Audit(parties.Secret, ciphertexts, p.Period(v)); err == nil {
			for s, t := range traces {
				t.keep(v, slots[s:], p.Spec.Lanes())
			}
		}
		o.Progress.Add(int64(len(samples)))
		began = time.Now()
	})
	batch, err := parties.Answer(ctx, circuit, samples, runtime.Options{
		Threads: o.Threads, Usage: &whole.usage,
		Stages: func(stage string, took time.Duration) { stages[stage] += took.Seconds() },
	})
	for s, row := range batch.Rows {
		traces[s].outputs = row
	}
	return traces, err
}

func (l *Ledger) add(p *he.Program, exact map[*he.Value][]float64, clean, t *trace) {
	for i, v := range p.Values {
		layer := l.Layers[i]
		layer.compare(exact[v], clean.elements[v], t.elements[v])
		layer.Seconds += t.seconds[v]
		if b := layer.Bootstrap; b != nil {
			before := l.Layers[slices.Index(p.Values, v.Args[0])]
			b.ErrorBefore, b.NoiseBefore = before.Error, before.Noise
			for stage, seconds := range t.stages[v] {
				b.StageSeconds[stage] += seconds
			}
		}
	}
	l.KeyBytesRead, l.WeightBytesRead = t.usage.KeyBytes, t.usage.WeightBytes
}
