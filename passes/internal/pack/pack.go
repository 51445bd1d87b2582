// Package pack lowers an approximated program to operations on ciphertexts. It chooses the ring, the
// slot of every element, and the diagonals and rotations of every linear map.
package pack

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/hecc/hecc/ir/he"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/approximate"
	"github.com/hecc/hecc/passes/internal/calibrate"
	"github.com/hecc/hecc/passes/internal/cost"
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
	// Inputs says how the client codes each input, and Judge how much each result varies.
	Inputs []runtime.Input
	Judge  *calibrate.Judge
	// NoiseBudget is the error that noise may cause, and Tolerance what the user asked for.
	NoiseBudget, Tolerance float64
	// MaxPeriod, if set, keeps layouts to so many slots, so that tests can split small tensors.
	MaxPeriod int
	// Batch is the number of samples that share the ciphertexts, up to MaxBatch.
	Batch int
	// Cautious keeps partial sums out of idle slots, since only a rehearsal can tell how large they are.
	Cautious bool
	// Budgeted holds, by log N, the prices of rings that turned out too large for the memory budget.
	Budgeted map[int]float64
}

// Packed is a program whose levels are still to be placed.
type Packed struct {
	Program *he.Program
	Sources map[*he.Value]Source
}

// Source says what a packed value stands for: its elements are (Value - Shift) / Scale.
type Source struct {
	Value        *tensor.Value
	Shift, Scale []float64
}

// Run packs for each ring that could hold the program, and keeps the cheapest.
func Run(ctx context.Context, approximated *approximate.Result, options Options) (*Packed, error) {
	g, err := buildGraph(approximated, options)
	if err != nil {
		return nil, err
	}
	best, leastNoise, err := g.chooseRing(ctx)
	if err != nil {
		return nil, err
	}
	if best.logN == 0 {
		return nil, g.refusal(leastNoise)
	}
	if best.packings == nil {
		if best.packings, _, _, err = g.packFor(ctx, best.logN); err != nil {
			return nil, err
		}
	}
	program, values := g.emit(best.logN, best.packings)
	packed := &Packed{Program: program, Sources: map[*he.Value]Source{}}
	for i, n := range g.nodes {
		if !n.isGuard {
			packed.Sources[values[i]] = Source{n.value, n.shift, n.scale}
		}
	}
	return packed, nil
}

// Ring returns the log N that Run would choose, or 0 if it would find none.
func Ring(ctx context.Context, approximated *approximate.Result, options Options) (int, error) {
	g, err := buildGraph(approximated, options)
	if err != nil {
		return 0, err
	}
	best, _, err := g.chooseRing(ctx)
	return best.logN, err
}

// ring is a choice of ring. It has no packings if its price was given.
type ring struct {
	logN     int
	price    float64
	packings []*packing
}

func (g *graph) chooseRing(ctx context.Context) (best ring, leastNoise float64, err error) {
	best.price, leastNoise = math.Inf(1), math.Inf(1)
	var tooLarge *plan.Plan
	for logN := minLogN; logN <= maxLogN; logN++ {
		if g.slotsOfSample(logN) == 0 {
			continue
		}
		// Packing is slow, so ask first whether the ring would do if the maps were free.
		hope, noise := plan.Choose(g.idealOutline(), logN, g.options.NoiseBudget)
		if price, known := g.options.Budgeted[logN]; known {
			if tooLarge = hope; price < best.price {
				best = ring{logN: logN, price: price}
			}
			continue
		}
		if hope == nil || hope.Price > best.price {
			leastNoise = min(leastNoise, noise)
			continue
		}
		// A larger ring takes less memory only if it spares bootstrapping's keys and matrices.
		if tooLarge != nil && (tooLarge.Bootstraps() == 0 || hope.Bootstraps() > 0) {
			continue
		}
		packings, chosen, noise, err := g.packFor(ctx, logN)
		if err != nil {
			return ring{}, 0, err
		}
		leastNoise = min(leastNoise, noise)
		if chosen != nil && chosen.Price < best.price {
			best = ring{logN, chosen.Price, packings}
		} else if best.packings != nil && g.options.Budgeted == nil {
			break
		}
	}
	return best, leastNoise, nil
}

// packFor packs and plans for one ring. It returns what plan.Choose does, beside the packings.
func (g *graph) packFor(ctx context.Context, logN int) (packings []*packing, chosen *plan.Plan, noise float64, err error) {
	// A bootstrap must know the range of every slot, which it would not with windows.
	for _, windows := range []bool{!g.options.Cautious && logN < plan.MinBootstrapLogN, false} {
		if packings, err = g.pack(ctx, logN, windows); err != nil {
			return nil, nil, 0, err
		}
		if chosen, noise = plan.Choose(g.outline(packings), logN, g.options.NoiseBudget); chosen != nil {
			g.tune(packings, chosen)
			break
		}
		if !usesWindows(packings) {
			break
		}
	}
	return packings, chosen, noise, nil
}

// tune chooses each map's steps again, now that its level and the primes are known.
func (g *graph) tune(packings []*packing, chosen *plan.Plan) {
	for i, p := range packings {
		if p.lowering == nil {
			continue
		}
		op := chosen.Original(i)
		outline, hoists := *op, op.Steps.Babies > 0
		outline.Period = p.layout.period
		p.lowering.chooseSteps(fineStrides, func(steps cost.Steps) float64 {
			if outline.Steps = steps; steps.Babies > 0 && !hoists {
				return math.Inf(1) // the plan has no room for the noise of baby steps
			}
			return chosen.Chain.Price(outline.Interleave(g.lanes()), op.Level)
		})
		outline.Steps = p.lowering.steps
		*op = outline.Interleave(g.lanes())
	}
	chosen.Seconds, chosen.Price = chosen.Chain.Total(chosen.Ops)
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

func (g *graph) refusal(leastNoise float64) error {
	noisiest := slices.MaxFunc(g.nodes[len(g.Program.Inputs()):], func(a, b *node) int { return cmp.Compare(g.gain(a), g.gain(b)) })
	best := "no 128-bit parameters are precise enough"
	if !math.IsInf(leastNoise, 1) && !math.IsNaN(leastNoise) {
		best = fmt.Sprintf("with the noise of encryption the best that can be had is about %.2g", leastNoise/g.options.NoiseBudget*g.options.Tolerance)
	}
	return fmt.Errorf("a tolerance of %g cannot be met: %s\n  node %v amplifies the noise most\n  hint: raise --tolerance",
		g.options.Tolerance, best, noisiest.origin)
}
