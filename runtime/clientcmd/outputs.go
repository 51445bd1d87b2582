package clientcmd

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/internal/cli"
	"github.com/hecc/hecc/runtime/samples"
)

const outputUsage = "write the outputs to `FILE` (.npy for one, .npz for several) instead of printing them"

// outputs is where decrypted rows go: to a file, or without a path to standard output.
type outputs struct {
	path    string
	tensors []samples.Tensor
}

// newOutputs fails now if the file could not be written later, or is one of the command's others.
func newOutputs(p *runtime.Program, path string, others ...cli.Path) (*outputs, error) {
	o := &outputs{path: path}
	for _, out := range p.Spec().Outputs {
		o.tensors = append(o.tensors,
			samples.Tensor{Name: out.Name, Shape: out.Shape, Batched: out.Batched, Integer: out.Integer, Names: out.Names})
	}
	if path == "" {
		return o, nil
	}
	if err := cli.CheckOutput(cli.Path{Flag: "output", Name: path}, others...); err != nil {
		return nil, err
	}
	return o, samples.CheckWritable(path, o.tensors)
}

func (o *outputs) deliver(s cli.Streams, rows [][][]float64) (err error) {
	if o.path == "" {
		err = samples.Print(s.Stdout, o.tensors, rows)
	} else if err = samples.Write(o.path, o.tensors, rows); err == nil {
		fmt.Fprintf(s.Stderr, "decrypted %s to %s\n", cli.Samples(len(rows)), o.path)
	}
	if err != nil {
		return err
	}
	return flagged(rows)
}

// decryptAll decrypts one response at a time. A flagged sample's row is nil.
func decryptAll(p *runtime.Program, sk *runtime.SecretKey, next func() (*runtime.Message, error)) ([][][]float64, error) {
	var rows [][][]float64
	for {
		response, err := next()
		if errors.Is(err, io.EOF) {
			return rows, nil
		}
		batch := make([][][]float64, 1)
		if response != nil {
			batch, _, err = p.DecryptBatch(sk, response)
		}
		if err != nil {
			return nil, err
		}
		rows = append(rows, batch...)
	}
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
	return cli.Flagged(fmt.Sprintf("flagged %d of %s as out of range, with no answer: sample %s"+calibrateHint,
		count, cli.Samples(len(rows)), strings.Join(numbers, ", ")))
}
