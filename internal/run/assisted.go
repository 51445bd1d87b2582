package run

import (
	"context"
	"errors"
	"fmt"
	goruntime "runtime"
	"time"

	"github.com/hecc/hecc/runtime/assisted"
	"github.com/hecc/hecc/runtime/assisted/local"
)

// Assisted returns a program of that mode.
func Assisted(p *assisted.Program) Program { return assistedProgram{p} }

type assistedProgram struct{ split *assisted.Program }

func (p assistedProgram) BatchSize() int { return 1 }
func (p assistedProgram) Steps() int     { return len(p.split.Plan.Ops) }

func (p assistedProgram) CheckSamples(inputs [][][]float64) error {
	for s, sample := range inputs {
		if _, err := p.split.Plan.Spec.Request(sample); err != nil {
			return fmt.Errorf("sample %d: %w", s+1, err)
		}
	}
	return nil
}

func (p assistedProgram) Simulator() (Simulator, error) {
	simulator, err := local.NewSimulator(p.split)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, first int, samples [][][]float64) (Batch, error) {
		return Single(simulator.Infer(ctx, samples[0], Noise(first), nil))
	}, nil
}

func (p assistedProgram) Start(ctx context.Context, o Options) (Session, error) {
	c, err := Connect(ctx, p.split, o.Threads, o.Progress)
	if err != nil {
		return nil, err
	}
	return assistedSession{c, o.Progress}, nil
}

type assistedSession struct {
	*Connection
	progress Progress
}

func (s assistedSession) Setup() Setup { return Setup{s.Threads, s.SetupTime} }

func (s assistedSession) Evaluate(ctx context.Context, samples [][][]float64) (Batch, error) {
	return s.Answer(ctx, samples[0], func(int, []float64) { s.progress.Add(1) })
}

// Connection is a client, an enclave and its host in one process.
type Connection struct {
	*local.Connection
	// Threads is what the enclave and the host have between them.
	Threads int
	// StartTime is how long the two took to load the weights, and SetupTime to set up this connection.
	StartTime, SetupTime time.Duration

	threadsBefore int
}

// Connect starts an enclave and its host, and connects to them. Until the caller closes the result, the
// whole process is held to so many threads, or to all cores for 0.
func Connect(ctx context.Context, p *assisted.Program, threads int, display Progress) (*Connection, error) {
	c := &Connection{Threads: min(Threads(threads), Threads(0))}
	c.threadsBefore = goruntime.GOMAXPROCS(c.Threads)
	display.Step("loading weights", 0)
	start := time.Now()
	parties, err := local.Start(ctx, p, c.Threads)
	if err == nil {
		c.StartTime = time.Since(start)
		display.Step("connecting", 0)
		c.Connection, err = parties.Connect(ctx)
		c.SetupTime = time.Since(start) - c.StartTime
	}
	if err != nil {
		goruntime.GOMAXPROCS(c.threadsBefore)
		return nil, err
	}
	return c, nil
}

// Close hangs up. Every answer has been checked by then, so no error matters.
func (c *Connection) Close() {
	_ = c.Connection.Close()
	goruntime.GOMAXPROCS(c.threadsBefore)
}

// Answer evaluates one sample. The observer may be nil.
func (c *Connection) Answer(ctx context.Context, sample [][]float64, observe local.Observer) (Batch, error) {
	start := time.Now()
	b, err := Single(c.Infer(ctx, sample, observe))
	b.Took = time.Since(start)
	return b, err
}

// Single makes a batch of one sample's outputs, or of the error that flags it.
func Single(outputs [][]float64, err error) (Batch, error) {
	if err != nil && !errors.Is(err, assisted.ErrOutOfRange) {
		return Batch{}, err
	}
	return Batch{Rows: [][][]float64{outputs}, Flags: []error{err}}, nil
}
