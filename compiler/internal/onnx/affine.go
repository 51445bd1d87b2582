package onnx

import (
	"errors"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/runtime/hint"
)

// tap is one term of a weighted sum.
type tap struct {
	place  int
	weight float64
}

// linearMap builds a tensor of weighted sums of x's elements. row appends the terms for a position
// of the result, in order of element. There are entries terms in all.
func (l *lowering) linearMap(x *value, shape tensor.Shape, entries float64, row func(position []int, terms []tap) []tap) *value {
	l.check(l.budget.store(shape))
	l.require(entries <= maxElements, "its %.0f weighted terms are over the limit of %d in one node", entries, maxElements)
	l.check(l.budget.store(tensor.Shape{toInt(entries)}))
	m := &tensor.Sparse{
		Columns: x.Shape.Size(), Start: make([]int, shape.Size()+1),
		Column: make([]int32, 0, int(entries)), Weight: make([]float64, 0, int(entries)),
	}
	var terms []tap
	position := make([]int, len(shape))
	for i := range shape.Size() {
		terms = row(position, terms[:0])
		for _, t := range terms {
			m.Column, m.Weight = append(m.Column, int32(t.place)), append(m.Weight, t.weight)
		}
		m.Start[i+1] = len(m.Column)
		advance(position, shape)
	}
	l.require(isFinite(m.Weight), "a weight that it uses is infinite or NaN")
	return l.emit(&tensor.Affine{Terms: []*tensor.Sparse{m}, Bias: make([]float64, shape.Size())}, shape, x)
}

// separable is a linear map that treats each axis on its own: place i of the result weighs the
// places that along(axis, i) lists in increasing order.
func (l *lowering) separable(x *value, shape tensor.Shape, along func(axis, i int) []tap) *value {
	if l.check(checkShape(shape)); shape.Size() == 0 {
		return constant(nil, shape...)
	}
	taps, entries := l.tabulate(shape, along)
	return l.linearMap(x, shape, entries, func(position []int, terms []tap) []tap {
		return appendProducts(terms, tap{0, 1}, taps, position, x.Shape)
	})
}

// tabulate lists the taps of each place on each axis, and counts their products.
func (l *lowering) tabulate(shape tensor.Shape, along func(axis, i int) []tap) (taps [][][]tap, products float64) {
	taps, products = make([][][]tap, len(shape)), 1
	for axis, size := range shape {
		// A place takes a slice, and a tap two numbers, with room to grow.
		const perPlace, perTap = 48, 32
		count := 0
		for i := range size {
			l.check(l.budget.borrow(perPlace*int64(size) + perTap*int64(count)))
			taps[axis] = append(taps[axis], along(axis, i))
			count += len(taps[axis][i])
			l.check(checkShape(tensor.Shape{count}))
		}
		products *= float64(count)
	}
	return taps, products
}

// appendProducts appends a term for each choice of one tap on every axis of a tensor of these sizes.
func appendProducts(terms []tap, outer tap, taps [][][]tap, position, sizes []int) []tap {
	if len(position) == 0 {
		return append(terms, outer)
	}
	for _, t := range taps[0][position[0]] {
		terms = appendProducts(terms, tap{outer.place*sizes[0] + t.place, outer.weight * t.weight}, taps[1:], position[1:], sizes[1:])
	}
	return terms
}

func lowerCumSum(l *lowering) *value {
	x := l.input(0)
	summed := l.axis(toInt(l.knownScalar(1, "axis")), x.rank())
	exclusive, reverse, size := l.flag("exclusive"), l.flag("reverse"), x.Shape[summed]
	l.check(checkShape(tensor.Shape{size / 2, size}))
	return l.separable(x, x.Shape, func(axis, i int) (taps []tap) {
		if axis != summed {
			return []tap{{i, 1}}
		}
		for k := range size {
			if k == i && !exclusive || k != i && k > i == reverse {
				taps = append(taps, tap{k, 1})
			}
		}
		return taps
	})
}

