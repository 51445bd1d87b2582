package passes

import (
	"context"
	"slices"

	"github.com/hecc/hecc/ir"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/calibrate"
	"github.com/hecc/hecc/passes/internal/domain"
	"github.com/hecc/hecc/passes/internal/trees"
	"github.com/hecc/hecc/passes/internal/unround"
)

const (
	// Forests often tie, and a tie survives if both scores round to one point of the grid. So their
	// noise gets this many times less room, and their grid is this many times coarser beside it.
	tieQuiet, tieGrid = 64, 16
	// leastTieCover is how many times the noise the grid of existing clients must be for that.
	leastTieCover = 32
	// maxRoundingSamples bounds the samples on which the effect of rounding is measured.
	maxRoundingSamples = 512
)

// Trees describes a tree ensemble.
type Trees struct {
	Nodes       []string `json:"nodes"`
	Comparisons int      `json:"comparisons"`
	Leaves      int      `json:"leaves"`
	// Resolution is "float32" or "float64": comparisons are exact for every finite input of that type.
	Resolution string `json:"resolution"`
}

// Rounding describes the rounding that a quantised model has and its program lacks.
type Rounding struct {
	Nodes []string `json:"nodes"`
	// Error is the effect on the worst float output, measured as the tolerance is, and no part of it.
	Error float64 `json:"error"`
	// ChangedIntegers is the share of the worst integer output's elements that change.
	ChangedIntegers float64 `json:"changed_integers"`
	// Outputs gives the effect on each output in its own units.
	Outputs []OutputError `json:"outputs"`
}

func nodeNames(origin ir.Origin) []string {
	var names []string
	for _, node := range origin {
		names = append(names, node.String())
	}
	return names
}

// rewritten is a tensor program after some of the passes that rewrite it.
type rewritten struct {
	*screened
	program *tensor.Program
	// samples are as the program takes them.
	samples  samples
	clips    *unround.Result
	rounding *Rounding
	forest   *trees.Result
	promises domain.Promises
	// widening is the driver's choice for the margins of steps.
	widening      float64
	unvariedMasks []string
}

func (w rewritten) result() Result {
	r := w.screened.result()
	r.Tensor, r.unrounded, r.Report.Rounding = w.program, w.clips, w.rounding
	r.unvariedMasks = w.unvariedMasks
	if w.forest != nil {
		r.Report.Trees = describeTrees(w.forest)
	}
	return r
}

func dropRounding(ctx context.Context, in *screened) (rewritten, error) {
	clips, err := unround.Run(ctx, in.source)
	if err != nil {
		return rewritten{}, err
	}
	out := rewritten{screened: in, program: clips.Program, samples: in.samples, clips: clips}
	if out.program == in.source {
		return out, nil
	}
	out.samples = in.samples.clippedBy(clips)
	typical, _ := in.samples.draw(in.source)
	spaced := calibrate.Thin(typical, maxRoundingSamples)
	judge, want, err := calibrate.NewJudge(ctx, in.source, spaced)
	if err != nil {
		return out, err
	}
	got, err := calibrate.Outputs(ctx, out.program, out.samples.clip(spaced))
	if err != nil {
		return out, err
	}
	described := judge.Describe(got, judge.Outputs(want), nil)
	out.rounding = &Rounding{Nodes: nodeNames(clips.Nodes), Outputs: outputErrors(described)}
	for _, output := range described {
		out.rounding.Error = max(out.rounding.Error, output.Relative)
		out.rounding.ChangedIntegers = max(out.rounding.ChangedIntegers, output.Changed)
	}
	return out, nil
}

func spellTrees(ctx context.Context, w rewritten) (_ rewritten, err error) {
	if w.forest, err = trees.Run(ctx, w.program, w.options.Batch, w.clientsCodes()); err == nil {
		w.program, w.samples.forest = w.forest.Program, w.forest
	}
	return w, err
}

func describeTrees(forest *trees.Result) (described []Trees) {
	for _, v := range forest.Ensembles {
		op := v.Op.(*tensor.Leaves)
		described = append(described, Trees{
			Nodes: nodeNames(v.Origin), Comparisons: len(op.Element), Leaves: len(op.Paths),
			Resolution: map[int]string{32: "float32", 64: "float64"}[op.Width],
		})
	}
	return described
}

// mayTie reports whether exact trees decide a label, so that equal scores are worth keeping equal.
func (w rewritten) mayTie() bool {
	approximates := slices.ContainsFunc(w.program.Values, func(v *tensor.Value) bool { _, ok := v.Op.(*tensor.Func); return ok })
	labels := slices.ContainsFunc(w.program.Outputs, func(o tensor.Output) bool { return o.Integer })
	return len(w.forest.Ensembles) > 0 && labels && !approximates
}
