package engine

import (
	"github.com/hecc/hecc/runtime/internal/common/parallel"
)

// DryRun is an evaluator that skips all arithmetic. It takes the same buffers and asks for the same
// keys as a real one, so what it records stays true however the operations change.
type DryRun struct {
	*Evaluator
	// Keys lists the requests for keys. Those of one group are held at the same time.
	Keys [][]KeyID
	// Batch is the most bytes of diagonals that were encoded at once.
	Batch int64
	// Encodings is the work done on demand for each of the run's own maps, and Stages for each of
	// bootstrapping's matrices, by number. The number -1 stands for those that cannot be held.
	Encodings map[*Linear]*Encoding
	Stages    map[int]*Encoding

	// Every limb in the pool is this one. Of those, stocked were put there and peak were out at once.
	limb          []uint64
	stocked, peak int
	heldKeys      int
	// The widest of the run's maps in each respect. sources counts the limbs of one batch's arguments.
	sources, babies, width int
}

// Encoding counts the numbers that are interpolated, and the residues that are made from them.
type Encoding struct{ Values, Residues int64 }

// dryStock is more limbs than an operation takes between two loops.
const dryStock = 1 << 12

// NewDryRun starts a dry run on a copy of p.
func NewDryRun(p *Params) *DryRun {
	q := p.MaxLevel() + 1
	twin, err := NewParams(p.logN, p.primes[:q], p.primes[q:], p.special, p.scales[0])
	if err != nil {
		panic(err) // p has passed the same checks
	}
	twin.moduli, twin.embedding = p.moduli, p.embedding
	d := &DryRun{Encodings: map[*Linear]*Encoding{}, Stages: map[int]*Encoding{}, limb: make([]uint64, p.n())}
	d.Evaluator = &Evaluator{p: twin, keys: d, team: parallel.NewIdleTeam(d.takeStock), workers: make([]worker, 1), dry: d}
	d.takeStock()
	return d
}

// takeStock notes how many limbs are in use, and fills the pool up.
func (d *DryRun) takeStock() {
	pool := &d.p.limbs
	d.peak = max(d.peak, d.stocked-len(pool.items))
	for ; len(pool.items) < dryStock; d.stocked++ {
		pool.put(d.limb)
	}
}

// Key implements KeySource.
func (d *DryRun) Key(id KeyID) (*Key, error) {
	if d.heldKeys == 0 {
		d.Keys = append(d.Keys, nil)
	}
	d.heldKeys++
	d.Keys[len(d.Keys)-1] = append(d.Keys[len(d.Keys)-1], id)
	return &Key{p: d.p, id: id}, nil
}

// Return implements KeyLender.
func (d *DryRun) Return(*Key) { d.heldKeys-- }

// NewCiphertext returns a ciphertext without content.
func (d *DryRun) NewCiphertext(level int) *Ciphertext {
	defer d.takeStock()
	return &Ciphertext{pair: d.p.newPair(d.p.chain[level].primes), basis: d.p.chain[level], scale: d.p.Scale(level)}
}

// NewLinear is the dry form of NewLinear and NewLinearOnDemand.
func (d *DryRun) NewLinear(m *LinearMap, ahead bool, batch int64) *Linear {
	if ahead {
		batch = 0
	}
	l := d.p.planLinear(m, m.basis(d.p), d.p.Scale(m.Level), d.p.Scale(m.Level-1), ahead, batchBudget(batch))
	l.m.Bias = nil // it takes less than the rotation before it
	if d.Encodings[l] = new(Encoding); ahead {
		d.hold(l)
	}
	d.measure(l)
	return l
}

// NewBootstrapper is the dry form of b.EncodeExcept.
func (d *DryRun) NewBootstrapper(b *Bootstrapper, onDemand []int, batch int64) *Bootstrapper {
	twin := *b
	twin.p = d.p
	return twin.holding(onDemand, batch, func(l *Linear) {
		d.hold(l)
		d.measure(l)
	})
}

// hold makes a map pass for encoded.
func (d *DryRun) hold(l *Linear) {
	for i := range l.batches {
		l.batches[i].diagonals = encodedBatch{}
	}
}

func (d *DryRun) measure(l *Linear) {
	d.width = max(d.width, l.m.Width)
	for _, bt := range l.batches {
		d.babies = max(d.babies, len(bt.babies))
		if l.extended() {
			arguments := map[int]bool{}
			for _, b := range bt.babies {
				arguments[b.in] = true
			}
			d.sources = max(d.sources, len(arguments)*(d.p.Digits(max(l.m.Level, l.m.KeyLevel))+2))
		}
	}
}

func (d *DryRun) stage(l *Linear, number int) {
	if d.Stages[number] == nil {
		d.Stages[number] = new(Encoding)
	}
	d.Encodings[l] = d.Stages[number]
	d.measure(l)
}

func (d *DryRun) encode(l *Linear, bt *batch) {
	d.Batch = max(d.Batch, 8*int64(bt.words))
	work := d.Encodings[l]
	for _, terms := range bt.terms {
		values := int64(len(terms) * l.halves * storedWidth(l.m.Width))
		work.Values, work.Residues = work.Values+values, work.Residues+values*int64(len(l.primes))
	}
}

// Ciphertexts returns the most bytes that ciphertexts and their intermediates have taken at once.
func (d *DryRun) Ciphertexts() int64 {
	d.takeStock()
	return int64(d.peak) * d.p.limbBytes()
}

// Thread bounds the bytes that each thread adds, which the skipped loops would have taken: its limbs,
// a tile of each baby step and an encoder.
func (d *DryRun) Thread() int64 {
	const encoderWords = 6
	tiles := max(tileWords+2*tileRows*maxTile, 2*d.babies*tileRows*minTile)
	return d.threadLimbs() + 8*int64(tiles+encoderWords*d.width)
}

// threadLimbs is one limb of every digit of a key switch or of a batch's arguments, and a few to read a key with.
func (d *DryRun) threadLimbs() int64 {
	const spare = 3
	digits := 0
	for level := range d.p.special {
		digits = max(digits, d.p.Digits(level))
	}
	return int64(max(d.sources, digits+2)+spare) * d.p.limbBytes()
}

// Tables bounds the bytes of the tables that the run has needed.
func (d *DryRun) Tables() int64 {
	// A prime has twiddles and their quotients both ways, and a rotation an index for a half.
	const perPrime, embedding = 4, 2
	rotations := len(d.p.rotations.values)
	return int64(perPrime*len(d.p.primes)+embedding)*d.p.limbBytes() + int64(rotations)*4*int64(d.p.Slots())
}
