package passes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/calibrate"
	"github.com/hecc/hecc/passes/internal/encode"
	"github.com/hecc/hecc/passes/internal/screen"
	"github.com/hecc/hecc/runtime/hint"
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

// setAside says which samples were given up, because no program could answer them and the others too.
type setAside struct {
	padding, kinds bool
	tail           []screen.Outlier
	cuts           int
}

// given is a program as it was read, and the samples to do without.
type given struct {
	*job
	aside setAside
}

// screened is a program with the samples that can be relied on.
type screened struct {
	given
	// found is nil if there are no samples.
	found   *screen.Result
	samples samples
	// care is how many times more precise the program is made, to make up for too few samples.
	care float64
}

func (s *screened) result() Result {
	r := Result{Tensor: s.source, Report: Report{CalibrationSamples: len(s.options.Samples)}}
	if s.found != nil {
		r.Report.DistinctSamples = len(s.found.Distinct)
		for _, o := range s.outliers(false) {
			r.Report.Outliers = append(r.Report.Outliers, o.Sample+1)
		}
	}
	return r
}

func screenSamples(ctx context.Context, in given) (_ *screened, err error) {
	all := in.options.Samples
	s := &screened{given: in, samples: samples{lo: in.options.Lo, hi: in.options.Hi, categories: encode.ColumnsOf(in.source)}, care: 1}
	if all == nil {
		return s, nil
	}
	if s.found, err = screen.Run(ctx, in.source, all, in.aside.tail, s.samples.categories); err != nil {
		return nil, err
	}
	for _, o := range s.outliers(true) {
		s.samples.apart = append(s.samples.apart, all[o.Sample])
	}
	if s.samples.ordinary = pick(all, s.found.Ordinary); !in.aside.padding && in.options.Mode != Assisted {
		s.samples.padded = in.sendable(screen.Padded(in.source, s.samples.ordinary))
	}
	if !s.isGuessed() || in.options.Mode == Assisted || onlyTreesRead(in.source) {
		return s, nil
	}
	s.samples.few = pick(all, s.found.Distinct)
	varied, err := screen.Vary(ctx, in.source, s.samples.few, s.samples.categories)
	s.samples.ordinary = slices.Concat(in.sendable(varied), calibrate.Thin(s.samples.ordinary, max(len(varied), screen.Few)))
	if s.care = fewCare; len(s.samples.few) < leastToTell {
		s.care = blindCare
	}
	return s, err
}

// isGuessed reports whether the spreads come from made-up samples, or from too few.
func (s *screened) isGuessed() bool { return s.found == nil || len(s.found.Distinct) < screen.Few }

// outliers returns either those that are answered if they can be, or those that are set aside.
func (s *screened) outliers(kept bool) []screen.Outlier {
	if s.found == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(s.found.Outliers), func(o screen.Outlier) bool { return kept != (o.HasLikes && !s.aside.kinds) })
}

func pick(samples []calibrate.Sample, places []int) []calibrate.Sample {
	picked := make([]calibrate.Sample, len(places))
	for i, s := range places {
		picked[i] = samples[s]
	}
	return picked
}

// cutTail returns the samples to do without if those that lie furthest out go too. It reports whether any did.
func (c *calibrated) cutTail(ctx context.Context, aside setAside) (setAside, bool) {
	if c.isGuessed() || aside.cuts > mostCuts {
		return aside, false
	}
	places := slices.Clone(c.found.Ordinary)
	for _, o := range c.outliers(true) {
		places = append(places, o.Sample)
	}
	most := max(len(c.options.Samples)/tailShare-len(aside.tail), len(c.samples.apart))
	furthest, err := screen.Furthest(ctx, c.program, c.samples.all(c.program), most)
	for _, o := range furthest {
		o.Sample = places[o.Sample]
		aside.tail = append(aside.tail, o)
	}
	return aside, err == nil && len(furthest) > 0
}

// warnings names the outliers.
func (s *screened) warnings() (warnings []error) {
	total := len(s.options.Samples)
	if s.aside.padding && screen.Padded(s.source, s.samples.ordinary) != nil {
		warnings = append(warnings, hint.Add(errors.New("short texts that are filled up with one token may be flagged, since no program could answer those too"),
			"fill them up with the tokens of an ordinary text, or give the model an attention mask"))
	}
	if dropped := s.outliers(false); len(dropped) > 0 {
		warnings = append(warnings, hint.Add(fmt.Errorf("set aside %d of %d calibration samples as wild outliers, so inputs like them may be flagged%s",
			len(dropped), total, s.listOutliers(dropped)),
			"mend or remove them; if such inputs are ordinary, scale them as the model was trained to, or pass --mode assisted"))
	}
	if kept := s.outliers(true); len(kept) > 0 {
		warnings = append(warnings, hint.Add(fmt.Errorf("%d of %d calibration samples are outliers; they do not loosen the tolerance, but answering inputs like them may slow the program%s",
			len(kept), total, s.listOutliers(kept)),
			"if they are faulty, mend or remove them"))
	}
	return warnings
}

func (j *job) listOutliers(outliers []screen.Outlier) string {
	var text strings.Builder
	for _, o := range outliers[:min(len(outliers), mostNamed)] {
		if o.IsTail {
			fmt.Fprintf(&text, "\n  sample %d: it drives node %v %.0f times as far as a typical one", o.Sample+1, o.Node, o.Ratio)
		} else {
			fmt.Fprintf(&text, "\n  sample %d: %s is %.6g, and %.4g to %.4g in ordinary samples", o.Sample+1, j.elementName(o.Input, o.Element), o.Value, o.Lo, o.Hi)
		}
	}
	if more := len(outliers) - mostNamed; more > 0 {
		fmt.Fprintf(&text, "\n  and %d more", more)
	}
	return text.String()
}

func (j *job) elementName(input, element int) string {
	if input < len(j.options.Columns) && j.options.Columns[input] != nil {
		return fmt.Sprintf("column %q", j.options.Columns[input][element])
	}
	v := j.source.Inputs()[input]
	if name := v.Op.(*tensor.Input).Name; v.Shape.Size() > 1 {
		return fmt.Sprintf("%q[%d]", name, element)
	}
	return fmt.Sprintf("%q", v.Op.(*tensor.Input).Name)
}
