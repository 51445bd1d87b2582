package run

import (
	"context"
	"os"
	"runtime/debug"
	"time"

	"github.com/hecc/hecc/cmd/hecc/internal/progress"
	"github.com/hecc/hecc/ir/he"
	"github.com/hecc/hecc/runtime"
)

// Parties is a client and a server in one process.
type Parties struct {
	Program *runtime.Program
	Secret  *runtime.SecretKey
	Keys    *runtime.Keys
	Weights *runtime.Weights
	// KeyTime is how long making and loading the keys took, and WeightTime encoding the weights.
	KeyTime, WeightTime time.Duration

	keyFile      *os.File
	keyFileNamed bool
}

// NewParties makes fresh keys, and loads them and the weights as a server would. The caller
// closes the result.
func NewParties(ctx context.Context, p *he.Program, display *progress.Display) (*Parties, error) {
	program, err := runtime.NewProgram(p.Spec)
	if err != nil {
		return nil, err
	}
	parties := &Parties{Program: program}
	if parties.Secret, err = program.NewSecretKey(); err != nil {
		return nil, err
	}
	debug.FreeOSMemory() // of what the compiler has let go
	start := time.Now()
	if err = parties.makeKeys(ctx, display); err == nil {
		parties.KeyTime = time.Since(start)
		display.Step("encoding weights", 0)
		constants, _ := p.Constants()
		parties.Weights, err = program.NewWeights(ctx, constants)
		parties.WeightTime = time.Since(start) - parties.KeyTime
	}
	if err != nil {
		parties.Close()
		return nil, err
	}
	return parties, nil
}

// Answer encrypts a sample, evaluates a circuit on it and decrypts. It times the evaluation alone.
func (p *Parties) Answer(ctx context.Context, circuit runtime.Circuit, sample [][]float64, options runtime.Options) (row [][]float64, took time.Duration, err error) {
	request, err := p.Program.Encrypt(p.Secret, sample)
	if err != nil {
		return nil, 0, err
	}
	start := time.Now()
	response, err := p.Program.Evaluate(ctx, circuit, p.Weights, p.Keys, request, options)
	if took = time.Since(start); err != nil {
		return nil, 0, err
	}
	row, err = p.Program.Decrypt(p.Secret, response)
	return row, took, err
}

// Encrypted evaluates on ciphertexts.
func Encrypted(ctx context.Context, p *he.Program, inputs [][][]float64, threads int, display *progress.Display) (*Outcome, error) {
	parties, err := NewParties(ctx, p, display)
	if err != nil {
		return nil, err
	}
	defer parties.Close()
	display.Step("evaluating", int64(len(inputs)*len(p.Values)))
	circuit := p.Circuit(func(*he.Value, *runtime.Value) { display.Add(1) })
	outcome := newOutcome(len(inputs))
	for s, sample := range inputs {
		row, took, err := parties.Answer(ctx, circuit, sample, runtime.Options{Threads: threads})
		if err := outcome.record(s, row, err); err != nil {
			return nil, err
		}
		if took > 0 {
			outcome.seconds = append(outcome.seconds, took.Seconds())
		}
	}
	return outcome, nil
}
