package tail

import (
	"slices"

	"github.com/hecc/hecc/ir"
	"github.com/hecc/hecc/ir/tensor"
)

// A logit is a value whose sigmoid is some other value.
type logit struct {
	value    *tensor.Value
	sigmoids ir.Origin
}

// Logits moves sigmoids past what commutes with them, so that the client can apply them. A
// binary classifier's Concat(1 - sigmoid(z), sigmoid(z)) is the sigmoid of Concat(-z, z).
type Logits struct {
	body  *tensor.Program
	found map[*tensor.Value]logit
}

// NewLogits adds what it makes to a program.
func NewLogits(p *tensor.Program) Logits { return Logits{p, map[*tensor.Value]logit{}} }

// Of returns the value whose sigmoid is v, and the nodes of that sigmoid. It returns nil if there is none.
func (f Logits) Of(v *tensor.Value) (*tensor.Value, ir.Origin) {
	found := f.find(v)
	return found.value, found.sigmoids
}

// find returns the logit of v, or the zero logit.
func (f Logits) find(v *tensor.Value) logit {
	found, ok := f.found[v]
	if !ok {
		found = f.derive(v)
		f.found[v] = found
	}
	return found
}

func (f Logits) derive(v *tensor.Value) logit {
	switch op := v.Op.(type) {
	case *tensor.Unary:
		if op.Name == "sigmoid" {
			return logit{v.Args[0], v.Origin}
		}
	case *tensor.Reshape:
		return f.apply(op, v, v.Args)
	case *tensor.Gather:
		if len(v.Args) > 0 && !slices.Contains(op.Index, -1) {
			return f.apply(op, v, v.Args)
		}
	case *tensor.Binary:
		if left, ok := v.Args[0].Op.(*tensor.Const); ok && op.Name == "sub" && slices.Equal(v.Shape, v.Args[1].Shape) {
			if !slices.ContainsFunc(left.Data, func(x float64) bool { return x != 1 }) {
				return f.apply(&tensor.Unary{Name: "neg"}, v, v.Args[1:])
			}
		}
	}
	return logit{}
}

// apply returns op of the logits of args, in the place of v.
func (f Logits) apply(op tensor.Op, v *tensor.Value, args []*tensor.Value) logit {
	var sigmoids ir.Origin
	logits := make([]*tensor.Value, len(args))
	for i, arg := range args {
		found := f.find(arg)
		if found.value == nil {
			return logit{}
		}
		logits[i], sigmoids = found.value, sigmoids.With(found.sigmoids)
	}
	return logit{f.body.Add(op, v.Shape, v.Origin, logits...), sigmoids}
}
