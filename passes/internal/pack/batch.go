package pack

import "github.com/hecc/hecc/runtime"

// MaxBatch is the number of slots in the largest ring.
const MaxBatch = 1 << (maxLogN - 1)

// batch is what a Spec says of the batch: 0 for one sample at a time.
func (g *graph) batch() int {
	if g.options.Batch > 1 {
		return g.options.Batch
	}
	return 0
}

func (g *graph) lanes() int { return (&runtime.Spec{Batch: g.batch()}).Lanes() }

// slotsOfSample returns each sample's share of a ring's slots, which is 0 if the ring is too small.
func (g *graph) slotsOfSample(logN int) int { return 1 << (logN - 1) / g.lanes() }

// interleaved makes a map of one sample serve the batch.
func (g *graph) interleaved(m *runtime.LinearMap) *runtime.LinearMap {
	if g.batch() > 0 {
		m.Lanes = g.lanes()
	}
	return m
}
