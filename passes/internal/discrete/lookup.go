package discrete

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/runtime/hint"
)

// lookUp is for what tabulate could not do: rows of several numbers, keys that lie far apart, and indices that are not whole.
func (s *pass) lookUp(v, x *tensor.Value) *tensor.Value {
	if !s.whole[x] {
		return s.refuse(x, v.Shape, hint.Add(errors.New("it looks up real numbers that the server computes, which their noise makes meaningless"),
			"round them to whole numbers first, or pass --mode assisted"))
	}
	switch op := v.Op.(type) {
	case *tensor.OneHot:
		return s.oneHot(x, op.Depth)
	case *tensor.Embed:
		width := len(op.Table) / op.Rows
		if hot := s.oneHot(x, op.Rows); hot.Shape.Size() <= mostHot {
			rows := s.weigh(hot, width, func(row, column int) float64 { return op.Table[row*width+column] })
			if areWhole(op.Table) {
				rows = s.within(rows, min(slices.Min(op.Table), 0), max(slices.Max(op.Table), 0))
			}
			return s.guard(rows, s.outside(x, -float64(op.Rows), float64(op.Rows-1)))
		}
	case *tensor.Recode:
		keys := slices.DeleteFunc(slices.Clone(op.Keys), math.IsNaN)
		if values := op.Values[len(op.Keys)-len(keys):]; areWhole(keys) && len(keys) > 0 && len(keys)*x.Shape.Size() <= mostHot {
			hot := s.isZero(s.difference(s.column(x), s.filled(tensor.Shape{len(keys)}, func(k int) float64 { return keys[k] })))
			y := s.line(s.weigh(hot, 1, func(row, _ int) float64 { return values[row] - op.Default }), 1, op.Default)
			if op.Strict {
				y = s.guard(y, s.not(s.weigh(hot, 1, func(int, int) float64 { return 1 })))
			}
			return y
		}
	}
	return s.tooLong(v, x)
}

func (b *builder) tooLong(v, x *tensor.Value) *tensor.Value {
	return b.refuse(x, v.Shape, hint.Add(fmt.Errorf("its table is too large to look up at an index that the server computes: the limit is %d entries, "+
		"or %d for rows times indices", mostPages*page, mostHot),
		"make the index an input of the model, or pass --mode assisted"))
}

// oneHot returns a row for each element of x, with a 1 at that index. A negative one counts from the end.
func (b *builder) oneHot(x *tensor.Value, depth int) *tensor.Value {
	if hot := b.hots[x]; hot != nil {
		return b.weigh(hot, depth, func(row, column int) float64 { return truth(row == column) })
	}
	shape := tensor.Shape{x.Shape.Size(), depth}
	if shape.Size() > mostHot {
		return b.tooLong(&tensor.Value{Shape: shape}, x)
	}
	gaps := b.difference(b.column(x), b.filled(shape[1:], func(k int) float64 { return float64(k) }))
	if lo, _ := b.span(x); lo >= 0 {
		return b.isZero(gaps)
	}
	if lo, hi := b.span(gaps); hi-lo < mostEntries {
		return b.table(gaps, list(lo, hi, func(k float64) float64 { return truth(k == 0 || k == -float64(depth)) }), mostEntries)
	}
	inside := b.not(b.outside(x, -float64(depth), float64(depth-1)))
	return b.product(b.isZero(b.divide(gaps, float64(depth)).remainder), b.column(inside))
}

// outside is 1 where x is not between lo and hi.
func (b *builder) outside(x *tensor.Value, lo, hi float64) *tensor.Value {
	if least, most := b.span(x); most-least < usualEntries {
		return b.table(x, list(least, most, func(k float64) float64 { return truth(k < lo || k > hi) }), usualEntries)
	}
	return b.within(b.sum(b.not(b.nonNegative(b.line(x, 1, -lo))), b.nonNegative(b.line(x, 1, -hi-1))), 0, 1)
}
