package passes

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/approximate"
	"github.com/hecc/hecc/passes/internal/calibrate"
	"github.com/hecc/hecc/passes/internal/cost"
	"github.com/hecc/hecc/passes/internal/domain"
	"github.com/hecc/hecc/passes/internal/expand"
	"github.com/hecc/hecc/passes/internal/keys"
	"github.com/hecc/hecc/passes/internal/pack"
	"github.com/hecc/hecc/passes/internal/page"
	"github.com/hecc/hecc/passes/internal/plan"
	"github.com/hecc/hecc/passes/internal/rehearse"
	"github.com/hecc/hecc/passes/internal/simplify"
	"github.com/hecc/hecc/passes/internal/tail"
	"github.com/hecc/hecc/passes/internal/trees"
	"github.com/hecc/hecc/runtime"
)

// The shares of the tolerance. Rounding the results adds up to 2.3 times the noise, and the three
// errors add in squares to 0.91.
const (
	approximationShare = 0.85
	noiseShare         = 0.125
	// laneNoiseSpread is how much quieter a batch is made, so that its worst lane meets the tolerance.
	laneNoiseSpread = 4
	// leastCaution ends the retries.
	leastCaution = 0.3
)

// unit is a program on its way through the passes.
type unit struct {
	Result
	assistedState
	// source is the program as it was read.
	source  *tensor.Program
	options Options
	// caution shrinks the budgets after a rehearsal that missed the tolerance.
	caution float64
	page    *page.Page
	// quiet divides the noise budget, and coarse multiplies the grid of the results.
	quiet, coarse float64
	// aim is the part of their budget that the polynomials take if they can.
	aim float64
	screened
	// isOutOfReach says that one of the table's bySamples has just failed.
	isOutOfReach bool

	forest     *trees.Result
	domains    *domain.Domains
	calibrated *tensor.Program
	data       *calibrate.Data
	plan       *plan.Plan
	budgeted   budgeted
	ring       *runtime.Parameters
}

func (u *unit) verify() error {
	if u.HE != nil {
		return u.HE.Verify()
	}
	return u.Tensor.Verify()
}

func (u *unit) noiseBudget() float64 {
	budget := noiseShare * u.caution * u.options.Tolerance / u.quiet
	if u.options.Batch > 1 {
		// A key makes some slots several times noisier than others, and a lane always has the same few.
		budget /= laneNoiseSpread
	}
	return budget
}

func (u *unit) simplify(ctx context.Context) (err error) {
	if u.Tensor, err = expand.Run(ctx, u.Tensor, u.allSamples(), u.options.EncryptedTail); err != nil {
		return err
	}
	u.Tensor, err = simplify.Run(u.Tensor)
	return err
}

func (u *unit) inferDomains(context.Context) error {
	u.domains = domain.Infer(u.Tensor, u.allSamples(), u.options.Samples != nil)
	return nil
}

func (u *unit) calibrate(ctx context.Context) (err error) {
	samples := calibrate.Samples{Real: u.clipped(u.few), AreMadeUp: u.Report.isGuessed()}
	samples.Typical, samples.Extreme = u.samples()
	if samples.Rare, err = calibrate.Defined(ctx, u.Tensor, u.domains.Probes(samples.Typical)); err != nil {
		return err
	}
	samples.Rare = append(samples.Rare, u.clipped(u.apart)...)
	var pooled []bool
	if u.options.EncryptedTail {
		pooled = calibrate.Pooled(u.source)
	}
	if u.data, err = calibrate.Run(ctx, u.Tensor, samples, pooled); err != nil {
		return err
	}
	u.calibrated, u.judge = u.Tensor, u.data.Judge
	u.forest.Bound()
	return nil
}

func (u *unit) approximate(ctx context.Context) (err error) {
	tolerance := u.options.Tolerance
	options := approximate.Options{Budget: approximationShare * u.caution * tolerance, Tolerance: tolerance, Aim: u.aim}
	if u.approximated, err = approximate.Run(ctx, u.calibrated, u.domains, u.data, options); err == nil {
		u.Tensor, u.HE = u.approximated.Program, nil
	}
	return err
}

