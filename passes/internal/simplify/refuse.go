package simplify

import (
	"errors"
	"fmt"

	"github.com/hecc/hecc/ir"
	"github.com/hecc/hecc/ir/tensor"
)

// maxEntries bounds the entries of all the matrices together. Each takes 12 bytes.
const maxEntries = 400_000_000

// A reason says why nodes are refused, and what to do about it.
type reason struct{ cause, hint string }

var (
	innerSoftmax = reason{
		"it is not spelled out in sums and products, and the model computes on it",
		"expand the program before simplifying it",
	}
	innerArgMax = reason{
		"its output depends on the order of encrypted values, and the model computes on it",
		"end the model at this node, and do what follows on the decrypted result",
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
		if nodes := (ir.Origin{}).With(r.nodes[why]); len(nodes) == 1 {
			subject = "node " + nodes.String()
		} else if len(nodes) > 1 {
			subject = "nodes " + nodes.String()
		}
		errs = append(errs, fmt.Errorf("%s: %s\n  hint: %s", subject, why.cause, why.hint))
	}
	return errors.Join(errs...)
}

// survey refuses the operations that have no encrypted form. It reports whether the program is
// small enough to lower, before anything is allocated for it.
func (l *lowerer) survey(body *tensor.Program) bool {
	encrypted := map[*tensor.Value]bool{}
	var largest *tensor.Value
	total := 0.0
	for _, v := range body.Values {
		_, encrypted[v] = v.Op.(*tensor.Input)
		for _, arg := range v.Args {
			encrypted[v] = encrypted[v] || encrypted[arg]
		}
		if why, refused := unsupported(v.Op); refused && encrypted[v] {
			l.refusals.add(why, v.Origin)
		}
		total += entriesNeeded(v)
		if largest == nil || entriesNeeded(v) > entriesNeeded(largest) {
			largest = v
		}
	}
	if total > maxEntries {
		l.refusals.add(reason{
			fmt.Sprintf("the model is too large: one sample takes %.0f million multiplications, %.0f million of them here, and the limit is %d million",
				total/1e6, entriesNeeded(largest)/1e6, maxEntries/1_000_000),
			"use a smaller input or a narrower model",
		}, largest.Origin)
	}
	return total <= maxEntries
}

func unsupported(op tensor.Op) (reason, bool) {
	switch op.(type) {
	case *tensor.Softmax, *tensor.Normalize:
		return innerSoftmax, true
	case *tensor.ArgMax, *tensor.Pairwise:
		return innerArgMax, true
	case *tensor.Lookup:
		return innerLookup, true
	case *tensor.Chebyshev:
		return alreadyFitted, true
	}
	return reason{}, false
}

// entriesNeeded estimates the size of the matrix or the index that stands for a value. It counts
// in floats because the product of two sizes can overflow a sum of ints.
func entriesNeeded(v *tensor.Value) float64 {
	size := float64(v.Shape.Size())
	switch op := v.Op.(type) {
	case *tensor.Const, *tensor.Reshape:
		return 0
	case *tensor.Conv:
		return size * float64(max(v.Args[1].Shape[1:].Size(), 1))
	case *tensor.MatMul:
		left := v.Args[0].Shape
		return size * float64(max(left[len(left)-1], 1))
	case *tensor.Reduce:
		return max(size, float64(v.Args[0].Shape.Size()))
	case *tensor.Affine:
		return max(size, float64(entries(op.Terms...)))
	}
	return size
}
