package onnx

import (
	"math"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
)

// lowerDFT takes numbers whose last axis holds a real part, and perhaps an imaginary one.
func lowerDFT(l *lowering) *value {
	x, given := l.input(0), l.int("axis", 1)
	if l.opset >= 20 {
		given = -2
	}
	if l.has(2) {
		given = toInt(l.knownScalar(2, "axis"))
	}
	axis, last := l.axis(given, x.rank()), x.rank()-1
	parts, length := x.Shape[last], x.Shape[axis]
	l.require(axis < last && (parts == 1 || parts == 2), "its input of shape %v needs a last axis of size 1 or 2, after the one to transform", x.Shape)
	if l.has(1) {
		length = toInt(l.knownScalar(1, "dft_length"))
	}
	l.require(length > 0, "its length is not positive")
	turn, gain, shape := -2*math.Pi/float64(length), 1.0, slices.Clone(x.Shape)
	shape[axis], shape[last] = length, 2
	inverse, oneSided := l.flag("inverse"), l.flag("onesided")
	l.require(!inverse || !oneSided, "a one-sided inverse is not supported")
	if inverse {
		turn, gain = -turn, 1/float64(length)
	} else if oneSided {
		shape[axis] = length/2 + 1
	}
	l.check(checkShape(shape))
	used, source := min(length, x.Shape[axis]), make([]int, x.rank())
	return l.linearMap(x, shape, float64(shape.Size())*float64(used*parts), func(position []int, terms []tap) []tap {
		copy(source, position)
		for source[axis] = range used {
			sin, cos := math.Sincos(turn * float64(source[axis]*position[axis]%length))
			for source[last] = range parts {
				weight := [2][2]float64{{cos, -sin}, {sin, cos}}[position[last]][source[last]]
				terms = append(terms, tap{broadcastElement(x.Shape, source), gain * weight})
			}
		}
		return terms
	})
}

// lowerGridSample reads an image at the points of a constant grid.
func lowerGridSample(l *lowering) *value {
	x, points, grid := l.image(), l.known(1, "grid"), l.input(1).Shape
	spatial := x.rank() - 2
	l.require(len(grid) == x.rank() && grid[0] == x.Shape[0] && grid[spatial+1] == spatial && x.Shape.Size() > 0,
		"its grid of shape %v does not fit an input of shape %v", grid, x.Shape)
	nearest := l.choice("mode", "linear", "bilinear", "nearest") == "nearest"
	padding, corners := l.choice("padding_mode", "zeros", "border", "reflection"), l.flag("align_corners")
	shape := slices.Concat(x.Shape[:2], grid[1:spatial+1])
	l.check(checkShape(shape))
	taps, first := make([][][]tap, spatial), make([]int, spatial)
	return l.linearMap(x, shape, math.Ldexp(float64(shape.Size()), spatial), func(position []int, terms []tap) []tap {
		point := points[(position[0]*shape[2:].Size()+broadcastElement(shape[2:], position))*spatial:]
		for axis, size := range x.Shape[2:] {
			// A point lists its coordinates from the last axis.
			at := gridPlace(point[spatial-1-axis], float64(size), padding, corners)
			if nearest {
				at = math.RoundToEven(at)
			}
			below := math.Floor(at)
			around := []tap{{int(below), below + 1 - at}, {int(below) + 1, at - below}}
			taps[axis] = [][]tap{slices.DeleteFunc(around, func(t tap) bool { return t.weight == 0 || t.place < 0 || t.place >= size })}
		}
		return appendProducts(terms, tap{position[0]*x.Shape[1] + position[1], 1}, taps, first, x.Shape[2:])
	})
}

// gridPlace maps a coordinate, which is -1 and 1 at the ends of an axis, to a place on it.
func gridPlace(coordinate, size float64, padding string, corners bool) float64 {
	if padding == "reflection" {
		coordinate = math.Abs(math.Remainder(coordinate+1, 4)) - 1
	}
	at := ((coordinate+1)*size - 1) / 2
	if corners {
		at = (coordinate + 1) * (size - 1) / 2
	}
	if padding == "zeros" {
		return max(-1, min(at, size))
	}
	return max(0, min(at, size-1))
}

// lowerCol2Im adds each column of x to the block of the image that it came from.
func lowerCol2Im(l *lowering) *value {
	x, image, block := l.input(0), l.givenShape(1), l.givenShape(2)
	l.require(x.rank() == 3 && len(image) > 0 && len(block) > 0, "it needs an input of 3 axes, not the shape %v, and the shapes of an image and a block", x.Shape)
	shape := slices.Concat(tensor.Shape{x.Shape[0], 1}, image)
	l.check(checkShape(shape))
	w := l.window(constant(nil, shape...), block, false)
	stops := w.shape(1, 1)[2:]
	l.require(x.Shape[1]%block.Size() == 0 && x.Shape[2] == stops.Size(), "its input of shape %v does not hold blocks of %v at %v places", x.Shape, block, stops)
	shape[1] = x.Shape[1] / block.Size()
	// Each axis of the block is put beside its axis of the stops, so that the map is separable.
	order, paired := []int{0, 1}, slices.Clone(shape)
	for axis, s := range w {
		order, paired[2+axis] = append(order, 2+axis, 2+len(w)+axis), s.kernel*s.count
	}
	x = l.reshape(l.transpose(l.reshape(x, slices.Concat(shape[:2], block, stops)...), order...), paired...)
	return l.separable(x, shape, func(axis, i int) (taps []tap) {
		if axis < 2 {
			return []tap{{i, 1}}
		}
		s := w[axis-2]
		l.check(l.budget.spend(int64(s.kernel)))
		for k := range s.kernel {
			if stop, ok := s.stopAt(i, k); ok && stop < s.count {
				taps = append(taps, tap{k*s.count + stop, 1})
			}
		}
		return taps
	})
}
