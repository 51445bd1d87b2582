package simplify

import (
	"slices"
	"sync"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/sparse"
	"github.com/hecc/hecc/runtime/stencil"
)

// A contraction is an operation of two tensors whose every element is a sum of products.
type contraction struct {
	// longest bounds the number of products in a sum.
	longest int
	// factors appends the elements of the two tensors that one sum multiplies. Both lists ascend.
	factors func(element int, left, right []int32) ([]int32, []int32)
	// stencil returns the map of one tensor when the other holds weights, or nil if it has no such form.
	stencil func(weights []float64, areLeft bool) *stencil.Matrix
}

func matrixProduct(a, b, result tensor.Shape) contraction {
	stack := result[:len(result)-2]
	rows, inner, columns := a[len(a)-2], a[len(a)-1], b[len(b)-1]
	leftMatrix, rightMatrix := BroadcastIndex(a[:len(a)-2], stack), BroadcastIndex(b[:len(b)-2], stack)
	return contraction{inner, func(element int, left, right []int32) ([]int32, []int32) {
		matrix, row, column := element/(rows*columns), element/columns%rows, element%columns
		for k := range inner {
			left = append(left, int32((int(leftMatrix[matrix])*rows+row)*inner+k))
			right = append(right, int32((int(rightMatrix[matrix])*inner+k)*columns+column))
		}
		return left, right
	}, func(weights []float64, areLeft bool) *stencil.Matrix {
		return productStencil(a, b, result, weights, areLeft)
	}}
}

// A tap pairs a place in an input plane with the place in the kernel that weighs it.
type tap struct{ input, kernel int32 }

// listTaps lists, for each place in a plane of the result, the taps that miss the padding.
func listTaps(op *tensor.Conv, x, w, result tensor.Shape) [][]tap {
	taps := [][]tap{{{}}}
	for axis, size := range x[2:] {
		var longer [][]tap
		for _, outer := range taps {
			for position := range result[2+axis] {
				var inner []tap
				for _, t := range outer {
					for k := range w[2+axis] {
						if i := position*op.Strides[axis] + k*op.Dilations[axis] - op.Pads[axis]; i >= 0 && i < size {
							inner = append(inner, tap{t.input*int32(size) + int32(i), t.kernel*int32(w[2+axis]) + int32(k)})
						}
					}
				}
				longer = append(longer, inner)
			}
		}
		taps = longer
	}
	return taps
}

func convolution(op *tensor.Conv, x, w, result tensor.Shape) contraction {
	// Only a product of two encrypted tensors, or one that has no stencil, needs the list.
	listed := sync.OnceValue(func() [][]tap { return listTaps(op, x, w, result) })
	filters, channels, plane, kernel := w[0], w[1], x[2:].Size(), w[2:].Size()
	return contraction{channels * kernel, func(element int, left, right []int32) ([]int32, []int32) {
		taps := listed()
		image, filter, place := element/len(taps)/filters, element/len(taps)%filters, element%len(taps)
		firstChannel := image*x[1] + filter/(filters/op.Groups)*channels
		for c := range channels {
			input, weights := int32((firstChannel+c)*plane), int32((filter*channels+c)*kernel)
			for _, t := range taps[place] {
				left, right = append(left, input+t.input), append(right, weights+t.kernel)
			}
		}
		return left, right
	}, func(weights []float64, areLeft bool) *stencil.Matrix {
		if areLeft {
			return nil
		}
		return convolutionStencil(op, x, w, result, weights)
	}}
}

func (l *lowerer) contract(c contraction, shape tensor.Shape, a, b operand) operand {
	if c.longest == 0 {
		return constant(shape, make([]float64, shape.Size()))
	}
	if a.isConstant() {
		return l.affine(shape, nil, []summand{{c.matrix(shape.Size(), b.shape.Size(), a.data, true), b}}, l.current)
	}
	if b.isConstant() {
		return l.affine(shape, nil, []summand{{c.matrix(shape.Size(), a.shape.Size(), b.data, false), a}}, l.current)
	}
	// Both are encrypted: form every product, then add them up.
	var left, right []int32
	sums := &tensor.Sparse{Start: make([]int, shape.Size()+1)}
	for element := range shape.Size() {
		left, right = c.factors(element, left, right)
		sums.Start[element+1] = len(left)
	}
	sums.Columns, sums.Column, sums.Weight = len(left), IdentityIndex(len(left)), repeated(1, len(left))
	all := slices.Concat(shape, tensor.Shape{c.longest})
	if all.Size() != len(left) {
		all = tensor.Shape{len(left)}
	}
	products := l.binary("mul", all, l.view(a, all, left), l.view(b, all, right))
	return l.affine(shape, nil, []summand{{sums, products}}, l.current)
}

// matrix returns the contraction as a map of one tensor, when the other is constant.
func (c contraction) matrix(rows, columns int, weights []float64, areLeft bool) *tensor.Sparse {
	if columns > 0 {
		if s := c.stencil(weights, areLeft); s != nil {
			return sparse.Settle(s)
		}
	}
	m := sparse.New(rows, columns, 0)
	var places []int32
	for row := range rows {
		if areLeft {
			places, m.Column = c.factors(row, places[:0], m.Column)
		} else {
			m.Column, places = c.factors(row, m.Column, places[:0])
		}
		for _, place := range places {
			m.Weight = append(m.Weight, weights[place])
		}
		m.Start[row+1] = len(m.Column)
	}
	return sparse.Share(m)
}
