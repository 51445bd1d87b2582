package kernel

import "slices"

// Each target reads all the rows, which from many primes of a large ring do not stay in the cache.
// Count then makes every target's sum at once, a tile at a time, and leaves Extend only the transform.
const (
	blockedPrimes = 6
	blockedParts  = 8
	maxBlockTile  = 256
)

// blockedWords is the least size of the rows that is worth the extra ones. Tests lower it.
var blockedWords = 3 << 20 / 8

// planBlocks gives each target that is not a source a row for its sum, after v and a row of scratch.
func (e *Extension) planBlocks() {
	n, terms := len(e.from[0].forward.w), len(e.from)
	tile := maxBlockTile
	for tile > 0 && (len(e.pieces)+1)*(tile+Block) > n/blockedParts {
		tile /= 2
	}
	if terms < blockedPrimes || (terms+1)*n < blockedWords || !e.from[0].set.fits(tile) {
		return
	}
	e.tile, e.rows, e.sumRow = tile, terms+2, make([]int, len(e.to))
	for j, m := range e.to {
		if !slices.Contains(e.from, m) {
			e.sumRow[j] = e.rows
			e.rows++
		}
	}
}

func (e *Extension) sumBlocks(rows [][]uint64, part int) {
	terms, span := len(e.from), len(rows[0])/blockedParts
	views := make([][]uint64, terms+len(e.pieces)+2)
	integers, floats := views[:terms+1], views[terms+1:]
	for t := range floats {
		// The margin keeps them out of each other's cache sets.
		floats[t] = rows[terms+1][part*span+t*(e.tile+Block):][:e.tile]
	}
	for at := part * span; at < (part+1)*span; at += e.tile {
		for t := range integers {
			integers[t] = rows[t][at:][:e.tile]
		}
		e.count(integers, floats)
		for j, row := range e.sumRow {
			if row > 0 {
				e.sum(rows[row][at:][:e.tile], integers, floats, j)
			}
		}
	}
}
