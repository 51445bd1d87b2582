package simplify

import (
	"context"
	"hash/maphash"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/sparse"
)

// deepestShared is the depth of the deepest function that is recomputed for each of its users.
// Without a bound, a long chain with a branch at every link would take quadratic time.
const deepestShared = 32

// lowerer turns each value of a program into an operand, adding nodes as it must.
type lowerer struct {
	graph
	terms    terms
	refusals refusals
	// current is the origin of the value that is being lowered.
	current *trail
	// attention marks the products that stay a MatMul. A program that has any is laid out by token.
	attention map[*tensor.Value]bool
}

func newLowerer() *lowerer {
	return &lowerer{graph: graph{byHash: map[uint64][]*node{}, seed: maphash.MakeSeed()}, terms: terms{}}
}

// lowerAll returns a plain view for each output.
func (l *lowerer) lowerAll(ctx context.Context, body *tensor.Program) ([]operand, error) {
	operands := map[*tensor.Value]operand{}
	for _, v := range body.Inputs() {
		input := *v.Op.(*tensor.Input)
		operands[v] = l.add(&node{op: &input, shape: v.Shape, trail: &trail{nodes: v.Origin}}).whole()
		if v.Shape.Size() == 0 {
			operands[v] = constant(v.Shape, nil)
		}
	}
	uses := map[*tensor.Value]int{}
	for _, v := range body.Values {
		for _, arg := range v.Args {
			uses[arg]++
		}
	}
	for _, v := range body.Values {
		if _, done := operands[v]; done {
			continue
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		args := make([]operand, len(v.Args))
		for i, arg := range v.Args {
			args[i] = operands[arg]
		}
		l.current = &trail{nodes: v.Origin}
		var o operand
		if l.attention[v] && !slices.ContainsFunc(args, operand.isConstant) {
			o = l.keepProduct(v.Shape, args[0], args[1])
		} else {
			o = l.lower(v.Op, v.Shape, args...)
		}
		if uses[v] > 1 && o.function.orVariable().depth > deepestShared {
			o = l.settle(o)
		}
		operands[v] = o
	}
	results := make([]operand, len(body.Outputs))
	for i, out := range body.Outputs {
		l.current = &trail{nodes: out.Value.Origin}
		results[i] = l.result(operands[out.Value])
	}
	return results, nil
}

// result returns an operand that the server can send: computed, and holding no other elements.
func (l *lowerer) result(o operand) operand {
	if o = l.settle(o); o.isConstant() {
		input := l.anySent()
		empty := &tensor.Sparse{Columns: input.shape.Size(), Start: make([]int, o.shape.Size()+1)}
		op := &tensor.Affine{Terms: []*tensor.Sparse{empty}, Bias: slices.Clone(o.data)}
		return l.merge(&node{op: op, shape: o.shape, args: []operand{input.whole()}, trail: l.current}).whole()
	}
	if isOp[*tensor.Input](o.base) || isOp[*tensor.Code](o.base) || !o.covers() {
		return l.copyOf(o, l.current)
	}
	return o
}

func isOp[Op tensor.Op](n *node) bool {
	_, ok := n.op.(Op)
	return ok
}

// anySent returns a node that is encrypted anyway. An input that has codes may not be fit to be.
func (l *lowerer) anySent() *node {
	first := max(slices.IndexFunc(l.nodes, isOp[*tensor.Code]), 0)
	if trees := slices.IndexFunc(l.nodes, isOp[*tensor.Leaves]); trees >= 0 {
		first = trees
	}
	return l.nodes[first]
}

func (l *lowerer) lower(op tensor.Op, shape tensor.Shape, args ...operand) operand {
	if shape.Size() == 0 {
		return constant(shape, nil)
	}
	if !slices.ContainsFunc(args, func(o operand) bool { return !o.isConstant() }) {
		return fold(op, shape, args)
	}
	//ir:exhaustive
	switch op := op.(type) {
	case *tensor.Reshape:
		return l.view(args[0], shape, nil)
	case *tensor.Gather:
		return l.gather(op.Index, shape, args)
	case *tensor.Conv:
		return l.contract(convolution(op, args[0].shape, args[1].shape, shape), shape, args[0], args[1])
	case *tensor.MatMul:
		return l.contract(matrixProduct(args[0].shape, args[1].shape, shape), shape, args[0], args[1])
	case *tensor.Unary:
		return l.withFunction(args[0], l.terms.unary(op.Name, args[0].function))
	case *tensor.Func:
		if op.Demand != nil {
			return l.opaque(op, args[0])
		}
		return l.withFunction(args[0], l.terms.compose(op.Expr, args[0].function))
	case *tensor.Binary:
		return l.lowerBinary(op.Name, shape, args[0], args[1])
	case *tensor.Clip:
		return l.binary("min", shape, l.binary("max", shape, args[0], scalar(op.Lo)), scalar(op.Hi))
	case *tensor.Leaves, *tensor.Code:
		// These read whole inputs. A later pass spells out the first, and the client makes the second.
		return l.add(&node{op: op, shape: shape, args: args, trail: l.current}).whole()
	case *tensor.Cycle, *tensor.Step:
		return l.opaque(op, args[0])
	case *tensor.Guard:
		if args[1].isConstant() && slices.Max(args[1].data) == 0 {
			return args[0]
		}
		return l.add(&node{op: op, shape: shape, args: []operand{l.inOrder(args[0]), l.inOrder(args[1])}, trail: l.current}).whole()
	case *tensor.Reduce:
		return l.reduce(op, shape, args[0])
	case *tensor.Affine:
		summands := make([]summand, len(args))
		for k, arg := range args {
			summands[k] = summand{sparse.Share(op.Terms[k]), arg}
		}
		return l.affine(shape, slices.Clone(op.Bias), summands, l.current)
	case *tensor.Softmax, *tensor.MaskedSoftmax, *tensor.Normalize, *tensor.ArgMax, *tensor.Pairwise, *tensor.Lookup, *tensor.Chebyshev, *tensor.Sine, *tensor.Top, *tensor.Positive:
	// The survey has refused these.
	case *tensor.Input, *tensor.Const, *tensor.Bits, *tensor.Embed, *tensor.Recode, *tensor.OneHot, *tensor.Host:
		// These have no arguments, have been encoded, or come only from the other mode.
	}
	return l.placeholder(shape)
}

// opaque applies a function of one variable that no other may be fused with.
func (l *lowerer) opaque(op tensor.Op, o operand) operand {
	if o = l.settle(o); !o.covers() {
		o = l.copyOf(o, l.current)
	}
	o.base = l.add(&node{op: op, shape: o.base.shape, args: []operand{o.base.whole()}, trail: l.current})
	return o
}

// inOrder returns a node that holds an operand's elements as they stand.
func (l *lowerer) inOrder(o operand) operand {
	if o = l.result(o); o.index != nil {
		o = l.copyOf(o, l.current)
	}
	return o
}

func fold(op tensor.Op, shape tensor.Shape, args []operand) operand {
	v := &tensor.Value{Op: op, Shape: shape}
	data := make([][]float64, len(args))
	for i, arg := range args {
		v.Args = append(v.Args, &tensor.Value{Op: &tensor.Const{Data: arg.data}, Shape: arg.shape})
		data[i] = arg.data
	}
	return constant(shape, tensor.Eval(v, data, 1))
}

// placeholder stands for a refused value, so that lowering can go on and find the others.
func (l *lowerer) placeholder(shape tensor.Shape) operand {
	return l.add(&node{op: &tensor.Input{}, shape: shape}).whole()
}

func (l *lowerer) refuse(why reason, shape tensor.Shape) operand {
	l.refusals.add(why, l.current.nodes)
	return l.placeholder(shape)
}

func (l *lowerer) gather(index []int32, shape tensor.Shape, args []operand) operand {
	if len(args) == 1 && !slices.Contains(index, -1) {
		return l.view(args[0], shape, index)
	}
	summands, first := make([]summand, len(args)), 0
	for k, arg := range args {
		summands[k] = summand{sparse.Selection(index, first, arg.shape.Size()), arg}
		first += arg.shape.Size()
	}
	return l.affine(shape, nil, summands, l.current)
}
