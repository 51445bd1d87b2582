package passes

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/runtime"
)

const farOff = 10 * tolerance

func (b *builder) numbers(data ...float64) *tensor.Value {
	return b.shaped(&tensor.Const{Data: data}, tensor.Shape{len(data)})
}

// rowModel is a model of a row of measurements in mixed units and one category, with the source of its rows.
type rowModel struct {
	*builder
	means, units, codes []float64
}

func newRowModel(seed uint64) *rowModel {
	m := &rowModel{builder: newBuilder(seed)}
	for range 3 + m.IntN(6) {
		unit := math.Pow(10, float64(m.IntN(6)-2))
		m.means, m.units = append(m.means, unit*float64(m.IntN(8))), append(m.units, unit)
	}
	for code := float64(m.IntN(2000)); len(m.codes) < 3+m.IntN(3); code += float64(1 + m.IntN(3)) {
		m.codes = append(m.codes, code)
	}
	x, code := m.input(1, len(m.means)), m.input(1, 1)
	code.Op.(*tensor.Input).Integer = m.IntN(2) == 0
	hot := m.binary("equal", m.unary("trunc", code), m.numbers(m.codes...))
	width := 4 + m.IntN(12)
	y := m.binary("add", m.dense(m.binary("div", m.binary("sub", x, m.numbers(m.means...)), m.numbers(m.units...)), width), m.times(m.dense(hot, width), 3))
	for range m.IntN(3) {
		if activation := []string{"relu", "tanh", "softplus", "square"}[m.IntN(4)]; activation == "square" {
			y = m.dense(m.times(m.binary("mul", y, y), 0.25), width)
		} else {
			y = m.dense(m.unary(activation, y), width)
		}
	}
	var units, offsets []float64
	for range 1 + m.IntN(3) {
		unit := math.Pow(10, float64(m.IntN(9)-3))
		units, offsets = append(units, unit), append(offsets, unit*float64(m.IntN(2)*m.IntN(500)))
	}
	m.output(m.binary("add", m.binary("mul", m.dense(y, len(units)), m.numbers(units...)), m.numbers(offsets...)))
	return m
}

func (m *rowModel) rows(count int) (rows [][][]float64) {
	for range count {
		x := make([]float64, len(m.means))
		for e := range x {
			x[e] = m.means[e] + m.units[e]*m.NormFloat64()
		}
		rows = append(rows, [][]float64{x, {m.codes[m.IntN(len(m.codes))]}})
	}
	return rows
}

// spoilers damage a calibration file. After those that say so, ordinary inputs must still be answered.
var spoilers = []struct {
	name    string
	answers bool
	spoil   func(m *rowModel, rows [][][]float64) [][][]float64
}{
	{"nothing", true, func(_ *rowModel, rows [][][]float64) [][][]float64 { return rows }},
	{"stray cells", true, func(m *rowModel, rows [][][]float64) [][][]float64 {
		for range 1 + m.IntN(4) {
			rows[m.IntN(len(rows))][0][m.IntN(len(m.means))] = []float64{9999, -999, 1e30}[m.IntN(3)]
		}
		return rows
	}},
	{"unscaled rows", true, func(m *rowModel, rows [][][]float64) [][][]float64 {
		for _, factor := range []float64{3, 255}[m.IntN(2):] {
			row := rows[m.IntN(len(rows))][0]
			for e := range row {
				row[e] = m.means[e] + factor*(row[e]-m.means[e])
			}
		}
		return rows
	}},
	{"a mark for missing values", true, func(m *rowModel, rows [][][]float64) [][][]float64 {
		e, share := m.IntN(len(m.means)), 0.05+0.35*m.Float64()
		for _, row := range rows {
			if m.Float64() < share {
				row[0][e] = -999 * m.units[e]
			}
		}
		return rows
	}},
	{"many unscaled rows", true, func(m *rowModel, rows [][][]float64) [][][]float64 {
		for _, row := range rows[:60] {
			for e, x := range row[0] {
				row[0][e] = m.means[e] + 255*(x-m.means[e])
			}
		}
		return rows
	}},
	{"a ladder", true, func(m *rowModel, rows [][][]float64) [][][]float64 {
		for s, row := range rows[:7] {
			row[0][0] = m.means[0] + m.units[0]*4*math.Pow(3, float64(s))
		}
		return rows
	}},
	{"few rows and an outlier", false, func(m *rowModel, rows [][][]float64) [][][]float64 {
		rows[1][0][0] = 9999 * m.units[0]
		return rows[:4+m.IntN(10)]
	}},
	{"missing categories", true, func(m *rowModel, rows [][][]float64) [][][]float64 {
		kept := m.codes[m.IntN(len(m.codes))]
		for _, row := range rows {
			row[1][0] = kept
		}
		return rows
	}},
	{"few rows", false, func(m *rowModel, rows [][][]float64) [][][]float64 { return rows[:[]int{1, 2, 5, 20}[m.IntN(4)]] }},
	{"repeated rows", false, func(m *rowModel, rows [][][]float64) [][][]float64 { return slices.Repeat(rows[:1+m.IntN(6)], 50) }},
}

