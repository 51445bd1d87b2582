package lineage

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hecc/hecc/runtime/coding"
)

func TestAUnionListsEachNumberOnceAndInOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		var runs []coding.Run
		for range random.IntN(6) {
			runs = append(runs, coding.Run{First: float64(random.IntN(20) - 10), Count: random.IntN(8)}, coding.Run{First: float64(random.IntN(80)-40) / 4, Count: 1})
		}
		want := Members(nil, &coding.Key{Classes: runs})
		slices.Sort(want)
		if got := Members(nil, &coding.Key{Classes: union(runs)}); !slices.Equal(got, slices.Compact(want)) {
			t.Fatalf("%v gives %v", runs, got)
		}
	}
}
