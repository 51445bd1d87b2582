package clientcmd

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/client/results"
	"github.com/hecc/hecc/runtime/internal/common/atomicfile"
	"github.com/hecc/hecc/runtime/internal/common/cli"
	"github.com/hecc/hecc/runtime/remote"
)

type submit struct {
	sending
	jobs, save string
	force      bool

	list      []listed
	refusals  refusals
	shortfall results.Shortfall
}

func submitCommand(p *runtime.Program) cli.Command {
	return cli.Command{
		Name:    "submit",
		Summary: "encrypt samples, and leave them with a server as jobs",
		Usage:   callingUsage + " --keys FILE --input FILE [--id COLUMN] --jobs FILE",
		About: "Submits a job for each sample or batch, and writes their list for status, fetch and cancel. It\n" +
			"returns once the server has stored them all. If it fails, it cancels those that it has submitted,\n" +
			"unless the server stops a run that has cost quota: it then lists them.\n" +
			"A sample outside the calibrated range keeps its row but is not sent, and the exit status is then 3.",
		Required: []string{"server", "secret", "keys", "input", "jobs"},
		Declare: func(flags *flag.FlagSet) func(cli.Streams) error {
			c := &submit{}
			c.declare(p, flags)
			flags.StringVar(&c.jobs, "jobs", "", "write the list of jobs to `FILE`")
			flags.BoolVar(&c.force, "force", false, "replace an existing list; its jobs can then be neither fetched nor cancelled")
			flags.StringVar(&c.save, "save", "", "keep the requests in `DIR`, for decrypt to verify later with what fetch saves")
			return c.run
		},
	}
}

func (c *submit) run(s cli.Streams) error {
	sk, err := c.configure(s)
	if err != nil {
		return err
	}
	path := cli.Path{Flag: "jobs", Name: c.jobs}
	if err := cli.CheckOutput(path, c.files()...); err != nil {
		return err
	}
	inputs, err := readSamples(s, c.program, c.input)
	if err != nil {
		return err
	}
	file, err := atomicfile.Create(c.jobs, atomicfile.Options{KeepExisting: !c.force})
	if errors.Is(err, fs.ErrExist) {
		return hint.Add(err, "the jobs on an old list are lost with it, so choose another path or add --force")
	} else if err != nil {
		return err
	}
	defer file.Discard()
	record, err := newTranscript(c.program, c.save, kept{requests: true}, c.files(path))
	if err != nil {
		return err
	}
	defer record.discard()
	err = c.connected(s, func(ctx context.Context, connection *remote.Connection) error {
		err := c.submitAll(ctx, s, connection, sk, inputs.Rows, record)
		if cutsPaidRun(connection, err) {
			err = c.shortfall.Absorb(err, c.refusals.seen, len(inputs.Rows), &inputs.IDs)
		}
		if err == nil {
			err = writeJobList(file, c.program, sk, c.list, inputs.IDs)
		}
		if err == nil {
			err = record.commit(file)
		}
		if err != nil {
			c.withdraw(s, connection)
		}
		return err
	})
	if err != nil {
		return err
	}
	fmt.Fprintf(s.Stderr, "submitted %s as %s, listed in %s\n", cli.Samples(c.refusals.seen-c.refusals.count), countJobs(len(c.submitted())), c.jobs)
	return c.shortfall.Or(c.refusals.report())
}

func (c *submit) submitAll(ctx context.Context, s cli.Streams, connection *remote.Connection, sk *runtime.SecretKey, inputs [][][]float64, record *transcript) error {
	progress := cli.StartProgress(s.Stderr, "submitting", int64(len(inputs)))
	defer progress.Stop()
	return encryptAll(c.program, sk, inputs, func(request *runtime.Message, flags []error) error {
		l := listed{samples: len(flags)}
		if request != nil {
			job, err := connection.Submit(ctx, request)
			if err != nil {
				return err
			}
			l.job = &job
		}
		c.list = append(c.list, l)
		c.refusals.note(flags)
		progress.Add(int64(len(flags)))
		return record.add(exchanged{request: request})
	})
}

func (c *submit) submitted() []listed {
	return slices.DeleteFunc(slices.Clone(c.list), func(l listed) bool { return l.job == nil })
}

// withdraw cancels the jobs that no list will name, unless the server is away.
func (c *submit) withdraw(s cli.Streams, connection *remote.Connection) {
	for i, l := range slices.Backward(c.submitted()) {
		ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
		err := connection.Cancel(ctx, *l.job)
		if cancel(); err != nil {
			fmt.Fprintf(s.Stderr, "warning: could not cancel %s, which the server will evaluate and let expire\n", countJobs(i+1))
			return
		}
	}
}
