// Package weights reads, checks and encodes the numbers that come from a model's weights.
package weights

import (
	"context"
	"fmt"
	"io"
	"strings"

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

// EncodedMap is a LinearMap that is ready to apply.
type EncodedMap struct {
	Linear *engine.Linear
	Level  int
	Bytes  int64
	// Inputs is the least number of ciphertexts that the arguments must have.
	Inputs int
}

// Read loads what Write wrote. It uses nothing in the file until all of it has
// matched the hash.
func Read(ctx context.Context, p *program.Program, r io.Reader, sha256Hex string) (*Encoded, error) {
	constants, found, err := readConstants(ctx, r)
	if err != nil {
		return nil, err
	}
	if !strings.EqualFold(found, sha256Hex) {
		return nil, fmt.Errorf("these are not the weights that this program was compiled with (their SHA-256 begins %s, not %s)"+
			"\n  hint: use the weights.bin that hecc compile wrote together with this server", program.ShortID(found), program.ShortID(sha256Hex))
	}
	return Encode(ctx, p, constants)
}

// Encode checks constants, and encodes on all cores those that the memory plan does not leave for each
// evaluation. It empties the list as it goes, so that a constant's memory is free once it is encoded.
func Encode(ctx context.Context, p *program.Program, constants []Constant) (*Encoded, error) {
	if err := checkConstants(p.Params, constants); err != nil {
		return nil, err
	}
	plan := &p.Memory
	w := &Encoded{Program: p, Maps: map[int]*EncodedMap{}, Series: map[int]*Polynomial{}}
	for i, constant := range constants {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		switch c := constant.(type) {
		case *LinearMap:
			if c.lanes() != program.Lanes(p.Batch) {
				return nil, fmt.Errorf("invalid weights: constant %d is for %d lanes, not %d", i, c.lanes(), program.Lanes(p.Batch))
			}
			var linear *engine.Linear
			if program.Among(plan.OnDemand, i) {
				linear = engine.NewLinearOnDemand(p.Params.Engine, c.forEngine(), plan.Batch)
			} else {
				linear = engine.NewLinear(p.Params.Engine, c.forEngine(), true, plan.ThreadsFor(program.AllCores))
			}
			w.Maps[i] = newEncodedMap(c, linear, c.EncodedBytes(p.Params))
		case *Polynomial:
			w.Series[i] = c
		}
		constants[i] = nil
	}
	if b := p.Params.Bootstrapper; b != nil {
		var err error
		if w.Bootstrapper, err = b.EncodeExcept(ctx, plan.StagesOnDemand, plan.Batch, plan.ThreadsFor(program.AllCores)); err != nil {
			return nil, err
		}
	}
	return w, nil
}

func newEncodedMap(c *LinearMap, linear *engine.Linear, bytes int64) *EncodedMap {
	m := &EncodedMap{Linear: linear, Level: c.Level, Bytes: bytes}
	for _, d := range c.Diagonals {
		m.Inputs = max(m.Inputs, d.In+1)
	}
	return m
}
