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

// Encrypted evaluates on ciphertexts.
func Encrypted(ctx context.Context, p *he.Program, inputs [][][]float64, threads int, display *progress.Display) (*Outcome, error) {
	parties, err := NewParties(ctx, p, display)
	if err != nil {
		return nil, err
	}
	defer parties.Close()
	display.Step("evaluating", int64((len(inputs)+p.Spec.BatchSize()-1)/p.Spec.BatchSize()*len(p.Values)))
	circuit := p.Circuit(func(*he.Value, *runtime.Value) { display.Add(1) })
	outcome := newOutcome(len(inputs))
	for first, samples := range Batches(p, inputs) {
		batch, err := parties.Answer(ctx, circuit, samples, runtime.Options{Threads: threads})
		if err != nil {
			return nil, err
		}
		if outcome.record(first, batch); batch.Took > 0 {
			outcome.seconds = append(outcome.seconds, batch.Took.Seconds())
		}
	}
	return outcome, nil
}
