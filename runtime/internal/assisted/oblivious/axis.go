package oblivious

import (
	"fmt"
	"math"
	"slices"

	"github.com/hecc/hecc/runtime/internal/assisted/oblivious/scalar"
)

// alongAxis lets change rewrite a copy of each line along the axis Ints[0]. The result keeps the
// whole line, or if folds is set its first element.
func (o *operation) alongAxis(folds bool, change func(line []float64)) (step, error) {
	from, axis := o.shapes[0], o.Ints[0]
	if axis < 0 || axis >= len(from) || folds && from[axis] == 0 {
		return step{}, fmt.Errorf("shape %v has no elements along axis %d", from, axis)
	}
	shape := slices.Clone(from)
	if folds {
		shape[axis] = 1
	}
	count, length, kept, stride := size(from[:axis]), from[axis], shape[axis], size(from[axis+1:])
	return step{scratch: length, inPlace: true, run: func(f *frame) {
		line := f.scratch
		for outer := range count {
			for inner := range stride {
				copyStrided(line, f.args[0], outer*length*stride+inner, stride)
				change(line)
				dst := f.dst[outer*kept*stride+inner:]
				for i, y := range line[:kept] {
					dst[i*stride] = y
				}
			}
		}
	}}, o.expect(shape)
}

func compileSoftmax(o *operation) (step, error) {
	switch o.Ints[1] {
	case 0:
		return o.alongAxis(false, softmax)
	case 1:
		return o.alongAxis(false, logSoftmax)
	}
	return step{}, fmt.Errorf("its flag for logarithms is %d", o.Ints[1])
}

func compileNormalize(o *operation) (step, error) { return o.alongAxis(false, normalize) }

func compileArgMax(o *operation) (step, error) {
	slack := o.Floats[0]
	return o.alongAxis(true, func(line []float64) { argMax(line, slack) })
}

// negligible is the logarithm under which a softmax gives 0. A masked score could otherwise leave a
// probability whose products are subnormal, and so slow.
const negligible = -600

func subtractGreatest(line []float64) {
	greatest := line[0]
	for _, x := range line[1:] {
		greatest = scalar.Max(greatest, x)
	}
	for i := range line {
		line[i] -= greatest
	}
}

func softmax(line []float64) {
	subtractGreatest(line)
	for i, x := range line {
		line[i] = (^scalar.Less(x, negligible)).Keep(scalar.Exp(x))
	}
	scale := 1 / sum(0, line)
	for i := range line {
		line[i] *= scale
	}
}

func logSoftmax(line []float64) {
	subtractGreatest(line)
	total := 0.0
	for _, x := range line {
		total += scalar.Exp(x)
	}
	shift := scalar.Log(total)
	for i := range line {
		line[i] -= shift
	}
}

func normalize(line []float64) {
	total := 0.0
	for _, x := range line {
		total += math.Abs(x)
	}
	total = scalar.IsZero(total).Select(1, total)
	for i := range line {
		line[i] /= total
	}
}

func argMax(line []float64, slack float64) {
	greatest, best := line[0], 0.0
	for i, x := range line {
		better := scalar.Less(greatest, x)
		greatest, best = better.Select(x, greatest), better.Select(float64(i), best)
	}
	for i := len(line) - 1; i >= 0; i-- {
		best = scalar.LessEqual(greatest-slack, line[i]).Select(float64(i), best)
	}
	line[0] = best
}
