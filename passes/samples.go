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
	// A long tail is cut at most so many times, and by no more than one sample in tailShare.
	mostCuts, tailShare = 5, 20
)

// screened is what the screening made of the calibration file.
type screened struct {
	found *screen.Result
	aside setAside
	// few holds the real samples, if they are too few and the options hold made-up ones too.
	few []calibrate.Sample
	// apart holds the outliers that are many enough to be a kind of their own, and are answered if they can be.
	apart []calibrate.Sample
}

// setAside says which samples were given up, because no program could answer them and the others too.
type setAside struct {
	kinds bool
	tail  []screen.Outlier
	cuts  int
}

// screen leaves in the options only the samples that can be relied on.
func (u *unit) screen(ctx context.Context) (err error) {
	given := u.options.Samples
	if u.Report.CalibrationSamples = len(given); given == nil {
		return nil
	}
	if u.found, err = screen.Run(ctx, u.source, given, u.aside.tail); err != nil {
		return err
	}
	for _, o := range u.found.Outliers {
		if u.keeps(o) {
			u.apart = append(u.apart, given[o.Sample])
		} else {
			u.Report.Outliers = append(u.Report.Outliers, o.Sample+1)
		}
	}
	u.options.Samples, u.Report.DistinctSamples = pick(given, u.found.Ordinary), len(u.found.Distinct)
	if len(u.found.Distinct) >= screen.Few || u.options.Mode == Assisted || onlyTreesRead(u.source) {
		return nil
	}
	u.few = pick(given, u.found.Distinct)
	varied, err := calibrate.Defined(ctx, u.source, screen.Vary(u.source, u.few))
	u.options.Samples = slices.Concat(varied, calibrate.Thin(u.options.Samples, max(len(varied), screen.Few)))
	if u.quiet = fewCare; len(u.few) < leastToTell {
		u.quiet = blindCare
	}
	u.aim = 1 / u.quiet
	return err
}

func (u *unit) keeps(o screen.Outlier) bool { return o.HasLikes && !u.aside.kinds }

func pick(samples []calibrate.Sample, places []int) []calibrate.Sample {
	picked := make([]calibrate.Sample, len(places))
	for i, s := range places {
		picked[i] = samples[s]
	}
	return picked
}

// setMoreAside reports whether there are samples left whose absence may let the passes succeed. It cuts off
// those that lie furthest out, and at last all the outliers that were kept.
func (u *unit) setMoreAside(ctx context.Context, aside *setAside) bool {
	if aside.cuts++; u.data != nil && !u.Report.isGuessed() && aside.cuts <= mostCuts {
		places := slices.Clone(u.found.Ordinary)
		for _, o := range u.found.Outliers {
			if u.keeps(o) {
				places = append(places, o.Sample)
			}
		}
		most := max(u.Report.CalibrationSamples/tailShare-len(aside.tail), len(u.apart))
		furthest, err := screen.Furthest(ctx, u.calibrated, u.allSamples(), most)
		for _, o := range furthest {
			o.Sample = places[o.Sample]
			aside.tail = append(aside.tail, o)
		}
		if err == nil && len(furthest) > 0 {
			return true
		}
	}
	aside.kinds = true
	return len(u.apart) > 0
}

func (u *unit) nameOutliers() {
	if u.found == nil {
		return
	}
	total := u.Report.CalibrationSamples
	if dropped := slices.DeleteFunc(slices.Clone(u.found.Outliers), u.keeps); len(dropped) > 0 {
		u.notice(fmt.Sprintf("warning: set aside %d of %d calibration samples as wild outliers, so inputs like them may be flagged%s"+
			"\n  hint: mend or remove them; if such inputs are ordinary, scale them as the model was trained to, or pass --mode assisted", len(dropped), total, u.listOutliers(dropped)))
	}
	if kept := slices.DeleteFunc(slices.Clone(u.found.Outliers), func(o screen.Outlier) bool { return !u.keeps(o) }); len(kept) > 0 {
		u.notice(fmt.Sprintf("warning: %d of %d calibration samples are outliers; they do not loosen the tolerance, but answering inputs like them may slow the program%s"+
			"\n  hint: if they are faulty, mend or remove them", len(kept), total, u.listOutliers(kept)))
	}
}

func (u *unit) listOutliers(outliers []screen.Outlier) string {
	var text strings.Builder
	for _, o := range outliers[:min(len(outliers), mostNamed)] {
		if o.IsTail {
			fmt.Fprintf(&text, "\n  sample %d: it drives node %v %.0f times as far as a typical one", o.Sample+1, o.Node, o.Ratio)
		} else {
			fmt.Fprintf(&text, "\n  sample %d: %s is %.6g, and %.4g to %.4g in ordinary samples", o.Sample+1, u.elementName(o.Input, o.Element), o.Value, o.Lo, o.Hi)
		}
	}
	if more := len(outliers) - mostNamed; more > 0 {
		fmt.Fprintf(&text, "\n  and %d more", more)
	}
	return text.String()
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

// allSamples returns all that the program must have room for.
func (u *unit) allSamples() []calibrate.Sample {
	typical, extreme := u.samples()
	return slices.Concat(typical, extreme, u.clipped(u.apart))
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
