// Package split divides a program between an enclave and its host, and writes their plan.
package split

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/hecc/hecc/ir"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/runtime/hint"
)

// Run returns a program in which each product with a weight matrix is a tensor.Host. If a node is
// named, the products that come before it in the model stay as they are, and so in the enclave.
func Run(ctx context.Context, p *tensor.Program, from string) (*tensor.Program, error) {
	first, err := firstValueOf(p, from)
	if err != nil {
		return nil, err
	}
	s := &splitter{Program: &tensor.Program{}, copies: map[*tensor.Value]*tensor.Value{}, rearranged: map[arrangement][]float64{}}
	for i, v := range p.Values {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		args := make([]*tensor.Value, len(v.Args))
		for k, arg := range v.Args {
			args[k] = s.copies[arg]
		}
		s.origin = v.Origin
		if spelled := s.spell(v, args); spelled != nil {
			s.copies[v] = spelled
		} else if weights := weightsOf(v); i < first || weights == nil {
			s.copies[v] = s.Add(v.Op, v.Shape, v.Origin, args...)
		} else if slices.ContainsFunc(weights, func(w float64) bool { return math.IsInf(w, 0) }) {
			return nil, v.Origin.Blame(errors.New("a weight that it uses is infinite"))
		} else {
			s.copies[v] = s.delegate(v, args[0], args[1])
		}
	}
	for _, output := range p.Outputs {
		output.Value = s.copies[output.Value]
		s.Outputs = append(s.Outputs, output)
	}
	s.Prune()
	return s.Program, nil
}

// firstValueOf returns the place of the first operation that a node computes, or 0 for no node.
func firstValueOf(p *tensor.Program, node string) (int, error) {
	if node == "" {
		return 0, nil
	}
	var products []string
	for i, v := range p.Values {
		if constant(v) == nil && slices.ContainsFunc(v.Origin, func(n ir.Node) bool { return n.Name == node }) {
			return i, nil
		}
		if weightsOf(v) != nil && len(v.Origin) > 0 {
			products = append(products, fmt.Sprintf("%q", v.Origin[0].Name))
		}
	}
	remedy := "the model has no product with weights, so leave it out"
	if products = slices.Compact(products); len(products) > 0 {
		const shown = 8
		remedy = "the model's first products with weights are " + strings.Join(products[:min(len(products), shown)], ", ")
	}
	return 0, hint.Add(fmt.Errorf("--split-at %q: no node of that name computes on the input", node), "%s", remedy)
}

func constant(v *tensor.Value) *tensor.Const {
	op, _ := v.Op.(*tensor.Const)
	return op
}

// weightsOf returns the matrix by which an operation multiplies an encrypted value, if it does.
func weightsOf(v *tensor.Value) []float64 {
	_, isConv := v.Op.(*tensor.Conv)
	_, isMatMul := v.Op.(*tensor.MatMul)
	if !isConv && !isMatMul || v.Shape.Size() == 0 || v.Args[0].Shape.Size() == 0 {
		return nil
	}
	switch left, right := constant(v.Args[0]), constant(v.Args[1]); {
	case left == nil && right != nil:
		return right.Data
	case left != nil && right == nil && isMatMul:
		return left.Data
	}
	return nil
}
