// Package steps is the weight-free functions that a client applies after decrypting.
package steps

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/hecc/hecc/runtime/internal/common/program"
)

// Kind names a step. Its values are those of runtime.StepKind, which explains them.
type Kind int

// The kinds of step.
const (
	Sigmoid Kind = iota + 1
	Softmax
	LogSoftmax
	ArgMax
	Normalize
	Lookup
	Vote
	Rank
	Couple
	Clip
	Positive
	Top
	TopPlaces
)

// Step is one step. Those that work along an axis take Size elements that lie Stride apart.
type Step struct {
	Kind         Kind
	Size, Stride int
	Table        []int64
	Lo, Hi       float64
	Values       []float64
	Count        int
	Least        bool
}

// IsInterval reports whether two numbers are finite and in order.
func IsInterval(lo, hi float64) bool {
	return -math.MaxFloat64 <= lo && lo <= hi && hi <= math.MaxFloat64
}

// Indexes reports whether a whole number is a place in a list.
func Indexes(whole float64, length int) bool { return whole >= 0 && whole < float64(length) }

// Check returns the size of the step's result, given that of its argument.
func (s Step) Check(size int) (int, error) {
	switch s.Kind {
	case Sigmoid, Positive:
		return size, nil
	case Clip:
		if !IsInterval(s.Lo, s.Hi) {
			return 0, fmt.Errorf("%v to %v is no interval", s.Lo, s.Hi)
		}
		return size, nil
	case Vote, Rank, Couple:
		if s.Size < 2 || s.Size > size+1 || size%s.pairs() != 0 {
			return 0, fmt.Errorf("%d elements are not the pairs of %d classes", size, s.Size)
		}
		return size / s.pairs() * s.Size, nil
	case Lookup:
		if len(s.Table)+len(s.Values) == 0 {
			return 0, errors.New("its table is empty")
		}
		return size, nil
	case Softmax, LogSoftmax, Normalize, ArgMax, Top, TopPlaces:
		if block := program.Elements([]int{s.Size, s.Stride}); block == 0 || size%block != 0 {
			return 0, fmt.Errorf("%d elements have no axis of size %d and stride %d", size, s.Size, s.Stride)
		}
		if s.Kind == ArgMax {
			size /= s.Size
		}
		if s.Kind == Top || s.Kind == TopPlaces {
			if s.Count < 1 || s.Count > s.Size {
				return 0, fmt.Errorf("an axis of size %d has no %d elements to take", s.Size, s.Count)
			}
			size = size / s.Size * s.Count
		}
		return size, nil
	}
	return 0, fmt.Errorf("kind %d is unknown", s.Kind)
}

// Apply may overwrite x. It fails only if a Lookup is given an index that its table lacks.
func (s Step) Apply(x []float64) (result []float64, ok bool) {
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
		return s.fromPairs(x), true
	case Lookup:
		for i := range x {
			index := math.Round(x[i])
			switch {
			case Indexes(index, len(s.Values)):
				x[i] = s.Values[int(index)]
			case Indexes(index, len(s.Table)):
				x[i] = float64(s.Table[int(index)])
			default:
				return nil, false
			}
		}
	case Positive:
		for i := range x {
			x[i] = math.Ceil(min(max(x[i], 0), 1))
		}
	case Top, TopPlaces:
		return s.top(x), true
	case ArgMax:
		indices := make([]float64, 0, len(x)/s.Size)
		s.alongAxis(x, func(line []float64) {
			indices = append(indices, float64(slices.Index(line, slices.Max(line))))
		})
		return indices, true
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
	return x, true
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
