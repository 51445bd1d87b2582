package onnx

import (
	"slices"

	"github.com/hecc/hecc/ir/tensor"
)

// window says how a kernel slides along each spatial axis.
type window []slide

type slide struct {
	size, kernel, stride, dilation int
	// before and after are the pads.
	before, after int
	// count is the number of places where the kernel stops.
	count int
}

// place returns where a tap of the kernel lies in the input at a stop.
func (s slide) place(stop, tap int) int { return stop*s.stride + tap*s.dilation - s.before }

// stopAt returns the stop at which a tap lies on a place, if there is one.
func (s slide) stopAt(place, tap int) (stop int, ok bool) {
	offset := place - s.place(0, tap)
	return offset / s.stride, offset >= 0 && offset%s.stride == 0
}

func (s slide) reach() int { return (s.kernel-1)*s.dilation + 1 }

// pad shares a total between the two ends.
func (s *slide) pad(total int, oddBefore bool) {
	if s.before = total / 2; oddBefore {
		s.before = (total + 1) / 2
	}
	s.after = total - s.before
}

// taps returns the first and the last tap that lie in [lo, hi) at a stop.
func (s slide) taps(stop, lo, hi int) (first, last int) {
	start := s.place(stop, 0)
	return max(0, ceilDiv(lo-start, s.dilation)), min(s.kernel, ceilDiv(hi-start, s.dilation)) - 1
}

func (w window) shape(batch, channels int) tensor.Shape {
	shape := tensor.Shape{batch, channels}
	for _, s := range w {
		shape = append(shape, s.count)
	}
	return shape
}

func (w window) kernel() tensor.Shape {
	var shape tensor.Shape
	for _, s := range w {
		shape = append(shape, s.kernel)
	}
	return shape
}

// ceilDiv takes a positive b.
func ceilDiv(a, b int) int {
	if a > 0 {
		return (a-1)/b + 1
	}
	return a / b
}

var samePads = []string{"SAME_UPPER", "SAME_LOWER"}

// perAxis checks an attribute that has entries for the spatial axes of x. By default each is least.
func (l *lowering) perAxis(x *value, name string, list []int, length, least int) []int {
	if len(list) == 0 {
		return slices.Repeat([]int{least}, length)
	}
	l.require(len(list) == length, "its %s has %d entries, but an input of shape %v needs %d", name, len(list), x.Shape, length)
	l.require(slices.Min(list) >= least && slices.Max(list) <= maxElements, "its %s %v must lie between %d and the limit of %d", name, list, least, maxElements)
	return list
}

