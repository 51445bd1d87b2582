package passes

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/hecc/hecc/internal/lineage"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/page"
	"github.com/hecc/hecc/passes/internal/plan"
	"github.com/hecc/hecc/passes/internal/split"
)

// cautions shrink the budgets, in turn, after each rehearsal that misses the tolerance.
var cautions = []float64{1, 0.6, 0.36}

// boldnesses widen them instead, for a program that is too deep for existing clients. The rehearsal still holds it to the tolerance.
var boldnesses = []float64{1.4, 2, 2.8}

// widenings multiply the margins of steps, in turn.
var widenings = []float64{1, 4, 16}

// thrifts trade ever more speed for the host's memory in the assisted mode.
var thrifts = []float64{0, 1, 4, 16, 256, 1e9}

// driver searches for a program that the passes accept. Each loop below varies one thing, and starts again
// from the last stage that does not depend on it. Nothing of a failed attempt outlives its turn but its error.
type driver struct {
	*job
	// stopAfter is empty unless some pass is left out.
	stopAfter string
	page      *page.Page
}

func newDriver(j *job) *driver {
	d := &driver{job: j}
	if names := Names(j.options.Mode); j.options.StopAfter != names[len(names)-1] {
		d.stopAfter = j.options.StopAfter
	}
	if j.options.Page != nil {
		d.page = page.New(j.options.Title)
	}
	return d
}

func (d *driver) begin() *attempt { return &attempt{driver: d} }

// show adds the program as it stands to the page, if one is wanted.
func (d *driver) show(pass string, r Result) error {
	if d.page == nil {
		return nil
	}
	return d.page.AddColumn(pass, r.Tensor, r.HE)
}

func is[E error](err error) bool {
	_, found := errors.AsType[E](err)
	return found
}

