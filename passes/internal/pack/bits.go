package pack

import (
	"slices"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/cost"
)

// addBits adds the node of an input that the client sends as bits, and reports whether it is one.
func (g *graph) addBits(input *tensor.Value) bool {
	for _, v := range g.Program.Values {
		if _, ok := v.Op.(*tensor.Bits); ok && v.Args[0] == input {
			size := v.Shape.Size()
			g.views[v] = view{node: g.add(&node{kind: cost.Input, value: v, scale: slices.Repeat([]float64{1}, size), shift: make([]float64, size)})}
			return true
		}
	}
	return false
}

// isPlainInput reports whether the node is an input whose layout may follow the maps that read it. How
// they read bits depends on the trees, which the client must not learn.
func (n *node) isPlainInput() bool {
	_, isPlain := n.value.Op.(*tensor.Input)
	return isPlain && n.kind == cost.Input
}
