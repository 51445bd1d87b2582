// Package like tells whether the clients of an earlier program can call a new one, and if not what has changed.
package like

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/assisted"
	"github.com/hecc/hecc/runtime/coding"
	"github.com/hecc/hecc/runtime/hint"
)

// Refuse says why the clients cannot be kept. Any remedies come before the last resort.
func Refuse(cause error, remedies ...string) error {
	err := fmt.Errorf("the existing clients cannot call this model: %w", cause)
	for _, remedy := range remedies {
		err = hint.Add(err, "%s", remedy)
	}
	return hint.Add(err, "compile without --like, and give clients the new program")
}

// Signature compares the inputs and outputs as users see them. Names that only the old program has do no harm.
func Signature(old, now assisted.Spec) error {
	if err := cmp.Or(sameNames("inputs", old.Inputs, now.Inputs), sameNames("outputs", old.Outputs, now.Outputs)); err != nil {
		return Refuse(err)
	}
	for i, t := range now.Inputs {
		if err := cmp.Or(sameTensor(old.Inputs[i], t), admitsAll(old.Inputs[i], t)); err != nil {
			return Refuse(fmt.Errorf("input %q %w", t.Name, err))
		}
	}
	for i, t := range now.Outputs {
		if err := sameTensor(old.Outputs[i], t); err != nil {
			return Refuse(fmt.Errorf("output %q %w", t.Name, err))
		}
	}
	return nil
}

// SignatureOf returns that of a program in fhe mode.
func SignatureOf(spec *runtime.Spec) (s assisted.Spec) {
	for _, in := range spec.Inputs {
		s.Inputs = append(s.Inputs, assisted.Tensor{Name: in.Name, Shape: in.Shape, Batched: in.Batched, Integer: in.Integer, Columns: in.Columns, Admits: in.Admits})
	}
	for _, out := range spec.Outputs {
		s.Outputs = append(s.Outputs, assisted.Tensor{Name: out.Name, Shape: out.Shape, Batched: out.Batched, Integer: out.Integer, Names: out.Names, Classes: out.Classes})
	}
	return s
}

func sameNames(what string, old, now []assisted.Tensor) error {
	names := func(tensors []assisted.Tensor) (names []string) {
		for _, t := range tensors {
			names = append(names, t.Name)
		}
		return names
	}
	if err := sameTexts(what, names(old), names(now)); err != nil {
		return fmt.Errorf("it %w", err)
	}
	return nil
}

func sameTensor(old, now assisted.Tensor) error {
	switch {
	case !slices.Equal(old.Shape, now.Shape):
		return fmt.Errorf("has the shape %v, and had %v", now.Shape, old.Shape)
	case old.Integer != now.Integer || old.Admits.IsText() != now.Admits.IsText():
		return fmt.Errorf("holds %s, and held %s", typeOf(now), typeOf(old))
	}
	ifBoth := func(what string, old, now []string) error {
		if len(old) == 0 || len(now) == 0 {
			return nil
		}
		return sameTexts(what, old, now)
	}
	return cmp.Or(sameTexts("labels", old.Names, now.Names), ifBoth("columns", old.Columns, now.Columns), ifBoth("classes", old.Classes, now.Classes))
}

func typeOf(t assisted.Tensor) string {
	if t.Admits.IsText() || len(t.Names) > 0 {
		return "text"
	} else if t.Integer {
		return "whole numbers"
	}
	return "floats"
}

// admitsAll checks that the new input means the same by all that the clients may send.
func admitsAll(old, now assisted.Tensor) error {
	if now.Admits.IsText() {
		if err := sameTexts("categories", old.Admits.Categories, now.Admits.Categories); err != nil {
			return err
		}
	}
	if now.Admits != nil && now.Admits.Single && (old.Admits == nil || !old.Admits.Single) {
		return errors.New("is now compared with constants, for which clients must round it to float32")
	}
	for e := range now.Size() {
		switch was, is := old.Admits.Rule(e), now.Admits.Rule(e); {
		case was.Missing && !is.Missing:
			return fmt.Errorf("no longer takes a missing value in element %d", e)
		case is.Only != nil && !holds(is.Only, was.Only):
			return fmt.Errorf("takes fewer values than it did in element %d", e)
		}
	}
	return nil
}

func holds(set, part coding.Set) bool {
	return part != nil && !slices.ContainsFunc(part, func(run coding.Run) bool {
		return !slices.ContainsFunc(set, func(whole coding.Run) bool {
			return whole.First <= run.First && run.First+float64(run.Count) <= whole.First+float64(whole.Count)
		})
	})
}

func sameTexts(what string, old, now []string) error {
	const mostListed = 5
	only := func(these, others []string) []string {
		others = slices.Sorted(slices.Values(others))
		these = slices.DeleteFunc(slices.Clone(these), func(text string) bool {
			_, found := slices.BinarySearch(others, text)
			return found
		})
		return these[:min(len(these), mostListed)]
	}
	switch gained, lost := only(now, old), only(old, now); {
	case slices.Equal(old, now):
		return nil
	case len(gained) > 0 && len(lost) > 0:
		return fmt.Errorf("has the new %s %.60q, and has lost %.60q", what, gained, lost)
	case len(gained) > 0:
		return fmt.Errorf("has the new %s %.60q", what, gained)
	case len(lost) > 0:
		return fmt.Errorf("has lost the %s %.60q", what, lost)
	}
	return fmt.Errorf("has its %s in another order", what)
}

// same is reflect.DeepEqual, but for lists that are empty in one and nil in the other, as files leave them.
func same(a, b any) bool {
	return reflect.DeepEqual(a, b) || fmt.Sprintf("%+v", a) == fmt.Sprintf("%+v", b)
}
