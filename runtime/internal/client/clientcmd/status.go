package clientcmd

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"strings"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/internal/common/cli"
	"github.com/hecc/hecc/runtime/jobs"
	"github.com/hecc/hecc/runtime/remote"
)

// gone is the state of a job that the server does not have: it was cancelled, or has expired.
const gone jobs.State = "gone"

type status struct {
	following
	json bool
}

type jobStatus struct {
	ID          string      `json:"id"`
	FirstSample int         `json:"first_sample"`
	Samples     int         `json:"samples"`
	State       jobs.State  `json:"state"`
	Tries       int         `json:"tries"`
	Error       *jobs.Error `json:"error,omitempty"`
}

func statusCommand(p *runtime.Program) cli.Command {
	return cli.Command{
		Name:    "status",
		Summary: "say how far submitted jobs have come",
		Usage:   followingUsage + " [--json]",
		About: "Prints each job's id, samples and state: queued, running, done, failed with the reason, or gone if\n" +
			"it was cancelled or has expired. The exit status is 0 whatever the states are.",
		Required: followingRequired,
		Declare: func(flags *flag.FlagSet) func(cli.Streams) error {
			c := &status{}
			c.declare(p, flags)
			flags.BoolVar(&c.json, "json", false, "print one JSON object")
			return c.run
		},
	}
}

func (c *status) run(s cli.Streams) error {
	sk, err := c.configure(s)
	if err != nil {
		return err
	}
	all := []jobStatus{}
	err = c.visit(s, "asking", sk, func(connection *remote.Connection, l listed) error {
		if l.job == nil {
			return nil
		}
		found, err := connection.Status(context.Background(), *l.job)
		if errors.Is(err, jobs.ErrUnknownJob) {
			found.State, err = gone, nil
		}
		all = append(all, jobStatus{l.job.ID(), l.first, l.samples, found.State, found.Tries, found.Error})
		return err
	})
	if err != nil {
		return err
	}
	if c.json {
		return json.NewEncoder(s.Stdout).Encode(map[string]any{"jobs": all})
	}
	_, err = fmt.Fprint(s.Stdout, describe(all))
	return err
}

func describe(all []jobStatus) string {
	var text strings.Builder
	counts := map[jobs.State]int{}
	for _, j := range all {
		counts[j.State]++
		fmt.Fprintf(&text, "%s  %-7s  %s", j.ID, j.State, nameSamples(j.FirstSample, j.Samples))
		if j.Error != nil {
			reason, _, _ := strings.Cut(j.Error.Message, "\n")
			fmt.Fprintf(&text, ": %s", reason)
		}
		fmt.Fprintln(&text)
	}
	fmt.Fprint(&text, countJobs(len(all)))
	for _, state := range []jobs.State{jobs.Queued, jobs.Running, jobs.Done, jobs.Failed, gone} {
		if counts[state] > 0 {
			fmt.Fprintf(&text, ", %d %s", counts[state], state)
		}
	}
	return text.String() + "\n"
}
