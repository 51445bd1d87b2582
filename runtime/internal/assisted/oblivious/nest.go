package oblivious

import "slices"

// offsets holds a place, or a stride, in each of the tensors that a nest walks together.
type offsets [3]int

// loop is one level of a nest.
type loop struct {
	count   int
	strides offsets
}

// nest walks a shape in row-major order, one line at a time.
type nest struct {
	outer []loop
	line  loop
}

// newNest takes the strides of up to three tensors. It joins the axes that all of them walk evenly.
func newNest(shape []int, strides ...[]int) nest {
	var loops []loop
	for axis, count := range shape {
		if count == 1 {
			continue
		}
		next, span := loop{count: count}, offsets{}
		for k := range strides {
			next.strides[k], span[k] = strides[k][axis], count*strides[k][axis]
		}
		if last := len(loops) - 1; last >= 0 && loops[last].strides == span {
			next.count *= loops[last].count
			loops = loops[:last]
		}
		loops = append(loops, next)
	}
	if len(loops) == 0 {
		return nest{line: loop{count: 1}}
	}
	return nest{loops[:len(loops)-1], loops[len(loops)-1]}
}

// lines calls visit with the start of each line.
func (n *nest) lines(visit func(at offsets)) { walk(n.outer, offsets{}, visit) }

func walk(loops []loop, at offsets, visit func(at offsets)) {
	if len(loops) == 0 {
		visit(at)
		return
	}
	for range loops[0].count {
		walk(loops[1:], at, visit)
		at = at.plus(loops[0].strides)
	}
}

// elements calls visit with the place of each element.
func (n *nest) elements(visit func(at offsets)) {
	n.lines(func(at offsets) {
		for range n.line.count {
			visit(at)
			at = at.plus(n.line.strides)
		}
	})
}

func (at offsets) plus(strides offsets) offsets {
	return offsets{at[0] + strides[0], at[1] + strides[1], at[2] + strides[2]}
}

// stridesIn returns the strides by which a tensor of one shape is read as it broadcasts to another.
func stridesIn(from, to []int) []int {
	strides, stride := make([]int, len(to)), 1
	for axis, n := range slices.Backward(from) {
		if n != 1 {
			strides[axis+len(to)-len(from)] = stride
		}
		stride *= n
	}
	return strides
}

// broadcastsTo reports whether every axis of from is 1 or that of to, counting from the last.
func broadcastsTo(from, to []int) bool {
	if len(from) > len(to) {
		return false
	}
	for axis, n := range from {
		if n != 1 && n != to[axis+len(to)-len(from)] {
			return false
		}
	}
	return true
}
