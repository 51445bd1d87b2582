package passes

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/hecc/hecc/internal/published"
	"github.com/hecc/hecc/ir/he"
	"github.com/hecc/hecc/passes/internal/approximate"
	"github.com/hecc/hecc/passes/internal/cost"
	"github.com/hecc/hecc/passes/internal/like"
	"github.com/hecc/hecc/passes/internal/pack"
	"github.com/hecc/hecc/passes/internal/parameters"
	"github.com/hecc/hecc/passes/internal/place"
	"github.com/hecc/hecc/passes/internal/rehearse"
	"github.com/hecc/hecc/passes/internal/schedule"
	"github.com/hecc/hecc/runtime"
)

// lowered is a program in the HE form. Its passes fill in the one circuit that packing wrote, which is too
// large to copy, so no attempt starts again from here.
type lowered struct {
	*approximated
	// rings is nil if existing clients have settled the ring.
	rings   *rings
	circuit *he.Program
	sources map[*he.Value]pack.Source
	// reserves holds the values that the ring's plan bootstraps, and the level at which it takes each.
	reserves map[*he.Value]int
	// choice and ring are nil until the parameters are chosen.
	choice *parameters.Choice
	ring   *runtime.Parameters
}

func (l lowered) result() Result {
	r := l.approximated.result()
	r.HE, r.sources = l.circuit, l.sources
	return r
}

func (l lowered) logN() int { return l.circuit.Spec.Parameters.LogN }

func packTensors(ctx context.Context, in *rings) (lowered, error) {
	best, err := in.best(ctx)
	if err != nil {
		return lowered{}, err
	}
	packed, err := best.layouts.Emit(ctx)
	if err != nil {
		return lowered{}, err
	}
	out := lowered{approximated: in.approximated, rings: in, circuit: packed.Program, sources: packed.Sources, reserves: map[*he.Value]int{}}
	for i, level := range best.plan.Reserves() {
		out.reserves[packed.Outlined[i]] = level
	}
	for i, ends := range in.clips.Clips {
		out.circuit.Spec.Inputs[i].Clip = ends
	}
	for i, columns := range in.options.Columns {
		out.circuit.Spec.Inputs[i].Columns = columns
	}
	return out, nil
}

func placeLevels(_ context.Context, l lowered) (lowered, error) {
	place.Run(l.circuit, l.reserves)
	return l, nil
}

// chooseParameters prices the chains for the maps as they were tuned, which the ring's plan could not.
func chooseParameters(ctx context.Context, l lowered) (lowered, error) {
	choice, noise, err := parameters.NewChooser(l.logN()).Choose(ctx, cost.Outline(l.circuit), l.noiseBudget())
	if err != nil {
		return l, err
	}
	if choice == nil {
		return l, l.rings.tooNoisy(noise)
	}
	l.choice, l.circuit.Spec.Parameters = choice, choice.Chain.Parameters
	l.ring, err = runtime.NewParameters(choice.Chain.Parameters)
	return l, err
}

// rehearsed is a program that meets the tolerance, and whose results have their grids.
type rehearsed struct {
	lowered
	prediction prediction
	// splitsTies says that existing clients round too finely for the ties of this program.
	splitsTies bool
}

func (r rehearsed) result() Result { return r.prediction.addTo(r.lowered.result()) }

func rehearseCircuit(ctx context.Context, in lowered) (rehearsed, error) {
	shown, err := rehearse.Run(ctx, in.circuit, in.judge, rehearse.NewCast(in.exams(), in.series), in.coarse)
	if err != nil {
		return rehearsed{}, err
	}
	if shown.IsExposed {
		return rehearsed{}, missed{like.Refuse(errors.New("its results are noisier than their rounding, which must hide the noise"))}
	}
	if measured := max(shown.Error, shown.Worst/approximate.FarOff); !(measured <= in.options.Tolerance) {
		err := in.missedTolerance(measured, shown.Flag)
		if in.like() != nil {
			err = like.Refuse(err)
		}
		return rehearsed{}, missed{err}
	}
	return rehearsed{in, prediction{in.judge, shown.Error, in.predict(in.judge, shown.Rehearsed, in.series.AtWorst)}, shown.Cover < leastTieCover && in.mayTie()}, nil
}

// scheduled is a program that fits the memory budget.
type scheduled struct {
	rehearsed
	memory *schedule.Result
}

func scheduleServer(ctx context.Context, in rehearsed) (scheduled, error) {
	memory, err := schedule.Run(ctx, in.circuit, in.ring, in.options.Memory)
	if err == nil {
		in.circuit.Spec.Memory = memory.Plan
	}
	return scheduled{in, memory}, err
}

// seal names and describes the program that the search ends with. It reads every weight, so no other gets it.
func (s scheduled) seal(ctx context.Context) (*Result, error) {
	origin, weights, err := identify(ctx, *s.circuit)
	if err != nil {
		return nil, err
	}
	file, id, err := published.FHE(s.circuit.Spec, published.Name{Origin: origin})
	if err != nil {
		return nil, err
	}
	if old := s.like(); old != nil {
		file, id = s.options.Like.published.File, old.ID
	}
	if s.splitsTies {
		s.warn(errors.New("the existing clients round results too finely for this model's noise, so classes that tie may get either label"))
	}
	s.circuit.Spec.ID = id
	s.circuit.Parts = divide(s.circuit, s.choice.Chain)
	r := s.result()
	s.describe(&r.Report)
	r.ProgramFile, r.Report.Revision = file, weights
	return &r, nil
}

// identify returns a hash of all that decides a program's answers, and one of its weights.
func identify(ctx context.Context, p he.Program) (origin, weights string, err error) {
	// Keys and requests serve under any budget.
	p.Spec.Memory = runtime.MemoryPlan{}
	constants, _ := p.Constants()
	weights, err = runtime.WriteWeights(interruptible(ctx, io.Discard), constants)
	if err != nil {
		return "", "", err
	}
	hash := sha256.New()
	fmt.Fprintln(hash, weights)
	err = errors.Join(json.NewEncoder(hash).Encode(p.Spec), p.Print(interruptible(ctx, hash), false))
	return hex.EncodeToString(hash.Sum(nil)), weights, err
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(b []byte) (int, error) { return f(b) }

// interruptible makes whatever writes to w stop when the context is done.
func interruptible(ctx context.Context, w io.Writer) io.Writer {
	return writerFunc(func(b []byte) (int, error) {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		return w.Write(b)
	})
}
