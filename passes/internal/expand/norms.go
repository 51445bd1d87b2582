package expand

import (
	"math"
	"slices"

	"github.com/hecc/hecc/internal/lineage"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/calibrate"
)

// A row whose mean square varies by more than mostRatio between samples is normalised in two steps. One series would be long, and
// would amplify noise by that ratio.
const mostRatio = 200

// An epsilon under this share of the least mean square is lost in the rounding of a float32.
const negligible = 1e-8

// norm is a value that is x over the root of factor·Σx² + epsilon.
type norm struct {
	x, square       *tensor.Value
	sum             *tensor.Reduce
	factor, epsilon float64
	// seen is the range of square, which is what the root is taken of.
	seen *tensor.Range
}

// findNorms returns them by their results.
func findNorms(p *tensor.Program) map[*tensor.Value]*norm {
	norms := map[*tensor.Value]*norm{}
	for _, v := range p.Values {
		try := func(x, square *tensor.Value) {
			if n := (&norm{x: x, square: square, factor: 1}); square != nil && n.read(square) {
				norms[v] = n
			}
		}
		switch lineage.Function(v) {
		case "mul":
			try(v.Args[0], baseOf(v.Args[1], -0.5))
			try(v.Args[1], baseOf(v.Args[0], -0.5))
		case "div":
			try(v.Args[0], baseOf(v.Args[1], 0.5))
		}
	}
	return norms
}

// scalarOf returns the number that is the second argument of a Binary, if it is one.
func scalarOf(v *tensor.Value) (float64, bool) {
	if len(v.Args) == 2 && len(constantOf(v.Args[1])) == 1 {
		return constantOf(v.Args[1])[0], true
	}
	return 0, false
}

// baseOf returns the value of which v is a power, or nil.
func baseOf(v *tensor.Value, power float64) *tensor.Value {
	c, hasScalar := scalarOf(v)
	switch name := lineage.Function(v); {
	case power == 1:
		return v
	case name == "sqrt":
		return baseOf(v.Args[0], 2*power)
	case name == "reciprocal":
		return baseOf(v.Args[0], -power)
	case name == "div" && slices.Equal(constantOf(v.Args[0]), []float64{1}):
		return baseOf(v.Args[1], -power)
	case name == "pow" && hasScalar && c == power, name == "mul" && power == 2 && v.Args[0] == v.Args[1]:
		return v.Args[0]
	}
	return nil
}

// read takes the factor and epsilon from a value, and reports whether the rest is the sum of the squares of x.
func (n *norm) read(v *tensor.Value) bool {
	if op, isReduce := v.Op.(*tensor.Reduce); isReduce {
		n.sum = op
		return op.Name == "add" && baseOf(v.Args[0], 2) == n.x && slices.Equal(v.Shape, n.square.Shape) && n.factor > 0 && n.epsilon >= 0
	}
	c, hasScalar := scalarOf(v)
	switch name := lineage.Function(v); {
	case hasScalar && name == "add":
		n.epsilon += n.factor * c
	case hasScalar && name == "mul":
		n.factor *= c
	case hasScalar && name == "div":
		n.factor /= c
	case !is[*tensor.Reshape](v):
		return false
	}
	return n.read(v.Args[0])
}

func (n *norm) watcher() watcher {
	return watcher{[]*tensor.Value{n.square}, func(batch *calibrate.Batch) {
		if len(batch.Values[n.square]) == batch.Size*n.square.Shape.Size() {
			n.seen = batch.Widen(n.seen, n.square)
		}
	}}
}

// isWide goes row by row, since each may have an interval of its own.
func (n *norm) isWide() bool {
	if n == nil || n.seen == nil || !(slices.Min(n.seen.Lo) > 0 && slices.Max(n.seen.Hi) < math.Inf(1)) {
		return false
	}
	for e, lo := range n.seen.Lo {
		if n.seen.Hi[e] > mostRatio*lo {
			return true
		}
	}
	return false
}

// normaliseTwice first scales each row down roughly, if it is larger than the middle of the range, and then normalises that. Each
// series so spans the root of the ratio, and the errors of the first cancel.
func (b *builder) normaliseTwice(n *norm) *tensor.Value {
	least, most := slices.Min(n.seen.Lo), slices.Max(n.seen.Hi)
	middle := math.Sqrt(least * most)
	demand := &tensor.Demand{Lo: middle / roughSums, Hi: roomForTotal * most, LoProved: true, Error: roughError}
	rough := b.demanded(b.binary("add", b.copies[n.square], b.number(middle)), demand, "sqrt", "reciprocal")
	y := b.binary("mul", b.copies[n.x], rough)
	square := b.times(b.apply(n.sum, b.square(y)), n.factor)
	if n.epsilon > negligible*least {
		square = b.binary("add", square, b.times(b.square(rough), n.epsilon))
	}
	return b.binary("mul", y, b.demanded(square, nil, "sqrt", "reciprocal"))
}
