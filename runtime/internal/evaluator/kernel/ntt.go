package kernel

import (
	"math"
	"math/bits"

	"github.com/tuneinsight/lattigo/v6/ring"
)

// Node is a place in the tree by which the transform splits X^N+1. Node k has the children 2k and
// 2k+1. The first half of a transform is in bit-reversed order, as in Lattigo. The second half holds
// the values at the inverse roots in the same order, which is Lattigo's second half backwards. So a
// rotation permutes both halves alike, conjugation swaps them, and they are equal for real slots.
type Node int

// The nodes at which a transform can start. One of fewer than N residues takes a polynomial in a
// power of X, and leaves out the values that repeat.
const (
	Whole      Node = 1 // modulo X^N + 1
	FirstHalf  Node = 2 // modulo X^(N/2) - Imaginary
	SecondHalf Node = 3 // modulo X^(N/2) + Imaginary
)

// twiddles holds each node's root, in the form that the modulus's transforms take. That form may
// have no quotient.
type twiddles struct{ w, quotient []uint64 }

// pass does one or two stages on consecutive nodes of the given size, n residues in all. An
// inverse transform's outer pass also multiplies by scale.
type pass func(dst, src *uint64, n, size, node int, w, quotient *uint64, c *uint64, scale, scaleQuotient uint64)

// direction holds the passes of a transform. Between passes, values are in the arithmetic's own form.
type direction struct {
	outer    pass // the two stages at the root
	two, one pass
	leaves   pass // all stages of the nodes that fill two registers
}

// transforms is the vector transforms for one class of primes.
type transforms struct {
	forward, inverse direction
	// float says that a twiddle is a centred float64. Otherwise it has a quotient of quotientBits.
	float        bool
	quotientBits int
	// short, if set, has faster passes on the same twiddles, for values up to shortLimit.
	short *transforms
}

// shortLimit bounds the magnitudes that a floating-point transform can start from, if the product of
// each quotient and q-1 is to be exact. A quotient is half a value, and a value gains under 9q. The
// limit is at least q for any prime of up to 31 bits from log N 13 on, and for a prime of b bits that
// is 1 modulo 2^(2b-50).
func shortLimit(q uint64) float64 {
	const accurate = 0x1p45 // keeps a quotient's error under 2^-7
	exact := 0.99 * math.Ldexp(1, 54+bits.TrailingZeros64(q-1)) / float64(q)
	return min(exact, accurate) - 9*float64(q)
}

// passes returns the fastest passes for a transform that starts from magnitudes up to a bound.
func (m *Modulus) passes(bound float64) *transforms {
	if t := m.transforms.short; t != nil && bound <= m.shortLimit {
		return t
	}
	return m.transforms
}

// cached is the size of a node that stays in the first-level cache with its twiddles.
const cached = 2048

func (m *Modulus) newTwiddles(r *ring.SubRing, roots, inverses []uint64) twiddles {
	t := twiddles{w: make([]uint64, r.N)}
	if m.transforms == nil || !m.transforms.float {
		t.quotient = make([]uint64, r.N)
	}
	for node := 1; node < r.N; node++ {
		root := roots[node]
		if half := 1 << bits.Len(uint(node)) >> 2; node&half != 0 {
			root = inverses[node^half]
		}
		w, quotient := m.encode(ring.IMForm(root, m.Q, r.MRedConstant))
		t.w[node] = w
		if t.quotient != nil {
			t.quotient[node] = quotient
		}
	}
	return t
}

// encode returns a residue in the form of a twiddle.
func (m *Modulus) encode(w uint64) (value, quotient uint64) {
	switch t := m.transforms; {
	case t == nil:
		return w, m.factor(w).quotient
	case !t.float:
		return w, m.factor(w).quotient >> (64 - t.quotientBits)
	default:
		return math.Float64bits(m.centred(w)), 0
	}
}

// centred returns the number nearest zero that is congruent to a residue.
func (m *Modulus) centred(w uint64) float64 {
	if w > m.Q/2 {
		return -float64(m.Q - w)
	}
	return float64(w)
}

// twiddle returns a node's root for the portable transforms, which also serve the sizes that are
// too small for vectors.
func (m *Modulus) twiddle(t *twiddles, node int) factor {
	if m.transforms == nil {
		return factor{t.w[node], t.quotient[node]}
	}
	return m.factor(m.residueOf(t, node))
}

// residueOf returns a node's root.
func (m *Modulus) residueOf(t *twiddles, node int) uint64 {
	if m.transforms == nil || !m.transforms.float {
		return t.w[node]
	}
	w := int64(math.Float64frombits(t.w[node]))
	return uint64(w + w>>63&int64(m.Q))
}

