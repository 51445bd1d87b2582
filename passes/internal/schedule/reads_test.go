package schedule

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func sizeOf(key, level int) int64 { return int64(8 * (1 + key%3) * (1 + level)) }

// replay follows a ring's reads as the server does, and fails if a request could not be served.
func replay(t *testing.T, r *ring, groups [][]use) {
	t.Helper()
	place := func(i int) extent {
		read := r.reads[i]
		return extent{i, read.At, read.At + sizeOf(read.Key, read.Level)}
	}
	left := map[int]int{} // the uses to come of each read that has started
	started := 0
	for g, group := range groups {
	reading:
		for ; started < len(r.reads); started++ {
			if place(started).end > r.size {
				t.Fatalf("read %d ends past the buffer", started)
			}
			for i := range left {
				if place(i).overlaps(place(started)) {
					break reading
				}
			}
			left[started] = r.reads[started].Uses
		}
		for _, u := range group {
			first := -1
			for i := range left {
				if r.reads[i].Key == u.key && (first < 0 || i < first) {
					first = i
				}
			}
			if first < 0 || r.reads[first].Level < u.level || left[first] < u.requests {
				t.Fatalf("group %d finds no read for %+v", g, u)
			}
			if left[first] -= u.requests; left[first] == 0 {
				delete(left, first)
			}
		}
	}
	if started < len(r.reads) || len(left) > 0 {
		t.Fatalf("%d reads never start, and %d have uses left", len(r.reads)-started, len(left))
	}
}

func TestEveryRequestFindsItsKey(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 1))
		groups, least := make([][]use, 40), int64(0)
		for g := range groups {
			var bytes int64
			for _, key := range random.Perm(10)[:random.IntN(2)*random.IntN(6)+random.IntN(2)] {
				level := random.IntN(3)
				groups[g] = append(groups[g], use{key, level, 1 + random.IntN(3), sizeOf(key, level)})
				bytes += sizeOf(key, level)
			}
			least = max(least, bytes)
		}
		r := &ring{size: least + 8*int64(random.IntN(2)*random.IntN(40))}
		for _, group := range groups {
			r.serve(group)
		}
		replay(t, r, groups)
	}
}

func TestAKeyThatIsStillThereIsNotReadAgain(t *testing.T) {
	r := &ring{size: 16}
	for _, key := range []int{0, 0, 3, 0, 6, 3, 0} {
		r.serve([]use{{key: key, requests: 1, bytes: 8}})
	}
	var got []int
	for _, read := range r.reads {
		got = append(got, read.Key, read.Uses)
	}
	if want := []int{0, 3, 3, 2, 6, 1, 0, 1}; !slices.Equal(got, want) {
		t.Errorf("the keys and their uses are %v, want %v", got, want)
	}
}
