package passes

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/calibrate"
	"github.com/hecc/hecc/passes/internal/screen"
	"github.com/hecc/hecc/passes/internal/tail"
	"github.com/hecc/hecc/runtime/hint"
)

// OutputError is the error of one output. An output whose elements differ widely in size has one for each size.
type OutputError struct {
	Name string `json:"name"`
	// Elements lists those of one size, in row-major order. It is nil for a whole output.
	Elements []int `json:"elements,omitempty"`
	// These are in the output's own units: how much it varies between ordinary samples, its RMS error, and the
	// largest error of any element.
	Spread  float64 `json:"spread"`
	Typical float64 `json:"typical"`
	Worst   float64 `json:"worst"`
	// Relative is the error of the whole output as the tolerance measures it.
	Relative float64 `json:"relative"`
	// Changed is the share of an integer output's elements that are wrong. It is nil for floats.
	Changed *float64 `json:"changed,omitempty"`
	// Scores is the worst error of the scores from which the client makes the output. It is given only if the
	// samples were made up, and so say little of how often scores are close.
	Scores float64 `json:"scores,omitempty"`
}

// String gives the figures in words.
func (o OutputError) String() string {
	const mostListed = 4
	name := fmt.Sprintf("%q", o.Name)
	if len(o.Elements) > mostListed {
		name += strings.TrimSuffix(fmt.Sprint(o.Elements[:mostListed]), "]") + fmt.Sprintf(" and %d more]", len(o.Elements)-mostListed)
	} else if o.Elements != nil {
		name += fmt.Sprint(o.Elements)
	}
	if o.Changed != nil && o.Scores > 0 {
		return fmt.Sprintf("%s may be wrong wherever its scores are within %s of each other", name, figure(2*o.Scores))
	}
	if o.Changed != nil {
		return fmt.Sprintf("%s differs in %.2g%% of its values", name, 100**o.Changed)
	}
	return fmt.Sprintf("%s is off by %s typically and %s at worst, where it varies by %s", name, figure(o.Typical), figure(o.Worst), figure(o.Spread))
}

func outputErrors(described []calibrate.OutputError) (outputs []OutputError) {
	for _, o := range described {
		output := OutputError{Name: o.Name, Changed: &o.Changed, Scores: o.Scores}
		if !o.IsWhole {
			output = OutputError{Name: o.Name, Elements: o.Elements, Spread: o.Spread, Typical: o.Typical, Worst: o.Worst, Relative: o.Relative, Scores: o.Scores}
		}
		outputs = append(outputs, output)
	}
	return outputs
}

// figure rounds a number to two digits, and writes it without an exponent unless that is long.
func figure(x float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', 2, 64), 64) // it parses what it wrote
	return fmt.Sprint(rounded)
}

// isGuessed reports whether the spreads come from made-up samples, or from too few.
func (r *Report) isGuessed() bool { return r.DistinctSamples < screen.Few }

// Measure compares some answers with the right ones, each as [sample][output][element]. The spreads are those
// of the calibration samples, unless those were fewer than these and too few.
//
// Deprecated: Only hecc itself needs this.
func (r *Result) Measure(got, want [][][]float64) ([]OutputError, error) {
	if r.judge == nil || len(got) == 0 || len(got) != len(want) {
		return nil, fmt.Errorf("measuring takes a finished program and as many answers as right ones, not %d and %d", len(got), len(want))
	}
	for _, answer := range slices.Concat(got, want) {
		if !slices.EqualFunc(answer, r.Tensor.Outputs, func(elements []float64, o tensor.Output) bool { return len(elements) == o.Value.Shape.Size() }) {
			return nil, errors.New("an answer does not have the model's outputs and their sizes")
		}
	}
	judge := r.judge
	if r.Report.isGuessed() && len(want) > max(r.Report.DistinctSamples, 1) {
		judge = judge.For(want)
	}
	return outputErrors(judge.Describe(got, want, nil)), nil
}

// prediction is the error that a rehearsal showed to a judge.
type prediction struct {
	judge    *calibrate.Judge
	relative float64
	outputs  []OutputError
}

func (p prediction) addTo(r Result) Result {
	r.judge, r.Report.PredictedError, r.Report.PredictedOutputs = p.judge, p.relative, p.outputs
	return r
}

// predict describes a rehearsal. With every polynomial at its worst, the relative error would be atWorst.
func (s *screened) predict(judge *calibrate.Judge, rehearsed calibrate.Rehearsed, atWorst float64) []OutputError {
	if s.isGuessed() && !onlyTreesRead(s.source) {
		return outputErrors(judge.Doubt(rehearsed, atWorst))
	}
	return outputErrors(judge.Describe(judge.Outputs(rehearsed.Got), judge.Outputs(rehearsed.Want), rehearsed.Weights))
}

// missed is the refusal of a rehearsal whose error is over the tolerance.
type missed struct{ error }

func (m missed) Unwrap() error { return m.error }

func (j *job) missedTolerance(measured float64, flag error) error {
	for _, output := range j.source.Outputs {
		if _, steps := tail.Split(output.Value); flag != nil && output.Integer && len(steps) == 0 {
			return output.Value.Origin.Blame(hint.Add(fmt.Errorf("output %q does not come out whole on the calibration inputs", output.Name),
				"if the model ends by rounding or quantising, end it before that and round the decrypted values"))
		}
	}
	if math.IsInf(measured, 1) {
		return hint.Add(errors.New("in a simulation, the noise of encryption takes a value out of the range that the calibration inputs gave it"),
			"calibrate with inputs that differ more from each other, or pass --mode assisted")
	}
	return hint.Add(fmt.Errorf("a tolerance of %g cannot be met: a simulation on the calibration inputs gives an error of %.2g", j.options.Tolerance, measured),
		"raise --tolerance")
}

// warnOfDoubts says what a finished program's predicted error does not cover.
func (j *job) warnOfDoubts(r *Report) {
	if r.Program == "" {
		return
	}
	if q := r.Rounding; q != nil {
		j.warn(fmt.Errorf("the model's rounding is dropped, which adds an error of %.2g apart from the tolerance:%s", q.Error, listed(q.Outputs)))
	}
	flat := slices.DeleteFunc(slices.Clone(r.PredictedOutputs), func(o OutputError) bool { return o.Spread == 0 || o.Typical <= 3*r.Tolerance*o.Spread })
	switch {
	case onlyTreesRead(j.source):
	case !r.isGuessed():
		if len(flat) > 0 {
			j.warn(errors.New("some elements hardly vary, and are only as precise as those beside them:" + listed(flat)))
		}
	case r.CalibrationSamples == 0:
		j.warn(hint.Add(fmt.Errorf("without samples, the tolerance is measured on inputs drawn from all of %g:%g, whose outputs may vary far more than yours do:%s",
			j.options.Lo, j.options.Hi, listed(r.PredictedOutputs)),
			"if that is too much, pass --calibration FILE with a few hundred sample inputs"))
	default:
		remedy := "so the ranges are guessed from them, the program is made more precise and slower, and many inputs may be flagged"
		if r.Mode == Assisted {
			remedy = "so the predicted error is rough"
		}
		j.warn(hint.Add(fmt.Errorf("too few of the calibration samples are distinct (%d), %s:%s", r.DistinctSamples, remedy, listed(r.PredictedOutputs)),
			"a few hundred distinct samples serve well"))
	}
}

func listed(outputs []OutputError) string {
	var text strings.Builder
	for _, output := range outputs {
		fmt.Fprintf(&text, "\n  %v", output)
	}
	return text.String()
}
