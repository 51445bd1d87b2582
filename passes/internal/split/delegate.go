package split

import (
	"fmt"
	"slices"

	"github.com/hecc/hecc/ir"
	"github.com/hecc/hecc/ir/tensor"
)

// splitter builds the split program.
type splitter struct {
	*tensor.Program
	copies map[*tensor.Value]*tensor.Value
	// origin is that of the operation in hand.
	origin ir.Origin
	// rearranged lets the steps of a recurrent layer share their matrix.
	rearranged map[arrangement][]float64
}

// arrangement names one order of some weights.
type arrangement struct {
	first *float64
	order string
}

// delegate spells a Conv or a MatMul with a tensor.Host.
func (s *splitter) delegate(v, left, right *tensor.Value) *tensor.Value {
	if conv, ok := v.Op.(*tensor.Conv); ok {
		return s.Add(&tensor.Host{
			Filters: right.Shape, Weights: constant(right).Data, Strides: conv.Strides, Pads: conv.Pads, Dilations: conv.Dilations, Groups: conv.Groups,
		}, v.Shape, s.origin, left)
	}
	// The stack's axes along which the weights differ become groups. Along the others they are shared.
	rank := len(v.Shape)
	x, w, weightsFirst := left, right, constant(left) != nil
	if weightsFirst {
		x, w = right, left
	}
	var shared, grouped []int
	for axis, size := range padded(w.Shape, rank)[:rank-2] {
		if size == 1 {
			shared = append(shared, axis)
		} else {
			grouped = append(grouped, axis)
		}
	}
	rows, columns := []int{rank - 2}, []int{rank - 1}
	whole := slices.Concat(v.Shape[:rank-2], x.Shape[len(x.Shape)-2:])
	groups := sizeOf(whole, grouped)
	op := &tensor.Host{Groups: groups}
	// For x·w each row of x is one of a batch. For w·x the columns of x are a spatial axis.
	order, weightOrder := [][]int{slices.Concat(shared, rows), slices.Concat(grouped, columns)}, slices.Concat(shared, grouped, columns, rows)
	op.Filters = []int{groups * v.Shape[rank-1], whole[rank-1]}
	if weightsFirst {
		order, weightOrder = [][]int{shared, slices.Concat(grouped, rows), columns}, slices.Concat(shared, grouped, rows, columns)
		op.Filters, op.Strides, op.Dilations, op.Pads = []int{groups * v.Shape[rank-2], whole[rank-2], 1}, []int{1}, []int{1}, []int{0, 0}
	}
	op.Weights = s.rearrange(constant(w).Data, padded(w.Shape, rank), weightOrder)

	var in, out tensor.Shape
	for _, axes := range order {
		in, out = append(in, sizeOf(whole, axes)), append(out, sizeOf(v.Shape, axes))
	}
	axes := slices.Concat(order...)
	product := s.Add(op, out, s.origin, s.view(x, in, transposition(padded(x.Shape, rank), whole, axes)))
	back := make([]int32, v.Shape.Size())
	for at, element := range transposition(v.Shape, v.Shape, axes) {
		back[element] = int32(at)
	}
	return s.view(product, v.Shape, back)
}

// view picks elements of a value, by the cheapest operation that does.
func (s *splitter) view(x *tensor.Value, shape tensor.Shape, index []int32) *tensor.Value {
	switch {
	case !isIdentity(index, x.Shape.Size()):
		return s.Add(&tensor.Gather{Index: index}, shape, s.origin, x)
	case !slices.Equal(x.Shape, shape):
		return s.Add(&tensor.Reshape{}, shape, s.origin, x)
	}
	return x
}

func (s *splitter) rearrange(weights []float64, shape tensor.Shape, axes []int) []float64 {
	if slices.IsSorted(axes) {
		return weights
	}
	key := arrangement{&weights[0], fmt.Sprint(shape, axes)}
	if s.rearranged[key] == nil {
		s.rearranged[key] = make([]float64, len(weights))
		for at, element := range transposition(shape, shape, axes) {
			s.rearranged[key][at] = weights[element]
		}
	}
	return s.rearranged[key]
}

func isIdentity(index []int32, size int) bool {
	for at, element := range index {
		if int(element) != at {
			return false
		}
	}
	return len(index) == size
}

// transposition lists the elements of a tensor that is broadcast to a shape, with its axes in an order.
func transposition(from, to tensor.Shape, axes []int) []int32 {
	index := make([]int32, 1, to.Size())
	for _, axis := range slices.Backward(axes) {
		pitch, done := int32(from[axis+1:].Size()), len(index)
		if from[axis] == 1 {
			pitch = 0
		}
		for at := range done * (to[axis] - 1) {
			index = append(index, index[at]+pitch)
		}
	}
	return index
}

func padded(shape tensor.Shape, rank int) tensor.Shape {
	return slices.Concat(slices.Repeat(tensor.Shape{1}, rank-len(shape)), shape)
}

func sizeOf(shape tensor.Shape, axes []int) int {
	size := 1
	for _, axis := range axes {
		size *= shape[axis]
	}
	return size
}
