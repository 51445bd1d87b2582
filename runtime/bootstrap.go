package runtime

import (
	"github.com/hecc/hecc/runtime/internal/common/security"
	"github.com/hecc/hecc/runtime/internal/evaluator/engine"
)

// BootstrapLiteral describes bootstrapping. With it Q is a base prime, the computing primes of levels
// 1 to Top, and Depth primes that only bootstrapping uses.
type BootstrapLiteral struct {
	// Periods lists the periods of the values that are bootstrapped.
	Periods []int
	// Reserve is the level at which a bootstrap takes its argument.
	Reserve int
	// ToCoefficients and ToSlots share out the bits of the longest period, lowest first, among the
	// stages of the two transforms. Each stage takes a level, so ToCoefficients has Reserve of them.
	ToCoefficients, ToSlots []int
	// Degree is that of the modular reduction's polynomial: 54, or 62 for more precision.
	Degree int
	// Ratio is the base prime over the largest coefficient of a message.
	Ratio float64
	// Scale is that of the modular reduction's argument.
	Scale float64
	// Circle fits the modular reduction to whole turns, which Evaluator.Sine needs. Ratio may then be as low as 4,
	// but Evaluator.Bootstrap still needs 16.
	Circle bool `json:",omitempty"`
	// Radix is how many of a period's repeats one round sums, or 0 for 2. It changes only the keys and the time.
	Radix int `json:",omitempty"`
}

// Depth returns the number of primes above the computing ones.
func (b *BootstrapLiteral) Depth() int { return (*engine.BootstrapSpec)(b).Depth() }

// Top returns the highest level that a bootstrap reaches, or the highest of all if there is none. An input may start above it.
func (l ParametersLiteral) Top() int {
	if l.Bootstrap == nil {
		return len(l.Q) - 1
	}
	return len(l.Q) - 1 - l.Bootstrap.Depth()
}

// MaxSparseLogQP returns the largest SparseLogQP that keeps 128-bit security for a ternary secret of
// weight 32, or 0 for a ring that cannot bootstrap. Log N 17 is held to the bound of log N 16.
//
// Deprecated: Only hecc itself needs this.
func MaxSparseLogQP(logN int) int { return security.MaxSparseLogQP(logN) }

// SparseLogQP returns log2 of the modulus of the one key that is under bootstrapping's sparse secret:
// the base prime and the special primes of level 0. It returns 0 without bootstrapping.
//
// Deprecated: Only hecc itself needs this.
func (p *Parameters) SparseLogQP() float64 { return p.inner.SparseLogQP() }

// BootstrapKeys returns exactly the keys that a bootstrap of a period to a level uses, in order, or nil
// if the parameters allow no such bootstrap. Every target level uses the same keys.
//
// Deprecated: Only hecc itself needs this.
func (p *Parameters) BootstrapKeys(period, level int) []Key {
	b := p.inner.Bootstrapper
	if b == nil || b.CheckTarget(period, level) != nil {
		return nil
	}
	return each(b.Keys(period), keyOf)
}

// BootstrapBytes returns the memory of the encoded matrices for one of the literal's Periods. Matrices
// that periods share count for the first of them, so the sum over Periods is the whole. Target levels
// play no part: one copy, made for Top, serves them all.
//
// Deprecated: Only hecc itself needs this.
func (p *Parameters) BootstrapBytes(period int) int64 {
	if p.inner.Bootstrapper == nil {
		return 0
	}
	return p.inner.Bootstrapper.EncodedBytes(period)
}
