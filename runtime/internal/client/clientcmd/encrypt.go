package clientcmd

import (
	"flag"
	"fmt"
	"io"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/internal/common/atomicfile"
	"github.com/hecc/hecc/runtime/internal/common/cli"
	"github.com/hecc/hecc/runtime/samples"
)

type encrypt struct {
	program               *runtime.Program
	secret, input, output string
	limit                 int

	refusals refusals
}

func encryptCommand(p *runtime.Program) cli.Command {
	about := "Encrypts samples into a file of requests for the server. A sample outside the calibrated range\n" +
		"keeps its row but is not encrypted, and the exit status is then 3.\n\nThe model's inputs, for one sample:"
	for _, in := range p.Spec().Inputs {
		about += fmt.Sprintf("\n  %q, of shape %v", in.Name, in.Shape)
	}
	return cli.Command{
		Name:     "encrypt",
		Summary:  "encrypt samples into requests",
		Usage:    "--secret FILE --input FILE [--limit N] --output FILE",
		About:    about,
		Required: []string{"secret", "input", "output"},
		Declare: func(flags *flag.FlagSet) func(cli.Streams) error {
			c := &encrypt{program: p}
			flags.StringVar(&c.secret, "secret", "", "read the secret key from `FILE`")
			flags.StringVar(&c.input, "input", "", "read the samples from `FILE`: .npy, or .npz keyed by input name")
			flags.IntVar(&c.limit, "limit", 0, "encrypt only the first `N` samples")
			flags.StringVar(&c.output, "output", "", "write the requests to `FILE`")
			return c.run
		},
	}
}

func (c *encrypt) run(s cli.Streams) error {
	if c.limit < 0 {
		return cli.UsageError("--limit must not be negative")
	}
	err := cli.CheckOutput(cli.Path{Flag: "output", Name: c.output},
		cli.Path{Flag: "secret", Name: c.secret}, cli.Path{Flag: "input", Name: c.input})
	if err != nil {
		return err
	}
	sk, err := readSecret(c.program, c.secret)
	if err != nil {
		return err
	}
	rows, err := readSamples(c.program, c.input, c.limit)
	if err != nil {
		return err
	}
	err = atomicfile.Write(c.output, atomicfile.Options{}, func(w io.Writer) error {
		progress := cli.StartProgress(s.Stderr, "encrypting", int64(len(rows)))
		defer progress.Stop()
		return c.writeRequests(w, sk, rows, progress)
	})
	if err != nil {
		return err
	}
	fmt.Fprintf(s.Stderr, "encrypted %s to %s\n", cli.Samples(len(rows)-c.refusals.count), c.output)
	return c.refusals.report()
}

func readSamples(p *runtime.Program, path string, limit int) ([][][]float64, error) {
	spec := p.Spec()
	var tensors []samples.Tensor
	for _, in := range spec.Inputs {
		tensors = append(tensors, samples.Tensor{Name: in.Name, Shape: in.Shape, Batched: in.Batched, Integer: in.Integer, Columns: in.Columns})
	}
	rows, err := samples.Read(path, tensors, limit)
	if err != nil {
		return nil, err
	}
	return rows, cli.InFile(path, spec.CheckSamples(rows))
}

func (c *encrypt) writeRequests(w io.Writer, sk *runtime.SecretKey, rows [][][]float64, progress *cli.Progress) error {
	requests := c.program.NewMessageWriter(w)
	err := encryptAll(c.program, sk, rows, func(request *runtime.Message, flags []error) error {
		c.refusals.note(flags)
		progress.Add(int64(len(flags)))
		return requests.Write(request)
	})
	if err != nil {
		return err
	}
	return requests.Close()
}
