package oblivious

import (
	"errors"
	"fmt"
	"math"

	"github.com/hecc/hecc/runtime/internal/assisted/oblivious/scalar"
)

// path counts its wrong turns as base, plus the comparisons of plus that hold, less those of minus.
type path struct {
	base        int32
	plus, minus []int32
}

// nextPath reads a path from the start of a list.
func nextPath(list []int32) (p path, rest []int32, ok bool) {
	if len(list) < 3 || list[1] < 0 || list[2] < 0 || int(list[1])+int(list[2]) > len(list)-3 {
		return path{}, nil, false
	}
	rest = list[3:]
	return path{list[0], rest[:list[1]], rest[list[1]:][:list[2]]}, rest[list[1]:][list[2]:], true
}

// narrow returns the finite float32 that is nearest to x.
func narrow(x float64) float64 {
	return float64(float32(math.Copysign(scalar.Min(math.Abs(x), math.MaxFloat32), x)))
}

func compileLeaves(o *operation) (step, error) {
	width, starts := o.Ints[0], join(o.shapes)
	elements, thresholds, paths := o.constants[0].Indices, o.constants[1].Floats, o.constants[2].Indices
	if width != 32 && width != 64 {
		return step{}, fmt.Errorf("floats have 32 or 64 bits, not %d", width)
	}
	if len(elements) != len(thresholds) || !allBelow(elements, starts.size()) || !allFinite(thresholds) {
		return step{}, errors.New("each comparison needs a finite threshold and an element of the arguments")
	}
	count := 0
	for list := paths; len(list) > 0; count++ {
		p, rest, ok := nextPath(list)
		if !ok || !allBelow(p.plus, len(elements)) || !allBelow(p.minus, len(elements)) {
			return step{}, fmt.Errorf("path %d is cut short, or names a comparison that does not exist", count)
		}
		list = rest
	}
	return step{scratch: len(elements), run: func(f *frame) {
		holds := f.scratch
		for k, element := range elements {
			arg := starts.find(int(element))
			x, threshold := f.args[arg][int(element)-starts[arg]], thresholds[k]
			if width == 32 {
				x, threshold = narrow(x), narrow(threshold)
			}
			holds[k] = (^scalar.LessEqual(x, threshold)).Number()
		}
		list := paths
		for i := range f.dst {
			var p path
			p, list, _ = nextPath(list)
			wrong := float64(p.base)
			for _, k := range p.plus {
				wrong += holds[k]
			}
			for _, k := range p.minus {
				wrong -= holds[k]
			}
			f.dst[i] = scalar.IsZero(wrong).Number()
		}
	}}, o.expect([]int{count})
}
