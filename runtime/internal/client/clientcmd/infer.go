package clientcmd

import (
	"context"
	"flag"
	"fmt"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/internal/client/results"
	"github.com/hecc/hecc/runtime/internal/common/cli"
	"github.com/hecc/hecc/runtime/remote"
)

type infer struct {
	sending
	output, save, revisions string
}

func inferCommand(p *runtime.Program) cli.Command {
	return cli.Command{
		Name:    "infer",
		Summary: "encrypt samples, have a server evaluate them, and decrypt",
		Usage:   callingUsage + " --keys FILE --input FILE [--id COLUMN] [--output FILE]",
		About: "Verifies the server, uploads what it lacks of the evaluation keys, and sends each sample as a job,\n" +
			"which outlives a dropped connection or a restart of the server. It decrypts only after hanging\n" +
			"up, so the server learns nothing of the results. A sample that was out of range is flagged as\n" +
			"by decrypt. Do not tell the server which, or send it again unchanged.",
		Required: []string{"server", "secret", "keys", "input"},
		Declare: func(flags *flag.FlagSet) func(cli.Streams) error {
			c := &infer{}
			c.declare(p, flags)
			flags.StringVar(&c.output, "output", "", outputUsage)
			flags.StringVar(&c.save, "save", "", "keep the requests, the responses and their receipts in `DIR`, for decrypt to verify later")
			flags.StringVar(&c.revisions, "revisions", "", "write to `FILE` a JSON list with the revision that each sample's receipt names, or null")
			return c.run
		},
	}
}

func (c *infer) run(s cli.Streams) error {
	sk, err := c.configure(s)
	if err != nil {
		return err
	}
	out, err := newOutputs(c.program, c.output, c.input.IDColumn, c.files()...)
	if err != nil {
		return err
	}
	revisions, err := newRevisionList(c.revisions, c.files(cli.Path{Flag: "output", Name: c.output}))
	if err != nil {
		return err
	}
	defer revisions.discard()
	inputs, err := readSamples(s, c.program, c.input)
	if err != nil {
		return err
	}
	record, err := newTranscript(c.program, c.save, kept{requests: true, responses: true, receipts: c.trust.Given()}, c.files())
	if err != nil {
		return err
	}
	defer record.discard()
	var short results.Shortfall
	// This decrypts nothing, so neither what it sends nor when can depend on a result.
	err = c.connected(s, func(ctx context.Context, connection *remote.Connection) error {
		progress := cli.StartProgress(s.Stderr, "evaluating", int64(len(inputs.Rows)))
		defer progress.Stop()
		err := encryptAll(c.program, sk, inputs.Rows, func(request *runtime.Message, flags []error) (err error) {
			x := exchanged{request: request, flags: flags}
			if request != nil {
				if x.response, x.receipt, err = connection.Evaluate(ctx, request); err != nil {
					return err
				}
				if x.response.Samples() != len(flags) {
					return fmt.Errorf("the server's answer holds %s", cli.Samples(x.response.Samples()))
				}
			}
			revisions.add(x)
			progress.Add(int64(len(flags)))
			return record.add(x)
		})
		if cutsPaidRun(connection, err) {
			return short.Absorb(err, len(record.flags), len(inputs.Rows), &inputs.IDs)
		}
		return err
	})
	if err == nil {
		err = revisions.commit()
	}
	if err != nil {
		return err
	}
	return short.Or(record.deliver(s, sk, out, inputs.IDs))
}
