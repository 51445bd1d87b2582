package kernel

// portableNTT keeps its values in [0, 4q) until the last stage.
func (m *Modulus) portableNTT(x, src []uint64, node int) {
	q := m.Q
	if &x[0] != &src[0] {
		copy(x, src[:len(x)])
	}
	for size := len(x); size > 4; size, node = size/2, 2*node {
		for i, rest := node, x; len(rest) > 0; i, rest = i+1, rest[size:] {
			splitAll(rest[:size/2], rest[size/2:size], m.twiddle(&m.forward, i), q)
		}
	}
	for i := range len(x) / 4 {
		v, k := (*[4]uint64)(x[4*i:]), node+i
		w := m.twiddle(&m.forward, k)
		a, c := split(v[0], v[2], w, q)
		b, d := split(v[1], v[3], w, q)
		a, b = split(a, b, m.twiddle(&m.forward, 2*k), q)
		c, d = split(c, d, m.twiddle(&m.forward, 2*k+1), q)
		v[0], v[1] = below(below(a, 2*q), q), below(below(b, 2*q), q)
		v[2], v[3] = below(below(c, 2*q), q), below(below(d, 2*q), q)
	}
}

func split(x, y uint64, w factor, q uint64) (sum, difference uint64) {
	x, y = below(x, 2*q), w.times(y, q)
	return x + y, x + 2*q - y
}

// splitAll is a function of its own so that its loop has all the registers.
//
//go:noinline
func splitAll(x, y []uint64, w factor, q uint64) {
	y = y[:len(x)]
	for i := range x {
		x[i], y[i] = split(x[i], y[i], w, q)
	}
}

// portableInverse keeps its values in [0, 2q) until it scales them.
func (m *Modulus) portableInverse(x, src []uint64, scale factor) {
	q, n := m.Q, len(x)
	for i := range n / 4 {
		v, k := (*[4]uint64)(src[4*i:]), n/4+i
		a, b := join(v[0], v[1], m.twiddle(&m.inverse, 2*k), q)
		c, d := join(v[2], v[3], m.twiddle(&m.inverse, 2*k+1), q)
		v, w := (*[4]uint64)(x[4*i:]), m.twiddle(&m.inverse, k)
		v[0], v[2] = join(a, c, w, q)
		v[1], v[3] = join(b, d, w, q)
	}
	for size := 8; size <= n; size *= 2 {
		for i, rest := n/size, x; len(rest) > 0; i, rest = i+1, rest[size:] {
			joinAll(rest[:size/2], rest[size/2:size], m.twiddle(&m.inverse, i), q)
		}
	}
	for i, v := range x {
		x[i] = below(scale.times(v, q), q)
	}
}

func join(x, y uint64, w factor, q uint64) (sum, difference uint64) {
	return below(x+y, 2*q), w.times(x+2*q-y, q)
}

//go:noinline
func joinAll(x, y []uint64, w factor, q uint64) {
	y = y[:len(x)]
	for i := range x {
		x[i], y[i] = join(x[i], y[i], w, q)
	}
}
