package run

import (
	"context"
	"time"

	"github.com/hecc/hecc/internal/scratch"
	"github.com/hecc/hecc/ir/he"
	"github.com/hecc/hecc/runtime"
)

// FHE returns a program of that mode.
func FHE(p *he.Program) Program { return fheProgram{p, held(p)} }

type fheProgram struct {
	ir      *he.Program
	weights loader
}

// loader encodes a program's weights.
type loader func(context.Context, *runtime.Program) (*runtime.Weights, error)

func held(p *he.Program) loader {
	return func(ctx context.Context, program *runtime.Program) (*runtime.Weights, error) {
		constants, _ := p.Constants()
		return program.NewWeights(ctx, constants)
	}
}

func (p fheProgram) CheckSamples(inputs [][][]float64) error { return p.ir.Spec.CheckSamples(inputs) }
func (p fheProgram) BatchSize() int                          { return p.ir.Spec.BatchSize() }
func (p fheProgram) Steps() int                              { return len(p.ir.Values) }

func (p fheProgram) Simulator() (Simulator, error) {
	return func(ctx context.Context, first int, samples [][][]float64) (Batch, error) {
		return Simulate(ctx, p.ir, samples, func(s int) he.Simulation { return he.Simulation{Noise: Noise(first + s)} })
	}, nil
}

func (p fheProgram) Start(ctx context.Context, o Options) (Session, error) {
	parties, err := newParties(ctx, p.ir.Spec, p.weights, o.Progress)
	if err != nil {
		return nil, err
	}
	circuit := p.ir.Circuit(func(*he.Value, *runtime.Value) { o.Progress.Add(1) })
	return fheSession{parties, circuit, runtime.Options{Threads: min(Threads(o.Threads), p.ir.Spec.Memory.Threads), Progress: o.Progress.Reach}}, nil
}

type fheSession struct {
	*Parties
	circuit runtime.Circuit
	options runtime.Options
}

func (s fheSession) Setup() Setup { return Setup{Threads: s.options.Threads} }

func (s fheSession) Evaluate(ctx context.Context, samples [][][]float64) (Batch, error) {
	return s.Answer(ctx, s.circuit, samples, s.options)
}

// Parties is a client and a server in one process.
type Parties struct {
	Program *runtime.Program
	Secret  *runtime.SecretKey
	Keys    *runtime.Keys
	Weights *runtime.Weights
	// KeyTime is how long making and loading the keys took, and WeightTime encoding the weights.
	KeyTime, WeightTime time.Duration

	keyFile *scratch.File
}

// NewParties makes fresh keys, and loads them and the weights as a server would. The caller
// closes the result.
func NewParties(ctx context.Context, p *he.Program, display Progress) (*Parties, error) {
	return newParties(ctx, p.Spec, held(p), display)
}

func newParties(ctx context.Context, spec runtime.Spec, weights loader, display Progress) (*Parties, error) {
	program, err := runtime.NewProgram(spec)
	if err != nil {
		return nil, err
	}
	parties := &Parties{Program: program}
	if parties.Secret, err = program.NewSecretKey(); err != nil {
		return nil, err
	}
	start := time.Now()
	if err = parties.makeKeys(ctx, display); err == nil {
		parties.KeyTime = time.Since(start)
		display.Step("encoding weights", 0)
		parties.Weights, err = weights(ctx, program)
		parties.WeightTime = time.Since(start) - parties.KeyTime
	}
	if err != nil {
		parties.Close()
		return nil, err
	}
	return parties, nil
}
