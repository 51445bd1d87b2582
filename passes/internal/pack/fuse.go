package pack

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hecc/hecc/ir"
	"github.com/hecc/hecc/ir/he"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/approximate"
	"github.com/hecc/hecc/passes/internal/cost"
	"github.com/hecc/hecc/runtime"
)

// fuse adds up every element of every guard into a result of one number. Since all slots end in one
// sum, guards are added slot by slot whatever their layouts, and a single map at the end sums the slots.
type fuse struct {
	width int
	// sums holds a running sum for each number of ciphertexts and each of the weights that the last map applies.
	sums    []*he.Value
	weights []float64
	// idle is what the slots that hold no element add to the total.
	idle float64
	// outlet is nil unless the total goes into another result.
	outlet *outlet
}

var fuseOrigin = ir.Origin{{Name: "fuse", Type: "Fuse"}}

func (g *graph) newFuse(logN int, packings []*packing) *fuse {
	f := &fuse{width: min(cost.MinResultPeriod, g.slotsOfSample(logN)), outlet: g.fuseOutlet()}
	if f.outlet != nil {
		f.width = max(f.width, f.outlet.layout.Period)
	}
	for i, n := range g.nodes {
		if n.isGuard() {
			f.width = max(f.width, packings[i].layout.period)
		}
	}
	return f
}

// addGuard finds a node whose slots, times one weight, are a guard's elements.
func (g *graph) addGuard(v *tensor.Value) {
	w := g.views[v]
	if w.index == nil && w.node.scale != nil {
		if weight, _ := w.stored(0); weight > 0 && holds(w, slices.Repeat([]float64{weight}, v.Shape.Size())) {
			w.node.guardWeight += weight
			return
		}
	}
	g.hold(v, slices.Repeat([]float64{1}, v.Shape.Size())).guardWeight++
}

// markFuse finds the nodes that no result needs.
func (g *graph) markFuse() {
	for _, n := range g.nodes {
		n.isFuse = !n.isResult && n.kind != cost.Input
	}
	for _, n := range slices.Backward(g.nodes) {
		for _, source := range n.sources() {
			source.isFuse, source.isRead = source.isFuse && n.isFuse, true
		}
	}
}

// add appends a guard to the program, and adds it to a sum.
func (f *fuse) add(p *he.Program, guard *he.Value, n *node, l *layout) {
	// Each element must count once, however often it is repeated.
	periods := float64(f.width / l.period)
	weight := cost.FuseGain * n.guardWeight / (periods * float64(l.repeat))
	f.idle += periods * float64(l.count*l.period-n.size()*l.repeat) * weight * n.idle
	isFree := n.isFuse && !n.isRead
	if op, isSeries := guard.Op.(*he.Polynomial); isSeries && isFree {
		floats.Scale(weight, op.Series.Coefficients)
		weight = 1
	}
	// A weight would amplify the rounding of a square. Doubling its argument takes no level and adds no noise.
	for ; isFree && n.kind == cost.Product && n.args[0] == n.args[1] && weight > 1; weight /= 4 {
		twice := &he.Value{Op: &he.Add{}, Args: guard.Args, Layout: guard.Layout, Level: he.Unplaced, Range: 1, Fuse: true, Origin: guard.Origin}
		p.Values, guard.Args = append(p.Values, twice), []*he.Value{twice, twice}
	}
	p.Values = append(p.Values, guard)

	at := 0
	for at < len(f.sums) && (f.sums[at].Layout.Count != l.count || f.weights[at] != weight) {
		at++
	}
	if at == len(f.sums) {
		f.sums, f.weights = append(f.sums, guard), append(f.weights, weight)
		return
	}
	layout := runtime.Layout{Period: max(f.sums[at].Layout.Period, l.period), Count: l.count}
	f.sums[at] = &he.Value{Op: &he.Add{}, Args: []*he.Value{f.sums[at], guard}, Layout: layout, Level: he.Unplaced, Range: 1, Fuse: true, Origin: guard.Origin}
	p.Values = append(p.Values, f.sums[at])
}

// finish writes the total to the first of a few slots. The others stay empty, for an overflow to show in.
func (f *fuse) finish(p *he.Program, g *graph) {
	if len(f.sums) == 0 {
		return
	}
	if f.outlet != nil {
		f.outlet.take(p, f.total(g, f.outlet.layout, f.outlet.slot, f.outlet.gain))
		return
	}
	layout := runtime.Layout{Period: min(cost.MinResultPeriod, f.width), Count: 1, Runs: []runtime.Run{{Length: 1, Stride: 1}}}
	total := f.total(g, layout, 0, 1)
	p.Values, p.Results = append(p.Values, total), append(p.Results, total)
	p.Spec.Results = append(p.Spec.Results, runtime.Result{
		Size: 1, Level: he.Unplaced, Layout: layout, Limit: overflowLimit, Grid: cost.FuseGrid, Scale: 1.0 / cost.FuseGain, Fuse: approximate.FuseLimit,
	})
}

// total returns the map that writes a multiple of the total to one slot of a layout, and 0 to the others.
func (f *fuse) total(g *graph, layout runtime.Layout, slot int, times float64) *he.Value {
	period := layout.Period
	out, place := slot/period, slot%period
	isPlace := make([]int32, f.width)
	for s := place; s < f.width; s += period {
		isPlace[s] = 1
	}
	m := &runtime.LinearMap{Level: he.Unplaced, Width: f.width, Period: period, Count: layout.Count}
	for range layout.Count {
		m.Bias = append(m.Bias, runtime.Vector{Values: make([]float64, period)})
	}
	m.Bias[out].Values[place] = -times * f.idle
	// A short period takes no baby step, which would add noise to every guard.
	stride, in := 1, 0
	if period > 2*cost.MinResultPeriod {
		stride = powerOfTwo(int(math.Sqrt(float64(period))))
	}
	for i, sum := range f.sums {
		weights := runtime.Vector{Values: []float64{0, times * f.weights[i]}, Index: isPlace}
		for range sum.Layout.Count {
			for distance := range period {
				m.Diagonals = append(m.Diagonals, runtime.Diagonal{Out: out, In: in, Giant: distance - distance%stride, Baby: distance % stride, Values: weights})
			}
			in++
		}
	}
	return &he.Value{Op: &he.Linear{Map: g.interleaved(m)}, Args: f.sums, Layout: layout, Level: he.Unplaced, Range: 1, Fuse: true, Origin: fuseOrigin}
}
