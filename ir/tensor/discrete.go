package tensor

import (
	"errors"
	"math"
)

// Cycle replaces each whole number x by Values[x mod len(Values)]. Its argument never leaves Lo to Hi.
//
// Deprecated: Only hecc itself needs this.
type Cycle struct {
	Values []float64
	Lo, Hi float64
}

// Step is 1 for each element that is over 0, and 0 for the others. It need be right only for those that are further from 0
// than Margin.
//
// Deprecated: Only hecc itself needs this.
type Step struct {
	Margin float64
	// Unit is the size that the tolerance measures the argument's error against.
	Unit float64
	// Reach is a size that the argument may have whatever the samples show.
	Reach float64
	// Flags says that a sample with an element within the margin is flagged. If not, that element gives something between 0 and 1.
	Flags bool
}

// Guard is its first argument. The elements of the second are never negative, and flag the sample if they add up to 1.
//
// Deprecated: Only hecc itself needs this.
type Guard struct {
	// Unit is the size that the tolerance measures the error of that sum against.
	Unit float64
}

func (*Cycle) isOp() {}
func (*Step) isOp()  {}
func (*Guard) isOp() {}

// At returns the value for a whole number.
func (op *Cycle) At(x float64) float64 {
	place := flooredMod(math.Round(x), float64(len(op.Values)))
	if math.IsNaN(place) {
		return place
	}
	return op.Values[int(place)]
}

func (op *Cycle) check(*Value) error {
	if len(op.Values) == 0 || !(op.Lo <= op.Hi) {
		return errors.New("it needs a value, and bounds in order")
	}
	return errors.Join(checkFinite("a value", op.Values), checkFinite("a bound", []float64{op.Lo, op.Hi}))
}

func (op *Step) check(*Value) error {
	if !(op.Margin > 0 && op.Unit > 0 && op.Reach >= 0) {
		return errors.New("its margin and its unit must be positive, and its reach not negative")
	}
	return checkFinite("a size", []float64{op.Margin, op.Unit, op.Reach})
}

func (op *Guard) check(*Value) error {
	if !(op.Unit > 0) {
		return errors.New("its unit must be positive")
	}
	return nil
}

// bitwise makes a function of two whole numbers from one of their two's complements.
func bitwise(f func(a, b int64) int64) func(a, b float64) float64 {
	return func(a, b float64) float64 {
		if !(math.Abs(a) < 1<<63 && math.Abs(b) < 1<<63) {
			return math.NaN()
		}
		return float64(f(int64(a), int64(b)))
	}
}
