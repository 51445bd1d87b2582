package split

import (
	"context"
	"crypto/sha256"
	"fmt"
	"hash"
	"io"
	"math"

	"github.com/hecc/hecc/runtime/assisted"
	"github.com/hecc/hecc/runtime/internal/assisted/oblivious"
	"github.com/hecc/hecc/runtime/internal/common/wire"
)

// Enclave holds what all of an enclave's connections share. It is safe for concurrent use.
type Enclave struct {
	*scheme
	*local
	weights io.ReaderAt
	// The matrices begin at offset in the weights file, and sumSoFar has hashed all before them.
	offset   int64
	sumSoFar hash.Cloner
}

// local is the enclave's own part of a program.
type local struct {
	constants []assisted.Constant
	program   *oblivious.Program
}

func (s *scheme) newLocal(constants []assisted.Constant) (*local, error) {
	holds := func(index, count int) bool {
		return index >= 0 && index < len(constants) && len(constants[index].Floats) == count
	}
	for i, t := range s.products {
		if !holds(t.InputScales, t.Groups*t.Inputs) || !holds(t.OutputScales, t.Groups*t.Outputs) {
			return nil, fmt.Errorf("the plan is faulty: product %d lacks a scale for each channel", i)
		}
	}
	program, err := oblivious.Compile(s.plan, constants)
	return &local{constants, program}, err
}

// NewEnclave checks the whole weights file, and keeps the enclave's constants. The file is not trusted,
// and each connection reads and checks the rest again.
func NewEnclave(ctx context.Context, plan *assisted.Plan, weights io.ReaderAt) (*Enclave, error) {
	s, err := newScheme(plan)
	if err != nil {
		return nil, err
	}
	sum := sha256.New().(hash.Cloner)
	file, err := wire.NewReader(io.TeeReader(io.NewSectionReader(weights, 0, math.MaxInt64), sum), wire.SplitWeights)
	if err != nil {
		return nil, err
	}
	constants, err := readConstants(file, plan.Memory.Shared)
	if err != nil {
		return nil, err
	}
	e := &Enclave{scheme: s, weights: weights, offset: file.Offset()}
	if e.sumSoFar, err = sum.Clone(); err != nil {
		return nil, err
	}
	for range s.products {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		file.BeginRecord()
		_ = file.SkipRecord() // the error sticks
	}
	if err := s.finishWeights(file, sum); err != nil {
		return nil, err
	}
	if e.local, err = s.newLocal(constants); err != nil {
		return nil, err
	}
	return e, nil
}
