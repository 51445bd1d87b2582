package engine

import (
	"errors"

	"github.com/hecc/hecc/runtime/internal/common/parallel"
)

// Evaluator does one operation at a time, on several cores. No operation changes its arguments,
// and every result is a new ciphertext.
type Evaluator struct {
	p       *Params
	keys    KeySource
	team    *parallel.Team
	workers []worker
	// slab holds the diagonals that are encoded on demand.
	slab []uint64
	// coders has the encoder that each worker last used for them.
	coders []*encoder
	// matrixWords counts the diagonals that bootstraps read.
	matrixWords int64
	// dry is nil unless the evaluator belongs to a dry run.
	dry *DryRun
}

// worker holds the argument lists that one goroutine hands to kernels.
type worker struct {
	x, y    [][]uint64
	weights []uint64
	_       [64]byte // keeps neighbours out of each other's cache line
}

var errNoLevel = errors.New("the ciphertext has too few levels left")

// NewEvaluator returns an evaluator that uses the given number of cores, or all if that is 0.
func NewEvaluator(p *Params, keys KeySource, threads int) *Evaluator {
	team := parallel.NewTeam(threads)
	return &Evaluator{p: p, keys: keys, team: team, workers: make([]worker, team.Size())}
}

// Release takes back a ciphertext's memory. It must not be used again, except to release it.
func (e *Evaluator) Release(ct *Ciphertext) {
	if ct != nil {
		e.p.free(ct.pair[:]...)
		ct.pair = pair{}
	}
}

// Add returns a + b, at the lower of their levels.
func (e *Evaluator) Add(a, b *Ciphertext) *Ciphertext {
	a, b, dropped := e.align(a, b)
	defer e.Release(dropped)
	sum := &Ciphertext{pair: e.p.newPair(a.basis.primes), basis: a.basis, scale: a.scale}
	e.add(sum.pair, a.pair, b.pair, a.basis.primes)
	return sum
}

func (e *Evaluator) add(dst, x, y pair, primes []int) {
	e.team.For(len(primes), func(_, j int) {
		for c := range dst {
			i := primes[j]
			e.p.modulus(i).Add(dst[c][i], x[c][i], y[c][i])
		}
	})
}

// align returns a and b at one level, and the new ciphertext among them if there is one.
func (e *Evaluator) align(a, b *Ciphertext) (x, y, dropped *Ciphertext) {
	if a.Level() < b.Level() {
		a, b = b, a
	}
	if a.Level() > b.Level() {
		dropped = e.Drop(a, b.Level())
		return dropped, b, dropped
	}
	return a, b, nil
}

// Mul returns a·b, one level below the lower of theirs.
func (e *Evaluator) Mul(a, b *Ciphertext) (*Ciphertext, error) {
	a, b, dropped := e.align(a, b)
	defer e.Release(dropped)
	if a.Level() == 0 {
		return nil, errNoLevel
	}
	return e.evaluate(&expression{products: [][2]*Ciphertext{{a, b}}}, a.basis, e.p.Scale(a.Level()-1))
}

// Drop returns a at a level that is no higher than its own, with that level's scale.
func (e *Evaluator) Drop(a *Ciphertext, level int) *Ciphertext {
	if level == a.Level() {
		return e.clone(a)
	}
	b, scale := e.p.chain[level+1], e.p.Scale(level)
	x := e.expand(&expression{terms: []term{{a, 1}}}, b, scale*e.p.last(b))
	e.divide(x, b.rescale(), nil)
	return &Ciphertext{pair: x, basis: b.lower(), scale: scale}
}

func (e *Evaluator) clone(a *Ciphertext) *Ciphertext {
	return &Ciphertext{pair: pair{e.copyOf(a.pair[0], a.basis.primes), e.copyOf(a.pair[1], a.basis.primes)}, basis: a.basis, scale: a.scale}
}

func (e *Evaluator) copyOf(x poly, primes []int) poly {
	out := e.p.newPoly(primes)
	e.team.For(len(primes), func(_, j int) { copy(out[primes[j]], x[primes[j]]) })
	return out
}

// Rotate returns a with its slots moved left by step, which may be any integer.
func (e *Evaluator) Rotate(a *Ciphertext, step int) (*Ciphertext, error) {
	if step = e.p.step(step); step == 0 {
		return e.clone(a), nil
	}
	x, err := e.rotate(a.pair, a.basis, step)
	if err != nil {
		return nil, err
	}
	return &Ciphertext{pair: x, basis: a.basis, scale: a.scale}, nil
}
