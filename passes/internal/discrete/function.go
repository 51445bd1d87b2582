package discrete

import (
	"math"
	"slices"

	"github.com/hecc/hecc/internal/lineage"
	"github.com/hecc/hecc/ir/tensor"
)

const (
	// mostListed is the most whole numbers at which a function is evaluated, to find its form.
	mostListed = 1 << 20
	// mostBases bounds how far back the one variable of a function is looked for.
	mostBases = 24
)

// tabulate spells v as one table on an earlier whole value, if all between the two is a function of one variable. It tries
// the earliest first, which spares the tables of those between.
func (s *pass) tabulate(v *tensor.Value) *tensor.Value {
	if isKink(v) && !slices.ContainsFunc(v.Args, func(arg *tensor.Value) bool { return constantOf(arg) == nil && s.whole[s.copies[arg]] }) {
		return nil
	}
	var x *tensor.Value
	var last listing
	for _, base := range s.basesOf(v) {
		if !s.whole[s.copies[base]] || s.ctx.Err() != nil {
			continue
		}
		lo, hi := s.span(s.copies[base])
		if !(hi-lo < mostListed) {
			continue
		}
		l, readsTable := listFunction(v, base, lo, hi)
		if l.values == nil {
			continue
		}
		entries := usualEntries
		if x, last = s.copies[base], l; readsTable {
			entries = mostEntries
		}
		if y := s.table(x, l, entries); y != nil {
			return y
		}
	}
	if x != nil && looksUp(v) && !lineage.Is[*tensor.Recode](v) {
		return s.pagedTable(x, last)
	}
	return nil
}

// basesOf lists, earliest first, the values of which v is a function element by element.
func (s *pass) basesOf(v *tensor.Value) []*tensor.Value {
	bases, known := s.bases[v]
	if known {
		return bases
	}
	isFirst := true
	for _, arg := range v.Args {
		if _, isNumber := uniformOf(arg); isNumber {
			continue
		}
		if arg.Shape.Size() != v.Shape.Size() || constantOf(arg) != nil || !isElementwise(v) {
			bases = nil
			break
		}
		own := append(slices.Clone(s.basesOf(arg)), arg)
		if isFirst {
			bases, isFirst = own, false
		}
		bases = slices.DeleteFunc(slices.Clone(bases), func(base *tensor.Value) bool { return !slices.Contains(own, base) })
	}
	s.bases[v] = bases[max(len(bases)-mostBases, 0):]
	return s.bases[v]
}

func isElementwise(v *tensor.Value) bool {
	return lineage.Function(v) != "" || lineage.Is[*tensor.Reshape](v) || looksUp(v)
}

// listFunction evaluates v at whole values of a base, and says whether a table is read on the way. The listing is empty if
// a jump depends on whether the numbers between are rounded to float32, which the model may do.
func listFunction(v, base *tensor.Value, lo, hi float64) (l listing, readsTable bool) {
	count := int(hi-lo) + 1
	undefined, hasFractions := make([]bool, count), false
	evaluate := func(round func(float64) float64) []float64 {
		known := map[*tensor.Value][]float64{base: list(lo, hi, func(x float64) float64 { return x }).values}
		var of func(*tensor.Value) []float64
		of = func(v *tensor.Value) []float64 {
			if known[v] != nil {
				return known[v]
			}
			one := &tensor.Value{Op: v.Op, Shape: tensor.Shape{1}}
			var args [][]float64
			for _, arg := range v.Args {
				if data := constantOf(arg); data != nil {
					one.Args, args = append(one.Args, &tensor.Value{Op: &tensor.Const{Data: data[:1]}, Shape: one.Shape}), append(args, data[:1])
				} else {
					one.Args, args = append(one.Args, one), append(args, of(arg))
				}
			}
			known[v], readsTable = tensor.Eval(one, args, count), readsTable || looksUp(v)
			for i, y := range known[v] {
				if undefined[i] = undefined[i] || math.IsNaN(y) || math.IsInf(y, 0); y != math.Trunc(y) && !undefined[i] {
					known[v][i], hasFractions = round(y), true
				}
			}
			return known[v]
		}
		return of(v)
	}
	l = listing{lo, evaluate(func(y float64) float64 { return y })}
	if hasFractions {
		const rounding = 1e-5
		for i, y := range evaluate(func(y float64) float64 { return float64(float32(y)) }) {
			if !undefined[i] && math.Abs(y-l.values[i]) > rounding*max(math.Abs(y), 1) {
				return listing{}, false
			}
		}
	}
	for i := range undefined {
		if undefined[i] {
			l.values[i] = math.NaN()
		}
	}
	return l, readsTable
}
