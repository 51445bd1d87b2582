package encode

import (
	"math"
	"slices"

	"github.com/hecc/hecc/internal/lineage"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/runtime/coding"
)

// One-hot codes go in two digits once they would fill more than mostPlainSlots, unless they are short anyway.
// Digits cost two levels.
const mostPlainSlots, leastForDigits = 1 << 15, 256

// code is a tensor of the client's that grows as parts of it are asked for.
type code struct {
	*tensor.Value
	recipe *coding.Recipe
	size   int
}

// spot is an element of a value, or the first of several.
type spot struct {
	value   *tensor.Value
	element int
}

// codes holds what the client sends. Small inputs share a few tensors, and so a few ciphertexts.
type codes struct {
	// marks holds one-hot codes and flags.
	marks, fractions, wholes *code
	hot, flag, number        map[*lineage.Root]spot
	standIns                 map[*lineage.Root]float64
	// maps lists those that may read a code whose size is not final.
	maps []*tensor.Value
}

func (b *builder) newCode(name string) *code {
	recipe := &coding.Recipe{}
	return &code{Value: b.add(&tensor.Code{Name: name, Recipe: recipe}, nil, b.program.Inputs()...), recipe: recipe}
}

func (b *builder) openCodes() {
	b.codes = codes{
		marks: b.newCode("categories and gaps"), fractions: b.newCode("numbers"), wholes: b.newCode("whole numbers"),
		hot: map[*lineage.Root]spot{}, flag: map[*lineage.Root]spot{}, number: map[*lineage.Root]spot{}, standIns: map[*lineage.Root]float64{},
	}
}

func (b *builder) closeCodes() {
	for _, v := range b.maps {
		for k, term := range v.Op.(*tensor.Affine).Terms {
			term.Columns = v.Args[k].Shape.Size()
		}
	}
}

// extend adds a part to a code.
func (b *builder) extend(c *code, key coding.Key, part coding.Part) spot {
	if c.size == 0 {
		c.Origin = b.origin
	}
	part.Key, part.At = len(c.recipe.Keys), c.size
	c.recipe.Keys, c.recipe.Parts = append(c.recipe.Keys, key), append(c.recipe.Parts, part)
	c.size += part.Count
	c.Shape = tensor.Shape{c.size}
	return spot{c.Value, part.At}
}

// spell gives each of some roots a one-hot code, if it has none.
func (b *builder) spell(roots []*lineage.Root) {
	var sizes []int
	bySize := map[int][]*lineage.Root{}
	for _, root := range roots {
		if _, known := b.hot[root]; known || root == nil {
			continue
		}
		if b.hot[root] = (spot{b.copies[root.Value], root.First}); root.Formula == nil {
			continue
		}
		size := lineage.Classes(root, b.keys)
		if bySize[size] == nil {
			sizes = append(sizes, size)
		}
		bySize[size] = append(bySize[size], root)
	}
	for _, size := range sizes {
		if group := bySize[size]; size >= leastForDigits && size*len(group)*b.batch > mostPlainSlots {
			b.spellInDigits(group, size)
			continue
		}
		for _, root := range bySize[size] {
			b.hot[root] = b.extend(b.marks, *b.keys[root], coding.Part{Kind: coding.OneHot, Count: size})
		}
	}
}

// spellInDigits has the server multiply out the one-hot codes of two digits.
func (b *builder) spellInDigits(roots []*lineage.Root, classes int) {
	radix := 1 << int(math.Ceil(math.Log2(float64(classes))/2))
	rows := (classes + radix - 1) / radix
	high, low := b.newCode("high digits"), b.newCode("low digits")
	for _, root := range roots {
		b.extend(high, *b.keys[root], coding.Part{Kind: coding.OneHot, Count: rows, Unit: radix})
		b.extend(low, *b.keys[root], coding.Part{Kind: coding.OneHot, Count: radix, Radix: radix})
	}
	high.Shape, low.Shape = tensor.Shape{len(roots), rows, 1}, tensor.Shape{len(roots), 1, radix}
	// Each row of the product takes the high digits one further on, so that those are rotated and not spread.
	shape := tensor.Shape{len(roots), rows, radix}
	turned, back := make([]int32, shape.Size()), make([]int32, shape.Size())
	for e := range turned {
		root, digit := e/radix/rows, (e/radix%rows+e%radix)%rows
		turned[e] = int32(root*rows + digit)
		back[int(turned[e])*radix+e%radix] = int32(e)
	}
	product := b.add(&tensor.Gather{Index: back}, shape, b.binary("mul", b.add(&tensor.Gather{Index: turned}, shape, high.Value), low.Value))
	for i, root := range roots {
		b.hot[root] = spot{product, i * rows * radix}
	}
}

// pick returns a tensor of elements of other values. A spot without a value gives 0.
func (b *builder) pick(shape tensor.Shape, spots []spot) *tensor.Value {
	var args []*tensor.Value
	var parts []*tensor.Value
	for _, s := range spots {
		if s.value != nil && !slices.Contains(args, s.value) {
			args = append(args, s.value)
		}
	}
	// A code may still grow, so no index may count past one.
	for _, arg := range args {
		index := slices.Repeat([]int32{-1}, len(spots))
		for e, s := range spots {
			if s.value == arg {
				index[e] = int32(s.element)
			}
		}
		parts = append(parts, b.add(&tensor.Gather{Index: index}, shape, arg))
	}
	for _, part := range parts[1:] {
		parts[0] = b.binary("add", parts[0], part)
	}
	return parts[0]
}

// entry is a weight on an element of some value.
type entry struct {
	spot
	weight float64
}

// affine returns a map whose rows are asked for in turn. A row's entries on one value must be in order.
func (b *builder) affine(shape tensor.Shape, row func(e int) (bias float64, entries []entry)) *tensor.Value {
	op := &tensor.Affine{Bias: make([]float64, shape.Size())}
	var args []*tensor.Value
	for e := range op.Bias {
		var entries []entry
		op.Bias[e], entries = row(e)
		for _, at := range entries {
			k := slices.Index(args, at.value)
			if k < 0 {
				k, args, op.Terms = len(args), append(args, at.value), append(op.Terms, &tensor.Sparse{Start: make([]int, e+1)})
			}
			term := op.Terms[k]
			term.Column, term.Weight = append(term.Column, int32(at.element)), append(term.Weight, at.weight)
		}
		for _, term := range op.Terms {
			term.Start = append(term.Start, len(term.Column))
		}
	}
	if args == nil {
		return b.add(&tensor.Const{Data: op.Bias}, shape)
	}
	v := b.add(op, shape, args...)
	b.maps = append(b.maps, v)
	return v
}
