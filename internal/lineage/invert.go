package lineage

import (
	"slices"

	"github.com/hecc/hecc/runtime/coding"
)

// Invert returns the one element that a key follows from, and numbers that put it in the key's listed classes. It
// finds those that the formula leaves alone or shifts, and none if it reads several elements.
func Invert(key *coding.Key) (at Place, values []float64) {
	inputs := slices.DeleteFunc(slices.Clone(key.Formula), func(t coding.Term) bool { return !isInput(t) })
	if len(slices.Compact(inputs)) != 1 {
		return at, nil
	}
	shift := ValueAt(key, 0)
	for _, member := range Members(nil, key)[:key.Classes.Len()] {
		if x := member - shift; ValueAt(key, x) == member {
			values = append(values, x)
		} else if ValueAt(key, member) == member {
			values = append(values, member)
		}
	}
	return Place{inputs[0].Input, inputs[0].Element}, values
}

// ValueAt computes a key's formula with one number for every element.
func ValueAt(key *coding.Key, x float64) float64 {
	known := coding.Key{Formula: slices.Clone(key.Formula)}
	for i, t := range known.Formula {
		if isInput(t) {
			known.Formula[i] = coding.Term{Op: "const", Value: x}
		}
	}
	return known.Value(nil)
}
