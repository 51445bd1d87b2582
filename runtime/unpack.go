package runtime

import (
	"fmt"
	"math"
	"slices"

	"github.com/hecc/hecc/runtime/internal/client/steps"
)

// Unpack does the part of Decrypt that needs no key. It takes the Count·Period slots of each
// result, checks them against the limit, rounds and scales them, and applies the final steps.
func (s *Spec) Unpack(slots [][]float64) ([][]float64, error) {
	if err := s.checkOutputs(); err != nil {
		return nil, err
	}
	return s.unpack(slots)
}

func (s *Spec) unpack(slots [][]float64) ([][]float64, error) {
	if len(slots) != len(s.Results) {
		return nil, fmt.Errorf("the program has %d results, not %d", len(s.Results), len(slots))
	}
	results := make([][]float64, len(s.Results))
	for i := range s.Results {
		result := &s.Results[i]
		if want := result.Layout.slots(); len(slots[i]) != want {
			return nil, fmt.Errorf("result %d has %d slots, not %d", i, want, len(slots[i]))
		}
		if slices.ContainsFunc(slots[i], result.overflows) {
			return nil, errOverflow
		}
		results[i] = result.gather(slots[i])
	}
	for i, result := range s.Results {
		if result.Fuse != 0 && math.Abs(results[i][0]) > result.Fuse {
			return nil, errFuse
		}
	}
	outputs := make([][]float64, len(s.Outputs))
	for i, out := range s.Outputs {
		var err error
		if outputs[i], err = out.finish(slices.Clone(results[out.Result])); err != nil {
			return nil, err
		}
	}
	return outputs, nil
}

// These name no slot and no value, since either would tell about a raw decryption.
var (
	errOverflow = outOfRange("a value inside the model went far past its calibrated range, so the result means nothing")
	errFuse     = outOfRange("a value inside the model went past its calibrated range, or too near a step, so the result cannot be trusted")
)

func (r *Result) overflows(slot float64) bool { return !(math.Abs(slot) <= r.Limit) }

// gather averages the slots that hold each element, then rounds and scales the mean.
func (r *Result) gather(slots []float64) []float64 {
	values, copies := make([]float64, r.Size), make([]float64, r.Size)
	for element, slot := range r.Layout.Places {
		values[element] += slots[slot]
		copies[element]++
	}
	for i, sum := range values {
		mean := sum / copies[i]
		if grid := r.Grids.atOr(i, r.Grid); grid > 0 {
			mean = math.Round(mean/grid) * grid
		}
		values[i] = unsignedZero(mean*r.Scales.atOr(i, r.Scale) + r.Shifts.atOr(i, 0))
	}
	return values
}

// unsignedZero turns -0 into 0: the sign of a rounded zero is the sign of its noise.
func unsignedZero(x float64) float64 {
	if x == 0 {
		return 0
	}
	return x
}

// wholeSlack is how far from a whole number an integer output may be. Further off, its rounding is a guess.
const wholeSlack = 0.25

func (o *Output) finish(values []float64) ([]float64, error) {
	for _, step := range o.Steps {
		var err error
		if values, err = step.apply(values); err != nil {
			return nil, err
		}
	}
	if !o.Integer {
		return values, nil
	}
	for i, x := range values {
		values[i] = unsignedZero(math.Round(x))
		if math.Abs(x-values[i]) > wholeSlack {
			return nil, outOfRange("output %q does not come out as whole numbers, so the input is too near a step of the model", o.Name)
		}
		if len(o.Names) > 0 && !steps.Indexes(values[i], len(o.Names)) {
			return nil, errOverflow
		}
	}
	return values, nil
}

// Apply returns the result of the step on a tensor's elements.
//
// Deprecated: Only hecc itself needs this.
func (s Step) Apply(x []float64) ([]float64, error) {
	if _, err := s.inner().Check(len(x)); err != nil {
		return nil, err
	}
	return s.apply(slices.Clone(x))
}

// apply may overwrite x.
func (s Step) apply(x []float64) ([]float64, error) {
	result, ok := s.inner().Apply(x)
	if !ok {
		return nil, errOverflow
	}
	return result, nil
}

func (s Step) inner() steps.Step {
	return steps.Step{Kind: steps.Kind(s.Kind), Size: s.Size, Stride: s.Stride, Table: s.Table, Lo: s.Lo, Hi: s.Hi, Values: s.Values, Count: s.Count, Least: s.Least}
}
