package pack

import (
	"math"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/cost"
	"github.com/hecc/hecc/passes/internal/sparse"
)

// addSlotwise adds a node that works slot by slot, and so shares one layout with its arguments, but for any that is repeated.
func (g *graph) addSlotwise(n *node) {
	for _, arg := range n.args {
		if arg.pinned = true; arg.size() < n.size() {
			arg.leader().isRepeated = true
		} else if other := arg.leader(); n.class == nil {
			n.class = other
		} else if other != n.class {
			if other.place < n.class.place {
				other, n.class = n.class, other
			}
			other.class, n.class.isRepeated = n.class, n.class.isRepeated || other.isRepeated
			if n.class.positions == nil {
				n.class.positions = other.positions
			}
		}
	}
	g.views[n.value] = view{node: g.add(n)}
}

// clash reports whether two nodes are seated differently, and so cannot share a layout.
func clash(a, b *node) bool {
	a, b = a.leader(), b.leader()
	return a.positions != nil && b.positions != nil && !slices.Equal(a.positions, b.positions)
}

// isPeriodic reports whether the copies that a view makes of its node's elements are where that node's own repeats would be, if
// the view were seated at some positions.
func (v view) isPeriodic(positions []int32) bool {
	own := v.node.leader().positions
	if len(v.index) <= v.node.size() || own == nil || positions == nil {
		return false
	}
	frame := int32(powerOfTwo(int(slices.Max(own)) + 1))
	for e, from := range v.index {
		if positions[e]%frame != own[from] {
			return false
		}
	}
	return true
}

// hasBusyIdleSlots reports whether a seated node leaves slots idle, and those hold something other than zero.
func (n *node) hasBusyIdleSlots() bool {
	return n.idle != 0 && powerOfTwo(int(slices.Max(n.leader().positions))+1) > n.size()
}

// factorsOf returns the nodes whose slots a product multiplies.
func (g *graph) factorsOf(v *tensor.Value) []*node {
	factors, first := make([]*node, 2), 0
	if w := g.views[v.Args[0]]; len(w.index) > w.node.size() {
		first = 1
	}
	own, other := v.Args[first], v.Args[1-first]
	factors[first] = g.holdUnshifted(own)
	if w, positions := g.views[other], factors[first].leader().positions; w.isPeriodic(positions) {
		if g.settle(w.node); holds(w, nil) {
			if factors[first].hasBusyIdleSlots() {
				// The repeats would make them differ. A map clears them for less than it would take to make the copies.
				g.materialise(own).node.positions = positions
				factors[first] = g.holdUnshifted(own)
			}
			factors[1-first] = w.node
			return factors
		}
	}
	if factors[1-first] = g.holdUnshifted(other); clash(factors[0], factors[1]) {
		if factors[1-first].kind != cost.Linear || factors[1-first].pinned {
			g.materialise(other)
		}
		g.views[other].node.positions = factors[first].leader().positions
		factors[1-first] = g.holdUnshifted(other)
	}
	return factors
}

func slotwise(kind cost.Kind, v *tensor.Value, args ...*node) *node {
	size := v.Shape.Size()
	return &node{kind: kind, value: v, args: args, origin: v.Origin, scale: slices.Repeat([]float64{1}, size), shift: make([]float64, size)}
}

func (g *graph) lowerSeries(v *tensor.Value, op *tensor.Chebyshev) {
	arg := g.hold(v.Args[0], slices.Repeat([]float64{1}, v.Shape.Size()))
	n := slotwise(cost.Series, v, arg)
	n.idle = op.Eval(arg.idle)
	g.addSlotwise(n)
}

func (g *graph) lowerSine(v *tensor.Value, op *tensor.Sine) {
	arg := g.hold(v.Args[0], slices.Repeat([]float64{1}, v.Shape.Size()))
	n := slotwise(cost.Sine, v, arg)
	n.idle = math.Sin(2 * math.Pi * op.Turns * arg.idle)
	g.addSlotwise(n)
}

// coefficients returns those of the series that writes the node's slots.
func (n *node) coefficients() []float64 {
	coefficients := slices.Clone(n.value.Op.(*tensor.Chebyshev).Coefficients)
	coefficients[0] -= n.shift[0]
	for k := range coefficients {
		coefficients[k] /= n.scale[0]
	}
	return coefficients
}

