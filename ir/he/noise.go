package he

import (
	"math"
	"slices"

	"github.com/hecc/hecc/runtime"
)

const (
	// errorDeviation is that of the errors in keys and fresh ciphertexts.
	errorDeviation = 3.2
	// seriesRoundings is the variance, in roundings, in a series' first square and again in its result.
	seriesRoundings = 2
)

// Noise holds the variances that an operation adds to the real part of a slot. Simulate draws them.
//
// Deprecated: Only hecc itself needs this.
type Noise struct {
	// Result is added to the result. Inner is added on the way: to a map's argument by a baby step,
	// or to a series' first square.
	Result, Inner float64
	// Stop is added to a map's argument by each stop on a baby step's detour.
	Stop float64
	// Weight is the error of a map's weight, for each slot in the period of its diagonal.
	Weight float64
}

// NoiseOf returns the noise of an operation that has the given depth, and its result at a level.
// A bootstrap's is given by BootstrapDeviation.
//
// Deprecated: Only hecc itself needs this.
func NoiseOf(op Op, p runtime.ParametersLiteral, level, depth int) Noise {
	if linear, ok := op.(*Linear); ok && linear.Map != nil && linear.Map.KeyLevel > level+1 {
		p.Special = slices.Clone(p.Special)
		p.Special[level+1] = p.Special[linear.Map.KeyLevel]
	}
	if noise := infoOf(op).noise; noise != nil {
		return noise(p, level, depth)
	}
	return Noise{}
}

// level describes one level of a chain of moduli, without building its ring.
type level struct {
	scale float64
	// These are the variances that an encryption, a division by a prime, and a key switch before
	// its division add to the real part of a slot.
	fresh, rounding, switching float64
}

func levelOf(p runtime.ParametersLiteral, l int) level {
	n, scale := float64(int(1)<<p.LogN), p.Scale
	for _, prime := range p.Q[1 : l+1] {
		scale = math.Sqrt(scale * float64(prime))
	}
	// A slot's real part sums N coefficients with weights whose squares average a half.
	perSlot := n / 2 / (scale * scale)
	return level{
		scale: scale,
		fresh: perSlot * errorDeviation * errorDeviation,
		// Rounding errors of variance 1/12 meet a secret with 2N/3 entries of ±1.
		rounding:  perSlot * n / 18,
		switching: perSlot * errorDeviation * errorDeviation * n / 12 * digitSquares(p, l),
	}
}

// digitSquares returns the sum of a level's squared digit moduli over the squared special modulus.
func digitSquares(p runtime.ParametersLiteral, level int) (squares float64) {
	special := 1.0
	for _, prime := range p.P[:p.Special[level]] {
		special *= float64(prime)
	}
	digit := 1.0
	for _, prime := range p.Q[:level+1] {
		if digit > 1 && digit*float64(prime) > 2*special {
			squares, digit = squares+digit/special*(digit/special), 1
		}
		digit *= float64(prime)
	}
	return squares + digit/special*(digit/special)
}
