package pack

import (
	"slices"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/cost"
	"github.com/hecc/hecc/passes/internal/simplify"
	"github.com/hecc/hecc/passes/internal/sparse"
	"github.com/hecc/hecc/runtime/stencil"
	"gonum.org/v1/gonum/floats"
)

// mostUnskewed is the most diagonals with which the right operand is shifted in one map. Beyond it a second level pays.
const mostUnskewed = 128

// attention packs a product of encrypted matrices. A position is (index·heads + head)·lanes + token. The index is a feature, or
// for scores the distance from the query's token to the key's, so each operand takes tokens × width slots.
//
// Step s multiplies each index of the result by the left operand's that is s further on, so that operand is only rotated. Once each
// feature of the right operand is skewed by its own number of tokens, it is only shifted. The steps then add up as blocks.
type attention struct {
	matrices, rows, inner, columns int
	// weighsValues says that the left operand holds scores. Otherwise the result does.
	weighsValues bool
	// heads and lanes are padded to powers of two.
	heads, lanes int
}

func newAttention(v *tensor.Value) attention {
	a := attention{matrices: v.Shape[0], rows: v.Shape[1], inner: v.Args[0].Shape[2], columns: v.Shape[2], heads: powerOfTwo(v.Shape[0])}
	switch ofInner, ofColumns := simplify.AreAlike(a.rows, a.inner), simplify.AreAlike(a.rows, a.columns); {
	case (a.inner == a.rows) != (a.columns == a.rows):
		a.weighsValues = a.inner == a.rows
	case ofInner != ofColumns:
		a.weighsValues = ofInner
	default:
		// The shapes do not tell. Keys are a transposed view, and values are not.
		view, isView := v.Args[1].Op.(*tensor.Gather)
		a.weighsValues = !isView || view.Index[a.columns]-view.Index[0] > view.Index[1]-view.Index[0]
	}
	return a
}

func (s seating) attention(v *tensor.Value) attention {
	a := newAttention(v)
	a.lanes = int(s.lanes)
	return a
}

// keysAndFeatures returns the sizes of the right operand's axes in that order.
func (a attention) keysAndFeatures() (keys, features int) {
	if a.weighsValues {
		return a.inner, a.columns
	}
	return a.columns, a.inner
}

func (a attention) tokens() int {
	keys, _ := a.keysAndFeatures()
	return max(a.rows, keys)
}

func (a attention) position(index, matrix, token int) int32 {
	return int32((index*a.heads+matrix)*a.lanes + token&(a.lanes-1))
}

// byQuery places a stack of matrices with a row for each query.
func (a attention) byQuery(columns int, areScores bool) []int32 {
	positions := make([]int32, a.matrices*a.rows*columns)
	for e := range positions {
		matrix, row, index := e/columns/a.rows, e/columns%a.rows, e%columns
		if areScores {
			index = (index - row) & (a.lanes - 1)
		}
		positions[e] = a.position(index, matrix, row)
	}
	return positions
}

// byKey places the right operand, with each feature moved back by so many tokens times its number.
func (a attention) byKey(skew int) []int32 {
	positions := make([]int32, a.matrices*a.inner*a.columns)
	for e := range positions {
		matrix, feature, key := e/a.columns/a.inner, e/a.columns%a.inner, e%a.columns
		if a.weighsValues {
			feature, key = key, feature
		}
		positions[e] = a.position(feature, matrix, key-skew*feature)
	}
	return positions
}

func (a attention) resultPositions() []int32 { return a.byQuery(a.columns, !a.weighsValues) }

func (a attention) operandPositions(k int) []int32 {
	if k == 0 {
		return a.byQuery(a.inner, a.weighsValues)
	}
	return a.byKey(0)
}

// terms lists every product in the order of its position, by its element of each operand and of the result.
func (a attention) terms() (positions, left, right, result []int32) {
	_, features := a.keysAndFeatures()
	ofLeft, ofResult := powerOfTwo(features), a.lanes
	if a.weighsValues {
		ofLeft, ofResult = ofResult, ofLeft
	}
	long := max(ofLeft, ofResult)
	for step := range min(ofLeft, ofResult) {
		for index := range long {
			for matrix := range a.matrices {
				for row := range a.rows {
					k, column := (index+step)&(ofLeft-1), index&(ofResult-1)
					if a.weighsValues {
						k = (k + row) & (a.lanes - 1)
					} else {
						column = (column + row) & (a.lanes - 1)
					}
					if k < a.inner && column < a.columns {
						positions = append(positions, a.position(step*long+index, matrix, row))
						left, right = append(left, int32((matrix*a.rows+row)*a.inner+k)), append(right, int32((matrix*a.inner+k)*a.columns+column))
						result = append(result, int32((matrix*a.rows+row)*a.columns+column))
					}
				}
			}
		}
	}
	return positions, left, right, result
}

