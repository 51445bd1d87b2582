package simplify

import (
	"slices"

	"github.com/hecc/hecc/ir/tensor"
)

// A contraction is an operation of two tensors whose every element is a sum of products.
type contraction struct {
	// longest bounds the number of products in a sum.
	longest int
	// factors appends the elements of the two tensors that one sum multiplies. Both lists ascend.
	factors func(element int, left, right []int32) ([]int32, []int32)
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
	}}
}

// A tap pairs a place in an input plane with the place in the kernel that weighs it.
type tap struct{ input, kernel int32 }

func convolution(op *tensor.Conv, x, w, result tensor.Shape) contraction {
	// taps lists, for each place in a plane of the result, the taps that miss the padding.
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
	filters, channels, plane, kernel := w[0], w[1], x[2:].Size(), w[2:].Size()
	return contraction{channels * kernel, func(element int, left, right []int32) ([]int32, []int32) {
		image, filter, place := element/len(taps)/filters, element/len(taps)%filters, element%len(taps)
		firstChannel := image*x[1] + filter/(filters/op.Groups)*channels
		for c := range channels {
			input, weights := int32((firstChannel+c)*plane), int32((filter*channels+c)*kernel)
			for _, t := range taps[place] {
				left, right = append(left, input+t.input), append(right, weights+t.kernel)
			}
		}
		return left, right
	}}
}

func (l *lowerer) contract(c contraction, shape tensor.Shape, a, b operand) operand {
	if a.isConstant() {
		swapped := contraction{c.longest, func(element int, left, right []int32) ([]int32, []int32) {
			right, left = c.factors(element, right, left)
			return left, right
		}}
		return l.affine(shape, nil, []summand{{swapped.matrix(shape.Size(), b.shape.Size(), a.data), b}}, l.current)
	}
	if b.isConstant() {
		return l.affine(shape, nil, []summand{{c.matrix(shape.Size(), a.shape.Size(), b.data), a}}, l.current)
	}
	// Both are encrypted: form every product, then add them up.
	var left, right []int32
	sums := &tensor.Sparse{Start: make([]int, shape.Size()+1)}
	for element := range shape.Size() {
		left, right = c.factors(element, left, right)
		sums.Start[element+1] = len(left)
	}
	sums.Columns, sums.Column, sums.Weight = len(left), identityIndex(len(left)), repeated(1, len(left))
	all := slices.Concat(shape, tensor.Shape{c.longest})
	if all.Size() != len(left) {
		all = tensor.Shape{len(left)}
	}
	products := l.binary("mul", all, l.view(a, all, left), l.view(b, all, right))
	return l.affine(shape, nil, []summand{{sums, products}}, l.current)
}

// matrix returns the contraction as a map of its left tensor, when the right one is constant.
func (c contraction) matrix(rows, columns int, right []float64) *tensor.Sparse {
	m := newMatrix(rows, columns, rows*c.longest)
	var weights []int32
	for row := range rows {
		m.Column, weights = c.factors(row, m.Column, weights[:0])
		for _, place := range weights {
			m.Weight = append(m.Weight, right[place])
		}
		m.Start[row+1] = len(m.Column)
	}
	return m
}
