// Package trees spells decision trees in linear maps and exact polynomials on the bits of the inputs.
//
// One device serves twice: a conjunction holds if the count of its failed conditions is zero. That
// count is linear in the conditions, and a polynomial with the roots 1, 2, … tells zero from the rest.
// A number exceeds a threshold if, at some bit, it has 1 against 0 and all earlier bits agree; and a
// leaf is reached if every comparison on its path comes out right.
package trees

import (
	"context"
	"errors"
	"fmt"
	"math/bits"
	"slices"

	"github.com/hecc/hecc/ir"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/hint"
)

// maxBits bounds the comparisons of an ensemble times their bits. Each takes about 400 bytes here.
const maxBits = 1 << 22

// Result is a program in normal form, but for Bits and Chebyshev values, without any Leaves.
type Result struct {
	Program *tensor.Program
	// Ensembles holds the Leaves values that were replaced.
	Ensembles []*tensor.Value

	source *tensor.Program
	// least holds the lower bound of each new value. The upper bound is 1.
	least map[*tensor.Value]float64
	bits  map[*tensor.Value]*tensor.Value
}

// Run replaces the Leaves of a simplified program, which it leaves intact.
func Run(ctx context.Context, p *tensor.Program) (*Result, error) {
	r := &Result{Program: p, source: p, least: map[*tensor.Value]float64{}, bits: map[*tensor.Value]*tensor.Value{}}
	width := 0
	for _, v := range p.Values {
		if op, ok := v.Op.(*tensor.Leaves); ok {
			r.Ensembles, width = append(r.Ensembles, v), max(width, op.Width)
		}
	}
	if len(r.Ensembles) == 0 {
		return r, nil
	}
	if err := r.check(width); err != nil {
		return nil, err
	}
	r.Program = &tensor.Program{}
	copies := map[*tensor.Value]*tensor.Value{}
	for _, v := range p.Values {
		args := make([]*tensor.Value, len(v.Args))
		for i, arg := range v.Args {
			args[i] = copies[arg]
		}
		op, ok := v.Op.(*tensor.Leaves)
		if !ok {
			copies[v] = r.Program.Add(v.Op, v.Shape, v.Origin, args...)
			continue
		}
		var err error
		if copies[v], err = (builder{r, op, v.Origin}).leaves(ctx, args); err != nil {
			return nil, err
		}
	}
	for _, output := range p.Outputs {
		output.Value = copies[output.Value]
		r.Program.Outputs = append(r.Program.Outputs, output)
	}
	return r, nil
}

// check makes sure that the client can send as bits every input that trees read.
func (r *Result) check(width int) error {
	readers := map[*tensor.Value]ir.Origin{}
	for _, v := range r.Ensembles {
		op := v.Op.(*tensor.Leaves)
		if len(op.Element) > maxBits/width {
			return v.Origin.Blame(hint.Add(fmt.Errorf("its %d splits are over the limit of %d", len(op.Element), maxBits/width), "train fewer or shallower trees"))
		}
		if op.Width != width {
			return v.Origin.Blame(hint.Add(errors.New("it compares floats, and other trees of the model compare doubles"), "export all with one type"))
		}
		for _, arg := range v.Args {
			if _, ok := arg.Op.(*tensor.Input); !ok {
				return v.Origin.Blame(errors.New("its trees read computed values, not the model's inputs"))
			}
			readers[arg] = v.Origin
		}
	}
	for _, v := range r.source.Values {
		for _, arg := range v.Args {
			if trees, read := readers[arg]; read && !slices.Contains(r.Ensembles, v) {
				return v.Origin.Blame(hint.Add(fmt.Errorf("it computes on input %q, which the trees of node %v need as bits", arg.Op.(*tensor.Input).Name, trees),
					"give the model that input twice, once for the trees"))
			}
		}
	}
	return nil
}

// Bound gives the new values the ranges that hold for all inputs, in the place of calibrated ones.
func (r *Result) Bound() {
	for v, least := range r.least {
		size := v.Shape.Size()
		v.Range = &tensor.Range{Lo: slices.Repeat([]float64{least}, size), Hi: slices.Repeat([]float64{1}, size)}
	}
}

// builder spells one ensemble.
type builder struct {
	*Result
	op     *tensor.Leaves
	origin ir.Origin
}

func (b builder) add(op tensor.Op, size int, least float64, args ...*tensor.Value) *tensor.Value {
	v := b.Program.Add(op, tensor.Shape{size}, b.origin, args...)
	b.least[v] = least
	return v
}

// grid gives each comparison a place in two tensors. In the wide one it has a slot for each bit, and
// in the narrow one a single slot. Neighbours go to different blocks of the wide tensor, so that its
// blocks fold onto each other with few rotations, whatever the ring, and leave them neighbours again.
type grid struct{ width, rows, blocks int }

