package approximate

import (
	"context"
	"slices"

	"github.com/hecc/hecc/passes/internal/calibrate"
)

const (
	// FuseLimit is the sum of the guards at which a sample is flagged. It leaves room for noise below 1.
	FuseLimit = 0.75
	// FarOff is how many times the tolerance no sample may err by.
	FarOff = 10
	// No one sample, nor the rare ones on average, should err by more than so many times the budget.
	worstOverBudget, rareOverBudget = 6, 1.5
	// mostFlagged is the share of the typical samples that may lie too near a step.
	mostFlagged = 0.02
)

// Outcome says how an approximated program fares on some samples, without noise.
type Outcome struct {
	// Errors holds that of each sample, and Error that of all. Flagged samples count for nothing.
	Errors []float64
	Error  float64
	// Loads holds the sum of the guards for each sample.
	Loads []float64
}

func trips(load float64) bool { return !(load <= FuseLimit) }

func (o Outcome) worst() float64 { return slices.Max(append([]float64{0}, o.Errors...)) }

func (o Outcome) flaggedShare() float64 {
	answered := slices.DeleteFunc(slices.Clone(o.Loads), trips)
	return float64(len(o.Loads)-len(answered)) / float64(max(len(o.Loads), 1))
}

func (r *Result) try(ctx context.Context, judge *calibrate.Judge, exam calibrate.Exam) (o Outcome, err error) {
	var got []calibrate.Answer
	watched := calibrate.Watched(r.Program)
	err = calibrate.Trace(ctx, r.Program, exam.Samples, func(batch *calibrate.Batch) error {
		sums := make([]float64, batch.Size)
		for _, guard := range r.Guards {
			for element := range slices.Chunk(batch.Values[guard], batch.Size) {
				for s, x := range element {
					sums[s] += x
				}
			}
		}
		for s, sum := range sums {
			answer := batch.Answer(watched, s)
			if trips(sum) {
				answer = exam.Want[len(got)]
			}
			got, o.Loads = append(got, answer), append(o.Loads, sum)
		}
		return nil
	})
	if err == nil {
		o.Errors, o.Error = judge.Errors(got, exam.Want), judge.Error(got, exam.Want, nil)
	}
	return o, err
}

func (r *Result) tryAll(ctx context.Context, data *calibrate.Data) (err error) {
	if r.Typical, err = r.try(ctx, data.Judge, data.Typical); err == nil {
		r.Rare, err = r.try(ctx, data.Judge, data.Rare)
	}
	return err
}
