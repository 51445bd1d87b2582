package oblivious

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/hecc/hecc/runtime/assisted"
	"github.com/hecc/hecc/runtime/internal/assisted/oblivious/dense"
	"github.com/hecc/hecc/runtime/internal/assisted/oblivious/scalar"
)

// rowKey returns bits that are equal only for equal whole numbers from 0 up.
func rowKey(row float64) uint64 { return math.Float64bits(math.Abs(row)) }

func compileLookup(o *operation) (step, error) {
	table := o.constants[0].Floats
	return o.elementwise(func(dst, x []float64) (fault scalar.Mask) {
		for i, index := range x {
			outside := ^(scalar.LessEqual(0, index) & scalar.Less(index, float64(len(table))))
			key, y := rowKey(scalar.Floor(index)), 0.0
			for row, entry := range table {
				y = scalar.Same(key, rowKey(float64(row))).Select(entry, y)
			}
			dst[i], fault = outside.Spoil(y), fault|outside
		}
		return fault
	})
}

// An embedding takes this many indices and rows at a time.
const embedIndices, embedRows = 512, 128

// embedding multiplies the whole table by a matrix with one 1 for each index. That is exact, since
// the table is finite, and much faster than masks.
type embedding struct {
	table       assisted.Constant
	rows, width int
	// products serves the parts of the table and the runs of indices: [1] is for the last of each.
	products [2][2]*dense.Convolution
}

func compileEmbed(o *operation) (step, error) {
	e := &embedding{table: o.constants[0], rows: o.Ints[0]}
	numbers := len(e.table.Floats) + len(e.table.Singles)
	if e.rows < 1 || e.rows > maxElements || numbers%e.rows != 0 || len(e.table.Floats) > 0 && len(e.table.Singles) > 0 {
		return step{}, fmt.Errorf("its %d numbers do not make a table of %d rows", numbers, e.rows)
	}
	if !allFinite(e.table.Floats) || !allFinite(e.table.Singles) {
		return step{}, errors.New("its table has a number that is not finite")
	}
	e.width = numbers / e.rows
	count := size(o.shapes[0])
	for i, indices := range []int{min(count, embedIndices), (count-1)%embedIndices + 1} {
		for j, rows := range []int{min(e.rows, embedRows), (e.rows-1)%embedRows + 1} {
			e.products[i][j] = dense.Matrices(indices, rows, e.width)
		}
	}
	scratch := min(e.rows, embedRows)*(min(count, embedIndices)+e.width) + e.products[0][0].Scratch()
	return step{scratch: scratch, run: e.run}, o.expect(append(slices.Clone(o.shapes[0]), e.width))
}

func allFinite[T float32 | float64](numbers []T) bool {
	return !slices.ContainsFunc(numbers, func(x T) bool { return !(math.Abs(float64(x)) <= math.MaxFloat64) })
}

// row returns the row that an index stands for, and whether there is none.
func (e *embedding) row(index float64) (row float64, outside scalar.Mask) {
	rows := float64(e.rows)
	row = index + scalar.IsNegative(index).Keep(rows)
	return row, ^(scalar.Equal(scalar.Round(index), index) & scalar.LessEqual(0, row) & scalar.Less(row, rows))
}

func (e *embedding) run(f *frame) {
	indices := f.args[0]
	for i, index := range indices {
		_, outside := e.row(index)
		fill(f.dst[i*e.width:][:e.width], outside.Spoil(0))
		f.fault |= outside
	}
	for firstRow := 0; firstRow < e.rows; firstRow += embedRows {
		rows := min(embedRows, e.rows-firstRow)
		part, rest := e.part(firstRow, f.scratch[:rows*e.width]), f.scratch[rows*e.width:]
		for first := 0; first < len(indices); first += embedIndices {
			run := indices[first:min(first+embedIndices, len(indices))]
			choices := rest[:len(run)*rows]
			for i, index := range run {
				row, _ := e.row(index)
				for k := range rows {
					choices[i*rows+k] = scalar.Same(rowKey(row), rowKey(float64(firstRow+k))).Number()
				}
			}
			product := e.products[(first+len(run))/len(indices)][(firstRow+rows)/e.rows]
			product.Add(f.dst[first*e.width:], part, choices, rest[len(choices):])
		}
	}
}

// part returns as many rows of the table as the scratch space holds.
func (e *embedding) part(firstRow int, scratch []float64) []float64 {
	if len(e.table.Singles) == 0 {
		return e.table.Floats[firstRow*e.width:]
	}
	for i, x := range e.table.Singles[firstRow*e.width:][:len(scratch)] {
		scratch[i] = float64(x)
	}
	return scratch
}
