package discrete

import (
	"math"
	"slices"

	"github.com/hecc/hecc/internal/lineage"
	"github.com/hecc/hecc/ir/tensor"
)

// mostDivisors is how many distinct constants a division is done for one by one. Powers of two share their digits, and do not count.
const mostDivisors = 8

// operate applies a named function to whole numbers. It returns nil if the arguments are not.
func (b *builder) operate(name string, args []*tensor.Value) *tensor.Value {
	x, y := args[0], args[len(args)-1]
	if slices.Contains(roundings, name) {
		return b.round(name, x)
	}
	x, y = b.wholeBounds(name, x, y)
	if !b.allWhole(x, y) {
		return nil
	}
	switch name {
	case "less":
		return b.nonNegative(b.line(b.difference(y, x), 1, -1))
	case "lessequal":
		return b.nonNegative(b.difference(y, x))
	case "equal":
		return b.isZero(b.difference(x, y))
	case "sign":
		return b.difference(b.line(b.nonNegative(x), 2, -1), b.isZero(x))
	case "relu":
		return b.ramp(x)
	case "abs":
		return b.magnitude(x)
	case "max", "min":
		return b.extreme(name, x, y)
	case "pow":
		return nil
	case "mod":
		return b.divideBy(x, y, false).remainder
	case "fmod":
		return b.divideBy(x, y, true).remainder
	}
	return b.bitwise(name, x, y)
}

// wholeBounds replaces a constant that a whole value is compared with by whole numbers nearby that give the same answers.
func (b *builder) wholeBounds(name string, x, y *tensor.Value) (_, _ *tensor.Value) {
	sides := [2]*tensor.Value{x, y}
	for side, bound := range sides {
		other := sides[1-side]
		if constantOf(bound) == nil || !b.whole[other] {
			continue
		}
		lo, hi := b.span(other)
		near := func(c float64) float64 { return min(max(c, lo-1), hi+1) }
		switch {
		case name == "less" && side == 1 || name == "lessequal" && side == 0:
			sides[side] = b.mapped(bound, func(c float64) float64 { return near(math.Ceil(c)) })
		case name == "less" || name == "lessequal":
			sides[side] = b.mapped(bound, func(c float64) float64 { return near(math.Floor(c)) })
		case name == "max":
			sides[side] = b.mapped(bound, func(c float64) float64 { return max(c, lo) })
		case name == "min":
			sides[side] = b.mapped(bound, func(c float64) float64 { return min(c, hi) })
		}
	}
	return sides[0], sides[1]
}

// power returns nil unless x is whole, and the exponent one small whole number.
func (b *builder) power(x, exponent *tensor.Value) *tensor.Value {
	count, isUniform := uniformOf(exponent)
	if !isUniform || !b.allWhole(x, exponent) || count < 1 || count > mostBits || exponent.Shape.Size() > 1 {
		return nil
	}
	y := x
	for range int(count) - 1 {
		y = b.product(y, x)
	}
	if math.Mod(count, 2) == 0 {
		return b.within(y, 0, math.Inf(1))
	}
	return y
}

// ramp is the greater of x and 0.
func (b *builder) ramp(x *tensor.Value) *tensor.Value {
	if y := b.oneTable(x, func(k float64) float64 { return max(k, 0) }); y != nil {
		return y
	}
	_, hi := b.span(x)
	return b.within(b.product(x, b.clean(b.nonNegative(x))), 0, max(hi, 0))
}

func (b *builder) magnitude(x *tensor.Value) *tensor.Value {
	lo, hi := b.span(x)
	return b.within(b.difference(b.line(b.ramp(x), 2, 0), x), max(lo, -hi, 0), max(-lo, hi))
}

func (b *builder) extreme(name string, x, y *tensor.Value) *tensor.Value {
	xLo, xHi := b.span(x)
	yLo, yHi := b.span(y)
	excess := b.ramp(b.difference(x, y))
	if name == "max" {
		return b.within(b.sum(y, excess), max(xLo, yLo), max(xHi, yHi))
	}
	return b.within(b.difference(x, excess), min(xLo, yLo), min(xHi, yHi))
}

