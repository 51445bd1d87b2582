package program

import (
	"fmt"
	"math"
	goruntime "runtime"
	"slices"
	"sync"
	"weak"

	"github.com/hecc/hecc/runtime/internal/common/security"
	"github.com/hecc/hecc/runtime/internal/evaluator/engine"
)

// Literal describes a ring and its chain of moduli, as runtime.ParametersLiteral explains.
type Literal struct {
	LogN      int
	Q, P      []uint64
	Special   []int
	Scale     float64
	Bootstrap *engine.BootstrapSpec
}

// Parameters is a checked Literal, with 128-bit security.
type Parameters struct {
	Literal Literal
	Engine  *engine.Params
	// Bootstrapper is nil without bootstrapping. It holds no matrices.
	Bootstrapper *engine.Bootstrapper
}

// NewParameters checks a literal. It refuses a modulus over security.MaxLogQP.
func NewParameters(literal Literal) (*Parameters, error) {
	bound := security.MaxLogQP(literal.LogN)
	if bound == 0 {
		return nil, fmt.Errorf("invalid parameters: log N is %d, and must be from %d to %d", literal.LogN, security.MinLogN, security.MaxLogN)
	}
	literal.Q, literal.P, literal.Special = slices.Clone(literal.Q), slices.Clone(literal.P), slices.Clone(literal.Special)
	params, err := sharedParams(literal)
	if err != nil {
		return nil, fmt.Errorf("invalid parameters: %w", err)
	}
	if size := params.LargestModulus().BitLen(); size > bound {
		return nil, fmt.Errorf("invalid parameters: the modulus has %d bits, and 128-bit security allows %d at log N %d", size, bound, literal.LogN)
	}
	return (&Parameters{Literal: literal, Engine: params}).withBootstrap()
}

// liveParams maps a literal's text to a weak pointer to its engine.Params.
var liveParams sync.Map

// sharedParams gives equal literals one engine.Params for as long as any holds it. A ciphertext
// belongs to its Params, and a generated client and server in one process exchange ciphertexts.
func sharedParams(l Literal) (*engine.Params, error) {
	params, err := engine.NewParams(l.LogN, l.Q, l.P, l.Special, l.Scale) // cheap: its tables are lazy
	if err != nil {
		return nil, err
	}
	name, pointer := fmt.Sprint(l), weak.Make(params)
	for {
		stored, found := liveParams.LoadOrStore(name, pointer)
		if !found {
			goruntime.AddCleanup(params, func(name string) { liveParams.CompareAndDelete(name, pointer) }, name)
			return params, nil
		}
		if live := stored.(weak.Pointer[engine.Params]).Value(); live != nil {
			return live, nil
		}
		liveParams.CompareAndDelete(name, stored)
	}
}

// SparseLogQP returns log2 of the modulus of the one key that is under bootstrapping's sparse secret:
// the base prime and the special primes of level 0. It returns 0 without bootstrapping.
func (p *Parameters) SparseLogQP() float64 {
	l := &p.Literal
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
	l := &p.Literal
	if l.Bootstrap == nil {
		return p, nil
	}
	bound := security.MaxSparseLogQP(l.LogN)
	if bound == 0 {
		return nil, fmt.Errorf("invalid parameters: a ring with log N %d is too small to bootstrap", l.LogN)
	}
	if size := p.SparseLogQP(); size > float64(bound) {
		return nil, fmt.Errorf("invalid parameters: the modulus under bootstrapping's sparse secret has %.0f bits, "+
			"and 128-bit security allows %d at log N %d", math.Ceil(size), bound, l.LogN)
	}
	var err error
	if p.Bootstrapper, err = engine.NewBootstrapper(p.Engine, *l.Bootstrap); err != nil {
		return nil, fmt.Errorf("invalid parameters: bootstrapping: %w", err)
	}
	l.Bootstrap = new(*l.Bootstrap)
	return p, nil
}

// switchesLike reports whether keys made for one literal work under the other. Scales play no part.
func (l *Literal) switchesLike(other *Literal) bool {
	return l.LogN == other.LogN && slices.Equal(l.Q, other.Q) && slices.Equal(l.P, other.P) &&
		slices.Equal(l.Special, other.Special)
}

// CheckLevel refuses a level that the chain does not have.
func (p *Parameters) CheckLevel(level int) error {
	if level < 0 || level > p.Engine.MaxLevel() {
		return fmt.Errorf("level %d is not from 0 to %d", level, p.Engine.MaxLevel())
	}
	return nil
}

// CheckPlacement refuses a tensor that these parameters cannot hold.
func (p *Parameters) CheckPlacement(t Tensor) error {
	if t.Period > p.Engine.Slots() {
		return fmt.Errorf("period %d exceeds the %d slots", t.Period, p.Engine.Slots())
	}
	return p.CheckLevel(t.Level)
}
