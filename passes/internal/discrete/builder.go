package discrete

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/hecc/hecc/internal/lineage"
	"github.com/hecc/hecc/ir"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/domain"
	"github.com/hecc/hecc/passes/internal/simplify"
)

// builder writes a program, and follows what is certain of its values. What it adds comes from the ONNX nodes of origin.
type builder struct {
	ctx     context.Context
	options Options
	program *tensor.Program
	origin  ir.Origin
	bounds  domain.Bounds
	// whole marks the values that are whole numbers but for noise, and blurred those that follow a fitted series.
	whole, blurred map[*tensor.Value]bool
	// relied marks the values whose bounds have decided something, and all that they are computed from.
	relied map[*tensor.Value]bool
	// hots holds, for an index that a ranking gave, a value with one more axis that is 1 there.
	hots      map[*tensor.Value]*tensor.Value
	divisions map[divisionKey]division
	// refused holds the reason for each value that stands for, or follows from, what cannot be computed. Their bounds mean
	// nothing, so misled is set once anything has gone by them.
	refused map[*tensor.Value]error
	misled  error
	// decisions counts the model's operations that may flag a sample.
	decisions int
}

func newBuilder(ctx context.Context, options Options) *builder {
	return &builder{
		ctx: ctx, options: options, program: &tensor.Program{}, bounds: domain.Bounds{},
		whole: map[*tensor.Value]bool{}, blurred: map[*tensor.Value]bool{}, relied: map[*tensor.Value]bool{},
		hots: map[*tensor.Value]*tensor.Value{}, divisions: map[divisionKey]division{}, refused: map[*tensor.Value]error{},
	}
}

func (b *builder) add(op tensor.Op, shape tensor.Shape, args ...*tensor.Value) *tensor.Value {
	v := b.program.Add(op, slices.Clone(shape), b.origin, args...)
	b.whole[v] = b.givesWhole(v)
	for _, arg := range args {
		b.refused[v] = cmp.Or(b.refused[v], b.refused[arg])
	}
	traits := v.Traits()
	b.blurred[v] = traits.IsCurved && lineage.Function(v) != "mul" || !traits.IsDiscrete && slices.ContainsFunc(args, func(arg *tensor.Value) bool { return b.blurred[arg] })
	return v
}

func areWhole(numbers []float64) bool {
	return !slices.ContainsFunc(numbers, func(x float64) bool { return x != math.Trunc(x) })
}

func (b *builder) allWhole(values ...*tensor.Value) bool {
	return !slices.ContainsFunc(values, func(v *tensor.Value) bool { return !b.whole[v] })
}

func (b *builder) givesWhole(v *tensor.Value) bool {
	switch op := v.Op.(type) {
	case *tensor.Const:
		return areWhole(op.Data)
	case *tensor.Cycle:
		return areWhole(op.Values)
	case *tensor.Step, *tensor.Leaves:
		return true
	case *tensor.Guard:
		return b.whole[v.Args[0]]
	case *tensor.Reshape, *tensor.Gather, *tensor.MatMul, *tensor.Conv:
		return b.allWhole(v.Args...)
	case *tensor.Reduce:
		return b.whole[v.Args[0]] && !isKink(v)
	case *tensor.Affine:
		return b.allWhole(v.Args...) && areWhole(op.Bias) && !slices.ContainsFunc(op.Terms, func(m *tensor.Sparse) bool {
			return !areWhole(m.Weight) || m.Stencil != nil && !areWhole(m.Stencil.Weights)
		})
	}
	switch name := lineage.Function(v); name {
	case "neg", "add", "sub", "mul":
		return b.allWhole(v.Args...)
	default:
		return slices.Contains(comparisons, name) || slices.Contains(roundings, name)
	}
}

// apply adds an operation whose arguments are known to fit it. The verifier catches any that do not.
func (b *builder) apply(op tensor.Op, args ...*tensor.Value) *tensor.Value {
	v := &tensor.Value{Op: op, Args: args}
	shapes, data := make([]tensor.Shape, len(args)), make([][]float64, len(args))
	for i, arg := range args {
		shapes[i], data[i] = arg.Shape, constantOf(arg)
	}
	v.Shape, _ = tensor.Infer(op, shapes...)
	if !slices.ContainsFunc(data, func(elements []float64) bool { return elements == nil }) {
		return b.add(&tensor.Const{Data: tensor.Eval(v, data, 1)}, v.Shape)
	}
	return b.add(op, v.Shape, args...)
}

// constantOf returns nil for a value that is no constant.
func constantOf(v *tensor.Value) []float64 {
	if op, ok := v.Op.(*tensor.Const); ok {
		return op.Data
	}
	return nil
}

// uniformOf returns the number that every element of a constant is, if there is one.
func uniformOf(v *tensor.Value) (float64, bool) {
	data := constantOf(v)
	if len(data) == 0 {
		return 0, false
	}
	return data[0], slices.Min(data) == slices.Max(data)
}

func (b *builder) filled(shape tensor.Shape, element func(e int) float64) *tensor.Value {
	data := make([]float64, shape.Size())
	for e := range data {
		data[e] = element(e)
	}
	return b.add(&tensor.Const{Data: data}, shape)
}

func (b *builder) all(shape tensor.Shape, c float64) *tensor.Value {
	return b.filled(shape, func(int) float64 { return c })
}

// mapped applies a function to the elements of a constant.
func (b *builder) mapped(c *tensor.Value, f func(float64) float64) *tensor.Value {
	return b.filled(c.Shape, func(e int) float64 { return f(constantOf(c)[e]) })
}

