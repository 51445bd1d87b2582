package stencil

import (
	"iter"
	"slices"

	"github.com/hecc/hecc/runtime/internal/evaluator/kernel"
)

// Blocks share one gathering of their weights until they have this many samples between them.
const sharedSamples = 128

// fastest ignores HECC_KERNELS, which must not change the program that is compiled.
var fastest = kernel.Sets()[0]

// run is neighbouring blocks that weigh their columns alike, as the pixels of a convolution do.
type run struct {
	// rows and columns list what each block writes and reads in turn.
	rows, columns []int32
	// A weight's place is the sum of one of each of these, which are those of one block.
	rowPlaces, columnPlaces []int32
	blocks                  int
	product
}

// runs yields one run again and again.
func (m *Matrix) runs(all []int32, samples int) iter.Seq[*run] {
	return func(yield func(*run) bool) {
		var r run
		var columns, rowPlaces, columnPlaces []int32
		flush := func() bool { return len(r.columns)*samples == 0 || yield(&r) }
		for rows := range m.blocks(all) {
			columns, rowPlaces, columnPlaces = columns[:0], rowPlaces[:0], columnPlaces[:0]
			for _, row := range rows {
				rowPlaces = append(rowPlaces, m.Rows.offset(int(row)))
			}
			for tap, reached := range m.Reach(int(rows[0])) {
				for _, c := range reached {
					columns, columnPlaces = append(columns, c), append(columnPlaces, m.Taps.offset(tap)+m.Columns.offset(int(c)))
				}
			}
			if r.blocks*samples >= sharedSamples || !slices.Equal(columnPlaces, r.columnPlaces) || !slices.Equal(rowPlaces, r.rowPlaces) {
				if !flush() {
					return
				}
				r.blocks, r.rows, r.columns = 0, r.rows[:0], r.columns[:0]
				r.rowPlaces, rowPlaces, r.columnPlaces, columnPlaces = rowPlaces, r.rowPlaces, columnPlaces, r.columnPlaces
			}
			r.blocks, r.rows, r.columns = r.blocks+1, append(r.rows, rows...), append(r.columns, columns...)
		}
		flush()
	}
}

// MulAdd adds m times x to dst. Both are laid out [element][sample]. It does one of so many parts of the
// rows, and the parts may run at once. The result does not depend on their number.
func (m *Matrix) MulAdd(dst, x []float64, samples, part, parts int) {
	all := m.index().rows
	if first, end := len(all)*part/parts, len(all)*(part+1)/parts; first < end {
		for r := range m.runs(all[first:end], samples) {
			r.mulAdd(face{&m.Rows, r.rows, r.rowPlaces, dst}, face{&m.Columns, r.columns, r.columnPlaces, x}, m.Weights, 0, samples, samples)
		}
	}
}

// MulAddTransposed is MulAdd for the transpose of m. Its parts are parts of the samples.
func (m *Matrix) MulAddTransposed(dst, y []float64, samples, part, parts int) {
	first, end := samples*part/parts, samples*(part+1)/parts
	for r := range m.runs(m.index().rows, samples) {
		r.mulAdd(face{&m.Columns, r.columns, r.columnPlaces, dst}, face{&m.Rows, r.rows, r.rowPlaces, y}, m.Weights, first, end, samples)
	}
}
