// Package lineage finds the values of a program whose elements each follow from one thing alone: a column of a
// table, the leaf that a tree reaches, or a label. Where that thing has few classes, the value is a table of them,
// whatever operations spell it.
package lineage

import (
	"fmt"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/runtime/coding"
)

// mostElements bounds an input whose elements are followed. Larger ones are images or signals.
const mostElements = 1 << 14

// mostReads bounds the work of following the elements of one value.
const mostReads = 1 << 24

// Root is what an element follows from.
type Root struct {
	// Formula is set for a number that the client can compute without any weight.
	Formula []coding.Term
	// Otherwise the root is one of Count leaves of Value from First on, or element First of Value, a label
	// with Count choices.
	Value        *tensor.Value
	First, Count int
}

// mixed is the root of an element that follows from several.
var mixed = &Root{}

// IsLabel reports whether the root is a choice among values that follow from several others.
func (r *Root) IsLabel() bool { return r != nil && r.Value != nil && !Is[*tensor.Leaves](r.Value) }

// Lineage follows the values of a program as it is asked to. The program may grow meanwhile.
type Lineage struct {
	program  *tensor.Program
	roots    map[*tensor.Value][]*Root
	formulas map[*tensor.Value]*formulas
	named    map[string]*Root
	finite   map[*tensor.Value]bool
	// seeksLabels makes a label of every choice that follows from no other label.
	seeksLabels bool
}

// New returns the lineage of a program.
func New(p *tensor.Program) *Lineage {
	return &Lineage{p, map[*tensor.Value][]*Root{}, map[*tensor.Value]*formulas{}, map[string]*Root{}, map[*tensor.Value]bool{}, false}
}

// OfLabels is New for the end of a model, where a choice is a label even if it follows from one column.
func OfLabels(p *tensor.Program) *Lineage {
	l := New(p)
	l.seeksLabels = true
	return l
}

// Is reports whether a value is made by an operation of some type.
func Is[Op tensor.Op](v *tensor.Value) bool {
	_, ok := v.Op.(Op)
	return ok
}

func constant(v *tensor.Value) []float64 {
	if op, ok := v.Op.(*tensor.Const); ok {
		return op.Data
	}
	return nil
}

// Function returns the name of a Unary or Binary operation, or "".
func Function(v *tensor.Value) string {
	switch op := v.Op.(type) {
	case *tensor.Unary:
		return op.Name
	case *tensor.Binary:
		return op.Name
	}
	return ""
}

// Roots returns that of each element, which is nil for a constant one. It returns nil if any has several.
func (l *Lineage) Roots(v *tensor.Value) []*Root {
	if roots := l.follow(v); !slices.Contains(roots, mixed) {
		return roots
	}
	return nil
}

// FollowsInputs reports whether each element follows from at most one number that the client has.
func (l *Lineage) FollowsInputs(v *tensor.Value) bool {
	roots := l.Roots(v)
	return roots != nil && !slices.ContainsFunc(roots, func(r *Root) bool { return r != nil && r.Formula == nil })
}

// rootOf returns that of one element of a value that is no constant.
func (l *Lineage) rootOf(v *tensor.Value, e int) *Root {
	if roots := l.follow(v); roots != nil {
		return roots[e]
	}
	return mixed
}

// follow returns nil for a value whose elements are all mixed.
func (l *Lineage) follow(v *tensor.Value) []*Root {
	roots, known := l.roots[v]
	if !known {
		if roots = l.derive(v); !slices.ContainsFunc(roots, func(r *Root) bool { return r != mixed }) {
			roots = nil
		}
		l.roots[v] = roots
	}
	return roots
}

func (l *Lineage) derive(v *tensor.Value) []*Root {
	size := v.Shape.Size()
	if size*max(v.Traits().Terms, 1) > mostReads {
		return nil
	}
	if Is[*tensor.Const](v) {
		return make([]*Root, size)
	}
	if f := l.formulasOf(v); f != nil {
		return l.rootsOfFormulas(f.terms)
	}
	if op, ok := v.Op.(*tensor.Leaves); ok {
		var roots []*Root
		for _, count := range op.Trees {
			roots = append(roots, slices.Repeat([]*Root{{Value: v, First: len(roots), Count: int(count)}}, int(count))...)
		}
		return roots
	}
	roots := l.inherited(v)
	isNew := func(r *Root) bool { return r == mixed || l.seeksLabels && r != nil && !r.IsLabel() }
	if count := choices(v); count > 0 && (roots == nil || slices.ContainsFunc(roots, isNew)) {
		roots = make([]*Root, size)
		for e := range roots {
			roots[e] = &Root{Value: v, First: e, Count: count}
		}
	}
	return roots
}