func (b *builder) binary(name string, x, y *tensor.Value) *tensor.Value {
	return b.apply(&tensor.Binary{Name: name}, x, y)
}

func (b *builder) sum(x, y *tensor.Value) *tensor.Value {
	if c, isUniform := uniformOf(x); isUniform && c == 0 && slices.Equal(x.Shape, y.Shape) {
		return y
	}
	return b.binary("add", x, y)
}

func (b *builder) difference(x, y *tensor.Value) *tensor.Value { return b.binary("sub", x, y) }

// product spares a side that zeros multiply, and keeps one that ones do, with the digits that are known of it.
func (b *builder) product(x, y *tensor.Value) *tensor.Value {
	v := b.binary("mul", x, y)
	for side, factor := range v.Args {
		switch c, isUniform := uniformOf(factor); {
		case isUniform && c == 0:
			return b.all(v.Shape, 0)
		case isUniform && c == 1 && slices.Equal(v.Shape, v.Args[1-side].Shape):
			return v.Args[1-side]
		}
	}
	return v
}

// line returns slope·x + offset.
func (b *builder) line(x *tensor.Value, slope, offset float64) *tensor.Value {
	if slope != 1 {
		x = b.product(x, b.all(nil, slope))
	}
	if offset != 0 {
		x = b.sum(x, b.all(nil, offset))
	}
	return x
}

func (b *builder) not(bit *tensor.Value) *tensor.Value { return b.line(bit, -1, 1) }

// clean squares the error of a value that is near 0 or 1.
func (b *builder) clean(bit *tensor.Value) *tensor.Value {
	return b.within(b.product(b.product(bit, bit), b.line(bit, -2, 3)), 0, 1)
}

func (b *builder) reshape(x *tensor.Value, shape tensor.Shape) *tensor.Value {
	if slices.Equal(x.Shape, shape) {
		return x
	}
	if data := constantOf(x); data != nil {
		return b.add(&tensor.Const{Data: data}, shape)
	}
	v := b.add(&tensor.Reshape{}, shape, x)
	if hot := b.hots[x]; hot != nil {
		b.hots[v] = hot
	}
	return v
}

// gather picks each element from the values laid end to end.
func (b *builder) gather(shape tensor.Shape, from func(e int) int, values ...*tensor.Value) *tensor.Value {
	index := make([]int32, shape.Size())
	for e := range index {
		index[e] = int32(from(e))
	}
	return b.add(&tensor.Gather{Index: index}, shape, values...)
}

func (b *builder) broadcast(x *tensor.Value, shape tensor.Shape) *tensor.Value {
	if x.Shape.Size() == shape.Size() {
		return b.reshape(x, shape)
	}
	index := simplify.BroadcastIndex(x.Shape, shape)
	if data := constantOf(x); data != nil {
		return b.filled(shape, func(e int) float64 { return data[index[e]] })
	}
	return b.add(&tensor.Gather{Index: index}, shape, x)
}

// column gives x a last axis of size 1, and its other elements one axis.
func (b *builder) column(x *tensor.Value) *tensor.Value {
	return b.reshape(x, tensor.Shape{x.Shape.Size(), 1})
}

// weigh multiplies a matrix by a constant one with so many columns.
func (b *builder) weigh(x *tensor.Value, columns int, weight func(row, column int) float64) *tensor.Value {
	weights := b.filled(tensor.Shape{x.Shape[1], columns}, func(e int) float64 { return weight(e/columns, e%columns) })
	return b.apply(&tensor.MatMul{}, x, weights)
}

// guard flags the samples in which the elements of load add up to 1.
func (b *builder) guard(x, load *tensor.Value) *tensor.Value {
	if c, isUniform := uniformOf(load); isUniform && c == 0 {
		return x
	}
	const mostError = 0.2
	return b.add(&tensor.Guard{Unit: mostError / b.options.Tolerance}, x.Shape, x, load)
}

// span returns the least and the greatest that any element of a whole value can be.
func (b *builder) span(x *tensor.Value) (lo, hi float64) {
	const slack = 1e-6
	b.rely(x)
	b.misled = cmp.Or(b.misled, b.refused[x])
	r := b.bounds.Of(x)
	return 0 - math.Floor(slack-slices.Min(r.Lo)), math.Floor(slices.Max(r.Hi) + slack)
}

func (b *builder) rely(x *tensor.Value) {
	if !b.relied[x] {
		b.relied[x] = true
		for _, arg := range x.Args {
			b.rely(arg)
		}
	}
}

// within returns x as a whole value with bounds that its arithmetic does not show. Its other users do not get them.
func (b *builder) within(x *tensor.Value, lo, hi float64) *tensor.Value {
	if constantOf(x) != nil {
		return b.mapped(x, math.Round)
	}
	x = b.add(&tensor.Reshape{}, x.Shape, x)
	r := b.bounds.Of(x)
	narrow := domain.Between(lo, hi, x.Shape)
	for e := range narrow.Lo {
		narrow.Lo[e], narrow.Hi[e] = max(r.Lo[e], lo), min(r.Hi[e], hi)
	}
	b.bounds[x], b.whole[x] = narrow, true
	return x
}

// refuse returns a stand-in for a result of some shape that is computed from x, and fails the pass if anything needs that.
func (b *builder) refuse(x *tensor.Value, shape tensor.Shape, err error) *tensor.Value {
	v := b.gather(shape, func(int) int { return 0 }, x)
	b.refused[v], b.bounds[v], b.whole[v] = cmp.Or(b.refused[x], b.origin.Blame(err)), domain.Between(0, 1, shape), true
	return v
}
