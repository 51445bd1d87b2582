package simplify

import (
	"cmp"
	"slices"

	"github.com/hecc/hecc/ir"
	"github.com/hecc/hecc/ir/tensor"
)

// A trail is a set of ONNX nodes, held as a union that is worked out only at the end: joining lists
// at every step would take quadratic time. The nil trail is empty.
type trail struct {
	nodes ir.Origin
	parts []*trail
}

func join(parts ...*trail) *trail { return &trail{parts: parts} }

// order gives each ONNX node its place in the model.
type order map[ir.Node]int

func newOrder(p *tensor.Program) order {
	o := order{}
	for _, v := range p.Values {
		for _, node := range v.Origin {
			if _, known := o[node]; !known {
				o[node] = len(o)
			}
		}
	}
	return o
}

// origin returns the nodes of a trail in the model's order.
func (o order) origin(t *trail) ir.Origin {
	var origin ir.Origin
	seen := map[*trail]bool{nil: true}
	for pending := []*trail{t}; len(pending) > 0; pending = pending[1:] {
		if t := pending[0]; !seen[t] {
			seen[t] = true
			origin = append(origin, t.nodes...)
			pending = append(pending, t.parts...)
		}
	}
	slices.SortFunc(origin, func(a, b ir.Node) int { return cmp.Compare(o[a], o[b]) })
	return slices.Compact(origin)
}
