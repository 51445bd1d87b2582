package simplify

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/hecc/hecc/ir"
	"github.com/hecc/hecc/ir/tensor"
)

// builder adds operations to a program, each from a node of its own.
type builder struct {
	tensor.Program
	random *rand.Rand
}

func newBuilder(seed uint64) *builder { return &builder{random: rand.New(rand.NewPCG(seed, 1))} }

func (b *builder) shaped(op tensor.Op, shape tensor.Shape, args ...*tensor.Value) *tensor.Value {
	return b.Add(op, shape, ir.Origin{{Name: fmt.Sprint(len(b.Values)), Type: "Test"}}, args...)
}

func (b *builder) op(op tensor.Op, args ...*tensor.Value) *tensor.Value {
	shapes := make([]tensor.Shape, len(args))
	for i, arg := range args {
		shapes[i] = arg.Shape
	}
	shape, err := tensor.Infer(op, shapes...)
	if err != nil {
		panic(err)
	}
	return b.shaped(op, shape, args...)
}

func (b *builder) input(shape ...int) *tensor.Value {
	return b.shaped(&tensor.Input{Name: fmt.Sprint("in", len(b.Values))}, shape)
}

func (b *builder) output(v *tensor.Value) {
	b.Outputs = append(b.Outputs, tensor.Output{Name: fmt.Sprint("out", len(b.Outputs)), Value: v})
}

func (b *builder) numbers(n int) []float64 {
	data := make([]float64, n)
	for i := range data {
		data[i] = 2*b.random.Float64() - 1
	}
	return data
}

func (b *builder) weights(shape ...int) *tensor.Value {
	return b.shaped(&tensor.Const{Data: b.numbers(tensor.Shape(shape).Size())}, shape)
}

func (b *builder) scalar(c float64) *tensor.Value {
	return b.shaped(&tensor.Const{Data: []float64{c}}, nil)
}

func (b *builder) unary(name string, x *tensor.Value) *tensor.Value {
	return b.op(&tensor.Unary{Name: name}, x)
}

func (b *builder) binary(name string, x, y *tensor.Value) *tensor.Value {
	return b.op(&tensor.Binary{Name: name}, x, y)
}

func oneOf[T any](b *builder, choices ...T) T { return choices[b.random.IntN(len(choices))] }

func (b *builder) between(lo, hi int) int { return lo + b.random.IntN(hi-lo+1) }

func (b *builder) shape() tensor.Shape {
	shape := make(tensor.Shape, b.between(0, 4))
	for i := range shape {
		shape[i] = b.between(1, 5-len(shape)/2)
	}
	return shape
}

// randomProgram returns a graph that has a normal form, and whose values are all defined.
func randomProgram(seed uint64) *tensor.Program {
	b := newBuilder(seed)
	var pool []*tensor.Value
	for range b.between(1, 2) {
		pool = append(pool, b.input(b.shape()...))
	}
	recent := func() *tensor.Value { return oneOf(b, pool[max(len(pool)-b.between(1, 6), 0):]...) }
	for range b.between(0, 14) {
		if v := b.grow(recent(), recent()); v.Shape.Size() <= 200 {
			pool = append(pool, v)
		}
	}
	for range b.between(1, 3) {
		b.output(b.tail(recent()))
	}
	return &b.Program
}

func (b *builder) tail(v *tensor.Value) *tensor.Value {
	switch choice := b.random.IntN(8); {
	case choice == 0 && len(v.Shape) > 0:
		return b.op(&tensor.Softmax{Axis: b.random.IntN(len(v.Shape))}, v)
	case choice == 1:
		p := b.unary("sigmoid", v)
		return b.gather(b.shape(), 0, b.binary("sub", b.scalar(1), p), p)
	}
	return v
}

