package split

import (
	"context"

	"github.com/hecc/hecc/runtime/internal/assisted/tiling"
	"github.com/hecc/hecc/runtime/internal/common/wire"
	"github.com/hecc/hecc/runtime/internal/evaluator/kernel"
)

// probe is a connection's secret for Freivalds' check of one product. A random sum of the decrypted
// result polynomials must equal the same sum of the weights, times the polynomials that were
// encrypted. The enclave knows those with their errors, so the two agree exactly modulo the prime.
type probe struct {
	// blocks weighs each block of outputs in the sum, and passes each pass.
	blocks, passes []uint64
	// folded is that sum of the transformed weights, as [group][block of inputs][coefficient].
	folded []uint64
}

func probeWords(t *tiling.Tiling) int {
	return t.Groups*(t.OutBlocks+t.InBlocks*t.WeightLength()) + t.Passes
}

// foldWords returns the size of the sums that making a probe takes.
func foldWords(t *tiling.Tiling) int { return t.Packing.Outputs * paddedRow(t) }

// newProbes streams the matrices through once. The probes are of use only if the error is nil.
func (e *Enclave) newProbes(ctx context.Context, random *sampler) ([]probe, error) {
	sum, err := e.sumSoFar.Clone()
	if err != nil {
		return nil, err
	}
	most := 0
	for _, t := range e.products {
		most = max(most, foldWords(t))
	}
	file := wire.NewReaderAt(hashedFile{e.weights, sum}, wire.SplitWeights, e.offset)
	probes, sums := make([]probe, len(e.products)), make([]uint64, most)
	for i, t := range e.products {
		if probes[i], err = e.newProbe(ctx, file, t, random, sums[:foldWords(t)]); err != nil {
			return nil, err
		}
	}
	return probes, e.finishWeights(file, sum)
}

// newProbe takes sums as zeros, and leaves them so.
func (e *Enclave) newProbe(ctx context.Context, file *wire.Reader, t *tiling.Tiling, random *sampler, sums []uint64) (probe, error) {
	length, rowLength := t.WeightLength(), paddedRow(t)
	p := probe{make([]uint64, t.Groups*t.OutBlocks), make([]uint64, t.Passes), make([]uint64, t.Groups*t.InBlocks*length)}
	random.below(p.blocks, e.Q)
	random.below(p.passes, e.Q)
	places, pitch := t.WeightPlaces()
	var terms terms
	err := e.readMatrix(ctx, file, t, func(block, r int, row []uint64) {
		terms.addMultiple(e.Modulus, sums[r*rowLength:][:rowLength], row, p.blocks[block])
		if block%t.OutBlocks < t.OutBlocks-1 || r < blockSize(t, block)-1 {
			return
		}
		group := p.folded[block/t.OutBlocks*t.InBlocks*length:]
		for r := range t.Packing.Outputs {
			scatter(group[r*pitch:], places, sums[r*rowLength:])
		}
		for i := range t.InBlocks {
			polynomial := group[i*length:][:length]
			e.NTT(polynomial, polynomial, kernel.Whole)
		}
		clear(sums)
	})
	return p, err
}

func (p *probe) wipe() {
	clear(p.blocks)
	clear(p.passes)
	clear(p.folded)
}

// terms holds the argument lists of the kernels, which would otherwise be allocated for each call.
type terms struct {
	x, y    [2][]uint64
	weights [2]uint64
}

// addMultiple adds weight·x to dst.
func (t *terms) addMultiple(m *kernel.Modulus, dst, x []uint64, weight uint64) {
	t.x, t.weights = [2][]uint64{dst, x}, [2]uint64{1, weight}
	m.Combine(dst, 0, t.x[:], t.weights[:], m.Bits())
}

// addProduct adds x·y to dst, and overwrites x.
func (t *terms) addProduct(m *kernel.Modulus, dst, x, y []uint64) {
	t.x[0], t.y[0] = x, y
	m.Products(x, t.x[:1], t.y[:1])
	m.Add(dst, dst, x)
}

// tally is one side of the check of a step.
type tally struct {
	terms
	pass, total []uint64
}

func newTally(n int) tally { return tally{pass: make([]uint64, n), total: make([]uint64, n)} }

func (t *tally) endPass(m *kernel.Modulus, weight uint64) {
	t.addMultiple(m, t.total, t.pass, weight)
	clear(t.pass)
}

// settle returns 1 if two tallies differ, and empties them.
func settle(a, b *tally) uint64 {
	var difference uint64
	for i, x := range a.total {
		difference |= x ^ b.total[i]
	}
	clear(a.total)
	clear(b.total)
	return nonzero(difference)
}
