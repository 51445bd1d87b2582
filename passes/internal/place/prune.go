package place

import (
	"cmp"
	"slices"
)

// prune drops each state that costs no less than another and asks no less of any value.
func prune(states []*state, most int) []*state {
	if len(states) < 2 {
		return states
	}
	slices.SortStableFunc(states, func(a, b *state) int { return cmp.Compare(a.price, b.price) })
	// Only the values on which states differ can tell them apart.
	var disputed []int
	for at, level := range states[0].demand {
		if slices.ContainsFunc(states, func(s *state) bool { return s.demand[at] != level }) {
			disputed = append(disputed, at)
		}
	}
	var kept []*state
	var asked []uint64
	own := make([]uint64, len(disputed)/8+1)
	for _, s := range states {
		clear(own)
		for i, at := range disputed {
			own[i/8] = own[i/8]<<8 | uint64(s.demand[at])
		}
		if !someAskNoMore(asked, own) {
			kept, asked = append(kept, s), append(asked, own...)
		}
	}
	if len(kept) <= most {
		return kept
	}
	// The cheapest states ask the most, and may all be dead ends: keep the whole range of prices.
	thinned := make([]*state, most)
	for i := range thinned {
		thinned[i] = kept[i*(len(kept)-1)/(most-1)]
	}
	return thinned
}

// someAskNoMore compares own with each row of asked, a level to a byte. States differ only where there are bootstraps, and
// then every level is under 128.
func someAskNoMore(asked, own []uint64) bool {
	const tops = 0x8080808080808080
	for ; len(asked) > 0; asked = asked[len(own):] {
		i := 0
		for i < len(own) && ((own[i]|tops)-asked[i])&tops == tops {
			i++
		}
		if i == len(own) {
			return true
		}
	}
	return false
}
