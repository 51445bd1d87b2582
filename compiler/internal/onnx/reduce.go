package onnx

import (
	"slices"

	"github.com/hecc/hecc/ir/tensor"
)

// reducer folds axes of x to size 1.
type reducer func(l *lowering, x *value, axes []int) *value

func reduction(f reducer) lowerFunc {
	return func(l *lowering) *value {
		x := l.input(0)
		axes := l.axes(l.list(1, "axes"), x.rank())
		if keepAll := l.flag("noop_with_empty_axes"); len(axes) == 0 && !keepAll {
			axes = sequence(0, x.rank())
		}
		slices.Sort(axes)
		return l.keepDims(f(l, x, axes), axes...)
	}
}

func (l *lowering) keepDims(x *value, axes ...int) *value {
	if l.int("keepdims", 1) == 0 {
		return l.dropAxes(x, axes...)
	}
	return x
}

func (l *lowering) reduce(name string, x *value, axes []int) *value {
	if len(axes) == 0 {
		return x
	}
	return l.apply(&tensor.Reduce{Name: name, Axes: axes}, x)
}

func folding(name string) reducer {
	return func(l *lowering, x *value, axes []int) *value { return l.reduce(name, x, axes) }
}

func mean(l *lowering, x *value, axes []int) *value {
	count := 1
	for _, axis := range axes {
		count *= x.Shape[axis]
	}
	return l.div(l.reduce("add", x, axes), scalar(float64(count)))
}

func sumSquare(l *lowering, x *value, axes []int) *value { return l.reduce("add", l.mul(x, x), axes) }

func logSum(l *lowering, x *value, axes []int) *value {
	return l.unary("log", l.reduce("add", x, axes))
}

// logSumExp is the gap between any element and its LogSoftmax, which is computed without overflow.
func logSumExp(l *lowering, x *value, axes []int) *value {
	folded := slices.Clone(x.Shape)
	for _, axis := range axes {
		folded[axis] = 1
	}
	l.require(x.Shape.Size() > 0, "its input is empty")
	kept := slices.DeleteFunc(sequence(0, x.rank()), func(axis int) bool { return slices.Contains(axes, axis) })
	rows := l.reshape(l.transpose(x, append(kept, axes...)...), folded.Size(), x.Shape.Size()/folded.Size())
	return l.reshape(mean(l, l.sub(rows, l.apply(&tensor.Softmax{Axis: 1, Log: true}, rows)), []int{1}), folded...)
}

func normL1(l *lowering, x *value, axes []int) *value {
	return l.reduce("add", l.unary("abs", x), axes)
}

func normL2(l *lowering, x *value, axes []int) *value { return l.unary("sqrt", sumSquare(l, x, axes)) }

// softmax works along one axis from opset 13, and before that on all axes from the given one.
func softmax(log bool) lowerFunc {
	return func(l *lowering) *value {
		x := l.input(0)
		if l.opset >= 13 {
			return l.apply(&tensor.Softmax{Axis: l.axis(l.int("axis", -1), x.rank()), Log: log}, x)
		}
		axis := l.axis(l.int("axis", 1), x.rank())
		flat := l.reshape(x, append(slices.Clone(x.Shape[:axis]), x.Shape[axis:].Size())...)
		return l.reshape(l.apply(&tensor.Softmax{Axis: axis, Log: log}, flat), x.Shape...)
	}
}

// argExtreme finds the greatest element of x times a sign.
func argExtreme(sign float64) lowerFunc {
	return func(l *lowering) *value {
		x := l.scale(l.input(0), sign)
		axis := l.axis(l.int("axis", 0), x.rank())
		if !l.flag("select_last_index") {
			return l.typed(l.keepDims(l.apply(&tensor.ArgMax{Axis: axis}, x), axis), int64Kind)
		}
		l.check(l.budget.store(x.Shape[axis : axis+1]))
		backwards := sequence(0, x.Shape[axis])
		slices.Reverse(backwards)
		index := l.apply(&tensor.ArgMax{Axis: axis}, l.take(x, axis, backwards))
		return l.typed(l.keepDims(l.label(index, toFloats(backwards)), axis), int64Kind)
	}
}

// label replaces the result of an ArgMax by entries of a table.
func (l *lowering) label(index *value, entries []float64) *value {
	table := make([]int64, len(entries))
	for i, entry := range entries {
		l.require(-1<<53 < entry && entry < 1<<53, "its label %.0f is over the limit of 2^53", entry)
		table[i] = int64(entry)
	}
	return l.apply(&tensor.Lookup{Table: table}, index)
}

// choices returns how many values x can take if it is the result of an ArgMax, and otherwise 0.
func choices(x *tensor.Value) int {
	for {
		switch op := x.Op.(type) {
		case *tensor.Reshape:
			x = x.Args[0]
		case *tensor.ArgMax:
			return x.Args[0].Shape[op.Axis]
		default:
			return 0
		}
	}
}