// needsSkew reports whether one map would take too many diagonals to shift the right operand.
func (a attention) needsSkew() bool {
	_, features := a.keysAndFeatures()
	steps, shifts := min(features, a.lanes), a.lanes
	if a.weighsValues {
		shifts = steps
	}
	return 2*steps*shifts > mostUnskewed
}

// lowerMatMul adds nodes that stand for no value of the program, and then the sum of their products.
func (g *graph) lowerMatMul(v *tensor.Value) {
	a, keys := g.seats.attention(v), v.Args[1]
	if a.needsSkew() {
		keys = g.copied(keys, simplify.IdentityIndex(keys.Shape.Size()), a.byKey(1), v).value
	}
	positions, left, right, result := a.terms()
	factors := []*node{g.copied(v.Args[0], left, positions, v), g.copied(keys, right, positions, v)}

	products := &tensor.Value{Op: &tensor.Binary{Name: "mul"}, Shape: tensor.Shape{len(positions)}, Origin: v.Origin}
	products.Args = []*tensor.Value{factors[0].value, factors[1].value}
	n := slotwise(cost.Product, products, factors...)
	n.sensitivity, products.Range = simplify.Picked(g.Sensitivity[v], result), &tensor.Range{Lo: make([]float64, len(result)), Hi: make([]float64, len(result))}
	for e := range result {
		n.scale[e] = factors[0].scale[e] * factors[1].scale[e]
		reach := magnitude(products.Args[0].Range, e) * magnitude(products.Args[1].Range, e)
		products.Range.Lo[e], products.Range.Hi[e] = -reach, reach
	}
	g.addSlotwise(n)

	sum := &stencil.Matrix{Taps: stencil.Side{Keys: []int64{0}}, Weights: []float64{1}}
	sum.Rows.Keys, sum.Columns.Keys = asKeys(simplify.IdentityIndex(v.Shape.Size())), asKeys(result)
	g.addLinear(&node{value: v, terms: []term{{sparse.FromStencil(sum), view{node: n}}}, bias: make([]float64, v.Shape.Size()), origin: v.Origin})
}

func magnitude(r *tensor.Range, e int) float64 { return max(-r.Lo[e], r.Hi[e]) }

func asKeys(index []int32) []int64 {
	keys := make([]int64, len(index))
	for e, i := range index {
		keys[e] = int64(i)
	}
	return keys
}

// copied adds a map that puts elements of a value at some positions, for the sake of a product.
func (g *graph) copied(from *tensor.Value, index, positions []int32, product *tensor.Value) *node {
	w, size := g.views[from], from.Shape.Size()
	v := &tensor.Value{Op: &tensor.Gather{Index: index}, Args: []*tensor.Value{from}, Shape: tensor.Shape{len(index)}, Origin: product.Origin}
	v.Range = &tensor.Range{Lo: simplify.Picked(from.Range.Lo, index), Hi: simplify.Picked(from.Range.Hi, index)}
	if len(index) == size && slices.IsSorted(index) {
		v.Shape = from.Shape
	}
	n := &node{value: v, terms: []term{{sparse.Selection(index, 0, size), w}}, bias: make([]float64, len(index)), origin: product.Origin}
	// The copies share their element's sensitivity, and each has noise of its own.
	n.sensitivity = simplify.Picked(g.sensitivityOf(from), index)
	floats.Scale(float64(size)/float64(len(index)), n.sensitivity)
	n.scale, n.shift = simplify.Picked(g.naturalScale(from), index), make([]float64, len(index))
	g.addLinear(n)
	n.positions = positions
	return n
}

func (g *graph) sensitivityOf(v *tensor.Value) []float64 {
	if known := g.Sensitivity[v]; known != nil {
		return known
	}
	return g.views[v].node.sensitivity
}
