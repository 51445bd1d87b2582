package onnx

import (
	"errors"
	"math"
	"slices"

	"github.com/hecc/hecc/ir"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/runtime/hint"
)

// value is an ONNX tensor: a constant, which joins the program only when an operation on an
// encrypted value uses it, or a value of the program.
type value struct {
	*tensor.Value
	// kind is nil for a step inside a node, which keeps full precision.
	kind *kind
	texts
	// whole says that a value of the program holds only whole numbers.
	whole bool
	// infinite names the weight from which a constant may have an infinity.
	infinite string
	// items are the tensors of a sequence, which is no tensor itself.
	items []*value
}

func constant(data []float64, shape ...int) *value {
	return &value{Value: &tensor.Value{Op: &tensor.Const{Data: data}, Shape: shape}}
}

func scalar(x float64) *value { return constant([]float64{x}) }

func (v *value) isConstant() bool {
	_, ok := v.Op.(*tensor.Const)
	return ok
}

func (v *value) data() []float64 { return v.Op.(*tensor.Const).Data }

func (v *value) rank() int { return len(v.Shape) }

// checkFinite takes a constant.
func (v *value) checkFinite() error {
	switch {
	case isFinite(v.data()):
		return nil
	case v.infinite != "" && !slices.ContainsFunc(v.data(), func(x float64) bool { return x != 0 && !math.IsInf(x, 0) }):
		// Training that diverges leaves other numbers too.
		return hint.Add(errors.New(v.infinite+" holds an infinite number"), maskHint)
	case v.infinite != "":
		return hint.Add(errors.New(v.infinite+" holds an infinite number"), trainingHint)
	}
	return errors.New("a constant that it uses comes out infinite or NaN")
}

// place returns v as a value of the program.
func (r *reader) place(v *value, origin ir.Origin) (*value, error) {
	if !v.isConstant() {
		return v, nil
	}
	if r.placed[v.Value] == nil {
		if err := v.checkFinite(); err != nil {
			return nil, err
		}
		r.placed[v.Value] = &value{
			Value: r.program.Add(v.Op, v.Shape, origin),
			whole: isWhole(v.data()),
		}
	}
	return r.placed[v.Value], nil
}

// emit adds an operation to the program, or computes it now if its arguments are constants.
func (l *lowering) emit(op tensor.Op, shape tensor.Shape, args ...*value) *value {
	if _, isReshape := op.(*tensor.Reshape); !isReshape {
		l.check(checkShape(shape))
	}
	if shape.Size() == 0 {
		return constant(nil, shape...)
	}
	if !slices.ContainsFunc(args, func(arg *value) bool { return !arg.isConstant() }) {
		return l.fold(op, shape, args)
	}
	placed, whole := make([]*tensor.Value, len(args)), true
	for i, arg := range args {
		arg, err := l.place(arg, l.origin)
		if err != nil && !slices.ContainsFunc(args[i].data(), math.IsNaN) {
			arg, err = l.placeMask(args[i], err), nil
		}
		l.check(err)
		placed[i], whole = arg.Value, whole && arg.whole
	}
	v := l.program.Add(op, slices.Clone(shape), l.origin, placed...)
	switch op.(type) {
	case *tensor.MatMul, *tensor.Conv:
		// The host's products are noisy, and an exact step after one must see whole numbers.
		if whole && l.exact {
			v = l.program.Add(&tensor.Unary{Name: "round"}, v.Shape, l.origin, v)
		}
	}
	return &value{Value: v, whole: givesWhole(v, whole)}
}

func (l *lowering) fold(op tensor.Op, shape tensor.Shape, args []*value) *value {
	v := &tensor.Value{Op: op, Shape: shape}
	var data [][]float64
	result := constant(args[0].data(), shape...)
	for _, arg := range args {
		l.check(l.budget.spend(int64(arg.Shape.Size())))
		v.Args, data = append(v.Args, arg.Value), append(data, arg.data())
		if arg.infinite != "" {
			result.infinite = arg.infinite
		}
	}
	if _, isReshape := op.(*tensor.Reshape); isReshape {
		return result
	}
	l.check(l.budget.store(shape))
	l.check(l.budget.spend(int64(shape.Size()) * int64(max(v.Traits().Terms, 1))))
	result.Op = &tensor.Const{Data: tensor.Eval(v, data, 1)}
	return result
}

