package kernel

// sums is the vector kernels that add up products unreduced, for one class of primes and operands.
// Each sum starts from add, or from a constant where that is nil.
type sums struct {
	// terms is the most products that one call can add.
	terms func(bits int) int
	// combine and products take a pivot, which floating-point arithmetic splits its sums by.
	combine  func(dst, add *uint64, constant uint64, x *[]uint64, weights *uint64, terms, n int, c *uint64, pivot uint64)
	products func(dst, add *uint64, constant uint64, x, y *[]uint64, terms, n int, c *uint64, pivot uint64)
	// These multiply 4 rows by one of a matrix, 2 rows by one, and one row by 2. The first may be nil.
	fourByOne, twoByOne, oneByTwo matrixKernel
}

// portableTerms is the most products of 61 bits by 61 that 128 bits can add to a residue.
const portableTerms = 63

// pivot returns the bits of the float64 2^(53+bits), whose last place is worth 2^(bits+1).
func pivot(bits int) uint64 { return uint64(1023+53+bits) << 52 }

// Combine sets dst to constant + Σ weights[t]·x[t]. The constant and the weights are residues, and
// x holds any numbers of at most sourceBits bits. dst may be x[0].
func (m *Modulus) Combine(dst []uint64, constant uint64, x [][]uint64, weights []uint64, sourceBits int) {
	if len(x) == 0 {
		for i := range dst {
			dst[i] = constant
		}
		return
	}
	n, bits := len(dst), max(m.bits, sourceBits)
	s, limit := m.sumsFor(n, sourceBits)
	var add []uint64
	for ; len(x) > 0; add = dst {
		terms := min(len(x), limit)
		if s != nil {
			s.combine(&dst[0], address(add, n), constant, addresses(x[:terms], n), address(weights, terms), terms, n, &m.constants.q, pivot(bits))
		} else {
			m.portableCombine(dst, add, constant, x[:terms], weights, sourceBits)
		}
		x, weights = x[terms:], weights[terms:]
	}
}

// Products sets dst to Σ x[t]·y[t], a sum of one term or more. dst may be x[0] or y[0].
func (m *Modulus) Products(dst []uint64, x, y [][]uint64) {
	n := len(dst)
	s, limit := m.sumsFor(n, m.bits)
	var add []uint64
	for ; len(x) > 0; add = dst {
		terms := min(len(x), limit)
		if s != nil {
			s.products(&dst[0], address(add, n), 0, addresses(x[:terms], n), addresses(y[:terms], n), terms, n, &m.constants.q, pivot(m.bits))
		} else {
			m.portableProducts(dst, add, x[:terms], y)
		}
		x, y = x[terms:], y[terms:]
	}
}

// sumsFor returns the kernels for vectors of n, nil for the portable ones, and their limit on terms.
func (m *Modulus) sumsFor(n, sourceBits int) (*sums, int) {
	if s := m.set.sums(m.Q, sourceBits); s != nil && m.set.fits(n) {
		return s, s.terms(max(m.bits, sourceBits))
	}
	return nil, portableTerms
}

// Add sets dst to x + y. It may be either.
func (m *Modulus) Add(dst, x, y []uint64) {
	n := len(dst)
	if m.set.fits(n) {
		m.set.add(&dst[0], address(x, n), address(y, n), n, m.Q)
		return
	}
	x, y = x[:n], y[:n]
	for i := range dst {
		dst[i] = below(x[i]+y[i], m.Q)
	}
}

// Permute sets dst[i] to x[index[i] mod len(dst)], for a length that is a power of two. The index
// must map each aligned block of 4 or 8 onto another, as a rotation's does. dst must not overlap x.
func (m *Modulus) Permute(dst, x []uint64, index []uint32) {
	n := len(dst)
	if m.set.fits(n) {
		m.set.permute(&dst[0], address(x, n), address(index, n), n)
		return
	}
	for i, from := range index[:n] {
		dst[i] = x[int(from)&(n-1)]
	}
}
