package tensor

import (
	"github.com/hecc/hecc/runtime/stencil"
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
)

// tileElements bounds the patches that a convolution unfolds at once, unless one alone is larger.
const tileElements = 1 << 19

// addMatrixProduct adds a·b to c.
func addMatrixProduct(c, a, b blas64.General) { blas64.Gemm(blas.NoTrans, blas.NoTrans, 1, a, b, 1, c) }

func matrixOf(data []float64, rows, columns int) blas64.General {
	return blas64.General{Rows: rows, Cols: columns, Stride: columns, Data: data[:rows*columns]}
}

// evalConv multiplies each group's filters by a matrix with a column for each position and sample.
func evalConv(op *Conv, out, x, w batch) {
	if w.samples > 1 {
		bySample(out, x, w, func(out, x, w batch) { evalConv(op, out, x, w) })
		return
	}
	filters, channels, taps := w.shape[0]/op.Groups, w.shape[1], w.shape[2:].Size()
	inSize, outSize, depth := x.shape[2:].Size(), out.shape[2:].Size(), channels*taps
	if depth == 0 {
		return
	}
	tile := min(outSize, max(1, tileElements/(depth*out.samples)))
	patches, places := make([]float64, depth*tile*out.samples), make([]int, 0, taps*tile)
	position := make([]int, len(out.shape)-2)
	for first := 0; first < outSize; first += tile {
		count := min(tile, outSize-first)
		places = op.appendSources(places[:0], position, count, x.shape[2:], w.shape[2:], out.shape[2:])
		for part := range out.shape[0] * op.Groups {
			for c := range channels {
				plane := x.data[(part*channels+c)*inSize*x.samples:]
				unfold(patches[c*taps*count*x.samples:], plane, places, taps, x.samples)
			}
			result := blas64.General{
				Rows: filters, Cols: count * out.samples, Stride: outSize * out.samples,
				Data: out.data[(part*filters*outSize+first)*out.samples:],
			}
			addMatrixProduct(result, matrixOf(w.data[part%op.Groups*filters*depth:], filters, depth), matrixOf(patches, depth, result.Cols))
		}
	}
}

// appendSources lists the place in an input plane that each tap reads, or -1 for padding, for count
// positions of the result. It advances the position past them.
func (c *Conv) appendSources(places, position []int, count int, in, kernel, out Shape) []int {
	tap := make([]int, len(kernel))
	for range count {
		for range kernel.Size() {
			places = append(places, c.source(position, tap, in))
			advance(tap, kernel)
		}
		advance(position, out)
	}
	return places
}

func (c *Conv) source(position, tap []int, plane Shape) (place int) {
	for axis, size := range plane {
		i := position[axis]*c.Strides[axis] + tap[axis]*c.Dilations[axis] - c.Pads[axis]
		if i < 0 || i >= size {
			return -1
		}
		place = place*size + i
	}
	return place
}

// unfold fills dst, laid out [tap][position][sample], from places that are laid out [position][tap].
func unfold(dst, plane []float64, places []int, taps, samples int) {
	for tap := range taps {
		for i := tap; i < len(places); i += taps {
			switch place := places[i]; {
			case place < 0:
				clear(dst[:samples])
			case samples == 1:
				dst[0] = plane[place]
			default:
				copy(dst[:samples], plane[place*samples:])
			}
			dst = dst[samples:]
		}
	}
}

// weighRows multiplies all the rows of all the samples by one matrix, which it reads only once.
func weighRows(out, a, weights batch) {
	inner, columns := weights.shape[0], weights.shape[1]
	side := func(size, width, step int) (s stencil.Side) {
		for e := range size {
			s.Keys, s.Offsets = append(s.Keys, int64(e/width)), append(s.Offsets, int32(e%width*step))
		}
		return s
	}
	m := &stencil.Matrix{Rows: side(out.shape.Size(), columns, 1), Columns: side(a.shape.Size(), inner, columns), Taps: side(1, 1, 0), Weights: weights.data}
	(&Sparse{Columns: a.shape.Size(), Stencil: m}).MulAdd(out.data, a.data, out.samples)
}

func evalMatMul(out, a, b batch) {
	if out.samples > 1 && b.samples == 1 && len(b.shape) == 2 {
		weighRows(out, a, b)
		return
	}
	if out.samples > 1 {
		bySample(out, a, b, evalMatMul)
		return
	}
	rows, inner, columns := a.shape[len(a.shape)-2], a.shape[len(a.shape)-1], b.shape[len(b.shape)-1]
	if inner == 0 {
		return
	}
	stack := func(x batch) Shape { return x.shape[:len(x.shape)-2] }
	eachLine(stack(out), stack(a), stack(b), func(line run, at, atA, atB int) {
		for i := range line.size {
			addMatrixProduct(matrixOf(out.data[(at+i)*rows*columns:], rows, columns),
				matrixOf(a.data[(atA+i*line.stepA)*rows*inner:], rows, inner),
				matrixOf(b.data[(atB+i*line.stepB)*inner*columns:], inner, columns))
		}
	})
}

// bySample evaluates a product on one sample at a time.
func bySample(out, a, b batch, eval func(out, a, b batch)) {
	one := batch{make([]float64, out.shape.Size()), out.shape, 1}
	for s := range out.samples {
		clear(one.data)
		eval(one, a.sample(s), b.sample(s))
		for element, y := range one.data {
			out.at(element)[s] = y
		}
	}
}

// sample returns one sample of a batch. A constant is the same for all.
func (b batch) sample(s int) batch {
	if b.samples == 1 {
		return b
	}
	one := batch{make([]float64, b.shape.Size()), b.shape, 1}
	for element := range one.data {
		one.data[element] = b.at(element)[s]
	}
	return one
}