// survey counts the inputs that are flagged, and returns the worst error of the others. Each element is held to
// its own deviation on the ordinary ones.
func survey(t *testing.T, p *tensor.Program, evaluate evaluator, ordinary, inputs [][][]float64) (flagged int, worst float64) {
	t.Helper()
	columns := make([][]float64, p.Outputs[0].Value.Shape.Size())
	for _, sample := range ordinary {
		for e, y := range must(p.Run(sample))[0] {
			columns[e] = append(columns[e], y)
		}
	}
	for _, sample := range inputs {
		got, err := evaluate(sample)
		if errors.Is(err, runtime.ErrOutOfRange) {
			flagged++
			continue
		} else if err != nil {
			t.Fatal(err)
		}
		for e, y := range must(p.Run(sample))[0] {
			worst = max(worst, math.Abs(got[0][e]-y)/stat.StdDev(columns[e], nil))
		}
	}
	return flagged, worst
}

func TestSpoiledCalibrationGivesNoFarOffAnswer(t *testing.T) {
	t.Parallel()
	models := 5 * len(spoilers)
	if testing.Short() {
		models = len(spoilers)
	}
	for seed := range models {
		spoiler := spoilers[seed%len(spoilers)]
		t.Run(fmt.Sprint(spoiler.name, " ", seed), func(t *testing.T) {
			t.Parallel()
			m := newRowModel(uint64(seed))
			options := Options{Samples: spoiler.spoil(m, m.rows(200)), Tolerance: tolerance, Memory: 12 << 30}
			evaluate, ordinary := simulated(compile(t, m.program, options).HE), m.rows(200)
			flagged, worst := survey(t, m.program, evaluate, ordinary, ordinary)
			if !(worst <= farOff) || spoiler.answers && flagged > len(ordinary)/50 {
				t.Errorf("%d ordinary inputs are flagged, and the worst answer is off by %.3g\n%s", flagged, worst, textOf(m.program))
			}
			if _, worst := survey(t, m.program, evaluate, ordinary, options.Samples); !(worst <= farOff) {
				t.Errorf("the worst answer to a calibration sample is off by %.3g\n%s", worst, textOf(m.program))
			}
		})
	}
}

func noticesOf(options *Options) *strings.Builder {
	var said strings.Builder
	options.Notice = func(message string) { fmt.Fprintln(&said, message) }
	return &said
}

func TestOutliersAreNamedAndInputsLikeThemFlagged(t *testing.T) {
	t.Parallel()
	b := newBuilder(1)
	p := mlp(b, "relu", 1, 6)
	options := optionsFor(b)
	clean := compile(t, p, options).Report
	options.Samples = slices.Insert(options.Samples, 6, b.samples(1)...)
	options.Samples[6][0][2], options.Columns = 9999, [][]string{{"a", "b", "bmi", "d", "e", "f"}}
	said := noticesOf(&options)
	result := compile(t, p, options)
	if r := result.Report; !slices.Equal(r.Outliers, []int{7}) || r.PredictedError != clean.PredictedError || r.DistinctSamples != 120 {
		t.Errorf("outliers %v of %d, and error %g where a clean file gives %g", r.Outliers, r.DistinctSamples, r.PredictedError, clean.PredictedError)
	}
	if !strings.Contains(said.String(), `sample 7: column "bmi" is 9999`) {
		t.Errorf("it said %q", said)
	}
	if _, err := simulated(result.HE)(options.Samples[6]); !errors.Is(err, runtime.ErrOutOfRange) {
		t.Errorf("the outlier gives %v", err)
	}
}

