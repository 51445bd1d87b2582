package tensor

import (
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// evalConv follows the definition, so that it can check the matrices that passes make of a Conv.
func evalConv(op *Conv, out, x, w batch) {
	inPlane, outPlane, kernel := x.shape[2:], out.shape[2:], w.shape[2:]
	inSize, outSize, kernelSize := inPlane.Size(), outPlane.Size(), kernel.Size()
	filters, channels := w.shape[0], w.shape[1]
	type pair struct{ out, in int }
	var pairs []pair
	tap, position := make([]int, len(kernel)), make([]int, len(kernel))
	for k := range kernelSize {
		pairs = pairs[:0]
		for o := range outSize {
			if i, inside := op.source(position, tap, inPlane); inside {
				pairs = append(pairs, pair{o, i})
			}
			advance(position, outPlane)
		}
		advance(tap, kernel)
		for plane := range out.shape[0] * filters {
			image, filter := plane/filters, plane%filters
			firstChannel := image*x.shape[1] + filter/(filters/op.Groups)*channels
			for c := range channels {
				weight := w.at((filter*channels+c)*kernelSize + k)
				for _, p := range pairs {
					addProduct(out.at(plane*outSize+p.out), weight, x.at((firstChannel+c)*inSize+p.in))
				}
			}
		}
	}
}

// source returns the place in an input plane that a tap reads for a position of the result.
func (c *Conv) source(position, tap []int, plane Shape) (place int, inside bool) {
	for axis, size := range plane {
		i := position[axis]*c.Strides[axis] + tap[axis]*c.Dilations[axis] - c.Pads[axis]
		if i < 0 || i >= size {
			return 0, false
		}
		place = place*size + i
	}
	return place, true
}

// addProduct takes one weight for all the samples, or one for each.
func addProduct(dst, weight, x []float64) {
	if len(weight) < len(dst) {
		floats.AddScaled(dst, weight[0], x)
		return
	}
	for s := range dst {
		dst[s] += weight[s] * x[s]
	}
}

func evalMatMul(out, a, b batch) {
	stack := out.shape[:len(out.shape)-2]
	rows, inner, columns := a.shape[len(a.shape)-2], a.shape[len(a.shape)-1], b.shape[len(b.shape)-1]
	if inner == 0 {
		return
	}
	left, right := sources(a.shape[:len(a.shape)-2], stack), sources(b.shape[:len(b.shape)-2], stack)
	product := mat.NewDense(rows, columns, nil)
	for i := range stack.Size() {
		for s := range out.samples {
			product.Mul(a.matrix(int(left[i]), s, rows, inner), b.matrix(int(right[i]), s, inner, columns))
			for element, y := range product.RawMatrix().Data {
				out.at(i*rows*columns + element)[s] = y
			}
		}
	}
}

// matrix returns one sample of one matrix of a stack.
func (b batch) matrix(index, sample, rows, columns int) *mat.Dense {
	size := rows * columns
	if b.samples == 1 {
		return mat.NewDense(rows, columns, b.data[index*size:][:size])
	}
	data := make([]float64, size)
	for element := range data {
		data[element] = b.at(index*size + element)[sample]
	}
	return mat.NewDense(rows, columns, data)
}
