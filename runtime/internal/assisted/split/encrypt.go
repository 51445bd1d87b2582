package split

import (
	"github.com/hecc/hecc/runtime/internal/assisted/tiling"
	"github.com/hecc/hecc/runtime/internal/evaluator/kernel"
)

// encryptor is the half of a session that sends. It holds one polynomial at a time.
type encryptor struct {
	*scheme
	out             *sender
	key             []uint64
	uniform, errors *sampler
	expected        tally
	message         []int64
	plain, spare    []uint64
	// sources is the table of this pass and phase.
	sources     []int32
	pass, phase int
}

func (s *scheme) newEncryptor(out *sender, key []uint64, errors *sampler) *encryptor {
	return &encryptor{
		scheme: s, out: out, key: key, uniform: newSampler(s.n), errors: errors, expected: newTally(s.n),
		message: make([]int64, s.n), plain: make([]uint64, s.n), spare: make([]uint64, s.n), sources: make([]int32, s.n),
	}
}

// send writes the message of a step. A ciphertext is (a, m + a·key), where the header's seed gives a.
func (e *encryptor) send(head header, t *tiling.Tiling, p *probe, c *scaling, x []float64) error {
	e.out.header(head)
	e.uniform.reseed(head.seed())
	e.pass = -1
	length := t.WeightLength()
	for pass := range t.Passes {
		for block := 0; block < t.Groups*t.InBlocks && e.out.err == nil; block++ {
			e.gather(t, c, x, pass, block/t.InBlocks, block%t.InBlocks)
			e.errors.addErrors(e.plain, e.message, e.Q)
			e.NTT(e.plain, e.plain, kernel.Whole)

			repeat(e.spare, p.folded[block*length:][:length])
			e.expected.addProduct(e.Modulus, e.expected.pass, e.spare, e.plain)

			e.uniform.uniform(e.spare, e.Q, e.width)
			e.expected.addProduct(e.Modulus, e.plain, e.spare, e.key)
			e.out.polynomial(e.plain)
		}
		e.expected.endPass(e.Modulus, p.passes[pass])
	}
	return e.out.flush()
}

// gather sets the message to one block of channels.
func (e *encryptor) gather(t *tiling.Tiling, c *scaling, x []float64, pass, group, block int) {
	clear(e.message)
	span, first := t.Span(), block*t.Packing.Inputs
	for i := range min(t.Packing.Inputs, t.Channels()-first) {
		phase, channel := (first+i)/t.Inputs, group*t.Inputs+(first+i)%t.Inputs
		if pass != e.pass || phase != e.phase {
			e.pass, e.phase = pass, phase
			t.Sources(e.sources, pass, phase)
		}
		plane, scale, dst := x[channel*t.InPlane:], c.inputs[channel], e.message[i*span:][:span]
		for at, source := range e.sources[:span] {
			if source != tiling.Absent {
				dst[at] = c.integer(plane[source] * scale * c.up)
			}
		}
	}
}

// repeat spreads a short transform over a whole one.
func repeat(dst, src []uint64) {
	if len(src) == len(dst) {
		copy(dst, src)
		return
	}
	times := len(dst) / len(src)
	for i, x := range src {
		run := dst[i*times:][:times]
		for j := range run {
			run[j] = x
		}
	}
}

func (e *encryptor) wipe() {
	e.errors.wipe()
	clear(e.message)
	for _, secret := range [][]uint64{e.key, e.plain, e.spare, e.expected.pass, e.expected.total} {
		clear(secret)
	}
}
