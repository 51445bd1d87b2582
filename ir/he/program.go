// Package he is the form of a program that says what runs on ciphertexts.
package he

import (
	"github.com/hecc/hecc/ir"
	"github.com/hecc/hecc/runtime"
)

// Program is a list of operations in which every value follows its arguments.
type Program struct {
	// Spec is what the client knows. The passes fill it in turn: packing sets Parameters.LogN and
	// the tensors, and later passes set the levels, the primes, the keys and the ID.
	Spec runtime.Spec
	// Values begins with one Input for each of Spec.Encrypted.
	Values []*Value
	// Results holds the value behind each of Spec.Results.
	Results []*Value
	// Parts divides a finished program into the model's layers. It has no bearing on any result, and is no part of the text form.
	//
	// Deprecated: Only hecc itself needs this.
	Parts []Part
}

// Unplaced is the level of a value before levels are assigned.
//
// Deprecated: Only hecc itself needs this.
const Unplaced = -1

// Value is one operation and its result: a tensor held in one or more ciphertexts. Its scale is
// that of its level.
type Value struct {
	Op     Op
	Args   []*Value
	Layout runtime.Layout
	Level  int
	// Range is the largest magnitude that calibration saw in any slot that holds an element.
	Range float64
	// Gain is the relative RMS error at the outputs that noise of unit variance in every slot of
	// this value would cause.
	Gain float64
	// Fuse says that the value serves only the result that is the fuse.
	Fuse bool
	// Sway is set in a program with exact tables.
	//
	// Deprecated: Only hecc itself needs this.
	Sway   *Sway
	Origin ir.Origin
}

// Sway bounds the error of every slot of a value, given bounds on those of its arguments.
//
// Deprecated: Only hecc itself needs this.
type Sway struct {
	// The error is at most Misfit, and Slopes times that of each argument, and Curve times the square of the first's.
	Slopes        []float64
	Curve, Misfit float64
	// Inner is the most by which a series amplifies the noise of its own powers.
	Inner float64
	// Flat is set for a table on a sine, whose argument's error counts as one of the sine's angle. It is the least
	// slope of the sine within AngleSlack of any entry, which is the most by which the angle may be off.
	Flat, AngleSlack float64
	// Slack, unless it is 0, is the most error with which a result is still right.
	Slack float64
}

// Op is one of the pointer types below. All the arguments of an operation are at one level.
type Op interface {
	// Depth returns the number of levels that the operation uses up.
	Depth() int
}

// Input is the ciphertexts of Spec.Encrypted()[Index].
type Input struct{ Index int }

// Linear applies an affine map to the slots of its arguments.
type Linear struct{ Map *runtime.LinearMap }

// Polynomial applies a Chebyshev series to every slot.
type Polynomial struct {
	Series *runtime.Polynomial
	// SquareGain is the Gain of the series' first square, on which all its other terms are built.
	SquareGain float64
	// Sharp marks the end of a step. Each repeat of a slot decides alone there, so earlier noise is not averaged.
	//
	// Deprecated: Only hecc itself needs this.
	Sharp bool
}

// Mul multiplies two values slot by slot. The one with fewer ciphertexts starts again when they run out.
type Mul struct{}

// Add adds two values slot by slot.
type Add struct{}

// Drop lowers its argument to the value's level.
type Drop struct{}

// Bootstrap raises its argument, whose slots must lie in [-Bound, Bound], to the value's level.
type Bootstrap struct{ Bound float64 }

// Sine is a bootstrap with a function: it raises sin(2π·Turns·x) to the value's level, for slots x of any size.
// Each Polynomial that follows is a function of x that shares this one bootstrap.
//
// Deprecated: Only hecc itself needs this.
type Sine struct{ Turns float64 }

// Depth implements Op.
func (*Input) Depth() int { return 0 }

// Depth implements Op.
func (*Linear) Depth() int { return 1 }

// Depth implements Op.
func (p *Polynomial) Depth() int { return p.Series.Depth() }

// Depth implements Op.
func (*Mul) Depth() int { return 1 }

// Depth implements Op.
func (*Add) Depth() int { return 0 }

// Depth implements Op.
func (*Drop) Depth() int { return 0 }

// Depth implements Op.
func (*Bootstrap) Depth() int { return 0 }

// Depth implements Op.
func (*Sine) Depth() int { return 0 }

// constant returns nil if the weights file holds nothing for the value.
func (v *Value) constant() (constant runtime.Constant, level *int) {
	if of := infoOf(v.Op).constant; of != nil {
		return of(v.Op)
	}
	return nil, nil
}

// SetLevel puts the result at a level, and makes the operation's constant one for that of its arguments.
//
// Deprecated: Only hecc itself needs this.
func (v *Value) SetLevel(level int) {
	v.Level = level
	if _, own := v.constant(); own != nil {
		*own = level + v.Op.Depth()
	}
}

// KeysOf returns the evaluation keys that a placed value uses.
//
// Deprecated: Only hecc itself needs this.
func (p *Program) KeysOf(v *Value, parameters *runtime.Parameters) (keys []runtime.Key) {
	if constant, _ := v.constant(); constant != nil {
		keys = parameters.KeysFor(constant)
	}
	if own := infoOf(v.Op).keys; own != nil {
		keys = append(keys, own(p, v, parameters)...)
	}
	return keys
}

// Constants returns the program's constants in the order of the weights file, and the place in
// that list of the constant that each Linear and Polynomial value uses.
func (p *Program) Constants() ([]runtime.Constant, map[*Value]int) {
	var constants []runtime.Constant
	index := map[*Value]int{}
	for _, v := range p.Values {
		if constant, _ := v.constant(); constant != nil {
			index[v], constants = len(constants), append(constants, constant)
		}
	}
	return constants, index
}

// Releases returns, for each value, the arguments that nothing needs after it.
//
// Deprecated: Only hecc itself needs this.
func (p *Program) Releases() map[*Value][]*Value {
	needed := map[*Value]bool{}
	for _, v := range p.Results {
		needed[v] = true
	}
	releases := map[*Value][]*Value{}
	for i := len(p.Values) - 1; i >= 0; i-- {
		v := p.Values[i]
		for _, arg := range v.Args {
			if _, isInput := arg.Op.(*Input); !needed[arg] && !isInput {
				needed[arg] = true
				releases[v] = append(releases[v], arg)
			}
		}
	}
	return releases
}
