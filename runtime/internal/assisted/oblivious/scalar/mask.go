// Package scalar computes functions of secret numbers. No branch, loop count or memory index
// depends on an argument: each function works out all its cases, and a mask picks one.
//
// It calls only those functions of package math that are one instruction or a few on bits: Abs,
// Copysign, Sqrt and the conversions to and from bits. docs/internals/constant-time.md gives the ranges.
package scalar

import (
	"math"
	"math/bits"
)

// Mask is a secret condition: all ones if it holds, and otherwise zero.
type Mask uint64

const (
	signBit      = 1 << 63
	fractionBits = 52
	fractionMask = 1<<fractionBits - 1
	exponentBias = 1023
	infinityBits = 0x7ff << fractionBits
	oneBits      = exponentBias << fractionBits
)

// below compares unsigned integers.
func below(a, b uint64) Mask {
	_, borrow := bits.Sub64(a, b, 0)
	return Mask(-borrow)
}

func magnitude(x float64) uint64 { return math.Float64bits(x) &^ signBit }

// bit holds if the bit of n at a public position is set.
func bit(n uint64, position uint) Mask { return Mask(-(n >> position & 1)) }

// Same holds if two integers are equal.
func Same(a, b uint64) Mask { return below(a^b, 1) }

// IsNaN holds if x is not a number.
func IsNaN(x float64) Mask { return below(infinityBits, magnitude(x)) }

// IsFinite holds if x is neither infinite nor NaN.
func IsFinite(x float64) Mask { return below(magnitude(x), infinityBits) }

// IsZero holds for both zeros.
func IsZero(x float64) Mask { return below(magnitude(x), 1) }

// IsNegative is x < 0.
func IsNegative(x float64) Mask { return below(math.Float64bits(x)-(signBit+1), infinityBits) }

// Less is a < b. The difference of two floats is zero only if they are equal.
func Less(a, b float64) Mask { return IsNegative(a - b) }

// LessEqual is a <= b.
func LessEqual(a, b float64) Mask { return ^(Less(b, a) | IsNaN(a) | IsNaN(b)) }

// Equal is a == b.
func Equal(a, b float64) Mask { return LessEqual(a, b) &^ Less(a, b) }

// Select returns yes if m holds, and otherwise no.
func (m Mask) Select(yes, no float64) float64 {
	n := math.Float64bits(no)
	return math.Float64frombits(n ^ (n^math.Float64bits(yes))&uint64(m))
}

// Keep returns x if m holds, and otherwise 0.
func (m Mask) Keep(x float64) float64 { return math.Float64frombits(math.Float64bits(x) & uint64(m)) }

// Spoil returns NaN if m holds, and otherwise x.
func (m Mask) Spoil(x float64) float64 { return math.Float64frombits(math.Float64bits(x) | uint64(m)) }

// Number returns 1 if m holds, and otherwise 0.
func (m Mask) Number() float64 { return math.Float64frombits(oneBits & uint64(m)) }

func (m Mask) negate(x float64) float64 {
	return math.Float64frombits(math.Float64bits(x) ^ uint64(m)&signBit)
}

// rank numbers the floats in increasing order, with -0 before 0.
func rank(x float64) uint64 {
	b := math.Float64bits(x)
	return b ^ (uint64(int64(b)>>63) | signBit)
}

// Max is the built-in max: NaN if either argument is.
func Max(a, b float64) float64 {
	return (IsNaN(a) | IsNaN(b)).Spoil(below(rank(a), rank(b)).Select(b, a))
}

// Min is the built-in min: NaN if either argument is.
func Min(a, b float64) float64 {
	return (IsNaN(a) | IsNaN(b)).Spoil(below(rank(a), rank(b)).Select(a, b))
}

// Relu is max(x, 0).
func Relu(x float64) float64 {
	b := math.Float64bits(x)
	return math.Float64frombits(b &^ uint64(below(b-signBit, infinityBits+1)))
}

// Sign returns -1, 0 or 1, and 0 for NaN.
func Sign(x float64) float64 { return IsNegative(-x).Number() - IsNegative(x).Number() }

// atMost returns the lesser of x and a limit, and keeps a NaN.
func atMost(x, limit float64) float64 { return Less(limit, x).Select(limit, x) }
