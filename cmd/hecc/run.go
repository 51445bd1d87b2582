package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/hecc/hecc/compiler"
	"github.com/hecc/hecc/internal/run"
	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/samples"
)

// sampleFlags are the flags of the commands that evaluate a model on a file of inputs.
type sampleFlags struct {
	input          string
	limit, threads int
	simulate       bool
	// ids names their column, and load fills it.
	ids samples.IDs
}

func (f *sampleFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.input, "input", "", "`FILE` of inputs: .npy, .npz, .csv, .tsv, .json or .pb")
	flags.IntVar(&f.limit, "limit", 0, "use only the first `N` samples")
	flags.IntVar(&f.threads, "threads", 0, "evaluate on `N` threads (default all cores)")
	flags.BoolVar(&f.simulate, "simulate", false, "compute on plain numbers with modelled noise, which is much faster")
	command.PreRunE = func(*cobra.Command, []string) error {
		switch {
		case f.input == "":
			return errors.New("--input FILE is missing")
		case f.limit < 0 || f.threads < 0:
			return errors.New("--limit and --threads cannot be negative")
		}
		return nil
	}
}

func (f *sampleFlags) options(job *job) run.Options {
	return run.Options{Simulate: f.simulate, Threads: f.threads, Progress: job.progress}
}

// load compiles the model and reads the inputs. What can be wrong with the files shows before the
// slow passes run; vet may add checks of its own.
func (f *sampleFlags) load(ctx context.Context, job *job, vet func(outputs []samples.Tensor, count int) error) (program, [][][]float64, error) {
	var inputs [][][]float64
	var outputs []samples.Tensor
	job.options.Signature = func(_, out []samples.Tensor) error {
		outputs = out
		return nil
	}
	job.options.Inputs = func(in []samples.Tensor) error {
		read, err := samples.ReadInputs(f.input, in, f.limit, f.ids.Column)
		if err != nil {
			return err
		}
		for _, warning := range read.Warnings {
			job.progress.Say("warning: " + warning)
		}
		inputs, f.ids = read.Rows, read.IDs
		return vet(outputs, len(inputs))
	}
	program, err := job.compileToRun(ctx)
	if err != nil {
		return nil, nil, err
	}
	if err := program.CheckSamples(inputs); err != nil {
		return nil, nil, fmt.Errorf("%s: %w", f.input, err)
	}
	return program, inputs, nil
}

type runFigures struct {
	compiler.Report
	Samples int `json:"samples"`
	// Flagged counts samples from 1.
	Flagged     []int   `json:"flagged"`
	Kernels     string  `json:"kernels,omitempty"`
	Threads     int     `json:"threads,omitempty"`
	EvalSeconds float64 `json:"eval_seconds,omitempty"`
	// SetupSeconds is for a connection of the assisted mode.
	SetupSeconds float64 `json:"setup_seconds,omitempty"`
	// Outputs holds each output's rows by name, if there is no file for them. A flagged row is null.
	Outputs map[string][][]float64 `json:"outputs,omitempty"`
	// IDs has one for each of those rows, and Classes names the places along an output's last axis.
	IDs     []string            `json:"ids,omitempty"`
	Classes map[string][]string `json:"classes,omitempty"`
}

func (f runFigures) timing(p runner) string {
	how, each := p.timing(f)
	return fmt.Sprintf("evaluated %s %s, %.3g s %s (%s kernels, %s)", count(f.Samples, "sample"), how, f.EvalSeconds, each, f.Kernels, count(f.Threads, "thread"))
}

func newRun() *cobra.Command {
	command := &cobra.Command{
		Use:     "run MODEL --input FILE",
		Short:   "Make keys, encrypt, evaluate and decrypt, in one process",
		Example: "  hecc run model.onnx --input inputs.npy --limit 5",
	}
	var flags sampleFlags
	flags.register(command)
	output := command.Flags().String("output", "", "`FILE` for the results: .npy, .npz, .csv or .json (default print them)")
	command.Flags().StringVar(&flags.ids.Column, "id", "", "carry the input's `COLUMN` through to the results")
	return modelCommand(command, func(ctx context.Context, job *job) error {
		var tensors []samples.Tensor
		program, inputs, err := flags.load(ctx, job, func(outputs []samples.Tensor, _ int) error {
			if tensors = outputs; *output == "" {
				return nil
			}
			if isAnyOf(*output, flags.input, job.model, job.options.Calibration) {
				return fmt.Errorf("%s: --output would overwrite a file that this command reads", *output)
			}
			return samples.CheckWritable(*output, flags.ids.Before(outputs))
		})
		if err != nil {
			return err
		}
		figures, runner := runFigures{Report: program.Report(), Samples: len(inputs)}, program.runner()
		if !flags.simulate {
			var done func()
			if runner.Program, done, err = run.Stored(ctx, runner.Program, job.progress); err != nil {
				return err
			}
			defer done()
		}
		outcome, err := run.Evaluate(ctx, runner.Program, inputs, flags.options(job))
		if err != nil {
			return err
		}
		figures.EvalSeconds, figures.SetupSeconds = outcome.MedianSeconds(), outcome.ConnectTime.Seconds()
		if figures.Flagged, figures.Threads = outcome.Flagged(), outcome.Threads; !flags.simulate {
			figures.Kernels = runtime.Kernels()
		}
		if figures.Classes = classesByName(tensors); *output == "" {
			figures.Outputs, figures.IDs = byName(tensors, outcome.Rows), flags.ids.Texts
		} else if err := samples.Write(*output, flags.ids.Before(tensors), outcome.Rows); err != nil {
			return err
		}
		if figures.EvalSeconds > 0 && !job.json {
			job.progress.Say(figures.timing(runner))
		}
		err = job.print(figures, func(w io.Writer) error {
			if *output != "" {
				return nil
			}
			return samples.Print(w, flags.ids.Before(tensors), outcome.Rows)
		})
		if err == nil && outcome.Err() != nil {
			return statusError{outcome.Err(), exitFlagged}
		}
		return err
	})
}

func byName(tensors []samples.Tensor, rows [][][]float64) map[string][][]float64 {
	named := map[string][][]float64{}
	for t, tensor := range tensors {
		named[tensor.Name] = make([][]float64, len(rows))
		for s, row := range rows {
			if row != nil {
				named[tensor.Name][s] = row[t]
			}
		}
	}
	return named
}

func classesByName(tensors []samples.Tensor) map[string][]string {
	classes := map[string][]string{}
	for _, tensor := range tensors {
		if len(tensor.Classes) > 0 {
			classes[tensor.Name] = tensor.Classes
		}
	}
	return classes
}

func isAnyOf(path string, others ...string) bool {
	info, err := os.Stat(path)
	for _, other := range others {
		if otherInfo, otherErr := os.Stat(other); err == nil && otherErr == nil && os.SameFile(info, otherInfo) {
			return true
		}
	}
	return false
}
