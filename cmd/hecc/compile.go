package main

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
)

func newCompile() *cobra.Command {
	command := &cobra.Command{
		Use:   "compile MODEL",
		Short: "Write a Go client and server for a model",
		Long: "Compile writes a Go client, which holds the secret key and no weight, and a Go server,\n" +
			"which holds the weights and no secret key. With --mode assisted it writes an enclave, which holds\n" +
			"the key, its host and a thin client. It replaces only files that it wrote.",
		Example: "  hecc compile model.onnx --calibration samples.npy -o encrypted",
	}
	dir := command.Flags().StringP("output", "o", "", "`DIR` to write to (default the model's name and _hecc)")
	return modelCommand(command, func(ctx context.Context, job *job) error {
		if *dir == "" {
			*dir = defaultDir(job.model)
		}
		program, err := job.compile(ctx)
		if err != nil {
			return err
		}
		job.progress.Step("writing "+*dir, 0)
		if err := program.Write(ctx, *dir); err != nil {
			return err
		}
		return job.print(program.Report(), func(w io.Writer) error {
			fmt.Fprintf(w, "Compiled %s to %s\n", job.model, *dir)
			if err := summarise(w, program); err != nil {
				return err
			}
			next := program.nextSteps(shellWord(*dir))
			if job.options.Like != "" {
				next = fmt.Sprintf("The clients of %s keep working as they are. This is revision %.12s.\nNext:\n  replace the servers, as docs/use/retraining.md describes\n",
					job.options.Like, program.Report().Revision)
			}
			_, err := io.WriteString(w, next)
			return err
		})
	})
}

var notInImportPaths = regexp.MustCompile(`[^A-Za-z0-9]+`)

// defaultDir is a folder in the current one whose name Go accepts in an import path.
func defaultDir(model string) string {
	stem := strings.TrimSuffix(filepath.Base(model), filepath.Ext(model))
	if stem = strings.Trim(notInImportPaths.ReplaceAllString(stem, "_"), "_"); stem == "" {
		stem = "model"
	}
	return stem + "_hecc"
}

var plainWord = regexp.MustCompile(`^[\w./][\w./-]*$`)

func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
