package simplify

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/sparse"
)

const (
	// growth is how many times the entries of two maps their product may have: it saves a level.
	growth = 1.5
	// smallProduct is a size that is worth a level whatever the sizes of the two maps.
	smallProduct = 1 << 16
	// lightRow is the longest row of a map that may be copied into several readers.
	lightRow = 4
	// mostAdded bounds the entries that all fusions together may add.
	mostAdded = 1 << 26
)

// fuser substitutes Affines into the Affines that read them.
type fuser struct {
	// readers holds the live nodes that read each node. The nil reader is the client.
	readers map[*node]map[*node]bool
	// room is how many entries fusing may still add.
	room int
}

// fuse returns the nodes that the results need once adjacent maps are fused.
func fuse(ctx context.Context, nodes []*node, results []operand) ([]*node, error) {
	f := fuser{readers: map[*node]map[*node]bool{}, room: mostAdded}
	for _, result := range results {
		f.link(result.base, nil)
	}
	for _, n := range slices.Backward(nodes) {
		if len(f.readers[n]) == 0 {
			continue
		}
		for _, arg := range n.args {
			f.link(arg.base, n)
		}
	}
	for _, n := range nodes {
		if err := cmp.Or(f.visit(ctx, n), ctx.Err()); err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(slices.Clone(nodes), func(n *node) bool {
		_, isInput := n.op.(*tensor.Input)
		return !isInput && len(f.readers[n]) == 0
	}), nil
}

func (f *fuser) link(arg, reader *node) {
	if f.readers[arg] == nil {
		f.readers[arg] = map[*node]bool{}
	}
	f.readers[arg][reader] = true
}

// unlink records that reader no longer reads arg, and frees whatever that leaves unread.
func (f *fuser) unlink(arg, reader *node) {
	delete(f.readers[arg], reader)
	if len(f.readers[arg]) > 0 {
		return
	}
	if op := arg.affine(); op != nil {
		f.room += sparse.Entries(op.Terms...)
		op.Terms, op.Bias = nil, nil
	}
	for _, next := range arg.args {
		f.unlink(next.base, arg)
	}
	arg.args = nil
}

// visit substitutes p into its readers, if that is cheaper than keeping it.
func (f *fuser) visit(ctx context.Context, p *node) error {
	if p.affine() == nil || len(f.readers[p]) == 0 {
		return nil
	}
	readers := slices.DeleteFunc(slices.Collect(maps.Keys(f.readers[p])), func(r *node) bool { return r == nil || r.affine() == nil })
	slices.SortFunc(readers, func(a, b *node) int { return cmp.Compare(a.id, b.id) })
	if len(readers) == 0 || !f.worthwhile(ctx, p, readers) {
		return nil
	}
	args := p.args
	for _, reader := range readers {
		if err := f.substitute(ctx, p, reader); err != nil {
			return err
		}
	}
	// An argument that had several readers, or another, may now fuse with the one that it has.
	for _, arg := range args {
		if len(f.readers[arg.base]) == 1 {
			if err := f.visit(ctx, arg.base); err != nil {
				return err
			}
		}
	}
	return nil
}

// termOn returns the matrix that an Affine applies to one of its arguments.
func (n *node) termOn(arg *node) *tensor.Sparse {
	return n.affine().Terms[slices.IndexFunc(n.args, func(o operand) bool { return o.base == arg })]
}

func (f *fuser) worthwhile(ctx context.Context, p *node, readers []*node) bool {
	inner := p.affine().Terms
	outer := make([]*tensor.Sparse, len(readers))
	for i, reader := range readers {
		if outer[i] = reader.termOn(p); !canSubstitute(p, reader) {
			return false
		}
	}
	longest := sparse.LongestRow(inner...)
	if longest <= 1 {
		// No reader grows.
		return true
	}
	if len(readers) < len(f.readers[p]) {
		return false
	}
	apart := sparse.Entries(inner...) + sparse.Entries(outer...)
	limit := int(growth * float64(apart))
	if len(readers) == 1 {
		if sparse.IsDiagonal(outer[0]) {
			return true
		}
		limit = max(limit, smallProduct)
	} else if longest > lightRow && !readApart(outer) {
		return false
	}
	limit = min(limit, apart+max(f.room, 0))
	for _, a := range outer {
		for _, b := range inner {
			if limit -= sparse.ProductEntries(ctx, a, b, limit); limit < 0 {
				return false
			}
		}
	}
	return true
}

// canSubstitute reports whether no large stencil would have to be listed, for a product or for a sum of two terms on one argument.
func canSubstitute(p, reader *node) bool {
	outer := reader.termOn(p)
	for j, m := range p.affine().Terms {
		arg := p.args[j].base
		if !sparse.IsCheap(outer, m) {
			return false
		}
		if slices.ContainsFunc(reader.args, func(o operand) bool { return o.base == arg }) && sparse.Entries(outer, m, reader.termOn(arg)) > sparse.MostListed {
			return false
		}
	}
	return true
}

// readApart reports whether no two of the matrices use the same column.
func readApart(matrices []*tensor.Sparse) bool {
	taken := make([]bool, matrices[0].Columns)
	for _, m := range matrices {
		own := make([]bool, m.Columns)
		sparse.Read(m, nil, own)
		for column, reads := range own {
			if reads && taken[column] {
				return false
			}
			taken[column] = taken[column] || reads
		}
	}
	return true
}

// substitute makes reader read the arguments of p in the place of p.
func (f *fuser) substitute(ctx context.Context, p, reader *node) error {
	op, inner, outer := reader.affine(), p.affine(), reader.termOn(p)
	outer.MulAdd(op.Bias, inner.Bias, 1)
	var terms termList
	for k, arg := range reader.args {
		if arg.base != p {
			terms.add(arg.base, op.Terms[k])
			continue
		}
		for j, m := range inner.Terms {
			m, err := sparse.MultiplyContext(ctx, outer, m)
			if err != nil {
				return err
			}
			// An Affine keeps one term even if it has become constant.
			if m.Entries() > 0 || len(reader.args) == 1 && len(terms.args) == 0 && j == len(inner.Terms)-1 {
				terms.add(p.args[j].base, m)
				f.link(p.args[j].base, reader)
			}
		}
	}
	f.room += sparse.Entries(op.Terms...) - sparse.Entries(terms.matrices...)
	op.Terms, reader.args, reader.trail = terms.matrices, terms.args, join(p.trail, reader.trail)
	f.unlink(p, reader)
	return nil
}
