package discrete

import (
	"fmt"
	"math"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/runtime/hint"
)

const (
	// mostBits is the width of the whole numbers that tables take. Each bit costs one in every prime.
	mostBits = 24
	mostSpan = 1 << mostBits
	// One bootstrap takes off a digit. A larger one would amplify the noise by its square.
	digitBits = 4
	digit     = 1 << digitBits
)

func (b *builder) tooWide(x *tensor.Value) *tensor.Value {
	lo, hi := b.span(x)
	return b.refuse(x, x.Shape, hint.Add(fmt.Errorf("it needs the digits of whole numbers that can lie anywhere in %.6g:%.6g, and the limit is a width of %d bits",
		lo, hi, mostBits),
		"narrow the inputs or the products before this node, or pass --mode assisted"))
}

// division is a quotient that is rounded down, and what that leaves.
type division struct{ quotient, remainder *tensor.Value }

type divisionKey struct {
	dividend *tensor.Value
	divisor  float64
}

// oneTable returns a function of x as one table, or nil if x has too many values for that.
func (b *builder) oneTable(x *tensor.Value, f func(float64) float64) *tensor.Value {
	if constantOf(x) != nil {
		return b.mapped(x, f)
	}
	lo, hi := b.span(x)
	if !(hi-lo < usualEntries) {
		return nil
	}
	return b.table(x, list(lo, hi, f), usualEntries)
}

// divide divides by a positive whole number.
func (b *builder) divide(x *tensor.Value, m float64) division {
	key := divisionKey{x, m}
	if _, known := b.divisions[key]; !known {
		d := b.newDivision(x, m)
		lo, hi := b.span(x)
		b.divisions[key] = division{b.within(d.quotient, math.Floor(lo/m), math.Floor(hi/m)), b.within(d.remainder, 0, m-1)}
	}
	return b.divisions[key]
}

func (b *builder) newDivision(x *tensor.Value, m float64) division {
	lo, hi := b.span(x)
	fromQuotient := func(q *tensor.Value) division { return division{q, b.difference(x, b.line(q, m, 0))} }
	factor := min(m, digit)
	for math.Mod(m, factor) != 0 {
		factor--
	}
	if factor == 1 && m > digit && m <= mostEntries {
		factor = m
	}
	switch least := math.Floor(lo / m); {
	case m == 1:
		return division{x, b.all(x.Shape, 0)}
	case least == math.Floor(hi/m):
		return fromQuotient(b.all(x.Shape, least))
	case hi-lo < usualEntries:
		return fromQuotient(b.oneTable(x, func(k float64) float64 { return math.Floor(k / m) }))
	case !(hi-lo < mostSpan):
		return division{b.tooWide(x), b.tooWide(x)}
	case factor == m:
		r := b.cycle(x, list(0, m-1, func(k float64) float64 { return k }).values)
		return division{b.line(b.difference(x, r), 1/m, 0), r}
	case factor == 1:
		d := b.longDivision(b.line(x, 1, -least*m), b.all(x.Shape, m))
		return division{b.line(d.quotient, 1, least), d.remainder}
	}
	first := b.divide(x, factor)
	rest := b.divide(first.quotient, m/factor)
	return division{rest.quotient, b.sum(first.remainder, b.line(rest.remainder, factor, 0))}
}

// nonNegative is 1 where x is 0 or more. Taking off a digit keeps the sign.
func (b *builder) nonNegative(x *tensor.Value) *tensor.Value {
	if lo, hi := b.span(x); lo >= 0 || hi < 0 {
		return b.all(x.Shape, truth(lo >= 0))
	}
	if y := b.oneTable(x, func(k float64) float64 { return truth(k >= 0) }); y != nil {
		return y
	}
	return b.nonNegative(b.divide(x, digit).quotient)
}

func (b *builder) isZero(x *tensor.Value) *tensor.Value {
	lo, hi := b.span(x)
	if reach := max(-lo, hi); lo > 0 || hi < 0 || reach == 0 {
		return b.all(x.Shape, truth(reach == 0))
	} else if reach < page {
		return b.cycle(x, list(0, reach, func(k float64) float64 { return truth(k == 0) }).values)
	}
	high := b.divide(x, digit).quotient
	return b.product(b.isZero(high), b.cycle(x, list(0, digit-1, func(k float64) float64 { return truth(k == 0) }).values))
}

// digits yields the place of each digit of x's two's complement below a width, and a way to apply a function to that digit.
func (b *builder) digits(x *tensor.Value, width int, yield func(place int, apply func(func(int64) int64) *tensor.Value)) {
	for place := 0; place < width; place += digitBits {
		if place > 0 {
			x = b.divide(x, digit).quotient
		}
		size, rest := int64(1)<<min(digitBits, width-place), x
		yield(place, func(f func(int64) int64) *tensor.Value {
			at := func(k float64) float64 { return float64(f(int64(k) & (size - 1))) }
			if lo, hi := b.span(rest); hi-lo < float64(size) || constantOf(rest) != nil {
				return b.oneTable(rest, at)
			}
			return b.cycle(rest, list(0, float64(size-1), at).values)
		})
	}
}

// bits returns the lowest bits of x's two's complement.
func (b *builder) bits(x *tensor.Value, width int) (bits []*tensor.Value) {
	if constantOf(x) != nil {
		for j := range width {
			bits = append(bits, b.mapped(x, func(k float64) float64 { return float64(int64(k) >> j & 1) }))
		}
		return bits
	}
	b.digits(x, width, func(place int, apply func(func(int64) int64) *tensor.Value) {
		for j := range min(digitBits, width-place) {
			bits = append(bits, apply(func(k int64) int64 { return k >> j & 1 }))
		}
	})
	return bits
}

// widthOf returns how many bits of x are not copies of its sign, and whether that can be set.
func (b *builder) widthOf(x *tensor.Value) (width int, isSigned bool) {
	lo, hi := b.span(x)
	_, width = math.Frexp(min(max(-lo-1, hi, 0), math.MaxFloat32))
	return width, lo < 0
}

// longDivision divides an x that is not negative by an m that is positive, a bit of the quotient at a time.
func (b *builder) longDivision(x, m *tensor.Value) division {
	width, _ := b.widthOf(x)
	divisorWidth, _ := b.widthOf(m)
	if width > mostBits {
		return division{b.tooWide(x), b.tooWide(x)}
	}
	_, most := b.span(x)
	leastDivisor, mostDivisor := b.span(m)
	bits, quotient := b.bits(m, divisorWidth), b.all(x.Shape, 0)
	for j, bit := range bits {
		bits[j] = b.clean(bit)
	}
	for k := width - 1; k >= 0; k-- {
		if math.Ldexp(leastDivisor, k) > most {
			continue
		}
		// The bits that a shift takes past x's width need only be known to be there.
		shifted, beyond := b.all(x.Shape, 0), b.all(x.Shape, 0)
		for j, bit := range bits {
			if j+k < width {
				shifted = b.sum(shifted, b.line(bit, math.Ldexp(1, j+k), 0))
			} else {
				beyond = b.sum(beyond, b.line(bit, math.Ldexp(1, width), 0))
			}
		}
		fits := b.clean(b.nonNegative(b.difference(x, b.sum(shifted, beyond))))
		most = min(most, math.Ldexp(mostDivisor, k)-1)
		x, quotient = b.within(b.difference(x, b.product(fits, shifted)), 0, most), b.sum(quotient, b.line(fits, math.Ldexp(1, k), 0))
	}
	return division{quotient, x}
}
