package encode

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/hecc/hecc/internal/lineage"
	"github.com/hecc/hecc/ir"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/runtime/hint"
)

const (
	// A value becomes a table if that has few entries. One that no polynomial could follow may have more.
	fewEntries = 1 << 18
	// A one-hot code of up to so many entries keeps its zeros, whose places might tell a table.
	mostDense = 1 << 14
)

var (
	errClassDropped = errors.New("a class was dropped")
	steps           = []string{"equal", "less", "lessequal", "trunc", "floor", "ceil", "round", "sign", "mod", "fmod", "isnan", "fill", "gate", "bitand", "bitor", "bitxor"}
)

// isTable reports whether a value is best computed as one weight for each element and class.
func (b *builder) isTable(v *tensor.Value) bool {
	switch v.Op.(type) {
	case *tensor.Reshape, *tensor.Gather, *tensor.Leaves, *tensor.Const:
		return false
	}
	if !b.IsFinite(v) {
		return false
	}
	isStep := v.Traits().IsDiscrete || slices.Contains(steps, lineage.Function(v))
	return b.Tested(v) != nil || b.workOf(v) <= fewEntries || isStep && b.workOf(v) <= lineage.MostEntries
}

func (b *builder) workOf(v *tensor.Value) int {
	if _, known := b.work[v]; !known {
		b.work[v] = b.Entries(v, b.keys)
		for _, arg := range v.Args {
			if _, isTrees := v.Op.(*tensor.Leaves); !isTrees && b.IsFinite(arg) {
				b.work[v] = max(b.work[v], b.workOf(arg))
			}
		}
	}
	return b.work[v]
}

// tabulate returns what each element is in each class of its root.
func (b *builder) tabulate(v *tensor.Value) ([][]float64, error) {
	if entries := b.Entries(v, b.keys); entries > lineage.MostEntries {
		return nil, b.origin.Blame(hint.Add(fmt.Errorf("its table would have %d entries, and the limit is %d", entries, lineage.MostEntries),
			"use fewer categories, or pass --mode assisted"))
	}
	if slices.ContainsFunc(b.Roots(v), func(root *lineage.Root) bool { return lineage.Classes(root, b.keys) == 0 }) {
		return nil, b.origin.Blame(errors.New("it has no answer for any category of some input"))
	}
	return b.Table(v, b.keys), nil
}

// dropUndefined takes the classes for which a table has NaN out of the client's codes, so that it refuses them.
func (b *builder) dropUndefined(roots []*lineage.Root, table [][]float64) (err error) {
	for root, classes := range lineage.Failures(roots, table, math.IsNaN) {
		if root == nil || root.Formula == nil {
			return b.origin.Blame(errors.New("its result is undefined for some leaf of a tree, or for all inputs"))
		}
		lineage.Drop(b.keys[root], classes)
		err = errClassDropped
	}
	return err
}

func (b *builder) table(v *tensor.Value) (*tensor.Value, error) {
	listed := v
	if _, isEmbedding := v.Op.(*tensor.Embed); isEmbedding || lineage.Is[*tensor.OneHot](v) && b.Entries(v, b.keys) > mostDense {
		listed = v.Args[0]
	}
	roots := b.Roots(listed)
	table, err := b.tabulate(listed)
	if err == nil {
		err = b.dropUndefined(roots, table)
	}
	if err != nil {
		return nil, err
	}
	b.spell(roots)
	switch op := v.Op.(type) {
	case *tensor.Embed:
		rows, err := b.embedding(v, op, roots, table)
		if err == nil && len(op.Table) > 0 {
			ends := []float64{slices.Min(op.Table), slices.Max(op.Table)}
			setRange(rows, func(int) []float64 { return ends })
		}
		return rows, err
	case *tensor.OneHot:
		if listed != v {
			return b.oneHot(v, op.Depth, roots, table), nil
		}
	}
	weighed := b.affine(v.Shape, func(e int) (bias float64, entries []entry) {
		if roots[e] == nil {
			return table[e][0], nil
		}
		for class, x := range table[e] {
			entries = append(entries, entry{b.classSpot(roots[e], class), x})
		}
		return 0, entries
	})
	setRange(weighed, func(e int) []float64 { return table[e] })
	return weighed, nil
}

