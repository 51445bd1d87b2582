package trees

import (
	"cmp"
	"math"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
)

// linearMap is an Affine whose entries come in any order.
type linearMap struct {
	args []*tensor.Value
	// entries holds those of each argument.
	entries [][]entry
	bias    []float64
}

// entry has a weight of -1, 0 or 1.
type entry struct {
	row, column int32
	weight      float32
}

func newMap(rows int, args ...*tensor.Value) *linearMap {
	return &linearMap{args, make([][]entry, len(args)), make([]float64, rows)}
}

// set gives a weight to an entry that has none yet.
func (m *linearMap) set(row, arg, column int, weight float64) {
	m.entries[arg] = append(m.entries[arg], entry{int32(row), int32(column), float32(weight)})
}

// affine returns factor times the map, plus offset.
func (m *linearMap) affine(factor, offset float64) *tensor.Affine {
	op := &tensor.Affine{Bias: make([]float64, len(m.bias))}
	for row, bias := range m.bias {
		op.Bias[row] = factor*bias + offset
	}
	for k, entries := range m.entries {
		slices.SortFunc(entries, func(a, b entry) int { return cmp.Or(cmp.Compare(a.row, b.row), cmp.Compare(a.column, b.column)) })
		term := &tensor.Sparse{
			Columns: m.args[k].Shape.Size(), Start: make([]int, len(m.bias)+1),
			Column: make([]int32, len(entries)), Weight: make([]float64, len(entries)),
		}
		for i, e := range entries {
			term.Column[i], term.Weight[i] = e.column, factor*float64(e.weight)
			term.Start[e.row+1]++
		}
		for row := range m.bias {
			term.Start[row+1] += term.Start[row]
		}
		op.Terms = append(op.Terms, term)
	}
	return op
}

// zeroTest returns the product of 1 - c/root over the roots 1 to most, where u = 2c/most - 1. It is a
// binomial coefficient, and stays within ±1 on the whole interval, so it amplifies noise little.
func zeroTest(most int) *tensor.Chebyshev {
	// Multiplying series out would cancel all precision away, so interpolate at the Chebyshev nodes.
	coefficients, nodes := make([]float64, most+1), float64(most+1)
	for node := range coefficients {
		angle, y := math.Pi*(float64(node)+0.5)/nodes, 1.0
		for root := 1; root <= most; root++ {
			y *= 1 - (math.Cos(angle)+1)*float64(most)/float64(2*root)
		}
		for k := range coefficients {
			coefficients[k] += 2 * y * math.Cos(float64(k)*angle) / nodes
		}
	}
	coefficients[0] /= 2
	return &tensor.Chebyshev{Coefficients: coefficients}
}
