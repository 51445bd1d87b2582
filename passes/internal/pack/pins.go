package pack

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/hecc/hecc/ir/he"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/cost"
	"github.com/hecc/hecc/passes/internal/like"
	"github.com/hecc/hecc/runtime"
)

// For clients that exist, the layouts of the inputs and the results are theirs, and every map is priced by their keys.

// impossible is the price of what those clients rule out. It is finite, so that the search still ends with layouts to refuse.
const impossible = 1e9

// pin is a layout that clients have.
type pin struct {
	*layout
	// isLoose says that other slots hold copies too, as after an unfolding. Maps multiply those by zero.
	isLoose bool
}

// holders returns one more than the element in each slot.
func holders(l runtime.Layout) []int32 {
	held := make([]int32, l.Period*l.Count)
	for element, slot := range l.Places {
		held[slot] = int32(element + 1)
	}
	return held
}

func samePlaces(a, b runtime.Layout) bool {
	return a.Period == b.Period && slices.Equal(holders(a), holders(b))
}

// isPartOf reports whether a layout has each element only where another has it too.
func isPartOf(part, whole runtime.Layout) bool {
	return part.Period == whole.Period && slices.EqualFunc(holders(part), holders(whole), func(a, b int32) bool { return a == 0 || a == b })
}

// pinOf is the inverse of export. It has no layout if some element lies in no slot.
func pinOf(given runtime.Layout, size int, source func(int) int) pin {
	l := &layout{slot: slices.Repeat([]int32{-1}, size), repeat: 1, period: given.Period, count: given.Count}
	places := 0
	for slot, held := range slices.Backward(holders(given)) {
		if held > 0 {
			l.slot[source(int(held)-1)], places = int32(slot), places+1
		}
	}
	if slices.Contains(l.slot, -1) {
		return pin{isLoose: true}
	}
	if repeat := places / size; repeat == 1 || l.count == 1 && repeat == powerOfTwo(repeat) {
		l.repeat = repeat
	}
	isAligned := !slices.ContainsFunc(l.slot, func(slot int32) bool { return int(slot)%l.repeat != 0 })
	if isAligned && samePlaces(l.export(size, source), given) {
		return pin{layout: l}
	}
	l.repeat = 1
	return pin{l, true}
}

// pins returns those of the inputs and of the results, by the leaders of their classes.
func (g *graph) pins() map[*node]pin {
	pins, old := map[*node]pin{}, g.options.Like
	if old == nil {
		return pins
	}
	for i, r := range g.results {
		pins[r.node.leader()] = pinOf(old.Results[i].Layout, r.coding.Size, r.source)
	}
	for i, in := range old.Encrypted() {
		if n := g.nodes[i]; n.leader() == n {
			pins[n] = pinOf(in.Layout, n.size(), view{}.source)
		}
	}
	return pins
}

// pinned puts a node's pin in the place of its candidates. A loose one may come from unfolding any of them.
func (s *search) pinned(n *node, layoutOf func(*node) *layout) []*layout {
	switch p, isPinned := s.pins[n]; {
	case !isPinned || p.layout == nil || n.positions != nil:
		return s.candidates(n, layoutOf)
	case p.isLoose:
		return append([]*layout{p.layout}, s.candidates(n, layoutOf)...)
	default:
		return []*layout{p.layout}
	}
}

// priceForClients returns the time of a map with their keys, as its steps now stand.
func (s *search) priceForClients(l *lowering, op cost.Op, level int) float64 {
	m := s.graph.interleaved(l.shape())
	op.Level = level
	return min(s.graph.options.Stock.Fit(op, cost.MovesOf(m)).Seconds, impossible)
}

// readsAsSent reports whether a map finds its inputs where the clients put them.
func (s *search) readsAsSent(l *lowering) bool {
	for k, t := range l.node.terms {
		p, isPinned := s.pins[t.node]
		switch {
		case !isPinned || t.node.kind != cost.Input:
		case l.isUnfolded:
			return isPartOf(l.unfoldedInput(), s.graph.options.Like.Encrypted()[t.node.place].Layout)
		case p.isLoose && l.from[k] != p.layout:
			return false
		}
	}
	return true
}

// adoptResult returns the clients' coding of result i, if the value stays within what they take for no overflow.
func (g *graph) adoptResult(i int, v *tensor.Value) (runtime.Result, error) {
	old := g.options.Like
	if i >= len(old.Results) || old.Results[i].Fuse != 0 || old.Results[i].Size != v.Shape.Size() {
		return runtime.Result{}, v.Origin.Blame(like.Refuse(errors.New("the server would return other values than they expect")))
	}
	coding := old.Results[i]
	for e := range coding.Size {
		scale, shift := coding.Scale, 0.0
		if len(coding.Scales.Values) > 0 {
			scale, shift = coding.Scales.At(e), coding.Shifts.At(e)
		}
		if lo, hi := v.Range.Lo[e], v.Range.Hi[e]; max(hi-shift, shift-lo) > coding.Limit*math.Abs(scale) {
			return coding, v.Origin.Blame(like.Refuse(fmt.Errorf("its result spans %.3g:%.3g, and they take anything outside %.3g:%.3g for an overflow",
				lo, hi, shift-coding.Limit*scale, shift+coding.Limit*scale)))
		}
	}
	return coding, nil
}

// adoptSpec gives an emitted program the clients' inputs and results, if its own are placed as those are.
func (g *graph) adoptSpec(p *he.Program) error {
	old := g.options.Like
	if len(p.Results) > len(old.Results) {
		return like.Refuse(errors.New("it must flag samples that take a value out of its range, and their responses have no room for that"))
	}
	for i, in := range old.Encrypted() {
		if own := p.Values[i].Layout; !samePlaces(own, in.Layout) && (!isPartOf(own, in.Layout) || !g.onlyMapsRead(g.nodes[i])) {
			return like.Refuse(fmt.Errorf("its first layers need %q arranged in another way", in.Name), "keep the layers that read the inputs as they were")
		}
		p.Values[i].Layout = in.Layout
	}
	for i, result := range old.Results {
		if i == len(p.Results) && result.Fuse != 0 {
			quiet := quietFuse(p.Values[0], result.Layout)
			quiet.Op.(*he.Linear).Map = g.interleaved(quiet.Op.(*he.Linear).Map)
			p.Values, p.Results, p.Spec.Results = append(p.Values, quiet), append(p.Results, quiet), append(p.Spec.Results, result)
		}
		if i == len(p.Results) || !samePlaces(result.Layout, p.Spec.Results[i].Layout) || result.Fuse*p.Spec.Results[i].Scale != p.Spec.Results[i].Fuse*result.Scale {
			return like.Refuse(errors.New("its last layers leave the results arranged in another way"), "keep the layers that write the outputs as they were")
		}
	}
	p.Spec.Inputs, p.Spec.Codes, p.Spec.Results, p.Spec.Outputs = slices.Clone(old.Inputs), slices.Clone(old.Codes), slices.Clone(old.Results), old.Outputs
	return nil
}

// onlyMapsRead reports whether copies in other slots of an input do no harm.
func (g *graph) onlyMapsRead(input *node) bool {
	return !input.isGuard() && !slices.ContainsFunc(g.nodes, func(n *node) bool { return slices.Contains(n.args, input) })
}
