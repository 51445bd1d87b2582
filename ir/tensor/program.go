// Package tensor is the form of a program that says what a model computes, for one sample, on
// real numbers.
package tensor

import "github.com/hecc/hecc/ir"

// Program is a list of operations in which every value follows its arguments.
type Program struct {
	Values  []*Value
	Outputs []Output
}

// Value is one operation and its result.
type Value struct {
	Op     Op
	Args   []*Value
	Shape  Shape
	Origin ir.Origin
	// Range is nil until the program is calibrated.
	Range *Range
}

// Output is one of the model's results.
type Output struct {
	Name  string
	Value *Value
	// Batched says that the leading axis, of size 1, stands for the samples.
	Batched bool
	// Integer says that the elements are whole numbers, such as labels.
	Integer bool
	// Names, if set, are the texts that the integers 0, 1, … stand for.
	Names []string
	// Classes, if set, names the class that each place along the last axis is for.
	Classes []string
}

// Shape lists the sizes of a tensor's axes. Elements are in row-major order.
type Shape []int

// Size returns the number of elements.
func (s Shape) Size() int {
	size := 1
	for _, n := range s {
		size *= n
	}
	return size
}

// Sample returns the sizes without the batch axis, if there is one.
func (s Shape) Sample(batched bool) []int {
	if batched {
		s = s[1:]
	}
	return append([]int(nil), s...)
}

// Range holds the least and the greatest value seen in each element.
type Range struct {
	Lo, Hi []float64
}

// Inputs returns the program's inputs, in order.
func (p *Program) Inputs() []*Value {
	var inputs []*Value
	for _, v := range p.Values {
		if _, ok := v.Op.(*Input); ok {
			inputs = append(inputs, v)
		}
	}
	return inputs
}
