package onnx

import (
	"cmp"
	"math"
	"slices"

	"github.com/hecc/hecc/internal/onnxpb"
	"github.com/hecc/hecc/ir/tensor"
)

// features returns the first input as a matrix with one row for each sample.
func (l *lowering) features() *value {
	x := l.input(0)
	l.require((x.rank() == 1 || x.rank() == 2) && x.Shape.Size() > 0, "its input of shape %v is not a row or a table of features", x.Shape)
	if x.rank() == 1 {
		return l.reshape(x, 1, x.Shape[0])
	}
	return x
}

func lowerScaler(l *lowering) *value {
	x := l.input(0)
	for _, step := range []struct{ attribute, function string }{{"offset", "sub"}, {"scale", "mul"}} {
		operand := l.floats(step.attribute)
		if count := operand.Shape.Size(); count == 1 {
			operand = l.reshape(operand)
		} else {
			l.require(1 <= x.rank() && x.rank() <= 2 && count == x.Shape[x.rank()-1], "its %s has %d entries, but its input has the shape %v", step.attribute, count, x.Shape)
		}
		x = l.binary(step.function, x, operand)
	}
	return l.typed(x, floatKind)
}

func lowerNormalizer(l *lowering) *value {
	x := l.features()
	switch l.choice("norm", "MAX", "L1", "L2") {
	case "L1":
		x = l.apply(&tensor.Normalize{Axis: 1}, x)
	case "L2":
		x = l.div(x, normL2(l, x, []int{1}))
	default:
		x = l.div(x, l.reduce("max", x, []int{1}))
	}
	return l.typed(l.reshape(x, l.input(0).Shape...), floatKind)
}

// linearModel is the part that LinearClassifier and LinearRegressor share.
type linearModel struct {
	scores    *value
	transform string
	// live lists the scores that are not always zero.
	live []int
}

func (l *lowering) linearModel() linearModel {
	x, coefficients, intercepts := l.features(), l.floats("coefficients"), l.floats("intercepts")
	width, count := x.Shape[1], coefficients.Shape.Size()
	rows := count / width
	l.require(rows > 0 && count%width == 0, "its %d coefficients do not fit an input of %d features", count, width)
	m := linearModel{
		scores:    l.apply(&tensor.MatMul{}, x, l.transpose(l.reshape(coefficients, rows, width), 1, 0)),
		transform: l.choice("post_transform", "NONE", "LOGISTIC", "SOFTMAX", "SOFTMAX_ZERO", "PROBIT"),
	}
	hasIntercepts := intercepts.Shape.Size() > 0
	if hasIntercepts {
		l.require(intercepts.Shape.Size() == rows, "it has %d intercepts, but %d coefficients for an input of %d features", intercepts.Shape.Size(), count, width)
		m.scores = l.add(m.scores, intercepts)
	}
	for row := range rows {
		nonzero := func(x float64) bool { return x != 0 }
		if slices.ContainsFunc(coefficients.data()[row*width:][:width], nonzero) || hasIntercepts && intercepts.data()[row] != 0 {
			m.live = append(m.live, row)
		}
	}
	return m
}

// transformed applies the post_transform as onnxruntime does, which leaves a lone score to PROBIT.
func (l *lowering) transformed(m linearModel) *value {
	y, rows := m.scores, m.scores.Shape[1]
	switch {
	case m.transform == "PROBIT":
		y = l.probit(y)
	case rows == 1:
	case m.transform == "LOGISTIC":
		y = l.unary("sigmoid", y)
	case m.transform == "SOFTMAX":
		y = l.apply(&tensor.Softmax{Axis: 1}, y)
	case m.transform == "SOFTMAX_ZERO":
		// A score of exactly zero keeps the probability zero.
		y = l.along(l.apply(&tensor.Softmax{Axis: 1}, l.take(y, 1, m.live)), 1, rows, func(row int) int {
			if i, found := slices.BinarySearch(m.live, row); found {
				return i
			}
			return -1
		})
	}
	return l.typed(y, floatKind)
}

