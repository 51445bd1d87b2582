package screen

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/hecc/hecc/ir"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/calibrate"
	"github.com/hecc/hecc/passes/internal/encode"
	"github.com/hecc/hecc/passes/internal/tail"
)

const (
	// A number is wild if it is this many times further from the middle than any ordinary one. A long tail
	// leaves no such gap. Under fewForGap samples leave one by chance, and need a wider one.
	gap, wideGap, fewForGap = 6, 30, 8
	// Fewer samples than this show nothing to be ordinary.
	leastSamples = 3
	// So many outliers of one size in an element, if they are also one sample in likesShare, may be ordinary after all.
	leastLikes, likesShare = 4, 50
	// In a column that is mostly constant, values within so many units of that are flags, codes or counts, however rare.
	nearUnits = 16
	// references is how many ordinary samples the suspects are compared with inside the model.
	references = 64
)

// Outlier is a sample that is far from the others.
type Outlier struct {
	Sample int
	// Ratio says how far.
	Ratio float64
	// HasLikes says that other samples are as far out in the same way.
	HasLikes bool
	// The end of a tail shows at a Node. Any other outlier shows in the Value of an element, which
	// lies from Lo to Hi in the ordinary ones.
	IsTail         bool
	Node           ir.Origin
	Input, Element int
	Value, Lo, Hi  float64
}

func gapAmong(samples int) float64 {
	if samples < fewForGap {
		return wideGap
	}
	return gap
}

// findOutliers adds, by their places, the samples that have a wild number which also drives a value of the
// model wild. A number that the model takes in its stride does no harm.
func findOutliers(ctx context.Context, p *tensor.Program, samples []calibrate.Sample, wild map[int]Outlier, categories encode.Columns) error {
	if len(samples) < leastSamples {
		return nil
	}
	suspects, tested := map[int]Outlier{}, testedFor(p)
	for i, input := range p.Inputs() {
		// A row in the wrong units has small numbers too, and so may leave a gap in none of the elements alone.
		rows, furthest := make([]float64, len(samples)), make([]Outlier, len(samples))
		sparse, err := sparseUnit(ctx, samples, i)
		if err != nil {
			return err
		}
		for e := range input.Shape.Size() {
			if err := ctx.Err(); err != nil {
				return err
			}
			if categories.Has(i, e) {
				continue
			}
			c := newColumn(samples, i, e)
			c.excuse(tested, sparse)
			suspect(c.distances, suspects, c.outlier)
			for s, distance := range c.distances {
				if ratio := distance / c.usual; c.usual > 0 {
					if rows[s] = math.Hypot(rows[s], ratio); ratio > furthest[s].Ratio {
						furthest[s] = Outlier{Ratio: ratio, Input: i, Element: e, Value: c.values[s]}
					}
				}
			}
		}
		suspect(rows, suspects, func(s int) Outlier { return furthest[s] })
	}
	if len(suspects) == 0 {
		return nil
	}
	// Sparse data can make a suspect of nearly every sample. The least suspect quarter then counts as ordinary.
	order := make([]int, len(samples))
	for s := range order {
		order[s] = s
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(suspects[a].Ratio, suspects[b].Ratio) })
	cleared := max(len(samples)-len(suspects), len(samples)/4, 2)
	sorted := make([]calibrate.Sample, len(order))
	for i, s := range order {
		sorted[i] = samples[s]
	}
	isWild, err := drivenWild(ctx, p, calibrate.Thin(sorted[:cleared], references), sorted[cleared:])
	for i, s := range order[cleared:] {
		if err != nil || !isWild[i] {
			continue
		}
		o := suspects[s]
		if _, isKnown := wild[s]; isKnown {
			o.HasLikes = false
		}
		o.Lo, o.Hi = math.Inf(1), math.Inf(-1)
		for _, sample := range sorted[:cleared] {
			if x := sample[o.Input][o.Element]; !math.IsNaN(x) {
				o.Lo, o.Hi = min(o.Lo, x), max(o.Hi, x)
			}
		}
		wild[s] = o
	}
	return err
}

