package onnx

import (
	"errors"
	"math"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
)

func unary(name string) lowerFunc {
	return func(l *lowering) *value { return l.unary(name, l.input(0)) }
}

func arithmetic(name string) lowerFunc {
	return func(l *lowering) *value {
		a, b := l.operands()
		if name == "mul" && (l.isAnnulled(a, b) || l.isAnnulled(b, a)) {
			return l.filled(l.broadcastShape(a.Shape, b.Shape), func(int) float64 { return 0 })
		}
		return l.binary(name, a, b)
	}
}

// isAnnulled reports whether a function of single columns is multiplied by zeros. Exporters so make a constant with
// as many rows as a column, and test for infinities that no input has.
func (l *lowering) isAnnulled(x, by *value) bool {
	if x.isConstant() || !by.isConstant() || slices.ContainsFunc(by.data(), func(k float64) bool { return k != 0 }) || !l.lineage.FollowsInputs(x.Value) {
		return false
	}
	if x.kind.class == classFloat {
		l.takenForNumbers = append(l.takenForNumbers, x.Value)
	}
	return true
}

func comparison(name string, swapped bool) lowerFunc {
	return func(l *lowering) *value {
		if name == "equal" && l.anyInput(0).kind == stringKind {
			return l.equalTexts(l.anyInput(0), l.anyInput(1))
		}
		a, b := l.operands()
		if name == "equal" && a.Value == b.Value && a.kind.class == classFloat && l.mayMiss(a) {
			return l.typed(l.sub(scalar(1), l.unary("isnan", a)), boolKind)
		}
		if swapped {
			a, b = b, a
		}
		return l.typed(l.compare(name, a, b), boolKind)
	}
}

func lowerIsNaN(l *lowering) *value {
	x := l.input(0)
	if l.mayMiss(x) {
		return l.typed(l.unary("isnan", x), boolKind)
	}
	l.takenForNumbers = append(l.takenForNumbers, x.Value)
	return l.test(math.IsNaN)
}

func lowerIsInf(l *lowering) *value {
	negative, positive := l.int("detect_negative", 1) != 0, l.int("detect_positive", 1) != 0
	// The client refuses an infinite input.
	if x := l.input(0); l.exact && !x.isConstant() && !l.lineage.IsColumns(x.Value) {
		below, above := l.binary("less", x, scalar(-math.MaxFloat64)), l.binary("less", scalar(math.MaxFloat64), x)
		return l.typed(l.add(l.scale(below, truth(negative)), l.scale(above, truth(positive))), boolKind)
	}
	return l.test(func(x float64) bool { return negative && math.IsInf(x, -1) || positive && math.IsInf(x, 1) })
}

// test asks a question whose answer is no for a finite number, as every one in a ciphertext is.
func (l *lowering) test(holds func(float64) bool) *value {
	x := l.input(0)
	return l.typed(l.filled(x.Shape, func(i int) float64 { return truth(x.isConstant() && holds(x.data()[i])) }), boolKind)
}

func variadic(name string) lowerFunc {
	return func(l *lowering) *value {
		inputs := l.allInputs()
		result := inputs[0]
		for _, x := range inputs[1:] {
			result = l.binary(name, result, x)
		}
		return result
	}
}

// extreme is Max or Min, either of which may serve as half a Clip with an infinite bound.
func extreme(name string) lowerFunc {
	return func(l *lowering) *value {
		inputs := l.allInputs()
		result := inputs[0]
		for _, x := range inputs[1:] {
			if result.isConstant() {
				result, x = x, result
			}
			result = l.bound(name, result, x)
		}
		return result
	}
}

// bound returns the max or the min of x and a limit, and drops a limit that no float32 passes.
func (l *lowering) bound(name string, x, limit *value) *value {
	if !x.isConstant() && limit.isConstant() && limit.Shape.Size() == 1 && limit.rank() <= x.rank() {
		far := math.MaxFloat32
		if l.exact {
			// In an enclave x may be infinite.
			far = math.Inf(1)
		}
		if at := limit.data()[0]; name == "max" && at <= -far || name == "min" && at >= far {
			return x
		}
	}
	return l.binary(name, x, limit)
}

