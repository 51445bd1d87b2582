package calibrate

import (
	"context"
	"math"
	"slices"

	"github.com/hecc/hecc/internal/lineage"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/tail"
	"github.com/hecc/hecc/runtime"
)

// Answer holds, for one sample, each result of the server and then each output of the model.
type Answer = [][]float64

// Judge measures error as the tolerance defines it: the RMS of each element's error over its spread. It
// takes the worst of the server's results and the model's float outputs, so that neither a saturated
// Softmax nor a label can hide an error.
type Judge struct {
	outputs []tensor.Output
	watched []*tensor.Value
	results int
	// spreads holds what each element's error is divided by, and own how much it varies.
	spreads, own [][]float64
	// ignored marks labels, the one-hot results that the server gives them as, and outputs that only repeat a result.
	ignored []bool
	// pooled marks the values whose elements share a unit, as probabilities do. Of the results, rounded marks
	// those that the client rounds to whole numbers, and scores those that it turns into probabilities.
	pooled, rounded, scores map[*tensor.Value]bool
}

func newJudge(p *tensor.Program, pooled []bool) *Judge {
	j := &Judge{outputs: p.Outputs, watched: Watched(p), results: len(tail.Results(p))}
	j.ignored, j.pooled, j.rounded = make([]bool, j.results), map[*tensor.Value]bool{}, map[*tensor.Value]bool{}
	j.scores = map[*tensor.Value]bool{}
	for i, output := range p.Outputs {
		result, steps := tail.Split(output.Value)
		j.scores[result] = j.scores[result] || slices.ContainsFunc(steps, givesProbabilities)
		if output.Integer && len(steps) == 0 {
			j.rounded[result] = true
		}
		if pooled != nil && len(steps) > 0 && lineage.Is[*tensor.ArgMax](steps[0]) {
			j.ignored[slices.Index(j.watched, result)] = true
		}
		j.pooled[result] = j.pooled[result] || pooled != nil && pooled[i]
		j.pooled[output.Value] = j.pooled[result] || len(steps) > 0
		discrete := output.Integer
		for _, step := range steps {
			discrete = discrete || step.Traits().IsDiscrete
		}
		j.ignored = append(j.ignored, discrete || len(steps) == 0)
	}
	return j
}

func givesProbabilities(v *tensor.Value) bool {
	step, _ := tail.Step(v)
	return step.Kind == runtime.Sigmoid || step.Kind == runtime.Softmax
}

// Pooled marks the outputs of a model, as it was read, whose elements share a whole, as those of a Softmax do.
func Pooled(p *tensor.Program) []bool {
	pooled := make([]bool, len(p.Outputs))
	for i, output := range p.Outputs {
		_, steps := tail.Split(output.Value)
		pooled[i] = slices.ContainsFunc(steps, func(v *tensor.Value) bool { step, _ := tail.Step(v); return step.Kind != runtime.Sigmoid })
	}
	return pooled
}

// NewJudge returns a judge for a program that approximates nothing, and the answers that gave it the spreads.
func NewJudge(ctx context.Context, p *tensor.Program, samples []Sample) (*Judge, []Answer, error) {
	want, err := answers(ctx, p, samples, Watched(p))
	if err != nil {
		return nil, nil, err
	}
	j := newJudge(p, nil)
	j.measureSpreads(want, nil, false)
	return j, want, nil
}

// Watched lists the values that an Answer holds.
func Watched(p *tensor.Program) []*tensor.Value {
	values := tail.Results(p)
	for _, output := range p.Outputs {
		values = append(values, output.Value)
	}
	return values
}

// Outputs runs a program on samples, and returns the outputs of each.
func Outputs(ctx context.Context, p *tensor.Program, samples []Sample) ([][][]float64, error) {
	return answers(ctx, p, samples, Watched(p)[len(tail.Results(p)):])
}

func answers(ctx context.Context, p *tensor.Program, samples []Sample, values []*tensor.Value) (all []Answer, err error) {
	err = Trace(ctx, p, samples, func(batch *Batch) error {
		all = batch.appendAnswers(all, values)
		return nil
	})
	return all, err
}

func (b *Batch) appendAnswers(answers []Answer, watched []*tensor.Value) []Answer {
	for s := range b.Size {
		answers = append(answers, b.Answer(watched, s))
	}
	return answers
}

// Answer returns the watched values of one sample.
func (b *Batch) Answer(watched []*tensor.Value, s int) Answer {
	answer := make(Answer, len(watched))
	for i, v := range watched {
		answer[i] = b.Sample(v, s)
	}
	return answer
}

// Spreads returns the spread of each element of one of the server's results.
func (j *Judge) Spreads(result int) []float64 { return j.spreads[result] }

// asksAsMuch reports whether two judges of one model hold every element to about the same spread.
func (j *Judge) asksAsMuch(other *Judge) bool {
	return slices.EqualFunc(j.spreads, other.spreads, func(a, b []float64) bool {
		return slices.EqualFunc(a, b, func(a, b float64) bool { return max(a, b) < 1.1*min(a, b) })
	})
}

// Error returns the error of some answers, which is infinite if any is NaN. Weights may be nil.
func (j *Judge) Error(got, want []Answer, weights []float64) float64 {
	worst := 0.0
	for i := range j.watched {
		if j.ignored[i] {
			continue
		}
		squares, total := 0.0, 0.0
		for s, answer := range got {
			weight := weightOf(weights, s)
			for e, x := range answer[i] {
				gap := distance(x, want[s][i][e]) / j.spreads[i][e]
				squares, total = squares+weight*gap*gap, total+weight
			}
		}
		if total > 0 {
			worst = max(worst, math.Sqrt(squares/total))
		}
	}
	if math.IsNaN(worst) {
		return math.Inf(1)
	}
	return worst
}

// Errors returns the error of each answer alone.
func (j *Judge) Errors(got, want []Answer) []float64 {
	errors := make([]float64, len(got))
	for s := range got {
		errors[s] = j.Error(got[s:s+1], want[s:s+1], nil)
	}
	return errors
}

func weightOf(weights []float64, s int) float64 {
	if weights == nil {
		return 1
	}
	return weights[s]
}

// distance is zero between equal infinities, which mask the scores in an enclave.
func distance(got, want float64) float64 {
	if got == want {
		return 0
	}
	return math.Abs(got - want)
}
