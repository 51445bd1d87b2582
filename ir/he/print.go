package he

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"reflect"
	"strconv"
	"strings"

	"github.com/hecc/hecc/ir/internal/text"
	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/stencil"
)

// style needs no change for a new field. A new enumeration prints as numbers until it is named here.
var style = func() text.Style {
	style := text.NewStyle()
	text.Name(style, map[runtime.KeyKind]string{
		runtime.Relinearization: "relinearization", runtime.Rotation: "rotation",
		runtime.Conjugation: "conjugation", runtime.ToSparse: "tosparse", runtime.FromSparse: "fromsparse",
	})
	text.Name(style, map[runtime.StepKind]string{
		runtime.Sigmoid: "sigmoid", runtime.Softmax: "softmax", runtime.LogSoftmax: "logsoftmax",
		runtime.ArgMax: "argmax", runtime.Normalize: "normalize", runtime.Lookup: "lookup",
		runtime.Vote: "vote", runtime.Rank: "rank", runtime.Couple: "couple", runtime.Clip: "clip",
		runtime.Positive: "positive", runtime.Top: "top", runtime.TopPlaces: "topplaces",
	})
	text.Define(style, printRun, parseRun)
	text.Summarize(style, summarizeRuns)
	text.SummarizeRecipes(style)
	text.Summarize(style, summarizeDiagonals)
	text.Summarize(style, func(m *stencil.Matrix) string { return fmt.Sprintf("stencil of %d weights", len(m.Weights)) })
	text.Summarize(style, func(vectors []runtime.Vector) string {
		numbers := 0
		for _, vector := range vectors {
			numbers += vector.Len()
		}
		if numbers <= text.Small {
			return ""
		}
		return fmt.Sprintf("%d numbers", numbers)
	})
	return style
}()

// summarized marks an operation that was parsed from a line with a summary. It cannot be evaluated.
// The first value also answers for the summaries in the Spec.
type summarized struct {
	Op
	text.Summaries
}

// Print writes the program as text that Parse reads. Without weights, large data is summarized, and
// ranges and gains are rounded to four digits.
func (p *Program) Print(w io.Writer, weights bool) error {
	printer, err := text.NewPrinter(w, style, weights, p.Values, func(v *Value) any { return v.Op })
	if err != nil {
		return err
	}
	for _, field := range text.FieldsOf(&p.Spec) {
		if keyword, each := specKeyword(field); each {
			for i := range field.Value.Len() {
				printer.Line(keyword, field.Value.Index(i))
			}
		} else if !field.Value.IsZero() {
			printer.Line(keyword, field.Value)
		}
	}
	numbers, scales := text.Number(p.Values), logScales(p.Spec.Parameters)
	for _, v := range p.Values {
		word, opFields := describe(v.Op)
		numbers.Definition(printer, v, word, v.Args)
		if v.Level != Unplaced {
			printer.Printf(" level=%d", v.Level)
		}
		if v.Level >= 0 && v.Level < len(scales) {
			printer.Printf(" scale=2^%.2f", scales[v.Level])
		}
		shown := *v
		if !weights {
			shown.Range, shown.Gain = fourDigits(v.Range), fourDigits(v.Gain)
		}
		printer.Fields(append(shown.fields(), opFields...)...)
		printer.Origin(v.Origin)
	}
	if len(p.Results) > 0 {
		printer.Printf("return ")
		numbers.List(printer, p.Results...)
		printer.Printf("\n")
	}
	return printer.Flush()
}

// specKeyword returns the word that starts the lines of a field of the Spec, and whether each of its
// elements has a line.
func specKeyword(field text.Field) (keyword string, each bool) {
	if t := field.Value.Type(); t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Struct {
		return strings.TrimSuffix(field.Name, "s"), true
	}
	return field.Name, false
}

// describe returns an operation's word and its fields.
func describe(op Op) (string, []text.Field) {
	if wrapper, ok := op.(*summarized); ok {
		return describe(wrapper.Op)
	}
	if word := opWords.Of(op); word != "" {
		return word, text.FieldsOf(op)
	}
	return "unknown", nil
}

func (v *Value) fields() []text.Field { return text.FieldsOf(v, "Op", "Args", "Level", "Origin") }

// logScales returns the base-2 logarithm of each level's scale, or nothing until those are known.
func logScales(p runtime.ParametersLiteral) []float64 {
	if len(p.Q) == 0 || !(p.Scale > 0) {
		return nil
	}
	scales := []float64{math.Log2(p.Scale)}
	for below, prime := range p.Q[1:] {
		scales = append(scales, (scales[below]+math.Log2(float64(prime)))/2)
	}
	return scales
}

func fourDigits(x float64) float64 {
	if rounded, err := strconv.ParseFloat(strconv.FormatFloat(x, 'g', 4, 64), 64); err == nil {
		return rounded
	}
	return x
}

func printRun(p *text.Printer, run runtime.Run) {
	if p.Printf("%d:%d@%d", run.Element, run.Element+run.Length, run.Slot); run.Stride != 1 {
		p.Printf("*%d", run.Stride)
	}
	if run.Skip != 0 {
		p.Printf("/%d", run.Skip+1)
	}
}

func summarizeRuns(runs []runtime.Run) string {
	const numbersInRun = 4
	if len(runs)*numbersInRun <= text.Small {
		return ""
	}
	slots := 0
	for _, run := range runs {
		slots += run.Length
	}
	return fmt.Sprintf("%d runs in %d slots", len(runs), slots)
}

// summarizeDiagonals counts the steps that cost a rotation: baby steps of each ciphertext that is
// read, and giant steps of each that is written.
func summarizeDiagonals(diagonals []runtime.Diagonal) string {
	numbers, babies, giants := 0, map[[2]int]bool{}, map[[2]int]bool{}
	for _, d := range diagonals {
		// A diagonal without values is a recipe, and the map is then not small.
		numbers += cmp.Or(d.Values.Len(), text.Small+1)
		if d.Baby != 0 {
			babies[[2]int{d.In, d.Baby}] = true
		}
		if d.Giant != 0 {
			giants[[2]int{d.Out, d.Giant}] = true
		}
	}
	if numbers <= text.Small {
		return ""
	}
	return fmt.Sprintf("%d diagonals, %d baby and %d giant steps", len(diagonals), len(babies), len(giants))
}
