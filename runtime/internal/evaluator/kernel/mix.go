package kernel

// A mix is a product of a matrix of constants and many vectors, blocked for the caches.
const (
	// MixRows is how many results are computed together, and mixRun how many terms.
	MixRows, mixRun = 4, 8
	// mixTile is the columns that are gathered from all vectors at once.
	mixTile = 64
)

type mixKernels struct {
	panels   func(dst *uint64, pitch int, x *[]uint64, terms, at int)
	multiply func(dst *[MixRows]*uint64, at int, panel *uint64, weights *uint32, terms int, c *uint64)
}

// Mix holds some matrices whose every row is one constant, laid out for Apply.
type Mix struct {
	m       *Modulus
	weights []uint32
	terms   int
}

// CanMix reports whether the modulus has a kernel that takes a Mix, on vectors of length n.
func (m *Modulus) CanMix(n int) bool {
	return m.set.mix != nil && m.bits >= 16 && m.bits <= tinyBits && n%mixTile == 0
}

// NewMix takes matrices with equally many rows.
func (m *Modulus) NewMix(matrices []*Matrix) Mix {
	x := Mix{m: m, terms: (matrices[0].rows + mixRun - 1) &^ (mixRun - 1)}
	x.weights = make([]uint32, (len(matrices)+MixRows-1)&^(MixRows-1)*x.terms)
	for r, w := range matrices {
		for t := range w.rows {
			x.weights[(r/MixRows*x.terms+t)*MixRows+r%MixRows] = uint32(w.words[t*Block/2])
		}
	}
	return x
}

// ScratchWords returns the size of what Apply works in.
func (x Mix) ScratchWords() int { return x.terms*mixTile/2 + mixTile }

// Apply sets dst[r] to the sum of each of the vectors times its row of matrix r.
func (x Mix) Apply(dst, vectors [][]uint64, scratch []uint64) {
	const half = Block / 2
	spare, panels := scratch[:mixTile], scratch[mixTile:x.ScratchWords()]
	sources := addresses(vectors, len(dst[0]))
	for at := 0; at < len(dst[0]); at += mixTile {
		x.m.set.mix.panels(&panels[0], 8*x.terms*half, sources, len(vectors), at)
		for first := 0; first < len(dst); first += MixRows {
			rows := [MixRows]*uint64{&spare[0], &spare[0], &spare[0], &spare[0]}
			for r, row := range dst[first:min(first+MixRows, len(dst))] {
				rows[r] = address(row[at:], mixTile)
			}
			for panel := range mixTile / Block {
				x.m.set.mix.multiply(&rows, panel*Block, &panels[panel*x.terms*half], &x.weights[first*x.terms], x.terms, &x.m.constants.q)
			}
		}
	}
}
