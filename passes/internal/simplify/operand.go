package simplify

import (
	"math"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/sparse"
)

// An operand is what a value of the source program has become. It is a constant, or else a view of
// a function of a node: element i is function(base[index[i]]). Views and functions stay pending in
// this way until an operation needs their result, so each grows as far as it can.
type operand struct {
	shape tensor.Shape
	// data holds the elements of a constant, which has no base.
	data []float64

	base *node
	// function and index are nil where they change nothing.
	function *term
	index    []int32
	// computed and arranged are the ONNX nodes behind the function and behind the view.
	computed, arranged *trail
}

func constant(shape tensor.Shape, data []float64) operand { return operand{shape: shape, data: data} }

func scalar(c float64) operand { return constant(nil, []float64{c}) }

func (o operand) isConstant() bool { return o.base == nil }

// uniform returns the number that all of a list's elements equal, if there is one.
func uniform(data []float64) (float64, bool) {
	if len(data) == 0 || math.IsNaN(data[0]) {
		return 0, false
	}
	return data[0], !slices.ContainsFunc(data, func(x float64) bool { return x != data[0] })
}

// sameElements reports whether two operands read the same elements of one node.
func (o operand) sameElements(other operand) bool {
	return o.base == other.base && slices.Equal(o.index, other.index)
}

// covers reports whether the view shows every element of its base.
func (o operand) covers() bool { return o.index == nil || coversAll(o.index, o.base.shape.Size()) }

// pick returns the elements of o at index, or all of them for a nil index, in another shape.
func (o operand) pick(shape tensor.Shape, index []int32) operand {
	o.shape = shape
	switch {
	case shape.Size() == 0:
		return constant(shape, nil)
	case index == nil:
		return o
	case o.isConstant():
		return constant(shape, Picked(o.data, index))
	case o.index != nil:
		index = Picked(o.index, index)
	}
	if o.index = index; isIdentity(index, o.base.shape.Size()) {
		o.index = nil
	}
	return o
}

// broadcast repeats o along the axes where shape is larger.
func (o operand) broadcast(shape tensor.Shape) operand {
	if shape.Size() == o.shape.Size() {
		return o.pick(shape, nil)
	}
	return o.pick(shape, BroadcastIndex(o.shape, shape))
}

// view is pick for the node that is being lowered.
func (l *lowerer) view(o operand, shape tensor.Shape, index []int32) operand {
	// A function that came before a slice is computed on the whole, where others can share it.
	if index != nil && !o.function.isAffine() && !o.pick(shape, index).covers() {
		o = l.settle(o)
	}
	o.arranged = join(o.arranged, l.current)
	return o.pick(shape, index)
}

// settle computes an operand's pending function, and leaves a plain view or a constant.
func (l *lowerer) settle(o operand) operand {
	f, computed := o.function, o.computed
	o.function, o.computed = nil, nil
	if f == nil {
		o.arranged = join(o.arranged, computed)
		return o
	}
	// An element that a slice has dropped may lie outside the function's domain.
	if !f.isAffine() && !o.covers() {
		o = l.copyOf(o, nil)
	}
	n := &node{shape: o.base.shape, args: []operand{o.base.whole()}, trail: computed}
	if size := n.shape.Size(); f.isAffine() {
		n.op = &tensor.Affine{Terms: []*tensor.Sparse{sparse.Diagonal(repeated(f.slope, size))}, Bias: repeated(f.offset, size)}
		n.heavy = o.base.heavy
	} else {
		n.op = &tensor.Func{Expr: f.expr()}
	}
	o.base = l.merge(n)
	return o
}

// copyOf returns an Affine that holds the elements of a plain view and no others.
func (l *lowerer) copyOf(o operand, origin *trail) operand {
	return l.affine(o.shape, nil, []summand{{sparse.Diagonal(repeated(1, o.shape.Size())), o}}, origin)
}
