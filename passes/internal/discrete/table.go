package discrete

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/runtime/hint"
)

const (
	// A table has up to usualEntries, if digits can do instead, and else up to mostEntries: its series is twice as long.
	usualEntries, mostEntries = 128, 512
	// A longer one is read in up to mostPages of a page's entries.
	page, mostPages = 256, 32
	// mostJumps is how many comparisons may stand for a function that is flat between them.
	mostJumps = 4
	// mostHot bounds the elements of a one-hot code that the server makes.
	mostHot = 1 << 18
)

// listing is a function of a whole number, from lo on. It is NaN where the model has no answer.
type listing struct {
	lo     float64
	values []float64
}

func list(lo, hi float64, f func(x float64) float64) listing {
	l := listing{lo, make([]float64, int(hi-lo)+1)}
	for i := range l.values {
		l.values[i] = f(lo + float64(i))
	}
	return l
}

func (l listing) hi() float64 { return l.lo + float64(len(l.values)-1) }

func (l listing) at(x float64) float64 { return l.values[int(x-l.lo)] }

func truth(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

// asCycle writes the listing as slope·x plus a function of x modulo a period, if it is one. The slope is 0 unless it mayClimb.
func (l listing) asCycle(period int, mayClimb bool) (slope float64, cycle []float64) {
	first := max(slices.IndexFunc(l.values, func(y float64) bool { return !math.IsNaN(y) }), 0)
	if mayClimb && first+2*period <= len(l.values) && !math.IsNaN(l.values[first+period]) {
		slope = (l.values[first+period] - l.values[first]) / float64(period)
	}
	cycle, start := slices.Repeat([]float64{math.NaN()}, period), int(math.Mod(l.lo, float64(period)))+period
	for i, y := range l.values {
		rest, known := y-slope*(l.lo+float64(i)), &cycle[(start+i)%period]
		if math.IsNaN(*known) {
			*known = rest
		} else if math.Abs(rest-*known) > 1e-12*max(math.Abs(y), math.Abs(rest)) {
			return 0, nil
		}
	}
	filler := l.values[first] - slope*(l.lo+float64(first))
	for i, y := range cycle {
		if math.IsNaN(y) {
			cycle[i] = filler
		}
	}
	return slope, cycle
}

// table returns a listed function of x, or nil if it has no form with tables of so many entries. It flags an x for
// which the function has no value.
func (b *builder) table(x *tensor.Value, l listing, entries int) *tensor.Value {
	defined := slices.DeleteFunc(slices.Clone(l.values), math.IsNaN)
	if len(defined) == 0 {
		return b.refuse(x, x.Shape, errors.New("it has no answer for any number that it can be given"))
	}
	y := b.definedTable(x, l, entries)
	if y == nil {
		return nil
	}
	if areWhole(defined) {
		b.within(y, slices.Min(defined), slices.Max(defined))
	}
	if len(defined) == len(l.values) {
		return y
	}
	if missing := b.definedTable(x, list(l.lo, l.hi(), func(k float64) float64 { return truth(math.IsNaN(l.at(k))) }), entries); missing != nil {
		return b.guard(y, missing)
	}
	return nil
}

func (b *builder) definedTable(x *tensor.Value, l listing, entries int) *tensor.Value {
	if hot := b.hots[x]; hot != nil {
		return b.reshape(b.weigh(hot, 1, func(row, _ int) float64 { return zeroIfNaN(l.at(float64(row))) }), x.Shape)
	}
	for period := 1; period <= entries; period++ {
		// A slope passes on the noise of x, which a table alone does not.
		slope, cycle := l.asCycle(period, period == 1 || len(l.values) > entries)
		switch {
		case cycle == nil:
		case period == 1:
			return b.line(x, slope, cycle[0])
		default:
			return b.sum(b.line(x, slope, 0), b.cycle(x, cycle))
		}
	}
	return b.flatTable(x, l)
}

func zeroIfNaN(y float64) float64 {
	if math.IsNaN(y) {
		return 0
	}
	return y
}

// cycle returns values[x mod len(values)].
func (b *builder) cycle(x *tensor.Value, values []float64) *tensor.Value {
	lo, hi := b.span(x)
	if !(hi-lo < mostSpan) {
		return b.tooWide(x)
	}
	return b.apply(&tensor.Cycle{Values: values, Lo: lo, Hi: hi}, x)
}

// flatTable spells a function that seldom jumps in comparisons.
func (b *builder) flatTable(x *tensor.Value, l listing) *tensor.Value {
	var places []int
	for i := 1; i < len(l.values); i++ {
		if zeroIfNaN(l.values[i]) != zeroIfNaN(l.values[i-1]) {
			places = append(places, i)
		}
	}
	if len(places) > mostJumps {
		return nil
	}
	y := b.all(x.Shape, zeroIfNaN(l.values[0]))
	for _, i := range places {
		y = b.sum(y, b.line(b.nonNegative(b.line(x, 1, -l.lo-float64(i))), zeroIfNaN(l.values[i])-zeroIfNaN(l.values[i-1]), 0))
	}
	return y
}

// pagedTable reads every page of a long table at the low digit of x, and lets the high digit pick among them.
func (b *builder) pagedTable(x *tensor.Value, l listing) *tensor.Value {
	var pages []float64
	for i, y := range l.values {
		if !math.IsNaN(y) {
			pages = append(pages, math.Floor((l.lo+float64(i))/page))
		}
	}
	if pages = slices.Compact(pages); len(pages) > mostPages {
		return nil
	}
	low := b.cycle(x, list(0, page-1, func(k float64) float64 { return k }).values)
	high := b.within(b.line(b.difference(x, low), 1.0/page, 0), math.Floor(l.lo/page), math.Floor(l.hi()/page))
	y, found := b.all(x.Shape, 0), b.all(x.Shape, 0)
	for _, number := range pages {
		entry := func(k float64) float64 {
			if k += number * page; l.lo <= k && k <= l.hi() {
				return l.at(k)
			}
			return 0
		}
		isPicked := b.table(high, list(math.Floor(l.lo/page), math.Floor(l.hi()/page), func(k float64) float64 { return truth(k == number) }), mostEntries)
		y = b.sum(y, b.product(isPicked, b.cycle(x, list(0, page-1, func(k float64) float64 { return zeroIfNaN(entry(k)) }).values)))
		has := list(0, page-1, func(k float64) float64 { return truth(!math.IsNaN(entry(k))) }).values
		if slices.Min(has) == 0 {
			isPicked = b.product(isPicked, b.cycle(x, has))
		}
		found = b.sum(found, isPicked)
	}
	if defined := slices.DeleteFunc(slices.Clone(l.values), math.IsNaN); areWhole(defined) {
		b.within(y, min(slices.Min(defined), 0), max(slices.Max(defined), 0))
	}
	return b.guard(y, b.not(found))
}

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
				s.within(rows, min(slices.Min(op.Table), 0), max(slices.Max(op.Table), 0))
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
