package onnx

import (
	"errors"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/runtime/hint"
)

// products returns the product of each row of x with each of count vectors, laid end to end.
func (l *lowering) products(x, vectors *value, count int) *value {
	l.require(count > 0 && count <= maxElements && vectors.Shape.Size() == count*x.Shape[1],
		"its %d numbers are not %d vectors of its input's %d features", vectors.Shape.Size(), count, x.Shape[1])
	return l.apply(&tensor.MatMul{}, x, l.transpose(l.reshape(vectors, count, x.Shape[1]), 1, 0))
}

// kernels returns the kernel of each row of the input with each support vector.
func (l *lowering) kernels(count int) *value {
	x, vectors := l.features(), l.floats("support_vectors")
	parameters := l.floats("kernel_params").data()
	l.require(len(parameters) == 0 || len(parameters) == 3, "it has %d kernel_params, not 3", len(parameters))
	parameters = append(slices.Clone(parameters), 0, 0, 0)
	gamma, offset, degree := parameters[0], parameters[1], parameters[2]
	products := l.products(x, vectors, count)
	switch l.choice("kernel_type", "LINEAR", "POLY", "RBF", "SIGMOID") {
	case "POLY":
		return l.binary("pow", l.shift(l.scale(products, gamma), offset), scalar(degree))
	case "SIGMOID":
		return l.unary("tanh", l.shift(l.scale(products, gamma), offset))
	case "RBF":
		// |x-v|² = |x|² - 2x·v + |v|² squares each feature once. Centring keeps the terms small.
		vectors = l.reshape(vectors, count, x.Shape[1])
		centre := mean(l, vectors, []int{0})
		x, vectors = l.sub(x, centre), l.sub(vectors, centre)
		squares := l.add(sumSquare(l, x, []int{1}), l.reshape(sumSquare(l, vectors, []int{1}), count))
		return l.unary("exp", l.scale(l.sub(squares, l.scale(l.products(x, vectors, count), 2)), -gamma))
	}
	return products
}

// withoutVectors is the form that has only coefficients, and no kernel.
func (l *lowering) withoutVectors(count int) *value {
	l.ignore("kernel_type", "kernel_params", "support_vectors")
	return l.products(l.features(), l.floats("coefficients"), count)
}

func (l *lowering) rho(count int) []float64 {
	rho := l.floats("rho").data()
	l.require(len(rho) >= count, "it has %d entries in rho, and needs %d", len(rho), count)
	return rho[:count]
}

func lowerSVMRegressor(l *lowering) *value {
	l.ignore("post_transform") // as onnxruntime does
	var y *value
	if count := l.int("n_supports", 0); count > 0 {
		y = l.products(l.kernels(count), l.floats("coefficients"), 1)
	} else {
		y = l.withoutVectors(1)
	}
	if y = l.shift(y, l.rho(1)[0]); l.flag("one_class") {
		y = l.shift(l.scale(l.binary("less", scalar(0), y), 2), -1)
	}
	return l.typed(y, floatKind)
}

func lowerSVMClassifier(l *lowering) *value {
	labels, counts := l.classLabels("classlabels_ints"), l.ints("vectors_per_class")
	classes, transform := labels.Shape.Size(), l.choice("post_transform", "NONE", "SOFTMAX", "LOGISTIC", "PROBIT")
	l.require(classes >= 2, "it has only one class")
	finish := func(scores *value) { l.also(l.transformed(linearModel{scores: scores, transform: transform})) }
	finishByClass := func(scores *value) {
		finish(scores)
		l.nameClasses(l.further[0].Value, labels)
	}
	if len(counts) == 0 {
		if classes <= 2 {
			l.check(hint.Add(errors.New("it has two classes and no support vectors, for which onnxruntime's label is not the greater score"),
				"export the model as a LinearClassifier"))
		}
		scores := l.shift(l.withoutVectors(classes), l.rho(1)[0])
		finishByClass(scores)
		return l.winner(scores, labels, labels.data())
	}
	l.require(len(counts) == classes, "it has %d labels for %d classes", classes, len(counts))
	contests := l.contests(counts)
	slopes, offsets, pairs := l.floats("prob_a"), l.floats("prob_b"), contests.Shape[1]
	switch {
	case slopes.Shape.Size() > 0:
		l.require(slopes.Shape.Size() == pairs && offsets.Shape.Size() == pairs, "its prob_a and prob_b need an entry for each of %d pairs of classes", pairs)
		wins := l.unary("sigmoid", l.scale(l.add(l.mul(contests, slopes), offsets), -1))
		finishByClass(l.apply(&tensor.Pairwise{Classes: classes, Rule: "couple"}, wins))
	case classes > 2:
		finish(contests)
	case transform == "NONE":
		finish(l.opposed(0, contests))
	default:
		// onnxruntime answers [1-z, z], untransformed.
		l.require(transform != "PROBIT", "PROBIT is not defined for two classes with one score")
		l.also(l.typed(l.opposed(1, contests), floatKind))
	}
	if entries := labels.data(); classes == 2 {
		return l.winner(l.opposed(0, contests), labels, []float64{entries[1], entries[0]})
	}
	return l.winner(l.apply(&tensor.Pairwise{Classes: classes, Rule: "vote"}, contests), labels, labels.data())
}

// contests returns the score of each pair of classes i < j, which is positive where i wins.
func (l *lowering) contests(counts []int) *value {
	classes, total := len(counts), 0
	for _, count := range counts {
		l.require(0 <= count && count <= maxElements, "it has %d support vectors for a class", count)
		total += count
	}
	kernels, coefficients, rho := l.kernels(total), l.floats("coefficients").data(), l.rho(classes*(classes-1)/2)
	l.require(len(coefficients) == (classes-1)*total, "it has %d coefficients for %d classes and %d support vectors", len(coefficients), classes, total)
	weights := l.filled(tensor.Shape{total, len(rho)}, func(int) float64 { return 0 })
	vector := 0
	for class, count := range counts {
		for end := vector + count; vector < end; vector++ {
			// A vector has a coefficient against each class but its own.
			for row := range classes - 1 {
				i, j := row, class
				if row >= class {
					i, j = class, row+1
				}
				pair := i*(2*classes-i-1)/2 + j - i - 1
				weights.data()[vector*len(rho)+pair] = coefficients[row*total+vector]
			}
		}
	}
	return l.add(l.apply(&tensor.MatMul{}, kernels, weights), constant(rho, len(rho)))
}
