package onnx

import (
	"errors"
	"slices"
	"strings"

	"github.com/hecc/hecc/internal/onnxpb"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/runtime/hint"
)

// cell is one direction of a recurrent layer. Its tensors are matrices of batch by features.
type cell struct {
	*lowering
	hidden int
	// input and recurrent are the weights, ready to multiply from the right.
	input, recurrent, inputBias, recurrentBias *value
	// peepholes is nil but for an LSTM that has them.
	peepholes   *value
	activations []string
	clip        float64
	// resetLate is a GRU's linear_before_reset.
	resetLate bool
}

// cellKind describes RNN, GRU or LSTM. step returns the next states, the hidden one first.
type cellKind struct {
	gates, states int
	activations   []string
	step          func(c cell, x *value, states []*value) []*value
}

var (
	plainCell = cellKind{1, 1, []string{"tanh"}, cell.plainStep}
	gruCell   = cellKind{3, 1, []string{"sigmoid", "tanh"}, cell.gruStep}
	lstmCell  = cellKind{4, 2, []string{"sigmoid", "tanh", "tanh"}, cell.lstmStep}
)

// recurrent unrolls a layer over its sequence.
func recurrent(kind cellKind) lowerFunc {
	return func(l *lowering) *value {
		batchFirst := l.flag("layout")
		swap := func(x *value) *value {
			l.require(x.rank() == 3, "its input or initial state of shape %v needs 3 axes", x.Shape)
			if batchFirst {
				return l.transpose(x, 1, 0, 2)
			}
			return x
		}
		x, direction := swap(l.input(0)), l.choice("direction", "forward", "reverse", "bidirectional")
		steps, batch := x.Shape[0], x.Shape[1]
		l.require(x.Shape.Size() > 0 && steps <= maxSteps, "its input of shape %v is empty, or over the limit of %d steps", x.Shape, maxSteps)
		if l.has(4) {
			if slices.ContainsFunc(l.known(4, "sequence_lens"), func(n float64) bool { return n != float64(steps) }) {
				l.check(hint.Add(errors.New("its sequence_lens end some sequences early, which is not supported"), "export the model without packed sequences"))
			}
		}
		cells := l.cells(kind, 1+int(truth(direction == "bidirectional")), x.Shape[2])
		stateShape := tensor.Shape{len(cells), batch, cells[0].hidden}
		all, last := make([]*value, steps*len(cells)), make([][]*value, kind.states)
		for d, c := range cells {
			states := make([]*value, kind.states)
			for i := range states {
				states[i] = l.row(l.shaped(5+i, "initial state", stateShape, swap), d)
			}
			for t := range steps {
				if d == 1 || direction == "reverse" {
					t = steps - 1 - t
				}
				states = kind.step(c, l.row(x, t), states)
				all[t*len(cells)+d] = states[0]
			}
			for i, state := range states {
				last[i] = append(last[i], state)
			}
		}
		for _, states := range last {
			l.also(swap(l.stack(stateShape, states)))
		}
		y := l.stack(slices.Concat([]int{steps}, stateShape), all)
		if batchFirst {
			return l.transpose(y, 2, 0, 1, 3)
		}
		return y
	}
}

