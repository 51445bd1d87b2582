package engine

import (
	"math"

	"github.com/hecc/hecc/runtime/internal/evaluator/kernel"
)

// Ciphertext is an encrypted vector. Outside this package it always has the scale of its level and
// every prime up to that level.
type Ciphertext struct {
	pair  pair
	basis *basis
	scale float64
	// seed gives pair[1], if the ciphertext comes straight from Encrypt.
	seed *seed
}

// Level returns the ciphertext's level.
func (ct *Ciphertext) Level() int { return ct.basis.level() }

// Encrypt encrypts values, whose length is a power of two, repeated through all slots. It is safe
// to call concurrently.
func Encrypt(p *Params, sk *SecretKey, values []float64, level int) *Ciphertext {
	return p.encrypt(sk, values, p.chain[level], p.Scale(level))
}

func (p *Params) encrypt(sk *SecretKey, values []float64, b *basis, scale float64) *Ciphertext {
	ct := &Ciphertext{pair: p.newPair(b.primes), basis: b, scale: scale, seed: new(freshSeed())}
	coder := p.newEncoder(len(values), false)
	copy(coder.real, values)
	coder.load(0, scale)
	scratch := p.newRows(2)
	defer p.erase(scratch)
	errors := scratch[1]
	p.gaussian(errors)
	for _, i := range b.primes {
		m, half := p.modulus(i), scratch[0][:p.Slots()]
		p.uniform(ct.pair[1][i], *ct.seed, 0, i)
		hide(m, ct.pair[0][i], ct.pair[1][i], sk.limb(i), errors, scratch[0])
		coder.fullHalf(half, m, 0)
		addToHalves(m, ct.pair[0][i], half)
	}
	return ct
}

// Decrypt returns all slots. Those of a ciphertext that overflowed are huge, but finite.
func Decrypt(p *Params, sk *SecretKey, ct *Ciphertext) []complex128 {
	moduli := p.moduliOf(ct.basis.primes)
	limbs := p.newRows(len(moduli))
	defer p.erase(limbs)
	for j, i := range ct.basis.primes {
		m := moduli[j]
		m.Products(limbs[j], ct.pair[1][i:i+1], [][]uint64{sk.limb(i)})
		m.Add(limbs[j], limbs[j], ct.pair[0][i])
		m.InverseNTT(limbs[j], limbs[j], 1)
	}
	c := centredIntegers(moduli, limbs)
	z := make([]complex128, p.Slots())
	for i := range z {
		z[i] = complex(c[i]/ct.scale, c[i+len(z)]/ct.scale)
	}
	return p.embedding().decode(z)
}

// saturation bounds a decrypted coefficient, so that its slots and their squares stay finite.
const saturation = 0x1p400

// centredIntegers returns the integers nearest zero that have the given residues, which it overwrites.
// It finds their digits in the mixed radix of the primes, each in [-q/2, q/2].
func centredIntegers(moduli []*kernel.Modulus, limbs [][]uint64) []float64 {
	for j, low := range moduli {
		// From here on limbs[j] holds its digit plus half its prime, which is never negative.
		low.Combine(limbs[j], low.Q/2, limbs[j:j+1], []uint64{1}, low.Bits())
		for k := j + 1; k < len(moduli); k++ {
			m := moduli[k]
			inverse := m.Inverse(low.Q)
			m.Combine(limbs[k], m.Mul(low.Q/2, inverse), [][]uint64{limbs[k], limbs[j]},
				[]uint64{inverse, m.Neg(inverse)}, max(m.Bits(), low.Bits()))
		}
	}
	values := make([]float64, len(limbs[0]))
	for j := len(moduli) - 1; j >= 0; j-- {
		q := moduli[j].Q
		for i, digit := range limbs[j] {
			if values[i] = values[i]*float64(q) + float64(int64(digit-q/2)); math.Abs(values[i]) > saturation {
				values[i] = math.Copysign(saturation, values[i])
			}
		}
	}
	return values
}
