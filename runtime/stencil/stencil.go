// Package stencil holds a matrix whose entries repeat, as those of a convolution do from pixel to pixel
// and those of a product from token to token. Each weight is stored once.
//
// Deprecated: Only hecc itself needs this.
package stencil

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"sync/atomic"
)

// None is the key of a row or a column that has no entries.
const None = -1

// maxColumnKey bounds the table in which columns are found by their keys.
const maxColumnKey = 1 << 30

// Matrix has an entry wherever the key of a column, less that of a row, is the key of a tap. The entry is
// the weight at the sum of those three's offsets, times the factors of the row and the column.
//
// In a convolution a key is a pixel, a row's offset leads to its filter, a column's to its channel, and a
// tap's to its place in the kernel. Rows and columns can be reordered, dropped and scaled without touching
// a weight. A Matrix must not change once it is used.
type Matrix struct {
	Rows, Columns Side
	// Taps has rising keys, and no factors.
	Taps    Side
	Weights []float64

	indexed atomic.Pointer[index]
}

// Side describes each row, column or tap. Offsets may be empty if all are 0, and Factors if all are 1.
type Side struct {
	Keys    []int64
	Offsets []int32
	Factors []float64
}

func (s *Side) offset(i int) int32 {
	if len(s.Offsets) == 0 {
		return 0
	}
	return s.Offsets[i]
}

func (s *Side) factor(i int) float64 {
	if len(s.Factors) == 0 {
		return 1
	}
	return s.Factors[i]
}

// Check reports whether the matrix has the given size, and every entry a finite weight.
func (m *Matrix) Check(rows, columns int) error {
	if len(m.Rows.Keys) != rows || len(m.Columns.Keys) != columns {
		return fmt.Errorf("the matrix is %dx%d, not %dx%d", len(m.Rows.Keys), len(m.Columns.Keys), rows, columns)
	}
	furthest, largest := 0, magnitude(m.Weights)
	for _, s := range []*Side{&m.Rows, &m.Columns, &m.Taps} {
		if len(s.Offsets) > 0 && len(s.Offsets) != len(s.Keys) || len(s.Factors) > 0 && len(s.Factors) != len(s.Keys) {
			return fmt.Errorf("the matrix has %d offsets and %d factors for %d keys", len(s.Offsets), len(s.Factors), len(s.Keys))
		}
		if len(s.Offsets) > 0 {
			if furthest += int(slices.Max(s.Offsets)); slices.Min(s.Offsets) < 0 {
				return errors.New("an offset is negative")
			}
		}
		if len(s.Factors) > 0 {
			largest *= magnitude(s.Factors)
		}
	}
	switch {
	case len(m.Taps.Keys) > 0 && furthest >= len(m.Weights):
		return fmt.Errorf("the offsets reach weight %d of %d", furthest, len(m.Weights))
	case !(largest <= math.MaxFloat64):
		return errors.New("a weight is not finite")
	case len(m.Taps.Factors) > 0:
		return errors.New("the taps have factors")
	}
	return m.checkKeys()
}

func (m *Matrix) checkKeys() error {
	for i, key := range m.Taps.Keys {
		if i > 0 && key <= m.Taps.Keys[i-1] {
			return errors.New("the keys of the taps do not rise")
		}
	}
	if slices.ContainsFunc(m.Rows.Keys, func(key int64) bool { return key < None }) ||
		slices.ContainsFunc(m.Columns.Keys, func(key int64) bool { return key < None || key >= maxColumnKey }) {
		return errors.New("a key is out of bounds")
	}
	return nil
}

func magnitude(numbers []float64) float64 {
	// Without their signs, floats are in the order of their bits, and NaN comes last.
	var bits uint64
	for _, x := range numbers {
		bits = max(bits, math.Float64bits(x)<<1)
	}
	return math.Float64frombits(bits >> 1)
}

// Row yields the column and the value of each entry of a row, in a fixed order.
func (m *Matrix) Row(row int) iter.Seq2[int32, float64] {
	return func(yield func(int32, float64) bool) {
		weights, factor := m.Weights[m.Rows.offset(row):], m.Rows.factor(row)
		for tap, columns := range m.Reach(row) {
			offset := m.Taps.offset(tap)
			for _, c := range columns {
				if !yield(c, weights[offset+m.Columns.offset(int(c))]*m.Columns.factor(int(c))*factor) {
					return
				}
			}
		}
	}
}

// AddDiagonal adds the entry at row+i and column+i to each dst[i].
func (m *Matrix) AddDiagonal(dst []float64, row, column int) {
	rows, columns := m.Rows.Keys[row:][:len(dst)], m.Columns.Keys[column:][:len(dst)]
	// Along a diagonal, the distance seldom changes.
	last, tap, found := int64(math.MinInt64), 0, false
	for i, key := range rows {
		if key == None || columns[i] == None {
			continue
		}
		if distance := columns[i] - key; distance != last {
			last = distance
			tap, found = slices.BinarySearch(m.Taps.Keys, distance)
		}
		if r, c := row+i, column+i; found {
			dst[i] += m.Weights[m.Rows.offset(r)+m.Columns.offset(c)+m.Taps.offset(tap)] * m.Columns.factor(c) * m.Rows.factor(r)
		}
	}
}
