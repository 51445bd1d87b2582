package oblivious

import (
	"context"
	"fmt"
)

// Machine runs a program on one sample at a time.
type Machine struct {
	program *Program
	arena   []float64
	frames  []frame
	outputs [][]float64
}

// NewMachine allocates all the memory that Run needs.
func (p *Program) NewMachine() *Machine {
	m := &Machine{program: p, arena: make([]float64, p.arena), frames: make([]frame, len(p.steps))}
	for i, s := range p.steps {
		f := &m.frames[i]
		if f.dst = s.data; f.dst == nil {
			f.dst = m.arena[s.at:][:s.size:s.size]
		}
		f.scratch = m.arena[s.scratchAt:][:s.scratch:s.scratch]
		for _, arg := range s.args {
			f.args = append(f.args, m.frames[arg].dst)
		}
		if i >= len(p.plan.Ops) {
			m.outputs = append(m.outputs, f.dst)
		}
	}
	return m
}

// Run evaluates the plan. It calls host to fill dst for each "host" operation, and observe, unless
// it is nil, after every operation. Neither may change or keep what it reads. The outputs lie in the
// arena, and last until the next Run or Wipe.
//
// fault is secret. It is 1 if an index was outside its table, a function's argument was outside its
// range, or an output is not finite or not the integer that it should be. err depends on no secret.
func (m *Machine) Run(ctx context.Context, inputs [][]float64, host func(op int, dst, x []float64) error,
	observe func(op int, elements []float64),
) (outputs [][]float64, fault uint64, err error) {
	plan := m.program.plan
	if len(inputs) != len(plan.Spec.Inputs) {
		return nil, 0, fmt.Errorf("the number of inputs is %d, but the model takes %d", len(inputs), len(plan.Spec.Inputs))
	}
	for i, input := range plan.Spec.Inputs {
		if !hasSize(input.Shape, len(inputs[i])) {
			return nil, 0, fmt.Errorf("input %q has %d elements, but its shape is %v", input.Name, len(inputs[i]), input.Shape)
		}
	}
	for i := range plan.Ops {
		if err := ctx.Err(); err != nil {
			return nil, 0, err
		}
		f := &m.frames[i]
		switch op := &plan.Ops[i]; op.Kind {
		case "input":
			copy(f.dst, inputs[op.Index])
		case "host":
			if err := host(i, f.dst, f.args[0]); err != nil {
				return nil, 0, err
			}
		default:
			fault |= m.step(i)
		}
		if observe != nil {
			observe(i, f.dst)
		}
	}
	for i := len(plan.Ops); i < len(m.frames); i++ {
		fault |= m.step(i)
	}
	return m.outputs, fault, nil
}

func (m *Machine) step(i int) (fault uint64) {
	f := &m.frames[i]
	if run := m.program.steps[i].run; run != nil && len(f.dst) > 0 {
		run(f)
	}
	fault, f.fault = uint64(f.fault)&1, 0
	return fault
}

// Wipe erases all that the machine knows of its samples.
func (m *Machine) Wipe() { clear(m.arena) }
