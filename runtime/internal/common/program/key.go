package program

import (
	"fmt"
	"slices"

	"github.com/hecc/hecc/runtime/internal/evaluator/engine"
)

// KeyKind says what an evaluation key does. Its numbers are stored in key files.
type KeyKind int

// The kinds of evaluation key.
const (
	Relinearization KeyKind = iota + 1
	Rotation
	// Bootstrapping conjugates the slots, and switches to a sparse secret and back.
	Conjugation
	ToSparse
	FromSparse
)

// Key describes an evaluation key. It also serves the lower levels that use as many special primes.
type Key struct {
	Kind KeyKind
	// Step is how far a Rotation moves the slots to the left, from 1 to the slot count less one. A key
	// FromSparse moves them too, by any step from 0.
	Step  int
	Level int
}

// ID returns the engine's name for a key.
func (k Key) ID() engine.KeyID {
	return engine.KeyID{Relinearization: k.Kind == Relinearization, Step: k.Step, Level: k.Level, Change: k.Kind.change()}
}

// KeyOf is the inverse of ID.
func KeyOf(id engine.KeyID) Key {
	if id.Change != 0 {
		return Key{Kind: changeKinds[id.Change-1], Step: id.Step, Level: id.Level}
	}
	if id.Relinearization {
		return Key{Kind: Relinearization, Level: id.Level}
	}
	return Key{Kind: Rotation, Step: id.Step, Level: id.Level}
}

// Describe names a key in a message.
func (k Key) Describe() string {
	if k.Kind.change() != 0 {
		return fmt.Sprintf("the bootstrapping key of kind %d and step %d at level %d", k.Kind, k.Step, k.Level)
	}
	if k.Kind == Relinearization {
		return fmt.Sprintf("the key for multiplying at level %d", k.Level)
	}
	return fmt.Sprintf("the key for rotating by %d at level %d", k.Step, k.Level)
}

// changeKinds[c-1] is the kind of key for the engine's change c.
var changeKinds = []KeyKind{engine.Conjugate - 1: Conjugation, engine.ToSparse - 1: ToSparse, engine.FromSparse - 1: FromSparse}

// change is 0 for the kinds that do not belong to bootstrapping.
func (k KeyKind) change() engine.Change { return engine.Change(slices.Index(changeKinds, k) + 1) }

// KeyBytes returns the size of a key as it travels, without the file's framing.
func (p *Parameters) KeyBytes(k Key) int64 { return p.Engine.KeyBytes(k.ID()) }

// KeyMemory returns the bytes that a loaded key takes.
func (p *Parameters) KeyMemory(k Key) int64 { return p.Engine.KeyMemory(k.ID()) }

// CheckKey refuses a key that does not exist, or is not safe to make.
func (p *Parameters) CheckKey(k Key) error {
	switch {
	case k.Kind == Relinearization && k.Step == 0:
	case k.Kind == Rotation && k.Step > 0 && k.Step < p.Engine.Slots():
	case p.allowsChange(k):
	default:
		return fmt.Errorf("there is no key of kind %d and step %d", k.Kind, k.Step)
	}
	if err := p.CheckLevel(k.Level); err != nil {
		return err
	}
	if p.Literal.Special[k.Level] == 0 {
		return fmt.Errorf("level %d has no special prime", k.Level)
	}
	return nil
}

// allowsChange reports whether k is a key of bootstrapping's that is safe to make. The sparse secret's
// bound has been checked only if the parameters bootstrap, and only at level 0.
func (p *Parameters) allowsChange(k Key) bool {
	stepFits := k.Step == 0 || k.Kind == FromSparse && k.Step > 0 && k.Step < p.Engine.Slots()
	return p.Bootstrapper != nil && k.Kind.change() != 0 && stepFits && (k.Kind != ToSparse || k.Level == 0)
}

// Serves reports whether one key can stand for another. The level of need is valid.
func (p *Parameters) Serves(have, need Key) bool {
	special := p.Literal.Special
	return have.Kind == need.Kind && have.Step == need.Step && have.Level >= need.Level &&
		have.Level < len(special) && special[have.Level] == special[need.Level]
}

// SmallestServing returns the place of the lowest key that can stand for need, or -1.
func (p *Parameters) SmallestServing(keys []Key, need Key) int {
	best := -1
	for i, key := range keys {
		if p.Serves(key, need) && (best < 0 || key.Level < keys[best].Level) {
			best = i
		}
	}
	return best
}
