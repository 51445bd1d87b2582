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

// vocabulary holds, for each input of text, the categories that the model tests it for, and for each the elements
// that are tested. They are known only once the whole model has been read, so such a model is read twice.
type vocabulary map[string]map[string]map[int]bool

// everyElement stands for all those of an input.
const everyElement = -1

func (v vocabulary) of(input string) []string { return slices.Sorted(maps.Keys(v[input])) }

// divide tells each element of an input which of its categories are that element's own.
func (v vocabulary) divide(input *tensor.Input, size int) {
	if !input.Admits.IsText() {
		return
	}
	categories, rules := input.Admits.Categories, make([]coding.Rule, size)
	for place, category := range categories {
		tested := slices.Collect(maps.Keys(v[input.Name][category]))
		if slices.Contains(tested, everyElement) {
			tested = sequence(0, size)
		}
		for _, e := range tested {
			rules[e].Known = extended(rules[e].Known, float64(place))
		}
	}
	for e := range rules {
		known := rules[e].Known
		switch rules[e] = input.Admits.Rule(e); {
		case rules[e].Only != nil || known.Len() == len(categories):
		case known == nil:
			rules[e].Known = coding.Set{{First: coding.Unknown, Count: len(categories) + 1}}
		default:
			rules[e].Known = known
		}
	}
	if slices.ContainsFunc(rules, func(rule coding.Rule) bool { return rule.Known != nil }) {
		input.Admits.Rules = rules
	}
}

// extended adds a number that is greater than all in a set.
func extended(set coding.Set, x float64) coding.Set {
	if last := len(set) - 1; last >= 0 && set[last].First+float64(set[last].Count) == x {
		set[last].Count++
		return set
	}
	return append(set, coding.Run{First: x, Count: 1})
}

// noteTests notes that the model tests some elements of a tensor of text for some categories.
func (l *lowering) noteTests(x *value, elements []int, categories ...string) {
	for _, category := range categories {
		l.tested[category] = l.tested[category] || x.isConstant()
	}
	for input, tested := range l.sourcesOf(x, elements) {
		for _, category := range categories {
			if l.vocabulary[input][category] == nil {
				l.vocabulary[input][category] = map[int]bool{}
			}
			maps.Copy(l.vocabulary[input][category], tested)
		}
	}
}

// sourcesOf returns, for each input of a tensor of text, those of its elements that some of the tensor's may hold.
func (l *lowering) sourcesOf(x *value, elements []int) map[string]map[int]bool {
	if x.inputs == nil {
		return nil
	}
	sources, roots := map[string]map[int]bool{}, l.lineage.Roots(x.Value)
	for _, name := range x.inputs {
		sources[name] = map[int]bool{}
	}
	inputs := l.program.Inputs()
	for i := 0; i < len(elements) && roots != nil; i++ {
		if root := roots[elements[i]]; root != nil {
			for _, term := range root.Formula {
				if tested := sources[inputs[term.Input].Op.(*tensor.Input).Name]; term.Op == "input" && tested != nil {
					tested[term.Element] = true
				}
			}
		}
	}
	for _, input := range inputs {
		// A text that is chosen among several may be any element.
		if name := input.Op.(*tensor.Input).Name; sources[name] != nil && (roots == nil || len(sources[name]) == input.Shape.Size()) {
			sources[name] = map[int]bool{everyElement: true}
		}
	}
	return sources
}

func (l *lowering) textConstant(names []string) *value {
	v := l.integers(sequence(0, len(names)))
	v.kind, v.names = stringKind, names
	return v
}

// numbersOf returns the number that stands for each of some categories in a tensor of text, or coding.Unknown
// if it cannot hold that one. It notes them as categories of the inputs.
func (l *lowering) numbersOf(x *value, categories []string) (numbers [][]float64) {
	l.noteTests(x, sequence(0, x.Shape.Size()), categories...)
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
		l.noteComparisons(a, b)
	}
	both := l.alike(a, b)
	return l.typed(l.compare("equal", both[0], both[1]), boolKind)
}

// noteComparisons notes the text of a constant that each element of a tensor is set against.
func (l *lowering) noteComparisons(x, constant *value) {
	shape := l.broadcastShape(x.Shape, constant.Shape)
	l.check(l.budget.store(shape))
	tested, position := make([][]int, len(constant.names)), make([]int, len(shape))
	for i := range shape.Size() {
		text := int(constant.data()[broadcastElement(constant.Shape, position)])
		tested[text] = append(tested[text], broadcastElement(x.Shape, position))
		advance(position, shape)
		l.pace(i)
	}
	for text, elements := range tested {
		l.noteTests(x, elements, constant.names[text])
	}
}
