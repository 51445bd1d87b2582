package screen

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/calibrate"
)

const (
	// A number is wild if it is this many times further from the middle than any ordinary one. A long tail
	// leaves no such gap.
	gap = 6
	// Where more than one sample in ordinaryShare is beyond a gap, those are a kind of their own.
	ordinaryShare = 8
	// Fewer samples than this show nothing to be ordinary.
	leastSamples, leastSparse = 6, 3
	// Whole numbers this near the middle are flags and codes, however rare.
	nearWhole = 16
	// references is how many ordinary samples the suspects are compared with inside the model.
	references = 64
)

// Outlier is a sample that was set aside, with the number in it that stands out most.
type Outlier struct {
	Sample, Input, Element int
	Value                  float64
	// Lo and Hi bound that element in the ordinary samples.
	Lo, Hi float64

	ratio float64
}

// findOutliers returns, by their places, the samples that have a wild number which also drives a value of the
// model wild. A number that the model takes in its stride does no harm.
func findOutliers(ctx context.Context, p *tensor.Program, samples []calibrate.Sample) (map[int]Outlier, error) {
	if len(samples) < leastSamples {
		return nil, nil
	}
	suspects, tested := map[int]Outlier{}, testedFor(p)
	for i := range p.Inputs() {
		suspect(samples, i, tested, suspects)
	}
	if len(suspects) == 0 {
		return nil, nil
	}
	// Sparse data can make a suspect of nearly every sample. The less suspect half then counts as ordinary.
	order := make([]int, len(samples))
	for s := range order {
		order[s] = s
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(suspects[a].ratio, suspects[b].ratio) })
	cleared := max(len(samples)-len(suspects), len(samples)/2)
	sorted := make([]calibrate.Sample, len(order))
	for i, s := range order {
		sorted[i] = samples[s]
	}
	isWild, err := drivenWild(ctx, p, calibrate.Thin(sorted[:cleared], references), sorted[cleared:])
	wild := map[int]Outlier{}
	for i, s := range order[cleared:] {
		if err == nil && isWild[i] {
			wild[s] = suspects[s]
		}
	}
	return wild, err
}

// testedFor holds the whole numbers that the model may compare its inputs with, and so gives a meaning to.
func testedFor(p *tensor.Program) map[float64]bool {
	tested := map[float64]bool{}
	for _, v := range p.Values {
		if op, ok := v.Op.(*tensor.Binary); ok && (op.Name == "equal" || op.Name == "sub") {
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

// suspect adds the samples in which an element of one input lies beyond a gap.
func suspect(samples []calibrate.Sample, input int, tested map[float64]bool, suspects map[int]Outlier) {
	size, n := len(samples[0][input]), len(samples)
	bulk := n - max(n/ordinaryShare, 1)
	column, distances := make([]float64, n), make([]float64, n)
	measure := func(e int) (middle float64) {
		for s, sample := range samples {
			column[s] = sample[input][e]
		}
		slices.Sort(column)
		for s, x := range column {
			distances[s] = math.Abs(x - column[n/2])
		}
		slices.Sort(distances)
		return column[n/2]
	}
	for e := range size {
		middle := measure(e)
		from := bulk
		// A column that is mostly zero gets its scale from the other samples, if there are enough of them.
		if idle := slices.IndexFunc(distances, func(d float64) bool { return d > 0 }); idle >= bulk && n-idle >= leastSparse {
			from = (idle + n + 1) / 2
		}
		for from < n && distances[from] <= gap*distances[from-1] {
			from++
		}
		if from == n {
			continue
		}
		reach := distances[from-1]
		ordinary := slices.DeleteFunc(slices.Clone(column), func(x float64) bool { return math.Abs(x-middle) > reach })
		for s, sample := range samples {
			x := sample[input][e]
			distance := math.Abs(x - middle)
			if distance <= reach || tested[x] || distance <= nearWhole && x == math.Trunc(x) && reach == math.Trunc(reach) {
				continue
			}
			// An element that is otherwise constant has no scale of its own.
			if ratio := distance / cmp.Or(reach, 1); ratio > suspects[s].ratio {
				suspects[s] = Outlier{Input: input, Element: e, Value: x, Lo: ordinary[0], Hi: ordinary[len(ordinary)-1], ratio: ratio}
			}
		}
	}
}

// drivenWild reports, for each suspect, whether it takes some computed value beyond a gap from the references.
func drivenWild(ctx context.Context, p *tensor.Program, references, suspects []calibrate.Sample) ([]bool, error) {
	ranges, wild := map[*tensor.Value]*tensor.Range{}, make([]bool, 0, len(suspects))
	computed := computedValues(p)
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
			wild = append(wild, slices.ContainsFunc(computed, func(v *tensor.Value) bool { return isBeyond(ranges[v], batch.Sample(v, s)) }))
		}
		return nil
	})
	return wild, err
}

// isBeyond measures by the widest element. It passes over masks, which are not finite in ordinary samples either.
func isBeyond(r *tensor.Range, elements []float64) bool {
	radius, furthest := 0.0, 0.0
	for e, x := range elements {
		if half := (r.Hi[e] - r.Lo[e]) / 2; half < math.Inf(1) {
			radius, furthest = max(radius, half), max(furthest, math.Abs(x-r.Lo[e]-half))
		}
	}
	return !(furthest <= gap*radius)
}

// computedValues lists the values that are neither constants nor inputs in another order.
func computedValues(p *tensor.Program) (computed []*tensor.Value) {
	isComputed := map[*tensor.Value]bool{}
	for _, v := range p.Values {
		switch v.Op.(type) {
		case *tensor.Input, *tensor.Const:
		case *tensor.Reshape, *tensor.Gather:
			isComputed[v] = slices.ContainsFunc(v.Args, func(arg *tensor.Value) bool { return isComputed[arg] })
		case *tensor.Leaves, *tensor.ArgMax, *tensor.Lookup, *tensor.Embed:
			// A rare leaf, label or token is no outlier, and nothing that follows from one is.
		default:
			isComputed[v] = slices.ContainsFunc(v.Args, func(arg *tensor.Value) bool { return isComputed[arg] || readsInput(arg) })
		}
		if isComputed[v] {
			computed = append(computed, v)
		}
	}
	return computed
}

func readsInput(v *tensor.Value) bool {
	switch v.Op.(type) {
	case *tensor.Input:
		return true
	case *tensor.Reshape, *tensor.Gather:
		return slices.ContainsFunc(v.Args, readsInput)
	}
	return false
}