func lowerClip(l *lowering) *value {
	x := l.input(0)
	for i, side := range []struct{ attribute, function string }{{"min", "max"}, {"max", "min"}} {
		if l.has(1 + i) {
			x = l.bound(side.function, x, l.reshape(l.input(1+i)))
		} else if l.attributes[side.attribute] != nil {
			x = l.bound(side.function, x, scalar(l.float(side.attribute, 0)))
		}
	}
	return x
}

func lowerDiv(l *lowering) *value {
	a, b := l.operands()
	l.require(a.isConstant() || !b.isConstant() || !slices.Contains(b.data(), 0), "it divides by zero")
	return l.div(a, b)
}

func lowerMod(l *lowering) *value {
	name := "mod"
	if l.flag("fmod") {
		name = "fmod"
	}
	a, b := l.operands()
	l.require(a.isConstant() || !b.isConstant() || !slices.Contains(b.data(), 0), "it divides by zero")
	return l.binary(name, l.withAllDigits(a), b)
}

func lowerMean(l *lowering) *value { return l.div(variadic("add")(l), scalar(float64(len(l.args)))) }

func lowerNot(l *lowering) *value { return l.sub(scalar(1), l.input(0)) }

func lowerOr(l *lowering) *value {
	a, b := l.operands()
	return l.sub(l.add(a, b), l.mul(a, b))
}

func lowerXor(l *lowering) *value {
	difference := l.sub(l.operands())
	return l.mul(difference, difference)
}

func lowerWhere(l *lowering) *value {
	branches := l.alike(l.anyInput(1), l.anyInput(2))
	condition, a, b := l.input(0), branches[0], branches[1]
	if x, isNegated := gapsOf(condition.Value); x != nil {
		if isNegated {
			slices.Reverse(branches)
		}
		if filler, kept := branches[0], branches[1]; filler.isConstant() && kept.Value == x {
			return l.like(l.fill(kept, filler), a)
		}
	}
	if !condition.isConstant() {
		return l.like(l.choose(condition, a, b), a)
	}
	shape := l.broadcastShape(l.broadcastShape(a.Shape, b.Shape), condition.Shape)
	return l.like(l.gather(shape, func(position []int) int {
		if condition.data()[broadcastElement(condition.Shape, position)] != 0 {
			return broadcastElement(a.Shape, position)
		}
		return a.Shape.Size() + broadcastElement(b.Shape, position)
	}, a, b), a)
}

func (l *lowering) broadcastShape(a, b tensor.Shape) tensor.Shape {
	shape, err := tensor.Infer(&tensor.Binary{Name: "add"}, a, b)
	l.check(err)
	return shape
}

// broadcastsTo refuses an operand that would enlarge a tensor of the given shape.
func (l *lowering) broadcastsTo(what string, operand *value, shape tensor.Shape) {
	l.require(slices.Equal(l.broadcastShape(shape, operand.Shape), shape), "its %s of shape %v does not fit the shape %v", what, operand.Shape, shape)
}

// broadcastElement returns the element of a tensor that broadcasts to a position.
func broadcastElement(shape tensor.Shape, position []int) int {
	return locateElement(shape, position[len(position)-len(shape):], func(axis, i int) int { return i % shape[axis] })
}

func lowerCast(l *lowering) *value {
	l.need("to")
	k, err := kindOf(l.int("to", 0))
	l.check(err)
	return l.cast(l.anyInput(0), k)
}

func lowerCastLike(l *lowering) *value { return l.cast(l.anyInput(0), l.anyInput(1).kind) }

func (l *lowering) cast(x *value, to *kind) *value {
	// These apply only to floats of 8 bits or fewer.
	l.ignore("saturate", "round_mode")
	from := x.kind
	if from == to {
		return x
	}
	l.require(from != stringKind && to != stringKind, "it converts between text and numbers")
	l.require(to.class != classFloat || to.bits >= 16, "it rounds to a float of %d bits, which is not supported", to.bits)
	if to == boolKind && !x.isConstant() {
		return l.typed(l.sub(scalar(1), l.compare("equal", x, scalar(0))), to)
	}
	result := l.typed(x, to)
	keepsSign := to.class != classUnsigned || from.class == classUnsigned
	widens := to.bits >= 32 && keepsSign || from == boolKind ||
		from.class != classFloat && from.bits < to.bits && (to.class == classSigned || to.class == from.class)
	if x.isConstant() || to.class == classFloat || widens {
		return result
	}
	return l.wrapped(result, to, errors.New("it narrows encrypted values to a type that may not hold them"), "cast to int32, int64 or float instead")
}
