package pack

import (
	"math"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/calibrate"
	"github.com/hecc/hecc/passes/internal/sparse"
)

// holdUnshifted returns a node whose slots are v's elements, in order, each times some number.
func (g *graph) holdUnshifted(v *tensor.Value) *node {
	if w := g.views[v]; w.index == nil && holds(w, nil) {
		return w.node
	}
	return g.hold(v, g.naturalScale(v))
}

// hold returns a node whose slots are v's elements, in order, over scale. It costs a level only if
// the map that computes v cannot be made to write them so.
func (g *graph) hold(v *tensor.Value, scale []float64) *node {
	if w := g.views[v]; w.index != nil || !w.claim(scale) && !holds(w, scale) && !w.recode(scale) {
		g.materialise(v).claim(scale)
	}
	return g.views[v].node
}

// keepIdleOffStep has a map write v, with something other than 0 in its idle slots. Noise would toss those about on a
// step, and move its guard.
func (g *graph) keepIdleOffStep(v *tensor.Value) {
	const offStep = 0.125
	ones := slices.Repeat([]float64{1}, v.Shape.Size())
	if w := g.views[v]; w.index != nil || !w.claim(ones) {
		g.materialise(v).claim(ones)
	}
	g.views[v].node.idle = offStep
}

// materialise gives v a linear node of its own, with no coding yet.
func (g *graph) materialise(v *tensor.Value) view {
	w, size := g.views[v], v.Shape.Size()
	identity := sparse.Diagonal(slices.Repeat([]float64{1}, size))
	return g.addLinear(&node{value: v, terms: []term{{identity, w}}, bias: make([]float64, size), origin: w.origin.With(v.Origin)})
}

// claim codes the view's node so that its slots are the view's elements over scale, if it is free.
// The view must pick every element once.
func (v view) claim(scale []float64) bool { return v.claimShifted(scale, make([]float64, len(scale))) }

// claimShifted is claim for the view's elements less shift.
func (v view) claimShifted(scale, shift []float64) bool {
	if v.node.scale != nil || slices.Contains(v.factor, 0) {
		return false
	}
	v.node.scale, v.node.shift = make([]float64, len(scale)), make([]float64, len(scale))
	for e, s := range scale {
		factor, offset := v.scaling(e)
		v.node.scale[v.source(e)], v.node.shift[v.source(e)] = s/factor, (shift[e]-offset)/factor
	}
	return true
}

// holds reports whether the view's elements are its slots times scale, or times anything if that is nil.
func holds(v view, scale []float64) bool {
	if v.node.scale == nil {
		return false
	}
	const slack = 1e-12
	for e := range max(v.node.size(), len(v.index)) {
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
	if slices.Min(v.Range.Hi) == 1 && slices.Max(v.Range.Hi) == 1 && slices.Min(v.Range.Lo) == 0 {
		// Zeros and ones stay so through any number of products.
		return slices.Repeat([]float64{1}, v.Shape.Size())
	}
	channels := v.Shape
	if g.squarings[v] > 1 {
		// Each squaring would square the ratio between two channels' scales.
		channels = nil
	}
	scale := expand(calibrate.ByChannel(channels, calibrate.Magnitudes(v.Range), floor), v.Shape.Size())
	for e := range scale {
		scale[e] /= largestSlot
	}
	return scale
}

// countSquarings returns how often, at most, each value's slots are squared before a map or a series gives them a new scale.
func countSquarings(p *tensor.Program) map[*tensor.Value]int {
	counts := map[*tensor.Value]int{}
	for _, v := range slices.Backward(p.Values) {
		count := counts[v]
		switch op := v.Op.(type) {
		case *tensor.Binary:
			if v.Args[0] == v.Args[1] {
				count++
			}
		case *tensor.Affine:
			if len(op.Terms) > 1 || !sparse.Picks(op.Terms[0]) {
				continue
			}
		case *tensor.Reshape, *tensor.Gather:
		default:
			continue
		}
		for _, arg := range v.Args {
			counts[arg] = max(counts[arg], count)
		}
	}
	return counts
}

func (g *graph) settle(n *node) {
	if n.scale == nil {
		n.scale, n.shift = g.naturalScale(n.value), make([]float64, n.size())
	}
}

// slotRange returns the largest magnitude that calibration saw in the node's slots.
func (n *node) slotRange() float64 {
	largest := math.Abs(n.idle)
	for e, scale := range n.scale {
		if scale != 0 {
			largest = max(largest, math.Abs((n.value.Range.Lo[e]-n.shift[e])/scale), math.Abs((n.value.Range.Hi[e]-n.shift[e])/scale))
		}
	}
	return largest
}
