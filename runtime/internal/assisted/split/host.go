package split

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math/bits"

	"github.com/hecc/hecc/runtime/assisted"
	"github.com/hecc/hecc/runtime/internal/assisted/tiling"
	"github.com/hecc/hecc/runtime/internal/common/parallel"
	"github.com/hecc/hecc/runtime/internal/common/wire"
	"github.com/hecc/hecc/runtime/internal/evaluator/kernel"
)

// Host multiplies an enclave's ciphertexts by the weights. It is safe for concurrent use.
type Host struct {
	*scheme
	threads int
	// weights holds, for each product and block of outputs, a transformed row for each block of inputs.
	weights [][]kernel.Matrix
}

// NewHost reads and transforms the weights. It works on so many threads, or on all cores for 0.
func NewHost(ctx context.Context, plan *assisted.Plan, weights io.Reader, threads int) (*Host, error) {
	s, err := newScheme(plan)
	if err != nil {
		return nil, err
	}
	sum := sha256.New()
	file, err := wire.NewReader(io.TeeReader(weights, sum), wire.SplitWeights)
	if err != nil {
		return nil, err
	}
	file.BeginRecord()
	if err := file.SkipRecord(); err != nil {
		return nil, err
	}
	h, team := &Host{scheme: s, threads: threads}, parallel.NewTeam(threads)
	for _, t := range s.products {
		if err := h.load(ctx, file, t, team); err != nil {
			return nil, err
		}
	}
	if err := s.finishWeights(file, sum); err != nil {
		return nil, err
	}
	return h, nil
}

func (h *Host) load(ctx context.Context, file *wire.Reader, t *tiling.Tiling, team *parallel.Team) error {
	length := t.WeightLength()
	places, pitch := t.WeightPlaces()
	polynomials := make([]uint64, t.InBlocks*length)
	matrices, each := make([]kernel.Matrix, t.Groups*t.OutBlocks), kernel.MatrixWords(h.Q, t.InBlocks, length)
	words := make([]uint64, len(matrices)*each)
	h.weights = append(h.weights, matrices)
	return h.readMatrix(ctx, file, t, func(block, r int, row []uint64) {
		scatter(polynomials[r*pitch:], places, row)
		if r < blockSize(t, block)-1 {
			return
		}
		matrices[block] = h.NewMatrix(words[block*each:][:each], t.InBlocks, bits.Len(uint(h.n/length))-1)
		team.For(t.InBlocks, func(_, i int) {
			p := polynomials[i*length:][:length]
			h.NTT(p, p, kernel.Whole)
			matrices[block].SetRow(i, p)
			clear(p)
		})
	})
}

func scatter(dst []uint64, places []int, row []uint64) {
	for c, place := range places {
		dst[place] = row[c]
	}
}

// The host multiplies strips of stripWidth columns, so that one strip of every input stays in the cache
// while up to outputsAtOnce blocks of outputs use it. Those then leave while the next are made.
const (
	stripWidth    = widest
	outputsAtOnce = 32
	// A spare cache line after each block's two halves spreads the blocks over the cache's sets.
	stripPitch = 2*stripWidth + kernel.Block
)

// ConnectionBytes returns the memory that each call of Serve takes.
func (h *Host) ConnectionBytes() int64 { return h.hostConnectionBytes() }

func (s *scheme) hostConnectionBytes() int64 {
	return 8*int64(s.n)*int64(2*outputsAtOnce+4) + 8*int64(s.stripWords()) + 2*linkBuffer
}

func (s *scheme) stripWords() int {
	most := 0
	for _, t := range s.products {
		most = max(most, t.InBlocks)
	}
	return s.n / stripWidth * most * stripPitch
}

// hosting is one connection of a host.
type hosting struct {
	*Host
	in      *receiver
	out     *sender
	uniform *sampler
	team    *parallel.Team
	// strips holds the inputs as [strip][block][half][column], and results is [block][half][column].
	strips, results, polynomial []uint64
	blocks                      [][]uint64
}

// Serve answers one connection until the enclave hangs up or the context ends, and closes it.
func (h *Host) Serve(ctx context.Context, enclave io.ReadWriteCloser) error {
	defer context.AfterFunc(ctx, func() { _ = enclave.Close() })()
	defer func() { _ = enclave.Close() }()
	c := &hosting{Host: h, in: h.newReceiver(enclave), out: h.newSender(enclave)}
	// The greeting goes back in any case, so that the enclave can name the fault too.
	if err := errors.Join(h.awaitGreeting(c.in, "the enclave"), h.greet(c.out)); err != nil {
		return err
	}
	c.uniform, c.team = newSampler(h.n), parallel.NewImpatientTeam(h.threads)
	c.strips, c.results, c.polynomial = make([]uint64, h.stripWords()), make([]uint64, 2*h.n*outputsAtOnce), make([]uint64, h.n)
	for number := uint64(0); ; number++ {
		head := c.in.header()
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(c.in.err, io.EOF):
			return nil
		case c.in.err != nil:
			return c.in.err
		case head.number() != number || len(h.steps) == 0:
			return fmt.Errorf("the enclave sent step %d in the place of step %d", head.number(), number)
		}
		if err := c.step(head, h.plan.Ops[h.steps[number%uint64(len(h.steps))]].Index); err != nil {
			return fmt.Errorf("step %d: %w", number, err)
		}
	}
}

func (c *hosting) step(head header, product int) error {
	t := c.products[product]
	c.uniform.reseed(head.seed())
	c.out.header(head)
	c.blocks = c.blocks[:0]
	for i := range t.InBlocks {
		c.blocks = append(c.blocks, c.strips[i*stripPitch:])
	}
	for part := range t.Passes * t.Groups {
		for i := range t.InBlocks {
			c.uniform.uniform(c.polynomial, c.Q, c.width)
			c.store(c.blocks[i], t)
			c.in.polynomial(c.polynomial)
			c.store(c.blocks[i][stripWidth:], t)
		}
		switch {
		case c.in.err != nil:
			return c.in.err
		case c.in.malformed != 0:
			return errors.New("the enclave sent a malformed ciphertext")
		}
		matrices := c.weights[product][part%t.Groups*t.OutBlocks:][:t.OutBlocks]
		for first := 0; first < len(matrices) && c.out.err == nil; first += outputsAtOnce {
			c.multiply(matrices[first:min(first+outputsAtOnce, len(matrices))])
		}
	}
	return c.out.flush()
}

// store cuts the latest polynomial into strips.
func (c *hosting) store(dst []uint64, t *tiling.Tiling) {
	for strip := range c.n / stripWidth {
		copy(dst[strip*t.InBlocks*stripPitch:], c.polynomial[strip*stripWidth:][:stripWidth])
	}
}

// multiply sends the sum over all input blocks for each of some blocks of outputs.
func (c *hosting) multiply(matrices []kernel.Matrix) {
	c.team.For(c.n/stripWidth, func(_, strip int) {
		column := strip * stripWidth
		for j := range matrices {
			result := c.results[2*j*c.n+column:]
			halves := [2][]uint64{result[:stripWidth], result[c.n:][:stripWidth]}
			matrices[j].MulRows(halves[:], c.blocks, strip*len(c.blocks)*stripPitch, stripWidth, column)
		}
	})
	for half := range 2 * len(matrices) {
		c.out.polynomial(c.results[half*c.n:][:c.n])
	}
}
