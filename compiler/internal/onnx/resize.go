package onnx

import (
	"fmt"
	"math"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/runtime/hint"
)

// resizing holds the attributes of a Resize. Places are found in float32, as runtimes do, because
// the last bit decides which neighbour is the nearest.
type resizing struct {
	mode, transform, rounding string
	cubic                     float64
	excludeOutside, antialias bool
	axes                      []stretch
}

// stretch is what a Resize does to one axis.
type stretch struct {
	from, to          int
	scale, start, end float32
}

// lowerUpsample also serves Resize at opset 10, which has the same form.
func lowerUpsample(l *lowering) *value {
	x, scales := l.input(0), l.floats("scales").data()
	if l.has(1) {
		scales = l.known(1, "scales")
	}
	r := resizing{mode: l.choice("mode", "nearest", "linear"), transform: "asymmetric", axes: unstretched(x)}
	l.stretchBy(r.axes, sequence(0, x.rank()), scales)
	return l.resize(x, r, 0)
}

func lowerResize(l *lowering) *value {
	if l.opset < 11 {
		return lowerUpsample(l)
	}
	x := l.input(0)
	r := resizing{
		mode: l.choice("mode", "nearest", "linear", "cubic"),
		transform: l.choice("coordinate_transformation_mode", "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel",
			"align_corners", "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"),
		rounding: l.choice("nearest_mode", "round_prefer_floor", "round_prefer_ceil", "floor", "ceil"),
		cubic:    l.float("cubic_coeff_a", -0.75), excludeOutside: l.flag("exclude_outside"), antialias: l.flag("antialias"),
		axes: unstretched(x),
	}
	axes := l.axes(l.short("axes", l.ints("axes")), x.rank())
	if len(axes) == 0 {
		axes = sequence(0, x.rank())
	}
	optional := func(i int, what string) []float64 {
		if !l.has(i) {
			return nil
		}
		return l.known(i, what)
	}
	roi, scales, sizes := optional(1, "roi"), optional(2, "scales"), optional(3, "sizes")
	policy := l.choice("keep_aspect_ratio_policy", "stretch", "not_larger", "not_smaller")
	l.require(len(scales) == 0 || len(sizes) == 0, "it has both scales and sizes")
	if len(sizes) > 0 {
		l.stretchTo(r.axes, axes, toInts(sizes), policy)
	} else {
		l.stretchBy(r.axes, axes, scales)
	}
	for i, axis := range axes {
		s := &r.axes[axis]
		if r.transform == "tf_crop_and_resize" {
			l.require(len(roi) == 2*len(axes), "its roi has %d entries for %d axes", len(roi), len(axes))
			s.start, s.end = float32(roi[i]), float32(roi[len(axes)+i])
		}
		if length := s.scale * float32(s.from); r.transform == "align_corners" && len(sizes) == 0 && length-float32(s.to) > 1e-4 {
			l.check(hint.Add(fmt.Errorf("with align_corners its scale makes axis %d %g long, and runtimes disagree on where the last corner then lies", axis, length),
				"give the size of the output, not a scale factor"))
		}
	}
	return l.resize(x, r, l.float("extrapolation_value", 0))
}

func unstretched(x *value) []stretch {
	axes := make([]stretch, x.rank())
	for axis, size := range x.Shape {
		axes[axis] = stretch{from: size, to: size, scale: 1, end: 1}
	}
	return axes
}

func (l *lowering) stretchBy(all []stretch, axes []int, scales []float64) {
	l.require(len(scales) == len(axes), "it has %d scales for %d axes", len(scales), len(axes))
	for i, axis := range axes {
		s := &all[axis]
		s.scale = float32(scales[i])
		l.require(s.scale > 0 && s.scale <= maxElements, "its scale %g must lie between 0 and the limit of %d", s.scale, maxElements)
		s.to = int(s.scale * float32(s.from))
	}
}

func (l *lowering) stretchTo(all []stretch, axes, sizes []int, policy string) {
	l.require(len(sizes) == len(axes), "it has %d sizes for %d axes", len(sizes), len(axes))
	l.checkShapeOf("its sizes", sizes)
	var scales []float32
	for i, axis := range axes {
		s := &all[axis]
		l.require(s.from > 0, "axis %d of its input is empty", axis)
		s.to, s.scale = sizes[i], float32(sizes[i])/float32(s.from)
		scales = append(scales, s.scale)
	}
	if policy == "stretch" {
		return
	}
	common := slices.Min(scales)
	if policy == "not_smaller" {
		common = slices.Max(scales)
	}
	for _, axis := range axes {
		all[axis].scale, all[axis].to = common, int(math.Round(float64(common*float32(all[axis].from))))
	}
}

