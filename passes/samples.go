package passes

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/calibrate"
	"github.com/hecc/hecc/passes/internal/screen"
)

const (
	// Made-up samples may vary far more than real inputs do, which would loosen the tolerance. So the program
	// is made this many times more precise: blindCare if the real ones cannot tell by how much, else fewCare.
	blindCare, fewCare = 16, 2
	leastToTell        = 4
	// mostNamed bounds the outliers that a warning lists.
	mostNamed = 5
)

// screen leaves in the options only the samples that can be relied on.
func (u *unit) screen(ctx context.Context) error {
	given := u.options.Samples
	if u.Report.CalibrationSamples = len(given); given == nil {
		if u.options.IsAssumed && !onlyTreesRead(u.source) {
			u.notice(fmt.Sprintf("warning: there are no calibration samples, so every input is assumed to lie in %g:%g\n"+
				"  hint: pass --calibration FILE with sample inputs, or --input-range LO:HI", u.options.Lo, u.options.Hi))
		}
		return nil
	}
	found, err := screen.Run(ctx, u.source, given)
	if err != nil {
		return err
	}
	u.options.Samples, u.Report.DistinctSamples = found.Ordinary, len(found.Ordinary)
	if len(found.Outliers) > 0 {
		u.nameOutliers(found.Outliers)
	}
	if len(found.Ordinary) >= screen.Few || u.options.Mode == Assisted || onlyTreesRead(u.source) {
		return nil
	}
	varied, err := calibrate.Defined(ctx, u.source, screen.Vary(u.source, found.Ordinary))
	u.few, u.options.Samples = found.Ordinary, slices.Concat(varied, found.Ordinary)
	if u.quiet = fewCare; len(found.Ordinary) < leastToTell {
		u.quiet = blindCare
	}
	u.aim = 1 / u.quiet
	return err
}

func (u *unit) nameOutliers(outliers []screen.Outlier) {
	var text strings.Builder
	fmt.Fprintf(&text, "warning: set aside %d of %d calibration samples as wild outliers, so inputs like them may be flagged", len(outliers), u.Report.CalibrationSamples)
	for i, o := range outliers {
		if u.Report.Outliers = append(u.Report.Outliers, o.Sample+1); i < mostNamed {
			fmt.Fprintf(&text, "\n  sample %d: %s is %.6g, and %.4g to %.4g in ordinary samples", o.Sample+1, u.elementName(o.Input, o.Element), o.Value, o.Lo, o.Hi)
		}
	}
	if more := len(outliers) - mostNamed; more > 0 {
		fmt.Fprintf(&text, "\n  and %d more, which --json lists", more)
	}
	u.notice(text.String() + "\n  hint: mend or remove them; if such inputs are ordinary, add more, with sizes in between")
}

func (u *unit) elementName(input, element int) string {
	if input < len(u.options.Columns) && u.options.Columns[input] != nil {
		return fmt.Sprintf("column %q", u.options.Columns[input][element])
	}
	v := u.source.Inputs()[input]
	if name := v.Op.(*tensor.Input).Name; v.Shape.Size() > 1 {
		return fmt.Sprintf("%q[%d]", name, element)
	}
	return fmt.Sprintf("%q", v.Op.(*tensor.Input).Name)
}

// samples returns the calibration inputs, or stand-ins for them.
func (u *unit) samples() (typical, extreme []calibrate.Sample) {
	if u.options.Samples != nil {
		return u.options.Samples, nil
	}
	typical, extreme = calibrate.Synthetic(u.Tensor, u.options.Lo, u.options.Hi)
	if u.forest != nil {
		typical = u.forest.Scatter(typical)
	}
	return u.clipped(typical), u.clipped(extreme)
}

// onlyTreesRead reports whether nothing but trees, which take any number, reads the inputs.
func onlyTreesRead(p *tensor.Program) bool {
	for _, v := range p.Values {
		_, isTrees := v.Op.(*tensor.Leaves)
		for _, arg := range v.Args {
			if _, isInput := arg.Op.(*tensor.Input); isInput && !isTrees {
				return false
			}
		}
	}
	return true
}
