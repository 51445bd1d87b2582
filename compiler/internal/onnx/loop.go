package onnx

import (
	"errors"
	"math"
	"slices"

	"github.com/hecc/hecc/runtime/hint"
)

// unrolling is a Loop or a Scan under way.
type unrolling struct {
	*lowering
	// state is what one step hands to the next.
	state []*value
	// scanned holds, for each further output, what every step gave.
	scanned [][]*value
	// ends holds the length of the program after each step.
	ends []int
}

// beginUnrolling takes the first state from so many of the node's inputs.
func (l *lowering) beginUnrolling(first, count int) *unrolling {
	l.require(count <= len(l.outputs), "it carries %d values, but has %d outputs", count, len(l.outputs))
	u := &unrolling{lowering: l, scanned: make([][]*value, len(l.outputs)-count)}
	for i := range count {
		u.state = append(u.state, l.argument(first+i))
	}
	return u
}

// record takes what a step gave: the next state, and then a part of each further output.
func (u *unrolling) record(results []*value) {
	u.state, u.ends = results[:len(u.state)], append(u.ends, len(u.program.Values))
	for i, part := range results[len(u.state):] {
		u.scanned[i] = append(u.scanned[i], part)
	}
}

// finish returns the last state, and then each further output with the steps along its first axis.
func (u *unrolling) finish() []*value {
	u.mergeSteps(u.ends)
	results := slices.Clone(u.state)
	for _, parts := range u.scanned {
		u.require(len(parts) > 0, "it takes no step, so the shapes of its outputs are unknown")
		results = append(results, u.stackAlike(parts))
	}
	return results
}

func lowerLoop(l *lowering) *value {
	l.require(l.ownInputs() >= 2, "it has %d inputs, but needs places for a count and a condition", l.ownInputs())
	l.require(l.has(0) || l.has(1), "it has neither a count nor a condition, so it never ends")
	u := l.beginUnrolling(2, l.ownInputs()-2)
	body := l.subgraph("body", l.ownInputs(), 1+len(l.outputs))
	count, condition := math.Inf(1), l.typed(scalar(1), boolKind)
	if l.has(0) {
		count = l.loopControl(l.input(0))
	}
	if l.has(1) {
		condition = l.input(1)
	}
	for step := 0.0; step < count && (!l.has(1) || l.loopControl(condition) != 0); step++ {
		results := l.run(body, append([]*value{l.typed(scalar(step), int64Kind), condition}, u.state...)...)
		condition = results[0]
		u.record(results[1:])
	}
	return l.results(u.finish())
}

// loopControl returns a loop's count or condition.
func (l *lowering) loopControl(v *value) float64 {
	if !v.isConstant() {
		l.check(hint.Add(errors.New("encrypted values decide how many steps it takes, which must be known at compile time"),
			"take a fixed number of steps and keep the finished values with Where, or pass --fix for an input that never varies"))
	}
	l.require(v.Shape.Size() == 1, "its count and its condition must each be one number, not of shape %v", v.Shape)
	return v.data()[0]
}

func lowerScan(l *lowering) *value {
	if l.opset < 9 {
		l.check(hint.Add(errors.New("its form in opset 8 is not supported"), "export the model with a later opset"))
	}
	count := l.int("num_scan_inputs", 0)
	l.require(0 < count && count <= l.ownInputs(), "its num_scan_inputs is %d, and must lie between 1 and %d", count, l.ownInputs())
	u := l.beginUnrolling(0, l.ownInputs()-count)
	body := l.subgraph("body", l.ownInputs(), len(l.outputs))
	axes, backwards := l.scanOrder("scan_input", count)
	inputs := make([][]*value, count)
	for i := range inputs {
		x := l.anyInput(len(u.state) + i)
		if inputs[i] = l.unstack(x, l.axis(axes[i], x.rank())); backwards[i] != 0 {
			slices.Reverse(inputs[i])
		}
		l.require(len(inputs[i]) == len(inputs[0]), "it scans inputs of %d and of %d steps", len(inputs[0]), len(inputs[i]))
	}
	for step := range inputs[0] {
		args := slices.Clone(u.state)
		for _, parts := range inputs {
			args = append(args, parts[step])
		}
		u.record(l.run(body, args...))
	}
	axes, backwards = l.scanOrder("scan_output", len(u.scanned))
	for i, parts := range u.scanned {
		if backwards[i] != 0 {
			slices.Reverse(parts)
		}
	}
	results := u.finish()
	for i, y := range results[len(u.state):] {
		results[len(u.state)+i] = l.moveAxis(y, 0, l.axis(axes[i], y.rank()))
	}
	return l.results(results)
}

// scanOrder returns the axis and the direction of each of a Scan's inputs or outputs.
func (l *lowering) scanOrder(side string, count int) (axes, backwards []int) {
	list := func(name string) []int {
		given := l.ints(name)
		if len(given) == 0 {
			return make([]int, count)
		}
		l.require(len(given) == count, "its %s has %d entries, not %d", name, len(given), count)
		return given
	}
	return list(side + "_axes"), list(side + "_directions")
}
