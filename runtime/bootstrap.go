package runtime

import (
	"fmt"
	"math"
	"slices"
	"time"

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
}

// Depth returns the number of primes above the computing ones.
func (b *BootstrapLiteral) Depth() int { return (*engine.BootstrapSpec)(b).Depth() }

// Top returns the highest level that a value can have.
func (l ParametersLiteral) Top() int {
	if l.Bootstrap == nil {
		return len(l.Q) - 1
	}
	return len(l.Q) - 1 - l.Bootstrap.Depth()
}

// MaxSparseLogQP returns the largest SparseLogQP that keeps 128-bit security for a ternary secret of
// weight 32, or 0 for a ring that cannot bootstrap. Log N 17 is held to the bound of log N 16.
func MaxSparseLogQP(logN int) int { return map[int]int{14: 77, 15: 164, 16: 349, 17: 349}[logN] }

// SparseLogQP returns log2 of the modulus of the one key that is under bootstrapping's sparse secret:
// the base prime and the special primes of level 0. It returns 0 without bootstrapping.
func (p *Parameters) SparseLogQP() float64 {
	l := &p.literal
	if l.Bootstrap == nil {
		return 0
	}
	sum := math.Log2(float64(l.Q[0]))
	for _, prime := range l.P[:l.Special[0]] {
		sum += math.Log2(float64(prime))
	}
	return sum
}

// withBootstrap completes parameters whose chain is checked.
func (p *Parameters) withBootstrap() (*Parameters, error) {
	l := &p.literal
	if l.Bootstrap == nil {
		return p, nil
	}
	bound := MaxSparseLogQP(l.LogN)
	if bound == 0 {
		return nil, fmt.Errorf("invalid parameters: a ring with log N %d is too small to bootstrap", l.LogN)
	}
	if size := p.SparseLogQP(); size > float64(bound) {
		return nil, fmt.Errorf("invalid parameters: the modulus under bootstrapping's sparse secret has %.0f bits, "+
			"and 128-bit security allows %d at log N %d", math.Ceil(size), bound, l.LogN)
	}
	var err error
	if p.bootstrapper, err = engine.NewBootstrapper(p.engine, engine.BootstrapSpec(*l.Bootstrap)); err != nil {
		return nil, fmt.Errorf("invalid parameters: bootstrapping: %w", err)
	}
	l.Bootstrap = new(*l.Bootstrap)
	return p, nil
}

// BootstrapKeys returns exactly the keys that a bootstrap of a period to a level uses, in order, or nil
// if the parameters allow no such bootstrap. Every target level uses the same keys.
func (p *Parameters) BootstrapKeys(period, level int) []Key {
	if p.bootstrapper == nil || p.bootstrapper.Check(period, level, 1) != nil {
		return nil
	}
	var keys []Key
	for _, id := range p.bootstrapper.Keys(period) {
		keys = append(keys, keyOf(id))
	}
	return keys
}

// BootstrapBytes returns the memory of the encoded matrices for one of the literal's Periods. Matrices
// that periods share count for the first of them, so the sum over Periods is the whole. Target levels
// play no part: one copy, made for Top, serves them all.
func (p *Parameters) BootstrapBytes(period int) int64 {
	if p.bootstrapper == nil {
		return 0
	}
	return p.bootstrapper.EncodedBytes(period)
}

// Bootstrap raises a value from level Reserve to a level up to Top, and clears its imaginary part.
// Its slots have the given period and lie in [-bound, bound], for a bound from 2^-16 to 2^16.
func (e *Evaluator) Bootstrap(x *Value, period, level int, bound float64) *Value {
	if !e.ready("Bootstrap", x) {
		return nil
	}
	defer e.timings.Operation("bootstrap")()
	b := e.weights.bootstrapper
	if b == nil {
		e.invalid("it bootstraps, and the parameters do not")
	} else if err := b.Check(period, level, bound); err != nil {
		e.invalid("%w", err)
	} else if reserve := e.weights.program.params.literal.Bootstrap.Reserve; x.level() != reserve {
		e.invalid("Bootstrap applies at level %d, not %d", reserve, x.level())
	}
	return e.each(x, func(_ int, ct *engine.Ciphertext) (*engine.Ciphertext, error) {
		return e.engine.Bootstrap(e.ctx, b, ct, period, level, bound, e.stageEnded)
	})
}

func (e *Evaluator) stageEnded(stage string, took time.Duration) {
	if e.timings.Stage(stage, took); e.stages != nil {
		e.stages(stage, took)
	}
}

// changeKinds[c-1] is the kind of key for the engine's change c.
var changeKinds = []KeyKind{engine.Conjugate - 1: Conjugation, engine.ToSparse - 1: ToSparse, engine.FromSparse - 1: FromSparse}

// change is 0 for the kinds that do not belong to bootstrapping.
func (k KeyKind) change() engine.Change { return engine.Change(slices.Index(changeKinds, k) + 1) }

// allowsChange reports whether k is a key of bootstrapping's that is safe to make. The sparse secret's
// bound has been checked only if the parameters bootstrap, and only at level 0.
func (p *Parameters) allowsChange(k Key) bool {
	stepFits := k.Step == 0 || k.Kind == FromSparse && k.Step > 0 && k.Step < p.engine.Slots()
	return p.bootstrapper != nil && k.Kind.change() != 0 && stepFits && (k.Kind != ToSparse || k.Level == 0)
}
