package simplify

import (
	"errors"
	"fmt"

	"github.com/hecc/hecc/ir"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/runtime/hint"
)

// A reason says why nodes are refused, and what to do about it.
type reason struct{ cause, hint string }

var (
	innerSoftmax = reason{
		"it is not spelled out in sums and products, and the model computes on it",
		"expand the program before simplifying it",
	}
	innerArgMax = reason{
		"its output depends on the order of encrypted values, and the model computes on it",
		"end the model at this node and do what follows on the decrypted result, or pass --mode assisted",
	}
	innerLookup = reason{
		"it looks up a table at an encrypted index, and the model computes on the result",
		"do the look-up before encrypting or after decrypting",
	}
	generalPower = reason{
		"a power needs a constant exponent with few distinct values, or a constant positive base",
		"if the base is always positive, write it as Exp(exponent * Log(base))",
	}
	notFinite = reason{
		"it gives an infinite or undefined result, which a ciphertext cannot hold",
		"look for a division by zero or an infinite constant, and use a finite number in its place",
	}
	alreadyFitted = reason{"it is already approximated by a polynomial", "simplify the program before approximating it"}
)

// refusals gathers the refused nodes by reason, so that one error can name them all.
type refusals struct {
	reasons []reason
	nodes   map[reason]ir.Origin
}

func (r *refusals) add(why reason, origin ir.Origin) {
	if r.nodes == nil {
		r.nodes = map[reason]ir.Origin{}
	}
	if _, known := r.nodes[why]; !known {
		r.reasons = append(r.reasons, why)
	}
	r.nodes[why] = append(r.nodes[why], origin...)
}

func (r *refusals) err() error {
	var errs []error
	for _, why := range r.reasons {
		subject := "an unnamed node"
		nodes := (ir.Origin{}).With(r.nodes[why])
		if len(nodes) == 1 {
			subject = "node " + nodes.String()
		} else if len(nodes) > 1 {
			subject = "nodes " + nodes.String()
		}
		errs = append(errs, &ir.Error{Origin: nodes, Err: hint.Add(fmt.Errorf("%s: %s", subject, why.cause), "%s", why.hint)})
	}
	return errors.Join(errs...)
}

// survey refuses the operations that have no encrypted form, and looks for attention.
func (l *lowerer) survey(body *tensor.Program) {
	encrypted := map[*tensor.Value]bool{}
	for _, v := range body.Values {
		_, encrypted[v] = v.Op.(*tensor.Input)
		for _, arg := range v.Args {
			encrypted[v] = encrypted[v] || encrypted[arg]
		}
		if why, refused := unsupported(v.Op); refused && encrypted[v] {
			l.refusals.add(why, v.Origin)
		}
	}
	l.attention = findAttention(body, encrypted)
}

func unsupported(op tensor.Op) (reason, bool) {
	switch op.(type) {
	case *tensor.Softmax, *tensor.MaskedSoftmax, *tensor.Normalize:
		return innerSoftmax, true
	case *tensor.ArgMax, *tensor.Pairwise, *tensor.Top, *tensor.Positive:
		return innerArgMax, true
	case *tensor.Lookup:
		return innerLookup, true
	case *tensor.Chebyshev, *tensor.Sine:
		return alreadyFitted, true
	}
	return reason{}, false
}