// slides reads the attributes that convolutions and pools share. It leaves the counts open.
func (l *lowering) slides(x *value, kernel []int) (w window, autoPad string) {
	w = make(window, x.rank()-2)
	kernel = l.perAxis(x, "kernel_shape", kernel, len(w), 1)
	strides := l.perAxis(x, "strides", l.ints("strides"), len(w), 1)
	dilations := l.perAxis(x, "dilations", l.ints("dilations"), len(w), 1)
	pads := l.perAxis(x, "pads", l.ints("pads"), 2*len(w), 0)
	autoPad = l.choice("auto_pad", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")
	l.require(autoPad == "NOTSET" || slices.Max(pads) == 0, "it has both pads and auto_pad")
	for i := range w {
		w[i] = slide{size: x.Shape[2+i], kernel: kernel[i], stride: strides[i], dilation: dilations[i], before: pads[i], after: pads[len(w)+i]}
	}
	return w, autoPad
}

func (l *lowering) window(x *value, kernel []int, ceil bool) window {
	w, mode := l.slides(x, kernel)
	for i, s := range w {
		if slices.Contains(samePads, mode) {
			s.pad(max(0, (ceilDiv(s.size, s.stride)-1)*s.stride+s.reach()-s.size), mode == "SAME_LOWER")
		}
		room := s.before + s.size + s.after - s.reach()
		if ceil {
			s.count = min(ceilDiv(room, s.stride)+1, ceilDiv(s.before+s.size, s.stride))
		} else if room >= 0 {
			s.count = room/s.stride + 1
		}
		l.require(s.count > 0, "its kernel of shape %v does not fit in an input of shape %v", tensor.Shape(kernel), x.Shape)
		w[i] = s
	}
	l.checkShapeOf("each channel of its output", w.shape(1, 1)[2:])
	l.checkShapeOf("its kernel", w.kernel())
	return w
}

func (l *lowering) poolWindow(x *value) window {
	kernel := l.ints("kernel_shape")
	l.require(len(kernel) > 0, "it lacks the attribute \"kernel_shape\"")
	w := l.window(x, kernel, l.flag("ceil_mode"))
	l.checkShapeOf("its output", w.shape(x.Shape[0], x.Shape[1]))
	return w
}

// checkShapeOf says whose shape is at fault.
func (l *lowering) checkShapeOf(what string, shape tensor.Shape) {
	if err := checkShape(shape); err != nil {
		l.refuse("%s: %w", what, err)
	}
}

const onlyPadding = "one of its windows holds nothing but padding"

func (l *lowering) windowSums(x *value, w window) *value {
	filters := l.filled(slices.Concat([]int{x.Shape[1], 1}, w.kernel()), func(int) float64 { return 1 })
	return l.convolve(x, filters, w, x.Shape[1])
}

func lowerLpPool(l *lowering) *value {
	x := l.image()
	return l.norm(x, func(powers *value) *value { return l.windowSums(powers, l.poolWindow(x)) })
}

func lowerGlobalLpPool(l *lowering) *value {
	x := l.image()
	return l.norm(x, func(powers *value) *value { return l.reduce("add", powers, sequence(2, x.rank())) })
}

// norm takes the norms whose order is the attribute p, over whatever sum adds up.
func (l *lowering) norm(x *value, sum func(*value) *value) *value {
	p := float64(l.int("p", 2))
	l.require(p >= 1, "its p is less than 1")
	return l.binary("pow", sum(l.binary("pow", l.unary("abs", x), scalar(p))), scalar(1/p))
}

func lowerAveragePool(l *lowering) *value {
	x := l.image()
	w := l.poolWindow(x)
	countPads := l.flag("count_include_pad")
	sum := l.windowSums(x, w)

	stops, position := w.shape(1, 1)[2:], make([]int, len(w))
	factors := l.filled(stops, func(int) float64 {
		count := 1
		for i, s := range w {
			first, last := s.taps(position[i], 0, s.size)
			if countPads {
				first, last = s.taps(position[i], -s.before, s.size+s.after)
			}
			count *= max(last-first+1, 0)
		}
		advance(position, stops)
		l.require(count > 0, onlyPadding)
		return 1 / float64(count)
	})
	if least := slices.Min(factors.data()); least == slices.Max(factors.data()) {
		return l.scale(sum, least)
	}
	return l.mul(sum, factors)
}

// lowerMaxPool lays the taps out along axis 1. A tap in the padding repeats the nearest one in the
// input, which leaves the maximum alone and needs no infinity.
func lowerMaxPool(l *lowering) *value {
	x := l.image()
	l.ignore("storage_order") // it orders the second output, which is refused
	w := l.poolWindow(x)
	kernel, pooled := w.kernel(), w.shape(x.Shape[0], x.Shape[1])
	l.require(pooled.Size() <= maxElements/kernel.Size(), "its windows of %v, from an input of shape %v to an output of shape %v, are together over the limit of %d elements",
		kernel, x.Shape, pooled, maxElements)
	windows := l.gather(slices.Insert(slices.Clone(pooled), 1, kernel.Size()), func(position []int) int {
		element, tap, remaining := position[0]*x.Shape[1]+position[2], position[1], kernel.Size()
		for i, s := range w {
			remaining /= s.kernel
			stop := position[3+i]
			first, last := s.taps(stop, 0, s.size)
			l.require(first <= last, onlyPadding)
			element = element*s.size + s.place(stop, max(first, min(tap/remaining%s.kernel, last)))
		}
		return element
	}, x)
	return l.reshape(l.reduce("max", windows, []int{1}), pooled...)
}

func globalPool(f reducer) lowerFunc {
	return func(l *lowering) *value {
		x := l.image()
		return f(l, x, sequence(2, x.rank()))
	}
}
