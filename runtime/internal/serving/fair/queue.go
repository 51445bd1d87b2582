// Package fair shares what a server has little of between its clients, so that none can keep it from the others. A client is
// any name that is costly to make up. It uses only the standard library.
package fair

import (
	"cmp"
	"maps"
	"slices"
)

// Queue lets clients take turns: a newcomer waits for at most one item of each other. It is not safe for concurrent use.
type Queue[T comparable] struct {
	// entries is in the order of rounds. A client has one item in each.
	entries []entry[T]
	round   uint64
	// next holds the first round that each client may have, if that is still to come.
	next map[string]uint64
}

type entry[T comparable] struct {
	client string
	item   T
	round  uint64
}

// Len returns the number of items.
func (q *Queue[T]) Len() int { return len(q.entries) }

// Push adds an item behind the client's others.
func (q *Queue[T]) Push(client string, item T) {
	if q.next == nil {
		q.next = map[string]uint64{}
	}
	round := max(q.round, q.next[client])
	q.next[client] = round + 1
	place, _ := slices.BinarySearchFunc(q.entries, round+1, func(e entry[T], round uint64) int { return cmp.Compare(e.round, round) })
	q.entries = slices.Insert(q.entries, place, entry[T]{client, item, round})
}

// Pop takes the next item from a queue that has one.
func (q *Queue[T]) Pop() T {
	first := q.entries[0]
	q.entries[0] = entry[T]{}
	q.entries = q.entries[1:]
	q.advance(first.round)
	// Whoever was served last goes behind a newcomer, even if nobody waits now.
	q.next[first.client] = max(q.next[first.client], first.round+1)
	return first.item
}

// Remove takes an item out, and reports whether it was there. Its client's later items move up, so it loses no turn.
func (q *Queue[T]) Remove(item T) bool {
	gap := slices.IndexFunc(q.entries, func(e entry[T]) bool { return e.item == item })
	if gap < 0 {
		return false
	}
	client := q.entries[gap].client
	for later := gap + 1; later < len(q.entries); later++ {
		if q.entries[later].client == client {
			q.entries[gap].item, gap = q.entries[later].item, later
		}
	}
	q.next[client] = q.entries[gap].round
	q.entries = slices.Delete(q.entries, gap, gap+1)
	q.advance(q.round)
	return true
}

// advance forgets the clients whose rounds are past, which is all of them once nobody waits.
func (q *Queue[T]) advance(round uint64) {
	if len(q.entries) == 0 {
		clear(q.next)
	} else if round > q.round {
		maps.DeleteFunc(q.next, func(_ string, next uint64) bool { return next <= round })
	}
	q.round = round
}

// Admits reports whether a client that holds some of a number of places may take one of those that are free. The last quarter
// is kept for clients that hold few.
func Admits(held, free, total int) bool { return free > min(held, total/4) }

// WithReserve returns the total number of places of which Admits lets a lone client have so many.
func WithReserve(count int) int { return count + count/3 }
