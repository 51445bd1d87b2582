package stencil

import (
	"cmp"
	"iter"
	"slices"
	"sync"
)

// index lists the rows and the columns in the order of their keys, without those that have none.
type index struct {
	rows, columns []int32
	// The columns with key k are columns[first[k]:first[k+1]].
	first []int32
	// entries is counted when it is first asked for.
	entries func() int
}

func (m *Matrix) index() *index {
	if known := m.indexed.Load(); known != nil {
		return known
	}
	x := &index{entries: sync.OnceValue(m.countEntries)}
	x.columns, x.first = countingSort(m.Columns.Keys)
	if keys := m.Rows.Keys; len(keys) > 0 && slices.Max(keys) < 4*int64(len(keys)) {
		x.rows, _ = countingSort(keys)
	} else {
		for row, key := range keys {
			if key != None {
				x.rows = append(x.rows, int32(row))
			}
		}
		slices.SortFunc(x.rows, func(a, b int32) int { return cmp.Or(cmp.Compare(keys[a], keys[b]), int(a-b)) })
	}
	m.indexed.Store(x)
	return x
}

func countingSort(keys []int64) (order, first []int32) {
	greatest := int64(None)
	for _, key := range keys {
		greatest = max(greatest, key)
	}
	// Each count starts two places late, and is one place late once the items are dealt out.
	first = make([]int32, greatest+3)
	for _, key := range keys {
		if key != None {
			first[key+2]++
		}
	}
	for k := 1; k < len(first); k++ {
		first[k] += first[k-1]
	}
	order = make([]int32, first[len(first)-1])
	for i, key := range keys {
		if key != None {
			order[first[key+1]] = int32(i)
			first[key+1]++
		}
	}
	return order, first[:len(first)-1]
}

// Reach yields each tap by which a row reads, and the columns that it reads by it. Those all have one key.
func (m *Matrix) Reach(row int) iter.Seq2[int, []int32] {
	return func(yield func(int, []int32) bool) {
		key := m.Rows.Keys[row]
		if key == None {
			return
		}
		x, taps, tap := m.index(), m.Taps.Keys, 0
		if len(taps) > 0 && key+taps[0] < 0 {
			tap, _ = slices.BinarySearch(taps, -key)
		}
		for ; tap < len(taps) && uint64(key+taps[tap]) < uint64(len(x.first)-1); tap++ {
			at := key + taps[tap]
			if columns := x.columns[x.first[at]:x.first[at+1]]; len(columns) > 0 && !yield(tap, columns) {
				return
			}
		}
	}
}

// Blocks yields the rows that have each key. All the rows of a block read the same columns.
func (m *Matrix) Blocks() iter.Seq[[]int32] { return m.blocks(m.index().rows) }

func (m *Matrix) blocks(rows []int32) iter.Seq[[]int32] {
	return func(yield func([]int32) bool) {
		for len(rows) > 0 {
			end := 1
			for end < len(rows) && m.Rows.Keys[rows[end]] == m.Rows.Keys[rows[0]] {
				end++
			}
			if !yield(rows[:end]) {
				return
			}
			rows = rows[end:]
		}
	}
}

// Entries returns the number of entries.
func (m *Matrix) Entries() int { return m.index().entries() }

func (m *Matrix) countEntries() (entries int) {
	for rows := range m.Blocks() {
		for _, columns := range m.Reach(int(rows[0])) {
			entries += len(rows) * len(columns)
		}
	}
	return entries
}
