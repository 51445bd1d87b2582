package simplify

import (
	"math"

	"github.com/hecc/hecc/ir/tensor"
)

// A term is a function of one variable. The nil term is the variable, and equal terms are one.
type term struct {
	termKey
	depth int
	// If affine, the term is slope·x + offset.
	affine        bool
	slope, offset float64
	flattened     *tensor.Expr
}

type termKey struct {
	name  string
	arity int
	args  [2]*term
	value float64
}

var variable = &term{termKey: termKey{name: "x"}, affine: true, slope: 1}

func (t *term) orVariable() *term {
	if t == nil {
		return variable
	}
	return t
}

func (t *term) isAffine() bool { return t.orVariable().affine }

func (t *term) isNumber() bool { return t != nil && t.name == "const" }

func (t *term) is(c float64) bool { return t.isNumber() && t.value == c }

// terms holds every term that has been made.
type terms map[termKey]*term

func (ts terms) number(c float64) *term { return ts.intern(termKey{name: "const", value: c}) }

func (ts terms) unary(name string, a *term) *term {
	return ts.intern(termKey{name: name, arity: 1, args: [2]*term{a}})
}

func (ts terms) binary(name string, a, b *term) *term {
	if neutral, ok := rightNeutral[name]; ok && b.is(neutral) {
		return a
	}
	if commutes[name] {
		if neutral, ok := rightNeutral[name]; ok && a.is(neutral) {
			return b
		}
		if swapped, ok := ts[termKey{name: name, arity: 2, args: [2]*term{b, a}}]; ok {
			return swapped
		}
	}
	if name == "pow" && b.is(2) {
		return ts.binary("mul", a, a)
	}
	return ts.intern(termKey{name: name, arity: 2, args: [2]*term{a, b}})
}

var (
	commutes = map[string]bool{"add": true, "mul": true, "max": true, "min": true, "equal": true}
	// rightNeutral holds the right operand with which a function changes nothing.
	rightNeutral = map[string]float64{"add": 0, "sub": 0, "mul": 1, "div": 1, "pow": 1, "max": math.Inf(-1), "min": math.Inf(1)}
)

func (ts terms) intern(key termKey) *term {
	if t, ok := ts[key]; ok {
		return t
	}
	t := &term{termKey: key}
	a, b := key.args[0].orVariable(), key.args[1].orVariable()
	t.depth = 1 + max(a.depth, b.depth)
	t.affine = a.affine && b.affine
	switch {
	case key.name == "const":
		t.offset = key.value
	case key.name == "neg":
		t.slope, t.offset = -a.slope, 0-a.offset
	case key.name == "add":
		t.slope, t.offset = a.slope+b.slope, a.offset+b.offset
	case key.name == "sub":
		t.slope, t.offset = a.slope-b.slope, a.offset-b.offset
	case key.name == "mul" && (a.isNumber() || b.isNumber()):
		t.slope, t.offset = a.slope*b.offset+a.offset*b.slope, a.offset*b.offset
	case key.name == "div" && b.isNumber():
		t.slope, t.offset = a.slope/b.value, a.offset/b.value
	default:
		t.affine = false
	}
	ts[key] = t
	return t
}

// compose returns the term that applies e to inner.
func (ts terms) compose(e *tensor.Expr, inner *term) *term {
	made := make([]*term, len(e.Terms))
	for i, t := range e.Terms {
		switch {
		case len(t.Args) == 2:
			made[i] = ts.binary(t.Name, made[t.Args[0]], made[t.Args[1]])
		case len(t.Args) == 1:
			made[i] = ts.unary(t.Name, made[t.Args[0]])
		case t.Name == "x":
			made[i] = inner
		default:
			made[i] = ts.number(t.Value)
		}
	}
	return made[len(made)-1]
}

// expr returns the term as an Expr, the same one each time.
func (t *term) expr() *tensor.Expr {
	if t.flattened == nil {
		t.flattened = &tensor.Expr{}
		t.appendTo(t.flattened, map[*term]int{})
	}
	return t.flattened
}

func (t *term) appendTo(e *tensor.Expr, places map[*term]int) int {
	if place, ok := places[t]; ok {
		return place
	}
	flat := tensor.Term{Name: t.name, Value: t.value}
	for _, arg := range t.args[:t.arity] {
		flat.Args = append(flat.Args, arg.orVariable().appendTo(e, places))
	}
	places[t] = len(e.Terms)
	e.Terms = append(e.Terms, flat)
	return places[t]
}
