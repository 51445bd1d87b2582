package engine

// expression is a sum of products of ciphertexts, multiples of ciphertexts and a constant. However
// long, it costs one rescale and at most one key switch.
type expression struct {
	products [][2]*Ciphertext
	// doubled says that each product counts twice.
	doubled  bool
	terms    []term
	constant float64
}

type term struct {
	ct     *Ciphertext
	weight float64
}

// evaluate returns an expression under the basis below b, with the given scale. Its ciphertexts must
// have all of b's primes, and each product must have that scale times b's last prime.
func (e *Evaluator) evaluate(x *expression, b *basis, scale float64) (*Ciphertext, error) {
	var key *Key
	if len(x.products) > 0 {
		var err error
		if key, err = e.key(KeyID{Relinearization: true, Level: b.level()}); err != nil {
			return nil, err
		}
	}
	if key == nil {
		linear := e.expand(x, b, scale*e.p.last(b))
		e.divide(linear, b.rescale(), nil)
		return &Ciphertext{pair: linear, basis: b.lower(), scale: scale}, nil
	}
	raised, square := e.expandRaised(x, b, scale*e.p.last(b), b.switching().raise)
	out := e.switchKey(square, b, key, pair{}, raised)
	e.p.free(raised[0], raised[1], square)
	e.divide(out, b.modDownRescale(), nil)
	return &Ciphertext{pair: out, basis: b.lower(), scale: scale}, nil
}

// expand returns an expression without products under b, at the given scale.
func (e *Evaluator) expand(x *expression, b *basis, scale float64) pair {
	linear, _ := e.expandRaised(x, b, scale, nil)
	return linear
}

// expandRaised returns the parts of an expression that multiply 1 and s, and the part that multiplies s², which is nil
// without products. Unless raise is nil, it multiplies the first two by that, prime by prime.
func (e *Evaluator) expandRaised(x *expression, b *basis, scale float64, raise []uint64) (linear pair, square poly) {
	parts := [3]poly{e.p.newPoly(b.primes), e.p.newPoly(b.primes)}
	if len(x.products) > 0 {
		parts[2] = e.p.newPoly(b.primes)
	}
	e.team.For(len(b.primes), func(worker, j int) {
		factor := uint64(1)
		if raise != nil {
			factor = raise[j]
		}
		for degree, part := range parts {
			if i := b.primes[j]; part != nil {
				e.expandLimb(part[i], &e.workers[worker], x, degree, i, scale, factor)
			}
		}
	})
	return pair{parts[0], parts[1]}, parts[2]
}

func (e *Evaluator) expandLimb(dst []uint64, w *worker, x *expression, degree, prime int, scale float64, factor uint64) {
	m := e.p.modulus(prime)
	w.x, w.y, w.weights = w.x[:0], w.y[:0], w.weights[:0]
	if len(x.products) > 0 {
		for _, factors := range x.products {
			for c := max(degree-1, 0); c <= min(degree, 1); c++ {
				w.x, w.y = append(w.x, factors[0].pair[c][prime]), append(w.y, factors[1].pair[degree-c][prime])
			}
		}
		m.Products(dst, w.x, w.y)
		weight := factor
		if x.doubled {
			weight = m.Mul(2, factor)
		}
		if degree == 2 {
			if x.doubled {
				m.Add(dst, dst, dst)
			}
			return
		}
		w.x, w.weights = append(w.x[:0], dst), append(w.weights, weight)
	}
	for _, t := range x.terms {
		w.x, w.weights = append(w.x, t.ct.pair[degree][prime]), append(w.weights, m.Mul(m.Round(t.weight*scale/t.ct.scale), factor))
	}
	var constant uint64
	if degree == 0 {
		constant = m.Mul(m.Round(x.constant*scale), factor)
	}
	m.Combine(dst, constant, w.x, w.weights, m.Bits())
}
