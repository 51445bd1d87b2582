package stencil

import "slices"

// together is how many rows of a block go through their columns at once.
const together = 4

// block is the scratch for the rows of one key.
type block struct {
	// columns lists what they read, and places the weights of those, from a row's offset on.
	columns, places []int32
	// numbers is laid out [sample][column].
	numbers []float64
	weights [][together]float64
}

func (b *block) load(m *Matrix, row int32, samples int) {
	b.columns, b.places = b.columns[:0], b.places[:0]
	for tap, columns := range m.Reach(int(row)) {
		for _, c := range columns {
			b.columns, b.places = append(b.columns, c), append(b.places, m.Taps.offset(tap)+m.Columns.offset(int(c)))
		}
	}
	n := len(b.columns)
	b.numbers, b.weights = slices.Grow(b.numbers[:0], n*samples)[:n*samples], slices.Grow(b.weights[:0], n)[:n]
}

func (b *block) loadWeights(m *Matrix, rows []int32) {
	of := func(i int) []float64 { return m.Weights[m.Rows.offset(int(rows[i])):] }
	w0, w1, w2, w3 := of(0), of(1), of(2), of(3)
	weights := b.weights[:len(b.places)]
	for k, place := range b.places {
		w := &weights[k]
		w[0], w[1], w[2], w[3] = w0[place], w1[place], w2[place], w3[place]
	}
}

// MulAdd adds m times x to dst. Both are laid out [element][sample]. It does one of so many parts of the
// rows, and the parts may run at once. The result does not depend on their number.
func (m *Matrix) MulAdd(dst, x []float64, samples, part, parts int) {
	var b block
	all := m.index().rows
	for rows := range m.blocks(all[len(all)*part/parts : len(all)*(part+1)/parts]) {
		b.load(m, rows[0], samples)
		n := len(b.columns)
		for k, c := range b.columns {
			factor := m.Columns.factor(int(c))
			for s, in := range x[int(c)*samples:][:samples] {
				b.numbers[s*n+k] = factor * in
			}
		}
		for ; len(rows) >= together; rows = rows[together:] {
			b.loadWeights(m, rows)
			for s := range samples {
				for i, sum := range dots(b.weights, b.numbers[s*n:]) {
					dst[int(rows[i])*samples+s] += m.Rows.factor(int(rows[i])) * sum
				}
			}
		}
		for _, row := range rows {
			weights, factor := m.Weights[m.Rows.offset(int(row)):], m.Rows.factor(int(row))
			for s := range samples {
				sum := 0.0
				for k, in := range b.numbers[s*n:][:len(b.places)] {
					sum += weights[b.places[k]] * in
				}
				dst[int(row)*samples+s] += factor * sum
			}
		}
	}
}

func dots(weights [][together]float64, x []float64) [together]float64 {
	var s0, s1, s2, s3 float64
	for k, in := range x[:len(weights)] {
		w := &weights[k]
		s0, s1, s2, s3 = s0+w[0]*in, s1+w[1]*in, s2+w[2]*in, s3+w[3]*in
	}
	return [together]float64{s0, s1, s2, s3}
}

// MulAddTransposed is MulAdd for the transpose of m. Its parts are parts of the samples.
func (m *Matrix) MulAddTransposed(dst, y []float64, samples, part, parts int) {
	var b block
	first, end := samples*part/parts, samples*(part+1)/parts
	if first == end {
		return
	}
	for rows := range m.Blocks() {
		b.load(m, rows[0], end-first)
		clear(b.numbers)
		n := len(b.columns)
		at := func(i, s int) float64 { return m.Rows.factor(int(rows[i])) * y[int(rows[i])*samples+s] }
		for ; len(rows) >= together; rows = rows[together:] {
			b.loadWeights(m, rows)
			for s := first; s < end; s++ {
				y0, y1, y2, y3, sums := at(0, s), at(1, s), at(2, s), at(3, s), b.numbers[(s-first)*n:][:len(b.weights)]
				for k := range b.weights {
					w := &b.weights[k]
					sums[k] += (w[0]*y0 + w[1]*y1) + (w[2]*y2 + w[3]*y3)
				}
			}
		}
		for i, row := range rows {
			weights := m.Weights[m.Rows.offset(int(row)):]
			for s := first; s < end; s++ {
				out, sums := at(i, s), b.numbers[(s-first)*n:][:len(b.places)]
				for k, place := range b.places {
					sums[k] += weights[place] * out
				}
			}
		}
		for k, c := range b.columns {
			for s := first; s < end; s++ {
				dst[int(c)*samples+s] += m.Columns.factor(int(c)) * b.numbers[(s-first)*n+k]
			}
		}
	}
}
