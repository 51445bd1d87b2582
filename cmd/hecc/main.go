// Hecc compiles ONNX models to Go programs that evaluate them on encrypted inputs.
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

// The exit statuses.
const (
	exitError   = 1
	exitUsage   = 2
	exitFlagged = 3
)

// statusError is an error from a command that was called rightly. Any other is wrong usage.
type statusError struct {
	error
	status int
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second interrupt ends the process at once.
	context.AfterFunc(ctx, stop)
	command, err := newRoot().ExecuteContextC(ctx)
	var failure statusError
	switch {
	case err == nil:
	case ctx.Err() != nil:
		fmt.Fprintln(os.Stderr, "hecc: interrupted")
		os.Exit(exitError)
	case errors.As(err, &failure):
		fmt.Fprintln(os.Stderr, "hecc:", failure.error)
		os.Exit(failure.status)
	default:
		fmt.Fprintln(os.Stderr, "hecc:", hint.Add(err, "see %s --help", command.CommandPath()))
		os.Exit(exitUsage)
	}
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:           "hecc",
		Short:         "Compile ONNX models to Go programs that evaluate them on encrypted inputs",
		Version:       "(devel)",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		root.Version = info.Main.Version
	}
	root.AddCommand(newCompile(), newRun(), newCheck(), newInspect(), newBench(), newDoctor())
	return root
}

// modelCommand completes a command that takes a model and the compile flags.
func modelCommand(command *cobra.Command, action func(ctx context.Context, job *job) error) *cobra.Command {
	var flags compileFlags
	flags.register(command)
	command.Args = func(_ *cobra.Command, args []string) error {
		if len(args) != 1 {
			return fmt.Errorf("%s takes one ONNX file, and was given %d", command.Name(), len(args))
		}
		return nil
	}
	command.RunE = func(_ *cobra.Command, args []string) error {
		job, err := newJob(args[0], flags, command.OutOrStdout(), command.ErrOrStderr())
		if err != nil {
			return err
		}
		defer job.progress.Stop()
		if err = action(command.Context(), job); err != nil && !errors.As(err, new(statusError)) {
			return statusError{err, exitError}
		}
		return err
	}
	return command
}
