package trees

import (
	"slices"

	"github.com/hecc/hecc/ir/tensor"
)

// follow returns a tensor with 1 for each leaf that is reached, and the place of each leaf in it.
func (b builder) follow(holds *tensor.Value) (reached *tensor.Value, places []int32) {
	at := func(cell int) int { return b.cells[cell].slot * b.lanes }
	if b.routes != nil {
		moved := newMap((slices.Max(b.routes)+2)*b.lanes, holds)
		for cell, slot := range b.routes {
			moved.set(slot*b.lanes, 0, at(cell), 1)
		}
		holds, at = b.apply(moved), func(cell int) int { return b.routes[cell] * b.lanes }
	}
	for leaf := range b.paths {
		if places = append(places, int32(leaf)); b.routes != nil {
			places[leaf] = int32(b.leaves[leaf] * b.lanes)
		}
	}
	wrong := newMap(int(places[len(places)-1])+1, holds)
	for leaf, p := range b.paths {
		wrong.bias[places[leaf]] = float64(p.base)
		for _, t := range p.terms {
			wrong.set(int(places[leaf]), 0, at(t.cell), float64(t.sign))
		}
	}
	centred := b.value(wrong.affine(2/float64(b.depth), -1), len(wrong.bias), -1, holds)
	return b.value(zeroTest(b.depth), len(wrong.bias), 0, centred), places
}
