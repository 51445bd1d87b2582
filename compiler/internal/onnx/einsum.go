package onnx

import (
	"slices"
	"strings"

	"github.com/hecc/hecc/internal/onnxpb"
	"github.com/hecc/hecc/ir/tensor"
)

// factor is a tensor with a label on each axis: a letter, or for the axes of an ellipsis a negative
// number that counts from its end.
type factor struct {
	*value
	labels []rune
}

// lowerEinsum multiplies the factors from the left, two at a time, by MatMul.
func lowerEinsum(l *lowering) *value {
	l.need("equation")
	equation := strings.ReplaceAll(string(l.attribute("equation", onnxpb.AttributeProto_STRING).GetS()), " ", "")
	left, right, explicit := strings.Cut(equation, "->")
	terms, inputs := strings.Split(left, ","), l.allInputs()
	l.require(len(terms) == len(inputs), "its equation has %d terms for %d inputs", len(terms), len(inputs))
	factors, sizes, uses, dots := make([]factor, len(inputs)), map[rune]int{}, map[rune]int{}, 0
	for i, x := range inputs {
		spare := max(0, x.rank()-len(strings.Replace(terms[i], "...", "", 1)))
		factors[i], dots = factor{x, l.subscripts(terms[i], spare)}, max(dots, spare)
		l.require(len(factors[i].labels) == x.rank(), "the term %q does not fit an input of shape %v", terms[i], x.Shape)
		for axis, label := range factors[i].labels {
			size, known := sizes[label]
			l.require(!known || size == x.Shape[axis] || min(size, x.Shape[axis]) == 1, "an axis of the term %q has the sizes %d and %d", terms[i], size, x.Shape[axis])
			l.require(x.Shape[axis] > 0, "one of its inputs is empty")
			sizes[label] = max(size, x.Shape[axis])
			uses[label]++
		}
	}
	result := l.subscripts(right, dots)
	if !explicit {
		for label, count := range uses {
			if label < 0 || count == 1 {
				result = append(result, label)
			}
		}
		slices.Sort(result)
	}
	for i, label := range result {
		l.require(uses[label] > 0 && !slices.Contains(result[:i], label), "its result %q repeats a letter, or has one that no input has", right)
		uses[label]++
	}
	e := einsum{l, sizes, uses}
	product := e.take(factors[0])
	for _, next := range factors[1:] {
		product = e.multiply(product, next)
	}
	return e.arranged(product, result)
}

// subscripts reads one term of an equation, in which an ellipsis stands for the given count of axes.
func (l *lowering) subscripts(term string, dots int) []rune {
	before, after, found := strings.Cut(term, "...")
	isOther := func(c rune) bool { return (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') }
	l.require(len(term) <= 2*maxRank && !strings.ContainsFunc(before+after, isOther), "its equation has the malformed term %q", shorten(term))
	labels := []rune(before)
	for ; found && dots > 0; dots-- {
		labels = append(labels, rune(-dots))
	}
	return append(labels, []rune(after)...)
}

type einsum struct {
	*lowering
	sizes map[rune]int
	// pending counts a label's uses in the result and in the factors that are still to come.
	pending map[rune]int
}

// take takes a factor's diagonals, drops the axes that it broadcasts, and sums over those that
// neither the result, a later factor nor the given labels have.
func (e einsum) take(f factor, shared ...rune) factor {
	var kept, summed []rune
	for _, label := range f.labels {
		e.pending[label]--
	}
	for axis, label := range f.labels {
		switch {
		case f.Shape[axis] != e.sizes[label] || slices.Contains(kept, label) || slices.Contains(summed, label):
		case e.pending[label] > 0 || slices.Contains(shared, label):
			kept = append(kept, label)
		default:
			summed = append(summed, label)
		}
	}
	return e.summed(f, kept, summed)
}

func (e einsum) summed(f factor, kept, summed []rune) factor {
	x := e.reduce("add", e.arranged(f, slices.Concat(kept, summed)), sequence(len(kept), len(kept)+len(summed)))
	return factor{e.reshape(x, e.shape(kept)...), kept}
}

func (e einsum) multiply(a, b factor) factor {
	b = e.take(b, a.labels...)
	var stack, rows, inner, spent []rune
	for _, label := range a.labels {
		switch shared, needed := slices.Contains(b.labels, label), e.pending[label] > 0; {
		case shared && needed:
			stack = append(stack, label)
		case shared:
			inner = append(inner, label)
		case needed:
			rows = append(rows, label)
		default:
			spent = append(spent, label)
		}
	}
	columns := slices.DeleteFunc(slices.Clone(b.labels), func(label rune) bool { return slices.Contains(a.labels, label) })
	matrices := func(f factor, rows, columns, spent []rune) *value {
		x := e.summed(f, slices.Concat(stack, rows, columns), spent).value
		return e.reshape(x, append(e.shape(stack), e.shape(rows).Size(), e.shape(columns).Size())...)
	}
	labels := slices.Concat(stack, rows, columns)
	product := e.apply(&tensor.MatMul{}, matrices(a, rows, inner, spent), matrices(b, inner, columns, nil))
	return factor{e.reshape(product, e.shape(labels)...), labels}
}

func (e einsum) shape(labels []rune) tensor.Shape {
	shape := make(tensor.Shape, len(labels))
	for i, label := range labels {
		shape[i] = e.sizes[label]
	}
	return shape
}

// arranged gives a factor one axis for each of the labels, in their order.
func (e einsum) arranged(f factor, labels []rune) *value {
	strides := make([]int, len(labels))
	for axis, label := range f.labels {
		if f.Shape[axis] > 1 {
			strides[slices.Index(labels, label)] += f.Shape[axis+1:].Size()
		}
	}
	return e.strided(f.value, e.shape(labels), strides)
}
