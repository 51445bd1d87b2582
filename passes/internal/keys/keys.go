// Package keys lists the evaluation keys that a program uses, and makes it do with fewer, or with those that are given.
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
		for _, key := range p.KeysOf(v, parameters) {
			shape := shapeOf(key, p.Spec.Parameters)
			if at, known := places[shape]; known {
				keys[at].Level = max(keys[at].Level, key.Level)
			} else {
				places[shape], keys = len(keys), append(keys, key)
			}
		}
	}
	return keys
}

// shapeOf returns what is the same for all the uses that one key can serve.
func shapeOf(key runtime.Key, parameters runtime.ParametersLiteral) runtime.Key {
	key.Level = parameters.Special[key.Level]
	return key
}