func (u *unit) packOptions() pack.Options {
	return pack.Options{
		Inputs: u.domains.Inputs, Judge: u.judge, NoiseBudget: u.noiseBudget(), Tolerance: u.options.Tolerance, MaxPeriod: u.options.maxPeriod,
		Batch: u.options.Batch, Cautious: u.caution < 1, Budgeted: u.budgeted.prices,
	}
}

func (u *unit) pack(ctx context.Context) error {
	packed, err := pack.Run(ctx, u.approximated, u.packOptions())
	if err == nil {
		u.HE, u.sources = packed.Program, packed.Sources
		for i, ends := range u.unrounded.Clips {
			u.HE.Spec.Inputs[i].Clip = ends
		}
		for i, columns := range u.options.Columns {
			u.HE.Spec.Inputs[i].Columns = columns
		}
	}
	return err
}

func (u *unit) place(context.Context) error {
	if u.plan, _ = plan.Choose(cost.Outline(u.HE), u.HE.Spec.Parameters.LogN, u.noiseBudget()); u.plan == nil {
		return errors.New("internal error: the ring that packing chose does not hold the program")
	}
	u.plan.Apply(u.HE)
	return nil
}

// parameters adopts the chain for which the placement was priced.
func (u *unit) parameters(context.Context) (err error) {
	u.HE.Spec.Parameters = u.plan.Chain.Parameters
	u.ring, err = runtime.NewParameters(u.HE.Spec.Parameters)
	return err
}

func (u *unit) keys(context.Context) error {
	u.HE.Spec.Keys = keys.Choose(u.HE, u.ring)
	return nil
}

func (u *unit) rehearse(ctx context.Context) error {
	rehearsed, err := rehearse.Run(ctx, u.HE, u.judge, rehearse.NewCast(u.data, u.approximated), u.coarse)
	if err != nil {
		return err
	}
	measured := max(rehearsed.Error, rehearsed.Worst/approximate.FarOff)
	if measured <= u.options.Tolerance {
		u.predict(rehearsed.Error, rehearsed.Rehearsed, u.approximated.AtWorst)
		return nil
	}
	if u.caution *= 0.6; u.caution >= leastCaution {
		return errTryHarder
	}
	return u.missedTolerance(measured, rehearsed.Flag)
}

func (u *unit) missedTolerance(measured float64, flag error) error {
	for _, output := range u.source.Outputs {
		if _, steps := tail.Split(output.Value); flag != nil && output.Integer && len(steps) == 0 {
			return fmt.Errorf("node %v: output %q does not come out whole on the calibration inputs\n"+
				"  hint: if the model ends by rounding or quantising, end it before that and round the decrypted values", output.Value.Origin, output.Name)
		}
	}
	if math.IsInf(measured, 1) {
		return errors.New("in a simulation, the noise of encryption takes a value out of the range that the calibration inputs gave it\n" +
			"  hint: calibrate with inputs that differ more from each other, or pass --mode assisted")
	}
	return fmt.Errorf("a tolerance of %g cannot be met: a simulation on the calibration inputs gives an error of %.2g\n  hint: raise --tolerance",
		u.options.Tolerance, measured)
}

func (u *unit) schedule(ctx context.Context) error {
	scheduled, err := u.fit(ctx)
	if err != nil {
		return err
	}
	// The plan decides no answer, so it is set after the ID: keys and requests serve under any budget.
	if err := u.identify(); err != nil {
		return err
	}
	u.HE.Spec.Memory = scheduled.Plan
	u.describe()
	u.Report.PredictedPeakBytes = scheduled.Peak
	u.Report.PredictedSeconds += scheduled.ExtraSeconds
	u.Report.BudgetSeconds = scheduled.ExtraSeconds
	return nil
}

// identify names the program by a hash of all that decides its answers.
func (u *unit) identify() error {
	constants, _ := u.HE.Constants()
	weights, err := runtime.WriteWeights(io.Discard, constants)
	if err != nil {
		return err
	}
	hash := sha256.New()
	fmt.Fprintln(hash, weights)
	if err := errors.Join(json.NewEncoder(hash).Encode(u.HE.Spec), u.HE.Print(hash, false)); err != nil {
		return err
	}
	u.HE.Spec.ID = hex.EncodeToString(hash.Sum(nil))
	return nil
}
