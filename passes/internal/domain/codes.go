package domain

import (
	"math"
	"slices"

	"github.com/hecc/hecc/internal/lineage"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/calibrate"
	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/coding"
)

// Sent lists the values that the client encrypts: the inputs that the server reads as they are, and then the codes.
func Sent(p *tensor.Program) []*tensor.Value {
	var codes []*tensor.Value
	isRead := map[*tensor.Value]bool{}
	for _, v := range p.Values {
		if recipeOf(v) != nil {
			codes = append(codes, v)
			continue
		}
		for _, arg := range v.Args {
			isRead[arg] = true
		}
	}
	return append(slices.DeleteFunc(p.Inputs(), func(v *tensor.Value) bool { return codes != nil && !isRead[v] }), codes...)
}

func recipeOf(v *tensor.Value) *coding.Recipe {
	if op, isCode := v.Op.(*tensor.Code); isCode {
		return op.Recipe
	}
	return nil
}

// isMarks reports whether a value is a code of zeros and ones.
func isMarks(v *tensor.Value) bool {
	recipe := recipeOf(v)
	return recipe != nil && !slices.ContainsFunc(recipe.Parts, func(part coding.Part) bool { return part.Kind == coding.Number })
}

// Describe returns what the client knows of an input or a code, before any range.
func Describe(v *tensor.Value) runtime.Input {
	if op, isInput := v.Op.(*tensor.Input); isInput {
		return runtime.Input{Name: op.Name, Shape: v.Shape.Sample(op.Batched), Batched: op.Batched, Integer: op.Integer, Admits: op.Admits}
	}
	op := v.Op.(*tensor.Code)
	in := runtime.Input{Name: op.Name, Shape: v.Shape.Sample(false), Recipe: op.Recipe}
	if isMarks(v) {
		all := func(x float64) runtime.Spread { return runtime.Spread{Values: []float64{x}} }
		in.Shift, in.Scale, in.Lo, in.Hi, in.Calibrated, in.Integer = all(0), all(1), all(0), all(1), true, true
		return in
	}
	in.Integer = !slices.ContainsFunc(op.Recipe.Keys, func(key coding.Key) bool { return !v.Args[key.Formula[0].Input].Op.(*tensor.Input).Integer })
	return in
}

// Bound gives codes of zeros and ones, and what only picks or multiplies them, the range that holds for all inputs.
func (d *Domains) Bound() {
	isBinary := map[*tensor.Value]bool{}
	for _, v := range d.program.Values {
		switch v.Op.(type) {
		case *tensor.Reshape, *tensor.Gather, *tensor.Binary:
			isBinary[v] = !slices.ContainsFunc(v.Args, func(arg *tensor.Value) bool { return !isBinary[arg] })
		case *tensor.Step:
			isBinary[v] = true
		default:
			isBinary[v] = isMarks(v)
		}
		if isBinary[v] {
			v.Range = new(Between(0, 1, v.Shape))
		}
	}
	if HasTables(d.program) {
		d.boundExact()
	}
}

// change is a value for one element of the model's inputs.
type change struct {
	lineage.Place
	x float64
}

// rareClasses lists the categories and the gaps that the codes have room for, and few samples have.
func (d *Domains) rareClasses(samples []calibrate.Sample) (changes []change) {
	listed := map[lineage.Place]bool{}
	for _, v := range d.program.Values {
		if !isMarks(v) {
			continue
		}
		for _, key := range recipeOf(v).Keys {
			at, values := lineage.Invert(&key)
			if key.Len() == 0 {
				at = lineage.Place{Input: key.Formula[0].Input, Element: key.Formula[0].Element}
			}
			if listed[at] || key.Len() > 0 && values == nil {
				continue
			}
			listed[at] = true
			admits := d.program.Inputs()[at.Input].Op.(*tensor.Input).Admits
			changes = append(changes, rareAmong(samples, at, slices.Concat(values, unlisted(&key, admits, at.Element)))...)
		}
	}
	return changes
}

// unlisted returns the values of an element that stand for a gap or for an unknown category.
func unlisted(key *coding.Key, admits *coding.Admitted, element int) (values []float64) {
	if admits.Rule(element).Missing {
		values = append(values, math.NaN())
	}
	if last := len(key.Formula) - 1; key.Formula[last].Op == "blank" {
		values = append(values, key.Formula[last-1].Value)
	}
	if key.Other {
		values = append(values, min(key.Classes.At(0)-1, coding.Unknown))
	}
	return values
}

func rareAmong(samples []calibrate.Sample, at lineage.Place, values []float64) (changes []change) {
	seen := map[uint64]int{}
	for _, sample := range samples {
		seen[math.Float64bits(sample[at.Input][at.Element])]++
	}
	for _, x := range values {
		if seen[math.Float64bits(x)] < probesEach {
			changes = append(changes, change{at, x})
		}
	}
	return changes
}
