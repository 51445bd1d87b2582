package passes

import (
	"context"
	"math"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/approximate"
	"github.com/hecc/hecc/passes/internal/calibrate"
)

// The shares of the tolerance. Rounding the results adds up to 2.3 times the noise, and the three
// errors add in squares to 0.91.
const (
	approximationShare = 0.85
	noiseShare         = 0.125
	// All three may take totalShare. In a program of leastDeep series or more, where a bit less in every prime saves bootstraps,
	// noise takes what the polynomials leave of that, up to mostNoiseShare.
	totalShare, noiseAndRounding, mostNoiseShare, leastDeep = 0.85, 2.5, 0.25, 12
	// laneNoiseSpread is how much quieter a batch is made, so that its worst lane meets the tolerance.
	laneNoiseSpread = 4
)

// demand is how precise a program is to be, which may be more than the tolerance says.
type demand struct {
	judge *calibrate.Judge
	// quiet divides the noise budget, and coarse multiplies the grid of the results.
	quiet, coarse float64
	// aim is the part of their budget that the polynomials take if they can.
	aim float64
}

// demands lists what to ask, from the most down. The extra precision keeps ties, makes up for few samples, and
// serves elements that hardly vary.
func (c *calibrated) demands() []demand {
	most := demand{judge: c.data.Judge, quiet: c.care, coarse: 1, aim: 1 / c.care}
	if c.mayTie() {
		most.quiet, most.coarse = tieQuiet, tieGrid
	}
	var demands []demand
	if most.quiet > 1 {
		demands = append(demands, most)
	}
	for _, judge := range append([]*calibrate.Judge{c.data.Judge}, c.data.Lenient...) {
		demands = append(demands, demand{judge: judge, quiet: 1, coarse: 1, aim: 1})
	}
	return demands
}

// asked is a calibrated program, and the precision that the driver chooses for it.
type asked struct {
	*calibrated
	demand
	// caution shrinks the budgets.
	caution float64
	// sines is nil if no function is to be evaluated by a bootstrap.
	sines *sines
}

// exams returns the calibration data with the judge that is to be pleased.
func (a asked) exams() *calibrate.Data {
	data := *a.data
	data.Judge = a.judge
	return &data
}

func (a asked) noiseBudget() float64 {
	budget := noiseShare * a.caution * a.options.Tolerance / a.quiet
	if a.options.Batch > 1 {
		// A key makes some slots several times noisier than others, and a lane always has the same few.
		budget /= laneNoiseSpread
	}
	return budget
}

// approximated is a program of linear maps, products and polynomials.
type approximated struct {
	asked
	series *approximate.Result
}

func (a *approximated) noiseBudget() float64 {
	share := noiseShare
	if a.series != nil && len(a.series.Series)-len(a.series.Guards) >= leastDeep {
		taken := a.series.Typical.Error / (a.caution * a.options.Tolerance)
		share = min(max(math.Sqrt(max(totalShare*totalShare-taken*taken, 0))/noiseAndRounding, noiseShare), mostNoiseShare)
	}
	return a.asked.noiseBudget() * share / noiseShare
}

func (a *approximated) result() Result {
	r := a.calibrated.result()
	r.Tensor, r.judge, r.approximated = a.series.Program, a.judge, a.series
	return r
}

func approximateFunctions(ctx context.Context, in asked) (*approximated, error) {
	tolerance := in.options.Tolerance
	options := approximate.Options{Budget: approximationShare * in.caution * tolerance, Tolerance: tolerance, Aim: in.aim}
	if in.sines != nil {
		options.Plan = func(draft *approximate.Result) (float64, []*tensor.Value, error) { return in.planRoughly(ctx, draft) }
	}
	series, err := approximate.Run(ctx, in.program, in.domains, in.exams(), options)
	return &approximated{in, series}, err
}
