package runtime

import (
	"fmt"
	"math/big"
	goruntime "runtime"
	"slices"
	"sync"
	"weak"

	"github.com/hecc/hecc/runtime/internal/evaluator/engine"
)

// Kernels names the arithmetic kernels in use: "avx512ifma" or "portable". The environment
// variable HECC_KERNELS overrides the choice.
func Kernels() string { return engine.Kernels() }

// Parameters is a checked ParametersLiteral, with 128-bit security.
type Parameters struct {
	literal ParametersLiteral
	engine  *engine.Params
	// bootstrapper is nil without bootstrapping. It holds no matrices.
	bootstrapper *engine.Bootstrapper
}

// NewParameters checks a literal. It refuses a modulus over MaxLogQP.
func NewParameters(literal ParametersLiteral) (*Parameters, error) {
	bound := MaxLogQP(literal.LogN)
	if bound == 0 {
		return nil, fmt.Errorf("invalid parameters: log N is %d, and must be from %d to %d", literal.LogN, minLogN, maxLogN)
	}
	modulus := big.NewInt(1)
	for _, prime := range slices.Concat(literal.Q, literal.P) {
		modulus.Mul(modulus, new(big.Int).SetUint64(prime))
	}
	if modulus.BitLen() > bound {
		return nil, fmt.Errorf("invalid parameters: the modulus has %d bits, and 128-bit security allows %d at log N %d",
			modulus.BitLen(), bound, literal.LogN)
	}
	literal.Q, literal.P, literal.Special = slices.Clone(literal.Q), slices.Clone(literal.P), slices.Clone(literal.Special)
	params, err := sharedParams(literal)
	if err != nil {
		return nil, fmt.Errorf("invalid parameters: %w", err)
	}
	return (&Parameters{literal: literal, engine: params}).withBootstrap()
}

// liveParams maps a literal's text to a weak pointer to its engine.Params.
var liveParams sync.Map

// sharedParams gives equal literals one engine.Params for as long as any holds it. A ciphertext
// belongs to its Params, and a generated client and server in one process exchange ciphertexts.
func sharedParams(l ParametersLiteral) (*engine.Params, error) {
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

// Scale returns the scale of every ciphertext at a level.
func (p *Parameters) Scale(level int) float64 { return p.engine.Scale(level) }

// LogQP returns log2 of the product of all the primes.
func (p *Parameters) LogQP() float64 { return p.engine.LogQP() }

// Digits returns the number of digits into which a key switch at a level cuts a ciphertext.
func (p *Parameters) Digits(level int) int { return p.engine.Digits(level) }

// KeyBytes returns the size of a key as it travels, without the file's framing.
func (p *Parameters) KeyBytes(k Key) int64 { return p.engine.KeyBytes(k.id()) }

// KeyMemory returns the bytes that a loaded key takes.
func (p *Parameters) KeyMemory(k Key) int64 { return p.engine.KeyMemory(k.id()) }

// CiphertextBytes returns the size of a ciphertext as it travels, without the file's framing.
// Requests are seeded and responses are not.
func (p *Parameters) CiphertextBytes(level int, seeded bool) int64 {
	return p.engine.CiphertextBytes(level, seeded)
}

// KeysFor returns exactly the keys that applying a constant uses.
func (p *Parameters) KeysFor(c Constant) []Key {
	var ids []engine.KeyID
	switch c := c.(type) {
	case *LinearMap:
		ids = c.forEngine().Keys(p.engine)
	case *Polynomial:
		ids = engine.PolynomialKeys(c.Level, c.Coefficients)
	}
	keys := make([]Key, len(ids))
	for i, id := range ids {
		keys[i] = keyOf(id)
	}
	return keys
}

// EncodedBytes returns the memory that a map takes once it is encoded.
func (p *Parameters) EncodedBytes(m *LinearMap) int64 { return m.forEngine().EncodedBytes(p.engine) }

// switchesLike reports whether keys made for one literal work under the other. Scales play no part.
func (l *ParametersLiteral) switchesLike(other *ParametersLiteral) bool {
	return l.LogN == other.LogN && slices.Equal(l.Q, other.Q) && slices.Equal(l.P, other.P) &&
		slices.Equal(l.Special, other.Special)
}

func (p *Parameters) checkLevel(level int) error {
	if level < 0 || level > p.engine.MaxLevel() {
		return fmt.Errorf("level %d is not from 0 to %d", level, p.engine.MaxLevel())
	}
	return nil
}

func (p *Parameters) checkPlacement(level int, layout Layout) error {
	if layout.Period > p.engine.Slots() {
		return fmt.Errorf("period %d exceeds the %d slots", layout.Period, p.engine.Slots())
	}
	return p.checkLevel(level)
}

func (p *Parameters) checkKey(k Key) error {
	switch {
	case k.Kind == Relinearization && k.Step == 0:
	case k.Kind == Rotation && k.Step > 0 && k.Step < p.engine.Slots():
	case p.allowsChange(k):
	default:
		return fmt.Errorf("there is no key of kind %d and step %d", k.Kind, k.Step)
	}
	if err := p.checkLevel(k.Level); err != nil {
		return err
	}
	if p.literal.Special[k.Level] == 0 {
		return fmt.Errorf("level %d has no special prime", k.Level)
	}
	return nil
}

// serves reports whether one key can stand for another. The level of need is valid.
func (p *Parameters) serves(have, need Key) bool {
	special := p.literal.Special
	return have.Kind == need.Kind && have.Step == need.Step && have.Level >= need.Level &&
		have.Level < len(special) && special[have.Level] == special[need.Level]
}

func (k Key) id() engine.KeyID {
	return engine.KeyID{Relinearization: k.Kind == Relinearization, Step: k.Step, Level: k.Level, Change: k.Kind.change()}
}

func keyOf(id engine.KeyID) Key {
	if id.Change != 0 {
		return Key{Kind: changeKinds[id.Change-1], Step: id.Step, Level: id.Level}
	}
	if id.Relinearization {
		return Key{Kind: Relinearization, Level: id.Level}
	}
	return Key{Kind: Rotation, Step: id.Step, Level: id.Level}
}

func (k Key) describe() string {
	if k.Kind.change() != 0 {
		return fmt.Sprintf("the bootstrapping key of kind %d and step %d at level %d", k.Kind, k.Step, k.Level)
	}
	if k.Kind == Relinearization {
		return fmt.Sprintf("the key for multiplying at level %d", k.Level)
	}
	return fmt.Sprintf("the key for rotating by %d at level %d", k.Step, k.Level)
}
