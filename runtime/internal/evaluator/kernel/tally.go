package kernel

import (
	"math"
	"math/bits"
	"sync/atomic"
	"time"
)

// tally counts the butterflies of a prime's transforms, twice each.
type tally struct {
	_           [64]byte // keeps it out of the cache lines that all cores read
	butterflies atomic.Int64
	_           [56]byte
}

func (t *tally) add(n int) { t.butterflies.Add(int64(n * bits.TrailingZeros(uint(n)))) }

// Transforms returns how many transforms, of either direction, have been done modulo the prime. A short
// one counts as its share of a whole one.
func (m *Modulus) Transforms() float64 {
	n := len(m.forward.w)
	return float64(m.tally.butterflies.Load()) / float64(n*bits.TrailingZeros(uint(n)))
}

// TimeTransform returns the least time that a whole transform takes in either direction, in the cache.
func (m *Modulus) TimeTransform() time.Duration {
	const runs = 20
	x, least := make([]uint64, len(m.forward.w)), time.Duration(math.MaxInt64)
	for range runs {
		start := time.Now()
		m.NTT(x, x, Whole)
		middle := time.Now()
		m.InverseNTT(x, x, 1)
		least = min(least, middle.Sub(start), time.Since(middle))
	}
	return least
}
