package runtime

import (
	"errors"
	"fmt"
	"strings"

	"github.com/hecc/hecc/runtime/internal/evaluator/engine"
)

// maxIDLength admits a 512-bit hash.
const maxIDLength = 128

// Program is a checked Spec. It holds no key and no weight, and is safe for concurrent use.
type Program struct {
	spec   Spec
	params *Parameters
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
	if err := spec.checkAgainst(params); err != nil {
		return nil, fmt.Errorf("invalid program: %w", err)
	}
	return &Program{spec: spec, params: params}, nil
}

// Spec returns the program's spec. The caller must not change its slices.
func (p *Program) Spec() Spec { return p.spec }

// Parameters returns the program's parameters.
func (p *Program) Parameters() *Parameters { return p.params }

func validID(id string) bool {
	return id != "" && len(id) <= maxIDLength && strings.Trim(id, "0123456789abcdefABCDEF") == ""
}

// shortID abbreviates a program's ID for a message.
func shortID(id string) string { return id[:min(len(id), 12)] }

func (s *Spec) checkAgainst(params *Parameters) error {
	if !validID(s.ID) {
		return fmt.Errorf("its ID %q is not 1 to %d hexadecimal digits", s.ID, maxIDLength)
	}
	if len(s.Inputs) == 0 || len(s.Results) == 0 || len(s.Outputs) == 0 {
		return errors.New("it needs an input, a result and an output")
	}
	if err := s.checkBatch(params.engine.Slots()); err != nil {
		return err
	}
	listed := map[Key]bool{}
	for i, key := range s.Keys {
		if err := params.checkKey(key); err != nil {
			return fmt.Errorf("key %d: %w", i, err)
		}
		if listed[key] {
			return fmt.Errorf("it lists %s twice", key.describe())
		}
		listed[key] = true
	}
	if err := s.Memory.check(s.Keys, params); err != nil {
		return fmt.Errorf("its memory plan: %w", err)
	}
	for _, in := range s.Inputs {
		if err := params.checkPlacement(in.Level, in.Layout); err != nil {
			return fmt.Errorf("input %q: %w", in.Name, err)
		}
	}
	for i, result := range s.Results {
		if err := params.checkPlacement(result.Level, result.Layout); err != nil {
			return fmt.Errorf("result %d: %w", i, err)
		}
		// Unpack alone can do without these. Decrypt cannot: it would return noise or garbage.
		if result.Grid == 0 || result.Limit == 0 || !finite(result.Limit) {
			return fmt.Errorf("result %d: its grid and limit must be positive and finite", i)
		}
	}
	return nil
}

// same reports whether messages and weights can pass between two programs, as between a generated
// client and server in one process.
func (p *Program) same(other *Program) bool {
	return p.spec.ID == other.spec.ID && p.params.engine == other.params.engine
}
