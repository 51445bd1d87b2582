package simplify

import (
	"slices"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/sparse"
)

// A summand is a matrix times an operand.
type summand struct {
	matrix *tensor.Sparse
	of     operand
}

// weighted is a number times an operand.
type weighted struct {
	factor float64
	of     operand
}

// weightedSum adds multiples of operands that have one shape.
func (l *lowerer) weightedSum(parts ...weighted) operand {
	shape := parts[0].of.shape
	summands := make([]summand, len(parts))
	for i, part := range parts {
		summands[i] = summand{sparse.Diagonal(repeated(part.factor, shape.Size())), part.of}
	}
	return l.affine(shape, nil, summands, l.current)
}

// affine returns a bias, which may be empty, plus the summands. It takes over the bias.
func (l *lowerer) affine(shape tensor.Shape, bias []float64, summands []summand, origin *trail) operand {
	if len(bias) == 0 {
		bias = make([]float64, shape.Size())
	}
	var total termList
	var arranged *trail
	for _, s := range summands {
		if s.matrix.Entries() == 0 {
			continue
		}
		o, m := l.settle(s.of), s.matrix
		if o.isConstant() {
			m.MulAdd(bias, o.data, 1)
			continue
		}
		if o.index != nil {
			if view := sparse.Selection(o.index, 0, o.base.shape.Size()); sparse.IsCheap(m, view) {
				m = sparse.Multiply(m, view)
			} else {
				o = l.copyOf(o, origin)
			}
		}
		total.add(o.base, m)
		arranged = join(arranged, o.arranged)
	}
	if len(total.args) == 0 {
		return constant(shape, bias)
	}
	n := &node{op: &tensor.Affine{Terms: total.matrices, Bias: bias}, shape: shape, args: total.args, trail: join(origin, arranged)}
	index := n.keepAxes()
	result := l.merge(n).whole().pick(shape, index)
	if index != nil {
		result.arranged = arranged
	}
	return result
}

// keepAxes gives an Affine that only rearranges, scales and adds the shape and the order of one of
// its arguments, a heavy one if it can: packing reads spatial structure from the axes. It returns
// the index of the view that gives the former order, or nil if the order is unchanged.
func (n *node) keepAxes() []int32 {
	op := n.affine()
	if n.heavy = slices.ContainsFunc(op.Terms, func(m *tensor.Sparse) bool { return sparse.LongestRow(m) > 1 }); n.heavy {
		return nil
	}
	best := -1
	for k, m := range op.Terms {
		oneToOne := m.Rows() == m.Columns && coversAll(m.Column, m.Columns)
		if oneToOne && (best < 0 || n.args[k].base.heavy && !n.heavy) {
			best, n.heavy = k, n.args[k].base.heavy
		}
	}
	if best < 0 {
		return nil
	}
	index := op.Terms[best].Column
	if n.shape = n.args[best].shape; isIdentity(index, len(index)) {
		return nil
	}
	rows := inverse(index)
	op.Bias = Picked(op.Bias, rows)
	for k, m := range op.Terms {
		op.Terms[k] = sparse.Multiply(sparse.Selection(rows, 0, len(rows)), m)
	}
	return index
}

// A termList holds the terms of an Affine, one for each distinct argument.
type termList struct {
	args     []operand
	matrices []*tensor.Sparse
	places   map[*node]int
}

func (t *termList) add(arg *node, m *tensor.Sparse) {
	if k, known := t.places[arg]; known {
		t.matrices[k] = sparse.Sum(t.matrices[k], m)
		return
	}
	if t.places == nil {
		t.places = map[*node]int{}
	}
	t.places[arg] = len(t.args)
	t.args, t.matrices = append(t.args, arg.whole()), append(t.matrices, m)
}
