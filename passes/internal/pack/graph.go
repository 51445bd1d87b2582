package pack

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/hecc/hecc/ir"
	"github.com/hecc/hecc/ir/he"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/approximate"
	"github.com/hecc/hecc/passes/internal/cost"
	"github.com/hecc/hecc/passes/internal/domain"
	"github.com/hecc/hecc/passes/internal/sparse"
	"github.com/hecc/hecc/passes/internal/tail"
	"github.com/hecc/hecc/runtime"
)

// node is a tensor that is held in ciphertexts. Its slots hold (value - shift) / scale, which makes
// scalings free: the map that produces a node and the maps that read it take them into their weights.
type node struct {
	kind  cost.Kind
	value *tensor.Value
	// scale and shift are nil until a consumer claims the node, or all have had their chance.
	scale, shift []float64
	// pinned says that another node's coding depends on this one's.
	pinned bool
	// idle is what the slots that hold no element hold.
	idle float64
	// terms and bias define a linear node, and args the others.
	terms []term
	bias  []float64
	args  []*node
	// class leads to the earliest of the nodes that must have the same layout as this one.
	class *node
	// positions, if a class's leader has them, is its layout. isRepeated says that another class is multiplied by whole copies of it.
	positions  []int32
	isRepeated bool
	// sensitivity is that of the node's value.
	sensitivity []float64
	isResult    bool
	// guardWeight, unless it is 0, is that with which the slots are added up into the fuse. isFuse marks all that serves only that.
	guardWeight float64
	isFuse      bool
	// isRead says that another node is computed from this one.
	isRead bool
	sway   *he.Sway
	origin ir.Origin
	place  int
}

// term is a matrix times a view.
type term struct {
	matrix *tensor.Sparse
	view
}

func (n *node) isGuard() bool { return n.guardWeight != 0 }

func (n *node) size() int { return n.value.Shape.Size() }

func (n *node) leader() *node {
	for n.class != nil {
		n = n.class
	}
	return n
}

// sources returns the nodes that n reads.
func (n *node) sources() []*node {
	sources := slices.Clone(n.args)
	for _, t := range n.terms {
		if !slices.Contains(sources, t.node) {
			sources = append(sources, t.node)
		}
	}
	return sources
}

// graph is a program as the nodes that it holds in ciphertexts, inputs first.
type graph struct {
	*approximate.Result
	options   Options
	nodes     []*node
	views     map[*tensor.Value]view
	seats     seating
	squarings map[*tensor.Value]int
	results   []result
}

// result is a tensor that the server returns: the slots that a view picks, scaled and shifted.
type result struct {
	view
	value  *tensor.Value
	coding runtime.Result
}

func buildGraph(ctx context.Context, approximated *approximate.Result, options Options) (*graph, error) {
	g := &graph{Result: approximated, options: options, views: map[*tensor.Value]view{}, seats: seat(approximated.Program)}
	g.squarings = countSquarings(g.Program)
	for i, input := range domain.Sent(g.Program) {
		n := g.add(&node{kind: cost.Input, value: input, positions: g.seats.positions[input]})
		n.scale, n.shift = expand(options.Encrypted[i].Scale, n.size()), expand(options.Encrypted[i].Shift, n.size())
		g.views[input] = view{node: n}
	}
	results := tail.Results(g.Program)
	for _, v := range needed(g.Program, slices.Concat(results, g.Guards)) {
		if err := cmp.Or(ctx.Err(), g.lower(v)); err != nil {
			return nil, err
		}
		if g.OnStep[v] {
			g.keepIdleOffStep(v)
		}
	}
	for i, v := range results {
		coding, err := g.codeResult(i, v)
		if err != nil {
			return nil, err
		}
		g.addResult(v, coding)
	}
	for _, v := range g.Guards {
		g.addGuard(v)
	}
	g.markFuse()
	for _, n := range g.nodes {
		g.settle(n)
	}
	g.liftSeries()
	if g.IsExact {
		g.setSways()
	}
	return g, nil
}

// needed lists the values that the results depend on, in order.
func needed(p *tensor.Program, results []*tensor.Value) []*tensor.Value {
	wanted := map[*tensor.Value]bool{}
	for _, v := range results {
		wanted[v] = true
	}
	for _, v := range slices.Backward(p.Values) {
		for _, arg := range v.Args {
			wanted[arg] = wanted[arg] || wanted[v]
		}
	}
	return slices.DeleteFunc(slices.Clone(p.Values), func(v *tensor.Value) bool { return !wanted[v] })
}

func (g *graph) add(n *node) *node {
	if n.place = len(g.nodes); n.sensitivity == nil {
		n.sensitivity = g.Sensitivity[n.value]
	}
	g.nodes = append(g.nodes, n)
	return n
}

// addLinear makes a map the one that holds its value.
func (g *graph) addLinear(n *node) view {
	n.kind, n.positions = cost.Linear, g.seats.positions[n.value]
	g.views[n.value] = view{node: g.add(n)}
	return g.views[n.value]
}

func (g *graph) lower(v *tensor.Value) error {
	switch op := v.Op.(type) {
	case *tensor.Input, *tensor.Code:
	case *tensor.Reshape:
		g.views[v] = g.views[v.Args[0]]
	case *tensor.Gather:
		g.views[v] = g.views[v.Args[0]].pick(op.Index, nil, nil, v.Origin)
	case *tensor.Affine:
		if m := op.Terms[0]; len(op.Terms) == 1 && sparse.Picks(m) {
			g.views[v] = g.views[v.Args[0]].pick(m.Column, m.Weight, op.Bias, v.Origin)
			break
		}
		if g.lowerSum(v, op) {
			break
		}
		n := &node{value: v, bias: op.Bias, origin: v.Origin}
		for k, m := range op.Terms {
			if m.Stencil != nil && !g.views[v.Args[k]].picksNoneTwice() {
				// A slot can stand for only one of a stencil's columns.
				g.materialise(v.Args[k])
			}
			n.terms = append(n.terms, term{m, g.views[v.Args[k]]})
		}
		g.addLinear(n)
	case *tensor.MatMul:
		g.lowerMatMul(v)
	case *tensor.Chebyshev:
		g.lowerSeries(v, op)
	case *tensor.Sine:
		g.lowerSine(v, op)
	case *tensor.Binary:
		g.lowerProduct(v)
	default:
		return v.Origin.Blame(errors.New("it cannot be computed on encrypted values"))
	}
	return nil
}

// addResult has a linear map write v, since only those leave nothing in the other slots.
func (g *graph) addResult(v *tensor.Value, coding runtime.Result) {
	scales, shifts := slices.Repeat([]float64{coding.Scale}, v.Shape.Size()), make([]float64, v.Shape.Size())
	if len(coding.Scales.Values) > 0 {
		scales, shifts = expand(coding.Scales, len(scales)), expand(coding.Shifts, len(shifts))
	}
	if w := g.views[v]; !w.picksEachOnce() || !w.claimShifted(scales, shifts) {
		g.materialise(v).claimShifted(scales, shifts)
	}
	g.views[v].node.isResult = true
	g.results = append(g.results, result{g.views[v], v, coding})
}
