package passes

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/runtime"
	"gonum.org/v1/gonum/floats"
)

// countWrong returns how many of some samples are flagged, and how many others are answered wrongly.
func countWrong(t *testing.T, p *tensor.Program, evaluate evaluator, samples [][][]float64) (flagged, wrong int) {
	t.Helper()
	for _, sample := range samples {
		got, err := evaluate(sample)
		switch {
		case errors.Is(err, runtime.ErrOutOfRange):
			flagged++
		case err != nil:
			t.Fatal(err)
		case !slices.EqualFunc(slices.Concat(got...), slices.Concat(must(p.Run(sample))...), func(a, b float64) bool { return math.Abs(a-b) < 0.1 }):
			wrong++
		}
	}
	return flagged, wrong
}

func TestJumpsOfRealNumbersAreRight(t *testing.T) {
	t.Parallel()
	scaled := func(name string) func(*builder, *tensor.Value) *tensor.Value {
		return func(b *builder, x *tensor.Value) *tensor.Value {
			return b.unary(name, b.binary("mul", b.dense(x, 2), b.number(4)))
		}
	}
	for name, f := range map[string]func(*builder, *tensor.Value) *tensor.Value{
		"floor": scaled("floor"), "ceil": scaled("ceil"), "round": scaled("round"), "trunc": scaled("trunc"), "sign": scaled("sign"),
		"mod": func(b *builder, x *tensor.Value) *tensor.Value { return b.binary("mod", b.dense(x, 2), b.number(0.7)) },
		"a choice": func(b *builder, x *tensor.Value) *tensor.Value {
			return b.binary("mul", b.binary("lessequal", b.dense(x, 3), b.dense(x, 3)), b.dense(x, 3))
		},
		"a choice after a network": func(b *builder, x *tensor.Value) *tensor.Value {
			return b.binary("mul", b.binary("less", b.dense(b.unary("tanh", b.dense(x, 8)), 1), b.number(0)), b.dense(x, 3))
		},
		"a table at a floor": func(b *builder, x *tensor.Value) *tensor.Value {
			return b.apply(&tensor.Embed{Rows: 5, Table: constant(b.weights(1, 5))}, b.binary("mod", scaled("floor")(b, x), b.number(5)))
		},
		"a table at an ArgMax": func(b *builder, x *tensor.Value) *tensor.Value {
			return b.apply(&tensor.Embed{Rows: 5, Table: constant(b.weights(1, 10))}, b.apply(&tensor.ArgMax{Axis: 1}, b.dense(x, 5)))
		},
		"the best three": func(b *builder, x *tensor.Value) *tensor.Value {
			scores := b.dense(x, 9)
			return b.binary("add", b.apply(&tensor.Top{Axis: 1, Count: 3, Least: true}, scores), b.apply(&tensor.Top{Axis: 1, Count: 3, Least: true, Places: true}, scores))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBuilder(2)
			p := b.output(f(b, b.input(1, 6)))
			r := compile(t, p, optionsFor(b))
			if flagged, wrong := countWrong(t, p, simulated(r.HE), b.samples(300)); flagged > 4 || wrong > 0 {
				t.Errorf("of 300 samples, %d are flagged and %d wrong", flagged, wrong)
			}
			if !slices.ContainsFunc(r.Report.Approximations, func(a Approximation) bool { return a.Margin > 0 }) {
				t.Errorf("the report states no margin: %+v", r.Report.Approximations)
			}
		})
	}
}

func TestAStepIsRightOrFlaggedHoweverNear(t *testing.T) {
	t.Parallel()
	b := newBuilder(1)
	x := b.input(1, 2)
	p := b.output(b.binary("mul", b.binary("less", b.apply(&tensor.Reduce{Name: "add", Axes: []int{1}}, x), b.number(0.5)), b.number(3)))
	options := optionsFor(b)
	options.EncryptedTail = true
	r := compile(t, p, options)
	evaluate, margin := simulated(r.HE), r.Report.Approximations[0].Margin
	for gap := margin / 1000; gap < 0.5; gap *= 1.3 {
		flagged, wrong := countWrong(t, p, evaluate, [][][]float64{{{0.5, gap}}, {{0.5, -gap}}})
		if wrong > 0 || flagged > 0 && gap > margin || flagged < 2 && gap < margin/10 {
			t.Errorf("at %.2g margins, %d are flagged and %d wrong", gap/margin, flagged, wrong)
		}
	}
}

func TestATournamentGivesTheFirstOfTheGreatest(t *testing.T) {
	t.Parallel()
	const width = 301
	b := newBuilder(1)
	p := b.wholeOutput(b.apply(&tensor.ArgMax{Axis: 1}, b.input(1, width)))
	options := optionsFor(b)
	options.EncryptedTail = true
	r := compile(t, p, options)
	samples := b.samples(30)
	for _, sample := range samples[:20] {
		best := slices.Max(sample[0])
		sample[0][b.IntN(width)], sample[0][b.IntN(width)], sample[0][width-1] = best, best, best
	}
	if flagged, wrong := countWrong(t, p, simulated(r.HE), samples); flagged+wrong > 0 || r.Report.ClientSeesScores {
		t.Errorf("%d are flagged and %d wrong, or the client sees the scores", flagged, wrong)
	}
}

func TestARowThatWonInNoSampleMayWin(t *testing.T) {
	t.Parallel()
	const width = 2000
	b := newBuilder(1)
	p := b.wholeOutput(b.apply(&tensor.ArgMax{Axis: 1}, b.input(1, width)))
	options := optionsFor(b)
	options.EncryptedTail = true
	samples := b.samples(10)
	for _, sample := range slices.Concat(options.Samples, samples) {
		floats.Scale(0.5, sample[0])
		sample[0][b.IntN(width)] = 0.8
	}
	if flagged, wrong := countWrong(t, p, simulated(compile(t, p, options).HE), samples); flagged+wrong > 0 {
		t.Errorf("%d are flagged and %d wrong", flagged, wrong)
	}
}

func TestWholeNumbersInAWideMarginAreNotTakenForTies(t *testing.T) {
	t.Parallel()
	b := newBuilder(1)
	p := b.output(b.binary("less", b.number(0), b.apply(&tensor.Reduce{Name: "add", Axes: []int{1}}, b.input(1, 2))))
	options := optionsFor(b)
	options.EncryptedTail = true
	for _, sample := range options.Samples {
		sample[0][0], sample[0][1] = math.Round(1e6*sample[0][0]), math.Round(1e6*sample[0][1])
	}
	if _, wrong := countWrong(t, p, simulated(compile(t, p, options).HE), [][][]float64{{{1, 0}}, {{20, 0}}, {{300, 0}}, {{0, -1}}}); wrong > 0 {
		t.Errorf("%d are wrong", wrong)
	}
}