func lowerConvTranspose(l *lowering) *value {
	x, filters, groups := l.image(), l.input(1), l.int("group", 1)
	weights := l.known(1, "filters")
	l.require(filters.rank() == x.rank() && filters.Shape[0] == x.Shape[1] && len(weights) > 0,
		"its filters of shape %v do not fit an input of shape %v", filters.Shape, x.Shape)
	l.require(groups > 0 && x.Shape[1]%groups == 0, "its %d channels do not divide into %d groups", x.Shape[1], groups)
	w := l.transposedWindow(x, l.kernelOf(filters))
	fanIn, fanOut, kernel, plane := x.Shape[1]/groups, filters.Shape[1], w.kernel(), x.Shape[2:]
	shape := w.shape(x.Shape[0], groups*fanOut)
	if l.check(checkShape(shape)); shape.Size() == 0 {
		return constant(nil, shape...)
	}
	// A tap's place is in the input. Its place in the kernel follows from that.
	taps, entries := l.tabulate(shape[2:], func(axis, i int) (taps []tap) {
		s := w[axis]
		l.check(l.budget.spend(int64(s.kernel)))
		for k := s.kernel - 1; k >= 0; k-- {
			if stop, ok := s.stopAt(i, k); ok && stop < s.size {
				taps = append(taps, tap{stop, 1})
			}
		}
		return taps
	})
	// Each source adds one term for every channel of its group, or one product that has summed them.
	each, term := fanIn, func(image, from, to, k, place int) tap {
		from += to / fanOut * fanIn
		return tap{(image*shape[1]/fanOut*fanIn+from)*plane.Size() + place, weights[(from*fanOut+to%fanOut)*kernel.Size()+k]}
	}
	if l.exact {
		// A matrix product can go to an enclave's host, and leaves a sum without weights.
		matrices := l.transpose(l.reshape(filters, groups, fanIn, fanOut*kernel.Size()), 0, 2, 1)
		x = l.apply(&tensor.MatMul{}, matrices, l.reshape(x, shape[0], groups, fanIn, plane.Size()))
		each, term = 1, func(image, _, to, k, place int) tap {
			return tap{((image*shape[1]+to)*kernel.Size()+k)*plane.Size() + place, 1}
		}
	}
	var sources []tap
	y := l.linearMap(x, shape, entries*float64(shape[:2].Size())*float64(each), func(position []int, terms []tap) []tap {
		sources = appendProducts(sources[:0], tap{}, taps, position[2:], plane)
		for channel := range each {
			for _, source := range sources {
				k := 0
				for axis, s := range w {
					from := source.place / plane[axis+1:].Size() % s.size
					k = k*kernel[axis] + (position[2+axis]-s.place(from, 0))/s.dilation
				}
				terms = append(terms, term(position[0], channel, position[1], k, source.place))
			}
		}
		slices.SortFunc(terms, func(a, b tap) int { return a.place - b.place })
		return terms
	})
	if l.has(2) {
		y = l.add(y, l.byChannel(l.input(2), "bias", y, 1))
	}
	return y
}

// transposedWindow returns a window whose counts are the sizes of a ConvTranspose's output.
func (l *lowering) transposedWindow(x *value, kernel []int) window {
	w, mode := l.slides(x, kernel)
	extra := l.perAxis(x, "output_padding", l.ints("output_padding"), len(w), 0)
	wanted := l.ints("output_shape")
	if len(wanted) == x.rank() {
		wanted = wanted[2:]
	}
	if len(wanted) > 0 {
		wanted = l.perAxis(x, "output_shape", wanted, len(w), 1)
	}
	for i := range w {
		s := &w[i]
		full := (s.size-1)*s.stride + s.reach() + extra[i]
		switch {
		case len(wanted) > 0:
			s.count = wanted[i]
			s.pad(max(0, full-s.count), mode != "SAME_UPPER")
		case slices.Contains(samePads, mode):
			if full < s.size*s.stride {
				l.check(hint.Add(errors.New("with auto_pad its stride is longer than its kernel, and runtimes disagree on the size of its output"),
					"give it pads and output_padding instead"))
			}
			s.count = s.size * s.stride
			s.pad(full-s.count, mode == "SAME_LOWER")
		default:
			s.count = full - s.before - s.after
		}
		l.require(s.count > 0, "its pads leave nothing of its output")
	}
	return w
}
