// Package calibrate runs a simplified program on sample inputs, to learn the range of every value
// and how much an error in it matters at the outputs.
package calibrate

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/hecc/hecc/ir"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/runtime/hint"
)

// Sample holds the elements of each of a program's inputs.
type Sample = [][]float64

// Clone returns a sample that shares no memory with another.
func Clone(sample Sample) Sample {
	clone := make(Sample, len(sample))
	for i, elements := range sample {
		clone[i] = slices.Clone(elements)
	}
	return clone
}

const (
	// One sample in heldOutShare, up to maxHeldOut, is kept from the fit to check it.
	heldOutShare = 5
	maxHeldOut   = 64
	// Fewer samples than this cannot spare any.
	minToHoldOut = 10
	maxFitted    = 192
	// Every sample is judged, until that takes so many multiplications or answers of so many numbers.
	judgingWork, judgedNumbers = 2e10, 1 << 24
	leastJudged                = 256
	// largest keeps the squares of values, and sums of those, finite.
	largest = 1e100
	// Smallest is the least size that counts for more than zero, so that its reciprocal is within that too.
	Smallest = 1 / largest
)

// Samples sorts what is known of a program's inputs. All of it sets the ranges.
type Samples struct {
	// Typical samples say how much the outputs vary, and what the error is on average.
	Typical []Sample
	// Rare ones must be answered too.
	Rare []Sample
	// Real, if set, holds the few from which the typical ones were made up.
	Real      []Sample
	Extreme   []Sample
	AreMadeUp bool
}

// Exam holds samples and the plaintext model's answers to them.
type Exam struct {
	Samples []Sample
	Want    []Answer
}

// Data is what the later passes need of the samples.
type Data struct {
	Typical, Rare Exam
	// Fit shapes the polynomials, and HeldOut lists some of the typical samples that have no part in it.
	Fit     []Sample
	HeldOut []int
	// Judge is the strictest judge. Lenient lists others, each less strict, for a program that cannot please it.
	Judge   *Judge
	Lenient []*Judge
	// Halves holds, for the argument of each function, its largest magnitudes in two halves of the samples.
	Halves map[*tensor.Value][2][]float64
}

// Run sets the Range of every value. Pooled may mark outputs whose results have one unit for all their elements.
func Run(ctx context.Context, p *tensor.Program, samples Samples, pooled []bool) (*Data, error) {
	data := &Data{Judge: newJudge(p, pooled), Halves: map[*tensor.Value][2][]float64{}}
	for _, v := range p.Values {
		v.Range = nil
	}
	judged, rest := separate(samples.Typical, mostJudged(p, data.Judge.watched))
	moments := moments{}
	err := data.Typical.take(ctx, p, judged, func(batch *Batch) {
		moments.add(p, batch)
		data.widenHalves(p, batch, len(data.Typical.Want))
	})
	if err != nil {
		return nil, err
	}
	var few Exam
	if err := few.take(ctx, p, samples.Real, nil); err != nil {
		return nil, err
	}
	if err := data.Rare.take(ctx, p, slices.Concat(samples.Real, samples.Rare), nil); err != nil {
		return nil, err
	}
	if err := Trace(ctx, p, slices.Concat(rest, samples.Extreme), func(batch *Batch) error { return widenRanges(p, batch) }); err != nil {
		return nil, err
	}
	widenChoices(p)
	for _, demand := range demands(samples.AreMadeUp) {
		floors, err := moments.floors(ctx, p, demand.smoothShare)
		if err != nil {
			return nil, err
		}
		judge := *data.Judge
		judge.measureSpreads(data.Typical.Want, floors, demand.scores)
		judge.heed(few.Want)
		if len(data.Lenient) == 0 || !judge.asksAsMuch(data.Lenient[len(data.Lenient)-1]) {
			data.Lenient = append(data.Lenient, &judge)
		}
	}
	data.Judge, data.Lenient = data.Lenient[0], data.Lenient[1:]
	data.split(Affordable(p, maxFitted))
	return data, nil
}

// take answers the samples, and widens the ranges by them.
func (e *Exam) take(ctx context.Context, p *tensor.Program, samples []Sample, observe func(*Batch)) error {
	e.Samples = samples
	watched := Watched(p)
	return Trace(ctx, p, samples, func(batch *Batch) error {
		if observe != nil {
			observe(batch)
		}
		e.Want = batch.appendAnswers(e.Want, watched)
		return widenRanges(p, batch)
	})
}

func mostJudged(p *tensor.Program, watched []*tensor.Value) int {
	numbers := 1
	for _, v := range watched {
		numbers += v.Shape.Size()
	}
	return max(min(int(judgingWork/Work(p)), judgedNumbers/numbers), Affordable(p, leastJudged))
}

