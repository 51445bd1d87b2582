// Package pack lowers an approximated program to operations on ciphertexts. For a given ring it chooses
// the slot of every element, and the diagonals and rotations of every linear map.
package pack

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/hecc/hecc/ir"
	"github.com/hecc/hecc/ir/he"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/approximate"
	"github.com/hecc/hecc/passes/internal/calibrate"
	"github.com/hecc/hecc/passes/internal/cost"
	"github.com/hecc/hecc/passes/internal/footprint"
	"github.com/hecc/hecc/passes/internal/keys"
	"github.com/hecc/hecc/passes/internal/plan"
	"github.com/hecc/hecc/runtime"
)

// The rings that are tried, as log2 of their degree.
const (
	minLogN = 12
	maxLogN = 16
)

// Options says what to pack for.
type Options struct {
	// Inputs and Encrypted are as the domains give them, and Judge says how much each result varies.
	Inputs, Encrypted []runtime.Input
	Judge             *calibrate.Judge
	// MaxPeriod, if set, keeps layouts to so many slots, so that tests can split small tensors.
	MaxPeriod int
	// Batch is the number of samples that share the ciphertexts, up to MaxBatch.
	Batch int
	// MostDiagonals is how many the compiler has memory for within Budget, or 0 for any number.
	MostDiagonals int
	Budget        footprint.Budget
	// Like is nil, or the spec of existing clients, and Stock then holds their keys.
	Like  *runtime.Spec
	Stock *keys.Stock
}

// Packed is a program whose levels are still to be placed.
type Packed struct {
	Program *he.Program
	Sources map[*he.Value]Source
	// Outlined holds the value behind each operation of the outline, which leaves out the sum of the guards.
	Outlined []*he.Value
}

// Source says what a packed value stands for: its elements are (Value - Shift) / Scale.
type Source struct {
	Value        *tensor.Value
	Shift, Scale []float64
}

// Graph is a program that is ready to be laid out in any ring.
type Graph struct{ graph *graph }

// NewGraph decides which tensors are held in ciphertexts, and how each is scaled.
func NewGraph(ctx context.Context, approximated *approximate.Result, options Options) (Graph, error) {
	g, err := buildGraph(ctx, approximated, options)
	return Graph{g}, err
}

// Rings lists, as log2 of their degree and from the smallest, the rings that have room for the batch.
func (g Graph) Rings() (rings []int) {
	for logN := minLogN; logN <= maxLogN; logN++ {
		if g.graph.slotsOfSample(logN) > 0 {
			rings = append(rings, logN)
		}
	}
	return rings
}

// IdealOutline is cheaper than the outline of any layouts, and needs none.
func (g Graph) IdealOutline() []cost.Op { return g.graph.idealOutline() }

// RoughOutline is like the outline of good layouts in a ring, and needs none. It also returns the value of each operation.
func (g Graph) RoughOutline(logN int) ([]cost.Op, []*tensor.Value) { return g.graph.roughOutline(logN) }

// Noisiest names the operation whose noise matters most at the outputs.
func (g Graph) Noisiest() ir.Origin {
	computed := g.graph.nodes[len(g.graph.options.Encrypted):]
	return slices.MaxFunc(computed, func(a, b *node) int { return cmp.Compare(g.graph.gain(a), g.graph.gain(b)) }).origin
}

// Layouts is a graph laid out in one ring. It holds no weight.
type Layouts struct {
	graph    *graph
	logN     int
	packings []*packing
}

// Lay searches for the cheapest layouts. With windows, they may leave partial sums in idle slots.
func (g Graph) Lay(ctx context.Context, logN int, windows bool) (*Layouts, error) {
	packings, err := g.graph.pack(ctx, logN, windows)
	if err != nil {
		return nil, err
	}
	return &Layouts{g.graph, logN, packings}, nil
}

// UsesWindows reports whether any idle slot holds a partial sum.
func (l *Layouts) UsesWindows() bool { return usesWindows(l.packings) }

// Outline describes the program to the cost model.
func (l *Layouts) Outline() []cost.Op { return l.graph.outline(l.packings) }

// Tune fits the maps to a plan for their outline, and brings its price up to date.
func (l *Layouts) Tune(ctx context.Context, chosen *plan.Plan) error {
	return l.graph.tune(ctx, l.packings, chosen)
}

// Emit writes the program.
func (l *Layouts) Emit(ctx context.Context) (*Packed, error) {
	program, values, err := l.graph.emit(ctx, l.logN, l.packings)
	if err == nil && l.graph.options.Like != nil {
		err = l.graph.adoptSpec(program)
	}
	if err != nil {
		return nil, err
	}
	packed := &Packed{Program: program, Sources: map[*he.Value]Source{}, Outlined: values}
	for i, n := range l.graph.nodes {
		if !n.isFuse {
			packed.Sources[values[i]] = Source{n.value, n.shift, n.scale}
		}
	}
	return packed, nil
}

// tune chooses each map's steps again, now that its level and the primes are known.
func (g *graph) tune(ctx context.Context, packings []*packing, chosen *plan.Plan) error {
	spills := chosen.Chain.SpillsKeys(chosen.Ops)
	for i, p := range packings {
		if p.lowering == nil {
			continue
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		op := chosen.Original(i)
		outline, hoists := *op, op.Steps.Babies > 0
		outline.Period = p.layout.period
		p.lowering.chooseSteps(fineStrides, func(steps cost.Steps) float64 {
			if outline.Steps = steps; steps.Babies > 0 && !hoists {
				return math.Inf(1) // the plan has no room for the noise of baby steps
			}
			price := chosen.Chain.Price(outline.Interleave(g.lanes()), op.Level)
			if spills {
				price += chosen.Chain.SpillCharge(outline.Interleave(g.lanes()), op.Level)
			}
			return price
		})
		outline.Steps = p.lowering.steps
		*op = outline.Interleave(g.lanes())
	}
	chosen.Seconds, chosen.Price = chosen.Chain.Total(chosen.Ops)
	return nil
}

// idealOutline describes the graph as if every tensor took one slot and every map one diagonal.
func (g *graph) idealOutline() []cost.Op {
	ops := g.outline(nil)
	for i := range ops {
		ops[i].Count, ops[i].Period = 1, 1
		if ops[i].Kind == cost.Linear {
			ops[i].Steps = cost.Steps{Width: 1, Diagonals: 1}
		}
		// Whether a result needs a spare level is not known yet.
		ops[i] = ops[i].Interleave(g.lanes())
		if !ops[i].Fuse {
			ops[i].ResultLevel = 0
		}
	}
	return ops
}
