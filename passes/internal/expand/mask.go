package expand

import (
	"context"
	"math"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/simplify"
)

// furthestMask bounds the steps between a mask and its Softmax.
const furthestMask = 12

// findMasks marks with 1 the elements to which a constant large enough to hide them was added, or
// which it replaced. Only those count as masked: what the input alone hid in every calibration
// sample, such as padding, the next sample may show. A value with no such element has no entry.
func findMasks(ctx context.Context, p *tensor.Program) (map[*tensor.Value][]float64, error) {
	masks := map[*tensor.Value][]float64{}
	for _, v := range p.Values {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		op := v.Op
		args := make([][]float64, len(v.Args))
		for i, arg := range v.Args {
			args[i] = masks[arg]
		}
		switch kind := op.(type) {
		case *tensor.Const:
			if isLarge := func(x float64) bool { return math.Abs(x) > hiddenGap }; slices.ContainsFunc(kind.Data, isLarge) {
				masks[v] = make([]float64, len(kind.Data))
				for e, x := range kind.Data {
					masks[v][e] = indicator(isLarge(x))
				}
			}
			continue
		case *tensor.Binary:
			adds := kind.Name == "add" || kind.Name == "sub"
			scales := (kind.Name == "mul" || kind.Name == "div") && slices.ContainsFunc(v.Args, is[*tensor.Const])
			for i, arg := range v.Args {
				if !adds && !scales || is[*tensor.Const](arg) && (scales || arg.Shape.Size() == 1) {
					args[i] = nil
				}
			}
			op = &tensor.Binary{Name: "max"}
		case *tensor.Reshape, *tensor.Gather:
		default:
			continue
		}
		if !slices.ContainsFunc(args, func(mask []float64) bool { return mask != nil }) {
			continue
		}
		for i, arg := range v.Args {
			if args[i] == nil {
				args[i] = make([]float64, arg.Shape.Size())
			}
		}
		masks[v] = tensor.Eval(&tensor.Value{Op: op, Args: v.Args, Shape: v.Shape}, args, 1)
	}
	return masks, nil
}

// unmask returns a value that equals v in all but the ignored elements, and has no mask added to
// those: a ciphertext could not hold it beside the others.
func (b *builder) unmask(v *tensor.Value, ignored []bool, steps int) *tensor.Value {
	if !b.masked[v] || !slices.Contains(ignored, true) || steps > furthestMask {
		return v
	}
	args := slices.Clone(v.Args)
	switch op := v.Op.(type) {
	case *tensor.Const:
		return b.filled(v.Shape, func(e int) float64 {
			if ignored[e] {
				// Unlike zero, this is safe as a divisor too.
				return 1
			}
			return op.Data[e]
		})
	case *tensor.Reshape:
		args[0] = b.unmask(args[0], ignored, steps+1)
	case *tensor.Binary:
		for i, arg := range args {
			args[i] = b.unmask(b.broadcast(arg, v.Shape), ignored, steps+1)
		}
	case *tensor.Gather:
		index, first := slices.Clone(op.Index), 0
		for i, arg := range args {
			unread := slices.Repeat([]bool{true}, arg.Shape.Size())
			for e, from := range op.Index {
				if at := int(from) - first; at >= 0 && at < len(unread) {
					if unread[at] = unread[at] && ignored[e]; ignored[e] && is[*tensor.Const](arg) {
						index[e] = -1
					}
				}
			}
			args[i], first = b.unmask(arg, unread, steps+1), first+len(unread)
		}
		return b.program.Add(&tensor.Gather{Index: index}, v.Shape, v.Origin, args...)
	}
	return b.program.Add(v.Op, v.Shape, v.Origin, args...)
}

// broadcast gives a masked value one element for each of a shape's.
func (b *builder) broadcast(v *tensor.Value, shape tensor.Shape) *tensor.Value {
	if c, ok := v.Op.(*tensor.Const); ok && len(c.Data) == 1 {
		// One number for all is a scaling or a shift, and hides nothing.
		return b.number(c.Data[0])
	}
	if !b.masked[v] || v.Shape.Size() == shape.Size() {
		return v
	}
	wide := b.program.Add(&tensor.Gather{Index: simplify.BroadcastIndex(v.Shape, shape)}, shape, v.Origin, v)
	b.masked[wide] = true
	return wide
}

// shallowMask prepares x for a Softmax on the client: its hidden elements lie just low enough.
func (b *builder) shallowMask(x *tensor.Value, r *rows) *tensor.Value {
	if !slices.Contains(r.ignored, true) {
		return x
	}
	floor := 0.0
	for e, lo := range r.lo {
		if !r.ignored[e] {
			floor = min(floor, lo)
		}
	}
	kept := b.weigh(b.unmask(x, r.ignored, 0), func(e int) float64 { return indicator(!r.ignored[e]) })
	return b.binary("add", kept, b.filled(x.Shape, func(e int) float64 { return indicator(r.hidden[e]) * (2*floor - hiddenGap) }))
}
