package passes

import (
	"context"
	"fmt"

	"github.com/hecc/hecc/passes/internal/footprint"
)

// stage is a program after some pass, with all that the passes so far have found. Each holds the one before.
type stage interface{ result() Result }

// pass goes forwards from one stage to the next. It never tries again: it refuses, and the driver decides.
type pass[In any, Out stage] struct {
	name string
	run  func(context.Context, In) (Out, error)
	// mayYield says that what it refuses is a range or a precision, so it may do better if less is asked.
	mayYield bool
}

func firm[In any, Out stage](name string, run func(context.Context, In) (Out, error)) pass[In, Out] {
	return pass[In, Out]{name: name, run: run}
}

func yielding[In any, Out stage](name string, run func(context.Context, In) (Out, error)) pass[In, Out] {
	return pass[In, Out]{name: name, run: run, mayYield: true}
}

var (
	screenPass      = firm("screen", screenSamples)
	unroundPass     = firm("unround", dropRounding)
	encodePass      = firm("encode", encodeInputs)
	discretePass    = firm("discrete", spellDiscrete)
	simplifyPass    = yielding("simplify", simplifyProgram)
	treesPass       = firm("trees", spellTrees)
	domainsPass     = firm("domains", inferDomains)
	calibratePass   = yielding("calibrate", calibrateProgram)
	approximatePass = yielding("approximate", approximateFunctions)
	packPass        = yielding("pack", packTensors)
	placePass       = firm("place", placeLevels)
	parametersPass  = yielding("parameters", chooseParameters)
	keysPass        = firm("keys", listKeys)
	rehearsePass    = yielding("rehearse", rehearseCircuit)
	schedulePass    = firm("schedule", scheduleServer)

	// For existing clients, these take the place of their namesakes.
	keptPackPass       = yielding("pack", packForClients)
	keptPlacePass      = yielding("place", placeForClients)
	keptParametersPass = firm("parameters", adoptParameters)
	keptKeysPass       = yielding("keys", adoptKeys)

	fhePasses = []string{
		screenPass.name, unroundPass.name, encodePass.name, discretePass.name, simplifyPass.name, treesPass.name, domainsPass.name, calibratePass.name,
		approximatePass.name, packPass.name, placePass.name, parametersPass.name, keysPass.name, rehearsePass.name, schedulePass.name,
	}
)

var (
	splitPass            = firm("split", splitProducts)
	packProductsPass     = firm("pack", packProducts)
	rehearseProductsPass = yielding("rehearse", rehearseProducts)
	scheduleEnclavePass  = firm("schedule", scheduleEnclave)

	assistedPasses = []string{screenPass.name, splitPass.name, packProductsPass.name, rehearseProductsPass.name, scheduleEnclavePass.name}
)

// outOfReach is the refusal of a pass that may yield.
type outOfReach struct{ error }

func (o outOfReach) Unwrap() error { return o.error }

// stopped carries the result of the pass that Options.StopAfter names out of the search.
type stopped struct{ Result }

func (*stopped) Error() string { return "the passes were stopped early" }

// attempt is one run through some of the passes. Once err is set, the rest do nothing.
type attempt struct {
	*driver
	err error
}

// apply runs a pass, and verifies and shows what it made.
func apply[In any, Out stage](ctx context.Context, a *attempt, p pass[In, Out], in In) (out Out) {
	if a.err != nil {
		return out
	}
	if a.options.Progress != nil {
		a.options.Progress(p.name)
	}
	made, err := p.run(ctx, in)
	switch {
	case ctx.Err() != nil:
		a.err = ctx.Err()
	case err != nil && p.mayYield && !is[footprint.TooLarge](err):
		a.err = outOfReach{err}
	case err != nil:
		a.err = err
	default:
		out, a.err = made, a.accept(ctx, p.name, made.result())
	}
	return out
}

func (d *driver) accept(ctx context.Context, pass string, r Result) error {
	verify := r.Tensor.VerifyContext
	if r.HE != nil {
		verify = r.HE.VerifyContext
	}
	if err := verify(ctx); ctx.Err() != nil {
		return ctx.Err()
	} else if err != nil {
		return fmt.Errorf("internal error: the %s pass made a faulty program: %w", pass, err)
	}
	if err := d.show(pass, r); err != nil || pass != d.stopAfter {
		return err
	}
	return &stopped{r}
}
