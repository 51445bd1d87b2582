package tensor

import (
	"strconv"
	"strings"

	"github.com/hecc/hecc/ir/internal/text"
)

// Parse reads a program as Print writes it. It checks only the syntax, and Verify the rest. A text
// with summaries gives a program that prints as that text, but does not verify.
func Parse(source string) (*Program, error) {
	s := text.NewScanner(source, style)
	p, scope := &Program{}, text.Scope[Value]{}
	for s.NextLine() {
		before := len(s.Summaries)
		var v *Value
		switch {
		case s.AcceptWord("output"):
			out := Output{Value: scope.Use(s)}
			s.Fields(text.FieldsOf(&out, "Value")...)
			p.Outputs, v = append(p.Outputs, out), out.Value
		case s.Sees("%"):
			v = parseValue(s, scope)
			p.Values = append(p.Values, v)
		default:
			s.Expected(`a value or "output"`)
		}
		if len(s.Summaries) > before {
			v.Op = &summarized{v.Op, s.Summaries}
		}
	}
	if err := s.Err(); err != nil {
		return nil, err
	}
	return p, nil
}

func parseValue(s *text.Scanner, scope text.Scope[Value]) *Value {
	v := &Value{}
	word, args := scope.Definition(s, v)
	switch op, known := opWords.New(word); {
	case known:
		v.Op = op
	case unary(word) != nil:
		v.Op = &Unary{Name: word}
	case binary(word) != nil:
		v.Op = &Binary{Name: word}
	default:
		s.Fail("unknown operation %q", word)
	}
	s.Expect(":")
	v.Args, v.Shape = args, parseShape(s)
	_, fields := describe(v.Op)
	s.Fields(append(fields, v.fields()...)...)
	v.Origin = s.Origin()
	if affine, ok := v.Op.(*Affine); ok && s.Err() == nil {
		for k, term := range affine.Terms {
			if term != nil && k < len(args) {
				term.Columns = args[k].Shape.Size()
			}
		}
	}
	return v
}

func parseShape(s *text.Scanner) Shape {
	word := s.Word("a shape")
	if word == "scalar" {
		return nil
	}
	var shape Shape
	for size := range strings.SplitSeq(word, "x") {
		n, err := strconv.Atoi(size)
		if err != nil {
			s.Fail(`%.24q is no shape, such as 1x3 or "scalar"`, word)
		}
		shape = append(shape, n)
	}
	return shape
}

// parseSparse leaves Columns unset: it is the size of the matrix's argument.
func parseSparse(s *text.Scanner) *Sparse {
	if s.AcceptWord("stencil") {
		m := &Sparse{}
		s.Value(text.FieldAt("stencil", &m.Stencil).Value)
		return m
	}
	m := &Sparse{Start: []int{0}}
	for s.Expect("{"); s.Until("}"); m.Start = append(m.Start, len(m.Column)) {
		for s.Expect("["); s.Until("]"); {
			m.Column = append(m.Column, int32(s.SizedInt(32)))
			s.Expect(":")
			m.Weight = append(m.Weight, s.Float())
		}
	}
	return m
}

// deepestFormula bounds the parser's recursion. Print nests far less.
const deepestFormula = 1000

type formulaParser struct {
	*text.Scanner
	expr Expr
	// named holds the terms that are written once and used many times: x, numbers and definitions.
	named map[string]int
	depth int
}

func parseFormula(s *text.Scanner) *Expr {
	f := formulaParser{Scanner: s, named: map[string]int{}}
	s.Expect("{")
	for name, ok := s.AcceptAssignment(); ok; name, ok = s.AcceptAssignment() {
		if _, taken := f.named[name]; taken || name == "x" {
			s.Fail("%s is defined twice", name)
		}
		f.named[name] = f.binary(sumLevel)
		s.Expect(";")
	}
	result := f.binary(sumLevel)
	if s.Expect("}"); s.Err() != nil {
		return nil
	}
	return &Expr{Terms: f.expr.Terms[:result+1]}
}

func (f *formulaParser) add(term Term) int {
	f.expr.Terms = append(f.expr.Terms, term)
	return len(f.expr.Terms) - 1
}

func (f *formulaParser) leaf(key string, term Term) int {
	if _, known := f.named[key]; !known {
		f.named[key] = f.add(term)
	}
	return f.named[key]
}

// binary reads operands that are joined by the operators of a level.
func (f *formulaParser) binary(level int) int {
	if level == atomLevel {
		return f.atom()
	}
	left := f.binary(level + 1)
	for name := f.operator(level); name != ""; name = f.operator(level) {
		left = f.add(Term{Name: name, Args: []int{left, f.binary(level + 1)}})
	}
	return left
}

func (f *formulaParser) operator(level int) string {
	for name, operator := range infixOperators {
		if operator.level == level && f.Accept(operator.symbol) {
			return name
		}
	}
	return ""
}

func (f *formulaParser) atom() int {
	f.depth++
	defer func() { f.depth-- }()
	switch {
	case f.depth > deepestFormula:
		f.Fail("the formula is nested more than %d deep", deepestFormula)
		return 0
	case f.SeesFloat():
		value := f.Float()
		return f.leaf("#"+strconv.FormatFloat(value, 'g', -1, 64), Term{Name: "const", Value: value})
	case f.AcceptWord("x"):
		return f.leaf("x", Term{Name: "x"})
	case f.Accept("("):
		inner := f.binary(sumLevel)
		f.Expect(")")
		return inner
	}
	name := f.Word("a number, a name or a function")
	if term, ok := f.named[name]; ok {
		return term
	}
	if unary(name) == nil && binary(name) == nil {
		f.Fail("unknown name %q in a formula", name)
		return 0
	}
	f.Expect("(")
	args := []int{f.binary(sumLevel)}
	if binary(name) != nil {
		f.Expect(",")
		args = append(args, f.binary(sumLevel))
	}
	f.Expect(")")
	return f.add(Term{Name: name, Args: args})
}
