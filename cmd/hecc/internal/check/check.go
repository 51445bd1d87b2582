package check

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/hecc/hecc/cmd/hecc/internal/progress"
	"github.com/hecc/hecc/cmd/hecc/internal/run"
	"github.com/hecc/hecc/compiler"
	"github.com/hecc/hecc/ir/he"
	"github.com/hecc/hecc/runtime"
)

// minLabelAgreement is what passes for an output of labels, which has no error to hold to the tolerance.
const minLabelAgreement = 0.97

// Options says what to check.
type Options struct {
	Inputs [][][]float64
	// Expected holds each sample's outputs. If it is nil, the plaintext model gives them.
	Expected [][][]float64
	Simulate bool
	Threads  int
	Progress *progress.Display
}

// trace is one sample's way through the program.
type trace struct {
	elements map[*he.Value][]float64
	seconds  map[*he.Value]float64
	stages   map[*he.Value]map[string]float64
	usage    runtime.Usage
	outputs  [][]float64
}

func newTrace() *trace {
	return &trace{elements: map[*he.Value][]float64{}, seconds: map[*he.Value]float64{}, stages: map[*he.Value]map[string]float64{}}
}

// keep picks a value's elements out of its slots.
func (t *trace) keep(v *he.Value, slots []float64) {
	var elements []float64
	for element, slot := range v.Layout.Places {
		if element == len(elements) {
			elements = append(elements, slots[slot])
		}
	}
	t.elements[v] = elements
}

// Run evaluates the samples and draws up the ledger.
func Run(ctx context.Context, program *compiler.Program, o Options) (*Ledger, error) {
	p := program.IR()
	ledger := &Ledger{Simulated: o.Simulate, Samples: len(o.Inputs), Flagged: []int{}}
	for i, v := range p.Values {
		ledger.Layers = append(ledger.Layers, newLayer(i, v))
	}
	evaluate := func(s int) (*trace, error) {
		defer o.Progress.Add(int64(len(p.Values)))
		return simulate(p, o.Inputs[s], he.Simulation{Noise: run.Noise(s)})
	}
	if !o.Simulate {
		parties, err := run.NewParties(ctx, p, o.Progress)
		if err != nil {
			return nil, err
		}
		defer parties.Close()
		evaluate = func(s int) (*trace, error) { return encrypt(ctx, p, parties, o.Inputs[s], o) }
	}
	o.Progress.Step("checking", int64(len(o.Inputs)*len(p.Values)))
	var got, want [][][]float64
	for s, sample := range o.Inputs {
		t, err := evaluate(s)
		if errors.Is(err, runtime.ErrOutOfRange) {
			ledger.Flagged = append(ledger.Flagged, s+1)
			continue
		}
		if err = errors.Join(err, ctx.Err()); err != nil {
			return nil, err
		}
		// Only the slots matter here, and they are there even if the result is flagged.
		clean, _ := simulate(p, sample, he.Simulation{})
		ledger.add(p, program.Exact(sample), clean, t)
		expected, err := expect(program, o, s)
		if err != nil {
			return nil, err
		}
		got, want = append(got, t.outputs), append(want, expected)
	}
	allowed := program.Report().Tolerance
	if rounding := program.Report().Rounding; rounding != nil {
		// The expected outputs are rounded, and the error of dropping that is no part of the tolerance.
		allowed += rounding.Error
	}
	ledger.close(p, got, want, allowed)
	return ledger, nil
}

func expect(program *compiler.Program, o Options, sample int) ([][]float64, error) {
	if o.Expected != nil {
		return o.Expected[sample], nil
	}
	return program.Plaintext().Run(o.Inputs[sample])
}

func simulate(p *he.Program, sample [][]float64, how he.Simulation) (*trace, error) {
	t := newTrace()
	slots, err := p.Spec.Pack(sample)
	if err != nil {
		return t, err
	}
	how.Observe = t.keep
	t.outputs, err = p.Spec.Unpack(p.Simulate(slots, how))
	return t, err
}

func encrypt(ctx context.Context, p *he.Program, parties *run.Parties, sample [][]float64, o Options) (*trace, error) {
	t, stages := newTrace(), map[string]float64{}
	var began time.Time
	circuit := p.Circuit(func(v *he.Value, ciphertexts *runtime.Value) {
		if len(v.Args) > 0 {
			t.seconds[v] = time.Since(began).Seconds()
		}
		t.stages[v] = maps.Clone(stages)
		clear(stages)
		// An evaluation that has failed gives no value, and returns its own error.
		if slots, err := parties.Program.Audit(parties.Secret, ciphertexts, v.Layout.Period); err == nil {
			t.keep(v, slots)
		}
		o.Progress.Add(1)
		began = time.Now()
	})
	var err error
	t.outputs, _, err = parties.Answer(ctx, circuit, sample, runtime.Options{
		Threads: o.Threads, Usage: &t.usage,
		Stages: func(stage string, took time.Duration) { stages[stage] += took.Seconds() },
	})
	return t, err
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

// close turns sums into means, and judges the outputs.
func (l *Ledger) close(p *he.Program, got, want [][][]float64, tolerance float64) {
	count := float64(max(len(got), 1))
	for _, layer := range l.Layers {
		layer.Seconds /= count
		l.Seconds += layer.Seconds
		if b := layer.Bootstrap; b != nil {
			for stage := range b.StageSeconds {
				b.StageSeconds[stage] /= count
			}
		}
	}
	if l.Seconds > 0 {
		l.BytesPerSecond = float64(l.KeyBytesRead+l.WeightBytesRead) / l.Seconds
	}
	l.Outputs, l.Passed = []Output{}, len(l.Flagged) == 0
	if len(got) == 0 {
		return
	}
	for i, spec := range p.Spec.Outputs {
		output := judge(spec, i, got, want)
		if l.Outputs = append(l.Outputs, output); output.Error != nil {
			l.Error = max(l.Error, *output.Error)
		} else if *output.LabelAgreement < minLabelAgreement {
			l.Passed = false
		}
	}
	l.Passed = l.Passed && l.Error <= tolerance
}

func judge(spec runtime.Output, i int, got, want [][][]float64) Output {
	var exact, gap moments
	agreeing := 0.0
	for s := range got {
		g, w := got[s][i], want[s][i]
		for e := range w {
			exact.add(w[e])
			gap.add(g[e] - w[e])
			if spec.Integer && g[e] == w[e] {
				agreeing += 1 / float64(len(w))
			}
		}
		if !spec.Integer && slices.Index(g, slices.Max(g)) == slices.Index(w, slices.Max(w)) {
			agreeing++
		}
	}
	output := Output{Name: spec.Name}
	if !spec.Integer {
		output.Error = new(gap.over(exact))
	}
	if spec.Integer || len(want[0][i]) > 1 {
		output.LabelAgreement = new(agreeing / float64(len(got)))
	}
	return output
}
