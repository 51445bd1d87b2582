package engine

import (
	"slices"
	"sync"

	"github.com/hecc/hecc/runtime/internal/evaluator/kernel"
)

// basis is the primes that a ciphertext lives under: any subset of Q, in order. Its level is the
// index of the last, which a rescale removes. Equal bases are the same pointer.
type basis struct {
	primes []int
	// keyLevel is that of the keys that switch it, which is its own unless it borrows those of a higher one.
	keyLevel int
	// special is the special primes of that level, and extended is primes followed by those.
	special, extended []int

	lower func() *basis
	// lifting switches a polynomial that is known modulo the first prime alone, and so is one digit.
	switching, lifting func() *switching
	// These divide by the last prime, by the special primes, and by both.
	rescale, modDown, modDownRescale func() *division
}

// switching is what a key switch needs to know of a basis.
type switching struct {
	digits []digit
	// raise[i] is the product of the special primes modulo primes[i].
	raise []uint64
}

// digit is the part of one of the chain's digits that lies in a basis: primes[first:end].
type digit struct {
	index      int
	first, end int
	extension  *kernel.Extension // to the extended basis
}

// division is a rounding division by some primes, which leaves a polynomial under the others.
type division struct {
	kept, removed []int
	extension     *kernel.Extension
	// weights[i] is 1/divisor and its opposite, modulo kept[i].
	weights [][2]uint64
}

func (b *basis) level() int { return b.primes[len(b.primes)-1] }

// basisOf returns the basis of one or more ascending indices into Q.
func (p *Params) basisOf(primes []int) *basis { return p.borrowing(primes, primes[len(primes)-1]) }

// borrowing is basisOf for switches by the keys of some level. A key for more primes is also one for fewer.
func (p *Params) borrowing(primes []int, keyLevel int) *basis {
	name := append(make([]byte, 0, 1+len(primes)), byte(keyLevel))
	for _, prime := range primes {
		name = append(name, byte(prime))
	}
	return p.bases.get(string(name), func() *basis {
		b := &basis{primes: slices.Clone(primes), keyLevel: keyLevel}
		for k := range p.special[keyLevel] {
			b.special = append(b.special, p.MaxLevel()+1+k)
		}
		b.extended = slices.Concat(b.primes, b.special)
		count := len(b.primes)
		divide := func(all []int, kept int) func() *division {
			return sync.OnceValue(func() *division { return p.newDivision(all[:kept], all[kept:]) })
		}
		b.rescale, b.modDown, b.modDownRescale = divide(b.primes, count-1), divide(b.extended, count), divide(b.extended, count-1)
		b.lower = sync.OnceValue(func() *basis { return p.basisOf(b.primes[:count-1]) })
		b.switching = sync.OnceValue(func() *switching { return p.newSwitching(b) })
		b.lifting = sync.OnceValue(func() *switching {
			moduli := p.moduliOf(b.extended)
			return &switching{raise: b.switching().raise, digits: []digit{{end: 1, extension: kernel.NewExtension(moduli[:1], moduli)}}}
		})
		return b
	})
}

// down returns the basis that the given number of rescales lead to.
func (b *basis) down(rescales int) *basis {
	for range rescales {
		b = b.lower()
	}
	return b
}

// last returns the prime that a rescale of b divides by.
func (p *Params) last(b *basis) float64 { return float64(p.primes[b.level()]) }

func (p *Params) newSwitching(b *basis) *switching {
	s := &switching{}
	digitOf, moduli := p.digitOf[len(b.special)], p.moduliOf(b.extended)
	for i, prime := range b.primes {
		s.raise = append(s.raise, moduli[i].Product(moduli[len(b.primes):]))
		if i == 0 || digitOf[prime] != digitOf[b.primes[i-1]] {
			s.digits = append(s.digits, digit{index: digitOf[prime], first: i})
		}
		s.digits[len(s.digits)-1].end = i + 1
	}
	for i, d := range s.digits {
		s.digits[i].extension = kernel.NewExtension(moduli[d.first:d.end], moduli)
	}
	return s
}

func (p *Params) newDivision(kept, removed []int) *division {
	from, to := p.moduliOf(removed), p.moduliOf(kept)
	d := &division{kept: kept, removed: removed, extension: kernel.NewExtension(from, to)}
	for _, m := range to {
		inverse := m.Inverse(m.Product(from))
		d.weights = append(d.weights, [2]uint64{inverse, m.Neg(inverse)})
	}
	return d
}
