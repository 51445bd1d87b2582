package tensor

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/hecc/hecc/runtime/coding"
)

// Recode replaces each element that is one of Keys by that key's entry in Values. Keys are in increasing order,
// after any NaN. Another number becomes Default, unless the model fails on it, which Strict says. That gives NaN,
// as a NaN does that is no key.
type Recode struct {
	Keys, Values []float64
	Default      float64
	Strict       bool
}

// OneHot adds a last axis of Depth elements, of which the one at each index is 1. A negative index counts from
// the end, and one outside the axis makes all 0.
type OneHot struct{ Depth int }

// Code is a tensor that the client makes from the model's inputs, which are its arguments, and encrypts.
// It is NaN for a sample that the client would refuse.
type Code struct {
	Name   string
	Recipe *coding.Recipe
}

func (*Recode) isOp() {}
func (*OneHot) isOp() {}
func (*Code) isOp()   {}

func (op *Recode) check(*Value) error {
	if len(op.Keys) != len(op.Values) || !slices.IsSortedFunc(op.Keys, cmp.Compare) {
		return errors.New("it needs keys in order, and a value for each")
	}
	return nil
}

func (op *Recode) at(x float64) float64 {
	place, found := slices.BinarySearch(op.Keys, x)
	// A fraction that was read from text is seldom the float32 that the model holds.
	if single := float64(float32(x)); !found && single != math.Trunc(single) {
		place, found = slices.BinarySearch(op.Keys, single)
	}
	switch {
	case found:
		return op.Values[place]
	case op.Strict || math.IsNaN(x):
		return math.NaN()
	}
	return op.Default
}

func (op *OneHot) infer(args []Shape) (Shape, error) {
	if op.Depth < 1 {
		return nil, fmt.Errorf("the depth is %d", op.Depth)
	}
	return append(slices.Clone(args[0]), op.Depth), nil
}

func (op *OneHot) eval(out batch, args []batch) {
	in, depth := args[0], float64(op.Depth)
	for i, index := range in.data {
		first, sample := i/in.samples*op.Depth, i%in.samples
		if index >= -depth && index < depth {
			out.at(first + (int(index)+op.Depth)%op.Depth)[sample] = 1
		} else if math.IsNaN(index) {
			for k := range op.Depth {
				out.at(first + k)[sample] = index
			}
		}
	}
}

func (op *Code) check(v *Value) error {
	sizes := make([]int, len(v.Args))
	for i, arg := range v.Args {
		sizes[i] = arg.Shape.Size()
	}
	if op.Recipe == nil {
		return errors.New("it has no recipe")
	}
	return op.Recipe.Verify(v.Shape.Size(), sizes)
}

func (op *Code) eval(out batch, in []batch) {
	sample, made := make([][]float64, len(in)), make([]float64, out.shape.Size())
	for s := range out.samples {
		for i, input := range in {
			sample[i] = sample[i][:0]
			for e := range input.shape.Size() {
				sample[i] = append(sample[i], input.at(e)[s])
			}
		}
		if clear(made); op.Recipe.Make(made, sample) != nil {
			fill(made, math.NaN())
		}
		for e, x := range made {
			out.at(e)[s] = x
		}
	}
}

// The binary functions for missing values. Both give their first argument, but blank makes it NaN where it
// is the second, and fillIn gives the second where it is NaN.

func blank(x, mark float64) float64 {
	if _, isMark := (coding.Set{{First: mark, Count: 1}}).Place(x); isMark {
		return math.NaN()
	}
	return x
}

func fillIn(x, filler float64) float64 {
	if math.IsNaN(x) {
		return filler
	}
	return x
}
