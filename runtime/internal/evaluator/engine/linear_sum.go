package engine

import (
	"cmp"
	"context"
)

// blockSums returns the rotations that sum a map's blocks, in rounds. Each round adds to a sum all
// its rotations by the round's steps, which share one decomposition.
func (m *LinearMap) blockSums() (rounds [][]int) {
	window, radix := cmp.Or(m.Window, m.Width), max(m.Radix, 2)
	for block := cmp.Or(m.Block, m.Period); 0 < block && block < window; block *= radix {
		var steps []int
		for step := block; step < min(block*radix, window); step += block {
			steps = append(steps, step)
		}
		rounds = append(rounds, steps)
	}
	return rounds
}

// sumBlocks sums the blocks of a result and then rescales it. In that order the blocks do not each
// bring a rounding error, and the key switches' noise is divided too.
func (e *Evaluator) sumBlocks(ctx context.Context, l *Linear, sum *pair) error {
	extended := l.extended()
	for _, steps := range l.sums {
		if err := ctx.Err(); err != nil {
			return err
		}
		total, err := e.sumRound(l, *sum, extended, steps)
		if err != nil {
			return err
		}
		e.p.free(sum[:]...)
		*sum, extended = total, true
	}
	if extended {
		e.divide(*sum, l.basis.modDownRescale(), nil)
	} else {
		e.divide(*sum, l.basis.rescale(), nil)
	}
	return nil
}

// sumRound is addRotations for steps of which some may take detours.
func (e *Evaluator) sumRound(l *Linear, x pair, extended bool, steps []int) (total pair, err error) {
	b := l.basis
	var direct []int
	var moved []pair
	defer func() {
		for _, y := range moved {
			e.p.free(y[:]...)
		}
	}()
	for _, step := range steps {
		hops := l.m.hops(step)
		if len(hops) == 1 {
			direct = append(direct, hops[0])
			continue
		}
		moved = append(moved, e.extendedCopy(x, extended, b))
		if err := e.rotateAlong(&moved[len(moved)-1], true, b, hops); err != nil {
			return pair{}, err
		}
	}
	if len(direct) == 0 {
		total = e.extendedCopy(x, extended, b)
	} else if total, err = e.addRotations(x, extended, b, direct); err != nil {
		return pair{}, err
	}
	for _, y := range moved {
		e.add(total, total, y, b.extended)
	}
	return total, nil
}

// extendedCopy returns x under b's extended basis, where it is too large by the special primes.
func (e *Evaluator) extendedCopy(x pair, isExtended bool, b *basis) pair {
	out := e.p.newPair(b.extended)
	e.team.For(len(b.extended), func(_, j int) {
		i := b.extended[j]
		for c, m := 0, e.p.modulus(i); c < len(out); c++ {
			switch {
			case isExtended:
				copy(out[c][i], x[c][i])
			case j < len(b.primes):
				m.Combine(out[c][i], 0, x[c][i:i+1], b.switching().raise[j:j+1], m.Bits())
			default:
				clear(out[c][i])
			}
		}
	})
	return out
}

// addRotations returns x plus its rotations by some steps, under b's extended basis. It spoils x,
// which is under that basis too if extended, and else under b.
func (e *Evaluator) addRotations(x pair, extended bool, b *basis, steps []int) (pair, error) {
	p, s := e.p, b.switching()
	keys, indices := make([]*Key, len(steps)), make([][]uint32, len(steps))
	for k, step := range steps {
		var err error
		if keys[k], err = e.key(KeyID{Step: step, Level: b.keyLevel}); err != nil {
			return pair{}, err
		}
		indices[k] = p.rotation(step)
	}
	defer e.returnKeys(keys...)
	if extended {
		e.divide(pair{1: x[1]}, b.modDown(), nil)
	}
	d := e.decompose(x[1], b, s.digits)
	defer p.free(d.rows...)
	out := p.newPair(b.extended)
	e.team.For(len(b.extended), func(worker, task int) {
		j := len(b.extended) - 1 - task // the special primes take longest
		i, w := b.extended[j], &e.workers[worker]
		m, spare := p.modulus(i), p.newRows(len(s.digits)+3)
		defer p.free(spare)
		w.x = d.extend(w.x[:0], spare, j)
		product, moved := [2][]uint64(spare[len(s.digits):]), spare[len(s.digits)+2]
		for c, sum := range out {
			switch {
			case c == 0 && extended:
				copy(sum[i], x[0][i])
			case j < len(b.primes):
				m.Combine(sum[i], 0, x[c][i:i+1], s.raise[j:j+1], m.Bits())
			default:
				clear(sum[i])
			}
		}
		var add [2][]uint64
		if add[0] = x[0][i]; !extended && j < len(b.primes) {
			copy(add[0], out[0][i])
		}
		for k, key := range keys {
			s.mulKey(product, add, w.x, &key.limbs[i], 0)
			for c, sum := range out {
				permuteLimb(m, moved, product[c], indices[k])
				m.Add(sum[i], sum[i], moved)
			}
		}
	})
	return out, nil
}
