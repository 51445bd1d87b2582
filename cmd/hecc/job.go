package main

import (
	"context"
	"encoding/json"
	"io"

	"github.com/hecc/hecc/cmd/hecc/internal/progress"
	"github.com/hecc/hecc/compiler"
)

// job is one call of a command that takes a model.
type job struct {
	model    string
	options  compiler.Options
	json     bool
	stdout   io.Writer
	progress *progress.Display
}

func newJob(model string, flags compileFlags, stdout, stderr io.Writer) (*job, error) {
	options, err := flags.options()
	if err != nil {
		return nil, err
	}
	display := progress.Start(stderr)
	options.Progress = func(stage string) { display.Step("compiling: "+stage, 0) }
	options.Notice = display.Say
	return &job{model, options, flags.json, stdout, display}, nil
}

func (j *job) compile(ctx context.Context) (*compiler.Program, error) {
	return compiler.Compile(ctx, j.model, j.options)
}

// print ends the progress line, and prints figures as JSON or else calls forPeople.
func (j *job) print(figures any, forPeople func(io.Writer) error) error {
	j.progress.Stop()
	if !j.json {
		return forPeople(j.stdout)
	}
	encoder := json.NewEncoder(j.stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(figures)
}
