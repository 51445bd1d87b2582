package trees

import (
	"cmp"
	"math/bits"
	"slices"
)

// Cells are sorted by feature, and a path wants its own together. Seen as rows of slots, a move within a column takes
// one diagonal for each row, and the paths' map then takes a few for each column and for each leaf of one tree.
// So each cell gets, among the slots of its feature, one whose column is free in the row where its leaves are.

const (
	// Rows are filled to fullShare, which leaves the search room.
	fullShare = 29.0 / 32
	// mostLag is how far the cells and the leaves may drift apart.
	mostLag = 32
)

// router holds the search.
type router struct {
	*forest
	width int
	// wanted is the row that each cell should go to, and taken marks the slots that cells go to.
	wanted []int
	taken  map[int]bool
}

func (f *forest) route() {
	r := router{forest: f, width: 1 << (bits.Len(uint(f.plane)) / 2), wanted: make([]int, len(f.cells)), taken: map[int]bool{}}
	f.routes = make([]int, len(f.cells))
	r.walk()
	// A feature with few cells has few columns to choose from, and so chooses first.
	for _, feature := range slices.SortedStableFunc(slices.Values(f.features), func(a, b *feature) int { return cmp.Compare(len(a.cells), len(b.cells)) }) {
		r.assign(feature.cells)
	}
}

// walk lays cells and leaves side by side, as the paths meet them.
func (r router) walk() {
	met, cells, leaves := 0, 0, 0
	for _, p := range r.paths {
		for _, t := range p.terms {
			for ; met <= t.cell; met, cells = met+1, cells+1 {
				cells = max(cells, leaves-mostLag)
				r.wanted[met] = int(float64(cells)/fullShare) / r.width
			}
		}
		leaves = max(leaves, cells-mostLag)
		r.leaves, leaves = append(r.leaves, int(float64(leaves)/fullShare)), leaves+1
	}
}

func (r router) isFree(row, column int) bool { return row >= 0 && !r.taken[row*r.width+column] }

func (r router) put(cell, row, slot int) {
	r.cells[cell].slot, r.routes[cell] = slot, row*r.width+slot%r.width
	r.taken[r.routes[cell]] = true
}

// assign shares out the slots of one feature.
func (r router) assign(cells []int) {
	left := make([][]int, r.width)
	for _, c := range cells {
		slot := r.cells[c].slot
		left[slot%r.width] = append(left[slot%r.width], slot)
	}
	take := func(column int) (slot int) {
		slot, left[column] = left[column][0], left[column][1:]
		return slot
	}
	for i, c := range cells {
		row, best, fullest := r.wanted[c], -1, 0
		for column := range left {
			if len(left[column]) > len(left[fullest]) {
				fullest = column
			}
			if len(left[column]) > 0 && r.isFree(row, column) && (best < 0 || len(left[column]) > len(left[best])) {
				best = column
			}
		}
		if best >= 0 {
			r.put(c, row, take(best))
		} else if slot := take(fullest); !r.swap(c, slot, cells[:i]) {
			r.put(c, r.nearestFree(row, fullest), slot)
		}
	}
}

// swap gives a cell the slot of an earlier one that can take the given slot instead.
func (r router) swap(c, slot int, earlier []int) bool {
	for _, other := range earlier {
		row, theirs := r.routes[other]/r.width, r.cells[other].slot
		if r.isFree(row, slot%r.width) && r.isFree(r.wanted[c], theirs%r.width) {
			delete(r.taken, r.routes[other])
			r.put(other, row, slot)
			r.put(c, r.wanted[c], theirs)
			return true
		}
	}
	return false
}

func (r router) nearestFree(row, column int) int {
	for distance := 1; ; distance++ {
		for _, other := range []int{row - distance, row + distance} {
			if r.isFree(other, column) {
				return other
			}
		}
	}
}