// split takes both sets evenly from the samples, which users often keep sorted by class.
func (d *Data) split(mostFitted int) {
	spares := len(d.Typical.Samples) >= minToHoldOut
	for s, sample := range d.Typical.Samples {
		isHeld := s%heldOutShare == heldOutShare-1
		if isHeld || !spares {
			d.HeldOut = append(d.HeldOut, s)
		}
		if !isHeld || !spares {
			d.Fit = append(d.Fit, sample)
		}
	}
	d.Fit, d.HeldOut = slices.Concat(Thin(d.Fit, mostFitted), Thin(d.Rare.Samples, mostFitted/4)), Thin(d.HeldOut, maxHeldOut)
}

// Pick returns some of the samples.
func (e Exam) Pick(places []int) (picked Exam) {
	for _, s := range places {
		picked.Samples, picked.Want = append(picked.Samples, e.Samples[s]), append(picked.Want, e.Want[s])
	}
	return picked
}

// Thin keeps at most so many of a list, evenly spaced.
func Thin[T any](list []T, most int) []T {
	kept, _ := separate(list, most)
	return kept
}

func separate[T any](list []T, most int) (kept, rest []T) {
	if len(list) <= most {
		return list, nil
	}
	for i, item := range list {
		if i == len(kept)*len(list)/most {
			kept = append(kept, item)
		} else {
			rest = append(rest, item)
		}
	}
	return kept, rest
}

func (d *Data) widenHalves(p *tensor.Program, batch *Batch, first int) {
	for _, v := range p.Values {
		if _, ok := v.Op.(*tensor.Func); !ok {
			continue
		}
		arg := v.Args[0]
		if _, known := d.Halves[arg]; !known {
			d.Halves[arg] = [2][]float64{make([]float64, arg.Shape.Size()), make([]float64, arg.Shape.Size())}
		}
		halves := d.Halves[arg]
		for i, x := range batch.Values[arg] {
			largest := &halves[(first+i%batch.Size)%2][i/batch.Size]
			*largest = max(*largest, math.Abs(x))
		}
	}
}

// Defined returns those of some made-up samples on which a program is defined.
func Defined(ctx context.Context, p *tensor.Program, samples []Sample) (defined []Sample, err error) {
	err = Trace(ctx, p, samples, func(batch *Batch) error {
		undefined := make([]bool, batch.Size)
		for _, v := range p.Values {
			switch v.Op.(type) {
			case *tensor.Func, *tensor.Unary, *tensor.Binary, *tensor.Code, *tensor.Embed:
				// A sum may be minus infinity by a mask.
				_, mayMask := v.Op.(*tensor.Binary)
				for i, x := range batch.Values[v] {
					undefined[i%batch.Size] = undefined[i%batch.Size] || !(x <= largest && (mayMask || x >= -largest))
				}
			}
		}
		for s, sample := range samples[:batch.Size] {
			if !undefined[s] {
				defined = append(defined, sample)
			}
		}
		samples = samples[batch.Size:]
		return nil
	})
	return defined, err
}

func widenRanges(p *tensor.Program, batch *Batch) error {
	for _, v := range p.Values {
		v.Range = batch.Widen(v.Range, v)
		for e, lo := range v.Range.Lo {
			hi := v.Range.Hi[e]
			if input, isInput := v.Op.(*tensor.Input); isInput && input.Admits != nil && math.IsNaN(hi-lo) {
				// Only codes read an input with gaps.
				v.Range.Lo[e], v.Range.Hi[e] = 0, 0
				continue
			}
			if _, isCode := v.Op.(*tensor.Code); isCode && math.IsNaN(hi-lo) {
				return v.Origin.Blame(hint.Add(errors.New("some calibration inputs give it a category or an index that it has no answer for"),
					"give --calibration samples on which the model is defined"))
			}
			if math.IsNaN(hi-lo) || math.IsInf(hi-lo, 0) {
				return v.Origin.Blame(hint.Add(errors.New("its result is not finite for some calibration inputs"),
					"give --calibration samples or an --input-range on which the model is defined"))
			}
			if max(-lo, hi) > largest {
				return &ir.Error{Origin: v.Origin, Err: hint.Add(fmt.Errorf("%s reaches %.3g for some calibration inputs, over the limit of %g",
					subject(v), max(-lo, hi), largest),
					"scale the inputs down")}
			}
		}
	}
	return nil
}

func subject(v *tensor.Value) string {
	if input, ok := v.Op.(*tensor.Input); ok {
		return fmt.Sprintf("input %q", input.Name)
	}
	return fmt.Sprintf("node %v: its result", v.Origin)
}
