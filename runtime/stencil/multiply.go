package stencil

import (
	"iter"
	"slices"
)

const (
	// together is how many rows of a block go through their columns at once.
	together = 4
	// Blocks share one gathering of their weights until they have this many samples between them.
	sharedSamples = 32
)

// run is neighbouring blocks that weigh their columns alike, as the pixels of a convolution do.
type run struct {
	blocks [][]int32
	// columns lists what each block reads in turn, and places the weights of one block's, from a row's offset on.
	columns, places []int32
	// numbers is laid out [block][sample][column].
	numbers []float64
	weights [][together]float64
}

// runs yields one run again and again, with room for so many samples.
func (m *Matrix) runs(all []int32, samples int) iter.Seq[*run] {
	return func(yield func(*run) bool) {
		var r run
		var places []int32
		flush := func() bool {
			n := len(r.blocks) * samples * len(r.places)
			r.numbers, r.weights = slices.Grow(r.numbers[:0], n)[:n], slices.Grow(r.weights[:0], len(r.places))[:len(r.places)]
			return n == 0 || yield(&r)
		}
		for rows := range m.blocks(all) {
			start := len(r.columns)
			places = places[:0]
			for tap, columns := range m.Reach(int(rows[0])) {
				for _, c := range columns {
					r.columns, places = append(r.columns, c), append(places, m.Taps.offset(tap)+m.Columns.offset(int(c)))
				}
			}
			if len(r.blocks) == 0 || len(r.blocks)*samples >= sharedSamples || !slices.Equal(places, r.places) || !m.shareOffsets(rows, r.blocks[0]) {
				if !flush() {
					return
				}
				r.blocks, r.columns, r.places, places = r.blocks[:0], append(r.columns[:0], r.columns[start:]...), places, r.places
			}
			r.blocks = append(r.blocks, rows)
		}
		flush()
	}
}

func (m *Matrix) shareOffsets(rows, others []int32) bool {
	return slices.EqualFunc(rows, others, func(a, b int32) bool { return m.Rows.offset(int(a)) == m.Rows.offset(int(b)) })
}

// gather loads the weights of each block's rows from first on, and returns how many rows those are. Any that are missing repeat the last.
func (r *run) gather(m *Matrix, first int) int {
	rows := r.blocks[0][first:]
	of := func(i int) []float64 { return m.Weights[m.Rows.offset(int(rows[min(i, len(rows)-1)])):] }
	w0, w1, w2, w3 := of(0), of(1), of(2), of(3)
	weights := r.weights[:len(r.places)]
	for k, place := range r.places {
		w := &weights[k]
		w[0], w[1], w[2], w[3] = w0[place], w1[place], w2[place], w3[place]
	}
	return min(len(rows), together)
}

// MulAdd adds m times x to dst. Both are laid out [element][sample]. It does one of so many parts of the
// rows, and the parts may run at once. The result does not depend on their number.
func (m *Matrix) MulAdd(dst, x []float64, samples, part, parts int) {
	all := m.index().rows
	for r := range m.runs(all[len(all)*part/parts:len(all)*(part+1)/parts], samples) {
		n := len(r.places)
		for b := range r.blocks {
			for s := range samples {
				numbers := r.numbers[(b*samples+s)*n:][:n]
				for k, c := range r.columns[b*n:][:n] {
					numbers[k] = m.Columns.factor(int(c)) * x[int(c)*samples+s]
				}
			}
		}
		for first := 0; first < len(r.blocks[0]); first += together {
			count := r.gather(m, first)
			for b, rows := range r.blocks {
				for s := range samples {
					var sums [together]float64
					sums[0], sums[1], sums[2], sums[3] = dots(r.weights, r.numbers[(b*samples+s)*n:])
					for i, row := range rows[first : first+count] {
						dst[int(row)*samples+s] += m.Rows.factor(int(row)) * sums[i]
					}
				}
			}
		}
	}
}

// Inlined, the loop would spill its sums.
//
//go:noinline
func dots(weights [][together]float64, x []float64) (s0, s1, s2, s3 float64) {
	for k, in := range x[:len(weights)] {
		w := &weights[k]
		s0, s1, s2, s3 = s0+w[0]*in, s1+w[1]*in, s2+w[2]*in, s3+w[3]*in
	}
	return s0, s1, s2, s3
}

// MulAddTransposed is MulAdd for the transpose of m. Its parts are parts of the samples.
func (m *Matrix) MulAddTransposed(dst, y []float64, samples, part, parts int) {
	from := samples * part / parts
	own := samples*(part+1)/parts - from
	for r := range m.runs(m.index().rows, own) {
		clear(r.numbers)
		n := len(r.places)
		for first := 0; first < len(r.blocks[0]); first += together {
			count := r.gather(m, first)
			for b, rows := range r.blocks {
				for s := range own {
					var outs [together]float64
					for i, row := range rows[first : first+count] {
						outs[i] = m.Rows.factor(int(row)) * y[int(row)*samples+from+s]
					}
					spread(r.numbers[(b*own+s)*n:], r.weights, outs[0], outs[1], outs[2], outs[3])
				}
			}
		}
		for b := range r.blocks {
			for s := range own {
				numbers := r.numbers[(b*own+s)*n:][:n]
				for k, c := range r.columns[b*n:][:n] {
					dst[int(c)*samples+from+s] += m.Columns.factor(int(c)) * numbers[k]
				}
			}
		}
	}
}

//go:noinline
func spread(sums []float64, weights [][together]float64, y0, y1, y2, y3 float64) {
	sums = sums[:len(weights)]
	for k := range weights {
		w := &weights[k]
		sums[k] += (w[0]*y0 + w[1]*y1) + (w[2]*y2 + w[3]*y3)
	}
}
