package kernel

import (
	"math"
	"slices"
)

// Extension takes a polynomial modulo a product F of primes to other primes, reading each
// coefficient as an integer in about [-F/2, F/2]. That integer is Σ y[i]·F/f[i] - v·F, where y[i] is
// the residue modulo f[i] divided by F/f[i], and v is Σ y[i]/f[i] rounded.
//
// The caller provides Rows vectors, fills them by Split and then Count, and passes them to Extend.
type Extension struct {
	from    []*Modulus
	bits    int
	divisor []uint64 // 1/(F/f[i]) mod f[i]
	// fractions holds, for each prime, a shift that moves a residue to the top of its word and a
	// factor that makes its first fractionBits into y/f[i], with twice as many bits after the point.
	fractions []uint64
	to        []*Modulus
	weights   [][]uint64
	// pieces is the rows as floats, without v.
	pieces []piece
	floats []floatTarget
	// asFloats says that some targets read the rows as floats, which begin at row firstFloat. If others
	// read them as integers, the floats are a copy.
	asFloats         bool
	firstFloat, rows int
	// tile is 0 unless the sums are made in blocks, and kept in the rows that sumRow lists.
	tile   int
	sumRow []int
}

// fractionBits is the precision of v. An integer within 2^-26·F of ±F/2, for each prime, may come
// out on the other side, where it is as good a representative.
const fractionBits = 28

// MaxExtension is the most primes that an Extension can start from.
const MaxExtension = 1<<(64-2*fractionBits) - 1

// NewExtension prepares to extend from some primes to any of others.
func NewExtension(from, to []*Modulus) *Extension {
	e := &Extension{from: from, to: to, weights: make([][]uint64, len(to)), pieces: piecesOf(from)}
	for i, f := range from {
		others := slices.Delete(slices.Clone(from), i, i+1)
		e.bits = max(e.bits, f.bits)
		e.divisor = append(e.divisor, f.Inverse(f.Product(others)))
		e.fractions = append(e.fractions, uint64(64-f.bits), uint64(math.Ldexp(1, fractionBits+f.bits)/float64(f.Q)+0.5))
		for j, m := range to {
			e.weights[j] = append(e.weights[j], m.Product(others))
		}
	}
	for j, m := range to {
		e.weights[j] = append(e.weights[j], m.Neg(m.Product(from)))
		t := e.newFloatTarget(m, e.weights[j])
		if e.floats = append(e.floats, t); t.weights != nil {
			e.asFloats = true
		} else {
			e.firstFloat = len(from) + 1
		}
	}
	switch {
	case len(from) == 1:
		e.rows = 1
	case e.asFloats:
		e.rows = e.firstFloat + len(e.pieces) + 1
	default:
		e.rows = len(from) + 1
	}
	e.planBlocks()
	return e
}

// Rows returns how many vectors the extension works in.
func (e *Extension) Rows() int { return e.rows }

// Split fills rows[i] from the polynomial's transform modulo prime i. They may be one slice.
func (e *Extension) Split(rows [][]uint64, i int, transform []uint64) {
	e.from[i].InverseNTT(rows[i], transform, e.divisor[i])
}

// Parts returns how many calls Count takes. They may be concurrent.
func (e *Extension) Parts() int {
	switch {
	case len(e.from) == 1:
		return 0
	case e.tile > 0:
		return blockedParts
	}
	return 1
}

// Count fills one part of the other rows, of which the first is v, after every Split.
func (e *Extension) Count(rows [][]uint64, part int) {
	if e.tile > 0 {
		e.sumBlocks(rows, part)
	} else {
		e.count(rows, rows[e.firstFloat:])
	}
}

func (e *Extension) count(rows, floats [][]uint64) {
	terms := len(e.from)
	dst, set := rows[terms], e.from[0].set
	if n := len(dst); set.fits(n) {
		set.wraps(&dst[0], addresses(rows, n), &e.fractions[0], terms, n)
		if e.asFloats {
			e.convert(floats, rows)
		}
		return
	}
	for i := range dst {
		sum := uint64(1) << (2*fractionBits - 1)
		for t, row := range rows[:terms] {
			sum += row[i] << (e.fractions[2*t] & 63) >> (64 - fractionBits) * e.fractions[2*t+1]
		}
		dst[i] = sum >> (2 * fractionBits)
	}
}

// Extend sets dst to the polynomial's transform modulo target prime j. Unless there is just one source,
// it must not be among them.
func (e *Extension) Extend(dst []uint64, rows [][]uint64, j int) {
	m, src := e.to[j], dst
	switch {
	case len(e.from) == 1:
		m.CentredNTT(dst, rows[0], e.from[0].Q)
		return
	case e.tile > 0:
		src = rows[e.sumRow[j]]
	default:
		e.sum(dst, rows, rows[e.firstFloat:], j)
	}
	if t := &e.floats[j]; t.weights != nil {
		m.floatNTT(t.passes, dst, src)
	} else {
		m.NTT(dst, src, Whole)
	}
}

// sum sets dst to the coefficients modulo target prime j, in the form that its transform takes.
func (e *Extension) sum(dst []uint64, rows, floats [][]uint64, j int) {
	if t := &e.floats[j]; t.weights != nil {
		t.sum(e.to[j], dst, floats)
	} else {
		e.to[j].Combine(dst, 0, rows[:len(e.from)+1], e.weights[j], e.bits)
	}
}

// CentredNTT sets dst to the whole transform of the integers nearest zero that x holds modulo f.
func (m *Modulus) CentredNTT(dst, x []uint64, f uint64) {
	offset, bound := m.Neg(f%m.Q), f+m.Q
	if bound <= m.inputLimit(len(dst)) {
		m.centre(dst, x, f/2, offset)
	} else {
		m.centreAndReduce(dst, x, f/2, offset)
		bound = 3 * m.Q
	}
	m.lazyNTT(dst, dst, Whole, bound)
}

// centre copies x, adding offset to what is over half. It leaves the reduction to the transform.
func (m *Modulus) centre(dst, x []uint64, half, offset uint64) {
	if n := len(dst); m.set.fits(n) {
		m.set.lift(&dst[0], address(x, n), n, half, offset)
		return
	}
	for i, v := range x[:len(dst)] {
		dst[i] = v + offset&uint64(int64(half-v)>>63)
	}
}

func (m *Modulus) centreAndReduce(dst, x []uint64, half, offset uint64) {
	for i, v := range x[:len(dst)] {
		dst[i] = m.constants.one.times(v, m.Q) + offset&uint64(int64(half-v)>>63)
	}
}
