package kernel

import "math/bits"

// The portable sums work a block at a time, which spares most checks of bounds.
type block = [Block]uint64

// blockSum is the unreduced sums of a block.
type blockSum struct {
	lo, hi block
	// fits says that the sums stay within lo.
	fits bool
}

// start begins a sum of some terms at column at of add, or at a constant if that is nil.
func (s *blockSum) start(m *Modulus, add []uint64, at int, constant uint64, terms, sourceBits int) {
	if add != nil {
		s.lo = block(add[at:])
	} else {
		s.lo = block{constant, constant, constant, constant, constant, constant, constant, constant}
	}
	if s.fits = m.bits+sourceBits+bits.Len(uint(terms)) <= 64; !s.fits {
		s.hi = block{}
	}
}

func (s *blockSum) add(x, y *block) {
	if s.fits {
		s.lo[0], s.lo[1], s.lo[2], s.lo[3] = s.lo[0]+x[0]*y[0], s.lo[1]+x[1]*y[1], s.lo[2]+x[2]*y[2], s.lo[3]+x[3]*y[3]
		s.lo[4], s.lo[5], s.lo[6], s.lo[7] = s.lo[4]+x[4]*y[4], s.lo[5]+x[5]*y[5], s.lo[6]+x[6]*y[6], s.lo[7]+x[7]*y[7]
		return
	}
	for i := 0; i < Block-1; i += 2 {
		a, b := wide{s.hi[i], s.lo[i]}.plus(x[i], y[i]), wide{s.hi[i+1], s.lo[i+1]}.plus(x[i+1], y[i+1])
		s.hi[i], s.lo[i], s.hi[i+1], s.lo[i+1] = a.hi, a.lo, b.hi, b.lo
	}
}

func (s *blockSum) finish(m *Modulus, dst *block) {
	q, one, base := m.Q, m.constants.one.quotient, m.constants.wordBase
	if s.fits {
		for i := range dst {
			estimate, _ := bits.Mul64(s.lo[i], one)
			dst[i] = below(s.lo[i]-estimate*q, q)
		}
		return
	}
	for i := range dst {
		a, _ := bits.Mul64(s.hi[i], base.quotient)
		b, _ := bits.Mul64(s.lo[i], one)
		dst[i] = below(below(s.hi[i]*base.w+s.lo[i]-(a+b)*q, 2*q), q)
	}
}

func (m *Modulus) portableCombine(dst, add []uint64, constant uint64, x [][]uint64, weights []uint64, sourceBits int) {
	var repeated [portableTerms]block
	for t, w := range weights[:len(x)] {
		repeated[t] = block{w, w, w, w, w, w, w, w}
	}
	var sum blockSum
	for at := 0; at < len(dst); at += Block {
		sum.start(m, add, at, constant, len(x), sourceBits)
		for t, v := range x {
			sum.add((*block)(v[at:]), &repeated[t])
		}
		sum.finish(m, (*block)(dst[at:]))
	}
}

func (m *Modulus) portableProducts(dst, add []uint64, x, y [][]uint64) {
	var sum blockSum
	for at := 0; at < len(dst); at += Block {
		sum.start(m, add, at, 0, len(x), m.bits)
		for t, v := range x {
			sum.add((*block)(v[at:]), (*block)(y[t][at:]))
		}
		sum.finish(m, (*block)(dst[at:]))
	}
}

// stored returns the block of a row that holds stored residue number at. It may use the buffer.
func (w *Matrix) stored(buffer *block, row, at int) *block {
	place := int(uint(at)/Block)*w.rows + row
	if w.m.bits > smallBits {
		return (*block)(w.words[place*Block:])
	}
	const low = 1<<32 - 1
	v := (*[Block / 2]uint64)(w.words[place*(Block/2):])
	buffer[0], buffer[1], buffer[2], buffer[3] = v[0]&low, v[0]>>32, v[1]&low, v[1]>>32
	buffer[4], buffer[5], buffer[6], buffer[7] = v[2]&low, v[2]>>32, v[3]&low, v[3]>>32
	return buffer
}

func (w *Matrix) portableRows(dst, x [][]uint64, offset, stride, first, at int) {
	var all [4]blockSum
	var buffer, spread block
	sums := all[:len(dst)]
	for i := 0; i < len(dst[0]); i += Block {
		for r := range sums {
			add := dst[r]
			if first == 0 {
				add = nil
			}
			sums[r].start(w.m, add, i, 0, len(x), w.m.bits)
		}
		for t, v := range x {
			entries := w.stored(&buffer, first+t, (at+i)>>w.repeat)
			if w.repeat > 0 {
				for k := range spread {
					spread[k] = entries[uint(at+i+k)>>(w.repeat&63)%Block]
				}
				entries = &spread
			}
			for r := range sums {
				sums[r].add((*block)(v[offset+r*stride+i:]), entries)
			}
		}
		for r := range sums {
			sums[r].finish(w.m, (*block)(dst[r][i:]))
		}
	}
}

func (w *Matrix) portablePairs(dst, add [2][]uint64, x [][]uint64, first, at int) {
	var sum blockSum
	var buffer block
	for i := 0; i < len(dst[0]); i += Block {
		for r := range dst {
			sum.start(w.m, add[r], i, 0, len(x), w.m.bits)
			for t, v := range x {
				sum.add((*block)(v[at+i:]), w.stored(&buffer, 2*(first+t)+r, at+i))
			}
			sum.finish(w.m, (*block)(dst[r][i:]))
		}
	}
}
