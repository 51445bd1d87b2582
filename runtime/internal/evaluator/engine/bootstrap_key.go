package engine

import (
	"crypto/sha256"
	"encoding/binary"
)

// Change names the keys that only bootstrapping uses. It is 0 for any other.
type Change int

// The changes of secret.
const (
	// Conjugate takes the complex conjugate of every slot.
	Conjugate Change = iota + 1
	// ToSparse leads to the sparse secret. It is the only key under that secret, which is secure for
	// a small modulus alone, so its level must be 0.
	ToSparse
	// FromSparse leads back, and rotates by the key's step. It has one digit, because it is for a
	// polynomial that is smaller than the first prime.
	FromSparse
)

// sparseWeight is the number of coefficients of the sparse secret that are not zero.
const sparseWeight = 32

// sparse returns the coefficients of the sparse secret. They come from a hash of the main secret,
// so that the keys that need them can be made apart.
func (sk *SecretKey) sparse(p *Params) []int8 {
	hash, word := sha256.New(), make([]byte, 8)
	hash.Write([]byte("hecc sparse secret"))
	for _, residue := range sk.limb(0) {
		binary.LittleEndian.PutUint64(word, residue)
		hash.Write(word)
	}
	source, values := newStream(seed(hash.Sum(nil)), forSecret, p.logN, 0), make([]int8, p.n())
	for weight := 0; weight < min(sparseWeight, len(values)); {
		source.fill(word)
		random := binary.LittleEndian.Uint64(word)
		if at := random % uint64(len(values)); values[at] == 0 {
			values[at] = 1 - 2*int8(random>>63)
			weight++
		}
	}
	return values
}

// change returns x, which is under b, conjugated or switched to the sparse secret.
func (e *Evaluator) change(x pair, b *basis, c Change) (pair, error) {
	key, err := e.key(KeyID{Change: c, Level: b.level()})
	if err != nil {
		return pair{}, err
	}
	out := e.switchKey(x[1], b, key, pair{x[0]}, pair{})
	e.divide(out, b.modDown(), nil)
	if c == Conjugate {
		e.team.For(len(out)*len(b.primes), func(_, task int) {
			limb := out[task%2][b.primes[task/2]]
			conjugateLimb(limb, limb)
		})
	}
	return out, nil
}

// conjugateLimb swaps the halves of a limb, whose roots are each other's conjugates. dst may be src.
func conjugateLimb(dst, src []uint64) {
	half := len(src) / 2
	for i := range half {
		dst[i], dst[half+i] = src[half+i], src[i]
	}
}
