package check

import (
	"context"
	"maps"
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
	kept    *spool
}

// trace is one sample's way through the program. A flagged sample has no outputs.
type trace struct {
	*evaluation
	elements map[*he.Value]spooled
	outputs  [][]float64
}

func newTraces(samples int, kept *spool) []*trace {
	whole := &evaluation{seconds: map[*he.Value]float64{}, stages: map[*he.Value]map[string]float64{}, kept: kept}
	traces := make([]*trace, samples)
	for s := range traces {
		traces[s] = &trace{evaluation: whole, elements: map[*he.Value]spooled{}}
	}
	return traces
}

// elementsOf picks a value's elements out of its slots, which lie stride apart.
func elementsOf(v *he.Value, slots []float64, stride int) (elements []float64) {
	for element, slot := range v.Layout.Places {
		elements = append(elements, make([]float64, max(element+1-len(elements), 0))...)
		elements[element] = slots[slot*stride]
	}
	return elements
}

func (t *trace) keep(v *he.Value, slots []float64, stride int) {
	// The values of the fuse are compared with nothing.
	if !v.Fuse {
		t.elements[v] = t.kept.put(elementsOf(v, slots, stride))
	}
}

func (l *Ledger) auditFHE(ctx context.Context, program *compiler.Program, o Options, kept *spool, done answered) error {
	p := program.CompactIR()
	for i, v := range p.Values {
		l.Layers = append(l.Layers, newLayer(i, v))
	}
	evaluate := func(first int, samples [][][]float64) ([]*trace, error) {
		defer o.Progress.Add(int64(len(samples) * len(p.Values)))
		return simulate(ctx, p, first, samples, kept)
	}
	if !o.Simulate {
		parties, err := run.NewParties(ctx, p, o.Progress)
		if err != nil {
			return err
		}
		defer parties.Close()
		evaluate = func(_ int, samples [][][]float64) ([]*trace, error) {
			return encrypt(ctx, p, parties, samples, o, kept)
		}
	}
	o.Progress.Step("checking", int64(len(o.Inputs)*len(p.Values)))
	for first, samples := range run.Batches(o.Inputs, p.Spec.BatchSize()) {
		traces, err := evaluate(first, samples)
		if err != nil {
			return err
		}
		for b, t := range traces {
			if t.outputs != nil {
				if err := l.add(ctx, program, samples[b], t); err != nil {
					return err
				}
			}
			if err := done(first+b, t.outputs); err != nil {
				return err
			}
		}
		if err := kept.empty(); err != nil {
			return err
		}
	}
	return nil
}

func simulate(ctx context.Context, p *he.Program, first int, samples [][][]float64, kept *spool) ([]*trace, error) {
	traces := newTraces(len(samples), kept)
	batch, err := run.Simulate(ctx, p, samples, func(s int) he.Simulation {
		return he.Simulation{Noise: run.Noise(first + s), Observe: func(v *he.Value, slots []float64) { traces[s].keep(v, slots, 1) }}
	})
	for s, row := range batch.Rows {
		traces[s].outputs = row
	}
	return traces, err
}

func encrypt(ctx context.Context, p *he.Program, parties *run.Parties, samples [][][]float64, o Options, kept *spool) ([]*trace, error) {
	traces, stages := newTraces(len(samples), kept), map[string]float64{}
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

// add compares a trace with the exact values, and with a run without noise. It does so as that run goes, and keeps none of it.
func (l *Ledger) add(ctx context.Context, program *compiler.Program, sample [][]float64, t *trace) error {
	p, exact := program.CompactIR(), program.Exact(sample)
	layers := map[*he.Value]*Layer{}
	for i, v := range p.Values {
		layers[v] = l.Layers[i]
	}
	compare := func(v *he.Value, clean []float64) {
		layer := layers[v]
		layer.compare(exact[v], elementsOf(v, clean, 1), t.kept.get(t.elements[v]))
		delete(exact, v)
		layer.Seconds += t.seconds[v]
		if b := layer.Bootstrap; b != nil {
			before := layers[v.Args[0]]
			b.ErrorBefore, b.NoiseBefore = before.Error, before.Noise
			for stage, seconds := range t.stages[v] {
				b.StageSeconds[stage] += seconds
			}
		}
	}
	l.KeyBytesRead, l.WeightBytesRead = t.usage.KeyBytes, t.usage.WeightBytes
	// Only the slots matter here, and they are there even if the result is flagged.
	_, err := run.Simulate(ctx, p, [][][]float64{sample}, func(int) he.Simulation { return he.Simulation{Observe: compare} })
	return err
}
