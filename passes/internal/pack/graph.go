package pack

import (
	"fmt"
	"math"
	"slices"

	"github.com/hecc/hecc/ir"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/approximate"
	"github.com/hecc/hecc/passes/internal/calibrate"
	"github.com/hecc/hecc/passes/internal/cost"
	"github.com/hecc/hecc/passes/internal/tail"
)

// node is a tensor that is held in ciphertexts. Its slots hold (value - shift) / scale, which makes
// scalings free: the map that produces a node and the maps that read it take them into their weights.
type node struct {
	kind  cost.Kind
	value *tensor.Value
	// scale and shift are nil until a consumer claims the node, or all have had their chance.
	scale, shift []float64
	// terms and bias define a linear node, and args the others.
	terms []term
	bias  []float64
	args  []*node
	// class leads to the earliest of the nodes that must have the same layout as this one.
	class    *node
	isResult bool
	origin   ir.Origin
	place    int
}

// term is a matrix times a view.
type term struct {
	matrix *tensor.Sparse
	view
}

// view is a tensor that costs nothing: its element e is factor[e] times element index[e] of a
// node's value, plus offset[e]. Each slice is nil where it would change nothing.
type view struct {
	node           *node
	index          []int32
	factor, offset []float64
	origin         ir.Origin
}

func (v view) source(e int) int {
	if v.index == nil {
		return e
	}
	return int(v.index[e])
}

func (v view) scaling(e int) (factor, offset float64) {
	if v.factor == nil {
		return 1, 0
	}
	return v.factor[e], v.offset[e]
}

// stored returns the view's element e as factor times a slot of its node, plus offset.
func (v view) stored(e int) (factor, offset float64) {
	factor, offset = v.scaling(e)
	return factor * v.node.scale[v.source(e)], factor*v.node.shift[v.source(e)] + offset
}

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
	options Options
	nodes   []*node
	views   map[*tensor.Value]view
	results []result
}

// result is a tensor that the server returns: scale times the slots that a view picks.
type result struct {
	view
	value *tensor.Value
	scale float64
}

