package pack

import (
	"slices"

	"github.com/hecc/hecc/ir/tensor"
)

// A map that steps over several elements of its argument at a time, as a strided convolution does,
// leaves gaps in a layout that follows the argument's. Channels fill those, and then every later map
// has more diagonals. The client can close the gaps beforehand, by sending each phase of the stride
// as a tensor of its own.

// stepsThrough returns how many elements the maps that read an input step over along each of its axes.
func (g *graph) stepsThrough(input *node) tensor.Shape {
	shape := input.value.Shape
	steps, inOrder := slices.Repeat(tensor.Shape{1}, len(shape)), &layout{slot: rowMajor(shape, 0), repeat: 1}
	if !input.followsReaders() {
		return steps
	}
	for _, n := range g.nodes {
		for _, t := range n.terms {
			for axis := 0; t.node == input && axis < len(n.value.Shape); axis++ {
				offsets, moves := drift(n.value.Shape, axis, t, inOrder)
				for own := 0; moves && len(offsets) > 1 && own < len(shape); own++ {
					distance, unit := int(offsets[1]-offsets[0]), shape[own+1:].Size()
					if step := distance / unit; distance%unit == 0 && step < shape[own] {
						steps[own] = max(steps[own], step)
					}
				}
			}
		}
	}
	return steps
}

// byPhase lays a shape out by the remainders of its indices over some steps, and then by their
// quotients, for each number of aligned axes as in rowMajor. It returns nil if all the steps are 1.
func byPhase(shape, steps tensor.Shape) (proposals [][]int32) {
	if steps.Size() == 1 {
		return nil
	}
	quotients := make(tensor.Shape, len(shape))
	for axis, n := range shape {
		quotients[axis] = (n + steps[axis] - 1) / steps[axis]
	}
	order := []int32{0}
	for axis, n := range shape {
		offsets := make([]int32, n)
		for i := range offsets {
			offsets[i] = int32(i%steps[axis]*steps[axis+1:].Size()*quotients.Size() + i/steps[axis]*quotients[axis+1:].Size())
		}
		order = sums(order, offsets)
	}
	for aligned := range shape {
		split, positions := rowMajor(slices.Concat(tensor.Shape{steps.Size()}, quotients), 1+aligned), make([]int32, len(order))
		for e, place := range order {
			positions[e] = split[place]
		}
		proposals = append(proposals, positions)
	}
	return proposals
}
