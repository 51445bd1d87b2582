package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/hecc/hecc/cmd/hecc/internal/latency"
	"github.com/hecc/hecc/compiler"
)

func newBench() *cobra.Command {
	command := &cobra.Command{
		Use:     "bench MODEL",
		Short:   "Measure a model's latency, throughput, start-up time and memory",
		Example: "  hecc bench model.onnx --threads 1 --profile cpu.pprof",
	}
	var options latency.Options
	flags := command.Flags()
	flags.IntVar(&options.Runs, "runs", 0, "evaluate `N` times (default for about 3 seconds)")
	flags.IntVar(&options.Threads, "threads", 0, "evaluate on `N` threads (default all cores)")
	profile := flags.String("profile", "", "write a pprof CPU profile of the evaluations to `FILE`")
	besideFHE := flags.Bool("beside-fhe", false, "with --mode assisted, also time fhe mode and show what is saved")
	var compare protectionFlags
	compare.register(command)
	command.PreRunE = func(*cobra.Command, []string) error {
		switch assisted := modeOf(command) == compiler.Assisted; {
		case options.Runs < 0 || options.Threads < 0:
			return errors.New("--runs and --threads cannot be negative")
		case *besideFHE && !assisted:
			return errors.New("--beside-fhe needs --mode assisted")
		case compare.on && assisted:
			return errors.New("--protection measures the server of fhe mode, and takes no --mode assisted")
		}
		return compare.check(command)
	}
	return modelCommand(command, func(ctx context.Context, job *job) error {
		if compare.on {
			return benchProtection(ctx, job, compare.options)
		}
		return benchLatency(ctx, job, options, *profile, *besideFHE)
	})
}

func benchLatency(ctx context.Context, job *job, options latency.Options, profile string, besideFHE bool) error {
	if isAnyOf(profile, job.model, job.options.Calibration) {
		return fmt.Errorf("%s: --profile would overwrite a file that this command reads", profile)
	}
	program, err := job.compileToRun(ctx)
	if err != nil {
		return err
	}
	var samples bytes.Buffer
	if options.Progress = job.progress; profile != "" {
		options.Profile = &samples
	}
	// fhe mode comes first, since it may refuse the model.
	var fhe *latency.Figures
	if besideFHE {
		if fhe, err = measureFHE(ctx, *job, options); err != nil {
			return fmt.Errorf("--beside-fhe: %w", err)
		}
	}
	measured, err := program.bench(ctx, options)
	if err == nil && profile != "" {
		err = os.WriteFile(profile, samples.Bytes(), 0o666)
	}
	if err != nil {
		return err
	}
	if besideFHE {
		measured.CompareWithFHE(fhe)
	}
	figures := struct {
		compiler.Report
		*latency.Figures
	}{program.Report(), measured}
	return job.print(figures, func(w io.Writer) error { return printLatency(w, program, measured) })
}

// measureFHE compiles and times a job's model in fhe mode, whatever its own.
func measureFHE(ctx context.Context, job job, options latency.Options) (*latency.Figures, error) {
	job.options.Mode, job.options.SplitAt, job.options.EnclaveMemory, options.Profile = compiler.FHE, "", 0, nil
	p, err := compiler.Compile(ctx, job.model, job.options)
	if err != nil {
		return nil, err
	}
	return latency.Measure(ctx, p.CompactIR(), options)
}

func printLatency(w io.Writer, p program, f *latency.Figures) error {
	r := p.Report()
	fmt.Fprintf(w, "%s on %s with %s kernels. Predictions are for one thread.\n", count(f.Runs, "evaluation"), count(f.Threads, "thread"), f.Kernels)
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "\tmeasured\tpredicted\n")
	fmt.Fprintf(table, "Latency\t%.3g s (fastest %.3g s)\t%.3g s\n", f.EvalSeconds, f.FastestSeconds, r.PredictedSeconds)
	for _, operation := range slices.Sorted(maps.Keys(f.SecondsByOperation)) {
		fmt.Fprintf(table, "  %s\t%.3g s\t%.3g s\n", cmp.Or(operationLabels[operation], operation), f.SecondsByOperation[operation], r.PredictedByOperation[operation])
	}
	p.latencyRows(table, f)
	if f.PeakBytes > 0 {
		fmt.Fprintf(table, "Peak memory\t%s with the client\t%s\n", byteSize(f.PeakBytes), byteSize(r.PredictedPeakBytes))
	}
	return table.Flush()
}

func printThroughput(table io.Writer, r compiler.Report, f *latency.Figures) {
	fmt.Fprintf(table, "Throughput\t%.4g samples/s\t\n", f.SamplesPerSecond)
	if r.Batch > 1 {
		fmt.Fprintf(table, "Each of %d samples\t%.3g s\t%.3g s\n", r.Batch, 1/f.SamplesPerSecond, r.PredictedSeconds/float64(r.Batch))
	}
}
