// Package keys lists exactly the evaluation keys that a program uses.
package keys

import (
	"github.com/hecc/hecc/ir/he"
	"github.com/hecc/hecc/runtime"
)

// Choose returns the keys in the order of their first use. Operations that switch with the same
// special primes share a key, which is made only up to the highest level among them.
func Choose(p *he.Program, parameters *runtime.Parameters) []runtime.Key {
	var keys []runtime.Key
	places := map[runtime.Key]int{}
	for _, v := range p.Values {
		for _, key := range Used(p, v, parameters) {
			shape := Shape(key, p.Spec.Parameters)
			if at, known := places[shape]; known {
				keys[at].Level = max(keys[at].Level, key.Level)
			} else {
				places[shape], keys = len(keys), append(keys, key)
			}
		}
	}
	return keys
}

// Shape returns what is the same for all the uses that one key can serve.
func Shape(key runtime.Key, parameters runtime.ParametersLiteral) runtime.Key {
	key.Level = parameters.Special[key.Level]
	return key
}

// Used returns the keys that one operation uses.
func Used(p *he.Program, v *he.Value, parameters *runtime.Parameters) []runtime.Key {
	switch op := v.Op.(type) {
	case *he.Linear:
		return parameters.KeysFor(op.Map)
	case *he.Polynomial:
		return parameters.KeysFor(op.Series)
	case *he.Bootstrap:
		return parameters.BootstrapKeys(p.Period(v), v.Level)
	case *he.Mul:
		return []runtime.Key{{Kind: runtime.Relinearization, Level: v.Level + 1}}
	}
	return nil
}
