package pack

import (
	"cmp"
	"slices"

	"github.com/hecc/hecc/passes/internal/cost"
)

// A product of two tensors that each repeat along an axis of the other, as in attention, has many
// more elements than either. Its best layout is a stack of copies of one operand's own: slots repeat
// with their period, so those copies take no rotation, and a sum across them takes only the
// rotations that add up a map's blocks. The other operand takes one diagonal for each copy.

// repeats returns, for a node that only repeats the elements of another, the element behind each of
// its own. It returns nil for any other node.
func (n *node) repeats() []int32 {
	if len(n.terms) != 1 || n.terms[0].index == nil || !hasOneEntryInEachRow(n.terms[0].matrix) {
		return nil
	}
	sources := make([]int32, n.size())
	for e, column := range n.terms[0].matrix.Column {
		sources[e] = n.terms[0].index[column]
	}
	if len(slices.Compact(slices.Sorted(slices.Values(sources)))) == len(sources) {
		return nil
	}
	return sources
}

// repeated is the slot that each element of a node is copied from, modulo a frame: the least power
// of two in which those slots stay distinct.
type repeated struct {
	slots []int32
	frame int32
}

func newRepeated(sources []int32, from *layout) repeated {
	r := repeated{slots: make([]int32, len(sources))}
	for e, source := range sources {
		r.slots[e] = from.slot[source] / int32(from.repeat)
	}
	distinct := slices.Compact(slices.Sorted(slices.Values(r.slots)))
	for r.frame = int32(powerOfTwo(len(distinct))); ; r.frame *= 2 {
		taken := map[int32]bool{}
		for _, slot := range distinct {
			taken[slot%r.frame] = true
		}
		if len(taken) == len(distinct) {
			break
		}
	}
	for e := range r.slots {
		r.slots[e] %= r.frame
	}
	return r
}

// stack puts each copy of an element in a frame of its own, in the order of a key.
func (r repeated) stack(key func(e int) int32) []int32 {
	order := make([]int, len(r.slots))
	for e := range order {
		order[e] = e
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(key(a), key(b)) })
	positions, copies := make([]int32, len(order)), make([]int32, r.frame)
	for _, e := range order {
		positions[e] = copies[r.slots[e]]*r.frame + r.slots[e]
		copies[r.slots[e]]++
	}
	return positions
}

// stackedPositions proposes layouts for a class with members that repeat the nodes before it.
func stackedPositions(leader *node, members []*node, layoutOf func(*node) *layout) (proposals [][]int32) {
	var operands []repeated
	for _, n := range members {
		if sources := n.repeats(); sources != nil && n.terms[0].node.place < leader.place && len(operands) < 2 {
			operands = append(operands, newRepeated(sources, layoutOf(n.terms[0].node)))
		}
	}
	for i, own := range operands {
		proposals = append(proposals, own.stack(func(int) int32 { return 0 }))
		if len(operands) == 2 {
			// Here each frame holds one rotation of the other operand, so that a product of many
			// ciphertexts does not need every diagonal in each.
			other := operands[1-i]
			proposals = append(proposals, own.stack(func(e int) int32 { return (other.slots[e] - own.slots[e]) & (min(own.frame, other.frame) - 1) }))
		}
	}
	return proposals
}

// foldedPositions proposes layouts for a map that sums such a product: each element stays near its
// terms' place in their frame.
func foldedPositions(n *node, t term, from *layout, limit int) (proposals [][]int32) {
	if t.node.kind != cost.Product || !slices.ContainsFunc(t.node.args, func(arg *node) bool { return arg.repeats() != nil }) {
		return nil
	}
	for frame := powerOfTwo(n.size()) / 2; frame > 0 && frame < from.period*from.count && frame <= 4*n.size(); frame *= 2 {
		folded := &layout{slot: make([]int32, len(from.slot)), repeat: 1}
		for e, slot := range from.slot {
			folded.slot[e] = slot / int32(from.repeat) % int32(frame)
		}
		proposals = append(proposals, newFollower(n.value.Shape, t, folded).positions(true, limit))
	}
	return proposals
}
