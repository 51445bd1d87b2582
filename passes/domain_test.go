package passes

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/runtime"
)

// column compiles f of one number, calibrated on the given values in turn.
func column(t *testing.T, integer bool, seen []float64, f func(b *builder, x *tensor.Value) *tensor.Value) (*tensor.Program, *Result, error) {
	b := newBuilder(1)
	x, other := b.input(1, 1), b.input(1, 1)
	x.Op.(*tensor.Input).Integer = integer
	p := b.output(b.binary("add", f(b, x), other))
	options := optionsFor(b)
	for s, sample := range options.Samples {
		sample[0][0] = seen[s%len(seen)]
	}
	result, err := Run(t.Context(), p, options)
	return p, result, err
}

func oneHot(codes ...float64) func(*builder, *tensor.Value) *tensor.Value {
	return func(b *builder, x *tensor.Value) *tensor.Value {
		return b.dense(b.binary("equal", b.unary("trunc", x), b.numbers(codes...)), 2)
	}
}

func TestFunctionsOnFiniteDomainsAreExactWhateverTheSamples(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		integer                 bool
		seen, answered, flagged []float64
		f                       func(*builder, *tensor.Value) *tensor.Value
	}{
		"a flag that was never set": {true, []float64{0}, []float64{0, 1, 2}, nil, oneHot(0, 1)},
		"categories among floats":   {false, []float64{2, 3}, []float64{1, 2, 2.5, 3, 4, 5, 8, 9}, nil, oneHot(1, 2, 3, 5, 8)},
		"sparse codes":              {true, []float64{200}, []float64{200, 301, 403, 404, 94110}, nil, oneHot(200, 301, 404, 94110)},
		"a threshold between samples": {true, []float64{20, 90}, []float64{20, 64, 65, 66, 100}, []float64{500},
			func(b *builder, x *tensor.Value) *tensor.Value { return b.binary("lessequal", b.number(65), x) }},
		"a remainder": {true, []float64{0, 7, 14, 21}, []float64{1, 6, 7, 8, 20}, nil,
			func(b *builder, x *tensor.Value) *tensor.Value { return b.binary("mod", x, b.number(7)) }},
		"a quotient that floats miss": {true, []float64{0, 100}, []float64{48, 49, 50, 98}, nil,
			func(b *builder, x *tensor.Value) *tensor.Value {
				return b.dense(b.unary("floor", b.binary("div", x, b.numbers(49, 50))), 1)
			}},
		"a constant": {true, []float64{1, 2}, []float64{1, 2}, []float64{-7},
			func(b *builder, x *tensor.Value) *tensor.Value { return b.binary("less", x, b.number(-5)) }},
	} {
		t.Run(name, func(t *testing.T) {
			p, result, err := column(t, c.integer, c.seen, c.f)
			if err != nil {
				t.Fatal(err)
			}
			if listed := result.Report.Approximations; len(listed) > 0 {
				t.Errorf("it approximates %v", listed)
			}
			evaluate := encrypted(t, result.HE)
			for _, x := range c.answered {
				sample := [][]float64{{x}, {0.25}}
				if got, want := must(evaluate(sample))[0][0], must(p.Run(sample))[0][0]; math.Abs(got-want) > 0.02 {
					t.Errorf("%v gives %v, not %v", x, got, want)
				}
			}
			for _, x := range c.flagged {
				if got, err := evaluate([][]float64{{x}, {0.25}}); !errors.Is(err, runtime.ErrOutOfRange) {
					t.Errorf("%v gives %v, %v", x, got, err)
				}
			}
		})
	}
}

// The samples keep clear of the step, so they say nothing of where it is.
func TestAStepOnRealsIsRightOrFlaggedEverywhere(t *testing.T) {
	t.Parallel()
	for name, f := range map[string]func(*builder, *tensor.Value) *tensor.Value{
		"a threshold": func(b *builder, x *tensor.Value) *tensor.Value { return b.binary("less", b.number(0.3), x) },
		"a narrow window": func(b *builder, x *tensor.Value) *tensor.Value {
			return b.binary("less", b.unary("abs", b.binary("sub", x, b.number(0.3))), b.number(1e-6))
		},
		"a cliff": func(b *builder, x *tensor.Value) *tensor.Value {
			return b.unary("tanh", b.times(b.binary("sub", x, b.number(0.3)), 1e5))
		},
	} {
		t.Run(name, func(t *testing.T) {
			p, result, err := column(t, false, []float64{-1.5, -1.1, -0.7, 1.2, 1.9}, f)
			if err != nil {
				t.Fatal(err)
			}
			evaluate, margin := simulated(result.HE), result.Report.Approximations[0].Margin
			for i := -180; i <= 160; i++ {
				sample := [][]float64{{0.3 + float64(i)/100}, {0.25}}
				got, err := evaluate(sample)
				if errors.Is(err, runtime.ErrOutOfRange) && math.Abs(sample[0][0]-0.3) <= margin {
					continue
				}
				if want := must(p.Run(sample))[0][0]; err != nil || math.Abs(got[0][0]-want) > 0.02 {
					t.Errorf("%v gives %v, %v, not %v; the margin is %g", sample[0][0], got, err, want, margin)
				}
			}
		})
	}
}

func TestATieThatRoundingDecidesIsRefused(t *testing.T) {
	t.Parallel()
	// In float32, 3/10 is not less than 0.3. In float64 it is less than that float32.
	_, _, err := column(t, true, []float64{1, 3, 5}, func(b *builder, x *tensor.Value) *tensor.Value {
		return b.binary("less", b.binary("div", x, b.number(10)), b.number(float64(float32(0.3))))
	})
	if err == nil || !strings.Contains(err.Error(), "a tie that rounding decides") {
		t.Errorf("a tie gives %v", err)
	}
}

func TestAnIdlePixelSharesTheRangeOfTheOthers(t *testing.T) {
	t.Parallel()
	b := newBuilder(2)
	p := mlp(b, "tanh", 1, 40)
	options := optionsFor(b)
	for _, sample := range options.Samples {
		clear(sample[0][:20])
	}
	options.Samples[5][0][0] = 0.01
	lit := b.samples(20)
	for _, sample := range lit {
		clear(sample[0][1:20])
	}
	if flagged, worst := survey(t, p, simulated(compile(t, p, options).HE), lit, lit); flagged > 0 || !(worst < farOff) {
		t.Errorf("%d are flagged, and the worst error is %g", flagged, worst)
	}
}

// Each sample matches one row of a gallery, and the unseen ones match rows that no sample did.
func TestChannelsShareThePeaksThatAFewShowed(t *testing.T) {
	t.Parallel()
	const width, size = 256, 320
	b := newBuilder(3)
	gallery := b.weights(width, width, size)
	p := b.output(b.reduce("add", b.unary("relu", b.apply(&tensor.MatMul{}, b.input(1, width), gallery)), 1))
	rows := b.samples(80)
	for s, sample := range rows {
		for e := range sample[0] {
			sample[0][e] = gallery.Op.(*tensor.Const).Data[e*size+4*s]
		}
	}
	options := optionsFor(b)
	options.Samples = rows[:60]
	if flagged, worst := survey(t, p, simulated(compile(t, p, options).HE), rows, rows[60:]); flagged > 0 || !(worst < farOff) {
		t.Errorf("%d are flagged, and the worst error is %g", flagged, worst)
	}
}
