package clientcmd

import (
	"context"
	"flag"
	"fmt"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/internal/common/cli"
	"github.com/hecc/hecc/runtime/remote"
)

func cancelCommand(p *runtime.Program) cli.Command {
	return cli.Command{
		Name:     "cancel",
		Summary:  "stop submitted jobs, and delete their results from the server",
		Usage:    followingUsage,
		About:    "Has the server forget every job on the list, in whatever state. After a fetch, this frees their places.",
		Required: followingRequired,
		Declare: func(flags *flag.FlagSet) func(cli.Streams) error {
			c := &following{}
			c.declare(p, flags)
			return c.cancel
		},
	}
}

func (c *following) cancel(s cli.Streams) error {
	sk, err := c.configure(s)
	if err != nil {
		return err
	}
	count := 0
	err = c.visit(s, "cancelling", sk, func(connection *remote.Connection, l listed) error {
		if l.job == nil {
			return nil
		}
		count++
		return connection.Cancel(context.Background(), *l.job)
	})
	if err == nil {
		fmt.Fprintf(s.Stderr, "cancelled %s\n", countJobs(count))
	}
	return err
}
