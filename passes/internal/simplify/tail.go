package simplify

import (
	"slices"

	"github.com/hecc/hecc/ir"
	"github.com/hecc/hecc/ir/tensor"
)

// A tail lists the steps that the client applies for one output, in order. Their Args are unused.
type tail []*tensor.Value

// splitTails returns what the server computes, with one output for each of p's, and their tails.
func splitTails(p *tensor.Program) (*tensor.Program, []tail) {
	body := &tensor.Program{Values: slices.Clone(p.Values)}
	finder := logitFinder{body, map[*tensor.Value]logit{}}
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
		if found := finder.find(v); found.value != nil {
			tails[i] = append(tails[i], &tensor.Value{Op: &tensor.Unary{Name: "sigmoid"}, Shape: v.Shape, Origin: found.sigmoids})
			v = found.value
		}
		slices.Reverse(tails[i])
		body.Outputs = append(body.Outputs, tensor.Output{Name: out.Name, Value: v})
	}
	body.Prune()
	return body, tails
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

// A logit is a value whose sigmoid is some other value.
type logit struct {
	value    *tensor.Value
	sigmoids ir.Origin
}

// logitFinder moves sigmoids past what commutes with them, so that the client can apply them. A
// binary classifier's Concat(1 - sigmoid(z), sigmoid(z)) is the sigmoid of Concat(-z, z).
type logitFinder struct {
	body  *tensor.Program
	found map[*tensor.Value]logit
}

// find returns the logit of v, or the zero logit.
func (f logitFinder) find(v *tensor.Value) logit {
	found, ok := f.found[v]
	if !ok {
		found = f.derive(v)
		f.found[v] = found
	}
	return found
}

func (f logitFinder) derive(v *tensor.Value) logit {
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
			if c, ok := uniform(left.Data); ok && c == 1 {
				return f.apply(&tensor.Unary{Name: "neg"}, v, v.Args[1:])
			}
		}
	}
	return logit{}
}

// apply returns op of the logits of args, in the place of v.
func (f logitFinder) apply(op tensor.Op, v *tensor.Value, args []*tensor.Value) logit {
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