func (m *Modulus) vectorized(n int) bool { return m.transforms != nil && n >= 8*unroll*m.set.lanes }

// inputLimit bounds the numbers that a forward transform of n takes without reducing them first.
func (m *Modulus) inputLimit(n int) uint64 {
	if m.vectorized(n) && m.bits <= looseBits {
		return 1<<narrowBits + m.Q
	}
	if m.transforms == nil && m.bits <= roomyBits {
		return 1 << 62
	}
	return 4 * m.Q
}

// NTT sets dst to the values of the polynomial src at the roots below a node. They may be one slice.
func (m *Modulus) NTT(dst, src []uint64, node Node) { m.lazyNTT(dst, src, node, m.Q) }

// lazyNTT is NTT for numbers under a bound, which is at most inputLimit.
func (m *Modulus) lazyNTT(dst, src []uint64, node Node, bound uint64) {
	n := len(dst)
	_ = m.forward.w[(int(node)+1)*n/2-1]
	m.tally.add(n)
	if !m.vectorized(n) {
		m.portableNTT(dst, src, int(node))
		return
	}
	if m.pairs != nil && node == Whole && n == len(m.forward.w) && bound <= 4*m.Q {
		m.pairedNTT(m.pairs.fromResidues, dst, src)
		return
	}
	passes := &m.passes(float64(bound)).forward
	m.split(sweep{direction: passes, roots: &m.forward}, passes.outer, dst, src, int(node))
}

// sweep is the passes of one transform, with their twiddles. Paired leaves are told how many words apart the halves are.
type sweep struct {
	*direction
	roots *twiddles
	apart int
}

// split takes a node through a first pass of two stages, and then transforms its grandchildren.
func (m *Modulus) split(s sweep, first pass, dst, src []uint64, node int) {
	n := len(dst)
	m.run(s, first, dst, src, n, node)
	for i := range 4 {
		m.descend(s, dst[i*n/4:][:n/4], 4*node+i)
	}
}

func (m *Modulus) run(s sweep, p pass, dst, src []uint64, size, node int) {
	n := len(dst)
	p(&dst[0], address(src, n), n, size, node, &s.roots.w[0], address(s.roots.quotient, 1), &m.constants.q, uint64(8*s.apart), 0)
}

func (m *Modulus) descend(s sweep, x []uint64, node int) {
	size, leaf := len(x), 2*m.set.lanes
	if size > cached {
		m.split(s, s.two, x, x, node)
		return
	}
	if bits.TrailingZeros(uint(size/leaf))%2 == 1 {
		m.run(s, s.one, x, x, size, node)
		size, node = size/2, 2*node
	}
	for ; size > leaf; size, node = size/4, 4*node {
		m.run(s, s.two, x, x, size, node)
	}
	m.run(s, s.leaves, x, x, size, node)
}

// InverseNTT sets dst to scale times the polynomial whose whole transform is src. They may be one slice.
func (m *Modulus) InverseNTT(dst, src []uint64, scale uint64) {
	n := len(dst)
	_ = m.inverse.w[n-1]
	m.tally.add(n)
	scale = m.Mul(scale, m.Q-(m.Q-1)/uint64(n))
	switch {
	case !m.vectorized(n):
		m.portableInverse(dst, src, m.factor(scale))
		return
	case m.pairs != nil && n == len(m.inverse.w):
		m.pairedInverse(dst, src, scale)
		return
	}
	// Its values stay under 8q, which is less than a forward transform's reach.
	s := sweep{direction: &m.passes(0).inverse, roots: &m.inverse}
	for i := range 4 {
		m.ascend(s, dst[i*n/4:][:n/4], src[i*n/4:][:n/4], 4+i)
	}
	w, quotient := m.encode(scale)
	s.outer(&dst[0], &dst[0], n, n, 1, &m.inverse.w[0], address(m.inverse.quotient, 1), &m.constants.q, w, quotient)
}

func (m *Modulus) ascend(s sweep, dst, src []uint64, node int) {
	n, size := len(dst), 2*m.set.lanes
	if n > cached {
		for i := range 4 {
			m.ascend(s, dst[i*n/4:][:n/4], src[i*n/4:][:n/4], 4*node+i)
		}
		m.run(s, s.two, dst, dst, n, node)
		return
	}
	m.run(s, s.leaves, dst, src, size, node*n/size)
	for 4*size <= n {
		size *= 4
		m.run(s, s.two, dst, dst, size, node*n/size)
	}
	if size < n {
		m.run(s, s.one, dst, dst, n, node)
	}
}
