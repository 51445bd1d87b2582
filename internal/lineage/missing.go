package lineage

import (
	"math"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
)

// Place is an element of an input.
type Place struct{ Input, Element int }

// Spoiling returns the elements of the inputs whose NaN the model gives no meaning: it would reach an output, or be
// computed with, before anything fills it in, tests for it, or sends it down a default branch. It would also
// spoil the values that were taken for numbers when the model was read, which may have left the program since.
func (l *Lineage) Spoiling(takenForNumbers []*tensor.Value) map[Place]bool {
	s := spoiler{l, map[*tensor.Value][]bool{}, map[Place]bool{}, l.Cases(1, func(*Root, int) float64 { return math.NaN() })}
	ends := slices.Clone(takenForNumbers)
	for _, output := range l.program.Outputs {
		ends = append(ends, output.Value)
	}
	for _, v := range ends {
		s.visit(v)
	}
	s.spoilAll(ends...)
	return s.spoiling
}

type spoiler struct {
	*Lineage
	// gaps marks the elements that mean nothing yet if their roots are NaN. They need not be NaN themselves.
	gaps     map[*tensor.Value][]bool
	spoiling map[Place]bool
	missing  *Cases
}

func (s spoiler) visit(v *tensor.Value) {
	if _, visited := s.gaps[v]; visited {
		return
	}
	s.gaps[v] = nil
	for _, arg := range v.Args {
		s.visit(arg)
	}
	if op, ok := v.Op.(*tensor.Input); ok {
		if s.IsPublic(v) && !op.Integer {
			s.gaps[v] = slices.Repeat([]bool{true}, v.Shape.Size())
		}
		return
	}
	if !slices.ContainsFunc(v.Args, func(arg *tensor.Value) bool { return s.gaps[arg] != nil }) {
		return
	}
	if op, ok := v.Op.(*tensor.Leaves); ok {
		needed := gathering(&tensor.Gather{Index: op.Needed}, v.Args)
		for e := range op.Needed {
			for arg, element := range needed(e) {
				s.spoil(v.Args[arg], element)
			}
		}
		return
	}
	roots, reads := s.follow(v), readsOf(v)
	recode, isRecode := v.Op.(*tensor.Recode)
	if roots == nil || reads == nil || isRecode && (len(recode.Keys) == 0 || !math.IsNaN(recode.Keys[0])) {
		s.spoilAll(v.Args...)
		return
	}
	gaps := make([]bool, len(roots))
	for e, root := range roots {
		for arg, element := range reads(e) {
			from := v.Args[arg]
			switch {
			case s.gaps[from] == nil || !s.gaps[from][element] || s.absorbs(v, e, arg, element):
			case root == s.rootOf(from, element):
				gaps[e] = true
			default:
				s.spoil(from, element)
			}
		}
	}
	if slices.Contains(gaps, true) {
		s.gaps[v] = gaps
	}
}

// absorbs reports whether the model decides element e of v, although an element of an argument has a gap.
func (s spoiler) absorbs(v *tensor.Value, e, arg, element int) bool {
	switch Function(v) {
	case "isnan":
		return true
	case "fill":
		// A comparison on the way has made a number of the gap, and only a table knows which.
		return arg == 0 && (math.IsNaN(s.missing.Of(v.Args[0])[element]) || s.IsFinite(v))
	case "gate":
		condition := v.Args[0]
		at := broadcast(e, v.Shape, condition.Shape)
		return arg == 1 && s.rootOf(v, e) == s.rootOf(v.Args[1], element) && s.missing.Of(condition)[at] == 0
	}
	return Is[*tensor.Recode](v)
}

func (s spoiler) spoil(v *tensor.Value, e int) {
	if s.gaps[v] != nil && s.gaps[v][e] {
		for _, t := range s.rootOf(v, e).Formula {
			if isInput(t) {
				s.spoiling[Place{t.Input, t.Element}] = true
			}
		}
	}
}

func (s spoiler) spoilAll(values ...*tensor.Value) {
	for _, v := range values {
		for e := range s.gaps[v] {
			s.spoil(v, e)
		}
	}
}

// MayMiss reports whether a root can be NaN.
func (l *Lineage) MayMiss(r *Root) bool {
	if r == nil || r.Formula == nil {
		return false
	}
	first := r.Formula[0]
	return r.Formula[len(r.Formula)-1].Op == "blank" ||
		len(r.Formula) == 1 && l.program.Inputs()[first.Input].Op.(*tensor.Input).Admits.Rule(first.Element).Missing
}
