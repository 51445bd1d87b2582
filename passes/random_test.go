package passes

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/hecc/hecc/ir"
	"github.com/hecc/hecc/ir/tensor"
)

// builder makes programs with random weights.
type builder struct {
	*rand.Rand
	program *tensor.Program
}

func newBuilder(seed uint64) *builder {
	return &builder{rand.New(rand.NewPCG(seed, 0)), &tensor.Program{}}
}

func (b *builder) shaped(op tensor.Op, shape tensor.Shape, args ...*tensor.Value) *tensor.Value {
	return b.program.Add(op, shape, ir.Origin{{Name: fmt.Sprint("n", len(b.program.Values)), Type: "Test"}}, args...)
}

func (b *builder) apply(op tensor.Op, args ...*tensor.Value) *tensor.Value {
	var shapes []tensor.Shape
	for _, arg := range args {
		shapes = append(shapes, arg.Shape)
	}
	shape, err := tensor.Infer(op, shapes...)
	if err != nil {
		panic(err)
	}
	return b.shaped(op, shape, args...)
}

func (b *builder) input(shape ...int) *tensor.Value {
	return b.shaped(&tensor.Input{Name: fmt.Sprint("x", len(b.program.Inputs())), Batched: true}, shape)
}

func (b *builder) weights(fanIn int, shape ...int) *tensor.Value {
	data := make([]float64, tensor.Shape(shape).Size())
	for i := range data {
		data[i] = b.NormFloat64() / math.Sqrt(float64(fanIn))
	}
	return b.shaped(&tensor.Const{Data: data}, shape)
}

func (b *builder) binary(name string, x, y *tensor.Value) *tensor.Value {
	return b.apply(&tensor.Binary{Name: name}, x, y)
}

func (b *builder) unary(name string, x *tensor.Value) *tensor.Value {
	return b.apply(&tensor.Unary{Name: name}, x)
}

// dense multiplies the last axis by a matrix, and adds a bias.
func (b *builder) dense(x *tensor.Value, width int) *tensor.Value {
	last := x.Shape[len(x.Shape)-1]
	return b.binary("add", b.apply(&tensor.MatMul{}, x, b.weights(last, last, width)), b.weights(4, width))
}

func (b *builder) output(v *tensor.Value) *tensor.Program {
	b.program.Outputs = append(b.program.Outputs, tensor.Output{Name: fmt.Sprint("y", len(b.program.Outputs)), Value: v, Batched: true})
	return b.program
}

func (b *builder) samples(count int) [][][]float64 {
	samples := make([][][]float64, count)
	for s := range samples {
		for i, input := range b.program.Inputs() {
			elements := make([]float64, input.Shape.Size())
			for e := range elements {
				// Each input has a lopsided range of its own.
				elements[e] = (b.Float64()*2 - 0.7) / float64(1+i)
			}
			samples[s] = append(samples[s], elements)
		}
	}
	return samples
}

func (b *builder) randomConv(x *tensor.Value) *tensor.Value {
	channels, spatial := x.Shape[1], x.Shape[2:]
	op := &tensor.Conv{Groups: 1, Pads: make([]int, 2*len(spatial))}
	if b.IntN(3) == 0 {
		op.Groups = channels
	}
	filter := []int{op.Groups * (1 + b.IntN(max(5/op.Groups, 1))), channels / op.Groups}
	for axis, size := range spatial {
		op.Pads[axis], op.Pads[len(spatial)+axis] = b.IntN(3), b.IntN(2)
		padded, dilation := size+op.Pads[axis]+op.Pads[len(spatial)+axis], 1+b.IntN(4)/3
		op.Strides, op.Dilations = append(op.Strides, 1+b.IntN(3)), append(op.Dilations, dilation)
		// A kernel no longer than the padding could see nothing but padding.
		filter = append(filter, min(op.Pads[axis]+1+b.IntN(2), (padded-1)/dilation+1))
	}
	return b.apply(op, x, b.weights(tensor.Shape(filter[1:]).Size(), filter...))
}

