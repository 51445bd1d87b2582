package split

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/hecc/hecc/runtime/assisted"
	"github.com/hecc/hecc/runtime/internal/assisted/oblivious"
)

// Simulator runs a plan with the host's products on plain numbers. It is safe for concurrent use.
type Simulator struct {
	*scheme
	*local
	// weights holds each matrix, as rounded for the host but with its scales undone.
	weights [][]float64
	// noise holds the standard deviation of the error in each block of outputs.
	noise [][]float64
	// machines holds one that is idle, since a new one costs as much as a small model.
	machines chan *oblivious.Machine
}

// NewSimulator prepares a program.
func NewSimulator(p *assisted.Program) (*Simulator, error) {
	scheme, err := newScheme(&p.Plan)
	if err != nil {
		return nil, err
	}
	s := &Simulator{scheme: scheme, machines: make(chan *oblivious.Machine, 1)}
	if s.local, err = scheme.newLocal(p.Constants); err != nil {
		return nil, err
	}
	for i, t := range s.products {
		inputs, outputs := p.Constants[t.InputScales].Floats, p.Constants[t.OutputScales].Floats
		weights, noise := make([]float64, len(p.Matrices[i])), make([]float64, t.Groups*t.OutBlocks)
		taps := t.RowLength / t.Inputs
		for output, scale := range outputs {
			group, squares := output/t.Outputs, 0.0
			for c, w := range p.Matrices[i][output*t.RowLength:][:t.RowLength] {
				weights[output*t.RowLength+c] = float64(w) * scale * inputs[group*t.Inputs+c/taps]
				squares += float64(w) * float64(w)
			}
			noise[group*t.OutBlocks+output%t.Outputs/t.Packing.Outputs] += squares
		}
		for block, squares := range noise {
			// Rounding the argument adds a twelfth to the errors' variance.
			noise[block] = math.Sqrt(squares * (errorBound/2.0 + 1.0/12))
		}
		s.weights, s.noise = append(s.weights, weights), append(s.noise, noise)
	}
	return s, nil
}

// Answer returns the reply that a session would give. Without a source of noise, it is the plaintext
// model's, and has no fuse for noise either.
func (s *Simulator) Answer(ctx context.Context, inputs [][]float64, noise *rand.Rand, observe func(op int, elements []float64)) ([]byte, error) {
	var machine *oblivious.Machine
	select {
	case machine = <-s.machines:
	default:
		machine = s.program.NewMachine()
	}
	var blown uint64
	outputs, fault, err := machine.Run(ctx, inputs, func(op int, dst, x []float64) error {
		product := s.plan.Ops[op].Index
		oblivious.Convolve(dst, x, s.weights[product], s.products[product].Product)
		if noise != nil {
			blown |= s.disturb(op, dst, x, noise)
		}
		return nil
	}, observe)
	if err != nil {
		return nil, err
	}
	reply := make([]byte, s.plan.Spec.ReplyBytes())
	writeReply(reply, outputs, blown|fault, 0)
	select {
	case s.machines <- machine:
	default:
	}
	return reply, nil
}

// disturb adds encryption's noise to the result of a product, and returns 1 if its fuse blows.
func (s *Simulator) disturb(op int, dst, x []float64, noise *rand.Rand) uint64 {
	product := s.plan.Ops[op].Index
	t, c := s.products[product], s.newScaling(s.local, op, x)
	for ; len(dst) > 0; dst = dst[len(c.outputs)*t.OutPlane:] {
		for output, scale := range c.outputs {
			deviation := s.noise[product][output/t.Outputs*t.OutBlocks+output%t.Outputs/t.Packing.Outputs] * scale * c.down
			plane := dst[output*t.OutPlane:][:t.OutPlane]
			for i := range plane {
				plane[i] += deviation * noise.NormFloat64()
			}
		}
	}
	return c.blown
}

// Magnitude returns what the fuse of one of the host's operations would measure of an argument.
func (s *Simulator) Magnitude(op int, x []float64) float64 {
	t := s.products[s.plan.Ops[op].Index]
	return math.Float64frombits(magnitude(t, x, s.constants[t.InputScales].Floats))
}
