package clientcmd

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/internal/cli"
	"github.com/hecc/hecc/runtime/samples"
)

type decrypt struct {
	program               *runtime.Program
	secret, input, output string
}

func decryptCommand(p *runtime.Program) cli.Command {
	return cli.Command{
		Name:    "decrypt",
		Summary: "decrypt the server's responses into the model's outputs",
		Usage:   "--secret FILE --input FILE [--output FILE]",
		About: "Decrypts responses into one row for each sample. A sample that was out of range is flagged: its\n" +
			"floats are NaN, its integers are -1, and the exit status is 3.",
		Required: []string{"secret", "input"},
		Declare: func(flags *flag.FlagSet) func(cli.Streams) error {
			c := &decrypt{program: p}
			flags.StringVar(&c.secret, "secret", "", "read the secret key from `FILE`")
			flags.StringVar(&c.input, "input", "", "read the responses from `FILE`")
			flags.StringVar(&c.output, "output", "", "write the outputs to `FILE` (.npy for one, .npz for several) instead of printing them")
			return c.run
		},
	}
}

func (c *decrypt) run(s cli.Streams) error {
	var tensors []samples.Tensor
	for _, out := range c.program.Spec().Outputs {
		tensors = append(tensors,
			samples.Tensor{Name: out.Name, Shape: out.Shape, Batched: out.Batched, Integer: out.Integer, Names: out.Names})
	}
	if c.output != "" {
		err := cli.CheckOutput(cli.Path{Flag: "output", Name: c.output},
			cli.Path{Flag: "secret", Name: c.secret}, cli.Path{Flag: "input", Name: c.input})
		if err != nil {
			return err
		}
		if err := samples.CheckWritable(c.output, tensors); err != nil {
			return err
		}
	}
	sk, err := readSecret(c.program, c.secret)
	if err != nil {
		return err
	}
	rows, err := c.readRows(s, sk)
	if err != nil {
		return cli.InFile(c.input, err)
	}
	if c.output == "" {
		err = samples.Print(s.Stdout, tensors, rows)
	} else if err = samples.Write(c.output, tensors, rows); err == nil {
		fmt.Fprintf(s.Stderr, "decrypted %s to %s\n", cli.Samples(len(rows)), c.output)
	}
	if err != nil {
		return err
	}
	return flagged(rows)
}

// readRows decrypts one response at a time. A flagged sample's row is nil.
func (c *decrypt) readRows(s cli.Streams, sk *runtime.SecretKey) ([][][]float64, error) {
	file, err := os.Open(c.input)
	if err != nil {
		return nil, err
	}
	defer cli.Close(file)
	progress := cli.StartProgress(s.Stderr, "decrypting", cli.Size(file))
	defer progress.Stop()
	responses, err := c.program.NewMessageReader(io.TeeReader(file, progress))
	if err != nil {
		return nil, err
	}
	var rows [][][]float64
	for {
		response, err := responses.Next()
		if errors.Is(err, io.EOF) {
			return rows, nil
		}
		var row [][]float64
		if response != nil {
			row, err = c.program.Decrypt(sk, response)
		}
		if err != nil && !errors.Is(err, runtime.ErrOutOfRange) {
			return nil, err
		}
		rows = append(rows, row)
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
