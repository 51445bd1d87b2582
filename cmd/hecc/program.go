package main

import (
	"context"
	"io"

	"github.com/hecc/hecc/cmd/hecc/internal/check"
	"github.com/hecc/hecc/cmd/hecc/internal/latency"
	"github.com/hecc/hecc/compiler"
	"github.com/hecc/hecc/internal/run"
)

// program is a compiled model. It holds all that differs between the modes, so no command asks which it has.
type program interface {
	run.Program
	Report() compiler.Report
	Write(ctx context.Context, dir string) error

	runner() runner
	audit(ctx context.Context, o check.Options) (*check.Ledger, error)
	bench(ctx context.Context, o latency.Options) (*latency.Figures, error)

	// The rest is the mode's share of what the commands print.
	summarise(s summary)
	nextSteps(dir string) string
	levelCell(level any) string
	ledgerTotal(l *check.Ledger) string
	latencyRows(table io.Writer, f *latency.Figures)
}

// runner is what `hecc run` keeps of a program, so that the compiler's memory is free for the server.
type runner struct {
	run.Program
	timing func(f runFigures) (how, each string)
}

func programOf(p compiled) program {
	if split := p.Assisted(); split != nil {
		return assistedProgram{p, run.Assisted(split)}
	}
	return fheProgram{p, run.FHE(p.CompactIR())}
}

// These let a struct embed both, which would otherwise share the name Program.
type (
	compiled = *compiler.Program
	runnable = run.Program
)
