package place

import (
	"slices"

	"github.com/hecc/hecc/ir/he"
	"github.com/hecc/hecc/passes/internal/cost"
)

// Run gives each value of a program its level, and puts in the drops and the bootstraps. Those are of the values
// in reserves, which holds the level at which each is taken. For a sine it holds that of the argument.
func Run(p *he.Program, reserves map[*he.Value]int) {
	ops := cost.Outline(p)
	choices, wanted := make([]Choice, len(ops)), make([]int, len(ops))
	for i, op := range slices.Backward(ops) {
		level := max(wanted[i], op.ResultLevel)
		switch reserve, isRaised := reserves[p.Values[i]]; {
		case op.Kind == cost.Sine:
			choices[i] = Choice{Level: max(level, reserve+1), from: reserve}
		case isRaised && level > reserve:
			choices[i] = Choice{Level: reserve, Raised: level, from: reserve + op.Depth}
		default:
			choices[i] = Choice{Level: level, from: level + op.Depth}
		}
		for _, arg := range op.Args {
			wanted[arg] = max(wanted[arg], choices[i].from)
		}
	}
	Expand(ops, choices).Apply(p)
}

// Placed is an outline with its levels set and its drops and bootstraps put in.
type Placed struct {
	Ops []cost.Op
	// source gives, for each of Ops, the original operation that it is or follows, and results the
	// place of each original operation's value as it is returned, if it is a result.
	source  []int
	results map[int]int
}

// follower outlines a drop or a bootstrap of the operation at a place.
func follower(kind cost.Kind, op cost.Op, place, level int) cost.Op {
	return cost.Op{Kind: kind, Args: []int{place}, Count: op.Count, Period: op.Period, Level: level, Gain: op.Gain, Range: op.Range, Fuse: op.Fuse}
}

// sineBefore outlines the sine that the twin of an operation reads.
func sineBefore(op cost.Op, place, level int) cost.Op {
	sine := follower(cost.Sine, op, place, level)
	sine.Turns, sine.Gain, sine.Range = cost.HalfCircle, op.SineGain, 1
	return sine
}

// Expand applies a placement to an outline.
func Expand(ops []cost.Op, choices []Choice) *Placed {
	p := &Placed{results: map[int]int{}}
	// forms lists the places at which each original value is held, at one level or another.
	forms := make([][]int, len(ops))
	add := func(source int, op cost.Op) int {
		p.Ops, p.source, forms[source] = append(p.Ops, op), append(p.source, source), append(forms[source], len(p.Ops))
		return len(p.Ops) - 1
	}
	// at raises a value only when it is first wanted high, since it takes less room while low.
	at := func(source, level int) int {
		made := forms[source][0]
		if p.Ops[made].Level < level {
			if made = p.raised(forms[source]); made < 0 {
				made = add(source, follower(cost.Bootstrap, ops[source], forms[source][0], choices[source].Raised))
			}
		}
		for _, form := range forms[source] {
			if p.Ops[form].Level == level {
				return form
			}
		}
		return add(source, follower(cost.Drop, ops[source], made, level))
	}
	for i, op := range ops {
		op.Level, op.Args, op.IsResult = choices[i].Level, nil, false
		for _, arg := range ops[i].Args {
			op.Args = append(op.Args, at(arg, choices[i].from))
		}
		if choices[i].InSine {
			sine := sineBefore(op, op.Args[0], op.Level+op.Twin.Depth)
			p.Ops, p.source = append(p.Ops, sine), append(p.source, i)
			op = *op.Twin
			op.Level, op.Args, op.IsResult = choices[i].Level, []int{len(p.Ops) - 1}, false
		}
		add(i, op)
	}
	for i, op := range ops {
		if op.IsResult {
			p.results[i] = at(i, op.ResultLevel)
			p.Ops[p.results[i]].IsResult = true
		}
	}
	return p
}

// Original returns the operation that had place i in the outline.
func (p *Placed) Original(i int) *cost.Op { return &p.Ops[slices.Index(p.source, i)] }

// Reserves returns, by their places in the outline, the level at which each bootstrapped operation is taken.
func (p *Placed) Reserves() map[int]int {
	reserves := map[int]int{}
	for i, op := range p.Ops {
		if op.Kind.Bootstraps() {
			reserves[p.source[i]] = p.Ops[op.Args[0]].Level
		}
	}
	return reserves
}

// Sines returns the places in the outline of the operations that are, or begin with, a sine.
func (p *Placed) Sines() (places []int) {
	for i, op := range p.Ops {
		if op.Kind == cost.Sine {
			places = append(places, p.source[i])
		}
	}
	return places
}

func (p *Placed) raised(forms []int) int {
	for _, form := range forms {
		if p.Ops[form].Kind == cost.Bootstrap {
			return form
		}
	}
	return -1
}

// follow returns the operation that a follower outlines, or nil for any other.
func follow(op cost.Op) he.Op {
	switch op.Kind {
	case cost.Drop:
		return &he.Drop{}
	case cost.Bootstrap:
		return &he.Bootstrap{Bound: op.Bound()}
	default:
		return nil
	}
}

// Apply rewrites the program whose outline was placed.
func (p *Placed) Apply(program *he.Program) {
	originals := program.Values
	values := make([]*he.Value, len(p.Ops))
	for i, op := range p.Ops {
		v := originals[p.source[i]]
		if added := follow(op); added != nil {
			v = &he.Value{Op: added, Layout: v.Layout, Range: v.Range, Gain: v.Gain, Fuse: v.Fuse, Origin: v.Origin}
		}
		v.SetLevel(op.Level)
		v.Args = nil
		for _, arg := range op.Args {
			v.Args = append(v.Args, values[arg])
		}
		if input, isInput := v.Op.(*he.Input); isInput {
			program.Spec.Encrypted()[input.Index].Level = v.Level
		}
		values[i] = v
	}
	for r, result := range program.Results {
		for i, v := range originals {
			if v == result {
				program.Results[r], program.Spec.Results[r].Level = values[p.results[i]], p.Ops[p.results[i]].Level
			}
		}
	}
	program.Values = values
}
