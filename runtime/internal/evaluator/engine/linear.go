package engine

import (
	"context"
	"fmt"
)

// Linear applies a map to ciphertexts at its level, by baby and giant steps with double hoisting:
// everything stays under the extended basis until one division also rescales.
func (e *Evaluator) Linear(ctx context.Context, l *Linear, in []*Ciphertext) (out []*Ciphertext, err error) {
	if len(in) < l.arguments {
		return nil, fmt.Errorf("a linear map of %d ciphertexts was given %d", l.arguments, len(in))
	}
	own := l.p.basisOf(l.basis.primes)
	for _, ct := range in {
		if ct.basis != own {
			return nil, fmt.Errorf("a linear map at level %d was given a ciphertext at level %d", l.basis.level(), ct.Level())
		}
	}
	sums := make([]pair, l.m.Count)
	defer func() {
		for i := 0; err != nil && i < len(sums); i++ {
			e.p.free(sums[i][:]...)
		}
	}()
	if err := e.sumDiagonals(ctx, l, in, sums); err != nil {
		return nil, err
	}
	for i := range sums {
		e.addBias(l, &sums[i], i)
		out = append(out, &Ciphertext{pair: sums[i], basis: l.basis.lower(), scale: l.outScale})
	}
	return out, nil
}

func (l *Linear) extended() bool { return len(l.primes) > len(l.basis.primes) }

func (l *Linear) switching() *switching {
	if l.m.fromSparse {
		return l.basis.lifting()
	}
	return l.basis.switching()
}

// sumDiagonals leaves in sums each result that has a diagonal, rescaled.
func (e *Evaluator) sumDiagonals(ctx context.Context, l *Linear, in []*Ciphertext, sums []pair) error {
	arguments := make([]argument, l.arguments+len(l.stops))
	for i := range l.arguments {
		arguments[i].pair = in[i].pair
	}
	defer func() {
		for i, a := range arguments {
			if e.p.free(a.digits.rows...); i >= l.arguments {
				e.p.free(a.pair[:]...)
			}
		}
	}()
	for k, stop := range l.stops {
		moved, err := e.rotate(arguments[stop.in].pair, l.basis, stop.step)
		if arguments[l.arguments+k].pair = moved; err != nil {
			return err
		}
	}
	for i := range l.batches {
		inner, err := e.babySteps(ctx, l, &l.batches[i], arguments)
		if err != nil {
			return err
		}
		for k, x := range inner {
			g := l.batches[i].first + k
			if err := e.giantStep(ctx, l, g, &sums[l.groups[g].out], x); err != nil {
				for _, rest := range inner[k+1:] {
					e.p.free(rest[:]...)
				}
				return err
			}
		}
	}
	return nil
}

// giantStep adds the inner sum of group g to sum, which takes it over, and moves sum on to the next
// group. After a result's last group it sums the blocks and rescales.
func (e *Evaluator) giantStep(ctx context.Context, l *Linear, g int, sum *pair, inner pair) error {
	if sum[0] == nil {
		*sum = inner
	} else {
		e.add(*sum, *sum, inner, l.primes)
		e.p.free(inner[:]...)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := e.rotateAlong(sum, l.extended(), l.basis, l.m.hops(giantStep(l.groups, g))); err != nil {
		return err
	}
	if g+1 < len(l.groups) && l.groups[g+1].out == l.groups[g].out {
		return nil
	}
	return e.sumBlocks(ctx, l, sum)
}

// rotateAlong replaces x, which is under b or its extended basis, by its rotation by each step in turn.
func (e *Evaluator) rotateAlong(x *pair, extended bool, b *basis, steps []int) error {
	rotate := e.rotate
	if extended {
		rotate = e.rotateExtended
	}
	for _, step := range steps {
		moved, err := rotate(*x, b, step)
		if err != nil {
			return err
		}
		e.p.free(x[:]...)
		*x = moved
	}
	return nil
}

// rotateExtended is rotate for an argument and a result under the extended basis. It spoils x[1].
func (e *Evaluator) rotateExtended(x pair, b *basis, step int) (pair, error) {
	key, err := e.key(KeyID{Step: step, Level: b.keyLevel})
	if err != nil {
		return pair{}, err
	}
	e.divide(pair{1: x[1]}, b.modDown(), nil)
	out, index := e.switchKey(x[1], b, key, pair{}, pair{x[0]}), e.p.rotation(step)
	e.team.For(len(b.extended), func(_, j int) {
		i, spare := b.extended[j], e.p.newLimb()
		for _, y := range out {
			permuteLimb(e.p.modulus(i), spare, y[i], index)
			spare, y[i] = y[i], spare
		}
		e.p.limbs.put(spare)
	})
	return out, nil
}

// addBias completes a result, which is still nil if it has no diagonal.
func (e *Evaluator) addBias(l *Linear, sum *pair, out int) {
	p, b := e.p, l.basis.lower()
	if sum[0] == nil {
		*sum = e.expand(&expression{}, b, l.outScale)
	}
	var bias poly
	switch {
	case len(l.bias) > 0:
		bias = l.bias[out]
	case len(l.m.Bias) > 0:
		bias = p.newPoly(b.primes)
		defer p.free(bias)
		l.encodeBias(bias, out)
	default:
		return
	}
	e.team.For(len(b.primes), func(_, j int) {
		i := b.primes[j]
		addToHalves(p.modulus(i), sum[0][i], bias[i][:p.Slots()])
	})
}
