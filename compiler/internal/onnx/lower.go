package onnx

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hecc/hecc/internal/onnxpb"
	"github.com/hecc/hecc/ir"
	"github.com/hecc/hecc/runtime/hint"
)

// lowering is one node on its way into the program. It notes which inputs and attributes the
// operator reads, so that those it would ignore are refused.
type lowering struct {
	*reader
	*node
	origin   ir.Origin
	args     []*value
	readArgs []bool
	unread   map[string]bool
	further  []*value
	// firstValue is where the node's operations begin in the program.
	firstValue int
}

// refusal is the panic that ends a lowering. It spares each small step of each operator an error
// check, and never leaves lower.
type refusal struct{ err error }

func (l *lowering) refuse(format string, args ...any) {
	panic(refusal{l.errorf(format, args...)})
}

func (l *lowering) require(ok bool, format string, args ...any) {
	if !ok {
		l.refuse(format, args...)
	}
}

func (l *lowering) check(err error) {
	if err != nil {
		l.refuse("%w", err)
	}
}

func (r *reader) lower(n *node, needed map[edge]bool) (err error) {
	l := &lowering{
		reader: r, node: n, origin: ir.Origin{n.Node}, firstValue: len(r.program.Values),
		args: make([]*value, len(n.inputs)), readArgs: make([]bool, len(n.inputs)), unread: map[string]bool{},
	}
	for i, input := range n.inputs {
		if input.name != "" {
			if l.args[i], err = r.lookup(input); err != nil {
				return err
			}
		}
	}
	for name := range n.attributes {
		// By the standard, two underscores mark a tool's private note.
		// Before opset 6, consumed_inputs offers buffers for reuse.
		if !strings.HasPrefix(name, "__") && name != "consumed_inputs" {
			l.unread[name] = true
		}
	}
	defer func() {
		if cause := recover(); cause != nil {
			refused, ok := cause.(refusal)
			if !ok {
				panic(cause)
			}
			err = refused.err
		}
	}()
	first := findOperator(n).lower(l)
	l.checkAllRead()
	l.noteDoubles()
	l.define(append([]*value{first}, l.further...), needed)
	return nil
}

func (l *lowering) checkAllRead() {
	for i, arg := range l.args {
		l.require(arg == nil || l.readArgs[i], "it has an unexpected input, %q", l.inputs[i].name)
	}
	if len(l.unread) > 0 {
		l.refuse("its attribute %q is not supported", slices.Sorted(maps.Keys(l.unread))[0])
	}
}

// define names the results. One with no type of its own takes that of the first input.
func (l *lowering) define(results []*value, needed map[edge]bool) {
	for i, output := range l.outputs {
		if !needed[output] {
			continue
		}
		l.require(i < len(results), "its output %q is not supported", output.name)
		result := results[i]
		if result.kind == nil {
			result = l.typed(result, l.args[0].kind)
			if l.mayWrap(result.kind) {
				result = l.wrapped(result, result.kind, fmt.Errorf("its integers of %d bits may wrap around, which encrypted numbers do not", result.kind.bits),
					"cast them to int32, int64 or float before this node")
			}
			result.texts = l.args[0].texts
		}
		l.values[output] = result
	}
}

// also gives the node further outputs, after the one that its operator returns.
func (l *lowering) also(results ...*value) { l.further = append(l.further, results...) }

// has says whether the node has input i.
func (l *lowering) has(i int) bool { return i < len(l.args) && l.args[i] != nil }

// argument returns input i, which may be a sequence.
func (l *lowering) argument(i int) *value {
	l.require(l.has(i), "it lacks input %d", i+1)
	l.readArgs[i] = true
	return l.args[i]
}

// anyInput returns input i, which may hold text labels.
func (l *lowering) anyInput(i int) *value {
	v := l.argument(i)
	if v.kind == sequenceKind {
		l.refuse("its input %q is a sequence, not a tensor", l.inputs[i].name)
	}
	return v
}

// input returns input i, which holds numbers.
func (l *lowering) input(i int) *value {
	v := l.anyInput(i)
	l.require(v.kind != stringKind, "its input %q holds text, not numbers", l.inputs[i].name)
	return v
}

// allInputs returns the inputs of an operator that takes one or more.
func (l *lowering) allInputs() []*value {
	list := []*value{l.input(0)}
	for i := 1; i < len(l.args); i++ {
		list = append(list, l.input(i))
	}
	return list
}