func (l *lowering) resize(x *value, r resizing, outside float64) *value {
	shape := make(tensor.Shape, x.rank())
	for axis, s := range r.axes {
		shape[axis] = s.to
	}
	l.checkShapeOf("its output", shape)
	var y *value
	if r.mode == "nearest" {
		y = l.remap(x, shape, func(axis, i int) int { return r.nearest(r.axes[axis], i) })
	} else {
		l.require(shape.Size() == 0 || l.countTaps(r) <= maxElements, "its %s interpolation, from an input of shape %v to an output of shape %v, is over the limit of %d weighted terms",
			r.mode, x.Shape, shape, maxElements)
		y = l.separable(x, shape, func(axis, i int) []tap { return r.interpolate(r.axes[axis], i) })
	}
	if outside == 0 || r.transform != "tf_crop_and_resize" {
		return y
	}
	position := make([]int, len(shape))
	return l.add(y, l.filled(shape, func(int) float64 {
		defer advance(position, shape)
		for axis, i := range position {
			if _, inside := r.source(r.axes[axis], i); !inside {
				return outside
			}
		}
		return 0
	}))
}

// countTaps returns the number of terms in all the sums of an interpolation, and holds none of them.
func (l *lowering) countTaps(r resizing) float64 {
	product := 1.0
	for _, s := range r.axes {
		count := 0
		for i := range s.to {
			count += len(r.interpolate(s, i))
			l.pace(i)
		}
		product *= float64(count)
	}
	return product
}

// source returns the point of the input that place i shows, unless that is to be extrapolated.
func (r resizing) source(s stretch, i int) (point float64, inside bool) {
	place, last := float32(i), float32(s.from-1)
	x := (place+0.5)/s.scale - 0.5
	switch {
	case r.transform == "tf_crop_and_resize":
		if x = 0.5 * (s.start + s.end) * last; s.to > 1 {
			x = float32(s.start*last) + place*(s.end-s.start)*last/float32(s.to-1)
		}
		return float64(x), 0 <= x && x <= last
	case s.scale == 1:
		x = place
	case r.transform == "asymmetric":
		x = place / s.scale
	case r.transform == "tf_half_pixel_for_nn":
		x = (place + 0.5) / s.scale
	case r.transform == "half_pixel_symmetric":
		x += float32(float32(s.from) / 2 * (1 - float32(s.to)/(s.scale*float32(s.from))))
	case r.transform != "half_pixel" && s.to == 1:
		x = 0
	case r.transform == "align_corners":
		x = place * last / float32(s.to-1)
	}
	return float64(x), true
}

func (r resizing) nearest(s stretch, i int) int {
	x, inside := r.source(s, i)
	switch {
	case !inside:
		return -1
	case r.rounding == "round_prefer_floor":
		x = math.Ceil(x - 0.5)
	case r.rounding == "round_prefer_ceil":
		x = math.Floor(x + 0.5)
	case r.rounding == "ceil", r.rounding == "" && s.scale < 1:
		// Before opset 11 there is no nearest_mode, and shrinking rounds up.
		x = math.Ceil(x)
	}
	return max(0, min(int(x), s.from-1))
}

func (r resizing) interpolate(s stretch, i int) []tap {
	x, inside := r.source(s, i)
	if !inside {
		return nil
	}
	reach, width := 1.0, 1.0
	if r.mode == "cubic" {
		reach = 2
	}
	if r.antialias {
		width = max(1, 1/float64(s.scale))
	}
	var taps []tap
	total := 0.0
	for place := int(math.Ceil(x - reach*width)); float64(place) < x+reach*width; place++ {
		weight, edge := r.kernel(math.Abs(float64(place)-x)/width), max(0, min(place, s.from-1))
		switch {
		case weight == 0 || r.excludeOutside && edge != place:
			continue
		case len(taps) > 0 && taps[len(taps)-1].place == edge:
			taps[len(taps)-1].weight += weight
		default:
			taps = append(taps, tap{edge, weight})
		}
		total += weight
	}
	for k := range taps {
		taps[k].weight /= total
	}
	return taps
}

// kernel weighs an element at a distance d: a triangle, or Keys's cubic.
func (r resizing) kernel(d float64) float64 {
	switch {
	case r.mode == "linear":
		return max(0, 1-d)
	case d <= 1:
		return (1 - d) * (1 + d - (r.cubic+2)*d*d)
	case d < 2:
		return r.cubic * (d - 1) * (d - 2) * (d - 2)
	}
	return 0
}