// typed returns v with an element type. A constant is rounded to it, and an encrypted value at most
// to a whole number.
func (l *lowering) typed(v *value, k *kind) *value {
	if !v.isConstant() && k.class != classFloat && !v.whole {
		v = l.unary("trunc", v)
	}
	result := *v
	if result.kind = k; !v.isConstant() {
		return &result
	}
	result.Value = &tensor.Value{Op: v.Op, Shape: v.Shape, Origin: l.origin}
	l.check(l.budget.spend(int64(v.Shape.Size())))
	if slices.ContainsFunc(v.data(), func(x float64) bool { return k.narrow(x) != x }) {
		l.check(l.budget.store(v.Shape))
		data := make([]float64, len(v.data()))
		for i, x := range v.data() {
			data[i] = k.narrow(x)
		}
		result.Op = &tensor.Const{Data: data}
	}
	return &result
}

// apply emits an operation whose shape follows from its arguments.
func (l *lowering) apply(op tensor.Op, args ...*value) *value {
	shapes := make([]tensor.Shape, len(args))
	for i, arg := range args {
		shapes[i] = arg.Shape
	}
	shape, err := tensor.Infer(op, shapes...)
	l.check(err)
	return l.emit(op, shape, args...)
}

func (l *lowering) unary(name string, x *value) *value { return l.apply(&tensor.Unary{Name: name}, x) }

func (l *lowering) binary(name string, a, b *value) *value {
	return l.apply(&tensor.Binary{Name: name}, a, b)
}

func (l *lowering) add(a, b *value) *value { return l.binary("add", a, b) }
func (l *lowering) sub(a, b *value) *value { return l.binary("sub", a, b) }
func (l *lowering) mul(a, b *value) *value { return l.binary("mul", a, b) }
func (l *lowering) div(a, b *value) *value { return l.binary("div", a, b) }

// scale returns factor·x.
func (l *lowering) scale(x *value, factor float64) *value {
	if factor == 1 {
		return x
	}
	return l.mul(x, scalar(factor))
}

// shift returns x + term.
func (l *lowering) shift(x *value, term float64) *value {
	if term == 0 {
		return x
	}
	return l.add(x, scalar(term))
}

func (l *lowering) reshape(x *value, shape ...int) *value {
	if slices.Equal(x.Shape, shape) {
		return x
	}
	// A stored weight may be larger than anything computed.
	l.check(checkShapeWithin(shape, max(maxElements, x.Shape.Size())))
	l.require(tensor.Shape(shape).Size() == x.Shape.Size(), "a tensor of shape %v cannot take the shape %v", x.Shape, tensor.Shape(shape))
	return l.emit(&tensor.Reshape{}, shape, x)
}

// pace lets an interrupt end a loop over elements.
func (l *lowering) pace(element int) {
	if element%(1<<16) == 0 {
		l.check(l.budget.interrupted())
	}
}

// filled returns a constant whose elements are element(0), element(1), ….
func (l *lowering) filled(shape tensor.Shape, element func(i int) float64) *value {
	l.check(l.budget.store(shape))
	data := make([]float64, shape.Size())
	for i := range data {
		data[i] = element(i)
		l.pace(i)
	}
	return constant(data, shape...)
}

// gather builds a tensor from elements of args, laid end to end. source maps each position of the
// result to one of them, or to -1 for zero.
func (l *lowering) gather(shape tensor.Shape, source func(position []int) int, args ...*value) *value {
	l.check(l.budget.store(shape))
	index, position := make([]int32, shape.Size()), make([]int, len(shape))
	unmoved := len(args) == 1 && len(index) == args[0].Shape.Size()
	for i := range index {
		index[i] = int32(source(position))
		unmoved = unmoved && int(index[i]) == i
		advance(position, shape)
		l.pace(i)
	}
	if unmoved {
		return l.reshape(args[0], shape...)
	}
	return l.emit(&tensor.Gather{Index: index}, shape, args...)
}

// remap moves elements along each axis on its own: place i of the result comes from place
// from(axis, i) of x, or is zero where that is negative.
func (l *lowering) remap(x *value, shape tensor.Shape, from func(axis, i int) int) *value {
	return l.gather(shape, func(position []int) int { return locateElement(x.Shape, position, from) }, x)
}

// locateElement returns the element of a tensor that from maps a position to, or -1.
func locateElement(shape tensor.Shape, position []int, from func(axis, i int) int) int {
	element := 0
	for axis, i := range position {
		if i = from(axis, i); i < 0 {
			return -1
		}
		element = element*shape[axis] + i
	}
	return element
}

// advance steps a position through a shape in row-major order.
func advance(position []int, shape tensor.Shape) {
	for axis := len(shape) - 1; axis >= 0; axis-- {
		if position[axis]++; position[axis] < shape[axis] {
			return
		}
		position[axis] = 0
	}
}

// ones returns a list of n ones.
func ones(n int) []int { return slices.Repeat([]int{1}, n) }
