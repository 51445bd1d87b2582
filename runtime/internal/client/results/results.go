// Package results reads the samples of a client command, and writes or prints what it was answered.
package results

import (
	"fmt"
	"strings"

	"github.com/hecc/hecc/runtime/hint"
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

// Deliver writes the rows, and reports that with a verb. A nil row is a flagged sample's.
func (o *Outputs) Deliver(s cli.Streams, verb string, rows [][][]float64, ids samples.IDs) (err error) {
	tensors := ids.Before(o.tensors)
	if o.path == "" {
		err = samples.Print(s.Stdout, tensors, rows)
	} else if err = samples.Write(o.path, tensors, rows); err == nil {
		fmt.Fprintf(s.Stderr, "%s %s to %s\n", verb, cli.Samples(len(rows)), o.path)
	}
	if err != nil {
		return err
	}
	return flagged(rows)
}

func flagged(rows [][][]float64) error {
	const listed = 8
	var numbers []string
	for i, row := range rows {
		if row == nil {
			numbers = append(numbers, fmt.Sprint(i+1))
		}
	}
	count := len(numbers)
	if count == 0 {
		return nil
	}
	if count > listed {
		numbers = append(numbers[:listed], "...")
	}
	return cli.Flagged(hint.Add(fmt.Errorf("flagged %d of %s as out of range, with no answer: sample %s",
		count, cli.Samples(len(rows)), strings.Join(numbers, ", ")), CalibrateHint).Error())
}
