package simplify

import (
	"fmt"
	"slices"

	"github.com/hecc/hecc/ir"
	"github.com/hecc/hecc/ir/tensor"
)

// emitter writes nodes, their views and the tails as a program.
type emitter struct {
	program *tensor.Program
	order   order
	values  map[*node]*tensor.Value
	// steps holds the views and the steps of tails, so that equal ones are written once.
	steps map[stepKey]*tensor.Value
}

type stepKey struct {
	arg       *tensor.Value
	operation string
}

func emit(source *tensor.Program, nodes []*node, results []operand, tails []tail) *tensor.Program {
	e := emitter{&tensor.Program{}, newOrder(source), map[*node]*tensor.Value{}, map[stepKey]*tensor.Value{}}
	for _, n := range nodes {
		args := make([]*tensor.Value, len(n.args))
		for i, arg := range n.args {
			args[i] = e.view(arg, n.trail)
		}
		e.values[n] = e.program.Add(n.op, slices.Clone(n.shape), e.order.origin(n.trail), args...)
	}
	for i, out := range source.Outputs {
		out.Value = e.view(results[i], results[i].base.trail)
		for _, step := range tails[i] {
			out.Value = e.step(step.Op, step.Shape, step.Origin, out.Value)
		}
		e.program.Outputs = append(e.program.Outputs, out)
	}
	return e.program
}

// view writes a plain view. One that no ONNX node asked for takes the origin fallback.
func (e emitter) view(o operand, fallback *trail) *tensor.Value {
	base := e.values[o.base]
	var op tensor.Op = &tensor.Gather{Index: o.index}
	if o.index == nil {
		if slices.Equal(o.shape, base.Shape) {
			return base
		}
		op = &tensor.Reshape{}
	}
	origin := e.order.origin(o.arranged)
	if len(origin) == 0 {
		origin = e.order.origin(fallback)
	}
	return e.step(op, o.shape, origin, base)
}

func (e emitter) step(op tensor.Op, shape tensor.Shape, origin ir.Origin, arg *tensor.Value) *tensor.Value {
	key := stepKey{arg, fmt.Sprintf("%v %T %v", shape, op, op)}
	if e.steps[key] == nil {
		e.steps[key] = e.program.Add(op, slices.Clone(shape), nil, arg)
	}
	v := e.steps[key]
	v.Origin = e.order.origin(join(&trail{nodes: v.Origin}, &trail{nodes: origin}))
	return v
}
