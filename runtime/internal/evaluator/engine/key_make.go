package engine

import (
	"slices"

	"github.com/hecc/hecc/runtime/internal/evaluator/kernel"
)

// AppendKey makes a key with fresh randomness, and appends its KeyBytes to dst: a seed, and then the
// half that the seed does not give, digit by digit. It is safe to call concurrently.
func AppendKey(dst []byte, p *Params, sk *SecretKey, id KeyID) []byte {
	if id.Change == ToSparse && id.Level != 0 {
		panic("engine: a key under the sparse secret above level 0") // it would give the secret away
	}
	primes := p.chain[id.Level].extended
	from, to := p.newPoly(primes), p.newPoly(primes)
	defer p.erase(from)
	defer p.erase(to)
	var sparse []int8
	if id.Change == ToSparse || id.Change == FromSparse {
		sparse = sk.sparse(p)
		defer clear(sparse)
	}
	for _, i := range primes {
		m, secret := p.modulus(i), sk.limb(i)
		switch {
		case id.Relinearization:
			m.Products(from[i], [][]uint64{secret}, [][]uint64{secret})
		case id.Change == FromSparse:
			transformSmall(from[i], m, sparse)
		default:
			copy(from[i], secret)
		}
		switch {
		case id.Relinearization:
			copy(to[i], secret)
		case id.Change == Conjugate:
			conjugateLimb(to[i], secret)
		case id.Change == ToSparse:
			transformSmall(to[i], m, sparse)
		default:
			// Switching first and permuting afterwards lets all rotations of a ciphertext share its digits.
			permuteLimb(m, to[i], secret, p.rotation(p.step(-id.Step)))
		}
	}
	return p.appendSwitchingKey(slices.Grow(dst, int(p.KeyBytes(id))+wordBytes), id, from, to)
}

// appendSwitchingKey makes the key that turns x into a pair that decrypts to x·from under the secret to.
func (p *Params) appendSwitchingKey(dst []byte, id KeyID, from, to poly) []byte {
	masks, b := freshSeed(), p.chain[id.Level]
	s, rows := b.switching(), p.newRows(4)
	defer p.erase(rows)
	mask, body, errors := rows[0], rows[1], rows[2]
	digits := s.digits
	if id.Change == FromSparse {
		digits = []digit{{end: len(b.primes)}}
	}
	dst = append(dst, masks[:]...)
	for _, d := range digits {
		p.gaussian(errors)
		for j, i := range b.extended {
			m := p.modulus(i)
			p.uniform(mask, masks, d.index, i)
			hide(m, body, mask, to[i], errors, rows[3])
			if d.first <= j && j < d.end {
				m.Combine(body, 0, [][]uint64{body, from[i]}, []uint64{1, s.raise[j]}, m.Bits())
			}
			dst = appendLimb(dst, body, m.Q)
		}
	}
	return dst
}

// hide sets body to errors - mask·secret.
func hide(m *kernel.Modulus, body, mask, secret, errors, scratch []uint64) {
	m.CentredNTT(scratch, errors, errorModulus)
	m.Products(body, [][]uint64{mask}, [][]uint64{secret})
	m.Combine(body, 0, [][]uint64{body, scratch}, []uint64{m.Q - 1, 1}, m.Bits())
}
