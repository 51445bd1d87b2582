package pack

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/stat/combin"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/cost"
	"github.com/hecc/hecc/passes/internal/sparse"
)

// A product of two tensors that each repeat along an axis of the other, as in attention, has many
// more elements than either. Its best layout is a stack of copies of one operand's own: slots repeat
// with their period, so those copies take no rotation, and a sum across them takes only the
// rotations that add up a map's blocks. The other operand takes one diagonal for each copy.

// repeats reports whether the node only picks elements of another, and some more than once.
func (n *node) repeats() bool {
	if len(n.terms) != 1 || n.terms[0].index == nil || !sparse.Picks(n.terms[0].matrix) {
		return false
	}
	t := n.terms[0]
	seen := make([]bool, t.node.size())
	for _, column := range t.matrix.Column {
		if seen[t.index[column]] {
			return true
		}
		seen[t.index[column]] = true
	}
	return false
}

// repeated is the slot that each element of a node is copied from, modulo a frame: the least power
// of two in which those slots stay distinct.
type repeated struct {
	slots []int32
	frame int32
}

func newRepeated(t term, from *layout) repeated {
	r := repeated{slots: make([]int32, t.matrix.Rows())}
	for e, column := range t.matrix.Column {
		r.slots[e] = from.slot[t.index[column]] / int32(from.repeat)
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

// repeatedLayouts are those of the first two nodes that a class repeats.
type repeatedLayouts struct {
	leader *node
	from   [2]*layout
}

// stackedPositions proposes layouts for a class with members that repeat the nodes before it.
func (s *search) stackedPositions(leader *node, layoutOf func(*node) *layout) [][]int32 {
	key := repeatedLayouts{leader: leader}
	var members []*node
	for _, n := range s.classes[leader].members {
		if n.repeats() && n.terms[0].node.place < leader.place && len(members) < len(key.from) {
			key.from[len(members)] = layoutOf(n.terms[0].node)
			members = append(members, n)
		}
	}
	if _, known := s.stacks[key]; !known {
		operands := make([]repeated, len(members))
		for i, n := range members {
			operands[i] = newRepeated(n.terms[0], key.from[i])
		}
		s.stacks[key] = stacks(leader.value.Shape, operands)
	}
	return s.stacks[key]
}

func stacks(shape tensor.Shape, operands []repeated) (proposals [][]int32) {
	for i, own := range operands {
		proposals = append(proposals, own.stack(func(int) int32 { return 0 }))
		if len(operands) == 2 {
			// Here each frame holds one rotation of the other operand, so that a product of many
			// ciphertexts does not need every diagonal in each.
			other := operands[1-i]
			proposals = append(proposals, own.stack(func(e int) int32 { return (other.slots[e] - own.slots[e]) & (min(own.frame, other.frame) - 1) }))
		}
	}
	if len(operands) == 2 {
		proposals = append(proposals, bestOrders(shape, operands)...)
	}
	return proposals
}

// bestOrders serves operands whose layouts have no strides in common. It lays the product out with its
// axes in every order, and returns the few for which the operands lie at the fewest distances.
func bestOrders(shape tensor.Shape, operands []repeated) [][]int32 {
	const kept, mostAxes = 3, 4
	shape = slices.DeleteFunc(slices.Clone(shape), func(n int) bool { return n == 1 })
	if len(shape) < 2 || len(shape) > mostAxes {
		return nil
	}
	type order struct {
		positions []int32
		distances int
	}
	var orders []order
	for _, axes := range combin.Permutations(len(shape), len(shape)) {
		o := order{positions: ordered(shape, axes)}
		for _, operand := range operands {
			seen := make([]bool, operand.frame)
			for e, slot := range operand.slots {
				if distance := (slot - o.positions[e]) & (operand.frame - 1); !seen[distance] {
					seen[distance] = true
					o.distances++
				}
			}
		}
		orders = append(orders, o)
		slices.SortStableFunc(orders, func(a, b order) int { return cmp.Compare(a.distances, b.distances) })
		orders = orders[:min(len(orders), kept)]
	}
	var proposals [][]int32
	for _, o := range orders {
		proposals = append(proposals, o.positions)
	}
	return proposals
}

// ordered lays out a shape with its axes in an order, outermost first. The outermost starts each of
// its blocks at a multiple of a power of two, so that a sum along it is a sum of blocks.
func ordered(shape tensor.Shape, axes []int) []int32 {
	strides, stride := make([]int, len(shape)), 1
	for i, axis := range slices.Backward(axes) {
		if i == 0 {
			stride = powerOfTwo(stride)
		}
		strides[axis], stride = stride, stride*shape[axis]
	}
	positions := []int32{0}
	for axis, n := range shape {
		offsets := make([]int32, n)
		for i := range offsets {
			offsets[i] = int32(i * strides[axis])
		}
		positions = sums(positions, offsets)
	}
	return positions
}

// foldedPositions proposes layouts for a map that sums such a product: each element stays near its
// terms' place in their frame.
func foldedPositions(n *node, t term, from *layout, limit int) (proposals [][]int32) {
	if t.node.kind != cost.Product || !slices.ContainsFunc(t.node.args, (*node).repeats) {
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
