package pack

import (
	"cmp"
	"math"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/calibrate"
	"github.com/hecc/hecc/passes/internal/domain"
	"github.com/hecc/hecc/passes/internal/parameters"
	"github.com/hecc/hecc/runtime"
)

const (
	// A result over this many times the calibrated range is taken for an overflow.
	approximateLimit = 3
	// uncalibratedReach is how much room a result is given over what synthetic inputs reached.
	uncalibratedReach = 8
	// An element whose range is this many times narrower than the scale that it would share gets its own.
	otherUnits = 32
	// Such an element is given this much more room, since no other shows how far it can go.
	ownRoom = 2
)

func expand(s runtime.Spread, size int) []float64 {
	values := make([]float64, size)
	for e := range values {
		values[e] = s.At(e)
	}
	return values
}

// isExact reports whether the program gives the model's answer for inputs of any size.
func (g *graph) isExact() bool {
	for _, series := range g.Series {
		if !series.Exact {
			return false
		}
	}
	return true
}

func (g *graph) codeResult(i int, v *tensor.Value) (runtime.Result, error) {
	if g.options.Like != nil {
		return g.adoptResult(i, v)
	}
	return g.resultCoding(v, g.options.Judge.Spreads(i)), nil
}

// resultCoding says how the client checks, scales and shifts a result whose elements have the given spreads.
// The constants are rounded coarsely, so that they tell little of the samples.
func (g *graph) resultCoding(v *tensor.Value, spreads []float64) runtime.Result {
	room := 1.0
	if g.isExact() && !slices.ContainsFunc(g.options.Encrypted, func(in runtime.Input) bool { return in.Calibrated }) {
		room = uncalibratedReach
	}
	halves := make([]float64, len(spreads))
	for e, spread := range spreads {
		halves[e] = max((v.Range.Hi[e]-v.Range.Lo[e])/2, spread)
	}
	reach := cmp.Or(slices.Max(calibrate.Magnitudes(v.Range)), 1)
	coding := runtime.Result{Size: len(spreads), Scale: calibrate.PowerOfTwoAbove(room * reach), Limit: overflowLimit}
	if reach <= otherUnits*slices.Min(halves) {
		if !g.isExact() {
			coding.Limit = math.Ceil(4*approximateLimit*reach/coding.Scale) / 4
		}
		return coding
	}
	// Few constants keep a large tensor's description short, so channels share them where they can.
	groupings := [][2]int{{1, 1}}
	for axis, count := range v.Shape {
		groupings = append(groupings, [2]int{count, v.Shape[axis+1:].Size()})
	}
	slices.SortStableFunc(groupings, func(a, b [2]int) int { return a[0] - b[0] })
	for _, grouping := range append(groupings, [2]int{len(halves), 1}) {
		coding.Scales, coding.Shifts = centred(v.Range, halves, grouping[0], grouping[1], ownRoom*room)
		fits := true
		for e, half := range halves {
			fits = fits && coding.Scales.At(e) <= 2*ownRoom*room*otherUnits*half
		}
		if fits {
			break
		}
	}
	return coding
}

// overflowLimit is the slot value that shows an overflow. An exact program is right until it wraps.
const overflowLimit = 1 << (parameters.HeadroomBits - 2)

// centred returns scales and shifts that bring each group of elements well inside [-1, 1].
func centred(seen *tensor.Range, halves []float64, count, stride int, room float64) (scales, shifts runtime.Spread) {
	ends := domain.Between(math.Inf(1), math.Inf(-1), tensor.Shape{count})
	for e, half := range halves {
		c, middle := e/stride%count, (seen.Lo[e]+seen.Hi[e])/2
		ends.Lo[c], ends.Hi[c] = min(ends.Lo[c], middle-half), max(ends.Hi[c], middle+half)
	}
	scales, shifts = runtime.Spread{Values: make([]float64, count), Stride: stride}, runtime.Spread{Values: make([]float64, count), Stride: stride}
	for c, lo := range ends.Lo {
		scale := calibrate.PowerOfTwoAbove(room * (ends.Hi[c] - lo) / 2)
		scales.Values[c], shifts.Values[c] = scale, math.Round((lo+ends.Hi[c])/scale)*scale/2
	}
	return scales, shifts
}
