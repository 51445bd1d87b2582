package pack

import (
	"math"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/cost"
)

// addSlotwise adds a node that works slot by slot, and so shares one layout with its arguments.
func (g *graph) addSlotwise(n *node) {
	n.class = n.args[0].leader()
	for _, arg := range n.args {
		arg.pinned = true
		if other := arg.leader(); other.place < n.class.place {
			n.class.class, n.class = other, other
		} else if other != n.class {
			other.class = n.class
		}
	}
	g.views[n.value] = view{node: g.add(n)}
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

// coefficients returns those of the series that writes the node's slots.
func (n *node) coefficients() []float64 {
	coefficients := slices.Clone(n.value.Op.(*tensor.Chebyshev).Coefficients)
	for k := range coefficients {
		coefficients[k] /= n.scale[0]
	}
	return coefficients
}

func (g *graph) lowerProduct(v *tensor.Value) {
	n := slotwise(cost.Product, v)
	n.idle = 1
	for _, arg := range v.Args {
		operand := g.holdUnshifted(arg)
		for e := range n.scale {
			factor, _ := g.views[arg].stored(e)
			n.scale[e] *= factor
		}
		n.args, n.idle = append(n.args, operand), n.idle*operand.idle
	}
	g.addSlotwise(n)
}

// lowerSum saves the level of a map that only adds two tensors, such as a residual connection, if
// their slots can be given the same scale.
func (g *graph) lowerSum(v *tensor.Value, op *tensor.Affine) bool {
	if len(op.Terms) != 2 || !hasOneEntryInEachRow(op.Terms[0]) || !hasOneEntryInEachRow(op.Terms[1]) {
		return false
	}
	a := g.views[v.Args[0]].pick(op.Terms[0].Column, op.Terms[0].Weight, op.Bias, nil)
	b := g.views[v.Args[1]].pick(op.Terms[1].Column, op.Terms[1].Weight, make([]float64, len(op.Bias)), nil)
	if a.index != nil || b.index != nil || a.node == b.node || !b.matchScale(a) && !a.matchScale(b) {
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
	if v.node.kind != cost.Series || v.node.pinned {
		return v.claim(scale)
	}
	// A series can be scaled only as a whole.
	whole := scale[0] / v.factor[0]
	for e, s := range scale {
		if !(math.Abs(s/v.factor[e]-whole) <= 1e-12*math.Abs(whole)) {
			return false
		}
	}
	v.node.idle *= v.node.scale[0] / whole
	v.node.scale = slices.Repeat([]float64{whole}, len(scale))
	return true
}
