package clientcmd

import (
	"flag"
	"fmt"
	"io"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/internal/client/results"
	"github.com/hecc/hecc/runtime/internal/common/atomicfile"
	"github.com/hecc/hecc/runtime/internal/common/cli"
	"github.com/hecc/hecc/runtime/samples"
)

type encrypt struct {
	program             *runtime.Program
	secret, output, ids string
	input               results.Source

	refusals refusals
}

func encryptCommand(p *runtime.Program) cli.Command {
	about := "Encrypts samples into a file of requests for the server. A sample outside the calibrated range\n" +
		"keeps its row but is not encrypted, and the exit status is then 3."
	if p != nil {
		inputs, _ := Signature(p.Spec())
		about += results.DescribeInputs(inputs)
	}
	return cli.Command{
		Name:     "encrypt",
		Summary:  "encrypt samples into requests",
		Usage:    "--secret FILE --input FILE [--limit N] [--id COLUMN --ids FILE] --output FILE",
		About:    about,
		Required: []string{"secret", "input", "output"},
		Declare: func(flags *flag.FlagSet) func(cli.Streams) error {
			c := &encrypt{program: p}
			flags.StringVar(&c.secret, "secret", "", "read the secret key from `FILE`")
			c.input.Declare(flags)
			flags.StringVar(&c.ids, "ids", "", "with --id, write the ids to `FILE`, which stays with you for decrypt")
			flags.StringVar(&c.output, "output", "", "write the requests to `FILE`")
			return c.run
		},
	}
}

func (c *encrypt) run(s cli.Streams) error {
	if err := c.checkFlags(); err != nil {
		return err
	}
	sk, err := readSecret(c.program, c.secret)
	if err != nil {
		return err
	}
	in, err := readSamples(s, c.program, c.input)
	if err != nil {
		return err
	}
	if err := c.writeFiles(s, sk, in); err != nil {
		return err
	}
	fmt.Fprintf(s.Stderr, "encrypted %s to %s\n", cli.Samples(len(in.Rows)-c.refusals.count), c.output)
	return c.refusals.report()
}

func (c *encrypt) checkFlags() error {
	switch {
	case c.input.Limit < 0:
		return cli.UsageError("--limit must not be negative")
	case (c.input.IDColumn == "") != (c.ids == ""):
		return cli.UsageError("--id COLUMN and --ids FILE go together: the ids stay in that file, for decrypt")
	}
	output, secret, input := cli.Path{Flag: "output", Name: c.output}, cli.Path{Flag: "secret", Name: c.secret}, cli.Path{Flag: "input", Name: c.input.Path}
	if err := cli.CheckOutput(output, secret, input); err != nil || c.ids == "" {
		return err
	}
	return cli.CheckOutput(cli.Path{Flag: "ids", Name: c.ids}, output, secret, input)
}

// writeFiles puts the requests and their ids in place together.
func (c *encrypt) writeFiles(s cli.Streams, sk *runtime.SecretKey, in samples.Inputs) error {
	requests, err := atomicfile.Create(c.output, atomicfile.Options{})
	if err != nil {
		return err
	}
	defer requests.Discard()
	files, stamped := []*atomicfile.File{requests}, stampIDs(in.IDs)
	if c.ids != "" {
		ids, err := atomicfile.Create(c.ids, atomicfile.Options{})
		if err != nil {
			return err
		}
		defer ids.Discard()
		if err := stamped.write(ids); err != nil {
			return err
		}
		files = append(files, ids)
	}
	progress := cli.StartProgress(s.Stderr, "encrypting", int64(len(in.Rows)))
	defer progress.Stop()
	if err := c.writeRequests(requests, sk, in.Rows, stamped.stamp, progress); err != nil {
		return err
	}
	return atomicfile.Commit(files...)
}

func readSamples(s cli.Streams, p *runtime.Program, source results.Source) (samples.Inputs, error) {
	inputs, _ := Signature(p.Spec())
	in, err := source.Read(s, inputs)
	if err != nil {
		return in, err
	}
	spec := p.Spec()
	return in, cli.InFile(source.Path, spec.CheckSamples(in.Rows))
}

func (c *encrypt) writeRequests(w io.Writer, sk *runtime.SecretKey, rows [][][]float64, stamp [16]byte, progress *cli.Progress) error {
	requests := c.program.NewMessageWriter(w)
	err := encryptAll(c.program, sk, rows, func(request *runtime.Message, flags []error) error {
		c.refusals.note(flags)
		progress.Add(int64(len(flags)))
		if request != nil {
			request = request.WithStamp(stamp)
		}
		return requests.Write(request)
	})
	if err != nil {
		return err
	}
	return requests.Close()
}
