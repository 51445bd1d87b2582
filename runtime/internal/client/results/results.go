// Package results reads the samples of a client command, and writes or prints what it was answered.
package results

import (
	"fmt"
	"slices"

	"github.com/hecc/hecc/runtime/internal/common/cli"
	"github.com/hecc/hecc/runtime/samples"
)

// Usage describes the flag --output.
const Usage = "write the outputs to `FILE` (.npy for one, .npz, .csv, .tsv or .json) instead of printing them"

// CalibrateHint is the remedy for samples that are out of range.
const CalibrateHint = "add such inputs to the --calibration file and compile the model again"

// Outputs is where rows go: to a file, or without a path to standard output.
type Outputs struct {
	path    string
	tensors []samples.Tensor
}

// Prepare fails now if the file could not be written later, or is one of the command's others.
func Prepare(path string, tensors []samples.Tensor, idColumn string, others ...cli.Path) (*Outputs, error) {
	o := &Outputs{path, tensors}
	if path == "" {
		return o, nil
	}
	if err := cli.CheckOutput(cli.Path{Flag: "output", Name: path}, others...); err != nil {
		return nil, err
	}
	return o, samples.CheckWritable(path, samples.IDs{Column: idColumn}.Before(tensors))
}

// Deliver writes the rows, and reports that with a verb. A flagged sample has a nil row, and its cause in flags.
func (o *Outputs) Deliver(s cli.Streams, verb string, rows [][][]float64, flags []error, ids samples.IDs) (err error) {
	tensors := ids.Before(o.tensors)
	if slices.ContainsFunc(flags, isLost) {
		verb = "wrote"
	}
	if o.path == "" {
		err = samples.Print(s.Stdout, tensors, rows)
	} else if err = samples.Write(o.path, tensors, rows); err == nil {
		fmt.Fprintf(s.Stderr, "%s %s to %s\n", verb, cli.Samples(len(rows)), o.path)
	}
	if err != nil {
		return err
	}
	return flagged(flags)
}
