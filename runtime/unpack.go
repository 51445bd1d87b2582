package runtime

import (
	"errors"
	"fmt"
	"math"
	"slices"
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
		if len(o.Names) > 0 && !indexes(values[i], len(o.Names)) {
			return nil, errOverflow
		}
	}
	return values, nil
}

func indexes(whole float64, length int) bool { return whole >= 0 && whole < float64(length) }

// check returns the size of the step's result, given that of its argument.
func (s Step) check(size int) (int, error) {
	switch s.Kind {
	case Sigmoid:
		return size, nil
	case Clip:
		if !isInterval([]float64{s.Lo, s.Hi}) {
			return 0, fmt.Errorf("%v to %v is no interval", s.Lo, s.Hi)
		}
		return size, nil
	case Vote, Rank, Couple:
		if s.Size < 2 || s.Size > size+1 || size%s.pairs() != 0 {
			return 0, fmt.Errorf("%d elements are not the pairs of %d classes", size, s.Size)
		}
		return size / s.pairs() * s.Size, nil
	case Lookup:
		if len(s.Table) == 0 {
			return 0, errors.New("its table is empty")
		}
		return size, nil
	case Softmax, LogSoftmax, Normalize, ArgMax:
		if block := elements([]int{s.Size, s.Stride}); block == 0 || size%block != 0 {
			return 0, fmt.Errorf("%d elements have no axis of size %d and stride %d", size, s.Size, s.Stride)
		}
		if s.Kind == ArgMax {
			size /= s.Size
		}
		return size, nil
	}
	return 0, fmt.Errorf("kind %d is unknown", s.Kind)
}

// apply may overwrite x.
func (s Step) apply(x []float64) ([]float64, error) {
	switch s.Kind {
	case Sigmoid:
		for i := range x {
			x[i] = 1 / (1 + math.Exp(-x[i]))
		}
	case Clip:
		for i := range x {
			x[i] = min(max(x[i], s.Lo), s.Hi)
		}
	case Vote, Rank, Couple:
		return s.fromPairs(x), nil
	case Lookup:
		for i := range x {
			index := math.Round(x[i])
			if !indexes(index, len(s.Table)) {
				return nil, errOverflow
			}
			x[i] = float64(s.Table[int(index)])
		}
	case ArgMax:
		indices := make([]float64, 0, len(x)/s.Size)
		s.alongAxis(x, func(line []float64) {
			indices = append(indices, float64(slices.Index(line, slices.Max(line))))
		})
		return indices, nil
	case LogSoftmax:
		s.alongAxis(x, logSoftmax)
	case Softmax:
		s.alongAxis(x, logSoftmax)
		for i := range x {
			x[i] = math.Exp(x[i])
		}
	case Normalize:
		s.alongAxis(x, normalize)
	}
	return x, nil
}

// alongAxis lets f change each line of elements along the step's axis.
func (s Step) alongAxis(x []float64, f func(line []float64)) {
	line := make([]float64, s.Size)
	for block := range slices.Chunk(x, s.Size*s.Stride) {
		for first := range s.Stride {
			for k := range line {
				line[k] = block[first+k*s.Stride]
			}
			f(line)
			for k := range line {
				block[first+k*s.Stride] = line[k]
			}
		}
	}
}

func logSoftmax(line []float64) {
	greatest, sum := slices.Max(line), 0.0
	for _, x := range line {
		sum += math.Exp(x - greatest)
	}
	logSum := math.Log(sum)
	for i, x := range line {
		line[i] = x - greatest - logSum
	}
}

func normalize(line []float64) {
	sum := 0.0
	for _, x := range line {
		sum += math.Abs(x)
	}
	if sum == 0 {
		return
	}
	for i := range line {
		line[i] /= sum
	}
}