// squareGain is the series' SquareGain, and stands also for the noise of its other terms. That is
// under one rounding until the coefficients are scaled up.
func (g *graph) squareGain(n *node) float64 {
	squares := 0.0
	for _, c := range n.coefficients()[1:] {
		squares += c * c
	}
	return math.Hypot(g.Series[n.value].SquareGain, g.gain(n)*math.Sqrt(max(squares-1, 0)))
}

// recode is claim for a series that nothing depends on yet, which can be coded only as a whole.
func (v view) recode(scale []float64) bool {
	n := v.node
	if n.kind != cost.Series || n.pinned {
		return false
	}
	factor, offset := v.scaling(0)
	whole, shift := scale[0]/factor, -offset/factor
	for e, s := range scale {
		factor, offset := v.scaling(e)
		if !(math.Abs(s/factor-whole) <= 1e-12*math.Abs(whole) && math.Abs(offset/factor+shift) <= 1e-12*math.Abs(whole)) {
			return false
		}
	}
	n.setCoding(whole, shift)
	return true
}

func (n *node) setCoding(scale, shift float64) {
	n.idle = (n.idle*n.scale[0] + n.shift[0] - shift) / scale
	n.scale, n.shift = slices.Repeat([]float64{scale}, n.size()), slices.Repeat([]float64{shift}, n.size())
}

func (g *graph) lowerProduct(v *tensor.Value) {
	n := slotwise(cost.Product, v, g.factorsOf(v)...)
	code := func() {
		for e := range n.scale {
			a, _ := g.views[v.Args[0]].stored(e)
			b, _ := g.views[v.Args[1]].stored(e)
			n.scale[e] = a * b
		}
		n.idle = n.args[0].idle * n.args[1].idle
	}
	code()
	// A series is scaled to its whole interval, and a large value often meets a small one, as a sum
	// meets its reciprocal. Without a lift, a run of such products would sink into the noise.
	const lowest = 0.25
	free := slices.DeleteFunc(slices.Clone(n.args), func(arg *node) bool { return arg.kind != cost.Series || arg.pinned })
	if reach := n.slotRange(); reach > 0 && reach < lowest {
		for _, series := range free {
			series.setCoding(series.scale[0]*math.Pow(reach, 1/float64(len(free))), 0)
		}
		code()
	}
	g.addSlotwise(n)
}

// lowerSum saves the level of a map that only adds two tensors, such as a residual connection, if
// their slots can be given the same scale.
func (g *graph) lowerSum(v *tensor.Value, op *tensor.Affine) bool {
	if len(op.Terms) != 2 || !sparse.Picks(op.Terms[0]) || !sparse.Picks(op.Terms[1]) {
		return false
	}
	a := g.views[v.Args[0]].pick(op.Terms[0].Column, op.Terms[0].Weight, op.Bias, nil)
	b := g.views[v.Args[1]].pick(op.Terms[1].Column, op.Terms[1].Weight, make([]float64, len(op.Bias)), nil)
	if a.index != nil || b.index != nil || a.node == b.node || clash(a.node, b.node) || !b.matchScale(a) && !a.matchScale(b) {
		return false
	}
	n := slotwise(cost.Sum, v, a.node, b.node)
	n.idle = a.node.idle + b.node.idle
	for e := range n.scale {
		factor, offset := a.stored(e)
		_, otherOffset := b.stored(e)
		n.scale[e], n.shift[e] = factor, offset+otherOffset
	}
	g.addSlotwise(n)
	return true
}

// matchScale gives the view's slots the scale of another's, if its node can still be told to.
func (v view) matchScale(other view) bool {
	// Slots far from 1 would need wider primes than the level is worth.
	const maxRatio = 32
	if other.node.scale == nil {
		return false
	}
	scale := make([]float64, v.node.size())
	for e := range scale {
		scale[e], _ = other.stored(e)
		factor, offset := v.scaling(e)
		reach := max(math.Abs(factor*v.node.value.Range.Lo[e]+offset), math.Abs(factor*v.node.value.Range.Hi[e]+offset))
		if !(reach < maxRatio*math.Abs(scale[e])) {
			return false
		}
	}
	return v.claim(scale) || holds(v, scale) || v.recode(scale)
}
