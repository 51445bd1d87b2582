// Package encode replaces all that a model does with categories and gaps by linear maps on codes that the client
// makes without any weight: a one-hot code for each category, and a flag beside each number that may be missing.
package encode

import (
	"context"
	"errors"
	"slices"

	"github.com/hecc/hecc/internal/lineage"
	"github.com/hecc/hecc/ir"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/calibrate"
	"github.com/hecc/hecc/runtime/coding"
)

// Run leaves p intact. The samples give the numbers that stand in for missing ones, unless the recipes of existing clients do. Each table's result
// has the Range of its entries, which its weights do not show.
func Run(ctx context.Context, p *tensor.Program, samples []calibrate.Sample, batch int, existing []*coding.Recipe) (*tensor.Program, error) {
	if !slices.ContainsFunc(p.Values, concerns) {
		return p, nil
	}
	l := lineage.New(p)
	keys, _ := l.Classify()
	for {
		b := newBuilder(p, l, keys, samples, max(batch, 1))
		b.existing = existing
		// A class turns out to have no answer only once its table is made, and the codes must then do without it.
		if program, err := b.run(ctx); !errors.Is(err, errClassDropped) {
			return program, err
		}
	}
}

func concerns(v *tensor.Value) bool {
	return lineage.LooksUp(v) || lineage.Is[*tensor.Leaves](v) || slices.Contains([]string{"equal", "isnan", "fill", "blank", "gate"}, lineage.Function(v))
}

type builder struct {
	*lineage.Lineage
	source, program *tensor.Program
	keys            map[*lineage.Root]*coding.Key
	samples         []calibrate.Sample
	existing        []*coding.Recipe
	batch           int
	copies          map[*tensor.Value]*tensor.Value
	origin          ir.Origin
	// work holds the most entries of a finite value, or of any that it is computed from.
	work map[*tensor.Value]int
	codes
}

func newBuilder(p *tensor.Program, l *lineage.Lineage, keys map[*lineage.Root]*coding.Key, samples []calibrate.Sample, batch int) *builder {
	b := &builder{
		Lineage: l, source: p, program: &tensor.Program{}, keys: keys, samples: samples, batch: batch,
		copies: map[*tensor.Value]*tensor.Value{}, work: map[*tensor.Value]int{},
	}
	for _, input := range p.Inputs() {
		b.copies[input] = b.program.Add(input.Op, input.Shape, input.Origin)
	}
	b.openCodes()
	return b
}

func (b *builder) run(ctx context.Context) (*tensor.Program, error) {
	// A table or a code stands for all that it is computed from.
	wanted := map[*tensor.Value]bool{}
	for _, output := range b.source.Outputs {
		wanted[output.Value] = true
	}
	for _, v := range slices.Backward(b.source.Values) {
		if wanted[v] {
			for _, arg := range b.needs(v) {
				wanted[arg] = true
			}
		}
	}
	for _, v := range b.source.Values {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if !wanted[v] {
			continue
		}
		b.origin = v.Origin
		lowered, err := b.lower(v)
		if err != nil {
			return nil, err
		}
		b.copies[v] = lowered
	}
	for _, output := range b.source.Outputs {
		output.Value = b.copies[output.Value]
		b.program.Outputs = append(b.program.Outputs, output)
	}
	b.closeCodes()
	b.program.Prune()
	return b.program, nil
}

// needs returns the values that must be lowered before v.
func (b *builder) needs(v *tensor.Value) (values []*tensor.Value) {
	_, isTrees := v.Op.(*tensor.Leaves)
	switch {
	case isTrees || b.isSentAsNumbers(v) || lineage.Function(v) == "isnan" && !b.isTable(v):
		return nil
	case !b.isTable(v):
		return v.Args
	}
	for _, root := range b.Roots(v) {
		if root != nil && root.Value != nil {
			values = append(values, root.Value)
		}
	}
	return values
}

func (b *builder) lower(v *tensor.Value) (*tensor.Value, error) {
	if op, isTrees := v.Op.(*tensor.Leaves); isTrees {
		return b.leaves(v, op)
	}
	switch {
	case b.isSentAsNumbers(v):
		return b.numbers(v), nil
	case b.isTable(v):
		b.origin = b.originOfTable(v, map[*tensor.Value]bool{})
		return b.table(v)
	}
	args := make([]*tensor.Value, len(v.Args))
	for i, arg := range v.Args {
		args[i] = b.copies[arg]
	}
	if lineage.Is[*tensor.Input](v) {
		return b.copies[v], nil
	}
	switch lineage.Function(v) {
	case "isnan":
		return b.flags(v.Args[0], func(int) float64 { return 1 }), nil
	case "fill":
		return b.fill(v, args[0], args[1]), nil
	case "gate":
		return b.binary("mul", args[0], args[1]), nil
	case "blank":
		return nil, v.Origin.Blame(errors.New("it replaces a number in values that are not the model's inputs"))
	}
	return b.add(v.Op, v.Shape, args...), nil
}

func (b *builder) add(op tensor.Op, shape tensor.Shape, args ...*tensor.Value) *tensor.Value {
	return b.program.Add(op, slices.Clone(shape), b.origin, args...)
}

// binary takes arguments that are known to broadcast. The verifier catches any that do not.
func (b *builder) binary(name string, x, y *tensor.Value) *tensor.Value {
	op := &tensor.Binary{Name: name}
	shape, _ := tensor.Infer(op, x.Shape, y.Shape)
	return b.add(op, shape, x, y)
}
