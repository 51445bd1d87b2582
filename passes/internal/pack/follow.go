package pack

import (
	"math"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/sparse"
)

// follower proposes layouts that keep each element of a map's result near the elements that it
// reads, so that the map has few diagonals. It knows no operator: it watches how a row's columns
// move along each axis. An axis along which they move, as an image's do, keeps those strides. The
// others, such as channels, fill the gaps that strides leave.
type follower struct {
	// block and fills split each element's position in two: its place in a block, by the moving
	// axes, and which block it is in.
	block, fill []int32
	// places lists a block's positions, and hints the least offset for each block.
	places, hints []int32
}

func newFollower(shape tensor.Shape, t term, from *layout) *follower {
	f := &follower{block: []int32{0}, fill: []int32{0}, places: []int32{0}, hints: []int32{0}}
	for axis, n := range slices.Backward(shape) {
		offsets, moves := drift(shape, axis, t, from)
		inner, places, hints := len(f.block), len(f.places), len(f.hints)
		for i := 1; i < n; i++ {
			for e := range inner {
				if moves {
					f.block, f.fill = append(f.block, f.block[e]+int32(i*places)), append(f.fill, f.fill[e])
				} else {
					f.block, f.fill = append(f.block, f.block[e]), append(f.fill, f.fill[e]+int32(i*hints))
				}
			}
		}
		if moves {
			f.places = sums(offsets, f.places)
		} else {
			f.hints = sums(offsets, f.hints)
		}
	}
	return f
}

func sums(outer, inner []int32) []int32 {
	all := make([]int32, 0, len(outer)*len(inner))
	for _, a := range outer {
		for _, b := range inner {
			all = append(all, a+b)
		}
	}
	return all
}

// drift returns the offset of each index of an axis, and whether those all differ.
func drift(shape tensor.Shape, axis int, t term, from *layout) (offsets []int32, moves bool) {
	// Padding clips the rows at the borders, so look along a line through the middle.
	middle := 0
	for a, n := range shape {
		middle *= n
		if a != axis {
			middle += n / 2
		}
	}
	offsets = make([]int32, shape[axis])
	lengths, steps := map[int]bool{}, map[int32]int{}
	for i := range offsets {
		row := middle + i*shape[axis+1:].Size()
		lengths[sparse.RowLength(t.matrix, row)], offsets[i] = true, math.MaxInt32
		for _, columns := range sparse.Reach(t.matrix, row) {
			for _, column := range columns {
				offsets[i] = min(offsets[i], from.slot[t.source(int(column))]/int32(from.repeat))
			}
		}
		if i > 0 && max(offsets[i], offsets[i-1]) < math.MaxInt32 && offsets[i] != offsets[i-1] {
			steps[offsets[i]-offsets[i-1]]++
		}
	}
	if len(lengths) > 1 || lengths[0] {
		var commonest int32
		for step, count := range steps {
			if count > steps[commonest] || count == steps[commonest] && step > commonest {
				commonest = step
			}
		}
		for i := range offsets {
			offsets[i] = int32(i) * commonest
		}
	}
	least := slices.Min(offsets)
	for i := range offsets {
		offsets[i] -= least
	}
	return offsets, len(slices.Compact(slices.Sorted(slices.Values(offsets)))) == len(offsets)
}

// positions puts each block at the first offset where it fits, or returns nil if that would pass
// limit. If aligned, no block crosses a multiple of the power of two that holds one.
func (f *follower) positions(aligned bool, limit int) []int32 {
	extent := int(slices.Max(f.places)) + 1
	if extent > limit || len(slices.Compact(slices.Sorted(slices.Values(f.places)))) < len(f.places) {
		return nil
	}
	frame := powerOfTwo(extent)
	taken := make([]bool, limit)
	offsets, resume := make([]int32, len(f.hints)), map[int32]int{}
	for b, hint := range f.hints {
		offset := max(int(hint), resume[hint])
		for ; ; offset++ {
			if offset+extent > limit {
				return nil
			}
			if (!aligned || offset%frame+extent <= frame) && !slices.ContainsFunc(f.places, func(p int32) bool { return taken[offset+int(p)] }) {
				break
			}
		}
		for _, p := range f.places {
			taken[offset+int(p)] = true
		}
		offsets[b], resume[hint] = int32(offset), offset+1
	}
	positions := make([]int32, len(f.block))
	for e := range positions {
		positions[e] = f.places[f.block[e]] + offsets[f.fill[e]]
	}
	return positions
}

// strides returns the distances between neighbours along each axis of a layout.
func (l *layout) strides(shape tensor.Shape) []int {
	var strides []int
	for axis, n := range shape {
		if n > 1 {
			strides = append(strides, int(l.slot[shape[axis+1:].Size()]-l.slot[0]))
		}
	}
	return strides
}
