package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hecc/hecc/compiler"
)

func newInspect() *cobra.Command {
	command := &cobra.Command{
		Use:     "inspect MODEL",
		Short:   "Print the compiler's IR for a model",
		Example: "  hecc inspect model.onnx --after simplify\n  hecc inspect model.onnx --html model.html",
	}
	after := command.Flags().String("after", "", "last `PASS` to run (default all): "+strings.Join(compiler.Stages(compiler.FHE), ", ")+
		"; in assisted mode "+strings.Join(compiler.Stages(compiler.Assisted), ", "))
	weights := command.Flags().Bool("weights", false, "print large constants in full")
	html := command.Flags().String("html", "", "write a page that shows every pass to `FILE`, instead of printing the IR")
	command.PreRunE = func(*cobra.Command, []string) error {
		stages := compiler.Stages(modeOf(command))
		if !command.Flags().Changed("after") {
			*after = stages[len(stages)-1]
		}
		if *html != "" && *after == stages[0] {
			return errors.New("--html shows the passes, and --after " + *after + " runs none")
		}
		if !slices.Contains(stages, *after) {
			return fmt.Errorf("there is no pass %q: choose one of %s", *after, strings.Join(stages, ", "))
		}
		return nil
	}
	return modelCommand(command, func(ctx context.Context, job *job) error {
		var text, page strings.Builder
		if *html != "" {
			if isAnyOf(*html, job.model, job.options.Calibration) {
				return fmt.Errorf("%s: --html would overwrite a file that this command reads", *html)
			}
			job.options.HTML = &page
		}
		report, err := promptly(ctx, func() (*compiler.Report, error) {
			return compiler.Inspect(ctx, &text, job.model, job.options, *after, *weights)
		})
		if err == nil && *html != "" {
			err = os.WriteFile(*html, []byte(page.String()), 0o666)
		}
		if err != nil {
			return err
		}
		figures := struct {
			*compiler.Report
			After string `json:"after"`
			IR    string `json:"ir"`
		}{report, *after, text.String()}
		return job.print(figures, func(w io.Writer) error {
			if *html != "" {
				return nil
			}
			_, err := io.WriteString(w, figures.IR)
			return err
		})
	})
}
