package passes

import (
	"context"
	"slices"

	"github.com/hecc/hecc/ir"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/calibrate"
	"github.com/hecc/hecc/passes/internal/trees"
	"github.com/hecc/hecc/passes/internal/unround"
)

const (
	// Forests often tie, and a tie survives if both scores round to one point of the grid. So their
	// noise gets this many times less room, and their grid is this many times coarser beside it.
	tieQuiet, tieGrid = 64, 16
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

func (u *unit) unround(ctx context.Context) error {
	source := u.Tensor
	u.unrounded = unround.Run(source)
	if u.Tensor = u.unrounded.Program; u.Tensor == source {
		return nil
	}
	samples := u.options.Samples
	if samples == nil {
		samples, _ = calibrate.Synthetic(source, u.options.Lo, u.options.Hi)
	}
	spaced := calibrate.Thin(samples, maxRoundingSamples)
	judge, want, err := calibrate.NewJudge(ctx, source, spaced)
	if err != nil {
		return err
	}
	got, err := calibrate.Outputs(ctx, u.Tensor, u.clipped(spaced))
	if err != nil {
		return err
	}
	described := judge.Describe(got, judge.Outputs(want), nil)
	rounding := &Rounding{Nodes: nodeNames(u.unrounded.Nodes), Outputs: outputErrors(described)}
	for _, output := range described {
		rounding.Error, rounding.ChangedIntegers = max(rounding.Error, output.Relative), max(rounding.ChangedIntegers, output.Changed)
	}
	u.Report.Rounding, u.options.Samples = rounding, u.clipped(u.options.Samples)
	return nil
}

// clipped returns the samples as the client saturates them.
func (r *Result) clipped(samples []calibrate.Sample) []calibrate.Sample {
	if r.unrounded == nil {
		return samples
	}
	samples = slices.Clone(samples)
	for s := range samples {
		samples[s] = r.unrounded.Clip(samples[s])
	}
	return samples
}

func (u *unit) trees(context.Context) (err error) {
	if u.forest, err = trees.Run(u.Tensor); err != nil {
		return err
	}
	u.Tensor = u.forest.Program
	for _, v := range u.forest.Ensembles {
		op := v.Op.(*tensor.Leaves)
		u.Report.Trees = append(u.Report.Trees, Trees{
			Nodes: nodeNames(v.Origin), Comparisons: len(op.Element), Leaves: len(op.Paths),
			Resolution: map[int]string{32: "float32", 64: "float64"}[op.Width],
		})
	}
	approximates := slices.ContainsFunc(u.Tensor.Values, func(v *tensor.Value) bool { _, ok := v.Op.(*tensor.Func); return ok })
	labels := slices.ContainsFunc(u.Tensor.Outputs, func(o tensor.Output) bool { return o.Integer })
	if len(u.forest.Ensembles) > 0 && labels && !approximates {
		u.quiet, u.coarse = tieQuiet, tieGrid
	}
	return nil
}
