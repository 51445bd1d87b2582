package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/hecc/hecc/cmd/hecc/internal/protection"
	"github.com/hecc/hecc/compiler"
)

// protectionFlags are those of bench --protection.
type protectionFlags struct {
	on      bool
	options protection.Options
}

func (f *protectionFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.BoolVar(&f.on, "protection", false, "compare the generated server with and without its enclave's protection, short of SGX itself")
	flags.IntSliceVar(&f.options.Clients, "clients", []int{1, 2, 4, 8, 16}, "with --protection, the `NUMBERS` of concurrent clients")
	flags.DurationVar(&f.options.Duration, "duration", 10*time.Second, "with --protection, the `TIME` to measure each side at each number")
}

func (f *protectionFlags) check(command *cobra.Command) error {
	given, o := command.Flags().Changed, f.options
	switch {
	case !f.on && slices.ContainsFunc([]string{"clients", "duration"}, given):
		return errors.New("--clients and --duration need --protection")
	case f.on && slices.ContainsFunc([]string{"runs", "threads", "profile"}, given):
		return errors.New("--protection takes no --runs, --threads or --profile")
	case len(o.Clients) == 0 || slices.Min(o.Clients) < 1 || slices.Max(o.Clients) > 256 || o.Duration <= 0:
		return errors.New("--clients takes numbers from 1 to 256, and --duration must be positive")
	}
	return nil
}

func benchProtection(ctx context.Context, job *job, options protection.Options) error {
	program, err := compiler.Compile(ctx, job.model, job.options)
	if err != nil {
		return err
	}
	result, err := protection.Run(ctx, program, options, job.progress)
	if err != nil {
		return err
	}
	figures := struct {
		compiler.Report
		Protection *protection.Result `json:"protection"`
	}{program.Report(), result}
	return job.print(figures, result.Print)
}
