package simplify

import (
	"hash/maphash"
	"math"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/sparse"
)

// A node is an operation of the normal form, other than a view.
type node struct {
	// id is greater than that of any argument.
	id    int
	op    tensor.Op
	shape tensor.Shape
	// args are plain views. Only those of a product rearrange anything.
	args  []operand
	trail *trail
	// heavy says that the node is, or only scales and adds to, a map that mixes elements.
	heavy bool
}

func (n *node) affine() *tensor.Affine {
	affine, _ := n.op.(*tensor.Affine)
	return affine
}

// whole returns the node's result as an operand.
func (n *node) whole() operand { return operand{shape: n.shape, base: n} }

func (n *node) finite() bool {
	affine := n.affine()
	return affine == nil || allFinite(affine.Bias) &&
		!slices.ContainsFunc(affine.Terms, func(m *tensor.Sparse) bool {
			return !allFinite(m.Weight) || m.Stencil != nil && m.Stencil.Check(m.Rows(), m.Columns) != nil
		})
}

func allFinite(numbers []float64) bool {
	return !slices.ContainsFunc(numbers, func(x float64) bool { return !(math.Abs(x) <= math.MaxFloat64) })
}

// graph lists nodes after their arguments, and keeps one of any that are equal.
type graph struct {
	nodes  []*node
	byHash map[uint64][]*node
	seed   maphash.Seed
}

// add appends a node that equals no other.
func (g *graph) add(n *node) *node {
	n.id = len(g.nodes)
	g.nodes = append(g.nodes, n)
	return n
}

// merge returns an earlier node that equals n, or else adds n.
func (g *graph) merge(n *node) *node {
	hash := g.hash(n)
	for _, earlier := range g.byHash[hash] {
		if earlier.equals(n) {
			earlier.trail = join(earlier.trail, n.trail)
			return earlier
		}
	}
	g.byHash[hash] = append(g.byHash[hash], n)
	return g.add(n)
}

// hash reads only a sample of the node's data, which may be large.
func (g *graph) hash(n *node) uint64 {
	var h maphash.Hash
	h.SetSeed(g.seed)
	for _, arg := range n.args {
		maphash.WriteComparable(&h, arg.base)
		hashSample(&h, arg.index)
	}
	switch op := n.op.(type) {
	case *tensor.Func:
		maphash.WriteComparable(&h, op.Expr)
	case *tensor.Affine:
		hashSample(&h, op.Bias)
		for _, term := range op.Terms {
			hashSample(&h, term.Column)
			hashSample(&h, term.Weight)
			if term.Stencil != nil {
				hashSample(&h, term.Stencil.Weights)
			}
		}
	}
	return h.Sum64()
}

func hashSample[T comparable](h *maphash.Hash, list []T) {
	for i := 0; i < len(list); i += len(list)/64 + 1 {
		maphash.WriteComparable(h, list[i])
	}
}

func (n *node) equals(other *node) bool {
	if !slices.Equal(n.shape, other.shape) || !slices.EqualFunc(n.args, other.args, operand.sameElements) {
		return false
	}
	switch a := n.op.(type) {
	case *tensor.Func:
		b, ok := other.op.(*tensor.Func)
		return ok && a.Expr == b.Expr && a.Demand == b.Demand
	case *tensor.Affine:
		b := other.affine()
		return b != nil && slices.Equal(a.Bias, b.Bias) && slices.EqualFunc(a.Terms, b.Terms, sparse.Equal)
	}
	_, isProduct := other.op.(*tensor.Binary)
	return isProduct
}
