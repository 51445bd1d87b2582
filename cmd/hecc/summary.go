package main

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/hecc/hecc/compiler"
)

// maxListed bounds the approximations that a summary lists; the JSON report has them all.
const maxListed = 8

// summary is a table of labels and texts.
type summary struct{ *tabwriter.Writer }

func (s summary) row(label, format string, args ...any) {
	fmt.Fprintf(s, "  %s\t%s\n", label, fmt.Sprintf(format, args...))
}

func summarise(w io.Writer, r compiler.Report) error {
	s := summary{tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)}
	s.row("Security", "%d bits (ring 2^%d, modulus of %.0f bits)", r.SecurityBits, r.LogN, r.LogQP)
	if r.Assisted != nil {
		s.assisted(r)
	} else {
		s.fhe(r)
	}
	return s.Flush()
}

// basis names the inputs on which errors were predicted.
func basis(r compiler.Report) string {
	if r.CalibrationSamples > 0 {
		return "calibration samples"
	}
	return "inputs drawn at random from the range"
}

// cost gives the error, and the memory and time of whoever evaluates.
func (s summary) cost(r compiler.Report, evaluator string) {
	s.row("Error", "%.2g predicted on %s (tolerance %g)", r.PredictedError, basis(r), r.Tolerance)
	for _, output := range r.PredictedOutputs {
		s.row("", "%v", output)
	}
	s.row(evaluator, "about %s of memory, and %.2g s a %s on one core", byteSize(r.PredictedPeakBytes), r.PredictedSeconds, evaluated(r.Batch))
}

func (s summary) fhe(r compiler.Report) {
	s.row("Depth", "%s, %s, %s", count(r.Depth, "level"), count(r.Bootstraps, "bootstrap"), count(r.Rotations, "rotation"))
	s.row("Keys", "%s, sent once (%s)", byteSize(r.KeyBytes), count(r.RotationKeys, "rotation key"))
	s.row("Ciphertexts", "%s in and %s out for each %s", byteSize(r.RequestBytes), byteSize(r.ResponseBytes), evaluated(r.Batch))
	s.cost(r, "Server")
	if r.BudgetSeconds > 0 {
		s.row("", "%.2g s of that for weights and keys that do not fit in --memory", r.BudgetSeconds)
	}
	label := "Approximated"
	for _, a := range r.Approximations[:min(len(r.Approximations), maxListed)] {
		margin := ""
		if a.Margin > 0 {
			margin = fmt.Sprintf(", flagged within %.2g of a step", a.Margin)
		}
		s.row(label, "%s: degree %d on %.3g:%.3g%s", nodeList(a.Nodes), a.Degree, a.Lo, a.Hi, margin)
		label = ""
	}
	if more := len(r.Approximations) - maxListed; more > 0 {
		s.row("", "and %d more (--json lists them)", more)
	} else if len(r.Approximations) == 0 {
		s.row(label, "nothing")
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
}

// evaluated names what one evaluation serves.
func evaluated(batch int) string {
	if batch > 1 {
		return fmt.Sprintf("batch of %d", batch)
	}
	return "sample"
}

func nodeList(nodes []string) string {
	if len(nodes) > 2 {
		return nodes[0] + " to " + nodes[len(nodes)-1]
	}
	return strings.Join(nodes, ", ")
}

func count[T int | int64](n T, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

func byteSize(bytes int64) string {
	size, units := float64(bytes), []string{"B", "KiB", "MiB", "GiB", "TiB"}
	for size >= 999.5 && len(units) > 1 {
		size, units = size/1024, units[1:]
	}
	return fmt.Sprintf("%.3g %s", size, units[0])
}
