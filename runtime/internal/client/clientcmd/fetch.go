package clientcmd

import (
	"context"
	"errors"
	"flag"
	"fmt"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/client/results"
	"github.com/hecc/hecc/runtime/internal/common/cli"
	"github.com/hecc/hecc/runtime/jobs"
	"github.com/hecc/hecc/runtime/remote"
)

type fetch struct {
	following
	output, save  string
	now, skipLost bool
}

func fetchCommand(p *runtime.Program) cli.Command {
	return cli.Command{
		Name:    "fetch",
		Summary: "wait for submitted jobs, and decrypt their results",
		Usage:   followingUsage + " [--output FILE]",
		About: "Waits for every job on the list, and decrypts as infer does, only after hanging up. It writes\n" +
			"nothing if a job has failed or is gone, unless --skip-lost is given. The server keeps the results\n" +
			"until cancel, or their retention's end. In a full store, those that were fetched make way.\n" +
			"Do not fetch a result again because it was flagged: that would tell the server.",
		Required: followingRequired,
		Declare: func(flags *flag.FlagSet) func(cli.Streams) error {
			c := &fetch{}
			c.declare(p, flags)
			flags.StringVar(&c.output, "output", "", outputUsage)
			flags.StringVar(&c.save, "save", "", "keep the responses and their receipts in `DIR`, for decrypt to verify later")
			flags.BoolVar(&c.now, "now", false, "fail if a job has not ended, instead of waiting for it")
			flags.BoolVar(&c.skipLost, "skip-lost", false, "flag the samples of jobs that have failed or are gone, and write the others")
			return c.run
		},
	}
}

func (c *fetch) run(s cli.Streams) error {
	if c.skipLost && c.save != "" {
		return cli.UsageError("--save keeps a response for every request, and does not go with --skip-lost")
	}
	sk, err := c.configure(s)
	if err != nil {
		return err
	}
	list, ids, err := c.readList(sk)
	if err != nil {
		return err
	}
	read := c.files(cli.Path{Flag: "jobs", Name: c.jobs})
	out, err := newOutputs(c.program, c.output, ids.Column, read...)
	if err != nil {
		return err
	}
	record, err := newTranscript(c.program, c.save, kept{responses: true, receipts: c.trust.Given()}, read)
	if err != nil {
		return err
	}
	defer record.discard()
	// This decrypts nothing, so neither what it asks nor when can depend on a result.
	err = c.visitList(s, "fetching", list, func(connection *remote.Connection, l listed) (err error) {
		x := exchanged{}
		if l.job != nil {
			x, err = c.fetchOne(connection, l)
		}
		switch {
		case err == nil:
			x.flags = make([]error, l.samples)
			return record.add(x)
		case !errors.As(err, new(*remote.Error)) || !isLost(connection, *l.job):
			return err
		case !c.skipLost:
			return hint.Add(err, "--skip-lost writes the results of the other jobs")
		}
		for range l.samples {
			if err := record.add(exchanged{flags: []error{results.Lost(err)}}); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return record.deliver(s, sk, out, ids)
}

func (c *fetch) fetchOne(connection *remote.Connection, l listed) (x exchanged, err error) {
	ctx := context.Background()
	if c.now {
		if status, err := connection.Status(ctx, *l.job); err != nil {
			return x, err
		} else if !status.State.Ended() {
			return x, hint.Add(fmt.Errorf("the job is still %s", status.State), "without --now, fetch waits for it")
		}
	}
	if x.response, x.receipt, err = connection.Fetch(ctx, *l.job); err == nil && x.response.Samples() != l.samples {
		err = fmt.Errorf("the server's answer holds %s", cli.Samples(x.response.Samples()))
	}
	return x, err
}

// isLost tells a job that will never have a result from a server that cannot give it now.
func isLost(connection *remote.Connection, job remote.Job) bool {
	status, err := connection.Status(context.Background(), job)
	return status.State == jobs.Failed || errors.Is(err, jobs.ErrUnknownJob)
}
