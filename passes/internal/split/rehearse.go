package split

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/calibrate"
	"github.com/hecc/hecc/runtime/assisted"
	"github.com/hecc/hecc/runtime/assisted/local"
	"github.com/hecc/hecc/runtime/hint"
)

// Rehearsal holds the samples on which a packed program is tried, and the model's answers.
type Rehearsal struct {
	// The error is measured on judged, and the fuses are set by all three.
	judged, typical, extreme []calibrate.Sample
	// Judge knows the spreads of the outputs, and want holds the answers for judged.
	Judge *calibrate.Judge
	want  []calibrate.Answer
	// scores is nil, or has an entry for each of judged.
	scores [][][]float64
}

// A large model is tried on few samples. The fuses leave much room, so rough ranges will do.
const (
	judgingMultiplyAdds = 2e9
	rangingMultiplyAdds = 2e10
	leastSamples        = 2
	mostJudged          = 64
)

// NewRehearsal runs the model as it was read, so that a fault in splitting it shows as an error too.
func NewRehearsal(ctx context.Context, source *tensor.Program, typical, extreme []calibrate.Sample) (*Rehearsal, error) {
	work := 1.0
	for _, v := range source.Values {
		work += calibrate.Multiplications(v)
	}
	ranged := max(int(rangingMultiplyAdds/work), leastSamples)
	r := &Rehearsal{judged: calibrate.Thin(typical, min(max(int(judgingMultiplyAdds/work), leastSamples), mostJudged)), extreme: calibrate.Thin(extreme, ranged)}
	if len(typical) > len(r.judged) && ranged > len(r.judged) {
		r.typical = calibrate.Thin(typical, ranged)
	}
	var err error
	if r.scores, err = exactScores(ctx, source, r.judged); err != nil {
		return nil, err
	}
	r.Judge, r.want, err = calibrate.NewJudge(ctx, source, r.judged)
	return r, err
}

// trial is one program on its way through the samples.
type trial struct {
	*Packed
	simulator *local.Simulator
	noise     *rand.Rand
	// readers lists the host's operations that take each value, and largest what each has been given.
	readers map[int][]int
	largest []float64
	watched []*tensor.Value
	// slacks has an entry for each of rankings.
	rankings []int
	slacks   []float64
}

// Run simulates the program with noise. It also sets the slack of ties, and notes the largest
// argument of each product, for SetFuses.
func (r *Rehearsal) Run(ctx context.Context, k *Packed) (rehearsed calibrate.Rehearsed, largest []float64, err error) {
	t := &trial{Packed: k, noise: rand.New(rand.NewPCG(5, 5)), readers: map[int][]int{}, largest: make([]float64, len(k.Plan.Ops)), watched: calibrate.Watched(k.Tensor)}
	t.rankings = rankings(k.Tensor)
	t.slacks = make([]float64, len(t.rankings))
	if t.simulator, err = local.NewSimulator(&k.Program); err != nil {
		return rehearsed, nil, err
	}
	for i, v := range k.Tensor.Values {
		if _, isHost := v.Op.(*tensor.Host); isHost {
			arg := k.Plan.Ops[i].Args[0]
			t.readers[arg] = append(t.readers[arg], i)
		}
	}
	var answers []calibrate.Answer
	for i, sample := range slices.Concat(r.judged, r.typical, r.extreme) {
		var scores [][]float64
		if i < len(r.scores) {
			scores = r.scores[i]
		}
		answer, err := t.run(ctx, sample, scores)
		switch {
		case errors.Is(err, assisted.ErrOutOfRange) && i >= len(r.judged)+len(r.typical):
			// The model need not be defined at the very ends of a range that was assumed.
		case err != nil:
			return rehearsed, nil, t.explain(ctx, sample, err)
		case i < len(r.judged):
			answers = append(answers, answer)
		}
	}
	t.setSlacks()
	return calibrate.Rehearsed{Got: answers, Want: r.want}, t.largest, nil
}

func (t *trial) run(ctx context.Context, sample calibrate.Sample, scores [][]float64) (calibrate.Answer, error) {
	answer, largest := make(calibrate.Answer, len(t.watched)), slices.Clone(t.largest)
	_, err := t.simulator.Infer(ctx, sample, t.noise, func(op int, elements []float64) {
		t.widenTies(op, elements, scores)
		for i, v := range t.watched {
			if v == t.Tensor.Values[op] {
				answer[i] = slices.Clone(elements)
			}
		}
		for _, reader := range t.readers[op] {
			largest[reader] = max(largest[reader], t.simulator.Magnitude(reader, elements))
		}
	})
	if err == nil {
		t.largest = largest
	}
	return answer, err
}

// explain names the first node that is undefined for a sample that has no answer.
func (t *trial) explain(ctx context.Context, sample calibrate.Sample, cause error) error {
	if !errors.Is(cause, assisted.ErrOutOfRange) {
		return cause
	}
	var culprit *tensor.Value
	_, _ = t.simulator.Infer(ctx, sample, nil, func(op int, elements []float64) { // it fails again
		v := t.Tensor.Values[op]
		if culprit == nil && constant(v) == nil && slices.ContainsFunc(elements, func(x float64) bool { return !(math.Abs(x) < unlimited) }) {
			culprit = v
		}
	})
	undefined := func(subject string) error {
		return hint.Add(errors.New(subject+" is undefined or not finite for some calibration inputs"),
			"give --calibration samples or an --input-range on which the model is defined")
	}
	if culprit != nil && len(culprit.Origin) > 0 {
		return culprit.Origin.Blame(undefined("its result"))
	}
	return undefined("the model's result")
}

// SetFuses lets the argument of each product grow by a factor past the largest that the rehearsal saw.
func (k *Packed) SetFuses(largest []float64, headroom float64) {
	for i, v := range k.Tensor.Values {
		if op, isHost := v.Op.(*tensor.Host); isHost {
			op.Limit = min(largest[i]*headroom, unlimited)
			k.Plan.Ops[i].Limit = op.Limit
		}
	}
}
