package onnx

import (
	"maps"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/runtime/coding"
)

// texts says what the numbers in a tensor of text stand for.
type texts struct {
	names []string
	// inputs names those whose elements it may hold. It can then also hold coding.Unknown.
	inputs []string
}

// vocabulary holds, for each input of text, the categories that the model tests it for. They are known only once
// the whole model has been read, so such a model is read twice.
type vocabulary map[string]map[string]bool

func (v vocabulary) of(input string) []string { return slices.Sorted(maps.Keys(v[input])) }

func (l *lowering) textConstant(names []string) *value {
	v := l.integers(sequence(0, len(names)))
	v.kind, v.names = stringKind, names
	return v
}

// numbersOf returns the number that stands for each of some categories in a tensor of text, or coding.Unknown
// if it cannot hold that one. It notes them as categories of the inputs.
func (l *lowering) numbersOf(x *value, categories []string) (numbers [][]float64) {
	for _, input := range x.inputs {
		for _, category := range categories {
			l.vocabulary[input][category] = true
		}
	}
	// A constant or a list of labels may hold a text twice.
	places := map[string][]float64{}
	for place, name := range x.names {
		places[name] = append(places[name], float64(place))
	}
	for _, category := range categories {
		numbers = append(numbers, places[category])
	}
	return numbers
}

// alike returns tensors of text in which the same numbers stand for the same texts. It leaves others as they are.
func (l *lowering) alike(values ...*value) []*value {
	if !slices.ContainsFunc(values, func(v *value) bool { return v.kind == stringKind }) {
		return values
	}
	// The client's own numbers stay, where they can.
	joint := values[max(slices.IndexFunc(values, func(v *value) bool { return v.inputs != nil }), 0)].texts
	joint.names, joint.inputs = slices.Clone(joint.names), nil
	places := map[string]int{}
	for place, name := range slices.Backward(joint.names) {
		places[name] = place
	}
	values = slices.Clone(values)
	for i, v := range values {
		l.require(v.kind == stringKind, "it mixes text and numbers")
		renumbered := &tensor.Recode{Keys: toFloats(sequence(0, len(v.names))), Default: coding.Unknown}
		for _, name := range v.names {
			if _, known := places[name]; !known {
				places[name], joint.names = len(joint.names), append(joint.names, name)
			}
			renumbered.Values = append(renumbered.Values, float64(places[name]))
		}
		if joint.inputs = append(joint.inputs, v.inputs...); !slices.Equal(renumbered.Keys, renumbered.Values) {
			values[i] = l.apply(renumbered, v)
		}
	}
	for i, v := range values {
		values[i] = &value{Value: v.Value, kind: stringKind, texts: joint, whole: true}
	}
	return values
}

// like gives a result the type of a tensor that it was made from.
func (l *lowering) like(result, from *value) *value {
	result = l.typed(result, from.kind)
	result.texts = from.texts
	return result
}

func (l *lowering) equalTexts(a, b *value) *value {
	if a.isConstant() {
		a, b = b, a
	}
	l.require(b.isConstant() || a.inputs == nil && b.inputs == nil, "it compares two texts of the inputs, and the client sends only which category each is")
	if b.isConstant() {
		l.numbersOf(a, b.names)
	}
	both := l.alike(a, b)
	return l.typed(l.compare("equal", both[0], both[1]), boolKind)
}
