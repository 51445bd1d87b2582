package kernel

import (
	"math/bits"
	"unsafe"
)

// Matrix holds rows of residues that are multiplied many times: a key's digits, or diagonals. It
// interleaves them by blocks, so that a product reads memory in order.
type Matrix struct {
	m     *Modulus
	words []uint64
	rows  int
	// Each stored residue stands for 2^repeat equal neighbours.
	repeat int
	// ahead is how many bytes on from those that it reads a MulPairs should prefetch.
	ahead int
}

// streamAhead suits a matrix that is read from start to end.
const streamAhead = 4096

// matrixKernel adds up terms products for n columns from at. A term's rows lie stride apart, from
// offset in its slice. w is the first row to use, and the next block of it lies pitch bytes on.
type matrixKernel func(dst, add [4]*uint64, x *[]uint64, terms, offset, stride, n int,
	w *uint64, pitch, at, repeat int, spread *uint32, c *uint64, pivot uint64)

// blockWords returns the size of one block of one row.
func blockWords(q uint64) int {
	if bits.Len64(q) <= smallBits {
		return Block / 2
	}
	return Block
}

// MatrixWords returns the size of a matrix modulo q that stores length residues for each row. It
// includes a margin, because kernels load whole registers.
func MatrixWords(q uint64, rows, length int) int {
	return (rows*length/Block*blockWords(q) + 2*Block - 1) &^ (Block - 1)
}

// NewMatrix returns a matrix that lives in words, and repeats each residue 2^repeat times.
func (m *Modulus) NewMatrix(words []uint64, rows, repeat int) Matrix {
	return Matrix{m: m, words: words, rows: rows, repeat: repeat, ahead: streamAhead}
}

// SetRow stores a row, without its repetitions. Different rows may be set concurrently.
func (w *Matrix) SetRow(row int, src []uint64) {
	size := blockWords(w.m.Q)
	for at := row * size; len(src) > 0; at, src = at+w.rows*size, src[Block:] {
		v := (*[Block]uint64)(src)
		if size == Block {
			// Assigning the array would call memmove.
			dst := (*[Block]uint64)(w.words[at:])
			dst[0], dst[1], dst[2], dst[3], dst[4], dst[5], dst[6], dst[7] = v[0], v[1], v[2], v[3], v[4], v[5], v[6], v[7]
			continue
		}
		dst := (*[Block / 2]uint64)(w.words[at:])
		dst[0], dst[1], dst[2], dst[3] = v[0]|v[1]<<32, v[2]|v[3]<<32, v[4]|v[5]<<32, v[6]|v[7]<<32
	}
}

// Row copies out what SetRow stored.
func (w *Matrix) Row(dst []uint64, row int) {
	var buffer block
	for at := 0; at < len(dst); at += Block {
		copy(dst[at:], w.stored(&buffer, row, at)[:])
	}
}

// Before returns the matrix for a MulPairs from column at that a short one on next, from column nextAt,
// will follow. The first then prefetches for the second.
func (w *Matrix) Before(at int, next *Matrix, nextAt int) Matrix {
	place := func(w *Matrix, at int) int {
		return int(uintptr(unsafe.Pointer(&w.words[at/Block*w.rows*blockWords(w.m.Q)])))
	}
	view := *w
	view.ahead = place(next, nextAt) - place(w, at)
	return view
}

// spreads[words-1][repeat] moves the 32-bit halves of stored residues to their lanes.
var spreads = func() (table [2][4][2 * Block]uint32) {
	for repeat := range 4 {
		for half := range uint32(2 * Block) {
			table[0][repeat][half] = half / 2 >> repeat
			table[1][repeat][half] = half/2>>repeat*2 + half%2
		}
	}
	return table
}()

func (w *Matrix) call(k matrixKernel, dst, add [4]*uint64, x [][]uint64, offset, stride, n, row, rows, at int) {
	size := blockWords(w.m.Q)
	_ = w.words[((at+n-1)>>w.repeat/Block*w.rows+row+rows)*size+Block-1]
	k(dst, add, &x[0], len(x), offset, stride, n,
		&w.words[row*size], 8*w.rows*size, at, w.repeat, &spreads[size/Block][min(w.repeat, 3)][0], &w.m.constants.q, pivot(w.m.bits))
}

// MulRows multiplies 2 or 4 vectors by each row of the matrix, from column at, and sums over the rows:
//
//	dst[r][i] = Σ x[t][offset + r·stride + i] · w[t][at + i]
func (w *Matrix) MulRows(dst, x [][]uint64, offset, stride, at int) {
	n := len(dst[0])
	s, limit := w.m.sumsFor(n, w.m.bits)
	var out, add [4]*uint64
	for r, row := range dst {
		out[r] = address(row, n)
	}
	addresses(x, offset+(len(dst)-1)*stride+n)
	for first := 0; first < len(x); first, add = first+limit, out {
		terms := x[first:min(first+limit, len(x))]
		switch {
		case s == nil:
			w.portableRows(dst, terms, offset, stride, first, at)
		case len(dst) == 4 && s.fourByOne != nil:
			w.call(s.fourByOne, out, add, terms, offset, stride, n, first, len(terms), at)
		default:
			for r := 0; r < len(dst); r += 2 {
				w.call(s.twoByOne, [4]*uint64{out[r], out[r+1]}, [4]*uint64{add[r], add[r+1]},
					terms, offset+r*stride, stride, n, first, len(terms), at)
			}
		}
	}
}

// MulPairs multiplies each vector by a pair of rows, from column at of both, and sums over the pairs:
//
//	dst[r][i] = add[r][i] + Σ x[t][at + i] · w[2(first+t) + r][at + i]
//
// add[r] may be nil, or dst[r]. The matrix must not repeat its residues.
func (w *Matrix) MulPairs(dst, add [2][]uint64, x [][]uint64, first, at int) {
	n := len(dst[0])
	s, limit := w.m.sumsFor(n, w.m.bits)
	addresses(x, at+n)
	for ; len(x) > 0; add = dst {
		terms := min(len(x), limit)
		if s != nil {
			w.call(s.oneByTwo, [4]*uint64{&dst[0][0], address(dst[1], n)}, [4]*uint64{address(add[0], n), address(add[1], n)},
				x[:terms], at, w.ahead, n, 2*first, 2*terms, at)
		} else {
			w.portablePairs(dst, add, x[:terms], first, at)
		}
		x, first = x[terms:], first+terms
	}
}
