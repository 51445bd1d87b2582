package lineage

import (
	"math"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/runtime/coding"
)

// Cases evaluates values for several cases at once, in each of which every root has a value of its own.
type Cases struct {
	lineage *Lineage
	count   int
	// value gives a formula's number, or which of its leaves or choices a root is.
	value func(r *Root, c int) float64
	known map[*tensor.Value][]float64
}

// Cases returns so many.
func (l *Lineage) Cases(count int, value func(r *Root, c int) float64) *Cases {
	return &Cases{l, count, value, map[*tensor.Value][]float64{}}
}

// Of returns a value laid out [element][case]. An element with several roots means nothing.
func (c *Cases) Of(v *tensor.Value) []float64 {
	if c.known[v] == nil {
		c.known[v] = c.evaluate(v)
	}
	return c.known[v]
}

func (c *Cases) evaluate(v *tensor.Value) []float64 {
	roots := c.lineage.follow(v)
	if roots == nil {
		return slices.Repeat([]float64{math.NaN()}, v.Shape.Size()*c.count)
	}
	formulas := c.lineage.formulasOf(v)
	if isRoot := roots[0] != nil && roots[0].Value == v; !isRoot && formulas == nil {
		args := make([][]float64, len(v.Args))
		for i, arg := range v.Args {
			if args[i] = constant(arg); args[i] == nil {
				args[i] = c.Of(arg)
			}
		}
		return tensor.Eval(v, args, c.count)
	}
	data := make([]float64, 0, len(roots)*c.count)
	for e, root := range roots {
		for k := range c.count {
			var x float64
			switch {
			case root == nil:
				x = (&coding.Key{Formula: formulas.terms[e]}).Value(nil)
			case !Is[*tensor.Leaves](v):
				x = c.value(root, k)
			case c.value(root, k) == float64(e-root.First):
				x = 1
			}
			data = append(data, x)
		}
	}
	return data
}

// MostEntries bounds a table.
const MostEntries = 1 << 24

// Entries returns the size of a value's table.
func (l *Lineage) Entries(v *tensor.Value, keys map[*Root]*coding.Key) (count int) {
	for _, root := range l.Roots(v) {
		count += Classes(root, keys)
	}
	return count
}

// Classes returns how many a root has. A constant has one.
func Classes(root *Root, keys map[*Root]*coding.Key) int {
	switch {
	case root == nil:
		return 1
	case root.Formula == nil:
		return root.Count
	}
	return keys[root].Len()
}

// Table returns, for each element of a value that has Roots, what it is in each of its root's classes. A constant
// element has one entry. Roots that are formulas have their keys in the map.
func (l *Lineage) Table(v *tensor.Value, keys map[*Root]*coding.Key) [][]float64 {
	roots, classes := l.Roots(v), map[*Root][]float64{nil: {0}}
	table, most := make([][]float64, len(roots)), 0
	for e, root := range roots {
		if classes[root] == nil {
			classes[root] = Members(root, keys[root])
		}
		table[e], most = make([]float64, len(classes[root])), max(most, len(classes[root]))
	}
	// Values on the way may be far larger than this one.
	const atOnce = 64
	for first := 0; first < most; first += atOnce {
		count := min(atOnce, most-first)
		data := l.Cases(count, func(r *Root, c int) float64 {
			if first+c < len(classes[r]) {
				return classes[r][first+c]
			}
			return 0
		}).Of(v)
		for e, row := range table {
			copy(row[min(first, len(row)):], data[e*count:][:count])
		}
	}
	return table
}

// Members returns a value of a root for each of its classes.
func Members(root *Root, key *coding.Key) (members []float64) {
	if key == nil {
		key = &coding.Key{Classes: coding.Set{{Count: root.Count}}}
	}
	for _, run := range key.Classes {
		for i := range run.Count {
			members = append(members, run.First+float64(i))
		}
	}
	if key.Other {
		members = append(members, slices.Max(append(members, farOut[0]))+1)
	}
	if key.Missing {
		members = append(members, math.NaN())
	}
	return members
}
