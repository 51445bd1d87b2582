package pack

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/hecc/hecc/ir/he"
	"github.com/hecc/hecc/passes/internal/cost"
	"github.com/hecc/hecc/runtime"
)

// outline describes the graph to the cost model, with the given packings if there are any.
func (g *graph) outline(packings []*packing) []cost.Op {
	ops := make([]cost.Op, len(g.nodes))
	for i, n := range g.nodes {
		op := cost.Op{Kind: n.kind, Depth: 1, IsResult: n.isResult, Gain: g.gain(n), Range: n.slotRange()}
		for _, source := range n.sources() {
			op.Args = append(op.Args, source.place)
		}
		switch n.kind {
		case cost.Input, cost.Sum:
			op.Depth = 0
		case cost.Series:
			op.Depth = (&runtime.Polynomial{Coefficients: n.coefficients()}).Depth()
			op.SquareGain = g.squareGain(n)
			op.Products, op.Terms = cost.CountProducts(n.coefficients())
		}
		if packings != nil {
			op.Count, op.Period = packings[i].layout.count, packings[i].layout.period
			if n.kind == cost.Linear {
				op.Steps = packings[i].lowering.steps
			}
			op = op.Interleave(g.lanes())
		}
		ops[i] = op
	}
	return ops
}

// gain returns the error at the outputs that unit noise in the node's slots causes.
func (g *graph) gain(n *node) float64 {
	squared := 0.0
	for e, sensitivity := range g.Sensitivity[n.value] {
		squared += sensitivity * n.scale[e] * n.scale[e]
	}
	return math.Sqrt(squared)
}

func (g *graph) emit(logN int, packings []*packing) *he.Program {
	p := &he.Program{Spec: runtime.Spec{Parameters: runtime.ParametersLiteral{LogN: logN}, Outputs: g.outputs(), Batch: g.batch()}}
	patterns := patterns{}
	for i, n := range g.nodes {
		v := &he.Value{
			Layout: packings[i].layout.export(n.size(), view{}.source),
			Level:  he.Unplaced, Range: n.slotRange(), Gain: g.gain(n), Origin: n.origin,
		}
		for _, source := range n.sources() {
			v.Args = append(v.Args, p.Values[source.place])
		}
		switch n.kind {
		case cost.Input:
			input := g.inputCoding(n.value)
			input.Layout, input.Level = v.Layout, he.Unplaced
			v.Op, p.Spec.Inputs = &he.Input{Index: i}, append(p.Spec.Inputs, input)
		case cost.Linear:
			v.Op = &he.Linear{Map: g.interleaved(packings[i].lowering.fill(patterns))}
		case cost.Series:
			v.Op = &he.Polynomial{Series: &runtime.Polynomial{Level: he.Unplaced, Coefficients: n.coefficients()}, SquareGain: g.squareGain(n)}
		case cost.Product:
			v.Op = &he.Mul{}
		case cost.Sum:
			v.Op = &he.Add{}
		}
		p.Values = append(p.Values, v)
	}
	for _, r := range g.results {
		size := r.value.Shape.Size()
		p.Results = append(p.Results, p.Values[r.node.place])
		p.Spec.Results = append(p.Spec.Results, runtime.Result{
			Size: size, Level: he.Unplaced, Layout: packings[r.node.place].layout.export(size, r.source),
			Limit: g.resultLimit(r), Scale: r.scale,
		})
	}
	return p
}

// fill puts the weights on the diagonals, with the codings of the nodes on both sides folded in.
func (l *lowering) fill(patterns patterns) *runtime.LinearMap {
	m := &runtime.LinearMap{Level: he.Unplaced, Width: l.width, Period: l.to.period, Count: l.to.count, Diagonals: slices.Clone(l.diagonals)}
	inputs := len(l.moduli)
	numbers := make([][]int32, l.to.count*inputs)
	values := make([][]float64, len(m.Diagonals))
	for i, d := range m.Diagonals {
		pair := d.Out*inputs + d.In
		if numbers[pair] == nil {
			numbers[pair] = make([]int32, l.moduli[d.In])
		}
		numbers[pair][l.distances[i]], values[i] = int32(i), make([]float64, l.width)
	}
	n := l.node
	bias := slices.Clone(n.bias)
	for k, t := range n.terms {
		from, slots, mask := l.from[k], l.columnSlots(k), l.moduli[l.first[k]]-1
		factors, offsets := make([]float64, len(slots)), make([]float64, len(slots))
		for column := range slots {
			factors[column], offsets[column] = t.stored(column)
		}
		for row, first := range l.to.slot {
			columns, weights := t.matrix.Row(row)
			for j, column := range columns {
				bias[row] += weights[j] * offsets[column]
				weight := weights[j] * factors[column] / n.scale[row]
				for slot := int(first); slot < int(first)+l.to.repeat; slot++ {
					read := int(slots[column]) + slot&(from.repeat-1)
					out, place := l.to.locate(slot)
					in, _ := from.locate(read)
					i := numbers[out*inputs+l.first[k]+in][(read-slot)&mask]
					if from.period > l.to.period {
						// Of the blocks that are summed, only one has the element within reach.
						place = (read - m.Diagonals[i].Giant - m.Diagonals[i].Baby) & (from.period - 1)
					}
					values[i][place] += weight
				}
			}
		}
	}
	for i := range values {
		m.Diagonals[i].Values = patterns.compress(values[i])
	}
	slots := make([]float64, l.to.count*l.to.period)
	for row, first := range l.to.slot {
		for r := range l.to.repeat {
			slots[int(first)+r] = (bias[row] - n.shift[row]) / n.scale[row]
		}
	}
	for vector := range slices.Chunk(slots, l.to.period) {
		m.Bias = append(m.Bias, patterns.compress(vector))
	}
	return m
}

// patterns holds each pattern of repeated values once.
type patterns map[string][]int32

// compress stores a vector as its distinct values and their pattern, if those are few.
func (p patterns) compress(values []float64) runtime.Vector {
	distinct, numbers := []float64{0}, map[float64]int32{0: 0}
	index := make([]int32, len(values))
	for s, x := range values {
		switch {
		case x == 0:
		case s > 0 && x == values[s-1]:
			index[s] = index[s-1]
		default:
			number, known := numbers[x]
			if !known {
				if number = int32(len(distinct)); int(number) > len(values)/8 {
					return runtime.Vector{Values: values}
				}
				numbers[x], distinct = number, append(distinct, x)
			}
			index[s] = number
		}
	}
	key, _ := binary.Append(nil, binary.LittleEndian, index)
	if p[string(key)] == nil {
		p[string(key)] = index
	}
	return runtime.Vector{Values: distinct, Index: p[string(key)]}
}
