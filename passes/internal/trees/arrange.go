package trees

import (
	"cmp"

	"github.com/hecc/hecc/runtime/coding"
)

const (
	// typicalSlots is those of the ring that the depth of trees asks for.
	typicalSlots = 1 << 14
	// Up to so many leaves, one map from the sorted cells has few enough diagonals.
	mostUnrouted = 512
)

// run is the slots that hold one feature's table.
type run struct{ first, end int }

// plan says where the cells lie.
type plan struct {
	// plane counts the slots of all the cells, each of which has lanes for so many digits. A small forest so fills a
	// ciphertext, and a large one has a ciphertext for each digit.
	plane, lanes int
	runs         []run
	// leaves holds the slot of each leaf. routes is nil, or holds the slot near its leaves that each cell moves to.
	leaves, routes []int
}

func (f *forest) arrange(batch int) {
	for _, feature := range f.features {
		first := f.plane
		for _, c := range feature.cells {
			f.cells[c].slot = f.plane
			f.plane++
		}
		if len(feature.cells) > 0 {
			f.plane += radix - 1
		}
		f.runs = append(f.runs, run{first, f.plane})
	}
	// One slot stays empty. Packing would otherwise take the spreading for a free view, and merge it into the look-ups,
	// whose diagonals that multiplies by the number of features.
	f.plane++
	f.lanes = 1
	for f.lanes < f.width/4 && 2*f.lanes*max(f.plane, len(f.features)*radix)*batch <= typicalSlots {
		f.lanes *= 2
	}
	if len(f.paths) > mostUnrouted {
		f.route()
	}
}

// adoptLanes follows the codes of existing clients, whose forest may have been larger or smaller.
func (f *forest) adoptLanes(existing []*coding.Recipe) {
	for _, recipe := range existing {
		for _, part := range recipe.Parts {
			if lanes := part.Stride; lanes > 0 && f.width/4%lanes == 0 && cmp.Or(part.Width, 32) == f.width {
				f.lanes = lanes
				return
			}
		}
	}
}
