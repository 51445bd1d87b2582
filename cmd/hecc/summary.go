package main

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/hecc/hecc/compiler"
)

// summary is a table of labels and texts.
type summary struct{ *tabwriter.Writer }

func (s summary) row(label, format string, args ...any) {
	fmt.Fprintf(s, "  %s\t%s\n", label, fmt.Sprintf(format, args...))
}

func summarise(w io.Writer, p program) error {
	r := p.Report()
	s := summary{tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)}
	s.row("Security", "%d bits (ring 2^%d, modulus of %.0f bits)", r.SecurityBits, r.LogN, r.LogQP)
	p.summarise(s)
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
