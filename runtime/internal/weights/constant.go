package weights

import (
	"cmp"
	"math/bits"

	"github.com/hecc/hecc/runtime/internal/common/program"
	"github.com/hecc/hecc/runtime/internal/evaluator/engine"
	"github.com/hecc/hecc/runtime/stencil"
)

// Constant is an entry of the weights file: a *LinearMap or a *Polynomial.
type Constant interface{ isConstant() }

// LinearMap is an affine map from the slots of some ciphertexts to the slots of Count others.
type LinearMap struct {
	// Level is that of the arguments. The result is one level lower.
	Level int
	// Width is the period of the diagonals, and Period that of the result. Where Width is the
	// greater, its blocks of Period slots are summed.
	Width, Period int
	Count         int
	// Block and Window are 0 unless Period is Width. Each slot then becomes the sum of the Window/Block
	// slots that lie Block apart, from itself on.
	Block, Window int
	// Radix is how many blocks one round of either sum adds, or 0 for 2. It changes only the keys and the time.
	Radix     int
	Diagonals []Diagonal
	// Terms, if set, give the diagonals their numbers, and the diagonals' own Values are empty. A diagonal
	// is then what stencil.Fold's AddDiagonal adds.
	Terms []stencil.Term
	// Bias is empty, or has one vector of Period slots for each ciphertext of the result.
	Bias []Vector
	// Lanes is 0, or the program's lanes for a batch. The other fields describe one sample.
	Lanes int
	// KeyLevel and Detours are as runtime.LinearMap explains.
	KeyLevel int
	Detours  []Detour
}

// Detour is runtime.Detour.
type Detour struct {
	Step int
	Hops []int
}

// Diagonal adds Values[s] times slot s+Giant+Baby of ciphertext In to slot s of ciphertext Out. In
// counts through the ciphertexts of all the arguments. Giant lies in [0, Width); Baby may be negative.
type Diagonal struct {
	Out, In     int
	Giant, Baby int
	Values      Vector
}

// Vector is a list of numbers. If Index is set, number s is Values[Index[s]]: a convolution's
// diagonals repeat a few weights in a few patterns, and share those.
type Vector struct {
	Values []float64
	Index  []int32
}

// Len returns the number of numbers.
func (v Vector) Len() int {
	if v.Index != nil {
		return len(v.Index)
	}
	return len(v.Values)
}

// At returns number s.
func (v Vector) At(s int) float64 {
	if v.Index != nil {
		return v.Values[v.Index[s]]
	}
	return v.Values[s]
}

// Polynomial is a Chebyshev series on [-1, 1], of degree 1 or more.
type Polynomial struct {
	// Level is that of the argument.
	Level        int
	Coefficients []float64
}

// Depth returns the number of levels that the series uses up.
func (p *Polynomial) Depth() int { return bits.Len(uint(len(p.Coefficients) - 1)) }

func (*LinearMap) isConstant()  {}
func (*Polynomial) isConstant() {}

// lanes is 1 for a map that serves one sample.
func (m *LinearMap) lanes() int { return cmp.Or(m.Lanes, 1) }

// inputs returns the least number of ciphertexts that the arguments must have.
func (m *LinearMap) inputs() (count int) {
	for _, d := range m.Diagonals {
		count = max(count, d.In+1)
	}
	return count
}

// repeat returns how many neighbouring slots each number of the map fills. A map of width 1 is made
// of constants, which fill all slots as they are, and so are encoded in a few words.
func (m *LinearMap) repeat() int {
	if m.Width == 1 {
		return 1
	}
	return m.lanes()
}

// spread repeats each of the first numbers of dst so many times in a row, which fills it.
func spread(dst []float64, times int) {
	for s := len(dst) - 1; s > 0 && times > 1; s-- {
		dst[s] = dst[s/times]
	}
}

func (m *LinearMap) fold() stencil.Fold { return stencil.NewFold(m.Width, m.Period, m.Block, m.Window) }

// FillDiagonal sets the first Width of dst, which holds zeros, to a diagonal's numbers.
func (m *LinearMap) FillDiagonal(dst []float64, d *Diagonal) {
	d.Values.fill(dst)
	m.fold().AddDiagonal(dst[:m.Width], m.Terms, d.Out, d.In, d.Giant+d.Baby)
}

func (m *LinearMap) fillDiagonal(dst []float64, d *Diagonal) {
	m.FillDiagonal(dst, d)
	spread(dst, m.repeat())
}

func (v Vector) fill(dst []float64) {
	if v.Index == nil {
		copy(dst, v.Values)
	}
	for s, i := range v.Index {
		dst[s] = v.Values[i]
	}
}

func (m *LinearMap) forEngine() *engine.LinearMap {
	lanes, repeat := m.lanes(), m.repeat()
	out := &engine.LinearMap{Level: m.Level, Width: m.Width * repeat, Period: m.Period * repeat, Count: m.Count}
	out.Block, out.Window, out.Radix = m.Block*repeat, m.Window*repeat, m.Radix
	out.KeyLevel, out.Detours = m.KeyLevel, map[int][]int{}
	for _, d := range m.Detours {
		out.Detours[d.Step] = d.Hops
	}
	out.Diagonals = make([]engine.Diagonal, len(m.Diagonals))
	for i, d := range m.Diagonals {
		values := func(dst []float64) { m.fillDiagonal(dst, &m.Diagonals[i]) }
		out.Diagonals[i] = engine.Diagonal{Out: d.Out, In: d.In, Giant: d.Giant * lanes, Baby: d.Baby * lanes, Values: values}
	}
	for _, v := range m.Bias {
		out.Bias = append(out.Bias, func(dst []float64) {
			v.fill(dst)
			spread(dst, repeat)
		})
	}
	return out
}

// KeysFor returns exactly the keys that applying a constant uses.
func KeysFor(p *program.Parameters, c Constant) []engine.KeyID {
	switch c := c.(type) {
	case *LinearMap:
		return c.forEngine().Keys(p.Engine)
	case *Polynomial:
		return engine.PolynomialKeys(c.Level, c.Coefficients)
	}
	return nil
}

// EncodedBytes returns the memory that a map takes once it is encoded.
func (m *LinearMap) EncodedBytes(p *program.Parameters) int64 {
	return m.forEngine().EncodedBytes(p.Engine)
}
