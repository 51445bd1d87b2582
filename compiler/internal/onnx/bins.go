package onnx

import (
	"math"
	"slices"

	"github.com/hecc/hecc/internal/lineage"
	"github.com/hecc/hecc/ir/tensor"
)

// mostIndicators bounds a comparison that is made exact to be a feature. Each column costs as much as one of a tree.
const mostIndicators = 256

// bins is a column of real numbers that comparisons cut into intervals. It is spelled as a tree with a leaf for each,
// and a last one for NaN, so that what follows is a table.
type bins struct {
	column     feature
	thresholds []float64
	isNeeded   bool
	firstLeaf  int
}

// binTest is one element of a comparison with a constant.
type binTest struct {
	*bins
	holds func(x float64) bool
}

// binner holds the comparisons that are made exact.
type binner struct {
	*lowering
	columns []*bins
	tests   map[*tensor.Value][]binTest
	width   floatLine
}

// binColumns replaces the comparisons of real columns with constants that no polynomial could stand in for, because
// the model picks a category by them, or takes their 0 or 1 as a feature.
func (r *reader) binColumns() {
	b := &binner{lowering: &lowering{reader: r, node: &node{}}, tests: map[*tensor.Value][]binTest{}, width: 32}
	picks, features := r.picking(), r.indicating()
	var compared []*tensor.Value
	for _, v := range r.program.Values {
		isIndicator := features[v] && v.Shape.Size() <= mostIndicators
		if function := lineage.Function(v); (function == "less" || function == "lessequal") && (picks[v] || isIndicator) && r.isOfRealColumns(v) {
			if compared = append(compared, v); r.doubles[v] {
				b.width = 64
			}
		}
	}
	for _, v := range compared {
		b.note(v)
	}
	if len(b.tests) == 0 {
		return
	}
	values := r.program.Values
	r.program.Values = r.program.Inputs()
	leaves := b.leaves()
	for _, v := range values {
		switch {
		case b.tests[v] != nil:
			b.replace(v, leaves)
		case len(v.Args) == 0 && !(&value{Value: v}).isConstant():
			continue
		}
		r.program.Values = append(r.program.Values, v)
	}
	r.program.Prune()
	r.lineage = lineage.New(r.program)
}

// picking marks the values from which a column alone leads to a look-up or a choice.
func (r *reader) picking() map[*tensor.Value]bool {
	picks := map[*tensor.Value]bool{}
	for _, v := range slices.Backward(r.program.Values) {
		if !picks[v] && !lineage.LooksUp(v) && !lineage.Is[*tensor.ArgMax](v) {
			continue
		}
		for _, arg := range v.Args {
			picks[arg] = picks[arg] || r.lineage.FollowsInputs(v)
		}
	}
	return picks
}

// indicating marks the values that a model uses for more than to choose between functions of their own column, as
// an activation that is spelled with Where does.
func (r *reader) indicating() map[*tensor.Value]bool {
	features := map[*tensor.Value]bool{}
	for _, output := range r.program.Outputs {
		features[output.Value] = true
	}
	for _, v := range slices.Backward(r.program.Values) {
		varying := slices.DeleteFunc(slices.Clone(v.Args), lineage.Is[*tensor.Const])
		joinsColumn := lineage.Is[*tensor.Binary](v) && len(varying) > 1 && r.lineage.FollowsInputs(v)
		for _, arg := range varying {
			features[arg] = features[arg] || !r.lineage.FollowsInputs(v) || features[v] && !joinsColumn
		}
	}
	return features
}

func (r *reader) isOfRealColumns(v *tensor.Value) bool {
	return r.lineage.FollowsInputs(v) && !r.lineage.IsFinite(v) && slices.ContainsFunc(r.lineage.Roots(v), func(root *lineage.Root) bool {
		return root != nil && !r.program.Inputs()[root.Formula[0].Input].Op.(*tensor.Input).Integer
	})
}

