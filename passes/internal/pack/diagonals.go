package pack

import (
	"encoding/binary"
	"maps"
	"math/bits"
	"slices"

	"github.com/hecc/hecc/passes/internal/sparse"
	"github.com/hecc/hecc/runtime"
)

// worthNaming is the least number of entries in a block for which looking it up beats walking it.
const worthNaming = 32

// census finds the diagonals on which the entries of a map lie. It goes block by block, and skips a block that is a
// shifted copy of one that it has seen, so a convolution takes about as long as its weights and its pixels, not their product.
type census struct {
	*lowering
	// seen holds, for each ciphertext that is written, a set of distances for each one that it reads.
	seen  []map[int][]uint64
	count int
	// most is the count beyond which the census gives up, as it does once pace has seen an interrupt.
	most        int
	pace        *sparse.Pace
	interrupted bool
	// words is the set of the pair that was last used.
	pair  [2]int
	words []uint64
	// shapes numbers the lists of slots that differ by more than a shift within their ciphertexts.
	shapes map[string]int32
	text   []byte
}

// findDiagonals gives up, and reports that, once it has found more than most or is interrupted.
func (l *lowering) findDiagonals(most int) bool {
	c := &census{lowering: l, seen: make([]map[int][]uint64, l.to.count), most: most, pace: sparse.NewPace(l.ctx), shapes: map[string]int32{}}
	for k := range l.node.terms {
		if c.addTerm(k); c.givesUp(0) {
			return false
		}
	}
	l.diagonals, l.distances = make([]runtime.Diagonal, 0, c.count), make([]int, 0, c.count)
	for out, inputs := range c.seen {
		for _, in := range slices.Sorted(maps.Keys(inputs)) {
			for w, word := range inputs[in] {
				for ; word != 0; word &= word - 1 {
					l.diagonals = append(l.diagonals, runtime.Diagonal{Out: out, In: in})
					l.distances = append(l.distances, 64*w+bits.TrailingZeros64(word))
				}
			}
		}
	}
	return true
}

// givesUp is told how many entries are about to be read.
func (c *census) givesUp(entries int) bool {
	c.interrupted = c.interrupted || c.pace.Spend(entries) != nil
	return c.interrupted || c.count > c.most
}

func (c *census) addTerm(k int) {
	m, slots, mask := c.node.terms[k].matrix, c.columnSlots(k), int32(c.moduli[c.first[k]]-1)
	// A stencil's columns come in fixed lists, each known by its first.
	shapeOfColumns, walked := map[int32]int32{}, map[[3]int32]bool{}
	for rows := range sparse.Blocks(m) {
		shapeOfRows := int32(-1)
		for _, columns := range sparse.Reach(m, int(rows[0])) {
			if c.givesUp(1) {
				return
			}
			if len(rows) > 1 && len(rows)*len(columns) >= worthNaming {
				if shapeOfRows < 0 {
					shapeOfRows = c.shape(c.to, c.to.slot, rows, c.from[k].repeat)
				}
				shape, known := shapeOfColumns[columns[0]]
				if !known {
					shape = c.shape(c.from[k], slots, columns, 1)
					shapeOfColumns[columns[0]] = shape
				}
				block := [3]int32{shapeOfRows, shape, (slots[columns[0]] - c.to.slot[rows[0]]) & mask}
				if walked[block] {
					continue
				}
				walked[block] = true
			}
			c.walk(k, slots, rows, columns)
		}
	}
}

// shape tells apart lists of items whose slots differ by more than a shift that is a multiple of step.
func (c *census) shape(l *layout, slots, items []int32, step int) int32 {
	c.text = c.text[:0]
	origin := slots[items[0]] &^ int32(step-1)
	for _, item := range items {
		ciphertext, _ := l.locate(int(slots[item]))
		c.text = binary.LittleEndian.AppendUint64(c.text, uint64(ciphertext)<<32|uint64(uint32(slots[item]-origin)))
	}
	number, known := c.shapes[string(c.text)]
	if !known {
		number = int32(len(c.shapes))
		c.shapes[string(c.text)] = number
	}
	return number
}

func (c *census) walk(k int, slots, rows, columns []int32) {
	from, mask := c.from[k], c.moduli[c.first[k]]-1
	shift := bits.TrailingZeros(uint(from.period))
	for _, row := range rows {
		first := int(c.to.slot[row])
		out, _ := c.to.locate(first)
		// Reading the repeat that matches the slot leaves only multiples of the repeat.
		for origin := first &^ (from.repeat - 1); origin < first+c.to.repeat; origin += from.repeat {
			if c.givesUp(len(columns)) {
				return
			}
			for _, column := range columns {
				read := int(slots[column])
				if pair := [2]int{out, c.first[k] + read>>shift}; pair != c.pair || c.words == nil {
					c.turnTo(pair, mask)
				}
				words, distance := c.words, (read-origin)&mask
				if word := &words[distance>>6]; *word>>(distance&63)&1 == 0 {
					*word |= 1 << (distance & 63)
					c.count++
				}
			}
		}
	}
}

func (c *census) turnTo(pair [2]int, mask int) {
	out, in := pair[0], pair[1]
	if c.seen[out] == nil {
		c.seen[out] = map[int][]uint64{}
	}
	if c.pair, c.words = pair, c.seen[out][in]; c.words == nil {
		c.words = make([]uint64, mask/64+1)
		c.seen[out][in] = c.words
	}
}
