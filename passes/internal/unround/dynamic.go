package unround

import (
	"errors"
	"maps"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/runtime/hint"
)

// dynamic is a quantiser whose step and zero point follow from its argument. Without rounding, any
// step and zero point dequantise to the same numbers, so 1 and 0 serve, and q is x.
type dynamic struct{ x, step, zero, q *tensor.Value }

// argument returns argument i of v if that applies the function, and otherwise nil.
func argument(v *tensor.Value, function string, i int) *tensor.Value {
	if v == nil {
		return nil
	}
	unary, isUnary := v.Op.(*tensor.Unary)
	binary, isBinary := v.Op.(*tensor.Binary)
	if isUnary && unary.Name == function || isBinary && binary.Name == function {
		return v.Args[i]
	}
	return nil
}

// asDynamic matches min(max(round(x/step) + zero, 0), 255), which is how the reader spells one. The
// quotient is narrowed to a float32 on the way, as large - (large - quotient).
func asDynamic(q *tensor.Value) (dynamic, bool) {
	sum := argument(argument(q, "min", 0), "max", 0)
	narrowed := argument(argument(sum, "add", 0), "round", 0)
	quotient := argument(argument(narrowed, "sub", 1), "sub", 1)
	d := dynamic{argument(quotient, "div", 0), argument(quotient, "div", 1), argument(sum, "add", 1), q}
	// A model may hold the same operations, but then they come from several nodes.
	return d, d.x != nil && slices.Equal(quotient.Origin, q.Origin)
}

// unit says how a value changes with the grids that dynamic quantisers choose.
type unit struct {
	// powers holds the power of each step to which the value is proportional.
	powers map[*tensor.Value]int
	// offset is the zero point that it includes, if any.
	offset *tensor.Value
}

func (u unit) isPlain() bool { return len(u.powers) == 0 && u.offset == nil }

func (u unit) equal(other unit) bool {
	return u.offset == other.offset && maps.Equal(u.powers, other.powers)
}

func (u unit) times(other unit) unit {
	powers := map[*tensor.Value]int{}
	maps.Copy(powers, u.powers)
	for step, power := range other.powers {
		if powers[step] += power; powers[step] == 0 {
			delete(powers, step)
		}
	}
	return unit{powers: powers}
}

// unitOf returns the unit of a value from those of its arguments, or false if it has none.
func unitOf(v *tensor.Value, args []unit) (unit, bool) {
	if !slices.ContainsFunc(args, func(u unit) bool { return !u.isPlain() }) {
		return unit{}, true
	}
	alike := !slices.ContainsFunc(args, func(u unit) bool { return !u.equal(args[0]) })
	multiplies := argument(v, "mul", 0) != nil
	switch op := v.Op.(type) {
	case *tensor.Reshape:
		return args[0], true
	case *tensor.Gather:
		return args[0], alike && (args[0].offset == nil || !slices.Contains(op.Index, -1))
	case *tensor.MatMul, *tensor.Conv:
		multiplies = true
	}
	if multiplies {
		return args[0].times(args[1]), args[0].offset == nil && args[1].offset == nil
	}
	return unit{powers: args[0].powers}, alike && argument(v, "sub", 0) != nil
}

// findDynamic returns the dynamic quantisers. It refuses a program whose outputs depend on their grids
// by more than the rounding.
func findDynamic(p *tensor.Program) ([]dynamic, error) {
	var found []dynamic
	units, sources := map[*tensor.Value]unit{}, map[*tensor.Value][]*tensor.Value{}
	for _, v := range p.Values {
		if d, ok := asDynamic(v); ok {
			found = append(found, d)
			integers := unit{map[*tensor.Value]int{d.step: -1}, d.zero}
			units[d.q], units[d.zero], units[d.step] = integers, integers, unit{powers: map[*tensor.Value]int{d.step: 1}}
			sources[d.q], sources[d.zero], sources[d.step] = []*tensor.Value{d.x}, nil, nil
		}
	}
	if len(found) == 0 {
		return nil, nil
	}
	for _, v := range neededValues(p, sources) {
		if plain, given := sources[v]; given {
			if len(plain) > 0 && !units[plain[0]].isPlain() {
				return nil, usesGrid(v)
			}
			continue
		}
		args := make([]unit, len(v.Args))
		for i, arg := range v.Args {
			args[i] = units[arg]
		}
		var ok bool
		if units[v], ok = unitOf(v, args); !ok {
			return nil, usesGrid(v)
		}
	}
	for _, output := range p.Outputs {
		if !units[output.Value].isPlain() {
			return nil, usesGrid(output.Value)
		}
	}
	return found, nil
}

// neededValues lists what the outputs need if some values take other arguments.
func neededValues(p *tensor.Program, others map[*tensor.Value][]*tensor.Value) []*tensor.Value {
	needed := map[*tensor.Value]bool{}
	for _, output := range p.Outputs {
		needed[output.Value] = true
	}
	for _, v := range slices.Backward(p.Values) {
		args, replaced := others[v]
		if !replaced {
			args = v.Args
		}
		for _, arg := range args {
			needed[arg] = needed[arg] || needed[v]
		}
	}
	return slices.DeleteFunc(slices.Clone(p.Values), func(v *tensor.Value) bool { return !needed[v] })
}

func usesGrid(v *tensor.Value) error {
	return v.Origin.Blame(hint.Add(errors.New("it needs the integers or the scale of a DynamicQuantizeLinear, which encrypted arithmetic cannot find"),
		"dequantise the values first, compile the model as it was before quantisation, or pass --mode assisted, in which an enclave does this exactly"))
}
