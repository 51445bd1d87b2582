package engine

import (
	"slices"
	"sync"

	"github.com/hecc/hecc/runtime/internal/evaluator/kernel"
)

// SecretKey is a ternary polynomial. It is safe for concurrent use.
type SecretKey struct {
	// limbs[i] returns its transform modulo prime i.
	limbs []func() []uint64
}

// NewSecretKey expands a seed. The key depends on the seed and log N alone.
func NewSecretKey(p *Params, seed [32]byte) *SecretKey { return p.newSecret(ternary(seed, p.logN)) }

func (p *Params) newSecret(coefficients []int8) *SecretKey {
	sk := &SecretKey{}
	for i := range p.primes {
		sk.limbs = append(sk.limbs, sync.OnceValue(func() []uint64 {
			limb := make([]uint64, p.n())
			transformSmall(limb, p.modulus(i), coefficients)
			return limb
		}))
	}
	return sk
}

func (sk *SecretKey) limb(prime int) []uint64 { return sk.limbs[prime]() }

// KeyID names an evaluation key: the one that relinearizes, or that rotates left by Step.
type KeyID struct {
	Relinearization bool
	Step, Level     int
	Change          Change
}

// KeySource finds keys. It must be safe for concurrent use if evaluators share it.
type KeySource interface {
	// Key returns a key for the same operation whose level is no lower and has as many special primes.
	Key(id KeyID) (*Key, error)
}

// Key is an evaluation key. It is safe for concurrent use.
type Key struct {
	p    *Params
	id   KeyID
	seed seed
	// limbs[i] has two rows for each digit. The seed gives the second.
	limbs []kernel.Matrix
}

// ID returns the name that the key was made or read with.
func (k *Key) ID() KeyID { return k.id }

// keyDigits returns the number of digits that a key has.
func (p *Params) keyDigits(id KeyID) int {
	if id.Change == FromSparse {
		return 1
	}
	return p.Digits(id.Level)
}

// KeyMemory returns the bytes that a key takes in memory.
func (p *Params) KeyMemory(id KeyID) int64 {
	var words int64
	for _, i := range p.chain[id.Level].extended {
		words += int64(kernel.MatrixWords(p.primes[i], 2*p.keyDigits(id), p.n()))
	}
	return 8 * words
}

func (p *Params) newKey(words []uint64, id KeyID, s seed) *Key {
	k := &Key{p: p, id: id, seed: s, limbs: make([]kernel.Matrix, len(p.primes))}
	rows := 2 * p.keyDigits(id)
	for _, i := range p.chain[id.Level].extended {
		size := kernel.MatrixWords(p.primes[i], rows, p.n())
		k.limbs[i], words = p.modulus(i).NewMatrix(words[:size], rows, 0), words[size:]
	}
	return k
}

// erase frees a polynomial that tells of a secret.
func (p *Params) erase(x poly) {
	for _, limb := range x {
		clear(limb)
	}
	p.free(x)
}

// distinct returns ids in their order, without repeats.
func distinct(ids []KeyID) []KeyID {
	seen := map[KeyID]bool{}
	return slices.DeleteFunc(ids, func(id KeyID) bool {
		repeat := seen[id]
		seen[id] = true
		return repeat
	})
}
