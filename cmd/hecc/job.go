package main

import (
	"context"
	"encoding/json"
	"io"
	"runtime/debug"
	"time"

	"github.com/hecc/hecc/cmd/hecc/internal/progress"
	"github.com/hecc/hecc/compiler"
	"github.com/hecc/hecc/internal/room"
	"github.com/hecc/hecc/runtime"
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
	// The compiler's heap is a few long lists of numbers, so collecting it early costs little.
	debug.SetGCPercent(compilersGarbage)
	runtime.LimitMemory(room.Within(options.Memory))
	return &job{model, options, flags.json, stdout, display}, nil
}

// promptly returns soon after an interrupt, even if work that writes no file is inside one huge operation.
func promptly[T any](ctx context.Context, work func() (T, error)) (T, error) {
	const patience = time.Second
	var result, none T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = work()
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
	}
	select {
	case <-done:
	case <-time.After(patience):
	}
	return none, ctx.Err()
}

func (j *job) compile(ctx context.Context) (program, error) {
	p, err := promptly(ctx, func() (compiled, error) { return compiler.Compile(ctx, j.model, j.options) })
	if err != nil {
		return nil, err
	}
	return programOf(p), nil
}

const (
	// allowance is what the compiler and the client may take beside the server's budget.
	allowance = 1 << 30
	// compilersGarbage is how far the heap grows between collections, in percent.
	compilersGarbage = 50
)

// compileToRun is compile for a command that goes on to play the server, within its memory.
func (j *job) compileToRun(ctx context.Context) (program, error) {
	defer runtime.LimitMemory(j.options.Memory + allowance)
	defer debug.FreeOSMemory() // of what the compiler has let go
	return j.compile(ctx)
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