// randomGather shuffles, drops and repeats elements, and may pad with zeros.
func (b *builder) randomGather(x *tensor.Value) *tensor.Value {
	var index []int32
	for _, e := range b.Perm(x.Shape.Size()) {
		index = append(index, int32(e))
	}
	if b.IntN(2) == 0 {
		index[0], index[len(index)/2] = int32(b.IntN(2)-1), index[len(index)-1]
	}
	shape := slices.Clone(x.Shape)
	slices.Reverse(shape[1:])
	return b.shaped(&tensor.Gather{Index: index}, shape, x)
}

// randomGraph returns a small graph with odd shapes, branches, and one or two inputs and outputs.
func (b *builder) randomGraph() *tensor.Program {
	shape := []int{1}
	for range 1 + b.IntN(3) {
		shape = append(shape, 1+b.IntN(7))
	}
	shape[len(shape)-1]++
	values := []*tensor.Value{b.input(shape...)}
	if b.IntN(3) == 0 {
		values = append(values, b.input(shape...))
	}
	nonlinear := 0
	for range 2 + b.IntN(5) {
		x := values[len(values)-1]
		alike := slices.DeleteFunc(slices.Clone(values), func(v *tensor.Value) bool { return !slices.Equal(v.Shape, x.Shape) })
		other := alike[b.IntN(len(alike))]
		switch choice := b.IntN(10); {
		case choice < 3 && len(x.Shape) > 2:
			x = b.randomConv(x)
		case choice < 4:
			x = b.dense(x, 2+b.IntN(33))
		case choice == 4:
			x = b.randomGather(x)
		case choice == 5:
			x = b.binary("sub", b.binary("mul", x, b.weights(1, x.Shape[len(x.Shape)-1])), other)
		case choice < 8 && nonlinear < 2:
			x, nonlinear = b.binary("mul", x, other), nonlinear+1
		case nonlinear < 2:
			x, nonlinear = b.unary([]string{"tanh", "sin", "softplus", "sigmoid"}[b.IntN(4)], x), nonlinear+1
		default:
			x = b.binary("add", x, b.apply(&tensor.Reduce{Name: "add", Axes: []int{1}}, x))
		}
		values = append(values, x)
	}
	last := values[len(values)-1]
	switch b.IntN(4) {
	case 0:
		b.output(values[b.IntN(len(values))])
	case 1:
		last = b.apply(&tensor.Softmax{Axis: len(last.Shape) - 1}, last)
	}
	return b.output(last)
}

// randomBlocks returns a small graph of operators between encrypted values, on [1, tokens, width].
func (b *builder) randomBlocks() *tensor.Program {
	x := b.input(1, 3+b.IntN(4), 5+b.IntN(5))
	for range 1 + b.IntN(3) {
		tokens, width := x.Shape[1], x.Shape[2]
		var y *tensor.Value
		switch b.IntN(8) {
		case 0, 1:
			y = b.attention(x, 1+b.IntN(3), 1+b.IntN(4), []float64{0, 0, -1e9, math.Inf(-1)}[b.IntN(4)])
		case 2:
			y = b.layerNorm(x, 2)
		case 3:
			y = b.apply(&tensor.Softmax{Axis: 1 + b.IntN(2), Log: b.IntN(2) == 0}, b.times(x, float64(1+b.IntN(6))))
		case 4:
			y = b.binary("div", x, b.binary("add", b.unary("softplus", b.dense(x, width)), b.number(0.1)))
		case 5:
			y = b.times(b.apply(&tensor.MatMul{}, b.dense(x, tokens), x), 1/float64(tokens))
		case 6:
			y = b.unary("sqrt", b.mean(b.binary("mul", x, x), 1+b.IntN(2)))
		case 7:
			y = b.reduce([]string{"max", "mul"}[b.IntN(2)], b.unary("tanh", x), 1)
		}
		if b.IntN(2) == 0 || !slices.Equal(x.Shape, y.Shape) {
			y = b.binary("add", x, y)
		}
		x = y
	}
	return b.output(b.dense(x, 3))
}
