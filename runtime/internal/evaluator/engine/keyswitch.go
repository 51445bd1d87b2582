package engine

import (
	"fmt"

	"github.com/hecc/hecc/runtime/internal/evaluator/kernel"
)

// decomposition is a polynomial split into digits, ready to be extended to any prime.
type decomposition struct {
	x      poly
	basis  *basis
	digits []digit
	rows   []poly // for each digit, the rows of its extension
}

// key finds a key and checks that it can serve, because a wrong one would give noise and no error.
func (e *Evaluator) key(id KeyID) (*Key, error) {
	special := e.p.special
	if special[id.Level] == 0 {
		return nil, fmt.Errorf("the parameters have no special prime for a key switch at level %d", id.Level)
	}
	k, err := e.keys.Key(id)
	if err != nil {
		return nil, err
	}
	if k.id.Relinearization != id.Relinearization || k.id.Change != id.Change || e.p.step(k.id.Step) != id.Step ||
		k.id.Level < id.Level || special[k.id.Level] != special[id.Level] {
		return nil, fmt.Errorf("the evaluation key %+v cannot stand in for %+v", k.id, id)
	}
	return k, nil
}

func (e *Evaluator) decompose(x poly, b *basis, digits []digit) decomposition {
	rows := make([]poly, len(digits))
	for i, d := range digits {
		rows[i] = e.p.newRows(d.extension.Rows())
	}
	primes := digits[len(digits)-1].end
	e.team.For(primes, func(_, j int) {
		for i, d := range digits {
			if d.first <= j && j < d.end {
				d.extension.Split(rows[i], j-d.first, x[b.primes[j]])
			}
		}
	})
	most := 0
	for _, d := range digits {
		most = max(most, d.extension.Parts())
	}
	parts := most // never assigned again, so that the closure need not allocate it
	e.team.For(len(digits)*parts, func(_, task int) {
		if i, part := task/parts, task%parts; part < digits[i].extension.Parts() {
			digits[i].extension.Count(rows[i], part)
		}
	})
	return decomposition{x, b, digits, rows}
}

// extend appends to limbs every digit modulo prime j of the extended basis. It writes those that
// the polynomial does not have already in spare, which has a limb for each digit.
func (d decomposition) extend(limbs [][]uint64, spare poly, j int) [][]uint64 {
	for i, digit := range d.digits {
		if digit.first <= j && j < digit.end {
			limbs = append(limbs, d.x[d.basis.primes[j]])
			continue
		}
		digit.extension.Extend(spare[i], d.rows[i], j)
		limbs = append(limbs, spare[i])
	}
	return limbs
}

// mulKey sets dst to add plus the product of the digits and a key's limb, from column at. It
// skips the key's digits that the basis has no prime of.
func (s *switching) mulKey(dst, add [2][]uint64, limbs [][]uint64, key *kernel.Matrix, at int) {
	for first, end := 0, 1; first < len(limbs); end++ {
		if end == len(limbs) || s.digits[end].index != s.digits[end-1].index+1 {
			key.MulPairs(dst, add, limbs[first:end], s.digits[first].index, at)
			first, add = end, dst
		}
	}
}

// switchKey returns the product of x and a key, under the extended basis and so too large by the
// special primes. It adds plain, which is under b, and raised, which is like the result. Any of
// their polynomials may be nil, and for each place one must be. It ends the use of the key.
func (e *Evaluator) switchKey(x poly, b *basis, key *Key, plain, raised pair) pair {
	p, s := e.p, b.switching()
	d := e.decompose(x, b, s.digits)
	defer p.free(d.rows...)
	defer e.returnKeys(key)
	out := p.newPair(b.extended)
	e.team.For(len(b.extended), func(worker, task int) {
		j := len(b.extended) - 1 - task // the special primes take longest
		i, w := b.extended[j], &e.workers[worker]
		spare := p.newRows(len(s.digits))
		defer p.free(spare)
		w.x = d.extend(w.x[:0], spare, j)
		m, dst := p.modulus(i), [2][]uint64{out[0][i], out[1][i]}
		var add [2][]uint64
		for c := range add {
			switch {
			case raised[c] != nil:
				add[c] = raised[c][i]
			case plain[c] != nil && j < len(b.primes):
				m.Combine(dst[c], 0, plain[c][i:i+1], s.raise[j:j+1], m.Bits())
				add[c] = dst[c]
			}
		}
		s.mulKey(dst, add, w.x, &key.limbs[i], 0)
	})
	return out
}

// divide does a rounding division in place on the polynomials of x that are not nil, and then
// permutes them if index is not nil.
func (e *Evaluator) divide(x pair, d *division, index []uint32) {
	p, polys := e.p, 2
	if x[0] == nil {
		x, polys = pair{x[1]}, 1
	}
	var taken pair
	for c := range polys {
		taken[c] = p.newRows(0)
		for _, i := range d.removed {
			taken[c], x[c][i] = append(taken[c], x[c][i]), nil
		}
		for len(taken[c]) < d.extension.Rows() {
			taken[c] = append(taken[c], p.newLimb())
		}
	}
	defer p.free(taken[:]...)
	rows, limbs := taken, x // never assigned again, so that the closures need not allocate them
	count := polys
	e.team.For(count*len(d.removed), func(_, task int) {
		c, k := task%count, task/count
		d.extension.Split(rows[c], k, rows[c][k])
	})
	e.team.For(count*d.extension.Parts(), func(_, task int) { d.extension.Count(rows[task%count], task/count) })
	e.team.For(count*len(d.kept), func(worker, task int) {
		c, j := task/len(d.kept), task%len(d.kept)
		m, limb, w := p.modulus(d.kept[j]), limbs[c][d.kept[j]], &e.workers[worker]
		remainder := p.newLimb()
		defer p.limbs.put(remainder)
		d.extension.Extend(remainder, rows[c], j)
		w.x = append(w.x[:0], limb, remainder)
		if index == nil {
			m.Combine(limb, 0, w.x, d.weights[j][:], m.Bits())
			return
		}
		m.Combine(remainder, 0, w.x, d.weights[j][:], m.Bits())
		permuteLimb(m, limb, remainder, index)
	})
}

func permuteLimb(m *kernel.Modulus, dst, src []uint64, index []uint32) {
	half := len(index)
	m.Permute(dst[:half], src[:half], index)
	m.Permute(dst[half:], src[half:], index)
}

// rotate returns x, which is under b, rotated left by a step in [1, Slots).
func (e *Evaluator) rotate(x pair, b *basis, step int) (pair, error) {
	key, err := e.key(KeyID{Step: step, Level: b.keyLevel})
	if err != nil {
		return pair{}, err
	}
	out := e.switchKey(x[1], b, key, pair{x[0]}, pair{})
	e.divide(out, b.modDown(), e.p.rotation(step))
	return out, nil
}
