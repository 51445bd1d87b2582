package kernel

// pairedKernels are for a prime under 2^tinyBits. Between the stage at the root and the leaves, word i of a limb's first
// half holds value i of both halves, and each twiddle holds those of a node and of its twin in the second half.
type pairedKernels struct {
	forward, inverse                     direction
	fromResidues, fromFloats, toResidues rootPass
}

// rootPass does the stage at the root, on halves of n. Going back, it multiplies the sums by scale and the differences by w.
type rootPass func(dst, src *uint64, n int, c *uint64, w, quotient, scale, scaleQuotient uint64)

// pairs is what a modulus needs for those.
type pairs struct {
	*pairedKernels
	forwardRoots, inverseRoots twiddles
	// forwardRoot and inverseRoot are the twiddles of the root.
	forwardRoot, inverseRoot uint64
}

// halfQuotient returns ⌊w·2^32/q⌋.
func (m *Modulus) halfQuotient(w uint64) uint64 { return w << 32 / m.Q }

// newPairs returns nil if the modulus cannot use them.
func (m *Modulus) newPairs() *pairs {
	n := len(m.forward.w)
	if m.set.paired == nil || m.bits > tinyBits || n < 2*cached {
		return nil
	}
	pair := func(t *twiddles) twiddles {
		both := twiddles{make([]uint64, n/2), make([]uint64, n/2)}
		for first := 1; first < n/2; first *= 2 {
			for node := first; node < 2*first; node++ {
				for half := range 2 {
					w := m.residueOf(t, node+(1+half)*first)
					both.w[node], both.quotient[node] = both.w[node]|w<<(32*half), both.quotient[node]|m.halfQuotient(w)<<(32*half)
				}
			}
		}
		return both
	}
	return &pairs{m.set.paired, pair(&m.forward), pair(&m.inverse), m.residueOf(&m.forward, 1), m.residueOf(&m.inverse, 1)}
}

// pairedNTT is a whole transform that starts with one of the root passes.
func (m *Modulus) pairedNTT(root rootPass, dst, src []uint64) {
	p, half := m.pairs, len(dst)/2
	root(&dst[0], address(src, 2*half), half, &m.constants.q, p.forwardRoot, m.halfQuotient(p.forwardRoot), 0, 0)
	m.descend(sweep{&p.forward, &p.forwardRoots, half}, dst[:half], 1)
}

func (m *Modulus) pairedInverse(dst, src []uint64, scale uint64) {
	p, half := m.pairs, len(dst)/2
	_ = src[2*half-1]
	m.ascend(sweep{&p.inverse, &p.inverseRoots, half}, dst[:half], src[:half], 1)
	w := m.Mul(p.inverseRoot, scale)
	p.toResidues(&dst[0], &dst[0], half, &m.constants.q, w, m.halfQuotient(w), scale, m.halfQuotient(scale))
}
