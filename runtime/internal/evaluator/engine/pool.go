package engine

import "sync"

// poly is a polynomial in the transform's domain. It has a place for every prime of the parameters,
// and a limb of N residues in the places of those that it uses.
type poly [][]uint64

// pair is the two polynomials of a ciphertext, which decrypts as pair[0] + pair[1]·s.
type pair [2]poly

// freeList is a pool that the collector does not empty, and that hands out its warmest item first.
type freeList[T any] struct {
	mu    sync.Mutex
	items []T
}

func (f *freeList[T]) get() (item T, ok bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	last := len(f.items) - 1
	if last < 0 {
		return item, false
	}
	item, f.items[last] = f.items[last], item
	f.items = f.items[:last]
	return item, true
}

func (f *freeList[T]) put(item T) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.items = append(f.items, item)
}

// cache holds values that are made on first use.
type cache[K comparable, V any] struct {
	mu     sync.Mutex
	values map[K]V
}

func (c *cache[K, V]) get(key K, build func() V) V {
	c.mu.Lock()
	defer c.mu.Unlock()
	value, ok := c.values[key]
	if !ok {
		if c.values == nil {
			c.values = map[K]V{}
		}
		value = build()
		c.values[key] = value
	}
	return value
}

// newLimb returns N words of any value.
func (p *Params) newLimb() []uint64 {
	if limb, ok := p.limbs.get(); ok {
		return limb
	}
	return make([]uint64, p.n())
}

// newPoly returns a polynomial of any value, with limbs for the given primes.
func (p *Params) newPoly(primes []int) poly {
	x, ok := p.tables.get()
	if !ok {
		x = make(poly, len(p.primes))
	}
	for _, i := range primes {
		x[i] = p.newLimb()
	}
	return x
}

func (p *Params) newPair(primes []int) pair { return pair{p.newPoly(primes), p.newPoly(primes)} }

// newRows returns count limbs that belong to no prime.
func (p *Params) newRows(count int) poly {
	rows := p.newPoly(nil)[:0]
	for range count {
		rows = append(rows, p.newLimb())
	}
	return rows
}

// free takes back polynomials, of which any may be nil.
func (p *Params) free(polys ...poly) {
	for _, x := range polys {
		if x == nil {
			continue
		}
		for _, limb := range x {
			if limb != nil {
				p.limbs.put(limb)
			}
		}
		clear(x)
		p.tables.put(x[:len(p.primes)])
	}
}

// newTiles returns a buffer of at least the given size, to be put back in p.tiles.
func (p *Params) newTiles(words int) []uint64 {
	if buffer, ok := p.tiles.get(); ok && len(buffer) >= words {
		return buffer
	}
	return make([]uint64, words)
}
