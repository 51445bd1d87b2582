// Package approximate replaces every scalar function by a polynomial, with the degrees that meet an
// error budget at the outputs in the least time. Where a polynomial is right only for some arguments, a
// guard beside it tells the others.
package approximate

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/hecc/hecc/internal/lineage"
	"github.com/hecc/hecc/ir"
	"github.com/hecc/hecc/ir/he"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/calibrate"
	"github.com/hecc/hecc/passes/internal/cost"
	"github.com/hecc/hecc/passes/internal/domain"
)

// A series of depth d has a degree under 2^d.
const (
	minDepth = 2
	maxDepth = 10
	// plannedEffort is how many times dearer a level is for a series that the plan counts on.
	plannedEffort = 8
	// The deepest series in a sine sets the length of the chain, which adds this share of a level to every other.
	chainEffort = 0.25
)

// Options says how precise to be.
type Options struct {
	// Budget is the share of the Tolerance that the polynomials may take.
	Budget, Tolerance float64
	// Aim is the part of the budget that they take, if they can be made so precise.
	Aim float64
	// Plan, if set, is shown drafts without guards. It returns the price of one, or infinity, and the series whose twins
	// are to take their places. Without it no function is left to a bootstrap unless it must be.
	Plan func(draft *Result) (price float64, twins []*tensor.Value, err error)
}

// Result is an approximated program.
type Result struct {
	// Program has a Chebyshev or a square, between two scalings, in the place of each Func. A Chebyshev may read a Sine.
	Program *tensor.Program
	// Guards holds values of the program that no output needs. Their elements are never negative, and add
	// up to 1 or more if any series has an argument for which it is not right.
	Guards      []*tensor.Value
	Sensitivity calibrate.Sensitivity
	// Series describes each Chebyshev value of the program.
	Series map[*tensor.Value]*Series
	// Typical and Rare hold the outcome for each of those calibration samples.
	Typical, Rare Outcome
	// OnStep marks the arguments of the series that jump at 0.
	OnStep map[*tensor.Value]bool
	// IsExact says that the program has exact tables. Each Series then has its Sway.
	IsExact bool
	// AtWorst is the error if every argument fell where its polynomial is worst.
	AtWorst float64
}

// Series says how one function was approximated.
type Series struct {
	Origin   ir.Origin
	Function string
	Degree   int
	// Exact says that the series is right for every input that the client admits.
	Exact bool
	// Lo and Hi bound the widest interval of any channel.
	Lo, Hi float64
	// Margin is the distance from a step within which an argument may be flagged, or 0 if there is no step.
	Margin float64
	// Error is the predicted effect on the outputs.
	Error float64
	// SquareGain is the error at the outputs that unit noise in the first square causes.
	SquareGain float64
	// Histogram counts the calibration values in equal parts of the interval.
	Histogram []int
	// Target is the function that the series stands for, on [-1, 1].
	Target func(float64) float64
	// InSine says that its argument is a sine of the function's, and IsSharp that it is the last series of a Step.
	InSine, IsSharp bool
	// Twin is set in a draft, if the function can be had from a sine too.
	Twin *Twin
	Sway he.Sway
	site *site
}

// Run approximates a calibrated program.
func Run(ctx context.Context, p *tensor.Program, domains *domain.Domains, data *calibrate.Data, options Options) (*Result, error) {
	sites, sensitivity, err := survey(ctx, p, domains, data)
	if err != nil {
		return nil, err
	}
	// The prediction takes errors to be independent. The samples say how far off that is.
	aim := options.Aim * options.Budget
	if options.Plan != nil {
		if err = pickTables(ctx, p, sites, sensitivity, aim, options.Plan); err == nil {
			sites, err = pickTwins(ctx, p, sites, sensitivity, aim, options.Plan)
		}
		if err != nil {
			return nil, err
		}
	}
	for target := aim; ; {
		predicted, improvable, err := deepen(ctx, sites, target)
		if err != nil {
			return nil, err
		}
		result, err := rewrite(ctx, p, sites, sensitivity)
		if err != nil {
			return nil, err
		}
		heldOut, err := result.try(ctx, data.Judge, data.Typical.Pick(data.HeldOut))
		if err != nil {
			return nil, err
		}
		measured, worst := heldOut.Error, 0.0
		if measured <= aim || !improvable {
			if err := result.tryAll(ctx, data); err != nil {
				return nil, err
			}
			measured, worst = max(measured, result.Typical.Error), max(result.Typical.worst(), result.Rare.worst())
		}
		excess := max(measured, worst/worstOverBudget, result.Rare.Error/rareOverBudget) / aim
		// Unless it is near a step, a sample trips the fuse only by the errors of earlier series.
		flagged := max(heldOut.flaggedShare(), result.Typical.flaggedShare())
		if flagged > mostFlagged || flagged > 0 && !slices.ContainsFunc(sites, (*site).mayFlag) && !slices.ContainsFunc(p.Values, lineage.Is[*tensor.Guard]) {
			excess = max(excess, 2)
		}
		switch {
		case excess > 1 && improvable:
			target = predicted * min(max(1/excess, 0.25), 0.9)
		case measured > options.Budget || worst > FarOff*options.Tolerance:
			best := 1.05 * max(measured/options.Budget*options.Tolerance, worst/FarOff)
			return nil, refusal(sites, options.Tolerance, fmt.Sprintf("the best that can be had is about %.2g", best))
		case result.Typical.flaggedShare() > mostFlagged:
			return nil, flagRefusal(p, sites, options.Tolerance)
		default:
			result.AtWorst = atWorst(sites)
			return result, nil
		}
	}
}

// atWorst lets the errors of a function's elements add up in full, until they are so many that some must cancel.
func atWorst(sites []*site) float64 {
	const leastAlike, mostAlike = 9, 64
	squared := 0.0
	for _, s := range sites {
		if !s.isExact() {
			squared += s.at(s.depth).squaredAtWorst * float64(min(max(s.value.Shape.Size(), leastAlike), mostAlike))
		}
	}
	return math.Sqrt(squared)
}

// deepen gives a level at a time to the series that buys the most precision with it, until the
// predicted error is at most target. It returns that error, and whether more could be bought.
func deepen(ctx context.Context, sites []*site, target float64) (predicted float64, improvable bool, err error) {
	for {
		var best *site
		bestRate, squared, deepestInSine := -1.0, 0.0, 0
		for _, s := range sites {
			if s.arcsine != nil {
				deepestInSine = max(deepestInSine, s.depth)
			}
		}
		for _, s := range sites {
			if s.isExact() {
				continue
			}
			if err := ctx.Err(); err != nil {
				return 0, false, err
			}
			squared += s.at(s.depth).squaredError
			if s.depth == maxDepth {
				continue
			}
			saved := max(s.at(s.depth).squaredError-s.at(s.depth+1).squaredError, 0)
			if s.arcsine != nil && s.depth == deepestInSine {
				saved /= 1 + chainEffort*float64(len(sites))
			}
			if s.isPlanned {
				saved /= plannedEffort
			}
			if rate := saved / (cost.SeriesEffort(s.depth+1) - cost.SeriesEffort(s.depth)); rate > bestRate {
				best, bestRate = s, rate
			}
		}
		predicted = math.Sqrt(squared)
		if best == nil || predicted <= target && (target > 0 || predicted > 0) {
			return predicted, best != nil, nil
		}
		for best.depth++; best.depth < maxDepth && !best.isPreciseEnough(best.depth); {
			best.depth++
		}
	}
}
