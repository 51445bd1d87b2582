// Package program is what the client and the server of fhe mode both know: the parameters, the names of
// keys, and the files that carry keys and ciphertexts between them.
package program

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"
)

// maxIDLength admits a 512-bit hash.
const maxIDLength = 128

// Program is the part of a runtime.Spec that concerns ciphertexts and keys. It holds no key and no weight.
type Program struct {
	ID     string
	Params *Parameters
	// Keys lists the evaluation keys, in the order of the key file.
	Keys            []Key
	Inputs, Results []Tensor
	// Batch is the most samples that are evaluated together, or 0 for one at a time.
	Batch  int
	Memory MemoryPlan
}

// Tensor is the ciphertexts of an input or a result: Count of them at a Level, whose slots repeat with a Period.
type Tensor struct {
	// Name is how a message calls it, such as `input "x"`.
	Name                 string
	Level, Count, Period int
}

// Lanes returns the power of two at or above a batch's size.
func Lanes(batch int) int { return 1 << bits.Len(uint(max(batch, 1)-1)) }

// Check refuses a program that does not fit its parameters.
func (p *Program) Check() error {
	if !validID(p.ID) {
		return fmt.Errorf("its ID %q is not 1 to %d hexadecimal digits", p.ID, maxIDLength)
	}
	if err := p.checkBatch(); err != nil {
		return err
	}
	listed := map[Key]bool{}
	for i, key := range p.Keys {
		if err := p.Params.CheckKey(key); err != nil {
			return fmt.Errorf("key %d: %w", i, err)
		}
		if listed[key] {
			return fmt.Errorf("it lists %s twice", key.Describe())
		}
		listed[key] = true
	}
	if err := p.Memory.check(p.Keys, p.Params); err != nil {
		return fmt.Errorf("its memory plan: %w", err)
	}
	for _, t := range slices.Concat(p.Inputs, p.Results) {
		if err := p.Params.CheckPlacement(t); err != nil {
			return fmt.Errorf("%s: %w", t.Name, err)
		}
	}
	return nil
}

func (p *Program) checkBatch() error {
	slots, lanes := p.Params.Engine.Slots(), Lanes(p.Batch)
	if p.Batch < 0 || p.Batch > slots {
		return fmt.Errorf("a batch of %d samples does not fit the %d slots", p.Batch, slots)
	}
	longest := 1
	for _, t := range slices.Concat(p.Inputs, p.Results) {
		longest = max(longest, t.Period)
	}
	if p.Batch > 1 && longest > slots/lanes {
		return fmt.Errorf("%d lanes of period %d exceed the %d slots", lanes, longest, slots)
	}
	return nil
}

func validID(id string) bool {
	return id != "" && len(id) <= maxIDLength && strings.Trim(id, "0123456789abcdefABCDEF") == ""
}

// ShortID abbreviates a program's ID for a message.
func ShortID(id string) string { return id[:min(len(id), 12)] }

// Same reports whether messages and weights can pass between two programs, as between a generated
// client and server in one process.
func (p *Program) Same(other *Program) bool {
	return p.ID == other.ID && p.Params.Engine == other.Params.Engine
}
