package oblivious

import (
	"cmp"
	"slices"
)

// buffer is a stretch of the arena that is in use from one step to another, both included.
type buffer struct{ size, first, last, at int }

// planArena gives each step its places, and returns the arena's size. The steps from firstOutput on
// stay to the end.
func planArena(steps []step, firstOutput int) int {
	// owner[i] is the step that made the memory of step i, and lastUse the last that reads it.
	owner, lastUse := make([]int, len(steps)), make([]int, len(steps))
	for i := range steps {
		s := &steps[i]
		owner[i], lastUse[i] = i, i
		if s.alias {
			owner[i] = owner[s.args[0]]
		}
		for _, arg := range s.args {
			lastUse[owner[arg]] = i
		}
		if i >= firstOutput {
			lastUse[i] = len(steps)
		}
	}

	var buffers []*buffer
	results, scratches := make([]*buffer, len(steps)), make([]*buffer, len(steps))
	for i, s := range steps {
		if s.scratch > 0 {
			scratches[i] = &buffer{size: s.scratch, first: i, last: i}
			buffers = append(buffers, scratches[i])
		}
		dying := slices.IndexFunc(s.args, func(arg int) bool {
			return results[arg] != nil && results[arg].last == i && steps[arg].size == s.size
		})
		switch {
		case s.data != nil || s.size == 0:
		case s.alias:
			results[i] = results[owner[i]]
		case s.inPlace && dying >= 0:
			results[i] = results[s.args[dying]]
			results[i].last = lastUse[i]
		default:
			results[i] = &buffer{size: s.size, first: i, last: lastUse[i]}
			buffers = append(buffers, results[i])
		}
	}

	total := place(buffers)
	for i := range steps {
		if results[i] != nil {
			steps[i].at = results[i].at
		}
		if scratches[i] != nil {
			steps[i].scratchAt = scratches[i].at
		}
	}
	return total
}

// cacheLine is the number of floats to whose multiples buffers are aligned.
const cacheLine = 8

// place puts each buffer, the largest first, in the lowest gap that is free for all its life.
func place(buffers []*buffer) (total int) {
	slices.SortStableFunc(buffers, func(a, b *buffer) int { return cmp.Compare(b.size, a.size) })
	var placed []*buffer // in order of offset
	for _, b := range buffers {
		for _, other := range placed {
			if other.at >= b.at+b.size {
				break
			}
			if other.first <= b.last && b.first <= other.last {
				b.at = max(b.at, (other.at+other.size+cacheLine-1)/cacheLine*cacheLine)
			}
		}
		i, _ := slices.BinarySearchFunc(placed, b.at+1, func(other *buffer, at int) int { return cmp.Compare(other.at, at) })
		placed = slices.Insert(placed, i, b)
		total = max(total, b.at+b.size)
	}
	return total
}
