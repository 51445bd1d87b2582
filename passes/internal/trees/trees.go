// Package trees spells decision trees in linear maps, products and exact polynomials, on codes of the inputs.
//
// Each comparison has one slot, its cell. The client sends, for each hexadecimal digit of each feature, a table of
// which digits it exceeds. A cell looks its threshold's digits up in those tables, and products merge the answers
// from the most significant digit down. Cells are sorted by feature, so that a look-up takes 16 diagonals however
// many cells there are. A leaf is reached if the count of its wrong turns, which is linear in the cells, is zero.
//
// Which slots a map reads and writes never depends on a threshold, so neither do the client's keys.
package trees

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hecc/hecc/ir"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/runtime/coding"
	"github.com/hecc/hecc/runtime/hint"
)

// maxCells bounds the cells of all the trees that compare floats. Each takes about 20 kB here.
const maxCells = 1 << 18

// Result is a program in normal form, but for Chebyshev values, without any Leaves.
type Result struct {
	Program *tensor.Program
	// Ensembles holds the Leaves values that were replaced.
	Ensembles []*tensor.Value

	source   *tensor.Program
	existing []*coding.Recipe
	// least holds the lower bound of each new value. The upper bound is 1.
	least map[*tensor.Value]float64
}

// Run replaces the Leaves of a simplified program, which it leaves intact. So many samples share its ciphertexts.
// Digits are laid out as in the recipes of any existing clients.
func Run(ctx context.Context, p *tensor.Program, batch int, existing []*coding.Recipe) (*Result, error) {
	r := &Result{Program: p, source: p, existing: existing, least: map[*tensor.Value]float64{}}
	r.Ensembles = slices.DeleteFunc(slices.Clone(p.Values), func(v *tensor.Value) bool { _, ok := v.Op.(*tensor.Leaves); return !ok })
	if len(r.Ensembles) == 0 {
		return r, nil
	}
	r.Program = &tensor.Program{}
	copies := map[*tensor.Value]*tensor.Value{}
	for _, input := range p.Inputs() {
		copies[input] = r.Program.Add(input.Op, input.Shape, input.Origin)
	}
	// All the ensembles that compare one type share one circuit.
	for _, width := range []int{32, 64} {
		ensembles := slices.DeleteFunc(slices.Clone(r.Ensembles), func(v *tensor.Value) bool { return v.Op.(*tensor.Leaves).Width != width })
		if len(ensembles) == 0 {
			continue
		}
		if err := r.spell(ctx, ensembles, max(batch, 1), copies); err != nil {
			return nil, err
		}
	}
	for _, v := range p.Values {
		if copies[v] != nil {
			continue
		}
		args := make([]*tensor.Value, len(v.Args))
		for i, arg := range v.Args {
			args[i] = copies[arg]
		}
		copies[v] = r.Program.Add(v.Op, v.Shape, v.Origin, args...)
	}
	for _, output := range p.Outputs {
		output.Value = copies[output.Value]
		r.Program.Outputs = append(r.Program.Outputs, output)
	}
	r.Program.Prune()
	return r, nil
}

func (r *Result) spell(ctx context.Context, ensembles []*tensor.Value, batch int, copies map[*tensor.Value]*tensor.Value) error {
	b := builder{Result: r, forest: newForest(r.source.Inputs(), ensembles[0].Op.(*tensor.Leaves).Width)}
	for _, v := range ensembles {
		b.origin = b.origin.With(v.Origin)
		if !b.add(v) {
			return v.Origin.Blame(errors.New("its trees read computed values, not the model's inputs"))
		}
		if limit := maxCells * 32 / b.width; len(b.cells) > limit {
			return v.Origin.Blame(hint.Add(fmt.Errorf("the model's trees take over %d comparisons, which is the limit", limit), "train fewer or shallower trees, or pass --mode assisted"))
		}
	}
	b.arrange(batch)
	b.adoptLanes(r.existing)
	holds, err := b.compare(ctx)
	if err != nil {
		return err
	}
	reached, places := b.follow(holds)
	for _, v := range ensembles {
		copies[v] = r.Program.Add(&tensor.Gather{Index: places[:v.Shape.Size()]}, v.Shape, v.Origin, reached)
		r.least[copies[v]], places = 0, places[v.Shape.Size():]
	}
	return nil
}

// Bound gives the new values the ranges that hold for all inputs, in the place of calibrated ones.
func (r *Result) Bound() {
	for v, least := range r.least {
		size := v.Shape.Size()
		v.Range = &tensor.Range{Lo: slices.Repeat([]float64{least}, size), Hi: slices.Repeat([]float64{1}, size)}
	}
}

// builder spells one forest.
type builder struct {
	*Result
	*forest
	origin ir.Origin
}

func (b builder) value(op tensor.Op, size int, least float64, args ...*tensor.Value) *tensor.Value {
	v := b.Program.Add(op, tensor.Shape{size}, b.origin, args...)
	b.least[v] = least
	return v
}

func (b builder) apply(m *linearMap) *tensor.Value {
	return b.value(m.affine(1, 0), len(m.bias), 0, m.args...)
}
