package passes

import (
	"context"
	"fmt"

	"github.com/hecc/hecc/passes/internal/cost"
	"github.com/hecc/hecc/passes/internal/keys"
	"github.com/hecc/hecc/passes/internal/parameters"
	"github.com/hecc/hecc/runtime/hint"
)

// detourNoise is how far detours may take the noise past its budget.
const detourNoise = 1.5

// manyKeys refuses a limit on the keys, and gives the least that a ring can do with.
type manyKeys struct{ least int64 }

func (m manyKeys) Error() string { return m.Unwrap().Error() }

func (m manyKeys) Unwrap() error {
	unit, shift := "MiB", 20
	if m.least < 16<<20 {
		unit, shift = "KiB", 10
	}
	least := (m.least + 1<<shift - 1) >> shift
	return hint.Add(fmt.Errorf("the evaluation keys take at least %d %s", least, unit),
		"pass --max-keys %d%s or more; a larger --tolerance may need fewer keys, and --mode assisted needs none", least, unit)
}

func listKeys(ctx context.Context, l lowered) (lowered, error) {
	spec, limit := &l.circuit.Spec, l.options.MaxKeys
	if spec.Keys = keys.Choose(l.circuit, l.ring); limit == 0 || keys.Bytes(spec.Keys, l.ring) <= limit {
		return l, nil
	}
	thinned, err := keys.Thin(ctx, l.circuit, limit, detourNoise*l.noiseBudget())
	if err != nil {
		return l, err
	}
	if thinned.Bytes > limit {
		return l, manyKeys{thinned.Bytes}
	}
	thinned.Apply(l.circuit)
	l.ring, l.choice = thinned.Ring, parameters.Rate(thinned.Chain, cost.Outline(l.circuit))
	return l, nil
}