// testedFor holds the whole numbers that the model may compare its inputs with, and so gives a meaning to.
func testedFor(p *tensor.Program) map[float64]bool {
	tested := map[float64]bool{}
	for _, v := range p.Values {
		if op, ok := v.Op.(*tensor.Binary); ok && slices.Contains([]string{"equal", "sub", "blank"}, op.Name) {
			for _, arg := range v.Args {
				if c, ok := arg.Op.(*tensor.Const); ok {
					for _, x := range c.Data {
						tested[x] = x == math.Trunc(x)
					}
				}
			}
		}
	}
	return tested
}

// suspect adds the samples whose distances lie beyond a gap from the nearer half.
func suspect(distances []float64, suspects map[int]Outlier, describe func(sample int) Outlier) {
	n, sorted := len(distances), slices.Sorted(slices.Values(distances))
	// starts lists the first place beyond each gap.
	var starts []int
	for at := n/2 + 1; at < n; at++ {
		if sorted[at] > gapAmong(n)*sorted[at-1] {
			starts = append(starts, at)
		}
	}
	for g, from := range starts {
		to := append(starts, n)[g+1]
		for s, distance := range distances {
			// An element that is otherwise constant has no scale of its own.
			ratio := distance / cmp.Or(sorted[starts[0]-1], 1)
			if sorted[from] <= distance && distance <= sorted[to-1] && ratio > suspects[s].Ratio {
				o := describe(s)
				o.Ratio, o.HasLikes = ratio, to-from >= max(leastLikes, n/likesShare)
				suspects[s] = o
			}
		}
	}
}

// drivenWild reports, for each suspect, whether it takes some value beyond a gap from the references.
func drivenWild(ctx context.Context, p *tensor.Program, references, suspects []calibrate.Sample) ([]bool, error) {
	ranges, wild := map[*tensor.Value]*tensor.Range{}, make([]bool, 0, len(suspects))
	computed := straining(p)
	err := calibrate.Trace(ctx, p, references, func(batch *calibrate.Batch) error {
		for _, v := range computed {
			ranges[v] = batch.Widen(ranges[v], v)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	err = calibrate.Trace(ctx, p, suspects, func(batch *calibrate.Batch) error {
		for s := range batch.Size {
			wild = append(wild, slices.ContainsFunc(computed, func(v *tensor.Value) bool {
				return !(beyond(ranges[v], batch.Sample(v, s)) <= gapAmong(len(references)))
			}))
		}
		return nil
	})
	return wild, err
}

// beyond returns how far some elements are from the middle of their ranges, over the radius of the widest. It passes
// over masks, which are not finite in ordinary samples either.
func beyond(r *tensor.Range, elements []float64) float64 {
	radius, furthest := 0.0, 0.0
	for e, x := range elements {
		if half := (r.Hi[e] - r.Lo[e]) / 2; half < math.Inf(1) {
			radius, furthest = max(radius, half), max(furthest, math.Abs(x-r.Lo[e]-half))
		}
	}
	return furthest / max(radius, math.SmallestNonzeroFloat64)
}

// straining lists the values whose ranges a program must have room for: the results, and the arguments of all that
// is not linear. Nothing after a tree or a table counts: a rare leaf or token is no outlier.
func straining(p *tensor.Program) []*tensor.Value {
	follows := map[*tensor.Value]bool{}
	values := tail.Results(p)
	for _, v := range p.Values {
		args := slices.DeleteFunc(slices.Clone(v.Args), func(arg *tensor.Value) bool { return !follows[arg] })
		traits := v.Traits()
		if traits.IsDiscrete {
			args = nil
		}
		op, isBinary := v.Op.(*tensor.Binary)
		scales := isBinary && (op.Name == "mul" || op.Name == "div") && len(args) < 2
		_, isInput := v.Op.(*tensor.Input)
		if follows[v] = isInput || len(args) > 0; traits.IsCurved && !scales {
			values = append(values, args...)
		}
	}
	return slices.DeleteFunc(values, func(v *tensor.Value) bool { return !follows[v] })
}