// probit is the normal quantile, by the closed form for the inverse of erf that onnxruntime uses:
// Winitzki's, with a = 0.147.
func (l *lowering) probit(p *value) *value {
	const a = 0.147
	x := l.shift(l.scale(p, 2), -1)
	logarithm := l.unary("log", l.sub(scalar(1), l.mul(x, x)))
	middle := l.shift(l.scale(logarithm, 0.5), 2/(math.Pi*a))
	square := l.sub(l.unary("sqrt", l.sub(l.mul(middle, middle), l.scale(logarithm, 1/a))), middle)
	return l.mul(l.unary("sign", x), l.unary("sqrt", l.scale(l.unary("relu", square), 2)))
}

func lowerLinearRegressor(l *lowering) *value {
	m := l.linearModel()
	targets := l.int("targets", 1)
	l.require(targets == m.scores.Shape[1], "it has %d targets, but its coefficients and its input give %d", targets, m.scores.Shape[1])
	return l.transformed(m)
}

func lowerLinearClassifier(l *lowering) *value {
	l.ignore("multi_class") // it tells how the model was trained
	m := l.linearModel()
	labels := l.classLabels("classlabels_ints")
	rows, classes := m.scores.Shape[1], labels.Shape.Size()
	l.require(classes == rows || rows == 1 && classes == 2, "it has %d labels for %d classes", classes, rows)
	ranked, entries := m.scores, labels.data()
	if rows == 1 {
		// One score z picks the second class where it is positive.
		ranked = l.mul(m.scores, constant([]float64{-1, 1}, 2))
	}
	if rows == classes {
		l.also(l.transformed(m))
	} else {
		// onnxruntime answers [1-z, z] whatever the transform, but gives NaN for PROBIT.
		l.require(m.transform != "PROBIT", "PROBIT is not defined for two classes with one score")
		l.also(l.typed(l.add(ranked, constant([]float64{1, 0}, 2)), floatKind))
	}
	names := labels.names
	if classes == 1 {
		entries = []float64{0, 1}
		if names != nil {
			names = []string{"0", "1"}
		}
	}
	label := l.typed(l.dropAxes(l.label(l.apply(&tensor.ArgMax{Axis: 1}, ranked), entries), 1), labels.kind)
	label.names = names
	return label
}

// classLabels returns the labels, which are texts or the integers of the named attribute.
func (l *lowering) classLabels(integers string) *value {
	numbers := l.ints(integers)
	texts := l.attribute("classlabels_strings", onnxpb.AttributeProto_STRINGS).GetStrings()
	l.require((len(numbers) > 0) != (len(texts) > 0), "it needs labels, either integers or texts")
	if len(texts) == 0 {
		return l.integers(numbers)
	}
	return l.textConstant(toStrings(texts))
}

// lowerZipMap stands a matrix in for the maps, with its columns in the order of their keys.
func lowerZipMap(l *lowering) *value {
	x, labels := l.features(), l.classLabels("classlabels_int64s")
	l.require(labels.Shape.Size() == x.Shape[1], "it has %d labels for %d classes", labels.Shape.Size(), x.Shape[1])
	columns := sequence(0, x.Shape[1])
	slices.SortStableFunc(columns, func(a, b int) int {
		if labels.names != nil {
			return cmp.Compare(labels.names[a], labels.names[b])
		}
		return cmp.Compare(labels.data()[a], labels.data()[b])
	})
	scores := l.take(x, 1, columns)
	l.nameClasses(scores.Value, l.like(l.take(labels, 0, columns), labels))
	return scores
}

func lowerArrayFeatureExtractor(l *lowering) *value {
	x := l.anyInput(0)
	last := l.axis(-1, x.rank())
	rows := slices.Clone(x.Shape[:last])
	if last == 0 {
		rows = []int{1}
	}
	return l.reshape(l.selected(x, last), append(rows, l.input(1).Shape.Size())...)
}
