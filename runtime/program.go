package runtime

import (
	"cmp"
	"fmt"

	"github.com/hecc/hecc/runtime/internal/common/program"
	"github.com/hecc/hecc/runtime/internal/evaluator/engine"
)

// Program is a checked Spec. It holds no key and no weight, and is safe for concurrent use.
type Program struct {
	spec   Spec
	params *Parameters
	inner  *program.Program
}

// NewProgram checks everything in a spec, whose slices must not change afterwards.
func NewProgram(spec Spec) (*Program, error) {
	if err := engine.CheckKernels(); err != nil {
		return nil, err
	}
	params, err := NewParameters(spec.Parameters)
	if err != nil {
		return nil, err
	}
	if err := spec.checkInputs(); err != nil {
		return nil, err
	}
	if err := spec.checkOutputs(); err != nil {
		return nil, err
	}
	inner := spec.under(params)
	if err := cmp.Or(spec.checkComplete(), inner.Check()); err != nil {
		return nil, fmt.Errorf("invalid program: %w", err)
	}
	return &Program{spec: spec, params: params, inner: inner}, nil
}

// Spec returns the program's spec. The caller must not change its slices.
func (p *Program) Spec() Spec { return p.spec }

// Parameters returns the program's parameters.
func (p *Program) Parameters() *Parameters { return p.params }

// under returns the part of a spec that concerns ciphertexts and keys.
func (s *Spec) under(params *Parameters) *program.Program {
	p := &program.Program{
		ID: s.ID, Params: params.inner, Keys: each(s.Keys, Key.inner), Inputs: each(s.Encrypted(), (*Input).tensor),
		Batch: s.Batch, Memory: s.Memory.inner(),
	}
	for i, result := range s.Results {
		p.Results = append(p.Results, result.Layout.tensor(fmt.Sprint("result ", i), result.Level))
	}
	return p
}

func (in *Input) tensor() program.Tensor {
	return in.Layout.tensor(fmt.Sprintf("input %q", in.Name), in.Level)
}

func (l Layout) tensor(name string, level int) program.Tensor {
	return program.Tensor{Name: name, Level: level, Count: l.Count, Period: l.Period}
}
