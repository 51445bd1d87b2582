// Package weights reads, checks and encodes the numbers that come from a model's weights.
package weights

import (
	"context"
	"fmt"

	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/common/program"
	"github.com/hecc/hecc/runtime/internal/evaluator/engine"
)

// Encoded holds a program's constants, checked and encoded. It never changes.
type Encoded struct {
	Program *program.Program
	// Each constant's number is a key of one of these.
	Maps   map[int]*EncodedMap
	Series map[int]*Polynomial
	// Bootstrapper is nil without bootstrapping.
	Bootstrapper *engine.Bootstrapper
}

// EncodedMap is a LinearMap that has passed its checks.
type EncodedMap struct {
	// Linear makes it ready to apply. Nothing holds what it returns for a map on demand.
	Linear func() (*engine.Linear, error)
	Level  int
	Bytes  int64
	// Inputs is the least number of ciphertexts that the arguments must have.
	Inputs int
}

// DiskError says that a map can no longer be read from its file. It does not wrap its cause, which could
// be taken for a fault of the keys.
type DiskError struct{ cause error }

func (e DiskError) Error() string {
	return hint.Add(fmt.Errorf("reading the weights from disk: %w", e.cause),
		"leave the weights file as it is while the server uses it; restore it, or start the server again").Error()
}

// source gives the same constant each time that it succeeds.
type source func() (Constant, error)

func held(c Constant) source { return func() (Constant, error) { return c, nil } }

// Encode checks constants, and encodes on all cores those that the memory plan does not leave for each
// evaluation.
func Encode(ctx context.Context, p *program.Program, constants []Constant) (*Encoded, error) {
	sources := make([]source, len(constants))
	for i, c := range constants {
		sources[i] = held(c)
	}
	return encode(ctx, p, sources)
}

// encode empties the list as it goes, so that a constant's memory is free once it is encoded.
func encode(ctx context.Context, p *program.Program, sources []source) (*Encoded, error) {
	w := &Encoded{Program: p, Maps: map[int]*EncodedMap{}, Series: map[int]*Polynomial{}}
	for i, source := range sources {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if err := w.add(i, source); err != nil {
			return nil, err
		}
		sources[i] = nil
	}
	if b, plan := p.Params.Bootstrapper, &p.Memory; b != nil {
		var err error
		if w.Bootstrapper, err = b.EncodeExcept(ctx, plan.StagesOnDemand, plan.Batch, plan.ThreadsFor(program.AllCores)); err != nil {
			return nil, err
		}
	}
	return w, nil
}

func (w *Encoded) add(number int, source source) error {
	p := w.Program
	constant, err := source()
	if err != nil {
		return err
	}
	if err := checkConstant(p.Params, number, constant); err != nil {
		return err
	}
	c, isMap := constant.(*LinearMap)
	if !isMap {
		w.Series[number] = constant.(*Polynomial)
		return nil
	}
	if c.lanes() != program.Lanes(p.Batch) {
		return fmt.Errorf("invalid weights: constant %d is for %d lanes, not %d", number, c.lanes(), program.Lanes(p.Batch))
	}
	forEngine := c.forEngine()
	m := &EncodedMap{Linear: onDemand(p, source), Level: c.Level, Bytes: forEngine.EncodedBytes(p.Params.Engine), Inputs: c.inputs()}
	if w.Maps[number] = m; !program.Among(p.Memory.OnDemand, number) {
		m.Linear = ready(engine.NewLinear(p.Params.Engine, forEngine, true, p.Memory.ThreadsFor(program.AllCores)))
	}
	return nil
}

func ready(l *engine.Linear) func() (*engine.Linear, error) {
	return func() (*engine.Linear, error) { return l, nil }
}

func onDemand(p *program.Program, source source) func() (*engine.Linear, error) {
	return func() (*engine.Linear, error) {
		c, err := source()
		if err != nil {
			return nil, DiskError{err}
		}
		return engine.NewLinearOnDemand(p.Params.Engine, c.(*LinearMap).forEngine(), p.Memory.Batch), nil
	}
}
