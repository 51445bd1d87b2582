// Package simplify puts a tensor program in the normal form that the later passes take.
//
// Each output ends in a tail, perhaps empty, of Softmax, Normalize, ArgMax, Lookup, sigmoid and
// Reshape, which the client applies. Before the tails there are only:
//
//   - Input;
//   - Affine, with one term for each distinct argument, at least one term, and a full bias;
//   - Func, Cycle, Step and Guard;
//   - Code, of inputs, and Leaves, of inputs and codes;
//   - mul, of two values of one shape;
//   - MatMul, of two stacks of as many matrices;
//   - views (Reshape, or a Gather of one argument without zeros), as an operand of those two or at the
//     start of a tail. A view that starts a tail shows every element of its argument.
//
// No tail starts at an input.
package simplify

import (
	"context"
	"errors"

	"github.com/hecc/hecc/ir/tensor"
)

// Run returns a program in normal form that computes the same function as p, which it leaves
// intact. Its error names every node that has no such form.
func Run(ctx context.Context, p *tensor.Program) (*tensor.Program, error) {
	if err := p.Verify(); err != nil {
		return nil, err
	}
	if len(p.Inputs()) == 0 {
		return nil, errors.New("the model has no input, so there is nothing to encrypt")
	}
	body, tails := splitTails(p)
	l := newLowerer()
	l.survey(body)
	results, err := l.lowerAll(ctx, body)
	if err != nil {
		return nil, err
	}
	nodes, err := fuse(ctx, l.nodes, results)
	if err != nil {
		return nil, err
	}
	for _, n := range nodes {
		if !n.finite() {
			l.refusals.add(notFinite, newOrder(p).origin(n.trail))
		}
	}
	if err := l.refusals.err(); err != nil {
		return nil, err
	}
	return emit(p, nodes, results, tails), nil
}