// known returns the elements of an input that decides a shape or a position.
func (l *lowering) known(i int, what string) []float64 {
	v := l.input(i)
	if !v.isConstant() {
		l.check(hint.Add(fmt.Errorf("encrypted values decide its %s, which must be known at compile time", what),
			"export the model so that shapes and indices do not depend on the inputs' values"))
	}
	l.require(isFinite(v.data()), "its input %q is infinite or NaN", l.inputs[i].name)
	l.check(l.budget.spend(int64(len(v.data()))))
	return v.data()
}

// knownScalar is known for an input of one element.
func (l *lowering) knownScalar(i int, what string) float64 {
	data := l.known(i, what)
	l.require(len(data) == 1, "its %s must be one number, not %d", what, len(data))
	return data[0]
}

// list returns integers that older opsets pass as an attribute and newer ones as input i. It
// returns nil if the node has neither.
func (l *lowering) list(i int, attribute string) []int {
	if l.has(i) {
		return l.short(attribute, toInts(l.known(i, attribute)))
	}
	return l.short(attribute, l.ints(attribute))
}

// short keeps a list that describes axes from flooding a message.
func (l *lowering) short(what string, list []int) []int {
	l.require(len(list) <= 2*maxRank, "its %s has %d entries, but the limit on axes is %d", what, len(list), maxRank)
	return list
}

// attribute returns nil if the node has none of that name.
func (l *lowering) attribute(name string, want onnxpb.AttributeProto_AttributeType) *onnxpb.AttributeProto {
	a := l.attributes[name]
	delete(l.unread, name)
	if a != nil && a.GetType() != want {
		l.refuse("its attribute %q has the type %v, not %v", name, a.GetType(), want)
	}
	return a
}

// ignore accepts attributes that have no bearing on the result.
func (l *lowering) ignore(names ...string) {
	for _, name := range names {
		delete(l.unread, name)
	}
}

// need refuses a node that lacks an attribute.
func (l *lowering) need(name string) {
	l.require(l.attributes[name] != nil, "it lacks the attribute %q", name)
}

func (l *lowering) int(name string, fallback int) int {
	if a := l.attribute(name, onnxpb.AttributeProto_INT); a != nil {
		return toInt(a.GetI())
	}
	return fallback
}

func (l *lowering) flag(name string) bool { return l.int(name, 0) != 0 }

func (l *lowering) ints(name string) []int {
	if a := l.attribute(name, onnxpb.AttributeProto_INTS); a != nil {
		return toInts(a.GetInts())
	}
	return nil
}

func (l *lowering) float(name string, fallback float64) float64 {
	if a := l.attribute(name, onnxpb.AttributeProto_FLOAT); a != nil {
		return float64(a.GetF())
	}
	return fallback
}

// floats returns a list of weights as a constant of rank 1, which is empty if the node has none.
func (l *lowering) floats(name string) *value {
	list := l.attribute(name, onnxpb.AttributeProto_FLOATS).GetFloats()
	return l.stored(name, &onnxpb.TensorProto{
		DataType: new(int32(onnxpb.TensorProto_FLOAT)), Dims: []int64{int64(len(list))}, FloatData: list,
	})
}

// stored decodes a tensor that an attribute holds.
func (l *lowering) stored(attribute string, t *onnxpb.TensorProto) *value {
	v, err := l.decode(t, fmt.Sprintf("attribute %q", attribute))
	l.check(err)
	if v.infinite != "" {
		v.infinite += fmt.Sprintf(" of node %q", l.Name)
	}
	return v
}

// choice returns an attribute that names one of the options. The first is the default.
func (l *lowering) choice(name string, options ...string) string {
	a := l.attribute(name, onnxpb.AttributeProto_STRING)
	if len(a.GetS()) == 0 {
		return options[0]
	}
	chosen := string(a.GetS())
	l.require(slices.Contains(options, chosen), "its %s %q is not supported, only %s", name, chosen, strings.Join(options, ", "))
	return chosen
}

// axis counts a negative axis from the end.
func (l *lowering) axis(axis, rank int) int {
	l.require(-rank <= axis && axis < rank, "axis %d does not exist in a tensor of %d axes", axis, rank)
	return (axis + rank) % rank
}

func (l *lowering) axes(list []int, rank int) []int {
	axes := make([]int, len(list))
	for i, axis := range list {
		axes[i] = l.axis(axis, rank)
		l.require(!slices.Contains(axes[:i], axes[i]), "it names axis %d twice", axes[i])
	}
	return axes
}
