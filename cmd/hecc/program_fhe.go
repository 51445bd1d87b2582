package main

import (
	"context"
	"fmt"
	"io"
	"math"

	"github.com/hecc/hecc/cmd/hecc/internal/check"
	"github.com/hecc/hecc/cmd/hecc/internal/latency"
)

type fheProgram struct {
	compiled
	runnable
}

func (p fheProgram) audit(ctx context.Context, o check.Options) (*check.Ledger, error) {
	return check.FHE(ctx, p.compiled, o)
}

func (p fheProgram) bench(ctx context.Context, o latency.Options) (*latency.Figures, error) {
	f, err := latency.Measure(ctx, p.CompactIR(), o)
	if err != nil {
		return nil, err
	}
	f.Slowness, err = latency.Slowness(ctx, o.Progress)
	f.ScaledSeconds = f.Slowness * p.Report().PredictedSeconds
	return f, err
}

// maxListed bounds the approximations that a summary lists; the JSON report has them all.
const maxListed = 8

func (p fheProgram) summarise(s summary) {
	r := p.Report()
	s.row("Depth", "%s, %s, %s", count(r.Depth, "level"), count(r.Bootstraps, "bootstrap"), count(r.Rotations, "rotation"))
	s.row("Keys", "%s, sent once (%s)", byteSize(r.KeyBytes), count(r.RotationKeys, "rotation key"))
	s.row("Ciphertexts", "%s in and %s out for each %s", byteSize(r.RequestBytes), byteSize(r.ResponseBytes), evaluated(r.Batch))
	s.cost(r, "Server")
	if r.BudgetSeconds > 0 {
		s.row("", "%.2g s of that for weights and keys that do not fit in --memory", r.BudgetSeconds)
	}
	label := "Approximated"
	for _, a := range r.Approximations[:min(len(r.Approximations), maxListed)] {
		remark := ""
		if a.Margin > 0 {
			remark = fmt.Sprintf(", right beyond %.2g of a step", a.Margin)
		}
		if a.InBootstrap {
			remark += ", in a bootstrap"
		}
		s.row(label, "%s: degree %d on %.3g:%.3g%s", nodeList(a.Nodes), a.Degree, a.Lo, a.Hi, remark)
		label = ""
	}
	if more := len(r.Approximations) - maxListed; more > 0 {
		s.row("", "and %d more (--json lists them)", more)
	} else if len(r.Approximations) == 0 {
		s.row(label, "nothing")
	}
	if r.FailureProbability > 0 {
		s.row("Exact", "each look-up and whole output is wrong with a probability under 2^%.0f", math.Ceil(math.Log2(r.FailureProbability)))
	}
	for _, t := range r.Trees {
		s.row("Trees", "%s: %s, exact for every %s input", nodeList(t.Nodes), count(t.Comparisons, "comparison"), t.Resolution)
	}
	if q := r.Rounding; q != nil {
		s.row("Rounding", "dropped from %s, which adds an error of %.2g on %s, apart from the tolerance",
			count(len(q.Nodes), "quantiser"), q.Error, basis(r))
		if q.ChangedIntegers > 0 {
			s.row("", "and changes %.2g%% of the integer outputs", 100*q.ChangedIntegers)
		}
	}
	label = "On the client"
	for _, step := range r.ClientSteps {
		s.row(label, "%s", step)
		label = ""
	}
	if r.ClientSeesScores {
		s.row(label, "so the client sees the scores behind these, not only the outcome")
	}
}

func (fheProgram) nextSteps(dir string) string {
	return "Next:\n  cd " + dir + " && go run ./cmd/client keygen --secret secret.key --keys eval.keys\n"
}

func (p fheProgram) runner() runner { return runner{p.runnable, fheTiming} }

func fheTiming(f runFigures) (how, each string) {
	if each = "each"; f.Batch > 1 {
		each = "for each " + evaluated(f.Batch)
	}
	return fmt.Sprintf("under %d-bit encryption", f.SecurityBits), each
}

func (fheProgram) levelCell(level any) string { return fmt.Sprint(level, "\t") }

func (p fheProgram) ledgerTotal(l *check.Ledger) string {
	return fmt.Sprintf("Each %s: %.3g s, reading %s of keys and %s of weights (%s/s)",
		evaluated(p.BatchSize()), l.Seconds, byteSize(l.KeyBytesRead), byteSize(l.WeightBytesRead), byteSize(int64(l.BytesPerSecond)))
}

func (p fheProgram) latencyRows(table io.Writer, f *latency.Figures) {
	fmt.Fprintf(table, "Scaled to this machine\t\t%.3g s (%.2f times)\n", f.ScaledSeconds, f.Slowness)
	fmt.Fprintf(table, "Floor from NTTs\t%.3g s for %d\t\n", f.Floor.TransformSeconds, f.Floor.Transforms)
	fmt.Fprintf(table, "Floor from memory\t%.3g s at %s/s\t\n", f.Floor.ReadSeconds, byteSize(int64(f.Floor.BytesPerSecond)))
	printThroughput(table, p.Report(), f)
	fmt.Fprintf(table, "Start-up\t%.3g s for keys, %.3g s for weights\t\n", f.KeySeconds, f.WeightSeconds)
	fmt.Fprintf(table, "Read each time\t%s of keys, %s of weights\t\n", byteSize(f.KeyBytesRead), byteSize(f.WeightBytesRead))
}
