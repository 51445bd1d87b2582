package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/hecc/hecc/cmd/hecc/internal/check"
	"github.com/hecc/hecc/compiler"
	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/samples"
)

func newCheck() *cobra.Command {
	command := &cobra.Command{
		Use:   "check MODEL --input FILE",
		Short: "Run a model encrypted, and account for its time and error layer by layer",
		Long: "Check compares every layer of an encrypted run with the plaintext model. An output's error is RMS over\n" +
			"how much it varies between ordinary samples. It exits with status 3 if an output is over the tolerance.",
		Example: "  hecc check model.onnx --input inputs.npy --limit 2",
	}
	var flags sampleFlags
	flags.register(command)
	expectedFile := command.Flags().String("expected", "", "`FILE` of the right outputs (default the plaintext model's)")
	return modelCommand(command, func(ctx context.Context, job *job) error {
		var expected [][][]float64
		program, inputs, err := flags.load(ctx, job, func(outputs []samples.Tensor, count int) (err error) {
			if *expectedFile == "" {
				return nil
			}
			if expected, err = samples.Read(*expectedFile, outputs, flags.limit); err == nil && len(expected) != count {
				return fmt.Errorf("%s has %d samples, and %s has %d", *expectedFile, len(expected), flags.input, count)
			}
			return err
		})
		if err != nil {
			return err
		}
		ledger, err := program.audit(ctx, check.Options{Options: flags.options(job), Inputs: inputs, Expected: expected})
		if err != nil {
			return err
		}
		figures := struct {
			compiler.Report
			*check.Ledger
		}{program.Report(), ledger}
		if err := job.print(figures, func(w io.Writer) error { return printLedger(w, ledger, program) }); err != nil || ledger.Passed {
			return err
		}
		return statusError{verdict(ledger, figures.Tolerance), exitFlagged}
	})
}

func verdict(l *check.Ledger, tolerance float64) error {
	switch {
	case len(l.Flagged) > 0:
		return hint.Add(fmt.Errorf("%d of %d samples flagged as out of range, the first being sample %d", len(l.Flagged), l.Samples, l.Flagged[0]),
			"hecc run names the cause; if such inputs are ordinary, put many of them in the --calibration file")
	case l.Error > tolerance:
		return hint.Add(fmt.Errorf("the error %.2g is over the tolerance %g", l.Error, tolerance),
			"check more samples, calibrate with inputs like these, or lower --tolerance")
	}
	return hint.Add(errors.New("too many labels differ"), "lower --tolerance")
}

func stageTimes(seconds map[string]float64) (times []string) {
	for _, stage := range slices.Sorted(maps.Keys(seconds)) {
		times = append(times, fmt.Sprintf("%s %.3g s", stage, seconds[stage]))
	}
	return times
}

func printLedger(w io.Writer, l *check.Ledger, p program) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	seconds := func(s float64) string {
		if l.Simulated {
			return "-"
		}
		return fmt.Sprintf("%.3g", s)
	}
	fmt.Fprintln(table, "value\toperation\t"+p.levelCell("level")+"seconds\terror\tapproximation\tnoise\tnodes")
	for _, layer := range l.Layers {
		remark := nodeList(layer.Nodes)
		if b := layer.Bootstrap; b != nil {
			remark = strings.Join(append([]string{fmt.Sprintf("error before %.2e", b.ErrorBefore)}, stageTimes(b.StageSeconds)...), ", ")
		}
		figures := fmt.Sprintf("%.2e\t%.2e\t%.2e", layer.Error, layer.Approximation, layer.Noise)
		if layer.Fuse {
			figures = "fuse\t-\t-"
		}
		fmt.Fprintf(table, "%%%d\t%s\t%s%s\t%s\t%s\n", layer.Value, layer.Operation, p.levelCell(layer.Level), seconds(layer.Seconds), figures, remark)
	}
	fmt.Fprintln(table)
	if len(l.ByLayer) > 1 {
		fmt.Fprintln(table, "part\tfrom\tseconds\tbootstraps\ttheir seconds\terror\tapproximation\tnoise")
		for _, sum := range l.ByLayer {
			fmt.Fprintf(table, "%s\t%%%d\t%s\t%d\t%s\t%.2e\t%.2e\t%.2e\n",
				sum.Name, sum.First, seconds(sum.Seconds), sum.Bootstraps, seconds(sum.BootstrapSeconds), sum.Error, sum.Approximation, sum.Noise)
		}
		fmt.Fprintln(table)
	}
	if len(l.ByStage) > 0 {
		fmt.Fprintln(table, "All bootstraps:", strings.Join(stageTimes(l.ByStage), ", "))
	}
	for _, output := range l.Outputs {
		var parts []string
		if output.Error != nil {
			parts = append(parts, fmt.Sprintf("error %.2g", *output.Error))
		}
		if output.LabelAgreement != nil {
			parts = append(parts, fmt.Sprintf("labels agree on %.4g%%", 100**output.LabelAgreement))
		}
		fmt.Fprintf(table, "Output %q: %s, over %s\n", output.Name, strings.Join(parts, ", "), count(l.Samples-len(l.Flagged), "sample"))
		for _, part := range output.Parts {
			fmt.Fprintf(table, "  %v\n", part)
		}
	}
	if !l.Simulated {
		fmt.Fprintln(table, p.ledgerTotal(l))
	}
	return table.Flush()
}
