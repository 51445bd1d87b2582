package tensor

import (
	"fmt"
	"io"
	"reflect"
	"slices"

	"github.com/hecc/hecc/ir/internal/text"
)

var style = func() text.Style {
	style := text.NewStyle()
	text.Define(style, func(p *text.Printer, e *Expr) { p.Printf("{%v}", e) }, parseFormula)
	text.Define(style, printSparse, parseSparse)
	text.Summarize(style, func(m *Sparse) string {
		if m.Stencil != nil {
			return fmt.Sprintf("%dx%d, stencil of %d weights", m.Rows(), m.Columns, len(m.Stencil.Weights))
		}
		if max(m.Rows(), len(m.Column)) <= text.Small {
			return ""
		}
		return fmt.Sprintf("%dx%d, %d entries", m.Rows(), m.Columns, len(m.Column))
	})
	text.Summarize(style, func(paths []Path) string {
		if len(paths) <= text.Small {
			return ""
		}
		return fmt.Sprintf("%d paths", len(paths))
	})
	text.SummarizeRecipes(style)
	text.Summarize(style, func(r *Range) string {
		if min(len(r.Lo), len(r.Hi)) <= text.Small {
			return ""
		}
		return fmt.Sprintf("%.4g to %.4g", slices.Min(r.Lo), slices.Max(r.Hi))
	})
	return style
}()

// summarized marks an operation that was parsed from a line with a summary. It cannot be evaluated.
type summarized struct {
	Op
	text.Summaries
}

// Print writes the program as text that Parse reads. Without weights, large data is summarized.
func (p *Program) Print(w io.Writer, weights bool) error {
	printer, err := text.NewPrinter(w, style, weights, p.Values, func(v *Value) any { return v.Op })
	if err != nil {
		return err
	}
	numbers := text.Number(p.Values)
	for _, v := range p.Values {
		word, fields := describe(v.Op)
		numbers.Definition(printer, v, word, v.Args)
		printer.Printf(" : %v", v.Shape)
		printer.Fields(append(fields, v.fields()...)...)
		printer.Origin(v.Origin)
	}
	for _, out := range p.Outputs {
		printer.Printf("output ")
		numbers.List(printer, out.Value)
		printer.Fields(text.FieldsOf(&out, "Value")...)
		printer.Printf("\n")
	}
	return printer.Flush()
}

// describe returns an operation's word and its fields.
func describe(op Op) (string, []text.Field) {
	switch op := op.(type) {
	case nil:
		return "nil", nil
	case *summarized:
		return describe(op.Op)
	case *Unary:
		return op.Name, nil
	case *Binary:
		return op.Name, nil
	}
	return opWords.Of(op), text.FieldsOf(op)
}

func (v *Value) fields() []text.Field { return text.FieldsOf(v, "Op", "Args", "Shape", "Origin") }

func printSparse(p *text.Printer, m *Sparse) {
	if m.Stencil != nil {
		p.Printf("stencil")
		p.Value(reflect.ValueOf(m.Stencil))
		return
	}
	p.List("{", "}", m.Rows(), func(row int) {
		columns, weights := m.Row(row)
		p.List("[", "]", len(columns), func(i int) { p.Printf("%d:%v", columns[i], weights[i]) })
	})
}