func (l *lowering) cells(kind cellKind, count, features int) []cell {
	l.ignore("output_sequence")
	l.input(1)
	recurrent := l.input(2)
	l.require(recurrent.rank() == 3 && recurrent.Shape.Size() > 0, "its recurrent weights of shape %v need 3 axes", recurrent.Shape)
	hidden := recurrent.Shape[2]
	l.require(l.int("hidden_size", hidden) == hidden, "its hidden_size does not match its recurrent weights of shape %v", recurrent.Shape)
	names := toStrings(l.attribute("activations", onnxpb.AttributeProto_STRINGS).GetStrings())
	if len(names) == 0 {
		names = slices.Repeat(kind.activations, count)
	}
	l.require(len(names) >= count*len(kind.activations), "it has %d activations, but needs %d", len(names), count*len(kind.activations))
	for i, name := range names {
		names[i] = strings.ToLower(name)
		l.require(slices.Contains([]string{"sigmoid", "tanh", "relu"}, names[i]), "its activation %q is not supported, only Sigmoid, Tanh and Relu", shorten(name))
	}
	cells, width := make([]cell, count), kind.gates*hidden
	for d := range cells {
		part := func(i int, what string, shape ...int) *value {
			return l.row(l.shaped(i, what, slices.Concat([]int{count}, shape), nil), d)
		}
		biases := l.reshape(part(3, "bias", 2*width), 2, width)
		cells[d] = cell{
			lowering: l, hidden: hidden, inputBias: l.row(biases, 0), recurrentBias: l.row(biases, 1),
			input: l.transpose(part(1, "weight", width, features), 1, 0), recurrent: l.transpose(part(2, "recurrent weight", width, hidden), 1, 0),
			activations: names[d*len(kind.activations):], clip: l.float("clip", 0), resetLate: l.flag("linear_before_reset"),
		}
		if kind.states == 2 && l.has(7) {
			cells[d].peepholes = part(7, "peephole weight", 3*hidden)
		}
	}
	l.require(!l.flag("input_forget"), "its input_forget is not supported")
	return cells
}

// shaped returns input i, rearranged if a function is given, or zeros if the node has none.
func (l *lowering) shaped(i int, what string, shape tensor.Shape, rearrange func(*value) *value) *value {
	if !l.has(i) {
		return l.filled(shape, func(int) float64 { return 0 })
	}
	v := l.input(i)
	if rearrange != nil {
		v = rearrange(v)
	}
	l.require(slices.Equal(v.Shape, shape), "its %s has the shape %v, but needs %v", what, v.Shape, shape)
	return v
}

// row indexes the first axis.
func (l *lowering) row(x *value, i int) *value { return l.dropAxes(l.take(x, 0, []int{i}), 0) }

// stack lays the parts end to end.
func (l *lowering) stack(shape tensor.Shape, parts []*value) *value {
	return l.gather(shape, func(position []int) int { return broadcastElement(shape, position) }, parts...)
}

// gate returns the columns of one gate.
func (c cell) gate(x *value, g int) *value {
	return c.along(x, x.rank()-1, c.hidden, func(i int) int { return g*c.hidden + i })
}

func (c cell) fromInput(x *value) *value {
	return c.add(c.apply(&tensor.MatMul{}, x, c.input), c.inputBias)
}

func (c cell) fromState(h *value) *value {
	return c.add(c.apply(&tensor.MatMul{}, h, c.recurrent), c.recurrentBias)
}

func (c cell) activate(which int, x *value) *value {
	if c.clip > 0 {
		x = c.binary("min", c.binary("max", x, scalar(-c.clip)), scalar(c.clip))
	}
	return c.unary(c.activations[which], x)
}

func (c cell) plainStep(x *value, states []*value) []*value {
	return []*value{c.activate(0, c.add(c.fromInput(x), c.fromState(states[0])))}
}

func (c cell) gruStep(x *value, states []*value) []*value {
	h := states[0]
	fresh, past := c.fromInput(x), c.fromState(h)
	sums := c.add(fresh, past)
	update, reset := c.activate(0, c.gate(sums, 0)), c.activate(0, c.gate(sums, 1))
	if c.resetLate {
		past = c.mul(reset, c.gate(past, 2))
	} else {
		past = c.gate(c.fromState(c.mul(reset, h)), 2)
	}
	candidate := c.activate(1, c.add(c.gate(fresh, 2), past))
	return []*value{c.add(candidate, c.mul(update, c.sub(h, candidate)))}
}

func (c cell) lstmStep(x *value, states []*value) []*value {
	const admit, output, forget, content = 0, 1, 2, 3
	sums := c.add(c.fromInput(x), c.fromState(states[0]))
	open := func(g int, memory *value) *value {
		if c.peepholes == nil {
			return c.activate(0, c.gate(sums, g))
		}
		return c.activate(0, c.add(c.gate(sums, g), c.mul(memory, c.gate(c.peepholes, g))))
	}
	memory := states[1]
	memory = c.add(c.mul(open(forget, memory), memory), c.mul(open(admit, memory), c.activate(1, c.gate(sums, content))))
	return []*value{c.mul(open(output, memory), c.unary(c.activations[2], memory)), memory}
}
