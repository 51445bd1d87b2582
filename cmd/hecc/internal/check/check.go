package check

import (
	"context"
	"slices"

	"github.com/hecc/hecc/compiler"
	"github.com/hecc/hecc/internal/run"
	"github.com/hecc/hecc/ir/tensor"
)

// minLabelAgreement is what passes for an output of labels, which has no error to hold to the tolerance.
const minLabelAgreement = 0.97

// Options says what to check.
type Options struct {
	run.Options
	Inputs [][][]float64
	// Expected holds each sample's outputs. If it is nil, the plaintext model gives them.
	Expected [][][]float64
}

// FHE evaluates the samples in that mode, and draws up the ledger.
func FHE(ctx context.Context, program *compiler.Program, o Options) (*Ledger, error) {
	ledger, err := draw(ctx, program, o, (*Ledger).auditFHE, &spool{room: mostHeld})
	if err == nil {
		ledger.sum(program.CompactIR())
	}
	return ledger, err
}

// Assisted is FHE for the other mode.
func Assisted(ctx context.Context, program *compiler.Program, o Options) (*Ledger, error) {
	return draw(ctx, program, o, (*Ledger).auditAssisted, &spool{room: mostHeld})
}

// auditor follows the samples through a program of one mode, and fills in a ledger's layers.
type auditor func(*Ledger, context.Context, *compiler.Program, Options, *spool, answered) error

func draw(ctx context.Context, program *compiler.Program, o Options, audit auditor, kept *spool) (*Ledger, error) {
	defer kept.close()
	ledger := &Ledger{Simulated: o.Simulate, Samples: len(o.Inputs), Flagged: []int{}, Layers: []*Layer{}}
	var got, want [][][]float64
	err := audit(ledger, ctx, program, o, kept, func(sample int, outputs [][]float64) error {
		if outputs == nil {
			ledger.Flagged = append(ledger.Flagged, sample+1)
			return nil
		}
		expected, err := expect(program, o, sample)
		got, want = append(got, outputs), append(want, expected)
		return err
	})
	if err != nil {
		return nil, err
	}
	ledger.close()
	return ledger, ledger.judge(program, got, want)
}

// answered takes each sample's outputs in turn, or nil if it is flagged.
type answered func(sample int, outputs [][]float64) error

func expect(program *compiler.Program, o Options, sample int) ([][]float64, error) {
	if o.Expected != nil {
		return o.Expected[sample], nil
	}
	return program.Plaintext().Run(o.Inputs[sample])
}

// close turns sums into means.
func (l *Ledger) close() {
	count := float64(max(l.Samples-len(l.Flagged), 1))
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
}

func (l *Ledger) judge(program *compiler.Program, got, want [][][]float64) error {
	l.Outputs, l.Passed = []Output{}, len(l.Flagged) == 0
	if len(got) == 0 {
		return nil
	}
	measured, err := program.Measure(got, want)
	if err != nil {
		return err
	}
	for i, spec := range program.Plaintext().Outputs {
		output := Output{Name: spec.Name}
		if spec.Integer || len(want[0][i]) > 1 {
			output.LabelAgreement = new(agreement(spec, i, got, want))
		}
		if spec.Integer {
			l.Passed = l.Passed && *output.LabelAgreement >= minLabelAgreement
		} else {
			output.Parts = slices.DeleteFunc(slices.Clone(measured), func(part compiler.OutputError) bool { return part.Name != spec.Name })
			output.Error = &output.Parts[0].Relative
			l.Error = max(l.Error, *output.Error)
		}
		l.Outputs = append(l.Outputs, output)
	}
	allowed := program.Report().Tolerance
	if rounding := program.Report().Rounding; rounding != nil {
		// The expected outputs are rounded, and the error of dropping that is no part of the tolerance.
		allowed += rounding.Error
	}
	l.Passed = l.Passed && l.Error <= allowed
	return nil
}

func agreement(spec tensor.Output, i int, got, want [][][]float64) float64 {
	agreeing := 0.0
	for s := range got {
		g, w := got[s][i], want[s][i]
		for e := range w {
			if spec.Integer && g[e] == w[e] {
				agreeing += 1 / float64(len(w))
			}
		}
		if !spec.Integer && slices.Index(g, slices.Max(g)) == slices.Index(w, slices.Max(w)) {
			agreeing++
		}
	}
	return agreeing / float64(len(got))
}
