package discrete

import (
	"errors"
	"math"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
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

// at is 0 for a number that cannot occur.
func (l listing) at(x float64) float64 {
	if x < l.lo || x > l.hi() {
		return 0
	}
	return l.values[int(x-l.lo)]
}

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
		y = b.within(y, slices.Min(defined), slices.Max(defined))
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
		entry := func(k float64) float64 { return l.at(k + number*page) }
		isPicked := b.table(high, list(math.Floor(l.lo/page), math.Floor(l.hi()/page), func(k float64) float64 { return truth(k == number) }), mostEntries)
		y = b.sum(y, b.product(isPicked, b.cycle(x, list(0, page-1, func(k float64) float64 { return zeroIfNaN(entry(k)) }).values)))
		has := list(0, page-1, func(k float64) float64 { return truth(!math.IsNaN(entry(k))) }).values
		if slices.Min(has) == 0 {
			isPicked = b.product(isPicked, b.cycle(x, has))
		}
		found = b.sum(found, isPicked)
	}
	if defined := slices.DeleteFunc(slices.Clone(l.values), math.IsNaN); areWhole(defined) {
		y = b.within(y, min(slices.Min(defined), 0), max(slices.Max(defined), 0))
	}
	return b.guard(y, b.not(found))
}
