package codegen

import (
	"math/rand/v2"
	"slices"
)

// This is a model of where a Go program's memory goes in an enclave. It follows Gramine 1.9's
// libos/src/bookkeep/libos_vma.c and libos/src/sys/libos_mmap.c, and Go 1.26's runtime/malloc.go and runtime/mheap.go.

const (
	kib, mib = int64(1) << 10, int64(1) << 20
	arena    = 64 * mib
	chunk    = 4 * mib
	goPage   = 8 * kib
)

func roundUp(n, unit int64) int64 { return (n + unit - 1) / unit * unit }

type stretch struct{ from, to int64 }

// gaps is the free stretches of some space, in order.
type gaps []stretch

func (g *gaps) give(from, to int64) {
	if from == to {
		return
	}
	i, _ := slices.BinarySearchFunc(*g, from, func(s stretch, from int64) int { return int(s.from - from) })
	j := i
	if i > 0 && (*g)[i-1].to == from {
		i--
		from = (*g)[i].from
	}
	if j < len(*g) && (*g)[j].from == to {
		to = (*g)[j].to
		j++
	}
	*g = slices.Replace(*g, i, j, stretch{from, to})
}

func (g *gaps) take(i int, from, size int64) int64 {
	whole := (*g)[i]
	*g = slices.Delete(*g, i, i+1)
	g.give(whole.from, from)
	g.give(from+size, whole.to)
	return from
}

// highest is Gramine's choice, and lowest Go's. Both return 0 if nothing fits.
func (g *gaps) highest(size, under int64) int64 {
	for i, s := range slices.Backward(*g) {
		if from := min(s.to, under) - size; from >= s.from {
			return g.take(i, from, size)
		}
	}
	return 0
}

func (g *gaps) lowest(size int64) int64 {
	for i, s := range *g {
		if s.to-s.from >= size {
			return g.take(i, s.from, size)
		}
	}
	return 0
}

type arenaHint struct {
	address int64
	down    bool
}

type addressSpace struct {
	random          *rand.Rand
	unmapped, pages gaps
	size, randomTop int64
	// hints is a stack. Those that Go starts with lie outside any enclave.
	hints   []arenaHint
	current stretch
}

func newAddressSpace(sizeMiB, threads int64, random *rand.Rand) *addressSpace {
	const executable, libraryOS, thread = 32 * mib, 32 * mib, 400 * kib
	s := &addressSpace{random: random, size: sizeMiB * mib}
	top := s.size - libraryOS - threads*thread
	s.unmapped.give(executable, top)
	s.randomTop = top - roundUp(random.Int64N(top/6*5), 4*kib)
	// The five levels of Go's page summaries, its scavenger's index, and its index of arenas.
	for _, size := range []int64{128 * kib, mib, 8 * mib, 64 * mib, 512 * mib, 512 * mib, 32 * mib} {
		if s.mmap(0, size) == 0 {
			panic("Go cannot start")
		}
	}
	return s
}

func (s *addressSpace) mmap(hint, size int64) int64 {
	tops := []int64{hint + size, s.randomTop, s.size}
	if hint <= 0 || hint+size > s.size {
		tops = tops[1:]
	}
	for _, top := range tops {
		if at := s.unmapped.highest(size, top); at != 0 {
			return at
		}
	}
	return 0
}

// reserve is mheap.sysAlloc.
func (s *addressSpace) reserve(size int64) int64 {
	for ; len(s.hints) > 0; s.hints = s.hints[:len(s.hints)-1] {
		hint := &s.hints[len(s.hints)-1]
		want, next := hint.address, hint.address+size
		if hint.down {
			want, next = hint.address-size, hint.address-size
		}
		if at := s.mmap(want, size); at != 0 && at == want {
			hint.address = next
			return at
		} else if at != 0 {
			s.unmapped.give(at, at+size)
		}
	}
	at := s.mmap(0, size+arena)
	if at == 0 {
		return 0
	}
	aligned := roundUp(at, arena)
	s.unmapped.give(at, aligned)
	s.unmapped.give(aligned+size, at+size+arena)
	s.hints = append(s.hints, arenaHint{aligned, true}, arenaHint{aligned + size, false})
	return aligned
}

// grow is mheap.grow.
func (s *addressSpace) grow(size int64) bool {
	if s.current.to-s.current.from < size {
		reserved := roundUp(size, arena)
		at := s.reserve(reserved)
		// Each arena has records outside the heap.
		if at == 0 || s.mmap(0, reserved/arena*256*kib) == 0 {
			return false
		}
		switch {
		case s.current.to == 0:
			s.current.from = at + s.random.Int64N(arena/chunk)*chunk
		case at != s.current.to:
			s.pages.give(s.current.from, s.current.to)
			s.current.from = at
		}
		s.current.to = at + reserved
	}
	s.pages.give(s.current.from, s.current.from+size)
	s.current.from += size
	return true
}

// allocate places an object in the heap, or reports that Go would run out of memory.
func (s *addressSpace) allocate(size int64) (object stretch, ok bool) {
	size = roundUp(size, goPage)
	at := s.pages.lowest(size)
	if at == 0 && s.grow(roundUp(size, chunk)) {
		at = s.pages.lowest(size)
	}
	return stretch{at, at + size}, at != 0
}

// fill allocates objects of one size up to a total, and returns how much of it found room.
func (s *addressSpace) fill(total, each int64) (placed int64) {
	for placed < total {
		size := min(each, total-placed)
		if _, ok := s.allocate(size); !ok {
			break
		}
		placed += size
	}
	return placed
}

// serve does as a server within some memory: it keeps its weights, and fills and empties places for key sets and for the buffers
// of evaluations. The shares and sizes are random. Go's limit is soft, so it collects only after the memory is overdrawn.
func (s *addressSpace) serve(memory int64) bool {
	type place struct {
		// Idle buffers serve again unless the collector has taken them, so they are never garbage beside new ones.
		reused  bool
		sizes   []int64
		objects []stretch
	}
	cut := func(total, largest int64) (sizes []int64) {
		for ; total > 0; total -= sizes[len(sizes)-1] {
			sizes = append(sizes, min(total, largest/2+s.random.Int64N(largest/2)))
		}
		return sizes
	}
	weights := s.random.Int64N(memory / 2)
	keys := s.random.Int64N(memory - weights)
	clients, evaluations := 1+s.random.Int64N(8), 1+s.random.Int64N(4)
	evaluation := (memory - weights - keys) / evaluations
	batch, keyBuffer := s.random.Int64N(evaluation/2), s.random.Int64N(evaluation/2)
	places := slices.Concat(
		slices.Repeat([]place{{sizes: cut(keys/clients, 8*mib+s.random.Int64N(128*mib))}}, int(clients)),
		slices.Repeat([]place{{reused: true, sizes: append([]int64{batch, keyBuffer}, cut(evaluation-batch-keyBuffer, 8*mib)...)}}, int(evaluations)))
	if s.fill(weights, 8*mib+s.random.Int64N(128*mib)) != weights {
		return false
	}
	var garbage []stretch
	used := weights
	collect := func() {
		for _, dead := range garbage {
			s.pages.give(dead.from, dead.to)
			used -= dead.to - dead.from
		}
		garbage = nil
	}
	for range 60 {
		p := &places[s.random.IntN(len(places))]
		garbage, p.objects = append(garbage, p.objects...), nil
		if p.reused {
			collect()
		}
		for _, size := range p.sizes {
			object, ok := s.allocate(size)
			if !ok {
				return false
			}
			p.objects = append(p.objects, object)
			if used += object.to - object.from; used > memory {
				collect()
			}
		}
	}
	return true
}
