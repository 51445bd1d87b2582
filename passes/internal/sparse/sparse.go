// Package sparse builds and combines the matrices of affine maps, and keeps their structure where they have any.
// No matrix changes once it is made, so they share their lists.
package sparse

import (
	"iter"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
)

// Small is the most entries that are listed even if they repeat, for the sake of a reader of the IR.
const Small = 1 << 12

// New returns a matrix whose rows are still to be appended.
func New(rows, columns, capacity int) *tensor.Sparse {
	return &tensor.Sparse{Columns: columns, Start: make([]int, rows+1), Column: make([]int32, 0, capacity), Weight: make([]float64, 0, capacity)}
}

// endRow sorts the columns that have been appended for a row, and looks up the weight of each.
func endRow(m *tensor.Sparse, row int, weights []float64) {
	columns := m.Column[m.Start[row]:]
	slices.Sort(columns)
	for _, column := range columns {
		m.Weight = append(m.Weight, weights[column])
	}
	m.Start[row+1] = len(m.Column)
}

// Selection returns the matrix whose row i picks column index[i]-first, or is empty if there is none.
func Selection(index []int32, first, columns int) *tensor.Sparse {
	m := New(len(index), columns, min(len(index), columns))
	for row, source := range index {
		if column := int(source) - first; column >= 0 && column < columns {
			m.Column, m.Weight = append(m.Column, int32(column)), append(m.Weight, 1)
		}
		m.Start[row+1] = len(m.Column)
	}
	return m
}

// Row yields the entries of a row. Unlike the method, it allocates nothing and promises no order of columns.
func Row(m *tensor.Sparse, row int) iter.Seq2[int32, float64] {
	return func(yield func(int32, float64) bool) {
		if m.Stencil != nil {
			m.Stencil.Row(row)(yield)
			return
		}
		for j := m.Start[row]; j < m.Start[row+1] && yield(m.Column[j], m.Weight[j]); j++ {
		}
	}
}

// Reach yields the columns of a row, some at a time.
func Reach(m *tensor.Sparse, row int) iter.Seq2[int, []int32] {
	return func(yield func(int, []int32) bool) {
		if m.Stencil != nil {
			m.Stencil.Reach(row)(yield)
		} else {
			yield(0, m.Column[m.Start[row]:m.Start[row+1]])
		}
	}
}

// Blocks yields rows that all read the same columns. It may leave out those that read none.
func Blocks(m *tensor.Sparse) iter.Seq[[]int32] {
	if m.Stencil != nil {
		return m.Stencil.Blocks()
	}
	return func(yield func([]int32) bool) {
		for row := []int32{0}; int(row[0]) < m.Rows() && yield(row); row[0]++ {
		}
	}
}

// RowLength returns the number of entries in a row.
func RowLength(m *tensor.Sparse, row int) (length int) {
	if m.Stencil == nil {
		return m.Start[row+1] - m.Start[row]
	}
	for _, columns := range m.Stencil.Reach(row) {
		length += len(columns)
	}
	return length
}

// LongestRow returns the most entries in a row of the matrices set side by side.
func LongestRow(matrices ...*tensor.Sparse) int {
	lengths := make([]int32, matrices[0].Rows()+1)
	for _, m := range matrices {
		for rows := range Blocks(m) {
			length := int32(RowLength(m, int(rows[0])))
			for _, row := range rows {
				lengths[row] += length
			}
		}
	}
	return int(slices.Max(lengths))
}

// Entries counts those of all the matrices.
func Entries(matrices ...*tensor.Sparse) (total int) {
	for _, m := range matrices {
		total += m.Entries()
	}
	return total
}

// Read marks the columns that the picked rows read. A nil list picks all.
func Read(m *tensor.Sparse, picked, read []bool) {
	for rows := range Blocks(m) {
		if picked != nil && !slices.ContainsFunc(rows, func(row int32) bool { return picked[row] }) {
			continue
		}
		for _, columns := range Reach(m, int(rows[0])) {
			for _, column := range columns {
				read[column] = true
			}
		}
	}
}

// Picks reports whether each row has one entry, which then stands at the row's place in Column and Weight.
func Picks(m *tensor.Sparse) bool {
	for i, start := range m.Start {
		if start != i {
			return false
		}
	}
	return m.Stencil == nil
}

// IsDiagonal reports whether a matrix only scales.
func IsDiagonal(m *tensor.Sparse) bool {
	for i, column := range m.Column {
		if int(column) != i {
			return false
		}
	}
	return m.Rows() == m.Columns && Picks(m)
}

// Distinct reports whether no number stands twice in a list of numbers below size.
func Distinct(index []int32, size int) bool {
	seen := make([]bool, size)
	for _, i := range index {
		if seen[i] {
			return false
		}
		seen[i] = true
	}
	return true
}

// Equal reports whether two matrices are the same, in the same form.
func Equal(a, b *tensor.Sparse) bool {
	if a.Stencil != nil || b.Stencil != nil {
		return a.Stencil != nil && b.Stencil != nil && equalStencils(a.Stencil, b.Stencil)
	}
	return a.Columns == b.Columns && slices.Equal(a.Start, b.Start) && slices.Equal(a.Column, b.Column) && slices.Equal(a.Weight, b.Weight)
}
