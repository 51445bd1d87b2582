package simplify

import (
	"math/bits"
	"slices"

	"github.com/hecc/hecc/internal/lineage"
	"github.com/hecc/hecc/ir/tensor"
)

// AreAlike reports whether two counts of tokens can share their lanes without wasting most of them.
func AreAlike(a, b int) bool { return max(a, b) <= 2*min(a, b) }

// findAttention picks the products of two encrypted matrices that are better packed as one than as all their terms. Their rows
// are tokens, as is an axis of the right operand, and all have about as many.
func findAttention(p *tensor.Program, encrypted map[*tensor.Value]bool) map[*tensor.Value]bool {
	const leastSide, leastTerms, mostBits = 2, 256, 25
	// The bounds on the noise of exact tables follow only maps and products of elements.
	if slices.ContainsFunc(p.Values, lineage.Is[*tensor.Cycle]) {
		return nil
	}
	rowsOf, most := map[*tensor.Value]int{}, 0
	for _, v := range p.Values {
		if !lineage.Is[*tensor.MatMul](v) || !encrypted[v.Args[0]] || !encrypted[v.Args[1]] {
			continue
		}
		left, last := v.Args[0].Shape, len(v.Shape)-1
		rows, inner, columns, paddedBits := v.Shape[last-1], left[len(left)-1], v.Shape[last], 0
		for _, size := range []int{v.Shape[:last-1].Size(), rows, inner, columns} {
			paddedBits += bits.Len(uint(size - 1))
		}
		if min(rows, inner, columns) >= leastSide && v.Shape.Size()*inner >= leastTerms && paddedBits <= mostBits &&
			(AreAlike(rows, inner) || AreAlike(rows, columns)) {
			rowsOf[v], most = rows, max(most, rows)
		}
	}
	kept := map[*tensor.Value]bool{}
	for v, rows := range rowsOf {
		if AreAlike(rows, most) {
			kept[v] = true
		}
	}
	return kept
}

// keepProduct leaves a MatMul of two stacks of as many matrices.
func (l *lowerer) keepProduct(shape tensor.Shape, a, b operand) operand {
	stack := shape[:len(shape)-2]
	stacked := func(o operand) operand {
		matrix := o.shape[len(o.shape)-2:]
		return l.settle(o).broadcast(slices.Concat(stack, matrix)).pick(slices.Concat(tensor.Shape{stack.Size()}, matrix), nil)
	}
	n := &node{op: &tensor.MatMul{}, shape: slices.Concat(tensor.Shape{stack.Size()}, shape[len(stack):]), args: []operand{stacked(a), stacked(b)}, trail: l.current}
	return l.add(n).whole().pick(shape, nil)
}
