package sparse

import (
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/hecc/hecc/ir/tensor"
)

// banded has rows that are shifts of a few kinds, cut off at the right edge.
func banded(r *rand.Rand, rows, columns int) *tensor.Sparse {
	m, kinds, width := New(rows, columns, 0), 1+r.IntN(3), 1+r.IntN(4)
	for row := range rows {
		first, kind := r.IntN(columns+1), r.IntN(kinds)
		for j := 0; j < width && first+2*j < columns; j++ {
			m.Column, m.Weight = append(m.Column, int32(first+2*j)), append(m.Weight, float64(kind+j-2))
		}
		m.Start[row+1] = len(m.Column)
	}
	return m
}

func anyMatrix(r *rand.Rand, rows, columns int) *tensor.Sparse {
	index := make([]int32, rows)
	switch r.IntN(4) {
	case 0:
		return banded(r, rows, columns)
	case 1:
		return FromStencil(Stencil(banded(r, rows, columns)))
	case 2:
		for i := range index {
			index[i] = r.Int32N(int32(columns+1)) - 1
		}
	default:
		for i, source := range r.Perm(max(rows, columns))[:rows] {
			index[i] = int32(source)
		}
	}
	m := Selection(index, 0, columns)
	for j := range m.Weight {
		m.Weight[j] = float64(r.IntN(5) - 2)
	}
	return m
}

func dense(t *testing.T, m *tensor.Sparse) *mat.Dense {
	t.Helper()
	if m.Stencil != nil {
		if err := m.Stencil.Check(m.Rows(), m.Columns); err != nil {
			t.Fatal(err)
		}
	}
	d := mat.NewDense(m.Rows(), m.Columns, nil)
	for row := range m.Rows() {
		columns, weights := m.Row(row)
		if !slices.IsSorted(columns) || !Distinct(columns, m.Columns) || len(columns) != RowLength(m, row) {
			t.Fatalf("row %d has the columns %v, and is said to have %d", row, columns, RowLength(m, row))
		}
		for j, column := range columns {
			d.Set(row, int(column), weights[j])
		}
	}
	return d
}

func TestAlgebraAgreesWithDenseMatrices(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 4))
	for trial := range 1000 {
		rows, inner, columns := 1+r.IntN(12), 1+r.IntN(12), 1+r.IntN(12)
		a, twin, b, listed := anyMatrix(r, rows, inner), anyMatrix(r, rows, inner), anyMatrix(r, inner, columns), banded(r, rows, columns)
		var product, sum, squares mat.Dense
		product.Mul(dense(t, a), dense(t, b))
		sum.Add(dense(t, a), dense(t, twin))
		squares.MulElem(dense(t, a), dense(t, a))
		for name, c := range map[string]struct {
			got  *tensor.Sparse
			want *mat.Dense
		}{
			"product": {Multiply(a, b), &product}, "sum": {Sum(a, twin), &sum}, "stencil": {FromStencil(Stencil(listed)), dense(t, listed)},
			"squares": {Transform(a, func(w float64) float64 { return w * w }), &squares},
		} {
			if !mat.Equal(dense(t, c.got), c.want) {
				t.Fatalf("trial %d: the %s is\n%v\nnot\n%v", trial, name, mat.Formatted(dense(t, c.got)), mat.Formatted(c.want))
			}
		}
		entries := Multiply(a, b).Entries()
		if ProductEntries(t.Context(), a, b, entries) != entries || entries > 0 && ProductEntries(t.Context(), a, b, entries-1) < entries {
			t.Fatalf("trial %d: the product has %d entries, and %d were foreseen", trial, entries, ProductEntries(t.Context(), a, b, entries))
		}
	}
}

func TestRowsThatRepeatAreStoredOnce(t *testing.T) {
	m := Share(banded(rand.New(rand.NewPCG(1, 3)), 20000, 5000))
	if m.Stencil == nil || len(m.Stencil.Weights) > 3*(1+2+3+4) {
		t.Errorf("got %+v", m.Stencil)
	}
}
