package split

import (
	"context"
	"math"
	"slices"
	"strconv"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/calibrate"
)

// Votes of trees often tie exactly, and the first class must then win whatever the noise. So scores
// count as equal within tieSlack times the largest error that the rehearsal finds in them.
const tieSlack = 8

// exactScores returns, for each sample, the argument of each ArgMax of a model that has trees.
func exactScores(ctx context.Context, source *tensor.Program, samples []calibrate.Sample) ([][][]float64, error) {
	if !slices.ContainsFunc(source.Values, func(v *tensor.Value) bool { _, ok := v.Op.(*tensor.Leaves); return ok }) {
		return nil, nil
	}
	scores := &tensor.Program{Values: source.Values}
	for _, i := range rankings(source) {
		scores.Outputs = append(scores.Outputs, tensor.Output{Name: strconv.Itoa(i), Value: source.Values[i].Args[0]})
	}
	if len(scores.Outputs) == 0 {
		return nil, nil
	}
	all := make([][][]float64, len(samples))
	for s, sample := range samples {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		var err error
		if all[s], err = scores.Run(sample); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// rankings lists the places of a program's ArgMax operations.
func rankings(p *tensor.Program) (places []int) {
	for i, v := range p.Values {
		if _, ok := v.Op.(*tensor.ArgMax); ok {
			places = append(places, i)
		}
	}
	return places
}

// widenTies compares the result of an operation with the exact scores of each ArgMax that takes it.
func (t *trial) widenTies(op int, elements []float64, exact [][]float64) {
	for k, scores := range exact {
		if place := t.rankings[k]; t.Plan.Ops[place].Args[0] == op {
			for e, want := range scores {
				if deviation := math.Abs(elements[e] - want); deviation > 0 {
					t.slacks[k] = max(t.slacks[k], tieSlack*deviation)
				}
			}
		}
	}
}

func (t *trial) setSlacks() {
	for k, place := range t.rankings {
		v := t.Tensor.Values[place]
		// The model as it was read shares the old operation.
		v.Op = &tensor.ArgMax{Axis: v.Op.(*tensor.ArgMax).Axis, Slack: t.slacks[k]}
		t.Plan.Ops[place].Floats = []float64{t.slacks[k]}
	}
}
