package oblivious

import (
	"fmt"
	"slices"

	"github.com/hecc/hecc/runtime/assisted"
	"github.com/hecc/hecc/runtime/internal/assisted/oblivious/dense"
)

// Convolve sets dst to the product of plain numbers that the host computes on ciphertexts. The
// lengths must be those of the product.
func Convolve(dst, x, weights []float64, p *assisted.Product) {
	c := dense.New(p)
	clear(dst)
	c.Add(dst, x, weights, make([]float64, c.Scratch()))
}

func compileConv(o *operation) (step, error) {
	x, w := o.shapes[0], o.shapes[1]
	spatial := len(x) - 2
	if spatial < 1 || len(w) != len(x) {
		return step{}, fmt.Errorf("shapes %v and %v need the same number of axes, three or more", x, w)
	}
	if err := checkCount("integers", len(o.Ints), 1+4*spatial); err != nil {
		return step{}, err
	}
	groups, strides, dilations, pads := o.Ints[0], o.Ints[1:], o.Ints[1+spatial:], o.Ints[1+2*spatial:]
	if slices.Min(o.Ints[:1+2*spatial]) < 1 || slices.Min(pads) < 0 || slices.Max(o.Ints) > maxElements {
		return step{}, fmt.Errorf("one of its groups, strides, dilations and pads %v is out of range", o.Ints)
	}
	if w[0]%groups != 0 || x[1] != w[1]*groups {
		return step{}, fmt.Errorf("shapes %v and %v do not make %d groups", x, w, groups)
	}
	product, shape := assisted.Product{Batch: x[0], Groups: groups, Inputs: w[1], Outputs: w[0] / groups}, []int{x[0], w[0]}
	for i := range spatial {
		room := pads[i] + x[2+i] + pads[spatial+i] - (w[2+i]-1)*dilations[i] - 1
		if w[2+i] < 1 || room < 0 {
			return step{}, fmt.Errorf("a kernel of shape %v does not fit in shape %v", w[2:], x)
		}
		axis := assisted.Axis{In: x[2+i], Out: room/strides[i] + 1, Kernel: w[2+i], Stride: strides[i], Dilation: dilations[i], Pad: pads[i]}
		product.Axes, shape = append(product.Axes, axis), append(shape, axis.Out)
	}
	c := dense.New(&product)
	return step{scratch: c.Scratch(), run: func(f *frame) {
		clear(f.dst)
		c.Add(f.dst, f.args[0], f.args[1], f.scratch)
	}}, o.expect(shape)
}

func compileMatMul(o *operation) (step, error) {
	a, b := o.shapes[0], o.shapes[1]
	mismatch := fmt.Errorf("shapes %v and %v do not multiply to %v", a, b, o.Shape)
	if min(len(a), len(b), len(o.Shape)) < 2 {
		return step{}, mismatch
	}
	left, right, stack := a[:len(a)-2], b[:len(b)-2], o.Shape[:len(o.Shape)-2]
	rows, inner, columns := a[len(left)], a[len(left)+1], b[len(right)+1]
	if inner != b[len(right)] || !slices.Equal(o.Shape[len(stack):], []int{rows, columns}) ||
		!broadcastsTo(left, stack) || !broadcastsTo(right, stack) {
		return step{}, mismatch
	}
	c := dense.Matrices(rows, inner, columns)
	n := newNest(stack, stridesIn(stack, stack), stridesIn(left, stack), stridesIn(right, stack))
	return step{scratch: c.Scratch(), run: func(f *frame) {
		clear(f.dst)
		n.elements(func(at offsets) {
			c.Add(f.dst[at[0]*rows*columns:], f.args[1][at[2]*inner*columns:], f.args[0][at[1]*rows*inner:], f.scratch)
		})
	}}, nil
}

// sparse is a matrix whose row i has the entries starts[i] to starts[i+1].
type sparse struct {
	starts, columns []int32
	weights         []float64
}

func (m *sparse) hasShape(rows, columns int) bool {
	return len(m.starts) == rows+1 && m.starts[0] == 0 && slices.IsSorted(m.starts) &&
		int(m.starts[rows]) == len(m.columns) && len(m.columns) == len(m.weights) && allBelow(m.columns, columns)
}

func allBelow(indices []int32, count int) bool {
	return !slices.ContainsFunc(indices, func(i int32) bool { return i < 0 || int(i) >= count })
}

func compileAffine(o *operation) (step, error) {
	if err := checkCount("constants", len(o.constants), 1+3*len(o.Args)); err != nil {
		return step{}, err
	}
	bias, terms := o.constants[0].Floats, make([]sparse, len(o.Args))
	if len(bias) != 0 && len(bias) != o.size {
		return step{}, fmt.Errorf("its bias has %d elements, not %d", len(bias), o.size)
	}
	for k := range terms {
		parts := o.constants[1+3*k:]
		terms[k] = sparse{parts[0].Indices, parts[1].Indices, parts[2].Floats}
		if !terms[k].hasShape(o.size, size(o.shapes[k])) {
			return step{}, fmt.Errorf("term %d is no matrix of %d rows and %d columns", k, o.size, size(o.shapes[k]))
		}
	}
	return step{run: func(f *frame) {
		clear(f.dst[copy(f.dst, bias):])
		for k, m := range terms {
			x := f.args[k]
			for row, y := range f.dst {
				for entry := m.starts[row]; entry < m.starts[row+1]; entry++ {
					y += m.weights[entry] * x[m.columns[entry]]
				}
				f.dst[row] = y
			}
		}
	}}, nil
}
