package oblivious

import (
	"errors"
	"fmt"
	"slices"
)

func compileReshape(o *operation) (step, error) {
	return step{alias: true, data: o.known[0]}, checkCount("argument's elements", size(o.shapes[0]), o.size)
}

// joined gives the start of each of some tensors that are laid end to end, and then their end.
type joined []int

func join(shapes [][]int) joined {
	starts := joined{0}
	for i, shape := range shapes {
		starts = append(starts, starts[i]+size(shape))
	}
	return starts
}

func (j joined) size() int { return j[len(j)-1] }

// find returns the tensor that holds an element.
func (j joined) find(element int) int {
	after, _ := slices.BinarySearch(j, element+1)
	return after - 1
}

// absent is the entry of a gather's table that gives zeros.
const absent = -1

func compileGather(o *operation) (step, error) {
	rank, table, starts := len(o.Shape), o.constants[0].Indices, join(o.shapes)
	if err := checkCount("integers", len(o.Ints), 2*rank); err != nil || o.size == 0 {
		return step{}, err
	}
	if slices.ContainsFunc(o.Ints, func(stride int) bool { return stride < -maxElements || stride > maxElements }) {
		return step{}, errors.New("a stride is longer than any tensor")
	}
	if least, greatest := extent(o.Shape, o.Ints[rank:]); least < 0 || greatest >= len(table) {
		return step{}, fmt.Errorf("its strides leave its table of %d indices", len(table))
	}
	least, greatest := extent(o.Shape, o.Ints[:rank])
	for _, entry := range table {
		if entry != absent && (int(entry)+least < 0 || int(entry)+greatest >= starts.size()) {
			return step{}, fmt.Errorf("from index %d it leaves the %d elements of its arguments", entry, starts.size())
		}
	}
	n := newNest(o.Shape, stridesIn(o.Shape, o.Shape), o.Ints[:rank], o.Ints[rank:])
	return step{run: func(f *frame) {
		n.lines(func(at offsets) { gatherLine(f, starts, table, at, &n.line) })
	}}, nil
}

// extent returns the least and the greatest offset that strides reach.
func extent(shape, strides []int) (least, greatest int) {
	for axis, n := range shape {
		reach := (n - 1) * strides[axis]
		least, greatest = least+min(reach, 0), greatest+max(reach, 0)
	}
	return least, greatest
}

func gatherLine(f *frame, starts joined, table []int32, at offsets, line *loop) {
	dst, stride, tableStride := f.dst[at[0]:][:line.count], line.strides[1], line.strides[2]
	if tableStride == 0 && len(f.args) == 1 && table[at[2]] != absent {
		copyStrided(dst, f.args[0], int(table[at[2]])+at[1], stride)
		return
	}
	// source is the argument that was read last, and start its place among them all.
	var source []float64
	start, offset, entry := 0, at[1], at[2]
	for i := range dst {
		element := int(table[entry]) + offset
		switch {
		case table[entry] == absent:
			dst[i] = 0
		case element >= start && element-start < len(source):
			dst[i] = source[element-start]
		default:
			arg := starts.find(element)
			source, start = f.args[arg], starts[arg]
			dst[i] = source[element-start]
		}
		offset, entry = offset+stride, entry+tableStride
	}
}

func copyStrided(dst, x []float64, start, stride int) {
	if stride == 1 {
		copy(dst, x[start:])
		return
	}
	for i := range dst {
		dst[i] = x[start+i*stride]
	}
}
