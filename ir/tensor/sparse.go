package tensor

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/hecc/hecc/runtime/stencil"
)

// Sparse is a matrix by rows: row i has the entries Start[i] to Start[i+1] of Column and Weight, in
// order of column. Entries follow the operator's structure, so some may be zero.
type Sparse struct {
	Columns int
	Start   []int
	Column  []int32
	Weight  []float64
	// Stencil, if set, holds each weight once, and those three lists are empty or only a copy. The methods serve both forms.
	Stencil *stencil.Matrix
}

// Rows returns the number of rows.
func (m *Sparse) Rows() int {
	if m.Stencil != nil {
		return len(m.Stencil.Rows.Keys)
	}
	return len(m.Start) - 1
}

// Row returns the columns and the weights of a row.
func (m *Sparse) Row(i int) (columns []int32, weights []float64) {
	if m.Stencil == nil {
		return m.Column[m.Start[i]:m.Start[i+1]], m.Weight[m.Start[i]:m.Start[i+1]]
	}
	type entry struct {
		column int32
		weight float64
	}
	var entries []entry
	for column, weight := range m.Stencil.Row(i) {
		entries = append(entries, entry{column, weight})
	}
	slices.SortFunc(entries, func(a, b entry) int { return int(a.column - b.column) })
	columns, weights = make([]int32, len(entries)), make([]float64, len(entries))
	for j, e := range entries {
		columns[j], weights[j] = e.column, e.weight
	}
	return columns, weights
}

// Entries returns the number of entries, which is that of the multiplications in a product with a vector.
func (m *Sparse) Entries() int {
	if m.Stencil != nil {
		return m.Stencil.Entries()
	}
	return len(m.Column)
}

// MulAdd adds m times x to dst. Both are laid out [element][sample]. The result does not depend on
// the number of cores.
func (m *Sparse) MulAdd(dst, x []float64, samples int) {
	if m.Stencil != nil {
		inParts(m.Rows(), m.Entries()*samples, func(part, parts int) { m.Stencil.MulAdd(dst, x, samples, part, parts) })
		return
	}
	inParallel(m.Rows(), len(m.Column)*samples, func(first, end int) {
		for row := first; row < end; row++ {
			if from, to := m.Start[row], m.Start[row+1]; samples == 1 && to == from+1 {
				dst[row] += m.Weight[from] * x[m.Column[from]]
			} else {
				gatherRow(dst[row*samples:][:samples], x, m.Column[from:to], m.Weight[from:to])
			}
		}
	})
}

// gatherRow takes four entries a pass, which spares three loads and stores of out.
func gatherRow(out, x []float64, columns []int32, weights []float64) {
	n, i := len(out), 0
	for ; i+4 <= len(columns); i += 4 {
		x0, x1, x2, x3 := x[int(columns[i])*n:][:n], x[int(columns[i+1])*n:][:n], x[int(columns[i+2])*n:][:n], x[int(columns[i+3])*n:][:n]
		w0, w1, w2, w3 := weights[i], weights[i+1], weights[i+2], weights[i+3]
		for s := range out {
			out[s] += (w0*x0[s] + w1*x1[s]) + (w2*x2[s] + w3*x3[s])
		}
	}
	for ; i < len(columns); i++ {
		for s, in := range x[int(columns[i])*n:][:n] {
			out[s] += weights[i] * in
		}
	}
}

// MulAddTransposed adds the transpose of m times y to dst. Both are laid out [element][sample]. The
// result does not depend on the number of cores.
func (m *Sparse) MulAddTransposed(dst, y []float64, samples int) {
	if m.Stencil != nil {
		inParts(samples, m.Entries()*samples, func(part, parts int) { m.Stencil.MulAddTransposed(dst, y, samples, part, parts) })
		return
	}
	// Each core takes a band of columns, so that no two write to one place.
	inParallel(m.Columns, len(m.Column)*samples, func(first, end int) {
		for row := range m.Rows() {
			columns, weights := m.Row(row)
			from, _ := slices.BinarySearch(columns, int32(first))
			to, _ := slices.BinarySearch(columns, int32(end))
			scatterRow(dst, y[row*samples:][:samples], columns[from:to], weights[from:to])
		}
	})
}

func scatterRow(dst, in []float64, columns []int32, weights []float64) {
	n, i := len(in), 0
	for ; i+4 <= len(columns); i += 4 {
		d0, d1, d2, d3 := dst[int(columns[i])*n:][:n], dst[int(columns[i+1])*n:][:n], dst[int(columns[i+2])*n:][:n], dst[int(columns[i+3])*n:][:n]
		w0, w1, w2, w3 := weights[i], weights[i+1], weights[i+2], weights[i+3]
		for s, y := range in {
			d0[s] += w0 * y
			d1[s] += w1 * y
			d2[s] += w2 * y
			d3[s] += w3 * y
		}
	}
	for ; i < len(columns); i++ {
		out := dst[int(columns[i])*n:][:n]
		for s, y := range in {
			out[s] += weights[i] * y
		}
	}
}

// inParallel splits [0, n) among the cores, if the number of operations repays that.
func inParallel(n, operations int, do func(first, end int)) {
	inParts(n, operations, func(part, parts int) { do(n*part/parts, n*(part+1)/parts) })
}

func inParts(most, operations int, do func(part, parts int)) {
	parts := min(runtime.GOMAXPROCS(0), most, operations>>17)
	if parts < 2 {
		do(0, 1)
		return
	}
	var group sync.WaitGroup
	for part := range parts {
		group.Go(func() { do(part, parts) })
	}
	group.Wait()
}

func (m *Sparse) check(rows, columns int) error {
	if m == nil {
		return errors.New("the matrix is missing")
	}
	if m.Rows() != rows || m.Columns != columns {
		return fmt.Errorf("the matrix is %dx%d, not %dx%d", m.Rows(), m.Columns, rows, columns)
	}
	if m.Stencil != nil {
		return m.Stencil.Check(rows, columns)
	}
	if m.Start[0] != 0 || !slices.IsSorted(m.Start) || m.Start[rows] != len(m.Column) || len(m.Weight) != len(m.Column) {
		return errors.New("the rows of the matrix do not divide its entries")
	}
	for row := range rows {
		previous := int32(-1)
		for _, column := range m.Column[m.Start[row]:m.Start[row+1]] {
			if column <= previous || int(column) >= columns {
				return fmt.Errorf("row %d has column %d out of order or out of bounds", row, column)
			}
			previous = column
		}
	}
	return checkFinite("a weight", m.Weight)
}
