package compact

import "math/bits"

const (
	// The differences of so many entries lead to the earlier places that may repeat.
	context = 4
	// mostTries bounds how many of those are compared, the latest first.
	mostTries = 24
	// A shorter repetition takes about as many bytes as its entries.
	leastLength = 6
	// scramble is 2^64 over the golden ratio.
	scramble = 0x9e3779b97f4a7c15
)

// finder looks for repetitions, greedily. It remembers only the places that no repetition covered: those
// are where one stride gave way to another, and so where the next longer stride begins.
type finder[T int | int32 | int64] struct {
	table []T
	idle  T
	// latest has, for each hash, one more than a place in visits, or 0.
	latest []int32
	visits []visit
	// busy is the last entry that is not idle, among the first seen.
	busy T
	seen int
}

type visit struct{ at, earlier int32 }

func newFinder[T int | int32 | int64](table []T) *finder[T] {
	return &finder[T]{table: table, idle: commonest(table), latest: make([]int32, 1<<bits.Len(uint(len(table)/4)))}
}

// commonest judges by a sample, whose places fall in step with no stride.
func commonest[T comparable](table []T) (best T) {
	const samples = 1024
	counts := map[T]int{}
	for i := range uint64(min(samples, len(table))) {
		at, _ := bits.Mul64(i*scramble, uint64(len(table)))
		if counts[table[at]]++; counts[table[at]] > counts[best] {
			best = table[at]
		}
	}
	return best
}

// next returns the first repetition from a place on and where it begins, or else the table's end.
func (f *finder[T]) next(from int) (at int, best repetition[T]) {
	for at = from; at+leastLength <= len(f.table); at++ {
		latest := &f.latest[f.hash(at)]
		for v, tries := *latest, 0; v > 0 && tries < mostTries; v, tries = f.visits[v-1].earlier, tries+1 {
			best = f.longer(best, at, int(f.visits[v-1].at))
		}
		f.visits = append(f.visits, visit{int32(at), *latest})
		if *latest = int32(len(f.visits)); best.length >= leastLength {
			return at, best
		}
		best.length = 0
	}
	return len(f.table), best
}

func (f *finder[T]) hash(at int) uint64 {
	for i := at - 1; i >= f.seen; i-- {
		if f.table[i] != f.idle {
			f.busy = f.table[i]
			break
		}
	}
	f.seen = at
	hash, busy := uint64(0), f.busy
	for _, x := range f.table[at:][:context] {
		difference := uint64(scramble)
		if x != f.idle {
			difference, busy = uint64(x-busy), x
		}
		hash = (bits.RotateLeft64(hash, 29) + difference) * scramble
	}
	place, _ := bits.Mul64(hash, uint64(len(f.latest)))
	return place
}

// longer returns the repetition of an earlier place, if that is longer than the best so far.
func (f *finder[T]) longer(best repetition[T], at, earlier int) repetition[T] {
	rest, source := f.table[at:], f.table[earlier:]
	found := repetition[T]{distance: at - earlier}
	for found.length < len(rest) && source[found.length] == f.idle && rest[found.length] == f.idle {
		found.length++
	}
	if found.length < len(rest) {
		found.shift = rest[found.length] - source[found.length]
	}
	repeats := func(i int) bool { return i < len(rest) && rest[i] == shifted(source[i], found.shift, f.idle) }
	if !repeats(best.length) {
		return best
	}
	for repeats(found.length) {
		found.length++
	}
	if found.length > best.length {
		return found
	}
	return best
}
