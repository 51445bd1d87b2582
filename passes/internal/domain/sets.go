package domain

import (
	"fmt"
	"math"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
)

const (
	// MaxPoints bounds a finite domain. No series is long enough to pass through more.
	MaxPoints = 1024
	// maxPairs bounds the work of one sum or product of two sets, and maxWork that of all.
	maxPairs, maxWork = 1 << 18, 1 << 25
)

// A set lists numbers in increasing order. The nil set is not finite.
type set []float64

// sets finds the numbers that an element can be, as it is asked. It takes the elements to vary freely, so
// a set may hold numbers that no input gives.
type sets struct {
	inputs map[*tensor.Value]*input
	// held says whether the client holds a float to whole numbers.
	held  func(in *input, e int) bool
	known map[place]*set
	// made lets the many elements that are alike share their sets.
	made map[recipe]*set
	work int
}

type place struct {
	value   *tensor.Value
	element int
}

type recipe struct {
	operation any
	a, b      *set
	number    float64
}

func newSets(inputs []*input, held func(*input, int) bool) *sets {
	s := &sets{inputs: map[*tensor.Value]*input{}, held: held, known: map[place]*set{}, made: map[recipe]*set{}}
	for _, in := range inputs {
		s.inputs[in.value] = in
	}
	return s
}

func (s *sets) union(v *tensor.Value) []float64 {
	all, joined := &set{}, map[*set]bool{}
	for e := 0; e < v.Shape.Size() && all != nil; e++ {
		if next := s.element(v, e); next == nil {
			return nil
		} else if !joined[next] {
			all, joined[next] = newSet(slices.Concat(*all, *next)), true
		}
	}
	if all == nil {
		return nil
	}
	return *all
}

// newSet takes numbers that differ only by rounding for one, which is whole if any is.
func newSet(numbers []float64) *set {
	slices.Sort(numbers)
	slack := 1e-13 * max(-numbers[0], numbers[len(numbers)-1])
	for i, x := range numbers {
		if whole := math.Round(x); math.Abs(x-whole) <= min(slack, 1e-6) {
			numbers[i] = whole
		}
	}
	distinct := set(slices.Clone(slices.CompactFunc(numbers, func(a, b float64) bool { return math.Abs(a-b) <= slack })))
	if len(distinct) > MaxPoints || !(slack < math.Inf(1)) {
		return nil
	}
	return &distinct
}

func (s *sets) element(v *tensor.Value, e int) *set {
	found, known := s.known[place{v, e}]
	if !known {
		found = s.derive(v, e)
		s.known[place{v, e}] = found
	}
	return found
}

func (s *sets) derive(v *tensor.Value, e int) (result *set) {
	switch op := v.Op.(type) {
	case *tensor.Input, *tensor.Code:
		if numbers := s.inputs[v].wholeNumbers(e, s.held(s.inputs[v], e)); len(numbers) > 0 {
			return s.make(recipe{operation: fmt.Sprint(numbers)}, func() []float64 { return numbers })
		}
	case *tensor.Cycle:
		return s.make(recipe{operation: op}, func() []float64 { return slices.Clone(op.Values) })
	case *tensor.Step:
		return s.make(recipe{operation: op}, func() []float64 { return []float64{0, 1} })
	case *tensor.Reshape, *tensor.Gather, *tensor.Guard:
		reads(v, e, func(arg *tensor.Value, element int, _ float64) bool {
			result = s.element(arg, element)
			return false
		})
	case *tensor.Affine:
		result = s.number(op.Bias[e])
		reads(v, e, func(arg *tensor.Value, element int, weight float64) bool {
			if weight != 0 {
				result = s.combine(recipe{"add", result, s.element(arg, element), weight}, func(a, b float64) float64 { return a + weight*b })
			}
			return result != nil
		})
	case *tensor.Binary:
		return s.combine(recipe{"mul", s.element(v.Args[0], e), s.element(v.Args[1], e), 0}, func(a, b float64) float64 { return a * b })
	case *tensor.Func:
		return s.combine(recipe{op.Expr, s.element(v.Args[0], e), s.number(0), 0}, func(a, _ float64) float64 { return op.Expr.Eval(a) })
	}
	return result
}

func (s *sets) number(x float64) *set {
	return s.make(recipe{number: x}, func() []float64 { return []float64{x} })
}

// combine applies f to every pair of a recipe's two sets.
func (s *sets) combine(r recipe, f func(a, b float64) float64) *set {
	if r.a == nil || r.b == nil || len(*r.a)*len(*r.b) > maxPairs {
		return nil
	}
	return s.make(r, func() (numbers []float64) {
		for _, a := range *r.a {
			for _, b := range *r.b {
				numbers = append(numbers, f(a, b))
			}
		}
		return numbers
	})
}

func (s *sets) make(r recipe, list func() []float64) *set {
	if _, known := s.made[r]; !known && s.work < maxWork {
		numbers := list()
		s.made[r], s.work = newSet(numbers), s.work+len(numbers)
	}
	return s.made[r]
}

// wholeNumbers lists what the client admits for an element, if that is a few whole numbers.
func (in *input) wholeNumbers(e int, held bool) []float64 {
	if isWhole := in.coding.Integer || held && in.coding.Calibrated && in.seemsWhole(e); !isWhole {
		return nil
	}
	lo, hi := in.coding.Lo.At(e), in.coding.Hi.At(e)
	if !(hi-lo < MaxPoints) {
		return nil
	}
	var numbers []float64
	for i := range int(math.Floor(hi)-math.Ceil(lo)) + 1 {
		numbers = append(numbers, math.Ceil(lo)+float64(i))
	}
	return numbers
}

func (in *input) column(e int) []float64 {
	column := make([]float64, len(in.rows))
	for s, row := range in.rows {
		column[s] = row[e]
	}
	return column
}

func (in *input) seemsWhole(e int) bool {
	return !slices.ContainsFunc(in.rows, func(row []float64) bool { return row[e] != math.Trunc(row[e]) })
}
