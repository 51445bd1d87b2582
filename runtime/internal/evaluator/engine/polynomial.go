package engine

import (
	"context"
	"errors"
	"math/bits"
)

// PolynomialKeys returns the keys that Polynomial uses on a ciphertext at the given level.
func PolynomialKeys(level int, chebyshev []float64) []KeyID {
	if len(chebyshev) < 2 {
		return nil
	}
	var ids []KeyID
	plan := planSeries(chebyshev)
	for _, i := range plan.powers() {
		ids = append(ids, KeyID{Relinearization: true, Level: level - powerDepth(i) + 1})
	}
	plan.walk(func(s *series) {
		if len(s.quotients) > 0 {
			ids = append(ids, KeyID{Relinearization: true, Level: level - s.depth})
		}
	})
	return distinct(ids)
}

// Polynomial returns Σ chebyshev[i]·T[i](a), bits.Len(len(chebyshev)-1) levels below a. Coefficients
// that are exactly zero cost nothing.
func (e *Evaluator) Polynomial(ctx context.Context, a *Ciphertext, chebyshev []float64) (*Ciphertext, error) {
	if len(chebyshev) < 2 {
		return nil, errors.New("a polynomial needs a degree of 1 or more")
	}
	level := a.Level() - bits.Len(uint(len(chebyshev)-1))
	if level < 0 {
		return nil, errNoLevel
	}
	return e.polynomial(ctx, a, chebyshev, e.p.Scale(level))
}

// polynomial is Polynomial for any basis, any scale of the argument and any scale of the result.
func (e *Evaluator) polynomial(ctx context.Context, a *Ciphertext, chebyshev []float64, scale float64) (*Ciphertext, error) {
	plan := planSeries(chebyshev)
	t := make([]*Ciphertext, len(chebyshev))
	t[1] = a
	defer e.releaseAll(t[2:])
	for _, i := range plan.powers() {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		j, k := halves(i)
		x := &expression{products: [][2]*Ciphertext{{t[j], t[k]}}, doubled: true}
		if j == k {
			x.constant = -1
		} else {
			x.terms = []term{{t[j-k], -1}}
		}
		var err error
		if t[i], err = e.evaluate(x, t[j].basis, t[j].scale*t[k].scale/e.p.last(t[j].basis)); err != nil {
			return nil, err
		}
	}
	return e.series(ctx, plan, t, scale)
}

// series evaluates a plan from the powers t. It asks each quotient for the scale that makes its
// product come out right, so that no scale is ever approximated.
func (e *Evaluator) series(ctx context.Context, s *series, t []*Ciphertext, scale float64) (*Ciphertext, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	b := t[1].basis.down(s.depth)
	x := &expression{constant: s.coefficients[0]}
	for i, c := range s.coefficients {
		if i > 0 && c != 0 {
			x.terms = append(x.terms, term{t[i], c})
		}
	}
	defer func() {
		for _, factors := range x.products {
			e.Release(factors[0])
		}
	}()
	for _, q := range s.quotients {
		factor, err := e.series(ctx, q.series, t, scale*e.p.last(b)/t[q.power].scale)
		if err != nil {
			return nil, err
		}
		x.products = append(x.products, [2]*Ciphertext{factor, t[q.power]})
	}
	return e.evaluate(x, b, scale)
}

func (e *Evaluator) releaseAll(cts []*Ciphertext) {
	for _, ct := range cts {
		e.Release(ct)
	}
}
