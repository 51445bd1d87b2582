package runtime

import (
	"time"

	"github.com/hecc/hecc/runtime/internal/common/program"
	"github.com/hecc/hecc/runtime/internal/common/security"
	"github.com/hecc/hecc/runtime/internal/evaluator/engine"
	"github.com/hecc/hecc/runtime/internal/weights"
)

// Kernels names the arithmetic kernels in use: "avx512ifma" or "portable". The environment
// variable HECC_KERNELS overrides the choice.
func Kernels() string { return engine.Kernels() }

// MaxLogQP returns the largest log2 of any key's modulus that keeps 128-bit security in a
// ring of degree 2^logN, with a uniform ternary secret and errors of standard deviation 3.2. It
// returns 0 for a ring that is not supported. The bounds are those of "Security Guidelines for
// Implementing Homomorphic Encryption" (Bossuat et al., ePrint 2024/463).
//
// Deprecated: Only hecc itself needs this.
func MaxLogQP(logN int) int { return security.MaxLogQP(logN) }

// Parameters is a checked ParametersLiteral, with 128-bit security.
type Parameters struct{ inner *program.Parameters }

// NewParameters checks a literal. It refuses a modulus over MaxLogQP.
func NewParameters(literal ParametersLiteral) (*Parameters, error) {
	params, err := program.NewParameters(program.Literal{
		LogN: literal.LogN, Q: literal.Q, P: literal.P, Special: literal.Special, Scale: literal.Scale,
		Bootstrap: (*engine.BootstrapSpec)(literal.Bootstrap),
	})
	if err != nil {
		return nil, err
	}
	return &Parameters{params}, nil
}

// Scale returns the scale of every ciphertext at a level.
func (p *Parameters) Scale(level int) float64 { return p.inner.Engine.Scale(level) }

// LogQP returns log2 of the largest modulus of any key: the primes up to a level, times that level's special primes.
func (p *Parameters) LogQP() float64 { return p.inner.Engine.LogQP() }

// Digits returns the number of digits into which a key switch at a level cuts a ciphertext.
//
// Deprecated: Only hecc itself needs this.
func (p *Parameters) Digits(level int) int { return p.inner.Engine.Digits(level) }

// KeyBytes returns the size of a key as it travels, without the file's framing.
func (p *Parameters) KeyBytes(k Key) int64 { return p.inner.KeyBytes(k.inner()) }

// KeyMemory returns the bytes that a loaded key takes.
//
// Deprecated: Only hecc itself needs this.
func (p *Parameters) KeyMemory(k Key) int64 { return p.inner.KeyMemory(k.inner()) }

// CiphertextBytes returns the size of a ciphertext as it travels, without the file's framing.
// Requests are seeded and responses are not.
func (p *Parameters) CiphertextBytes(level int, seeded bool) int64 {
	return p.inner.Engine.CiphertextBytes(level, seeded)
}

// Transforms calls f, and returns how many number-theoretic transforms of one prime's residues were done
// under these parameters meanwhile, by any goroutine. It also measures how long they take on one thread
// with nothing else to do and their data in the cache, which is a floor under the time of that work.
//
// Deprecated: Only hecc itself needs this.
func (p *Parameters) Transforms(f func()) (count int64, alone time.Duration) {
	return p.inner.Engine.Transforms(f)
}

// KeysFor returns exactly the keys that applying a constant uses.
//
// Deprecated: Only hecc itself needs this.
func (p *Parameters) KeysFor(c Constant) []Key {
	return each(weights.KeysFor(p.inner, innerConstant(c)), keyOf)
}

// EncodedBytes returns the memory that a map takes once it is encoded.
//
// Deprecated: Only hecc itself needs this.
func (p *Parameters) EncodedBytes(m *LinearMap) int64 { return m.inner().EncodedBytes(p.inner) }

func (k Key) inner() program.Key {
	return program.Key{Kind: program.KeyKind(k.Kind), Step: k.Step, Level: k.Level}
}

func keyOf(id engine.KeyID) Key {
	k := program.KeyOf(id)
	return Key{Kind: KeyKind(k.Kind), Step: k.Step, Level: k.Level}
}
