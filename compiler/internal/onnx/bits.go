package onnx

import (
	"math"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
)

// exactBits is how many bits of a whole number a float64 holds.
const exactBits = 53

// withAllDigits makes a 64-bit integer that has lost its last digits so large that the enclave flags its remainder.
// The client does the same for an index.
func (l *lowering) withAllDigits(x *value) *value {
	if !l.exact || x.kind.class == classFloat || x.kind.bits < 64 || x.isConstant() || isRawInput(x.Value) {
		return x
	}
	return l.like(l.add(x, l.scale(l.binary("lessequal", scalar(1<<exactBits), l.unary("abs", x)), 1<<127)), x)
}

// integerInput returns an input whose bits the node reads.
func (l *lowering) integerInput(i int) *value {
	x := l.input(i)
	l.require(x.kind.class == classSigned || x.kind.class == classUnsigned, "its input %d is not of an integer type", i+1)
	l.require(!x.isConstant() || !slices.ContainsFunc(x.data(), func(k float64) bool { return math.Abs(k) >= 1<<exactBits }),
		"it has a constant over the limit of 2^%d", exactBits)
	return l.withAllDigits(x)
}

// placeValues returns what each bit of a type is worth. The last of a signed type stands for all above it too.
func placeValues(k *kind) []float64 {
	places := make([]float64, min(k.bits, exactBits+1))
	for i := range places {
		places[i] = math.Ldexp(1, i)
	}
	if k.class == classSigned {
		places[len(places)-1] *= -1
	}
	return places
}

// bitsOf gives x a last axis with its two's complement.
func (l *lowering) bitsOf(x *value) *value {
	fractions := l.filled(tensor.Shape{len(placeValues(x.kind))}, func(i int) float64 { return math.Ldexp(1, -i) })
	return l.binary("mod", l.unary("floor", l.mul(l.withAxis(x, x.rank()), fractions)), scalar(2))
}

// bitwise applies a named function. An enclave makes each bit of the result sum·(a + b) + product·a·b.
func bitwise(name string, sum, product float64) lowerFunc {
	return func(l *lowering) *value {
		a, b := l.integerInput(0), l.integerInput(1)
		for _, pair := range [][2]*value{{a, b}, {b, a}} {
			if sum == 0 && isLowMask(pair[1]) {
				return l.like(l.binary("mod", pair[0], l.shift(pair[1], 1)), a)
			}
		}
		if !l.exact {
			return l.like(l.binary(name, a, b), a)
		}
		x, y, places := l.bitsOf(a), l.bitsOf(b), placeValues(a.kind)
		bits := l.add(l.scale(l.add(x, y), sum), l.scale(l.mul(x, y), product))
		total := l.reduce("add", l.mul(bits, constant(places, len(places))), []int{bits.rank() - 1})
		total = l.reshape(total, bits.Shape[:bits.rank()-1]...)
		total.whole = true
		return l.like(total, a)
	}
}

// isLowMask reports whether an And with a value is a remainder, which a client can take of an index.
func isLowMask(v *value) bool {
	return v.isConstant() && !slices.ContainsFunc(v.data(), func(k float64) bool { return k < 0 || int64(k)&(int64(k)+1) != 0 })
}

func lowerBitwiseNot(l *lowering) *value {
	x, allSet := l.integerInput(0), -1.0
	if x.kind.class == classUnsigned {
		l.require(x.kind.bits < exactBits, "its result is over the limit of 2^%d", exactBits)
		allSet = math.Ldexp(1, x.kind.bits) - 1
	}
	return l.like(l.sub(scalar(allSet), x), x)
}

func lowerBitShift(l *lowering) *value {
	x, by := l.integerInput(0), l.integerInput(1)
	l.require(x.kind.class == classUnsigned && l.attributes["direction"] != nil, "it needs a direction and unsigned integers")
	isLeft, width := l.choice("direction", "LEFT", "RIGHT") == "LEFT", x.kind.bits
	l.require(!by.isConstant() || !slices.ContainsFunc(by.data(), func(k float64) bool { return k >= float64(width) }),
		"it shifts by all of its %d bits, which CPUs do in different ways", width)
	// A table keeps the factor exact, and has no row for a shift that is too long.
	powers := l.filled(tensor.Shape{width}, func(i int) float64 { return math.Ldexp(1, i) })
	factor := l.reshape(l.apply(&tensor.Embed{Rows: width, Table: powers.data()}, by), by.Shape...)
	// A hash relies on the overflow that other arithmetic is taken not to have.
	held := l.binary("mod", x, scalar(math.Ldexp(1, min(width, exactBits))))
	if isLeft {
		return l.like(l.binary("mod", l.mul(held, factor), scalar(math.Ldexp(1, width))), x)
	}
	if !l.exact && !by.isConstant() {
		// A choice among all the shifts is far cheaper than a division by an encrypted number.
		shifts := l.mul(l.unary("floor", l.div(l.withAxis(held, held.rank()), powers)), l.indicators(by, width))
		return l.like(l.reshape(l.reduce("add", shifts, []int{shifts.rank() - 1}), shifts.Shape[:shifts.rank()-1]...), x)
	}
	return l.like(l.unary("floor", l.div(held, factor)), x)
}
