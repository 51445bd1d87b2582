package split

import "github.com/hecc/hecc/runtime/internal/assisted/tiling"

// decryptor is the half of a session that receives. It holds one ciphertext at a time.
type decryptor struct {
	*scheme
	in *receiver
	// key is the negative of the encryptor's.
	key         []uint64
	found       tally
	mask, plain []uint64
	targets     []int32
}

func (s *scheme) newDecryptor(in *receiver, key []uint64) *decryptor {
	return &decryptor{scheme: s, in: in, key: key, found: newTally(s.n), mask: make([]uint64, s.n), plain: make([]uint64, s.n), targets: make([]int32, s.n)}
}

// receive reads the reply to a step, and returns 1 if it is plainly not that. The plan alone decides
// what is read and done, whatever the host sends.
func (d *decryptor) receive(head header, t *tiling.Tiling, p *probe, c *scaling, dst []float64) (uint64, error) {
	var difference byte
	for i, b := range d.in.header() {
		difference |= b ^ head[i]
	}
	for pass := range t.Passes {
		t.Targets(d.targets, pass)
		for block := 0; block < t.Groups*t.OutBlocks && d.in.err == nil; block++ {
			d.in.polynomial(d.mask)
			d.in.polynomial(d.plain)
			d.found.addProduct(d.Modulus, d.plain, d.mask, d.key)
			d.found.addMultiple(d.Modulus, d.found.pass, d.plain, p.blocks[block])
			d.InverseNTT(d.plain, d.plain, 1)
			d.spread(t, c, dst, block)
		}
		d.found.endPass(d.Modulus, p.passes[pass])
	}
	return nonzero(uint64(difference)) | d.in.malformed, d.in.err
}

// spread puts the results in one block of outputs in their places.
func (d *decryptor) spread(t *tiling.Tiling, c *scaling, dst []float64, block int) {
	q, targets := d.Q, d.targets[:t.ResultSpan()]
	first := block/t.OutBlocks*t.Outputs + block%t.OutBlocks*t.Packing.Outputs
	for r := range blockSize(t, block) {
		plane, scale, src := dst[(first+r)*t.OutPlane:], c.outputs[first+r]*c.down, d.plain[t.ResultStart(r):][:len(targets)]
		for at, target := range targets {
			if target != tiling.Absent {
				plane[target] = float64(centred(src[at], q)) * scale
			}
		}
	}
}

func (d *decryptor) wipe() {
	for _, secret := range [][]uint64{d.key, d.mask, d.plain, d.found.pass, d.found.total} {
		clear(secret)
	}
}
