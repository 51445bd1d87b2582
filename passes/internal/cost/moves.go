package cost

import (
	"cmp"
	"maps"
	"slices"

	"github.com/hecc/hecc/runtime"
)

// Moves lists the rotations of a linear map, in the slots of the ring. A baby step may be negative.
type Moves struct {
	// Width is the period of all that it rotates.
	Width int
	// Babies holds the ciphertexts that take each baby step, and Giants how often each giant step is taken.
	Babies map[int][]int
	Giants map[int]int
	// Each of the results sums the blocks of a window.
	results, block, window int
}

// MovesOf reads no diagonal's values.
func MovesOf(m *runtime.LinearMap) Moves {
	lanes := max(m.Lanes, 1)
	moves := Moves{
		Width: m.Width * lanes, Babies: map[int][]int{}, Giants: map[int]int{},
		block: cmp.Or(m.Block, m.Period) * lanes, window: cmp.Or(m.Window, m.Width) * lanes,
	}
	giants := make([][]int, m.Count)
	for _, d := range m.Diagonals {
		if d.Baby != 0 {
			moves.Babies[d.Baby*lanes] = append(moves.Babies[d.Baby*lanes], d.In)
		}
		giants[d.Out] = append(giants[d.Out], d.Giant*lanes)
	}
	for step, ins := range moves.Babies {
		slices.Sort(ins)
		moves.Babies[step] = slices.Compact(ins)
	}
	for _, steps := range giants {
		// By Horner's rule a sum moves from each giant step to the next.
		slices.Sort(steps)
		last := 0
		for _, step := range steps {
			if step != last {
				moves.Giants[step-last]++
			}
			last = step
		}
		moves.results += min(len(steps), 1)
	}
	return moves
}

// Others returns how often each rotation but the baby steps is made, if blocks are summed so many at a time.
func (m Moves) Others(radix int) map[int]int {
	others := maps.Clone(m.Giants)
	radix = max(radix, 2)
	for block := m.block; block < m.window && m.results > 0; block *= radix {
		for step := block; step < min(block*radix, m.window); step += block {
			others[step] += m.results
		}
	}
	return others
}

// Along returns the outline of the map if it takes some detours.
func (m Moves) Along(s Steps, detours []runtime.Detour) Steps {
	s.Stops, s.LongestWay, s.Hops = 0, 0, 0
	hops := map[int][]int{}
	for _, d := range detours {
		hops[d.Step&(m.Width-1)] = d.Hops
	}
	for step, count := range m.Others(s.Radix) {
		s.Hops += count * max(len(hops[step&(m.Width-1)])-1, 0)
	}
	// A stop is a ciphertext and a hop from an earlier stop.
	stops := map[[2]int]int{}
	for step, ins := range m.Babies {
		way := hops[step&(m.Width-1)]
		way = way[:max(len(way)-1, 0)]
		s.LongestWay = max(s.LongestWay, len(way))
		for _, at := range ins {
			for _, hop := range way {
				stop := [2]int{at, hop}
				if stops[stop] == 0 {
					stops[stop] = -1 - len(stops)
				}
				at = stops[stop]
			}
		}
	}
	s.Stops = len(stops)
	return s
}
