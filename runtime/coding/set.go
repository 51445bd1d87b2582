package coding

import (
	"errors"
	"math"
)

// Set lists numbers in increasing order, and numbers them from 0.
type Set []Run

// Run is the Count numbers First, First+1, ….
type Run struct {
	First float64
	Count int
}

// mostNumbers bounds a set, so that sums of counts cannot overflow.
const mostNumbers = 1 << 28

// Len returns how many numbers the set has.
//
// Deprecated: Only hecc itself needs this.
func (s Set) Len() (count int) {
	for _, run := range s {
		count += run.Count
	}
	return count
}

// At returns the number at a place, or NaN if there is none.
//
// Deprecated: Only hecc itself needs this.
func (s Set) At(place int) float64 {
	for _, run := range s {
		if place < run.Count {
			return run.First + float64(place)
		}
		place -= run.Count
	}
	return math.NaN()
}

// Place returns where a number is, if the set has it. A fraction also counts as the float32 nearest to it, which
// is what a model holds and a text file does not.
//
// Deprecated: Only hecc itself needs this.
func (s Set) Place(x float64) (place int, found bool) {
	for _, run := range s {
		step := math.Round(x - run.First)
		if near := run.First + step; step >= 0 && step < float64(run.Count) && (near == x || near == float64(float32(x)) && near != math.Trunc(near)) {
			return place + int(step), true
		}
		place += run.Count
	}
	return 0, false
}

func (s Set) verify() error {
	last, total := math.Inf(-1), 0
	for _, run := range s {
		if !(run.First > last) || math.IsInf(run.First, 0) || run.Count < 1 || run.Count > mostNumbers-total {
			return errors.New("a set of categories is out of order, or too large")
		}
		last, total = run.First+float64(run.Count-1), total+run.Count
	}
	return nil
}
