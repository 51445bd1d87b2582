package keys

import (
	"slices"

	"github.com/hecc/hecc/runtime"
)

// mostHops bounds a detour, and so what it adds to the time and the noise of one rotation.
const mostHops = 8

// chart finds the fewest rotations by some steps that add up to another, for slots that repeat with a width. It searches breadth
// first, and only as far as it is asked.
type chart struct {
	steps        []int
	width, slots int
	// ways holds a shortest one to each distance that has been reached, and frontier the furthest of those.
	ways     map[int][]int
	frontier []int
}

func newChart(steps []int, width, slots int) *chart {
	return &chart{steps: steps, width: width, slots: slots, ways: map[int][]int{0: nil}, frontier: []int{0}}
}

func (c *chart) way(distance int) (hops []int, found bool) {
	distance &= c.width - 1
	for {
		if hops, found = c.ways[distance]; found || len(c.frontier) == 0 || len(c.ways[c.frontier[0]]) == mostHops {
			return hops, found
		}
		var next []int
		for _, from := range c.frontier {
			for _, step := range c.steps {
				to := (from + step) & (c.width - 1)
				if _, known := c.ways[to]; !known {
					c.ways[to], next = append(slices.Clip(c.ways[from]), step), append(next, to)
				}
			}
		}
		c.frontier = next
	}
}

// detours returns one for each of a map's rotations that has no key of its own.
func (c *chart) detours(babies, others []int) (detours []runtime.Detour, found bool) {
	for _, step := range slices.Concat(babies, others) {
		if _, found := c.way(step); !found {
			return nil, false
		}
	}
	ways := c.sharedWays(babies)
	for _, step := range others {
		if _, known := ways[step&(c.width-1)]; !known {
			ways[step&(c.width-1)], _ = c.way(step)
		}
	}
	for _, step := range slices.Concat(babies, others) {
		step &= c.slots - 1
		if step != 0 && !slices.Contains(c.steps, step) && !slices.ContainsFunc(detours, func(d runtime.Detour) bool { return d.Step == step }) {
			detours = append(detours, runtime.Detour{Step: step, Hops: ways[step&(c.width-1)]})
		}
	}
	return detours, true
}

// sharedWays gives each baby step the last stop that most others could have too. A stop costs a whole rotation, and a last hop
// from it only a part of one.
func (c *chart) sharedWays(babies []int) map[int][]int {
	ways, popularity := map[int][]int{}, map[int]int{}
	lastStops := func(baby int, yield func(stop, hop int)) {
		length := len(c.ways[baby&(c.width-1)])
		for _, hop := range c.steps {
			stop := (baby - hop) & (c.width - 1)
			if way, known := c.ways[stop]; known && len(way) == length-1 {
				yield(stop, hop)
			}
		}
	}
	for _, baby := range babies {
		lastStops(baby, func(stop, _ int) { popularity[stop]++ })
	}
	for _, baby := range babies {
		most := 0
		lastStops(baby, func(stop, hop int) {
			if popularity[stop] > most {
				most, ways[baby&(c.width-1)] = popularity[stop], append(slices.Clip(c.ways[stop]), hop)
			}
		})
	}
	return ways
}