func buildGraph(approximated *approximate.Result, options Options) (*graph, error) {
	g := &graph{Result: approximated, options: options, views: map[*tensor.Value]view{}}
	for _, input := range g.Program.Inputs() {
		n := g.add(&node{kind: cost.Input, value: input})
		coding := g.inputCoding(input)
		n.scale, n.shift = expand(coding.Scale, n.size()), expand(coding.Shift, n.size())
		g.views[input] = view{node: n}
	}
	results := tail.Results(g.Program)
	for _, v := range needed(g.Program, results) {
		if err := g.lower(v); err != nil {
			return nil, err
		}
	}
	for _, v := range results {
		g.addResult(v)
	}
	for _, n := range g.nodes {
		g.settle(n)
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
	n.place = len(g.nodes)
	g.nodes = append(g.nodes, n)
	return n
}

func (g *graph) lower(v *tensor.Value) error {
	switch op := v.Op.(type) {
	case *tensor.Input:
	case *tensor.Reshape:
		g.views[v] = g.views[v.Args[0]]
	case *tensor.Gather:
		g.views[v] = g.views[v.Args[0]].pick(op.Index, nil, nil, v.Origin)
	case *tensor.Affine:
		if m := op.Terms[0]; len(op.Terms) == 1 && hasOneEntryInEachRow(m) {
			g.views[v] = g.views[v.Args[0]].pick(m.Column, m.Weight, biasOf(op), v.Origin)
			break
		}
		n := &node{kind: cost.Linear, value: v, bias: biasOf(op), origin: v.Origin}
		for k, m := range op.Terms {
			n.terms = append(n.terms, term{m, g.views[v.Args[k]]})
		}
		g.views[v] = view{node: g.add(n)}
	case *tensor.Chebyshev:
		size := v.Shape.Size()
		arg := g.hold(v.Args[0], slices.Repeat([]float64{1}, size))
		n := &node{kind: cost.Series, value: v, args: []*node{arg}, class: arg, origin: v.Origin}
		n.scale, n.shift = slices.Repeat([]float64{1}, size), make([]float64, size)
		g.views[v] = view{node: g.add(n)}
	case *tensor.Binary:
		g.lowerProduct(v)
	default:
		return fmt.Errorf("node %v: it cannot be computed on encrypted values", v.Origin)
	}
	return nil
}

func biasOf(op *tensor.Affine) []float64 {
	if len(op.Bias) == 0 {
		return make([]float64, op.Terms[0].Rows())
	}
	return op.Bias
}

func hasOneEntryInEachRow(m *tensor.Sparse) bool {
	for i, start := range m.Start {
		if start != i {
			return false
		}
	}
	return true
}

// pick returns the view whose element e is weight[e] times element index[e] of v, plus bias[e].
func (v view) pick(index []int32, weight, bias []float64, origin ir.Origin) view {
	picked := view{node: v.node, index: make([]int32, len(index)), origin: v.origin.With(origin)}
	picked.factor, picked.offset = make([]float64, len(index)), make([]float64, len(index))
	inPlace := len(index) == v.node.size()
	for e, from := range index {
		picked.index[e] = int32(v.source(int(from)))
		inPlace = inPlace && picked.index[e] == int32(e)
		picked.factor[e], picked.offset[e] = v.scaling(int(from))
		if weight != nil {
			picked.factor[e], picked.offset[e] = weight[e]*picked.factor[e], weight[e]*picked.offset[e]+bias[e]
		}
	}
	if inPlace {
		picked.index = nil
	}
	return picked
}

func (g *graph) lowerProduct(v *tensor.Value) {
	n := &node{kind: cost.Product, value: v, origin: v.Origin}
	n.scale, n.shift = slices.Repeat([]float64{1}, v.Shape.Size()), make([]float64, v.Shape.Size())
	for _, arg := range v.Args {
		operand := g.holdUnshifted(arg)
		for e := range n.scale {
			factor, _ := g.views[arg].stored(e)
			n.scale[e] *= factor
		}
		n.args = append(n.args, operand)
	}
	first, second := n.args[0].leader(), n.args[1].leader()
	if first.place > second.place {
		first, second = second, first
	}
	if first != second {
		second.class = first
	}
	n.class = first
	g.views[v] = view{node: g.add(n)}
}

// holdUnshifted returns a node whose slots are v's elements, in order, each times some number.
func (g *graph) holdUnshifted(v *tensor.Value) *node {
	if w := g.views[v]; w.index == nil && w.node.scale != nil && holds(w, nil) {
		return w.node
	}
	return g.hold(v, g.naturalScale(v))
}

// hold returns a node whose slots are v's elements, in order, over scale. It costs a level only if
// the map that computes v cannot be made to write them so.
func (g *graph) hold(v *tensor.Value, scale []float64) *node {
	if w := g.views[v]; w.index != nil || !w.claim(scale) && !holds(w, scale) {
		g.materialise(v).claim(scale)
	}
	return g.views[v].node
}

// materialise gives v a linear node of its own, with no coding yet.
func (g *graph) materialise(v *tensor.Value) view {
	w, size := g.views[v], v.Shape.Size()
	identity := &tensor.Sparse{Columns: size, Start: make([]int, size+1), Column: make([]int32, size), Weight: slices.Repeat([]float64{1}, size)}
	for e := range size {
		identity.Start[e+1], identity.Column[e] = e+1, int32(e)
	}
	n := &node{kind: cost.Linear, value: v, terms: []term{{identity, w}}, bias: make([]float64, size), origin: w.origin.With(v.Origin)}
	g.views[v] = view{node: g.add(n)}
	return g.views[v]
}

// claim codes the view's node so that its slots are the view's elements over scale, if it is free.
// The view must pick every element once.
func (v view) claim(scale []float64) bool {
	if v.node.scale != nil || slices.Contains(v.factor, 0) {
		return false
	}
	v.node.scale, v.node.shift = make([]float64, len(scale)), make([]float64, len(scale))
	for e, s := range scale {
		factor, offset := v.scaling(e)
		v.node.scale[v.source(e)], v.node.shift[v.source(e)] = s/factor, -offset/factor
	}
	return true
}

// holds reports whether the view's elements are its slots times scale, or times anything if that is nil.
func holds(v view, scale []float64) bool {
	if v.node.scale == nil {
		return false
	}
	const slack = 1e-12
	for e := range v.node.size() {
		factor, offset := v.stored(e)
		if math.Abs(offset) > slack*math.Abs(factor) || scale != nil && math.Abs(factor-scale[e]) > slack*scale[e] {
			return false
		}
	}
	return true
}

// naturalScale brings typical elements near 1, which serves both the noise and the rounding of the
// next weights. It varies only by channel, so that a convolution's diagonals keep few values.
func (g *graph) naturalScale(v *tensor.Value) []float64 {
	const largestSlot, floor = 4, 1.0 / 1024
	scale := expand(calibrate.ByChannel(v.Shape, calibrate.Magnitudes(v.Range), floor), v.Shape.Size())
	for e := range scale {
		scale[e] /= largestSlot
	}
	return scale
}

func (g *graph) settle(n *node) {
	if n.scale == nil {
		n.scale, n.shift = g.naturalScale(n.value), make([]float64, n.size())
	}
}

// addResult has a linear map write v, since only those leave nothing in the other slots.
func (g *graph) addResult(v *tensor.Value) {
	scale := g.resultScale(v)
	scales := slices.Repeat([]float64{scale}, v.Shape.Size())
	if w := g.views[v]; !w.picksEachOnce() || !w.claim(scales) {
		g.materialise(v).claim(scales)
	}
	g.views[v].node.isResult = true
	g.results = append(g.results, result{g.views[v], v, scale})
}

func (v view) picksEachOnce() bool {
	return v.index == nil || len(v.index) == v.node.size() && len(slices.Compact(slices.Sorted(slices.Values(v.index)))) == len(v.index)
}

// slotRange returns the largest magnitude that calibration saw in the node's slots.
func (n *node) slotRange() float64 {
	largest := 0.0
	for e, scale := range n.scale {
		if scale != 0 {
			largest = max(largest, math.Abs((n.value.Range.Lo[e]-n.shift[e])/scale), math.Abs((n.value.Range.Hi[e]-n.shift[e])/scale))
		}
	}
	return largest
}
