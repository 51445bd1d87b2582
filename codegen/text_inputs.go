package codegen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dave/jennifer/jen"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/runtime/samples"
)

func isText(input samples.Tensor) bool { return input.Admits.IsText() }

func (g *generator) takesText() bool { return slices.ContainsFunc(g.inputs, isText) }

// sampleOf returns the numbers of the variable in, and what must come before them. Text can be
// refused, and then fail runs with the variable err. spec is the program's description.
func (g *generator) sampleOf(elements []jen.Code, spec, fail jen.Code) (before, sample jen.Code) {
	if !g.takesText() {
		return jen.Null(), jen.Index().Index().Float64().Add(onLines(elements...))
	}
	return jen.List(jen.Id("sample"), jen.Err()).Op(":=").Id("in").Dot("sample").Call(jen.Add(spec).Dot("Inputs")).Line().Add(fail), jen.Id("sample")
}

// textConversion declares the method that sampleOf calls. input is the type that describes an input.
func (g *generator) textConversion(f *jen.File, elements []jen.Code, input jen.Code) {
	if !g.takesText() {
		return
	}
	refuse := func(format string, args ...jen.Code) jen.Code {
		return jen.Id("refusals").Op("=").Append(jen.Id("refusals"), jen.Qual("fmt", "Errorf").Call(append([]jen.Code{jen.Lit(format)}, args...)...))
	}
	declare(f, "sample returns the elements of each input. A text becomes its place among the model's categories.").
		Func().Params(jen.Id("in").Id("Input")).Id("sample").Params(jen.Id("inputs").Index().Add(input)).
		Params(jen.Index().Index().Float64(), jen.Error()).
		Block(
			jen.Var().Id("refusals").Index().Error(),
			jen.Id("places").Op(":=").Func().Params(jen.Id("input").Int(), jen.Id("field").String(), jen.Id("texts").Op("...").String()).Index().Float64().Block(
				jen.Id("numbers").Op(":=").Make(jen.Index().Float64(), jen.Len(jen.Id("texts"))),
				jen.For(jen.List(jen.Id("i"), jen.Id("text")).Op(":=").Range().Id("texts")).Block(
					jen.List(jen.Id("number"), jen.Err()).Op(":=").Id("inputs").Index(jen.Id("input")).Dot("Admits").Dot("Number").Call(jen.Id("i"), jen.Id("text")),
					jen.If(jen.Err().Op("!=").Nil().Op("&&").Len(jen.Id("texts")).Op(">").Lit(1)).
						Block(refuse("the field %s[%d] is %w", jen.Id("field"), jen.Id("i"), jen.Err())).
						Else().If(jen.Err().Op("!=").Nil()).Block(refuse("the field %s is %w", jen.Id("field"), jen.Err())),
					jen.Id("numbers").Index(jen.Id("i")).Op("=").Id("number"),
				),
				jen.Return(jen.Id("numbers")),
			),
			jen.Id("sample").Op(":=").Index().Index().Float64().Add(onLines(elements...)),
			jen.Return(jen.Id("sample"), jen.Qual("errors", "Join").Call(jen.Id("refusals").Op("..."))),
		)
}

// inputRemark tells, on a line of its own, what a field takes besides finite numbers.
func inputRemark(input samples.Tensor) string {
	if isText(input) && len(input.Admits.Categories) > 0 {
		return "\nThe model knows " + shortList(input.Admits.Categories, commentText) + "."
	}
	if input.Admits == nil || isText(input) {
		return ""
	}
	var missing []int
	for element := range tensor.Shape(input.Shape).Size() {
		if input.Admits.Rule(element).Missing {
			missing = append(missing, element)
		}
	}
	switch len(missing) {
	case 0:
		return ""
	case tensor.Shape(input.Shape).Size():
		return "\nNaN is a missing value."
	}
	return "\nNaN is a missing value, allowed only at the indices " + shortList(missing, func(i int) string { return fmt.Sprint(i) }) + "."
}

func outputRemark(output samples.Tensor) string {
	if len(output.Classes) == 0 {
		return ""
	}
	return "\nIts last axis is for the classes " + shortList(output.Classes, commentText) + ", in that order."
}

// shortList breaks its lines, and leaves the rest of a long list to the program's description.
func shortList[T any](items []T, show func(T) string) string {
	const most, perLine = 64, 8
	var lines []string
	for line := range slices.Chunk(items[:min(len(items), most)], perLine) {
		texts := make([]string, len(line))
		for i, item := range line {
			texts[i] = show(item)
		}
		lines = append(lines, strings.Join(texts, ", "))
	}
	if len(items) > most {
		lines = append(lines, fmt.Sprintf("and %d more, which %s lists", len(items)-most, specDir))
	}
	return strings.Join(lines, ",\n")
}