// note adds a comparison's thresholds, unless it cannot be traced back to inputs. It then stays as it is.
func (b *binner) note(v *tensor.Value) {
	features := make([]feature, v.Shape.Size())
	for e := range features {
		f, stuck := b.traceBack(v, e)
		if features[e] = f; stuck != nil || f.input == nil || len(f.input.Args) > 0 {
			return
		}
	}
	if b.origin == nil {
		b.origin = v.Origin
	}
	isTrue := &treeNode{mode: "BRANCH_GT", levels: []float64{0.5}}
	for _, f := range features {
		at := slices.IndexFunc(b.columns, func(c *bins) bool { return c.column.input == f.input && c.column.element == f.element })
		if at < 0 {
			at, b.columns = len(b.columns), append(b.columns, &bins{column: f})
		}
		_, after := f.flips(b.width, isTrue, true)
		column := b.columns[at]
		column.thresholds, column.isNeeded = append(column.thresholds, after...), column.isNeeded || !f.takesGap(false)
		b.tests[v] = append(b.tests[v], binTest{column, func(x float64) bool { return through(f.steps, x) == 1 }})
	}
}

func (b *binner) leaves() *tensor.Value {
	op, starts := &tensor.Leaves{Width: int(b.width), Depth: 2}, map[*tensor.Value]int{}
	var args []*tensor.Value
	size := 0
	for _, c := range b.columns {
		if _, listed := starts[c.column.input]; !listed {
			starts[c.column.input], args, size = size, append(args, c.column.input), size+c.column.input.Shape.Size()
		}
		element, first := int32(starts[c.column.input]+c.column.element), int32(len(op.Element))
		slices.Sort(c.thresholds)
		// The first comparison holds only for NaN, which passes no other.
		op.Threshold = append(append(op.Threshold, math.MaxFloat64), c.thresholds...)
		op.Element = append(op.Element, slices.Repeat([]int32{element}, 1+len(c.thresholds))...)
		op.Missing = append(append(op.Missing, true), make([]bool, len(c.thresholds))...)
		c.firstLeaf = len(op.Paths)
		for i := range int32(len(c.thresholds) + 1) {
			path := tensor.Path{Base: 1, Minus: []int32{first + i}}
			if i == 0 {
				path = tensor.Path{Plus: []int32{first}}
			}
			if int(i) < len(c.thresholds) {
				path.Plus = append(path.Plus, first+i+1)
			}
			op.Paths = append(op.Paths, path)
		}
		op.Paths, op.Trees = append(op.Paths, tensor.Path{Base: 1, Minus: []int32{first}}), append(op.Trees, int32(len(c.thresholds)+2))
		if c.isNeeded {
			op.Needed = append(op.Needed, element)
		}
	}
	return b.program.Add(op, tensor.Shape{len(op.Paths)}, b.origin, args...)
}

// replace makes a comparison the sum of the leaves in which it holds.
func (b *binner) replace(v, leaves *tensor.Value) {
	tests, most := b.tests[v], 0
	for _, t := range tests {
		most = max(most, len(t.thresholds)+2)
	}
	index, weights := slices.Repeat([]int32{-1}, len(tests)*most), make([]float64, len(tests)*most)
	for e, t := range tests {
		for i, x := range append(slices.Clip(t.thresholds), b.width.at(b.width.last()), math.NaN()) {
			index[e*most+i], weights[e*most+i] = int32(t.firstLeaf+i), truth(t.holds(x))
		}
	}
	add := func(op tensor.Op, columns int, args ...*tensor.Value) *tensor.Value {
		return b.program.Add(op, tensor.Shape{len(tests), columns}, v.Origin, args...)
	}
	terms := add(&tensor.Binary{Name: "mul"}, most, add(&tensor.Gather{Index: index}, most, leaves), add(&tensor.Const{Data: weights}, most))
	v.Op, v.Args = &tensor.Reshape{}, []*tensor.Value{add(&tensor.Reduce{Name: "add", Axes: []int{1}}, 1, terms)}
}
