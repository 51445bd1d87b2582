package engine

import (
	"math"
	"time"
)

// Transforms calls f, and returns how many transforms of one limb were done under p meanwhile. It
// also measures how long those take alone on one core, in the cache.
func (p *Params) Transforms(f func()) (count int64, alone time.Duration) {
	before := make([]float64, len(p.primes))
	for i := range before {
		before[i] = p.modulus(i).Transforms()
	}
	f()
	total := 0.0
	for i := range before {
		m := p.modulus(i)
		done := m.Transforms() - before[i]
		total, alone = total+done, alone+time.Duration(done*float64(m.TimeTransform()))
	}
	return int64(math.Round(total)), alone
}

// MatrixBytesRead returns the size of all the diagonals that the evaluator's bootstraps have read.
func (e *Evaluator) MatrixBytesRead() int64 { return 8 * e.matrixWords }
