package pack

import (
	"github.com/hecc/hecc/ir"
	"github.com/hecc/hecc/passes/internal/sparse"
)

// view is a tensor that costs nothing: its element e is factor[e] times element index[e] of a
// node's value, plus offset[e]. Each slice is nil where it would change nothing.
type view struct {
	node           *node
	index          []int32
	factor, offset []float64
	origin         ir.Origin
}

func (v view) source(e int) int {
	if v.index == nil {
		return e
	}
	return int(v.index[e])
}

func (v view) scaling(e int) (factor, offset float64) {
	if v.factor == nil {
		return 1, 0
	}
	return v.factor[e], v.offset[e]
}

// stored returns the view's element e as factor times a slot of its node, plus offset.
func (v view) stored(e int) (factor, offset float64) {
	factor, offset = v.scaling(e)
	return factor * v.node.scale[v.source(e)], factor*v.node.shift[v.source(e)] + offset
}

// pick returns the view whose element e is weight[e] times element index[e] of v, plus bias[e].
func (v view) pick(index []int32, weight, bias []float64, origin ir.Origin) view {
	picked := view{node: v.node, index: make([]int32, len(index)), origin: v.origin.With(origin)}
	picked.factor, picked.offset = make([]float64, len(index)), make([]float64, len(index))
	inPlace := len(index) == v.node.size()
	for e, from := range index {
		picked.index[e] = int32(v.source(int(from)))
		inPlace = inPlace && picked.index[e] == int32(e)
		picked.factor[e], picked.offset[e] = v.scaling(int(from))
		if weight != nil {
			picked.factor[e], picked.offset[e] = weight[e]*picked.factor[e], weight[e]*picked.offset[e]+bias[e]
		}
	}
	if inPlace {
		picked.index = nil
	}
	return picked
}

func (v view) picksNoneTwice() bool { return sparse.Distinct(v.index, v.node.size()) }

func (v view) picksEachOnce() bool {
	return v.index == nil || len(v.index) == v.node.size() && v.picksNoneTwice()
}