// reduceWhole folds some axes with max or min. It returns nil unless x is whole.
func (b *builder) reduceWhole(op *tensor.Reduce, x *tensor.Value) *tensor.Value {
	if !b.whole[x] {
		return nil
	}
	for _, axis := range op.Axes {
		for x.Shape[axis] > 1 {
			// The middle element of an odd number meets itself.
			size, stride, shape := x.Shape[axis], x.Shape[axis+1:].Size(), slices.Clone(x.Shape)
			shape[axis] = (size + 1) / 2
			half := func(first int) *tensor.Value {
				return b.gather(shape, func(e int) int { return (e/stride/shape[axis]*size+first+e/stride%shape[axis])*stride + e%stride }, x)
			}
			x = b.extreme(op.Name, half(0), half(size/2))
		}
	}
	return x
}

// round rounds a whole number, or the quotient of two, or an arrangement of such. It returns nil for anything else.
func (b *builder) round(name string, x *tensor.Value) *tensor.Value {
	if b.whole[x] {
		return x
	}
	if lineage.Is[*tensor.Gather](x) || lineage.Is[*tensor.Reshape](x) {
		parts := make([]*tensor.Value, len(x.Args))
		for i, arg := range x.Args {
			if parts[i] = b.round(name, arg); parts[i] == nil {
				return nil
			}
		}
		return b.add(x.Op, x.Shape, parts...)
	}
	var dividend, divisor *tensor.Value
	switch lineage.Function(x) {
	case "div":
		dividend, divisor = x.Args[0], x.Args[1]
	case "mul":
		for side, factor := range x.Args {
			if data := constantOf(factor); data != nil && !slices.ContainsFunc(data, func(c float64) bool { return !isPowerOfTwo(c) }) {
				dividend, divisor = x.Args[1-side], b.mapped(factor, func(c float64) float64 { return 1 / c })
			}
		}
	}
	if dividend == nil || !b.allWhole(dividend, divisor) {
		return nil
	}
	switch name {
	case "ceil":
		return b.line(b.divideBy(b.line(dividend, -1, 0), divisor, false).quotient, -1, 0)
	case "round":
		// Half way rounds up, and then back down if that gave an odd number.
		d := b.divideBy(b.sum(b.line(dividend, 2, 0), divisor), b.line(divisor, 2, 0), false)
		return b.difference(d.quotient, b.product(b.isZero(d.remainder), b.divide(d.quotient, 2).remainder))
	}
	return b.divideBy(dividend, divisor, name == "trunc").quotient
}

func isPowerOfTwo(x float64) bool {
	fraction, _ := math.Frexp(x)
	return fraction == 0.5
}

// divideBy rounds the quotient down, or towards zero if it truncates. It flags a division by zero.
func (b *builder) divideBy(x, m *tensor.Value, truncates bool) division {
	shape, _ := tensor.Infer(&tensor.Binary{Name: "div"}, x.Shape, m.Shape)
	x, m = b.broadcast(x, shape), b.broadcast(m, shape)
	// With the divisor made positive, the quotient stays and the remainder changes sign.
	sign, isZero := b.line(b.isNegative(m), -2, 1), b.all(shape, 0)
	if constantOf(m) == nil {
		isZero = b.isZero(m)
	}
	lo, hi := b.span(m)
	x, m = b.product(x, sign), b.within(b.sum(b.product(m, sign), isZero), max(lo, -hi, 1), max(-lo, hi, 1))
	d, isDone := b.divideByConstants(x, m)
	if !isDone {
		// For a negative x, the bits of -x - 1 give those of the quotient and the remainder inverted.
		least, most := b.span(x)
		below := b.isNegative(x)
		invert := func(y, by *tensor.Value) *tensor.Value {
			return b.sum(y, b.product(below, b.line(b.difference(by, b.line(y, 2, 0)), 1, -1)))
		}
		d = b.longDivision(b.within(invert(x, b.all(shape, 0)), 0, max(-least-1, most)), m)
		d = division{b.within(invert(d.quotient, b.all(shape, 0)), min(least, 0), max(most, 0)), b.within(invert(d.remainder, m), 0, max(-lo, hi, 1)-1)}
	}
	if least, most := b.span(x); truncates && least < 0 {
		up := b.within(b.product(b.isNegative(x), b.not(b.isZero(d.remainder))), 0, 1)
		d = division{b.sum(d.quotient, up), b.within(b.difference(d.remainder, b.product(up, m)), least, max(most, 0))}
	}
	return division{b.guard(d.quotient, isZero), b.guard(b.product(d.remainder, sign), isZero)}
}

