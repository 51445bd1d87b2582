package tensor

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
)

// lanes is how many samples the kernels keep in registers.
const lanes = 8

// MulAdd adds m times x to dst. Both are laid out [element][sample]. The result does not depend on
// the number of cores.
func (m *Sparse) MulAdd(dst, x []float64, samples int) {
	inParallel(m.Rows(), len(m.Column)*samples, func(first, end int) {
		for row := first; row < end; row++ {
			columns, weights := m.Row(row)
			out := dst[row*samples:][:samples]
			s := 0
			for ; s+lanes <= samples; s += lanes {
				gatherLanes((*[lanes]float64)(out[s:]), x, columns, weights, samples, s)
			}
			for ; s < samples; s++ {
				sum := out[s]
				for i, column := range columns {
					sum += weights[i] * x[int(column)*samples+s]
				}
				out[s] = sum
			}
		}
	})
}

func gatherLanes(out *[lanes]float64, x []float64, columns []int32, weights []float64, samples, offset int) {
	weights = weights[:len(columns)]
	s0, s1, s2, s3, s4, s5, s6, s7 := out[0], out[1], out[2], out[3], out[4], out[5], out[6], out[7]
	for i, column := range columns {
		at := int(column)*samples + offset
		w, in := weights[i], (*[lanes]float64)(x[at:at+lanes])
		s0 += w * in[0]
		s1 += w * in[1]
		s2 += w * in[2]
		s3 += w * in[3]
		s4 += w * in[4]
		s5 += w * in[5]
		s6 += w * in[6]
		s7 += w * in[7]
	}
	*out = [lanes]float64{s0, s1, s2, s3, s4, s5, s6, s7}
}

// MulAddTransposed adds the transpose of m times y to dst. Both are laid out [element][sample]. The
// result does not depend on the number of cores.
func (m *Sparse) MulAddTransposed(dst, y []float64, samples int) {
	// Each core takes a band of columns, so that no two write to one place.
	inParallel(m.Columns, len(m.Column)*samples, func(first, end int) {
		for row := range m.Rows() {
			columns, weights := m.Row(row)
			from, _ := slices.BinarySearch(columns, int32(first))
			to, _ := slices.BinarySearch(columns, int32(end))
			columns, weights = columns[from:to], weights[from:to]
			in := y[row*samples:][:samples]
			s := 0
			for ; s+lanes <= samples; s += lanes {
				scatterLanes(dst, (*[lanes]float64)(in[s:]), columns, weights, samples, s)
			}
			for ; s < samples; s++ {
				for i, column := range columns {
					dst[int(column)*samples+s] += weights[i] * in[s]
				}
			}
		}
	})
}

func scatterLanes(dst []float64, in *[lanes]float64, columns []int32, weights []float64, samples, offset int) {
	weights = weights[:len(columns)]
	y0, y1, y2, y3, y4, y5, y6, y7 := in[0], in[1], in[2], in[3], in[4], in[5], in[6], in[7]
	for i, column := range columns {
		at := int(column)*samples + offset
		w, out := weights[i], (*[lanes]float64)(dst[at:at+lanes])
		out[0] += w * y0
		out[1] += w * y1
		out[2] += w * y2
		out[3] += w * y3
		out[4] += w * y4
		out[5] += w * y5
		out[6] += w * y6
		out[7] += w * y7
	}
}

// inParallel splits [0, n) among the cores, if the number of operations repays that.
func inParallel(n, operations int, do func(first, end int)) {
	parts := min(runtime.GOMAXPROCS(0), n, operations>>17)
	if parts < 2 {
		do(0, n)
		return
	}
	var group sync.WaitGroup
	for part := range parts {
		group.Go(func() { do(n*part/parts, n*(part+1)/parts) })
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
