package kernel

import "math/bits"

// portableNTT keeps its values in [0, 4q) until the last stage, unless they have room to grow.
func (m *Modulus) portableNTT(x, src []uint64, node int) {
	q := m.Q
	if &x[0] != &src[0] {
		copy(x, src[:len(x)])
	}
	if m.bits <= roomyBits && m.transforms == nil {
		m.roomyNTT(x, node)
		return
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

// roomyNTT lets its values gain 2q a stage, and takes two stages at a time.
func (m *Modulus) roomyNTT(x []uint64, node int) {
	q, t, size := m.Q, &m.forward, len(x)
	if bits.TrailingZeros(uint(size))%2 == 1 {
		low, high, w := x[:size/2], x[size/2:][:size/2], m.twiddle(t, node)
		for i := range low {
			low[i], high[i] = grow(low[i], high[i], w, q)
		}
		size, node = size/2, 2*node
	}
	for ; size > 4; size, node = size/4, 4*node {
		for k, rest := node, x; len(rest) > 0; k, rest = k+1, rest[size:] {
			growAll(rest[:size], &[3]factor{{t.w[k], t.quotient[k]}, {t.w[2*k], t.quotient[2*k]}, {t.w[2*k+1], t.quotient[2*k+1]}}, q)
		}
	}
	one := factor{1, m.constants.one.quotient}
	for i := range len(x) / 4 {
		v, k := (*[4]uint64)(x[4*i:]), node+i
		w := factor{t.w[k], t.quotient[k]}
		a, c := grow(v[0], v[2], w, q)
		b, d := grow(v[1], v[3], w, q)
		a, b = grow(a, b, factor{t.w[2*k], t.quotient[2*k]}, q)
		v[0], v[1] = below(one.times(a, q), q), below(one.times(b, q), q)
		c, d = grow(c, d, factor{t.w[2*k+1], t.quotient[2*k+1]}, q)
		v[2], v[3] = below(one.times(c, q), q), below(one.times(d, q), q)
	}
}

func grow(x, y uint64, w factor, q uint64) (sum, difference uint64) {
	y = w.times(y, q)
	return x + y, x + 2*q - y
}

// growAll takes the roots of a node and of its children.
//
//go:noinline
func growAll(x []uint64, w *[3]factor, q uint64) {
	n := len(x) / 4
	x0, x1, x2, x3 := x[:n], x[n:][:n], x[2*n:][:n], x[3*n:][:n]
	for i := range x0 {
		a, c := grow(x0[i], x2[i], w[0], q)
		b, d := grow(x1[i], x3[i], w[0], q)
		x0[i], x1[i] = grow(a, b, w[1], q)
		x2[i], x3[i] = grow(c, d, w[2], q)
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
