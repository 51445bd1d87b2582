// Package compiler compiles an ONNX model to a program that evaluates it on encrypted inputs.
package compiler

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/hecc/hecc/codegen"
	"github.com/hecc/hecc/compiler/internal/onnx"
	"github.com/hecc/hecc/ir/he"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes"
	"github.com/hecc/hecc/runtime/assisted"
	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/programfile"
	"github.com/hecc/hecc/runtime/samples"
)

// Report says what the compiler made of a model.
type Report = passes.Report

// Program is a compiled model.
type Program struct {
	model  string
	source *tensor.Program
	result *passes.Result
	notice func(string)
	spell  sync.Once
}

// Compile compiles the ONNX file at a path. Its errors name that file, or the one at fault.
func Compile(ctx context.Context, model string, options Options) (*Program, error) {
	return compile(ctx, model, options, "")
}

// Report returns the figures of the program.
func (p *Program) Report() Report { return p.result.Report }

// Assisted returns the plan and the weights of a program in that mode, or else nil.
func (p *Program) Assisted() *assisted.Program { return p.result.Assisted }

// Split returns, in the assisted mode, the program whose values are that plan's operations.
//
// Deprecated: Only hecc itself needs this.
func (p *Program) Split() *tensor.Program {
	if p.result.Assisted == nil {
		return nil
	}
	return p.result.Tensor
}

// IR returns the program as it runs on ciphertexts. It is nil in the assisted mode. Its diagonals have their Values,
// unless those are over 2^27 in all.
func (p *Program) IR() *he.Program {
	p.spell.Do(p.result.Spell)
	return p.result.HE
}

// CompactIR is IR without the time and memory that those values take. Its linear maps have only their Terms.
func (p *Program) CompactIR() *he.Program { return p.result.HE }

// Plaintext returns the model as it was read, before any pass.
func (p *Program) Plaintext() *tensor.Program { return p.source }

// Exact returns the elements that each value of IR would hold for a sample, were there no
// approximation and no noise.
//
// Deprecated: Only hecc itself needs this.
func (p *Program) Exact(sample [][]float64) map[*he.Value][]float64 { return p.result.Exact(sample) }

// Write writes the Go client and server, the program file and the weights, to a folder. It replaces only files that
// an earlier Write made.
func (p *Program) Write(ctx context.Context, dir string) error {
	options := codegen.Options{Dir: dir, Model: filepath.Base(p.model), Report: p.result.Report, Seconds: p.result.Report.PredictedSeconds, Warn: p.notice}
	options.ProgramFile = p.result.ProgramFile
	if _, err := programfile.Parse(options.ProgramFile, programfile.Pin{}); err != nil {
		cause, _ := hint.Split(err)
		p.notice("warning: only the generated client can serve this program, since any other would refuse its file: " + cause)
	}
	if split := p.Assisted(); split != nil {
		return codegen.WriteAssisted(ctx, split, p.Split(), options)
	}
	return codegen.Write(ctx, p.result.HE, options)
}

// readStage names the step before the first pass.
const readStage = "read"

// Stages returns the steps of a compile, in order: reading the model, and then each pass.
func Stages(mode Mode) []string { return append([]string{readStage}, passes.Names(mode)...) }

// Inspect compiles a model as far as one of Stages, and prints the IR as it then stands. Unless
// weights is set, large constants are only summarised. The report is nil before the last stage.
func Inspect(ctx context.Context, w io.Writer, model string, options Options, after string, weights bool) (*Report, error) {
	stages := Stages(options.Mode)
	if !slices.Contains(stages, after) {
		return nil, hint.Add(fmt.Errorf("there is no pass %q", after), "choose one of %s", strings.Join(stages, ", "))
	}
	p, err := compile(ctx, model, options, after)
	if err != nil {
		return nil, err
	}
	var report *Report
	if after == stages[len(stages)-1] {
		report = &p.result.Report
	}
	if p.result.HE == nil {
		return report, p.result.Tensor.Print(w, weights)
	}
	return report, p.result.HE.Print(w, weights)
}

func compile(ctx context.Context, model string, options Options, stopAfter string) (*Program, error) {
	if err := options.complete(); err != nil {
		return nil, err
	}
	var clients *passes.Clients
	if options.Like != "" {
		var err error
		if clients, err = passes.ReadClients(options.Like); err != nil {
			return nil, err
		}
	}
	options.Progress(readStage)
	source, err := onnx.Read(ctx, model, onnx.Options{
		Shapes: options.Shapes, Fixed: options.Fixed, Exact: options.Mode == Assisted, Memory: options.Memory,
		Warn: func(doubt error) { options.Notice("warning: " + doubt.Error()) },
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", model, err)
	}
	if options.Signature != nil {
		if err := options.Signature(signature(source, nil)); err != nil {
			return nil, err
		}
	}
	p := &Program{model: model, notice: options.Notice, source: source, result: &passes.Result{Tensor: source}}
	if stopAfter == readStage {
		return p, nil
	}
	settings := passes.Options{Tolerance: options.Tolerance, Memory: options.Memory, StopAfter: stopAfter, Progress: options.Progress, Compact: true}
	settings.EncryptedTail, settings.Batch, settings.MaxKeys, settings.Like = options.EncryptedTail, options.Batch, options.MaxKeys, clients
	settings.Mode, settings.SplitAt, settings.EnclaveMemory, settings.Notice = options.Mode, options.SplitAt, options.EnclaveMemory, options.Notice
	settings.Page, settings.Title = options.HTML, filepath.Base(model)
	if err := options.findInputs(model, source, &settings); err != nil {
		return nil, err
	}
	if inputs, _ := signature(source, settings.Columns); options.Inputs != nil {
		if clients != nil {
			readAsClients(inputs, clients)
		}
		if err := options.Inputs(inputs); err != nil {
			return nil, err
		}
	}
	if p.result, err = passes.Run(ctx, source, settings); err != nil {
		return nil, fmt.Errorf("%s: %w", model, err)
	}
	return p, nil
}

// readAsClients makes the inputs read a file as the existing clients would.
func readAsClients(inputs []samples.Tensor, clients *passes.Clients) {
	for i, theirs := range clients.Inputs() {
		if i < len(inputs) && theirs.Name == inputs[i].Name && slices.Equal(theirs.Shape, inputs[i].Shape) {
			inputs[i].Columns, inputs[i].Admits = theirs.Columns, theirs.Admits
		}
	}
}
