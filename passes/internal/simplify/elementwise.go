package simplify

import (
	"math"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/sparse"
)

// mostExponents bounds the distinct exponents of one power, since each takes a polynomial.
const mostExponents = 8

func (l *lowerer) unary(name string, a operand) operand {
	return l.lower(&tensor.Unary{Name: name}, a.shape, a)
}

// binary applies a function to a and b, which broadcast to shape.
func (l *lowerer) binary(name string, shape tensor.Shape, a, b operand) operand {
	return l.lower(&tensor.Binary{Name: name}, shape, a, b)
}

func (l *lowerer) withFunction(o operand, f *term) operand {
	o.function, o.computed = f, join(o.computed, l.current)
	return o
}

func (l *lowerer) lowerBinary(name string, shape tensor.Shape, a, b operand) operand {
	if slices.ContainsFunc(a.data, math.IsNaN) || slices.ContainsFunc(b.data, math.IsNaN) {
		return l.refuse(notFinite, shape)
	}
	if c, ok := uniform(b.data); ok {
		return l.withFunction(a.broadcast(shape), l.terms.binary(name, a.function, l.terms.number(c)))
	}
	if c, ok := uniform(a.data); ok {
		return l.withFunction(b.broadcast(shape), l.terms.binary(name, l.terms.number(c), b.function))
	}
	a, b = a.broadcast(shape), b.broadcast(shape)
	if a.sameElements(b) {
		a.computed, a.arranged = join(a.computed, b.computed), join(a.arranged, b.arranged)
		return l.withFunction(a, l.terms.binary(name, a.function, b.function))
	}
	if commutes[name] && a.isConstant() {
		a, b = b, a
	}
	switch name {
	case "add":
		return l.weightedSum(weighted{1, a}, weighted{1, b})
	case "sub":
		return l.weightedSum(weighted{1, a}, weighted{-1, b})
	case "mul":
		if b.isConstant() {
			return l.affine(shape, nil, []summand{{sparse.Diagonal(b.data), a}}, l.current)
		}
		return l.product(a, b)
	case "div":
		return l.binary("mul", shape, a, l.unary("reciprocal", b))
	case "max":
		return l.extremum(1, a, b)
	case "min":
		return l.extremum(-1, a, b)
	case "mod":
		return l.remainder("floor", a, b)
	case "fmod":
		return l.remainder("trunc", a, b)
	case "pow":
		return l.power(a, b)
	}
	// A comparison.
	return l.binary(name, shape, l.binary("sub", shape, a, b), scalar(0))
}

// product multiplies two encrypted operands of one shape.
func (l *lowerer) product(a, b operand) operand {
	if a, b = l.settle(l.spreadFirst(a)), l.settle(l.spreadFirst(b)); a.sameElements(b) {
		return l.binary("mul", a.shape, a, b)
	}
	if a.base.id > b.base.id {
		a, b = b, a
	}
	result := operand{shape: a.shape}
	// A view that both have can come after the product, which then keeps the axes of a's node.
	if a.base.shape.Size() == b.base.shape.Size() && slices.Equal(a.index, b.index) && a.covers() {
		result.index, result.arranged = a.index, join(a.arranged, b.arranged)
		a, b = a.base.whole(), b.base.whole().pick(a.base.shape, nil)
	}
	result.base = l.merge(&node{op: &tensor.Binary{Name: "mul"}, shape: a.shape, args: []operand{a, b}, trail: l.current})
	return result
}

// spreadFirst saves the level of repeating a function of some sums, such as a reciprocal, for the
// elements that were summed: the map that adds them up writes the copies, and the function follows. A layout by token
// repeats them for nothing.
func (l *lowerer) spreadFirst(o operand) operand {
	sums, size := o.base.affine(), o.shape.Size()
	if len(l.attention) > 0 || o.function.isAffine() || sums == nil || size <= o.base.shape.Size() || !o.covers() ||
		size > sums.Terms[0].Columns || size*sparse.LongestRow(sums.Terms...) > smallProduct {
		return o
	}
	function, computed := o.function, o.computed
	o.function, o.computed = nil, nil
	o = l.copyOf(o, l.current)
	o.function, o.computed = function, computed
	return o
}

// extremum returns the maximum for a sign of 1, and the minimum for -1. Only b may be constant.
func (l *lowerer) extremum(sign float64, a, b operand) operand {
	difference := l.weightedSum(weighted{sign, a}, weighted{-sign, b})
	if b.isConstant() {
		return l.weightedSum(weighted{1, b}, weighted{sign, l.unary("relu", difference)})
	}
	return l.weightedSum(weighted{0.5, a}, weighted{0.5, b}, weighted{sign / 2, l.unary("abs", difference)})
}

func (l *lowerer) remainder(rounding string, a, b operand) operand {
	quotient := l.unary(rounding, l.binary("div", a.shape, a, b))
	return l.binary("sub", a.shape, a, l.binary("mul", a.shape, quotient, b))
}

// power raises a to b, where neither is a uniform constant.
func (l *lowerer) power(a, b operand) operand {
	if a.isConstant() && slices.Min(a.data) > 0 {
		return l.unary("exp", l.binary("mul", a.shape, b, l.unary("log", a)))
	}
	exponents := slices.Compact(slices.Sorted(slices.Values(b.data)))
	if !b.isConstant() || len(exponents) > mostExponents {
		return l.refuse(generalPower, a.shape)
	}
	// The elements of each exponent are raised together, and then go back to their places.
	var groups []operand
	var places []int32
	for _, exponent := range exponents {
		var members []int32
		for i, e := range b.data {
			if e == exponent {
				members = append(members, int32(i))
			}
		}
		group := l.view(a, tensor.Shape{len(members)}, members)
		groups = append(groups, l.binary("pow", group.shape, group, scalar(exponent)))
		places = append(places, members...)
	}
	return l.gather(inverse(places), a.shape, groups)
}