func newGrid(comparisons, width int) grid {
	// One place stays empty. Packing would otherwise take the choice of bits for a free view, and
	// merge it into the next map, whose diagonals that multiplies by the number of features.
	rows := 1 << bits.Len(uint(comparisons/width))
	return grid{width, rows, comparisons/rows + 1}
}

func (g grid) wideSize() int    { return g.blocks * g.rows * g.width }
func (g grid) narrowSize() int  { return g.rows * g.width }
func (g grid) wide(k int) int   { return (k%g.blocks*g.rows + k/g.blocks) * g.width }
func (g grid) narrow(k int) int { return k/g.blocks*g.width + k%g.blocks }

func (b builder) leaves(ctx context.Context, inputs []*tensor.Value) (*tensor.Value, error) {
	g := newGrid(len(b.op.Element), b.op.Width)
	holds, err := b.compare(ctx, g, b.mismatches(g, inputs))
	if err != nil {
		return nil, err
	}
	places, size := placeLeaves(b.op.Paths, g)
	wrong := newMap(size, holds)
	for i, path := range b.op.Paths {
		wrong.bias[places[i]] = float64(path.Base)
		for _, k := range path.Plus {
			wrong.set(int(places[i]), 0, g.narrow(int(k)), 1)
		}
		for _, k := range path.Minus {
			wrong.set(int(places[i]), 0, g.narrow(int(k)), -1)
		}
	}
	return b.add(&tensor.Gather{Index: places}, len(places), 0, b.isZero(wrong, b.op.Depth)), nil
}

// placeLeaves puts each leaf in the first free slot from its last comparison on. That keeps it near
// the others of its path, which gives the paths' map few diagonals.
func placeLeaves(paths []tensor.Path, g grid) (places []int32, size int) {
	taken := map[int]bool{}
	place := 0
	for _, path := range paths {
		if turns := slices.Concat(path.Plus, path.Minus); len(turns) > 0 {
			place = g.narrow(int(slices.Max(turns)))
		}
		for taken[place] {
			place++
		}
		taken[place], size = true, max(size, place+1)
		places = append(places, int32(place))
	}
	return places, size
}

// mismatches returns 1 for each bit in which a comparison's element differs from its threshold.
func (b builder) mismatches(g grid, inputs []*tensor.Value) *tensor.Value {
	var args []*tensor.Value
	var ends []int
	end := 0
	for _, input := range inputs {
		if b.bits[input] == nil {
			b.bits[input] = b.Program.Add(&tensor.Bits{Width: g.width}, append(slices.Clone(input.Shape), g.width), b.origin, input)
			b.least[b.bits[input]] = 0
		}
		end += input.Shape.Size()
		args, ends = append(args, b.bits[input]), append(ends, end)
	}
	m := newMap(g.wideSize(), args...)
	for k, element := range b.op.Element {
		arg, _ := slices.BinarySearch(ends, int(element)+1)
		first := (int(element) - ends[arg] + inputs[arg].Shape.Size()) * g.width
		for i := range g.width {
			m.bias[g.wide(k)+i] = b.thresholdBit(k, i)
			m.set(g.wide(k)+i, arg, first+i, 1-2*b.thresholdBit(k, i))
		}
	}
	return b.add(m.affine(1, 0), g.wideSize(), 0, args...)
}

func (b builder) thresholdBit(k, i int) float64 {
	return float64(runtime.Ordinal(b.op.Threshold[k], b.op.Width) >> (b.op.Width - 1 - i) & 1)
}

// compare returns 1 for each comparison whose first mismatch is at a 0 of the threshold.
func (b builder) compare(ctx context.Context, g grid, mismatches *tensor.Value) (*tensor.Value, error) {
	// The same map serves every comparison, so its diagonals are stored once.
	failures := newMap(g.wideSize(), mismatches)
	for row := range g.wideSize() {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		for earlier := row - row%g.width; earlier < row; earlier++ {
			failures.set(row, 0, earlier, 1)
		}
		failures.bias[row] = 1
		failures.set(row, 0, row, -1)
	}
	first := b.isZero(failures, g.width)
	holds := newMap(g.narrowSize(), first)
	for k := range b.op.Element {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		for i := range g.width {
			// Weights of zero stay, so that the rotations, which the client sees, do not follow the bits.
			holds.set(g.narrow(k), 0, g.wide(k)+i, 1-b.thresholdBit(k, i))
		}
	}
	return b.add(holds.affine(1, 0), g.narrowSize(), 0, first), nil
}

// isZero returns 1 where a count between 0 and most is zero, and 0 elsewhere.
func (b builder) isZero(count *linearMap, most int) *tensor.Value {
	size := len(count.bias)
	centred := b.add(count.affine(2/float64(most), -1), size, -1, count.args...)
	return b.add(zeroTest(most), size, 0, centred)
}