// divideByConstants divides all of x by each distinct element of m in turn, if m is a constant with few.
func (b *builder) divideByConstants(x, m *tensor.Value) (d division, isDone bool) {
	divisors := slices.Compact(slices.Sorted(slices.Values(constantOf(m))))
	if len(divisors) == 0 || len(slices.DeleteFunc(slices.Clone(divisors), isPowerOfTwo)) > mostDivisors {
		return division{}, false
	}
	if len(divisors) == 1 {
		return b.divide(x, divisors[0]), true
	}
	d = division{b.all(x.Shape, 0), b.all(x.Shape, 0)}
	for _, divisor := range divisors {
		part, mask := b.divide(x, divisor), b.mapped(m, func(c float64) float64 { return truth(c == divisor) })
		d = division{b.sum(d.quotient, b.product(part.quotient, mask)), b.sum(d.remainder, b.product(part.remainder, mask))}
	}
	return d, true
}

// bitwise takes the other two functions from And.
func (b *builder) bitwise(name string, x, y *tensor.Value) *tensor.Value {
	if constantOf(x) != nil {
		x, y = y, x
	}
	xWidth, xIsSigned := b.widthOf(x)
	yWidth, yIsSigned := b.widthOf(y)
	width, isSigned := max(xWidth, yWidth), xIsSigned || yIsSigned
	both := b.and(x, y)
	if name == "bitand" {
		return both
	}
	y = b.difference(b.sum(x, y), b.line(both, 1+truth(name == "bitxor"), 0))
	return b.within(y, -math.Ldexp(truth(isSigned), width), math.Ldexp(1, width)-1)
}

func (b *builder) and(x, y *tensor.Value) *tensor.Value {
	xWidth, xIsSigned := b.widthOf(x)
	yWidth, yIsSigned := b.widthOf(y)
	// Above this width the result has only copies of its sign.
	width := max(xWidth, yWidth)
	if !xIsSigned {
		width = min(width, xWidth)
	}
	if !yIsSigned {
		width = min(width, yWidth)
	}
	if width > mostBits {
		return b.tooWide(b.sum(x, y))
	}
	total := b.product(b.product(x, b.all(nil, 0)), y)
	if mask, isUniform := uniformOf(y); isUniform {
		b.digits(x, width, func(place int, apply func(func(int64) int64) *tensor.Value) {
			if own := int64(mask) >> place & (digit - 1); own != 0 {
				total = b.sum(total, b.line(apply(func(k int64) int64 { return k & own }), math.Ldexp(1, place), 0))
			}
		})
	} else {
		others := b.bits(y, width)
		for j, bit := range b.bits(x, width) {
			total = b.sum(total, b.line(b.product(bit, others[j]), math.Ldexp(1, j), 0))
		}
	}
	if xIsSigned && yIsSigned {
		total = b.sum(total, b.line(b.product(b.isNegative(x), b.isNegative(y)), -math.Ldexp(1, width), 0))
	}
	return total
}

func (b *builder) isNegative(x *tensor.Value) *tensor.Value {
	if constantOf(x) != nil {
		return b.mapped(x, func(k float64) float64 { return truth(k < 0) })
	}
	return b.clean(b.not(b.nonNegative(x)))
}
