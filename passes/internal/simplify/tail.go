package simplify

import (
	"slices"

	"github.com/hecc/hecc/ir/tensor"
	steps "github.com/hecc/hecc/passes/internal/tail"
)

// A tail lists the steps that the client applies for one output, in order. Their Args are unused.
type tail []*tensor.Value

// splitTails returns what the server computes, with one output for each of p's, and their tails.
func splitTails(p *tensor.Program) (*tensor.Program, []tail) {
	body := &tensor.Program{Values: slices.Clone(p.Values)}
	logits := steps.NewLogits(body)
	tails := make([]tail, len(p.Outputs))
	for i, out := range p.Outputs {
		v := out.Value
		for ; ClientCanApply(v); v = v.Args[0] {
			step := v
			if isReshape(v) {
				step = &tensor.Value{Op: &tensor.Reshape{}, Shape: v.Shape, Origin: v.Origin}
			}
			tails[i] = append(tails[i], step)
		}
		if logit, sigmoids := logits.Of(v); logit != nil {
			tails[i] = append(tails[i], &tensor.Value{Op: &tensor.Unary{Name: "sigmoid"}, Shape: v.Shape, Origin: sigmoids})
			v = logit
		}
		slices.Reverse(tails[i])
		body.Outputs = append(body.Outputs, tensor.Output{Name: out.Name, Value: v})
	}
	body.Prune()
	return body, tails
}

// InnerValues marks the values on which the server goes on to compute.
func InnerValues(p *tensor.Program) map[*tensor.Value]bool {
	inner := map[*tensor.Value]bool{}
	for _, v := range slices.Backward(p.Values) {
		for _, arg := range v.Args {
			inner[arg] = inner[arg] || inner[v] || !ClientCanApply(v)
		}
	}
	return inner
}

// ClientCanApply reports whether v may be a step of a tail.
func ClientCanApply(v *tensor.Value) bool {
	return v.Traits().Step.Kind != 0 || isReshape(v)
}

func isReshape(v *tensor.Value) bool {
	switch op := v.Op.(type) {
	case *tensor.Reshape:
		return true
	case *tensor.Gather:
		return len(v.Args) == 1 && isIdentity(op.Index, v.Args[0].Shape.Size())
	}
	return false
}
