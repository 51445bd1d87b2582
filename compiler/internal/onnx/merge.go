package onnx

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
)

// counterpart identifies an operation in each step of a loop. Those of one depth cannot depend on each other.
type counterpart struct {
	description       string
	depth, occurrence int
}

// mergeSteps does once, on stacked arguments, each operation that the steps of an unrolled loop do
// independently, since a ciphertext holds thousands of elements for the price of one. The steps'
// own values become slices of the result. ends holds the length of the program after each step.
func (l *lowering) mergeSteps(ends []int) {
	unrolled := slices.Clone(l.program.Values[l.firstValue:])
	depths := depthsOf(unrolled)
	groups, keys, start := map[counterpart][]*tensor.Value{}, map[*tensor.Value]counterpart{}, l.firstValue
	for _, end := range ends {
		met := map[counterpart]int{}
		for _, v := range l.program.Values[start:end] {
			if description, ok := describeOperation(v); ok {
				key := counterpart{description: description, depth: depths[v]}
				met[key]++
				key.occurrence = met[key]
				groups[key], keys[v] = append(groups[key], v), key
			}
		}
		start = end
	}
	// In this order, the arguments of a whole group come before its first member.
	slices.SortStableFunc(unrolled, func(a, b *tensor.Value) int { return cmp.Compare(depths[a], depths[b]) })
	l.program.Values = l.program.Values[:l.firstValue]
	for _, v := range unrolled {
		if group := groups[keys[v]]; len(group) > 1 && group[0] == v {
			l.merge(group)
		}
		l.program.Values = append(l.program.Values, v)
	}
}

// depthsOf counts two for each computation on the longest way to a value, and one for any moves after the last.
func depthsOf(values []*tensor.Value) map[*tensor.Value]int {
	depths := map[*tensor.Value]int{}
	for _, v := range values {
		for _, arg := range v.Args {
			depth := depths[arg] | 1
			if !isMove(v) {
				depth++
			}
			depths[v] = max(depths[v], depth)
		}
	}
	return depths
}

// describeOperation returns a text that values share if one operation can compute them together.
func describeOperation(v *tensor.Value) (string, bool) {
	description := fmt.Sprintf("%v %T", v.Origin, v.Op)
	switch op := v.Op.(type) {
	case *tensor.Embed:
		description += fmt.Sprintf("%d %p", op.Rows, op.Table)
	case *tensor.Unary, *tensor.Binary, *tensor.MatMul, *tensor.Conv, *tensor.Reduce, *tensor.Softmax, *tensor.ArgMax:
		description += fmt.Sprint(op)
	default:
		return "", false
	}
	for _, arg := range v.Args {
		description += fmt.Sprint(" ", arg.Shape)
	}
	return description, true
}

// merge leaves the group as it is if the stacked operation would pass a limit.
func (l *lowering) merge(group []*tensor.Value) {
	first := group[0]
	for _, v := range append([]*tensor.Value{first}, first.Args...) {
		if checkShape(append(tensor.Shape{len(group)}, v.Shape...)) != nil && (v == first || !sharedArgument(group, slices.Index(first.Args, v))) {
			return
		}
	}
	inner := *l
	inner.origin = first.Origin
	merged := inner.onStacks(group)
	if merged == nil {
		return
	}
	l.doubles[merged.Value] = l.doubles[first]
	for i, v := range group {
		v.Op, v.Args = l.sliceOf(v.Shape, i), []*tensor.Value{merged.Value}
	}
}

// onStacks returns the results of a group, one after the other, or nil if no operation gives them.
func (l *lowering) onStacks(group []*tensor.Value) *value {
	first, count := group[0], len(group)
	args, varies := make([]*value, len(first.Args)), make([]bool, len(first.Args))
	for k, arg := range first.Args {
		if varies[k] = !sharedArgument(group, k); !varies[k] {
			args[k] = &value{Value: arg}
			continue
		}
		parts := make([]*tensor.Value, count)
		for i, v := range group {
			parts[i] = v.Args[k]
		}
		args[k] = l.stacked(parts)
	}
	if !slices.Contains(varies, true) {
		return nil
	}
	switch op := first.Op.(type) {
	case *tensor.Binary, *tensor.MatMul:
		for k, arg := range first.Args {
			if varies[k] {
				args[k] = l.reshape(args[k], slices.Concat([]int{count}, ones(len(first.Shape)-len(arg.Shape)), arg.Shape)...)
			}
		}
	case *tensor.Conv:
		if varies[1] {
			return nil
		}
		images := first.Args[0].Shape
		args[0] = l.reshape(args[0], append([]int{count * images[0]}, images[1:]...)...)
	case *tensor.Reduce:
		axes := slices.Clone(op.Axes)
		for i := range axes {
			axes[i]++
		}
		return l.reduce(op.Name, args[0], axes)
	case *tensor.Softmax:
		return l.apply(&tensor.Softmax{Axis: op.Axis + 1, Log: op.Log}, args[0])
	case *tensor.ArgMax:
		return l.apply(&tensor.ArgMax{Axis: op.Axis + 1, Slack: op.Slack}, args[0])
	}
	return l.apply(first.Op, args...)
}

// sharedArgument reports whether argument k is the same throughout a group.
func sharedArgument(group []*tensor.Value, k int) bool {
	first := value{Value: group[0].Args[k]}
	return !slices.ContainsFunc(group, func(v *tensor.Value) bool {
		arg := value{Value: v.Args[k]}
		return arg.Value != first.Value && (!arg.isConstant() || !first.isConstant() || !slices.Equal(arg.data(), first.data()))
	})
}
