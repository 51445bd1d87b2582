package onnx

import (
	"reflect"
	"slices"

	"github.com/hecc/hecc/internal/lineage"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/runtime/coding"
)

// isFollowed reports whether a value may be a table of the classes of a column, a tree or a label.
func (l *lowering) isFollowed(v *value) bool {
	return v.isConstant() || l.lineage.Roots(v.Value) != nil
}

// isTabular reports whether an operation gives a meaning to categories or gaps.
func isTabular(v *tensor.Value) bool {
	if op, isTrees := v.Op.(*tensor.Leaves); isTrees {
		return op.Missing != nil
	}
	return lineage.LooksUp(v) || slices.Contains([]string{"fill", "isnan"}, lineage.Function(v))
}

// comparesColumn reports whether a value hangs on the last bit of an input.
func (r *reader) comparesColumn(v *tensor.Value) bool {
	return slices.Contains([]string{"equal", "less", "lessequal"}, lineage.Function(v)) && r.lineage.Roots(v) != nil
}

// admit tells each element of the inputs whether it may be missing, and which categories the model fails without.
func (r *reader) admit() {
	inputs, isTable := r.program.Inputs(), slices.ContainsFunc(r.program.Values, isTabular)
	if isTable || r.exact && slices.ContainsFunc(r.program.Values, r.comparesColumn) {
		for _, v := range inputs {
			if op := v.Op.(*tensor.Input); r.values[edge{name: op.Name}].kind == floatKind {
				op.Admits = &coding.Admitted{Single: true}
			}
		}
	}
	if !isTable {
		return
	}
	spoiling := r.lineage.Spoiling(r.takenForNumbers)
	rules := make([][]coding.Rule, len(inputs))
	for i, v := range inputs {
		if op := v.Op.(*tensor.Input); r.lineage.IsPublic(v) {
			rules[i] = make([]coding.Rule, v.Shape.Size())
			for e := range rules[i] {
				rules[i][e].Missing = !op.Integer && !spoiling[lineage.Place{Input: i, Element: e}]
			}
		}
	}
	_, defined := r.lineage.Classify()
	for root, only := range defined {
		// Of a column and its rounding, the column counts, whatever the order of the map.
		if at, ok := root.Column(); ok && (len(root.Formula) == 1 || rules[at.Input][at.Element].Only == nil) {
			rules[at.Input][at.Element].Only = only
		}
	}
	for i, v := range inputs {
		op := v.Op.(*tensor.Input)
		if !slices.ContainsFunc(rules[i], func(rule coding.Rule) bool { return rule.Missing || rule.Only != nil }) {
			continue
		}
		if op.Admits == nil {
			op.Admits = &coding.Admitted{}
		}
		if op.Admits.Rules = rules[i]; !slices.ContainsFunc(rules[i], func(rule coding.Rule) bool { return !reflect.DeepEqual(rule, rules[i][0]) }) {
			op.Admits.Rules = rules[i][:1]
		}
	}
}