func TestLongTailsSparseColumnsAndFlagsAreNoOutliers(t *testing.T) {
	t.Parallel()
	b := newBuilder(2)
	p := b.output(b.dense(b.binary("mul", b.input(1, 3), b.numbers(1, 1e-3, 30)), 2))
	options := optionsFor(b)
	for s, sample := range options.Samples {
		sample[0] = []float64{math.Exp(b.NormFloat64()), 0, 0}
		if s%15 == 0 {
			sample[0][1] = 5000 * math.Exp(b.NormFloat64()/2)
		}
	}
	options.Samples[3][0][2] = 1
	if outliers := compile(t, p, options).Report.Outliers; outliers != nil {
		t.Errorf("samples %v were set aside", outliers)
	}
}

func TestFewSamplesAreWarnedOfWithTheErrorInUnits(t *testing.T) {
	t.Parallel()
	b := newBuilder(3)
	p := mlp(b, "tanh", 1, 6)
	options := optionsFor(b)
	options.Samples = slices.Repeat(options.Samples[:3], 100)
	said := noticesOf(&options)
	if r := compile(t, p, options).Report; r.DistinctSamples != 3 || r.CalibrationSamples != 300 || r.PredictedError > tolerance/8 {
		t.Errorf("%d of %d samples are distinct, and the error is %g", r.DistinctSamples, r.CalibrationSamples, r.PredictedError)
	}
	if !strings.Contains(said.String(), "samples are distinct (3)") || !strings.Contains(said.String(), `"y0" is off by`) {
		t.Errorf("it said %q", said)
	}
}

// Real inputs fill a tiny part of the range, just where every ReLU bends.
func TestTheErrorThatIsStatedWithoutSamplesHoldsForRealInputs(t *testing.T) {
	t.Parallel()
	b := newBuilder(4)
	p := mlp(b, "relu", 2, 12)
	result := compile(t, p, Options{Lo: -300, Hi: 300, Tolerance: tolerance, Memory: 12 << 30})
	evaluate, worst := simulated(result.HE), 0.0
	for _, sample := range b.samples(50) {
		for e, y := range must(p.Run(sample))[0] {
			worst = max(worst, math.Abs(must(evaluate(sample))[0][e]-y))
		}
	}
	if stated := result.Report.PredictedOutputs[0].Worst; stated < worst || stated > 30*worst {
		t.Errorf("the error is stated as %g at worst, and is %g", stated, worst)
	}
}

func TestElementsInOtherUnitsAreReportedAndMeasuredApart(t *testing.T) {
	t.Parallel()
	for _, last := range []string{"neg", "relu"} {
		b := newBuilder(5)
		y := b.dense(b.unary("tanh", b.dense(b.input(1, 6), 8)), 2)
		p := b.output(b.unary(last, b.binary("add", b.binary("mul", y, b.numbers(5e4, 0.1)), b.numbers(2e5, 0.5))))
		result, unseen := compile(t, p, optionsFor(b)), b.samples(50)
		if flagged, worst := survey(t, p, simulated(result.HE), unseen, unseen); flagged > 0 || !(worst < 5*tolerance) {
			t.Errorf("%s: %d are flagged, and the worst error is %g", last, flagged, worst)
		}
		parts := result.Report.PredictedOutputs
		if len(parts) != 2 || !slices.Equal(parts[1].Elements, []int{1}) || parts[0].Spread < 1e3 || parts[1].Spread > 0.1 || parts[1].Worst > 0.01 {
			t.Fatalf("%s: the report has %+v", last, parts)
		}
		right := must(p.Run(unseen[0]))
		if measured := must(result.Measure([][][]float64{{{right[0][0], 0}}}, [][][]float64{right})); measured[0].Relative < 1 {
			t.Errorf("%s: a rate of 0 is measured as %+v", last, measured)
		}
		if _, err := result.Measure([][][]float64{{{1, 2, 3}}}, [][][]float64{right}); err == nil {
			t.Error("an answer of the wrong size is measured")
		}
	}
}