func (b *builder) grow(x, y *tensor.Value) *tensor.Value {
	switch b.random.IntN(14) {
	case 0, 1:
		return b.unary(oneOf(b, "neg", "relu", "sigmoid", "tanh", "abs", "erf"), x)
	case 2, 3, 4:
		pair := []*tensor.Value{x, b.partner(x, y)}
		first := b.random.IntN(2)
		return b.binary(oneOf(b, "add", "add", "sub", "mul", "mul", "max", "min"), pair[first], pair[1-first])
	case 5:
		positive := b.binary("add", b.unary("abs", x), b.scalar(1))
		return b.binary(oneOf(b, "div", "div", "mod", "fmod"), b.binary("add", b.partner(x, y), b.scalar(0.37)), positive)
	case 6:
		return b.shaped(&tensor.Reshape{}, oneOf(b, tensor.Shape{x.Shape.Size()}, tensor.Shape{1, 1, x.Shape.Size()}), x)
	case 7:
		index := make([]int32, x.Shape.Size())
		for i, source := range b.random.Perm(len(index)) {
			index[i] = int32(source)
		}
		return b.shaped(&tensor.Gather{Index: index}, x.Shape, x)
	case 8:
		return b.gather(b.shape(), 0, x)
	case 9:
		return b.gather(b.shape(), -1, []*tensor.Value{x, oneOf(b, y, b.weights(3)), x}[:b.between(1, 3)]...)
	case 10:
		axes := b.random.Perm(len(x.Shape))[:b.between(0, len(x.Shape))]
		return b.op(&tensor.Reduce{Name: oneOf(b, "add", "add", "mul", "max", "min"), Axes: axes}, b.unary("tanh", x))
	case 11:
		return b.matMul(x, y)
	case 12:
		return b.conv(x, y)
	}
	exponents := make([]float64, x.Shape.Size())
	for i := range exponents {
		exponents[i] = float64(b.between(0, 3))
	}
	x = b.unary("sin", x)
	if b.random.IntN(2) == 0 {
		return b.binary("pow", b.unary("exp", b.weights(x.Shape...)), x)
	}
	return b.binary("pow", x, b.shaped(&tensor.Const{Data: exponents}, x.Shape))
}

// partner returns a value that broadcasts with x.
func (b *builder) partner(x, y *tensor.Value) *tensor.Value {
	if _, err := tensor.Infer(&tensor.Binary{Name: "add"}, x.Shape, y.Shape); err == nil && b.random.IntN(3) > 0 {
		return y
	}
	shape := slices.Clone(x.Shape[b.between(0, len(x.Shape)):])
	for i, n := range shape {
		shape[i] = oneOf(b, n, n, 1)
	}
	return oneOf(b, b.scalar(oneOf(b, 0, 1, 0.5, -2)), b.weights(shape...), b.gather(shape, 0, y))
}

func (b *builder) gather(shape tensor.Shape, least int, args ...*tensor.Value) *tensor.Value {
	available := 0
	for _, arg := range args {
		available += arg.Shape.Size()
	}
	index := make([]int32, shape.Size())
	for i := range index {
		index[i] = int32(b.between(least, available-1))
	}
	return b.shaped(&tensor.Gather{Index: index}, shape, args...)
}

// factors returns two values of given shapes, of which one or both are encrypted.
func (b *builder) factors(x, y *tensor.Value, left, right tensor.Shape) []*tensor.Value {
	encrypted := x
	if !slices.Equal(x.Shape, left) {
		encrypted = b.gather(left, 0, x)
	}
	return oneOf(b,
		[]*tensor.Value{encrypted, b.weights(right...)},
		[]*tensor.Value{encrypted, b.weights(right...)},
		[]*tensor.Value{b.weights(left...), b.gather(right, 0, y)},
		[]*tensor.Value{encrypted, b.gather(right, 0, y)})
}

func (b *builder) matMul(x, y *tensor.Value) *tensor.Value {
	left := x.Shape
	if len(left) < 2 {
		left = tensor.Shape{b.between(1, 2), b.between(1, 4)}
	}
	right := tensor.Shape{left[len(left)-1], b.between(1, 4)}
	if b.random.IntN(2) == 0 {
		right = slices.Concat(tensor.Shape{2}, left[:len(left)-2], right)
	}
	return b.op(&tensor.MatMul{}, b.factors(x, y, left, right)...)
}

func (b *builder) conv(x, y *tensor.Value) *tensor.Value {
	image := x.Shape
	if len(image) < 3 {
		image = tensor.Shape{1, 2, 3, 2, 2}[:b.between(3, 5)]
	}
	spatial := len(image) - 2
	op := &tensor.Conv{Groups: oneOf(b, 1, image[1]), Pads: make([]int, 2*spatial)}
	filters := tensor.Shape{op.Groups * b.between(1, 2), image[1] / op.Groups}
	for axis, size := range image[2:] {
		op.Pads[axis], op.Pads[spatial+axis] = b.between(0, 2), b.between(0, 1)
		op.Strides, op.Dilations = append(op.Strides, b.between(1, 2)), append(op.Dilations, b.between(1, 2))
		filters = append(filters, b.between(1, (size+op.Pads[axis]+op.Pads[spatial+axis]-1)/op.Dilations[axis]+1))
	}
	return b.op(op, b.factors(x, y, image, filters)...)
}
