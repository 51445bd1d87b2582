package compiler

import "github.com/hecc/hecc/passes"

// OutputError is the error of one output, in its own units.
type OutputError = passes.OutputError

// Measure compares some answers with the right ones, each as [sample][output][element], as the report does.
//
// Deprecated: Only hecc itself needs this.
func (p *Program) Measure(got, want [][][]float64) ([]OutputError, error) {
	return p.result.Measure(got, want)
}