func setRange(v *tensor.Value, entries func(element int) []float64) {
	v.Range = &tensor.Range{}
	for e := range v.Shape.Size() {
		v.Range.Lo, v.Range.Hi = append(v.Range.Lo, slices.Min(entries(e))), append(v.Range.Hi, slices.Max(entries(e)))
	}
}

func (b *builder) classSpot(root *lineage.Root, class int) spot {
	return spot{b.hot[root].value, b.hot[root].element + class}
}

// rowAt returns the row of a table that an index picks, if it picks one.
func rowAt(index float64, rows int) (int, bool) {
	return (int(index) + rows) % rows, -float64(rows) <= index && index < float64(rows)
}

// oneHot takes each element's index in each class.
func (b *builder) oneHot(v *tensor.Value, depth int, roots []*lineage.Root, indices [][]float64) *tensor.Value {
	rows, bias := make([][]entry, v.Shape.Size()), make([]float64, v.Shape.Size())
	for e, root := range roots {
		for class, index := range indices[e] {
			if place, found := rowAt(index, depth); found && root == nil {
				bias[e*depth+place] = 1
			} else if found {
				rows[e*depth+place] = append(rows[e*depth+place], entry{b.classSpot(root, class), 1})
			}
		}
	}
	return b.affine(v.Shape, func(e int) (float64, []entry) { return bias[e], rows[e] })
}

// embedding is one product for all the elements whose classes pick the same rows, so that those are stored once.
func (b *builder) embedding(v *tensor.Value, op *tensor.Embed, roots []*lineage.Root, indices [][]float64) (*tensor.Value, error) {
	width, found := len(op.Table)/op.Rows, make([]spot, v.Shape.Size())
	for e, first := range indices {
		if width == 0 || found[e*width].value != nil {
			continue
		}
		table, err := b.rowsOf(op, first)
		if err != nil {
			return nil, err
		}
		alike, product := []int{e}, b.add(&tensor.Const{Data: table}, tensor.Shape{len(first), width})
		if roots[e] != nil {
			for other := e + 1; other < len(roots); other++ {
				if roots[other] != nil && slices.Equal(indices[other], first) {
					alike = append(alike, other)
				}
			}
			var hot []spot
			for _, element := range alike {
				for class := range first {
					hot = append(hot, b.classSpot(roots[element], class))
				}
			}
			product = b.add(&tensor.MatMul{}, tensor.Shape{len(alike), width}, b.pick(tensor.Shape{len(alike), len(first)}, hot), product)
		}
		for i, element := range alike {
			for k := range width {
				found[element*width+k] = spot{product, i*width + k}
			}
		}
	}
	return b.pick(v.Shape, found), nil
}

// rowsOf returns the rows of a table that some indices pick. Those of a whole table are the table itself.
func (b *builder) rowsOf(op *tensor.Embed, indices []float64) (rows []float64, err error) {
	width, inOrder := len(op.Table)/op.Rows, len(indices) <= op.Rows
	for class, index := range indices {
		inOrder = inOrder && index == float64(class)
	}
	if inOrder {
		return op.Table[:len(indices)*width], nil
	}
	for _, index := range indices {
		row, found := rowAt(index, op.Rows)
		if !found {
			return nil, b.origin.Blame(fmt.Errorf("it looks up the index %v in a table of %d rows", index, op.Rows))
		}
		rows = append(rows, op.Table[row*width:][:width]...)
	}
	return rows, nil
}

// originOfTable lists the nodes that a table stands for.
func (b *builder) originOfTable(v *tensor.Value, seen map[*tensor.Value]bool) (origin ir.Origin) {
	if seen[v] || lineage.Is[*tensor.Leaves](v) || !b.IsFinite(v) {
		return nil
	}
	seen[v] = true
	for _, arg := range v.Args {
		origin = origin.With(b.originOfTable(arg, seen))
	}
	return origin.With(v.Origin)
}