// One sample in 400 lies where the polynomial is worst, and none of those is held out.
func TestThePredictionSeesARareKindOfSample(t *testing.T) {
	t.Parallel()
	b := newBuilder(6)
	p := b.output(b.reduce("add", b.unary("abs", b.input(1, 8)), 1))
	options := optionsFor(b)
	options.Samples = b.samples(2000)
	for s, sample := range options.Samples {
		for e, x := range sample[0] {
			if sample[0][e] = math.Copysign(0.5, x) + x; s%400 == 2 {
				sample[0][e] = x / 1000
			}
		}
	}
	result := compile(t, p, options)
	actual := math.Abs(must(simulated(result.HE)(options.Samples[2]))[0][0] - must(p.Run(options.Samples[2]))[0][0])
	if predicted := result.Report.PredictedOutputs[0]; predicted.Worst < 0.8*actual || actual > farOff*predicted.Spread {
		t.Errorf("a rare sample is off by %g, and the prediction is %+v", actual, predicted)
	}
}

func TestASecondClusterIsAnsweredAndLoosensNothing(t *testing.T) {
	t.Parallel()
	b := newBuilder(7)
	p := b.output(b.dense(b.input(1, 4), 1))
	options := optionsFor(b)
	for _, sample := range options.Samples[:12] {
		sample[0][1] += 500
	}
	result := compile(t, p, options)
	if flagged, worst := survey(t, p, simulated(result.HE), options.Samples[12:], options.Samples); flagged > 0 || !(worst < farOff) {
		t.Errorf("%d are flagged, and the worst error is %g", flagged, worst)
	}
	if r := result.Report; r.Outliers != nil || r.PredictedOutputs[0].Spread > 2 {
		t.Errorf("outliers %v, and %v", r.Outliers, r.PredictedOutputs)
	}
}

func TestARareRateBesideACommonOneKeepsItsPrecision(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"sigmoid", "softplus"} {
		b := newBuilder(8)
		p := b.output(b.times(b.unary(name, b.binary("add", b.dense(b.input(1, 5), 2), b.numbers(-9, 1))), 100))
		unseen := b.samples(50)
		if flagged, worst := survey(t, p, simulated(compile(t, p, optionsFor(b)).HE), unseen, unseen); flagged > 0 || !(worst < farOff) {
			t.Errorf("%s: %d are flagged, and the worst error is %g", name, flagged, worst)
		}
	}
}

// Inputs drawn from the range saturate the Softmax, and real ones do not.
func TestAClassifierWithoutSamplesIsRightOrSaysHowWrong(t *testing.T) {
	t.Parallel()
	for layers := range 2 {
		b := newBuilder(9)
		x := b.input(1, 6)
		for range layers {
			x = b.unary("relu", b.dense(x, 8))
		}
		p := b.output(b.apply(&tensor.Softmax{Axis: 1}, b.dense(x, 2)))
		result := compile(t, p, Options{Lo: -1000, Hi: 1000, Tolerance: tolerance, Memory: 12 << 30})
		evaluate, worst := simulated(result.HE), 0.0
		for _, sample := range b.samples(30) {
			worst = max(worst, math.Abs(must(evaluate(sample))[0][0]-must(p.Run(sample))[0][0]))
		}
		if stated := result.Report.PredictedOutputs[0].Worst; stated < worst || layers == 0 && stated > 0.05 {
			t.Errorf("%d layers: the error is stated as %g at worst, and is %g", layers, stated, worst)
		}
	}
}

func TestDegenerateSamplesGiveAProgramOrAClearRefusal(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"relu", "tanh", "neg", "sign"} {
		for _, size := range []float64{0, 5e-324, 1e-170, 1e18, 1e306} {
			for _, count := range []int{0, 1, 3, 40} {
				b := newBuilder(10)
				p := b.output(b.dense(b.unary(name, b.input(1, 2)), 2))
				options := optionsFor(b)
				options.Samples = options.Samples[:count]
				for s, sample := range options.Samples {
					sample[0] = []float64{0, size * float64(s+1)}
				}
				if _, err := Run(t.Context(), p, options); err != nil && strings.Contains(err.Error(), "internal error") {
					t.Errorf("%s on %d samples of size %g: %v", name, count, size, err)
				}
			}
		}
	}
}
