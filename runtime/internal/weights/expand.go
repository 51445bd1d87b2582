package weights

import (
	"github.com/hecc/hecc/runtime/internal/weights/compact"
	"github.com/hecc/hecc/runtime/stencil"
)

// expandConstant reads the rest of a constant's record. It checks the format alone. The terms of a map are left
// without their weights, and tensors has the numbers of those.
func expandConstant(r *compact.Reader, tag, tensorsInFile int) (c Constant, tensors []int) {
	if tag == tagPolynomial {
		return &Polynomial{Level: r.Int(), Coefficients: compact.ReadNumbers(r)}, nil
	}
	m := &LinearMap{}
	for _, field := range m.fields() {
		*field = r.Int()
	}
	m.Diagonals, m.Bias = expandDiagonals(r), expandVectors(r)
	m.Terms = compact.Make[stencil.Term](r, r.Count())
	for i := 0; i < len(m.Terms) && r.Err() == nil; i++ {
		m.Terms[i] = stencil.Term{First: r.Int(), Period: r.Int(), Matrix: &stencil.Matrix{}}
		tensors = append(tensors, r.Between(0, tensorsInFile-1))
		for _, s := range sides(m.Terms[i].Matrix) {
			s.Keys, s.Offsets, s.Factors = compact.ReadTable[int64](r), compact.ReadTable[int32](r), compact.ReadNumbers(r)
		}
	}
	if tag == tagDetouredMap {
		m.KeyLevel = r.Int()
		m.Detours = compact.Make[Detour](r, r.Count())
	}
	for i := 0; i < len(m.Detours) && r.Err() == nil; i++ {
		m.Detours[i] = Detour{Step: r.Int(), Hops: compact.ReadTable[int](r)}
	}
	return m, tensors
}

func expandDiagonals(r *compact.Reader) []Diagonal {
	values := expandVectors(r)
	diagonals := compact.Make[Diagonal](r, len(values))
	for i := range diagonals {
		diagonals[i].Values = values[i]
	}
	for field := range len(new(Diagonal).fields()) {
		table := compact.ReadTable[int](r)
		if len(table) != len(diagonals) {
			r.Corrupt("it has %d steps for %d diagonals", len(table), len(diagonals))
			return nil
		}
		for i, step := range table {
			*diagonals[i].fields()[field] = step
		}
	}
	return diagonals
}

func expandVectors(r *compact.Reader) []Vector {
	patterns := [][]int32{nil}
	for count := r.Count(); len(patterns) <= count && r.Err() == nil; {
		patterns = append(patterns, compact.ReadTable[int32](r))
	}
	values, lengths, uses := compact.ReadNumbers(r), compact.ReadTable[int](r), compact.ReadTable[int](r)
	vectors := compact.Make[Vector](r, len(lengths))
	for i := range vectors {
		if len(uses) != len(vectors) || uint(uses[i]) >= uint(len(patterns)) || uint(lengths[i]) > uint(len(values)) {
			r.Corrupt("vector %d lacks its values or its pattern", i)
			return nil
		}
		if vectors[i].Index = patterns[uses[i]]; lengths[i] > 0 {
			vectors[i].Values, values = values[:lengths[i]:lengths[i]], values[lengths[i]:]
		}
	}
	return vectors
}
