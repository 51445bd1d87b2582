package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hecc/hecc/compiler"
)

func newInspect() *cobra.Command {
	stages := compiler.Stages()
	command := &cobra.Command{
		Use:     "inspect MODEL",
		Short:   "Print the compiler's IR for a model",
		Example: "  hecc inspect model.onnx --after simplify",
	}
	after := command.Flags().String("after", stages[len(stages)-1], "last `PASS` to run: "+strings.Join(stages, ", "))
	weights := command.Flags().Bool("weights", false, "print large constants in full")
	command.PreRunE = func(*cobra.Command, []string) error {
		if !slices.Contains(stages, *after) {
			return fmt.Errorf("there is no pass %q: choose one of %s", *after, strings.Join(stages, ", "))
		}
		return nil
	}
	return modelCommand(command, func(ctx context.Context, job *job) error {
		var text strings.Builder
		report, err := compiler.Inspect(ctx, &text, job.model, job.options, *after, *weights)
		if err != nil {
			return err
		}
		figures := struct {
			*compiler.Report
			After string `json:"after"`
			IR    string `json:"ir"`
		}{report, *after, text.String()}
		return job.print(figures, func(w io.Writer) error {
			_, err := io.WriteString(w, figures.IR)
			return err
		})
	})
}
