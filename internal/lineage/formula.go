package lineage

import (
	"math"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/runtime/coding"
)

const mostTerms = 64

// formulas says how the client could compute each element of a value. It does only what an index takes: arithmetic
// on whole numbers. A fraction or a comparison might be a weight or a threshold.
type formulas struct {
	terms   [][]coding.Term
	isWhole bool
}

var (
	roundings  = []string{"trunc", "floor", "ceil", "round"}
	arithmetic = []string{"neg", "abs", "relu", "add", "sub", "mul", "div", "min", "max", "mod", "fmod"}
)

func isInput(t coding.Term) bool { return t.Op == "input" }

func isColumn(formula []coding.Term) bool {
	return isInput(formula[0]) && (len(formula) == 1 || len(formula) == 2 && formula[1].Op == "trunc")
}

// IsPublic reports whether the client can compute a value.
func (l *Lineage) IsPublic(v *tensor.Value) bool { return l.formulasOf(v) != nil }

func (l *Lineage) formulasOf(v *tensor.Value) *formulas {
	f, known := l.formulas[v]
	if !known {
		if v.Shape.Size() <= mostElements {
			f = l.deriveFormulas(v)
		}
		l.formulas[v] = f
	}
	return f
}

func (l *Lineage) deriveFormulas(v *tensor.Value) *formulas {
	f, function := &formulas{make([][]coding.Term, v.Shape.Size()), true}, Function(v)
	switch op := v.Op.(type) {
	case *tensor.Input:
		input := slices.Index(l.program.Inputs(), v)
		for e := range f.terms {
			f.terms[e] = []coding.Term{{Op: "input", Input: input, Element: e}}
		}
		f.isWhole = op.Integer
		return f
	case *tensor.Const:
		for e, x := range op.Data {
			f.terms[e], f.isWhole = []coding.Term{{Op: "const", Value: x}}, f.isWhole && x == math.Trunc(x) && !math.IsInf(x, 0)
		}
		return f
	case *tensor.Reduce:
		function = op.Name
	case *tensor.Reshape, *tensor.Gather, *tensor.Unary, *tensor.Binary:
	default:
		return nil
	}
	isArithmetic := slices.Contains(arithmetic, function)
	if function != "" && function != "blank" && !isArithmetic && !slices.Contains(roundings, function) {
		return nil
	}
	args := make([]*formulas, len(v.Args))
	for i, arg := range v.Args {
		// A constant that is only moved is an element like any other, and may be a weight.
		if args[i] = l.formulasOf(arg); args[i] == nil || !args[i].isWhole && (isArithmetic || function == "" && Is[*tensor.Const](arg)) {
			return nil
		}
		f.isWhole = f.isWhole && args[i].isWhole
	}
	f.isWhole = f.isWhole && function != "div" && function != "blank" || slices.Contains(roundings, function)
	reads := readsOf(v)
	for e := range f.terms {
		var terms []coding.Term
		for arg, element := range reads(e) {
			applies := terms != nil || Is[*tensor.Unary](v)
			if terms = append(terms, args[arg].terms[element]...); applies {
				terms = append(terms, coding.Term{Op: function})
			}
			if len(terms) > mostTerms {
				return nil
			}
		}
		if f.terms[e] = slices.Clip(terms); terms == nil {
			f.terms[e] = []coding.Term{{Op: "const"}}
		}
	}
	return f
}
