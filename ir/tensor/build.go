package tensor

import (
	"slices"

	"github.com/hecc/hecc/ir"
)

// Add appends an operation to the program and returns its value.
func (p *Program) Add(op Op, shape Shape, origin ir.Origin, args ...*Value) *Value {
	v := &Value{Op: op, Args: slices.Clone(args), Shape: shape, Origin: origin}
	p.Values = append(p.Values, v)
	return v
}

// Prune drops the values that no output needs. It keeps every input.
func (p *Program) Prune() {
	needed := map[*Value]bool{}
	for _, out := range p.Outputs {
		needed[out.Value] = true
	}
	for _, v := range slices.Backward(p.Values) {
		if _, isInput := v.Op.(*Input); isInput || needed[v] {
			needed[v] = true
			for _, arg := range v.Args {
				needed[arg] = true
			}
		}
	}
	p.Values = slices.DeleteFunc(p.Values, func(v *Value) bool { return !needed[v] })
}
