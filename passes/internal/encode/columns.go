package encode

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/hecc/hecc/internal/lineage"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/calibrate"
	"github.com/hecc/hecc/runtime/coding"
)

// Columns holds the categories of those elements of a program's inputs that have any.
type Columns map[lineage.Place][]float64

// ColumnsOf takes a program as it was read. A number that is only tested for one value is no category.
func ColumnsOf(p *tensor.Program) Columns {
	if !slices.ContainsFunc(p.Values, concerns) {
		return nil
	}
	keys, _ := lineage.New(p).Classify()
	columns := Columns{}
	for _, key := range keys {
		at, values := lineage.Invert(key)
		input := p.Inputs()[at.Input].Op.(*tensor.Input)
		isReal := !input.Integer && !key.Other && input.Admits.Rule(at.Element).Only == nil
		if len(values) == 0 || isReal || key.Other && len(values) == 1 && !input.Admits.IsText() {
			continue
		}
		columns[at] = append(columns[at], values...)
	}
	for at, values := range columns {
		// A column must have a class under each of its keys.
		slices.Sort(values)
		columns[at] = slices.Compact(values)
	}
	for _, key := range keys {
		if at, values := lineage.Invert(key); values != nil && columns[at] != nil {
			columns[at] = slices.DeleteFunc(columns[at], func(x float64) bool { _, found := key.Class(lineage.ValueAt(key, x)); return !found })
		}
	}
	return columns
}

// Has reports whether an element is a category.
func (c Columns) Has(input, element int) bool {
	return len(c[lineage.Place{Input: input, Element: element}]) > 0
}

// Populate gives made-up samples categories that the model knows.
func (c Columns) Populate(p *tensor.Program, samples []calibrate.Sample) {
	random := rand.New(rand.NewPCG(9, 9))
	for i, input := range p.Inputs() {
		admits := input.Op.(*tensor.Input).Admits
		for e := 0; e < input.Shape.Size() && (c != nil || admits != nil); e++ {
			for _, sample := range samples {
				if values := c[lineage.Place{Input: i, Element: e}]; len(values) > 0 {
					sample[i][e] = values[random.IntN(len(values))]
				} else if admits.IsText() {
					sample[i][e] = coding.Unknown
				}
			}
		}
	}
}

// Perforate gives made-up samples some gaps, where the model takes them.
func Perforate(p *tensor.Program, samples []calibrate.Sample) {
	const share = 0.1
	random := rand.New(rand.NewPCG(10, 10))
	for i, input := range p.Inputs() {
		admits := input.Op.(*tensor.Input).Admits
		for e := 0; e < input.Shape.Size() && admits != nil; e++ {
			for _, sample := range samples {
				if admits.Rule(e).Missing && random.Float64() < share {
					sample[i][e] = math.NaN()
				}
			}
		}
	}
}
