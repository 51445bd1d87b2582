package sparse

import (
	"math"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/runtime/stencil"
)

// FromStencil returns the matrix of a stencil.
func FromStencil(s *stencil.Matrix) *tensor.Sparse {
	return &tensor.Sparse{Columns: len(s.Columns.Keys), Stencil: s}
}

// Share stores the rows that repeat only once, if that is worth it.
func Share(m *tensor.Sparse) *tensor.Sparse {
	if m.Entries() > Small && !onlyPicks(m) {
		if s := Stencil(m); 2*len(s.Weights) <= m.Entries() {
			return FromStencil(s)
		}
	}
	return m
}

// Stencil returns any matrix as a stencil. Rows that differ only by a shift of their columns share their taps.
func Stencil(m *tensor.Sparse) *stencil.Matrix {
	if m.Stencil != nil {
		return m.Stencil
	}
	s := &stencil.Matrix{Rows: stencil.Side{Keys: make([]int64, m.Rows())}, Columns: stencil.Side{Keys: make([]int64, m.Columns)}}
	for column := range s.Columns.Keys {
		s.Columns.Keys[column] = int64(column)
	}
	// The taps of each kind of row lie so far from the others that they lead to no column.
	apart := 2 * int64(m.Columns)
	var examples []int
	kinds := map[uint64]int{}
	for row := range s.Rows.Keys {
		columns, weights := m.Row(row)
		if len(columns) == 0 {
			continue
		}
		hash := hashRow(columns, weights)
		kind, known := kinds[hash]
		if !known || !areAlike(m, row, examples[kind]) {
			kind, examples = len(examples), append(examples, row)
			kinds[hash] = kind
			for _, column := range columns {
				s.Taps.Keys, s.Taps.Offsets = append(s.Taps.Keys, int64(kind)*apart+int64(column-columns[0])), append(s.Taps.Offsets, int32(len(s.Taps.Offsets)))
			}
			s.Weights = append(s.Weights, weights...)
		}
		s.Rows.Keys[row] = int64(columns[0]) - int64(kind)*apart
	}
	// No key of a row may be negative.
	lift := int64(len(examples)) * apart
	for row := range s.Rows.Keys {
		if s.Rows.Keys[row] += lift; RowLength(m, row) == 0 {
			s.Rows.Keys[row] = stencil.None
		}
	}
	for tap := range s.Taps.Keys {
		s.Taps.Keys[tap] -= lift
	}
	return s
}

func hashRow(columns []int32, weights []float64) (hash uint64) {
	const odd = 0x9e3779b97f4a7c15
	for j, column := range columns {
		hash = (hash ^ hash>>29 + uint64(column-columns[0])) * odd
		hash = (hash ^ hash>>29 + math.Float64bits(weights[j])) * odd
	}
	return hash
}

func areAlike(m *tensor.Sparse, row, other int) bool {
	a, aWeights := m.Row(row)
	b, bWeights := m.Row(other)
	return slices.Equal(aWeights, bWeights) && slices.EqualFunc(a, b, func(i, j int32) bool { return i-a[0] == j-b[0] })
}

// A Picking makes item i of a new list Factors[i] times item Sources[i] of an old one, or nothing where that is -1.
type Picking struct {
	Sources []int32
	Factors []float64
}

// NewPicking returns one of a size that picks nothing yet.
func NewPicking(size int) *Picking {
	return &Picking{slices.Repeat([]int32{-1}, size), make([]float64, size)}
}

func picksOf(m *tensor.Sparse) *Picking {
	p := NewPicking(m.Rows())
	for row := range p.Sources {
		if j := m.Start[row]; j < m.Start[row+1] {
			p.Sources[row], p.Factors[row] = m.Column[j], m.Weight[j]
		}
	}
	return p
}

// Inverse leads back from an old list of some size, of which p picks no item twice.
func (p *Picking) Inverse(size int) *Picking {
	inverse := NewPicking(size)
	for i, source := range p.Sources {
		if source >= 0 {
			inverse.Sources[source], inverse.Factors[source] = int32(i), p.Factors[i]
		}
	}
	return inverse
}

// Rearrange picks and scales the rows and the columns of a stencil. A nil picking leaves them as they are.
func Rearrange(s *stencil.Matrix, rows, columns *Picking) *stencil.Matrix {
	return &stencil.Matrix{Rows: rows.from(s.Rows), Columns: columns.from(s.Columns), Taps: s.Taps, Weights: s.Weights}
}

func (p *Picking) from(old stencil.Side) stencil.Side {
	if p == nil {
		return old
	}
	side, scales := stencil.Side{Keys: make([]int64, len(p.Sources)), Factors: make([]float64, len(p.Sources))}, false
	if len(old.Offsets) > 0 {
		side.Offsets = make([]int32, len(p.Sources))
	}
	for i, source := range p.Sources {
		if source < 0 || old.Keys[source] == stencil.None {
			side.Keys[i] = stencil.None
			continue
		}
		side.Keys[i], side.Factors[i] = old.Keys[source], p.Factors[i]
		if len(old.Offsets) > 0 {
			side.Offsets[i] = old.Offsets[source]
		}
		if len(old.Factors) > 0 {
			side.Factors[i] *= old.Factors[source]
		}
		scales = scales || side.Factors[i] != 1
	}
	if !scales {
		side.Factors = nil
	}
	return side
}

// Transform returns the matrix with f applied to each weight. It must hold that f(a·b) is f(a)·f(b).
func Transform(m *tensor.Sparse, f func(float64) float64) *tensor.Sparse {
	each := func(numbers []float64) []float64 {
		numbers = slices.Clone(numbers)
		for i, x := range numbers {
			numbers[i] = f(x)
		}
		return numbers
	}
	s := m.Stencil
	if s == nil {
		return &tensor.Sparse{Columns: m.Columns, Start: m.Start, Column: m.Column, Weight: each(m.Weight)}
	}
	rows, columns := s.Rows, s.Columns
	rows.Factors, columns.Factors = each(rows.Factors), each(columns.Factors)
	return FromStencil(&stencil.Matrix{Rows: rows, Columns: columns, Taps: s.Taps, Weights: each(s.Weights)})
}

func equalStencils(a, b *stencil.Matrix) bool {
	same := func(a, b stencil.Side) bool {
		return slices.Equal(a.Keys, b.Keys) && slices.Equal(a.Offsets, b.Offsets) && slices.Equal(a.Factors, b.Factors)
	}
	return same(a.Rows, b.Rows) && same(a.Columns, b.Columns) && same(a.Taps, b.Taps) && slices.Equal(a.Weights, b.Weights)
}

// Settle returns a stencil as a matrix, which is listed if it is small or only picks.
func Settle(s *stencil.Matrix) *tensor.Sparse {
	m := FromStencil(s)
	if m.Entries() > Small && LongestRow(m) > 1 {
		return m
	}
	return Sorted(m)
}

// Sorted returns a matrix with all its entries listed.
func Sorted(m *tensor.Sparse) *tensor.Sparse {
	if m.Stencil == nil {
		return m
	}
	listed, weights := New(m.Rows(), m.Columns, m.Entries()), make([]float64, m.Columns)
	for row := range m.Rows() {
		for column, weight := range m.Stencil.Row(row) {
			listed.Column, weights[column] = append(listed.Column, column), weight
		}
		endRow(listed, row, weights)
	}
	return listed
}
