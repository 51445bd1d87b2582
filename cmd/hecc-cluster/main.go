// Hecc-cluster serves a compiled model from many machines, through a queue in NATS JetStream.
// docs/operate/cluster.md says how it works.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/hecc/hecc/runtime/hint"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal drains, and a second ends the process at once.
	context.AfterFunc(ctx, stop)
	root := &cobra.Command{
		Use:           "hecc-cluster",
		Short:         "Serve a compiled model from many machines, through NATS JetStream",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		root.Version = info.Main.Version
	}
	root.AddCommand(newGateway(), newWorker(), newLocal())
	command, err := root.ExecuteContextC(ctx)
	if err == nil || ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return
	}
	if !errors.As(err, new(failure)) {
		fmt.Fprintln(os.Stderr, "hecc-cluster:", hint.Add(err, "see %s --help", command.CommandPath()))
		os.Exit(2)
	}
	fmt.Fprintln(os.Stderr, "hecc-cluster:", err)
	os.Exit(1)
}

// failure is an error from a command that was called rightly. Any other is wrong usage.
type failure struct{ error }

func (f failure) Unwrap() error { return f.error }

// action returns a command's work: check finds wrong usage, and then run does the rest.
func action(check func() error, run func(context.Context) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, _ []string) error {
		if err := check(); err != nil {
			return err
		}
		if err := run(command.Context()); err != nil {
			return failure{err}
		}
		return nil
	}
}
