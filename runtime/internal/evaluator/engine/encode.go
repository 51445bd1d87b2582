package engine

import (
	"math"
	"math/bits"
	"math/cmplx"

	"github.com/hecc/hecc/runtime/internal/evaluator/kernel"
)

// embedding relates slots to polynomials. It is the first half of the kernels' transform over the
// complex numbers: it takes a polynomial modulo X^(N/2) - i, whose coefficient j is c[j] + i·c[j+N/2].
type embedding struct {
	// roots[k] is the root at node k of the half's own tree.
	roots []complex128
	// slot[i] is the slot at position i of a half, and position is its inverse.
	slot, position []uint32
}

func reverse(x, width int) int { return int(bits.Reverse32(uint32(x)) >> (32 - width)) }

func newEmbedding(logN int) *embedding {
	n := 1 << logN
	e := &embedding{roots: make([]complex128, n/2), slot: make([]uint32, n/2), position: make([]uint32, n/2)}
	for k := 1; k < n/2; k++ {
		node := k + 1<<(bits.Len(uint(k))-1)
		e.roots[k] = cmplx.Rect(1, math.Pi*float64(reverse(node, logN))/float64(n))
	}
	for slot, exponent := 0, 1; slot < n/2; slot, exponent = slot+1, 5*exponent%(2*n) {
		position := reverse(exponent/2, logN)
		e.slot[position], e.position[slot] = uint32(slot), uint32(position)
	}
	return e
}

// interpolate turns values in the order of positions into len(z) times the coefficients.
func (e *embedding) interpolate(z []complex128) {
	// The first two stages go together, because their loops would be too short.
	for i := range len(z) / 4 {
		v, k := (*[4]complex128)(z[4*i:]), len(z)/4+i
		a, b := v[0]+v[1], (v[0]-v[1])*cmplx.Conj(e.roots[2*k])
		c, d := v[2]+v[3], (v[2]-v[3])*cmplx.Conj(e.roots[2*k+1])
		w := cmplx.Conj(e.roots[k])
		v[0], v[1], v[2], v[3] = a+c, b+d, (a-c)*w, (b-d)*w
	}
	for size := 8; size <= len(z); size *= 2 {
		for k, rest := len(z)/size, z; len(rest) > 0; k, rest = k+1, rest[size:] {
			w, x := cmplx.Conj(e.roots[k]), rest[:size/2]
			y := rest[size/2:][:len(x)]
			for i := range x {
				x[i], y[i] = x[i]+y[i], (x[i]-y[i])*w
			}
		}
	}
}

// decode returns the slots of the polynomial whose coefficients are z, which it overwrites.
func (e *embedding) decode(z []complex128) []complex128 {
	for size := len(z); size >= 2; size /= 2 {
		for k, rest := len(z)/size, z; len(rest) > 0; k, rest = k+1, rest[size:] {
			x, y := rest[:size/2], rest[size/2:size]
			for i := range x {
				t := y[i] * e.roots[k]
				x[i], y[i] = x[i]+t, x[i]-t
			}
		}
	}
	slots := make([]complex128, len(z))
	for i, value := range z {
		slots[e.slot[i]] = value
	}
	return slots
}

// rotation returns, for each position of a half, the position that a rotation takes its value from.
func (p *Params) rotation(step int) []uint32 {
	return p.rotations.get(step, func() []uint32 {
		e := p.embedding()
		index := make([]uint32, p.Slots())
		for i, slot := range e.slot {
			index[i] = e.position[p.step(int(slot)+step)]
		}
		return index
	})
}

// encoder turns vectors of one period into limbs. Such a vector is a polynomial in a power of X, so
// its transform has as few distinct values in a half as the period, and costs no more than those.
type encoder struct {
	p *Params
	// The caller fills one of these with a period, and calls load.
	real    []float64
	complex []complex128

	z []complex128
	// parts is the real and the imaginary parts of z plus 2^(bits-1), if they fit the kernels.
	parts   [][]uint64
	bits    int
	weights []uint64
}

// storedWidth returns how many values of a half an encoder gives for a period.
func storedWidth(period int) int { return max(period, kernel.Block) }

func (p *Params) newEncoder(period int, isComplex bool) *encoder {
	width := storedWidth(period)
	c := &encoder{p: p, z: make([]complex128, width), weights: []uint64{1, 0}}
	c.parts = [][]uint64{make([]uint64, width), make([]uint64, width)}
	if isComplex {
		c.complex = make([]complex128, period)
	} else {
		c.real = make([]float64, period)
	}
	return c
}

// load finds the polynomial whose slot s is scale times value s-shift.
func (c *encoder) load(shift int, scale float64) {
	e, mask := c.p.embedding(), len(c.real)+len(c.complex)-1
	stride := len(e.slot) / len(c.z)
	for i := range c.z {
		if s := (int(e.slot[i*stride]) - shift) & mask; c.real != nil {
			c.z[i] = complex(c.real[s], 0)
		} else {
			c.z[i] = c.complex[s]
		}
	}
	e.interpolate(c.z)
	if c.real != nil {
		// The halves are equal only if c[N-j] is exactly -c[j], which rounding errors could spoil.
		c.z[0] = complex(real(c.z[0]), 0)
		for i := 1; i < len(c.z); i++ {
			c.z[i] = complex(real(c.z[i]), -real(c.z[len(c.z)-i]))
		}
	}
	scale /= float64(len(c.z))
	var magnitudes uint64
	for i, z := range c.z {
		re, im := math.RoundToEven(real(z)*scale), math.RoundToEven(imag(z)*scale)
		c.z[i] = complex(re, im)
		magnitudes = max(magnitudes, math.Float64bits(re)<<1, math.Float64bits(im)<<1)
	}
	_, exponent := math.Frexp(math.Float64frombits(magnitudes >> 1))
	if c.bits = exponent + 1; c.bits > kernel.MaxBits {
		return
	}
	offset := int64(1) << exponent
	for i, z := range c.z {
		c.parts[0][i], c.parts[1][i] = uint64(int64(real(z))+offset), uint64(int64(imag(z))+offset)
	}
}

// half sets dst, of the stored width, to the distinct values of one half of a limb.
func (c *encoder) half(dst []uint64, m *kernel.Modulus, half int) {
	unit := m.Imaginary()
	if half == 1 {
		unit = m.Neg(unit)
	}
	if c.bits > kernel.MaxBits {
		for i, z := range c.z {
			dst[i] = (m.Round(real(z)) + m.Mul(m.Round(imag(z)), unit)) % m.Q
		}
	} else {
		c.weights[1] = unit
		m.Combine(dst, m.Neg(m.Mul(1<<(c.bits-1), 1+unit)), c.parts, c.weights, c.bits)
	}
	m.NTT(dst, dst, kernel.FirstHalf+kernel.Node(half))
}

// fullHalf is half with the repetitions: dst has N/2 residues.
func (c *encoder) fullHalf(dst []uint64, m *kernel.Modulus, half int) {
	c.half(dst[:len(c.z)], m, half)
	repeat := bits.TrailingZeros(uint(len(dst) / len(c.z)))
	for i := len(dst) - 1; i > 0 && repeat > 0; i-- {
		dst[i] = dst[i>>repeat]
	}
}

// addToHalves adds the limb of a real plaintext, of which half is given, to another.
func addToHalves(m *kernel.Modulus, limb, half []uint64) {
	lo, hi := limb[:len(half)], limb[len(half):]
	m.Add(lo, lo, half)
	m.Add(hi, hi, half)
}
