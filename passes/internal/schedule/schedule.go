// Package schedule fits a program into the server's memory.
package schedule

import (
	"fmt"

	"github.com/hecc/hecc/ir/he"
	"github.com/hecc/hecc/runtime"
)

// processBytes is what a Go server holds before it loads anything.
const processBytes = 12 << 20

// Run returns the server's predicted peak memory, or an error if that is over budget.
func Run(p *he.Program, parameters *runtime.Parameters, budget int64) (int64, error) {
	peak := processBytes + workingBytes(p)
	for _, key := range p.Spec.Keys {
		peak += parameters.KeyMemory(key)
	}
	for _, v := range p.Values {
		if op, ok := v.Op.(*he.Linear); ok {
			peak += parameters.EncodedBytes(op.Map)
		}
	}
	if peak > budget {
		return 0, fmt.Errorf("the server needs at least %d MiB of memory\n  hint: pass --memory %[1]dMiB or more", peak>>20+1)
	}
	return peak, nil
}

// workingBytes returns the most that ciphertexts take at any one time.
func workingBytes(p *he.Program) int64 {
	size := func(v *he.Value) int64 { return int64(v.Layout.Count*2*(v.Level+1)) * 8 << p.Spec.Parameters.LogN }
	releases := p.Releases()
	var held, peak int64
	for _, v := range p.Values {
		held += size(v)
		peak = max(peak, held)
		for _, released := range releases[v] {
			held -= size(released)
		}
	}
	return peak
}
