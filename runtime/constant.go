package runtime

import (
	"github.com/hecc/hecc/runtime/internal/weights"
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
	// Terms, if set, give the diagonals their numbers. Their own Values are then empty, or a copy that Spell made.
	Terms []stencil.Term
	// Bias is empty, or has one vector of Period slots for each ciphertext of the result.
	Bias []Vector
	// Lanes is 0, or the Spec's Lanes for a batch. The other fields describe one sample.
	Lanes int
	// KeyLevel, if it is above Level, is that of the keys that the map rotates with. Detours lists the rotations for which it
	// has none. Both change only the keys, the time and the noise.
	KeyLevel int
	Detours  []Detour
}

// Detour makes a rotation by Step out of those by each of its Hops. All count the slots of the ring, lanes too, and lie between 0
// and their number. The hops add up to the step modulo the map's Width times its lanes.
//
// Deprecated: Only hecc itself needs this.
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
func (v Vector) Len() int { return v.inner().Len() }

// At returns number s.
func (v Vector) At(s int) float64 { return v.inner().At(s) }

// Polynomial is a Chebyshev series on [-1, 1], of degree 1 or more.
type Polynomial struct {
	// Level is that of the argument.
	Level        int
	Coefficients []float64
}

// Depth returns the number of levels that the series uses up.
func (p *Polynomial) Depth() int { return (*weights.Polynomial)(p).Depth() }

func (*LinearMap) isConstant()  {}
func (*Polynomial) isConstant() {}

// innerConstant shares the numbers of a constant, and returns nil for one that is nil.
func innerConstant(c Constant) weights.Constant {
	switch c := c.(type) {
	case *LinearMap:
		return c.inner()
	case *Polynomial:
		return (*weights.Polynomial)(c)
	}
	return nil
}

func (m *LinearMap) inner() *weights.LinearMap {
	if m == nil {
		return nil
	}
	diagonals := each(m.Diagonals, Diagonal.inner)
	for i := 0; i < len(diagonals) && len(m.Terms) > 0; i++ {
		if diagonals[i].Values.Len() == m.Width {
			diagonals[i].Values = weights.Vector{} // a copy that Spell made
		}
	}
	return &weights.LinearMap{
		Level: m.Level, Width: m.Width, Period: m.Period, Count: m.Count, Block: m.Block, Window: m.Window, Radix: m.Radix,
		Diagonals: diagonals, Terms: m.Terms, Bias: each(m.Bias, Vector.inner), Lanes: m.Lanes,
		KeyLevel: m.KeyLevel, Detours: each(m.Detours, func(d Detour) weights.Detour { return weights.Detour(d) }),
	}
}

// Spell sets the Values of each diagonal to what the Terms give it, if there are any.
func (m *LinearMap) Spell() {
	for i, inner := 0, m.inner(); i < len(m.Diagonals) && len(m.Terms) > 0; i++ {
		m.Diagonals[i].Values = Vector{Values: make([]float64, m.Width)}
		inner.FillDiagonal(m.Diagonals[i].Values.Values, &inner.Diagonals[i])
	}
}

func (d Diagonal) inner() weights.Diagonal {
	return weights.Diagonal{Out: d.Out, In: d.In, Giant: d.Giant, Baby: d.Baby, Values: d.Values.inner()}
}

func (v Vector) inner() weights.Vector { return weights.Vector(v) }
