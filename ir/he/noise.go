package he

import (
	"math"

	"github.com/hecc/hecc/runtime"
)

// errorDeviation is that of the errors in keys and fresh ciphertexts.
const errorDeviation = 3.2

// Level describes one level of a chain of moduli, without building its ring.
type Level struct {
	Scale float64
	// Digits is the number of parts into which a key switch splits a ciphertext.
	Digits int
	// These are the variances that an encryption, a division by a prime, and a key switch before
	// its division add to the real part of a slot.
	Fresh, Rounding, Switching float64
}

// Levels describes every level of a chain.
func Levels(p runtime.ParametersLiteral) []Level {
	n := float64(int(1) << p.LogN)
	levels := make([]Level, len(p.Q))
	scale := p.Scale
	for l := range levels {
		if l > 0 {
			scale = math.Sqrt(scale * float64(p.Q[l]))
		}
		// A slot's real part sums N coefficients with weights whose squares average a half.
		perSlot := n / 2 / (scale * scale)
		digits, squares := digitsAt(p, l)
		levels[l] = Level{
			Scale: scale, Digits: digits,
			Fresh: perSlot * errorDeviation * errorDeviation,
			// Rounding errors of variance 1/12 meet a secret with 2N/3 entries of ±1.
			Rounding:  perSlot * n / 18,
			Switching: perSlot * errorDeviation * errorDeviation * n / 12 * squares,
		}
	}
	return levels
}

// digitsAt returns the number of digits at a level, and the sum of their squared moduli over the
// squared special modulus.
func digitsAt(p runtime.ParametersLiteral, level int) (digits int, squares float64) {
	special := 1.0
	for _, prime := range p.P[:p.Special[level]] {
		special *= float64(prime)
	}
	digit := 1.0
	for _, prime := range p.Q[:level+1] {
		if digit > 1 && digit*float64(prime) > 2*special {
			digits, squares, digit = digits+1, squares+digit/special*(digit/special), 1
		}
		digit *= float64(prime)
	}
	return digits + 1, squares + digit/special*(digit/special)
}