// searchSamples sets more samples aside for as long as the tolerance is out of reach: made-up padding, those that lie furthest
// out, and at last all the outliers that were kept.
func (d *driver) searchSamples(ctx context.Context) (*Result, error) {
	if err := d.show("read", Result{Tensor: d.source}); err != nil {
		return nil, err
	}
	var warnings []error
	defer func() {
		for _, warning := range warnings {
			d.warn(warning)
		}
	}()
	for aside, isFirst := (setAside{}), true; ; isFirst = false {
		a := d.begin()
		s := apply(ctx, a, screenPass, given{d.job, aside})
		result, c := a.compile(ctx, s)
		if stop, isStopped := errors.AsType[*stopped](a.err); isStopped {
			result, a.err = &stop.Result, nil
		}
		// If setting more aside does not help, those samples were not the cause, and are not named.
		if s != nil && (isFirst || a.err == nil) {
			warnings = s.warnings()
		}
		if !is[outOfReach](a.err) {
			return result, a.err
		}
		if aside.padding = true; s.samples.padded != nil {
			continue
		}
		isCut := false
		if aside.cuts++; c != nil {
			aside, isCut = c.cutTail(ctx, aside)
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if !isCut && len(s.samples.apart) == 0 {
			return nil, a.err
		}
		aside.kinds = aside.kinds || !isCut
	}
}

// compile runs all that follows the screening. It also returns the calibrated stage, if it got so far.
func (a *attempt) compile(ctx context.Context, s *screened) (result *Result, c *calibrated) {
	if a.options.Mode == Assisted {
		if split := apply(ctx, a, splitPass, s); a.err == nil {
			result, a.err = a.searchHostRings(ctx, split)
		}
		return result, nil
	}
	w := apply(ctx, a, unroundPass, s)
	w = apply(ctx, a, encodePass, w)
	if a.err == nil {
		result, c, a.err = a.searchMargins(ctx, w)
	}
	return result, c
}

// searchMargins widens the margins of steps until some parameters are precise enough for them.
func (d *driver) searchMargins(ctx context.Context, encoded rewritten) (result *Result, c *calibrated, err error) {
	for _, encoded.widening = range widenings {
		a := d.begin()
		spelled := apply(ctx, a, discretePass, encoded)
		w := apply(ctx, a, simplifyPass, spelled)
		w = apply(ctx, a, treesPass, w)
		b := apply(ctx, a, domainsPass, w)
		if c = apply(ctx, a, calibratePass, b); a.err != nil {
			return nil, c, a.err
		}
		if result, err = d.searchDemands(ctx, c); !is[outOfReach](err) || !slices.ContainsFunc(spelled.program.Values, lineage.Is[*tensor.Step]) {
			break
		}
	}
	return result, c, err
}

// searchDemands gives up precision beyond the tolerance, which is not worth a refusal.
func (d *driver) searchDemands(ctx context.Context, c *calibrated) (result *Result, err error) {
	for _, demand := range c.demands() {
		if result, err = d.searchBases(ctx, asked{calibrated: c, demand: demand}); !is[outOfReach](err) {
			break
		}
	}
	return result, err
}

// searchBases goes back to plain series for functions, and to sines for tables, if what a rough plan chose misses the tolerance.
func (d *driver) searchBases(ctx context.Context, plain asked) (*Result, error) {
	if old := d.like(); old != nil && (old.Parameters.Bootstrap == nil || !old.Parameters.Bootstrap.Circle) {
		return d.searchCautions(ctx, plain)
	}
	either := plain
	either.sines = &sines{}
	if result, err := d.searchCautions(ctx, either); !is[outOfReach](err) || !either.sines.wereChosen {
		return result, err
	}
	return d.searchCautions(ctx, plain)
}

// searchCautions shrinks the budgets until a rehearsal meets the tolerance.
func (d *driver) searchCautions(ctx context.Context, wish asked) (result *Result, err error) {
	tight := &tightRings{prices: map[int]float64{}}
	try := func() (*Result, error) {
		a := d.begin()
		approximated := apply(ctx, a, approximatePass, wish)
		switch {
		case a.err != nil:
			return nil, a.err
		case d.like() != nil:
			return d.searchWindows(ctx, approximated)
		}
		return d.searchRings(ctx, newRings(ctx, approximated, tight))
	}
	for _, wish.caution = range cautions {
		if result, err = try(); !is[missed](err) {
			break
		}
	}
	if wish.caution != cautions[0] || !is[tooDeep](err) {
		return result, err
	}
	for _, wish.caution = range boldnesses {
		if result, bolder := try(); !is[outOfReach](bolder) {
			return result, bolder
		}
	}
	return nil, err
}

// searchRings builds the program in the cheapest ring, and in another if a budget makes that one cheaper.
func (d *driver) searchRings(ctx context.Context, rings *rings) (*Result, error) {
	for {
		a := d.begin()
		l := apply(ctx, a, packPass, rings)
		l = apply(ctx, a, placePass, l)
		l = apply(ctx, a, parametersPass, l)
		r := apply(ctx, a, rehearsePass, apply(ctx, a, keysPass, l))
		if a.err != nil && !is[manyKeys](a.err) {
			return nil, a.err
		}
		s := apply(ctx, a, schedulePass, r)
		if rings.tight.note(l, s.memory, a.err) {
			next, _, err := rings.cheapest(ctx)
			if err != nil {
				return nil, err
			}
			if next != 0 && next != l.logN() {
				continue
			}
		}
		if a.err != nil {
			return nil, rings.tight.explain(a.err)
		}
		return d.finish(ctx, s)
	}
}

// searchWindows builds the program for existing clients, and does without windows if those are in the way.
func (d *driver) searchWindows(ctx context.Context, approximated *approximated) (*Result, error) {
	in, err := approximated.inherit()
	if err != nil {
		return nil, err
	}
	for in.windows = d.like().Parameters.LogN < plan.MinBootstrapLogN; ; in.windows = false {
		a := d.begin()
		packed := apply(ctx, a, keptPackPass, in)
		k := apply(ctx, a, keptPlacePass, packed)
		k = apply(ctx, a, keptParametersPass, k)
		r := apply(ctx, a, rehearsePass, apply(ctx, a, keptKeysPass, k))
		if s := apply(ctx, a, schedulePass, r); a.err == nil {
			return d.finish(ctx, s)
		}
		if !is[outOfReach](a.err) || !packed.usesWindows {
			return nil, a.err
		}
	}
}

func (d *driver) finish(ctx context.Context, s scheduled) (*Result, error) {
	result, err := s.seal(ctx)
	if err != nil {
		return nil, err
	}
	return result, d.show(schedulePass.name, *result)
}

// searchHostRings takes the first ring that is quiet enough, with the fastest packings that the host has room for.
func (d *driver) searchHostRings(ctx context.Context, p divided) (*Result, error) {
	rehearsal := sync.OnceValues(func() (*split.Rehearsal, error) { return p.newRehearsal(ctx) })
	var a *attempt
	for i, ring := range split.Rings {
		var h hosted
		for _, thrift := range thrifts {
			a = d.begin()
			if h = apply(ctx, a, packProductsPass, hosting{p, ring, thrift, i == len(split.Rings)-1, rehearsal}); !is[hostTooSmall](a.err) {
				break
			}
		}
		f := apply(ctx, a, rehearseProductsPass, h)
		if e := apply(ctx, a, scheduleEnclavePass, f); a.err == nil {
			return new(e.result()), nil
		}
		if !is[missed](a.err) {
			break
		}
	}
	return nil, a.err
}
