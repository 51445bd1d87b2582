package pack

import (
	"context"
	"math"
	"slices"

	"github.com/hecc/hecc/ir/he"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/cost"
	"github.com/hecc/hecc/passes/internal/tail"
	"github.com/hecc/hecc/runtime"
)

// outline describes the graph to the cost model, with the given packings if there are any.
func (g *graph) outline(packings []*packing) []cost.Op {
	ops := make([]cost.Op, len(g.nodes))
	for i, n := range g.nodes {
		op := cost.Op{Kind: n.kind, Depth: 1, IsResult: n.isResult, Gain: g.gain(n), Range: n.slotRange(), Fuse: n.isFuse, Sway: n.sway}
		for _, source := range n.sources() {
			op.Args = append(op.Args, source.place)
		}
		if n.isGuard() {
			// The sum of the guards takes the last level, or the last two in a batch that leaves it no empty slots.
			op.ResultLevel = 1
			if g.slotsOfSample(minLogN) < cost.MinResultPeriod {
				op.ResultLevel++
			}
		}
		switch n.kind {
		case cost.Input, cost.Sum:
			op.Depth = 0
		case cost.Sine:
			op.Depth, op.Turns = 0, n.value.Op.(*tensor.Sine).Turns
		case cost.Series:
			op.Depth = (&runtime.Polynomial{Coefficients: n.coefficients()}).Depth()
			op.SquareGain, op.Sharp = g.squareGain(n), g.Series[n.value].IsSharp
			op.Products, op.Terms = cost.CountProducts(n.coefficients())
		default:
		}
		if packings != nil {
			op.Count, op.Period = packings[i].layout.count, packings[i].layout.period
			if n.kind == cost.Linear {
				op.Steps = packings[i].lowering.steps
			}
			if n.kind == cost.Linear && packings[i].lowering.isUnfolded {
				input := &ops[op.Args[0]]
				input.Count, input.Period = op.Steps.Inputs, op.Steps.Width*g.lanes()
			}
			op = op.Interleave(g.lanes())
		}
		ops[i] = op
	}
	cost.MarkStreamed(ops)
	return ops
}

// gain returns the error at the outputs that unit noise in the node's slots causes.
func (g *graph) gain(n *node) float64 {
	squared := 0.0
	for e, sensitivity := range n.sensitivity {
		squared += sensitivity * n.scale[e] * n.scale[e]
	}
	return math.Sqrt(squared)
}

// emit returns the program, and the value of each node.
func (g *graph) emit(ctx context.Context, logN int, packings []*packing) (p *he.Program, values []*he.Value, err error) {
	p = &he.Program{Spec: runtime.Spec{Parameters: runtime.ParametersLiteral{LogN: logN}, Inputs: slices.Clone(g.options.Inputs), Outputs: tail.Outputs(g.Program), Batch: g.batch()}}
	fuse, exported := g.newFuse(logN, packings), map[*layout]runtime.Layout{}
	for i, n := range g.nodes {
		if err := ctx.Err(); err != nil {
			return nil, nil, err
		}
		l := packings[i].layout
		if _, known := exported[l]; !known {
			exported[l] = l.export(n.size(), view{}.source)
		}
		v := &he.Value{Layout: exported[l], Level: he.Unplaced, Range: n.slotRange(), Gain: g.gain(n), Fuse: n.isFuse, Sway: n.sway, Origin: n.origin}
		for _, source := range n.sources() {
			v.Args = append(v.Args, values[source.place])
		}
		switch n.kind {
		case cost.Input:
			input := g.options.Encrypted[i]
			input.Layout, input.Level, v.Op = v.Layout, he.Unplaced, &he.Input{Index: i}
			if plain := slices.Index(g.Program.Inputs(), n.value); plain >= 0 {
				p.Spec.Inputs[plain] = input
			} else {
				p.Spec.Codes = append(p.Spec.Codes, input)
			}
		case cost.Linear:
			lowering := packings[i].lowering
			v.Op = &he.Linear{Map: g.interleaved(lowering.fill())}
			if lowering.isUnfolded {
				v.Args[0].Layout = lowering.unfoldedInput()
				p.Spec.Encrypted()[n.terms[0].node.place].Layout = v.Args[0].Layout
			}
		case cost.Series:
			series := &runtime.Polynomial{Level: he.Unplaced, Coefficients: n.coefficients()}
			v.Op = &he.Polynomial{Series: series, SquareGain: g.squareGain(n), Sharp: g.Series[n.value].IsSharp}
		case cost.Product:
			v.Op = &he.Mul{}
		case cost.Sine:
			v.Op = &he.Sine{Turns: n.value.Op.(*tensor.Sine).Turns}
		case cost.Sum:
			v.Op = &he.Add{}
		case cost.Drop, cost.Bootstrap:
			// Only placement adds these.
		}
		if values = append(values, v); n.isGuard() {
			fuse.add(p, v, n, l)
		} else {
			p.Values = append(p.Values, v)
		}
	}
	for _, r := range g.results {
		coding := r.coding
		coding.Level, coding.Layout = he.Unplaced, packings[r.node.place].layout.export(coding.Size, r.source)
		p.Results, p.Spec.Results = append(p.Results, values[r.node.place]), append(p.Spec.Results, coding)
	}
	fuse.finish(p, g)
	return p, values, nil
}
