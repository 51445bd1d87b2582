// Package clientcmd is the implementation behind runtime/assisted/clientcmd.
package clientcmd

import (
	"context"
	"errors"
	"flag"
	"fmt"

	"github.com/hecc/hecc/runtime/assisted"
	"github.com/hecc/hecc/runtime/assisted/client"
	"github.com/hecc/hecc/runtime/internal/assisted/channel"
	"github.com/hecc/hecc/runtime/internal/client/results"
	"github.com/hecc/hecc/runtime/internal/client/trust"
	"github.com/hecc/hecc/runtime/internal/common/cli"
	"github.com/hecc/hecc/runtime/samples"
)

// Main runs the client of a program on the process's arguments, and exits.
func Main(spec *assisted.Spec) {
	cli.Tool{
		Name:     "client",
		About:    "The client verifies the model's enclave, and sends it inputs. It has no key and no weight.",
		Commands: Commands(spec),
	}.Main()
}

// Commands returns those of a program's client.
func Commands(spec *assisted.Spec) []cli.Command { return []cli.Command{inferCommand(spec)} }

type infer struct {
	spec              *assisted.Spec
	input             results.Source
	output, tokenFile string
	config            client.Config
	trust             trust.Flags
}

func inferCommand(spec *assisted.Spec) cli.Command {
	about := "Verifies the enclave, and only then sends it the samples. It looks at the replies after hanging up,\n" +
		"so the host learns nothing of them. A sample that was out of range is flagged: its floats are NaN,\n" +
		"its integers are -1, and the exit status is 3. If the host's work was wrong, nothing is written.\n" +
		"Do not tell the host of either, or send the same samples again." + results.DescribeInputs(tensors(spec.Inputs))
	return cli.Command{
		Name:     "infer",
		Summary:  "have the enclave evaluate samples",
		Usage:    "--server HOST:PORT (--policy FILE | --simulated-enclave) --input FILE [--limit N] [--id COLUMN] [--output FILE]",
		About:    about,
		Required: []string{"server", "input"},
		Declare: func(flags *flag.FlagSet) func(cli.Streams) error {
			c := &infer{spec: spec}
			flags.StringVar(&c.config.Server, "server", "", "call the enclave at `HOST:PORT`")
			c.input.Declare(flags)
			flags.StringVar(&c.output, "output", "", results.Usage)
			c.trust.Declare(flags)
			flags.StringVar(&c.tokenFile, "token-file", "", "show the enclave the token in `FILE`")
			flags.DurationVar(&c.config.Timeout, "timeout", 0, "wait up to `TIME` to be admitted, and for each reply (default 10m)")
			return c.run
		},
	}
}

func (c *infer) run(s cli.Streams) error {
	if err := c.configure(s); err != nil {
		return err
	}
	out, err := results.Prepare(c.output, tensors(c.spec.Outputs), c.input.IDColumn, cli.Path{Flag: "input", Name: c.input.Path},
		cli.Path{Flag: "policy", Name: c.trust.Policy}, c.trust.CA(), cli.Path{Flag: "token-file", Name: c.tokenFile})
	if err != nil {
		return err
	}
	in, err := c.input.Read(s, tensors(c.spec.Inputs))
	if err != nil {
		return err
	}
	requests, err := c.requests(in.Rows)
	if err != nil {
		return err
	}
	var short results.Shortfall
	replies, err := c.exchange(s, requests)
	if errors.As(err, new(channel.Refusal)) {
		err = short.Absorb(err, len(replies), len(requests), &in.IDs)
	}
	if err != nil {
		return err
	}
	rows, flags := make([][][]float64, len(replies)), make([]error, len(replies))
	for i, reply := range replies {
		if rows[i], flags[i] = c.spec.Reply(reply); flags[i] != nil && !errors.Is(flags[i], assisted.ErrOutOfRange) {
			return fmt.Errorf("sample %d: %w", i+1, flags[i])
		}
	}
	return short.Or(out.Deliver(s, "wrote", rows, flags, in.IDs))
}

func (c *infer) configure(s cli.Streams) error {
	switch {
	case c.input.Limit < 0 || c.config.Timeout < 0:
		return cli.UsageError("--limit and --timeout must not be negative")
	case !c.trust.Given():
		return cli.UsageError("missing --policy: inputs are sent only to an enclave that meets one")
	}
	verifier, err := c.trust.Verifier(c.spec.ID, s.Stderr)
	if err != nil {
		return err
	}
	c.config.Policy, c.config.Collateral = verifier.Policy, verifier.Collateral
	c.config.Token, err = cli.ReadToken(c.tokenFile)
	return err
}

func tensors(list []assisted.Tensor) []samples.Tensor {
	converted := make([]samples.Tensor, len(list))
	for i, t := range list {
		converted[i] = samples.Tensor(t)
	}
	return converted
}

// requests makes every request before the first is sent, so a bad sample cuts no connection short.
func (c *infer) requests(rows [][][]float64) (_ [][]byte, err error) {
	requests := make([][]byte, len(rows))
	for i, row := range rows {
		if requests[i], err = c.spec.Request(row); err != nil {
			return nil, fmt.Errorf("%s: sample %d: %w", c.input.Path, i+1, err)
		}
	}
	return requests, nil
}

// exchange looks at no reply, so neither what it sends nor when can depend on one.
func (c *infer) exchange(s cli.Streams, requests [][]byte) ([][]byte, error) {
	ctx := context.Background()
	progress := cli.StartProgress(s.Stderr, "waiting for the enclave", 0)
	connection, err := client.Dial(ctx, c.spec, c.config)
	progress.Stop()
	if err != nil {
		return nil, err
	}
	defer connection.Close()
	progress = cli.StartProgress(s.Stderr, "evaluating", int64(len(requests)))
	defer progress.Stop()
	replies := make([][]byte, len(requests))
	for i, request := range requests {
		if replies[i], err = connection.Exchange(ctx, request); err != nil {
			return replies[:i], err
		}
		progress.Add(1)
	}
	return replies, nil
}
