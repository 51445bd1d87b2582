package sparse

import (
	"context"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
)

const (
	// MostListed bounds the entries of a stencil that is listed on the way to a sum or a product. Each takes 12 bytes.
	MostListed = 1 << 24
	// mostWork bounds the multiplications of one product, and so the time that it takes.
	mostWork = 1 << 31
)

// Sum returns a plus b.
func Sum(a, b *tensor.Sparse) *tensor.Sparse {
	m := New(a.Rows(), a.Columns, Entries(a, b))
	for row := range a.Rows() {
		left, leftWeights := a.Row(row)
		right, rightWeights := b.Row(row)
		for i, j := 0, 0; i < len(left) || j < len(right); {
			fromLeft := j == len(right) || i < len(left) && left[i] <= right[j]
			fromRight := i == len(left) || j < len(right) && right[j] <= left[i]
			var column int32
			var weight float64
			if fromLeft {
				column, weight = left[i], leftWeights[i]
				i++
			}
			if fromRight {
				column, weight = right[j], weight+rightWeights[j]
				j++
			}
			m.Column, m.Weight = append(m.Column, column), append(m.Weight, weight)
		}
		m.Start[row+1] = len(m.Column)
	}
	return shareLike(m, a, b)
}

// onlyPicks reports whether no row has several entries.
func onlyPicks(m *tensor.Sparse) bool { return m.Stencil == nil && LongestRow(m) <= 1 }

// rearranges reports whether a times b is one of them, with its rows or its columns picked and scaled.
func rearranges(a, b *tensor.Sparse) bool {
	return onlyPicks(a) || onlyPicks(b) && Distinct(b.Column, b.Columns)
}

// IsCheap reports whether Multiply takes bounded time and memory when b only picks, or a does.
func IsCheap(a, b *tensor.Sparse) bool {
	return a.Stencil == nil || a.Entries() <= MostListed || rearranges(a, b)
}

// ProductEntries counts the entries of a times b. It returns more than limit if they are, or if the product would take too long
// or is interrupted.
func ProductEntries(ctx context.Context, a, b *tensor.Sparse, limit int) int {
	if !rearranges(a, b) {
		if limit = min(limit, MostListed); max(a.Entries(), b.Entries()) > MostListed || productWork(a, b) > mostWork {
			return MostListed << 16
		}
	}
	count, lastBlock, block := 0, make([]int32, b.Columns), int32(0)
	// The middles that share a block of b lead to the same columns.
	blockOf, lastUse := make([]int32, b.Rows()), make([]int32, b.Rows()+1)
	for rows := range Blocks(b) {
		for _, row := range rows {
			blockOf[row] = rows[0] + 1
		}
	}
	pace := NewPace(ctx)
	for rows := range Blocks(a) {
		block++
		for _, middles := range Reach(a, int(rows[0])) {
			for _, middle := range middles {
				if lastUse[blockOf[middle]] == block {
					continue
				}
				lastUse[blockOf[middle]] = block
				for _, columns := range Reach(b, int(middle)) {
					if pace.Spend(len(columns)) != nil {
						return MostListed << 16
					}
					for _, column := range columns {
						if lastBlock[column] != block {
							lastBlock[column], count = block, count+len(rows)
						}
					}
				}
			}
		}
		if count > limit {
			return MostListed << 16
		}
	}
	return count
}

// productWork returns the number of multiplications that a times b takes.
func productWork(a, b *tensor.Sparse) (work int) {
	for rows := range Blocks(a) {
		for _, middles := range Reach(a, int(rows[0])) {
			for _, middle := range middles {
				work += len(rows) * RowLength(b, int(middle))
			}
		}
	}
	return work
}

// Multiply returns a times b, with an entry wherever their structure gives one.
func Multiply(a, b *tensor.Sparse) *tensor.Sparse {
	m, _ := MultiplyContext(context.Background(), a, b) // only an interrupt is an error
	return m
}

// MultiplyContext is Multiply for a product that may take long.
func MultiplyContext(ctx context.Context, a, b *tensor.Sparse) (*tensor.Sparse, error) {
	switch {
	case b.Stencil != nil && onlyPicks(a):
		return FromStencil(Rearrange(b.Stencil, picksOf(a), nil)), nil
	case a.Stencil != nil && rearranges(a, b):
		return FromStencil(Rearrange(a.Stencil, nil, picksOf(b).Inverse(b.Columns))), nil
	}
	m, listed := New(a.Rows(), b.Columns, a.Entries()), Sorted(b)
	lastRow, sums := make([]int32, b.Columns), make([]float64, b.Columns)
	pace := NewPace(ctx)
	for row := range a.Rows() {
		for middle, factor := range Row(a, row) {
			columns, weights := listed.Row(int(middle))
			if err := pace.Spend(1 + len(columns)); err != nil {
				return nil, err
			}
			for j, column := range columns {
				if lastRow[column] != int32(row+1) {
					lastRow[column], sums[column] = int32(row+1), 0
					m.Column = append(m.Column, column)
				}
				sums[column] += factor * weights[j]
			}
		}
		endRow(m, row, sums)
	}
	return shareLike(m, a, b), nil
}

// MulAdd adds m times one vector to dst. Only a stencil can have so many entries that an interrupt must cut that short.
func MulAdd(ctx context.Context, m *tensor.Sparse, dst, x []float64) error {
	const entriesAtOnce = 1 << 28
	parts := m.Entries()/entriesAtOnce + 1
	if m.Stencil == nil || parts == 1 {
		m.MulAdd(dst, x, 1)
		return ctx.Err()
	}
	for part := range parts {
		if err := ctx.Err(); err != nil {
			return err
		}
		m.Stencil.MulAdd(dst, x, 1, part, parts)
	}
	return nil
}

// shareLike makes a stencil of a matrix that came from one, if its rows still repeat.
func shareLike(m *tensor.Sparse, sources ...*tensor.Sparse) *tensor.Sparse {
	if slices.ContainsFunc(sources, func(source *tensor.Sparse) bool { return source.Stencil != nil }) {
		return Share(m)
	}
	return m
}