func (l *Lineage) inherited(v *tensor.Value) []*Root {
	reads, from := readsOf(v), make([][]*Root, len(v.Args))
	isFollowed := false
	for i, arg := range v.Args {
		if reads != nil && !Is[*tensor.Const](arg) {
			from[i] = l.follow(arg)
			isFollowed = isFollowed || from[i] != nil
		}
	}
	if !isFollowed {
		return nil
	}
	roots := make([]*Root, v.Shape.Size())
	for e := range roots {
		for arg, element := range reads(e) {
			root := mixed
			if Is[*tensor.Const](v.Args[arg]) {
				continue
			} else if from[arg] != nil {
				root = from[arg][element]
			}
			if roots[e] == nil {
				roots[e] = root
			} else if root != nil && root != roots[e] {
				roots[e] = mixed
			}
			if roots[e] == mixed {
				break
			}
		}
	}
	return roots
}

func (l *Lineage) rootsOfFormulas(list [][]coding.Term) []*Root {
	roots := make([]*Root, len(list))
	for e, formula := range list {
		if slices.ContainsFunc(formula, isInput) {
			name := fmt.Sprint(formula)
			if l.named[name] == nil {
				l.named[name] = &Root{Formula: formula}
			}
			roots[e] = l.named[name]
		}
	}
	return roots
}

// choices returns how many values an element can take, if the operation decides among them, and else 0.
func choices(v *tensor.Value) int {
	switch op := v.Op.(type) {
	case *tensor.ArgMax:
		return v.Args[0].Shape[op.Axis]
	case *tensor.Top:
		if op.Places {
			return v.Args[0].Shape[op.Axis]
		}
	case *tensor.Binary:
		if op.Name == "less" || op.Name == "lessequal" {
			return 2
		}
	}
	return 0
}

// LooksUp reports whether an operation finds its argument among categories or rows.
func LooksUp(v *tensor.Value) bool {
	return Is[*tensor.Recode](v) || Is[*tensor.Embed](v) || Is[*tensor.OneHot](v)
}

// Tested returns the argument that an operation looks up among categories or rows, or nil if it does not. A test
// for equality counts only on an input itself: a formula before it might hold weights.
func (l *Lineage) Tested(v *tensor.Value) *tensor.Value {
	if LooksUp(v) {
		return v.Args[0]
	}
	if Function(v) == "equal" {
		for side, arg := range v.Args {
			if constant(v.Args[1-side]) != nil && l.IsColumns(arg) {
				return arg
			}
		}
	}
	return nil
}

// IsColumns reports whether a value holds elements of the inputs, at most rounded.
func (l *Lineage) IsColumns(v *tensor.Value) bool {
	f := l.formulasOf(v)
	return f != nil && !slices.ContainsFunc(f.terms, func(formula []coding.Term) bool { return !isColumn(formula) })
}

// IsFinite reports whether each element is a function of the class of one root, other than a label.
func (l *Lineage) IsFinite(v *tensor.Value) bool {
	finite, known := l.finite[v]
	if !known {
		finite = l.deriveFinite(v)
		l.finite[v] = finite
	}
	return finite
}

func (l *Lineage) deriveFinite(v *tensor.Value) bool {
	if roots := l.Roots(v); roots == nil || slices.ContainsFunc(roots, (*Root).IsLabel) {
		return false
	}
	if arg := l.Tested(v); Is[*tensor.Leaves](v) || arg != nil && l.FollowsInputs(arg) {
		return true
	}
	varying := slices.DeleteFunc(slices.Clone(v.Args), Is[*tensor.Const])
	return len(varying) > 0 && !slices.ContainsFunc(varying, func(arg *tensor.Value) bool { return !l.IsFinite(arg) })
}
