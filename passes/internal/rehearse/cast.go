package rehearse

import (
	"cmp"
	"slices"

	"github.com/hecc/hecc/passes/internal/approximate"
	"github.com/hecc/hecc/passes/internal/calibrate"
)

// hardest is how many samples are picked for each way of being hard.
const hardest = 8

// Cast holds the samples that are rehearsed, each with the number of calibration samples that it stands for.
type Cast struct {
	calibrate.Exam
	Weights []float64
}

// NewCast takes the held-out samples for the many, and adds the few that those would miss: the ones on which
// the polynomials err most, and the ones whose answers lie furthest out, where noise grows most.
func NewCast(data *calibrate.Data, approximated *approximate.Result) (cast Cast) {
	hard, usual := pickHard(data.Judge, data.Typical, approximated.Typical)
	stands := slices.DeleteFunc(slices.Clone(data.HeldOut), func(s int) bool { return !slices.Contains(usual, s) })
	if len(stands) == 0 {
		stands = usual
	}
	cast.add(data.Typical, stands, float64(len(usual))/float64(len(stands)))
	cast.add(data.Typical, hard, 1)
	rare, _ := pickHard(data.Judge, data.Rare, approximated.Rare)
	cast.add(data.Rare, rare, 0)
	return cast
}

func (c *Cast) add(from calibrate.Exam, picked []int, weight float64) {
	from = from.Pick(picked)
	c.Samples, c.Want = append(c.Samples, from.Samples...), append(c.Want, from.Want...)
	c.Weights = append(c.Weights, slices.Repeat([]float64{weight}, len(picked))...)
}

// pickHard splits the samples that are not near being flagged.
func pickHard(judge *calibrate.Judge, exam calibrate.Exam, outcome approximate.Outcome) (hard, usual []int) {
	for s, load := range outcome.Loads {
		if load < approximate.FuseLimit/2 {
			usual = append(usual, s)
		}
	}
	if len(usual) == 0 {
		return nil, nil
	}
	// Distances from any one sample are greatest for those that lie furthest out.
	distances := judge.Errors(exam.Want, slices.Repeat(exam.Want[:1], len(exam.Want)))
	for _, hardness := range [][]float64{outcome.Errors, distances} {
		slices.SortStableFunc(usual, func(a, b int) int { return cmp.Compare(hardness[b], hardness[a]) })
		count := min(hardest, len(usual))
		hard, usual = append(hard, usual[:count]...), usual[count:]
	}
	return hard, usual
}
