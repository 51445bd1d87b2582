package passes

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/hecc/hecc/ir/he"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/runtime"
)

func (b *builder) reshape(x *tensor.Value, shape ...int) *tensor.Value {
	return b.shaped(&tensor.Reshape{}, shape, x)
}

// mixing is attention without a Softmax, so that it fits a small ring. Each group of heads shares its keys and values.
type mixing struct{ queries, keys, groups, shared, width int }

func (m mixing) build(b *builder) *tensor.Program {
	x := b.input(1, m.queries, 5)
	context := x
	if m.keys != m.queries {
		context = b.input(1, m.keys, 3)
	}
	heads := func(x *tensor.Value, shared int, order ...int) *tensor.Value {
		return b.transpose(b.reshape(b.dense(x, m.groups*shared*m.width), x.Shape[1], m.groups, shared, m.width), order...)
	}
	scores := b.apply(&tensor.MatMul{}, heads(x, m.shared, 1, 2, 0, 3), heads(context, 1, 1, 2, 3, 0))
	// A statistic of each row is repeated along it.
	scores = b.binary("mul", scores, b.square(b.reduce("add", scores, 3)))
	mixed := b.apply(&tensor.MatMul{}, scores, heads(context, 1, 1, 2, 0, 3))
	return b.output(b.dense(b.reshape(b.transpose(mixed, 2, 0, 1, 3), 1, m.queries, m.groups*m.shared*m.width), 2))
}

func TestProductsOfTokensMatchTheReference(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		mixing
		maxPeriod int
	}{
		{mixing{8, 8, 2, 1, 8}, 0}, {mixing{4, 4, 1, 2, 24}, 0}, {mixing{13, 13, 3, 1, 6}, 0}, {mixing{6, 11, 2, 3, 4}, 0},
		{mixing{9, 4, 2, 1, 9}, 0}, {mixing{16, 16, 2, 2, 16}, 512}, {mixing{7, 7, 3, 1, 4}, 8},
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			t.Parallel()
			b := newBuilder(21)
			c.build(b)
			options := optionsFor(b)
			options.maxPeriod = c.maxPeriod
			program := compile(t, b.program, options).HE
			if got := relativeError(t, b.program, simulated(program), options.Samples, 20); !(got < 2*tolerance) {
				t.Errorf("error %g", got)
			}
			if c.maxPeriod == 8 && !testing.Short() {
				if got := relativeError(t, b.program, encrypted(t, program), options.Samples, 1); !(got < 3*tolerance) {
					t.Errorf("encrypted error %g", got)
				}
			}
		})
	}
}

func TestAttentionTakesTokensTimesWidthSlotsAndItsStatisticsFewer(t *testing.T) {
	t.Parallel()
	const tokens, heads, width = 32, 2, 16
	b := newBuilder(22)
	b.output(b.attention(b.rmsNorm(b.input(1, tokens, heads*width), 2), heads, width, math.Inf(-1)))
	options := optionsFor(b)
	options.StopAfter = "pack"
	periods := map[int]bool{}
	for _, v := range compile(t, b.program, options).HE.Values {
		switch op := v.Op.(type) {
		case *he.Polynomial:
			periods[v.Layout.Period*v.Layout.Count] = true
		case *he.Linear:
			if len(op.Map.Diagonals) > 2*tokens*op.Map.Count {
				t.Errorf("the map of %v has %d diagonals", v.Origin, len(op.Map.Diagonals))
			}
		}
	}
	// The inverse root, the reciprocal and the exponential.
	if len(periods) != 3 || !periods[tokens] || !periods[heads*tokens] || !periods[heads*tokens*tokens] {
		t.Errorf("the series take %v slots", periods)
	}
}

// A scale that differed from row to row, or from place to place, would be squared with each round.
func TestManySquaringsKeepTheirPrecision(t *testing.T) {
	t.Parallel()
	b := newBuilder(23)
	b.output(b.attention(b.times(b.input(1, 7, 6), 14), 2, 4, math.Inf(-1)))
	checkUnseen(t, b, compile(t, b.program, optionsFor(b)).HE)
}

func TestARowOfAnySizeIsNormalised(t *testing.T) {
	t.Parallel()
	b := newBuilder(24)
	b.output(b.dense(b.rmsNorm(b.input(1, 3, 16), 2), 2))
	options := optionsFor(b)
	// The squares span five powers of ten.
	for s, sample := range options.Samples {
		for e := range sample[0] {
			sample[0][e] *= math.Pow(10, 2.5*float64((s+7*(e/16))%20)/19-1)
		}
	}
	result := compile(t, b.program, options)
	for _, a := range result.Report.Approximations {
		if a.Degree > 255 {
			t.Errorf("%s has degree %d", a.Function, a.Degree)
		}
	}
	if got := relativeError(t, b.program, simulated(result.HE), options.Samples, 60); !(got < 2*tolerance) {
		t.Errorf("error %g", got)
	}
}

const maskedTokens = 6

// maskedModel takes scores and a mask of 0 and 1.
func maskedModel(weigh func(b *builder, scores, mask *tensor.Value) *tensor.Value) (*builder, Options) {
	b := newBuilder(25)
	scores := b.times(b.input(1, maskedTokens, maskedTokens), 3)
	b.output(b.dense(weigh(b, scores, b.wholeInput(1, 1, maskedTokens)), 2))
	options := optionsFor(b)
	for s, sample := range options.Samples {
		for key := range sample[1] {
			sample[1][key] = indicatorOf(key <= s%maskedTokens)
		}
	}
	return b, options
}

func indicatorOf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

func (b *builder) softmax(x *tensor.Value) *tensor.Value {
	return b.apply(&tensor.Softmax{Axis: len(x.Shape) - 1}, x)
}

func (b *builder) not(x *tensor.Value) *tensor.Value { return b.binary("sub", b.number(1), x) }

func TestEverySpellingOfAMaskLeavesNoLargeNumber(t *testing.T) {
	t.Parallel()
	const least = -math.MaxFloat32
	plus := func(b *builder, x, y *tensor.Value) *tensor.Value { return b.binary("add", x, y) }
	for name, hide := range map[string]func(b *builder, x, mask *tensor.Value) *tensor.Value{
		"least float": func(b *builder, x, mask *tensor.Value) *tensor.Value { return plus(b, x, b.times(b.not(mask), least)) },
		"-10000":      func(b *builder, x, mask *tensor.Value) *tensor.Value { return plus(b, b.times(b.not(mask), -1e4), x) },
		"subtracted": func(b *builder, x, mask *tensor.Value) *tensor.Value {
			return b.binary("sub", x, b.times(b.not(mask), 1e9))
		},
		"less one": func(b *builder, x, mask *tensor.Value) *tensor.Value {
			return plus(b, x, b.times(b.binary("sub", mask, b.number(1)), 1e9))
		},
		"where": func(b *builder, x, mask *tensor.Value) *tensor.Value {
			hidden := b.binary("equal", mask, b.number(0))
			return plus(b, b.binary("gate", hidden, b.number(math.Inf(-1))), b.binary("mul", b.not(hidden), x))
		},
		"logarithm": func(b *builder, x, mask *tensor.Value) *tensor.Value { return plus(b, x, b.unary("log", mask)) },
		"scaled and clamped": func(b *builder, x, mask *tensor.Value) *tensor.Value {
			return b.binary("max", b.binary("div", plus(b, x, b.times(b.not(mask), least)), b.number(2)), b.number(least))
		},
		"beside a causal one": func(b *builder, x, mask *tensor.Value) *tensor.Value {
			return plus(b, b.addMask(x, least), b.times(b.not(mask), least))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b, options := maskedModel(func(b *builder, x, mask *tensor.Value) *tensor.Value { return b.softmax(hide(b, x, mask)) })
			options.StopAfter = "calibrate"
			normal := compile(t, b.program, options).Tensor
			if got := relativeError(t, b.program, normal.Run, options.Samples, 20); !(got < 1e-9) {
				t.Errorf("error %g\n%s", got, textOf(normal))
			}
			for _, v := range normal.Values {
				if reach := max(-slices.Min(v.Range.Lo), slices.Max(v.Range.Hi)); reach > 1000 {
					t.Fatalf("a value of %v reaches %g", v.Origin, reach)
				}
			}
		})
	}
}

func TestARowThatIsAllHiddenIsAnsweredOnlyIfTheSamplesHadOne(t *testing.T) {
	t.Parallel()
	for name, weigh := range map[string]func(b *builder, x, mask *tensor.Value) *tensor.Value{
		"even": func(b *builder, x, mask *tensor.Value) *tensor.Value {
			return b.softmax(b.binary("add", x, b.times(b.not(mask), -math.MaxFloat32)))
		},
		"zero": func(b *builder, x, mask *tensor.Value) *tensor.Value {
			return b.binary("fill", b.softmax(b.binary("add", x, b.binary("gate", b.not(mask), b.number(math.Inf(-1))))), b.number(0))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b, options := maskedModel(weigh)
			empty := [][]float64{options.Samples[0][0], make([]float64, maskedTokens)}
			if name == "even" {
				evaluate := simulated(compile(t, b.program, options).HE)
				for _, mask := range [][]float64{empty[1], {2, 1, 1, 1, 1, 1}} {
					if _, err := evaluate([][]float64{empty[0], mask}); !errors.Is(err, runtime.ErrOutOfRange) && !strings.Contains(fmt.Sprint(err), "x1") {
						t.Errorf("the mask %v gives %v", mask, err)
					}
				}
			}
			options.Samples[0] = empty
			if got := relativeError(t, b.program, simulated(compile(t, b.program, options).HE), options.Samples, 7); !(got < 2*tolerance) {
				t.Errorf("error %g", got)
			}
		})
	}
}

func TestALargeFactorOfScoresIsNoMask(t *testing.T) {
	t.Parallel()
	b := newBuilder(26)
	b.output(b.dense(b.softmax(b.times(b.times(b.input(1, 5), 0.001), -2000)), 2))
	options := optionsFor(b)
	options.StopAfter = "simplify"
	if got := relativeError(t, b.program, compile(t, b.program, options).Tensor.Run, options.Samples, 20); !(got < 1e-9) {
		t.Errorf("error %g", got)
	}
}

func TestEachLayerOfATransformerIsAPart(t *testing.T) {
	t.Parallel()
	b := newBuilder(27)
	x := b.square(b.dense(b.input(1, 4, 3), 8))
	for range 2 {
		x = b.binary("add", x, b.attention(x, 2, 8, 0))
	}
	b.output(b.dense(b.square(x), 2))
	for _, v := range b.program.Values {
		if _, ok := v.Op.(*tensor.Softmax); ok {
			v.Origin[0].Type = "Softmax"
		}
	}
	var names []string
	parts := compile(t, b.program, optionsFor(b)).HE.Parts
	for i, part := range parts {
		if names = append(names, part.Name); i > 0 && (part.First <= parts[i-1].First || part.Seconds <= 0) {
			t.Errorf("the parts are out of order: %v", parts)
		}
	}
	if want := []string{"input", "layer 1 of 2", "layer 2 of 2", "output"}; !slices.Equal(names, want) {
		t.Errorf("got %q, want %q", names, want)
	}
}

func TestATallProductIsNotPaddedToASquare(t *testing.T) {
	t.Parallel()
	b := newBuilder(28)
	b.output(b.apply(&tensor.MatMul{}, b.input(1, 300, 3), b.input(1, 3, 3)))
	options := optionsFor(b)
	options.StopAfter = "pack"
	for _, v := range compile(t, b.program, options).HE.Values {
		if slots := v.Layout.Period * v.Layout.Count; slots > 16*300*3*3 {
			t.Errorf("a value takes %d slots", slots)
		}
	}
}

func TestABiasHidesNoKeyThatAMaskMayLeaveTheBest(t *testing.T) {
	t.Parallel()
	b, options := maskedModel(func(b *builder, x, mask *tensor.Value) *tensor.Value {
		recency := b.shaped(&tensor.Const{Data: []float64{-60, -50, -45, -30, -10, 0}}, tensor.Shape{maskedTokens})
		return b.softmax(b.binary("add", b.binary("add", x, recency), b.times(b.not(mask), -1e9)))
	})
	options.StopAfter = "simplify"
	if got := relativeError(t, b.program, compile(t, b.program, options).Tensor.Run, options.Samples, 20); !(got < 1e-6) {
		t.Errorf("error %g", got)
	}
}

func TestTwoMasksThatHideAWholeRowAreRefused(t *testing.T) {
	t.Parallel()
	b, options := maskedModel(func(b *builder, x, mask *tensor.Value) *tensor.Value {
		keys := b.times(b.not(mask), -1e9)
		return b.softmax(b.binary("add", b.binary("add", x, keys), b.transpose(keys, 0, 2, 1)))
	})
	if _, err := Run(t.Context(), b.program, options); !strings.Contains(fmt.Sprint(err), "hides a whole row") {
		t.Errorf("got %v", err)
	}
}

func TestABinaryInputThatMasksNothingMayBeAFraction(t *testing.T) {
	t.Parallel()
	b, options := maskedModel(func(b *builder, x, mask *tensor.Value) *tensor.Value { return b.softmax(b.binary("mul", x, mask)) })
	options.StopAfter = "encode"
	if text := textOf(compile(t, b.program, options).Tensor); strings.Contains(text, "code") {
		t.Error(text)
	}
}

// The count of tokens can be 0, where the clamp makes the reciprocal 1e9.
func TestAMeanOverTokensMayGuardAgainstAnEmptyText(t *testing.T) {
	t.Parallel()
	for guard, tiny := range map[string]float64{"max": 1e-9, "add": 1e-6} {
		b, options := maskedModel(func(b *builder, x, mask *tensor.Value) *tensor.Value {
			hidden := b.softmax(b.binary("add", x, b.times(b.not(mask), -1e4)))
			sums := b.reduce("add", b.binary("mul", b.binary("add", x, hidden), mask), 2)
			return b.binary("div", sums, b.binary(guard, b.reduce("add", mask, 2), b.number(tiny)))
		})
		if got := relativeError(t, b.program, simulated(compile(t, b.program, options).HE), options.Samples, 20); !(got < 2*tolerance) {
			t.Errorf("%s: error %g", guard, got)
		}
	}
}

func TestSamplesOfOneLengthGetAWarning(t *testing.T) {
	t.Parallel()
	for _, isOneLength := range []bool{false, true} {
		b, options := maskedModel(func(b *builder, x, mask *tensor.Value) *tensor.Value {
			return b.softmax(b.binary("add", x, b.times(b.not(mask), -1e4)))
		})
		for _, sample := range options.Samples {
			if isOneLength {
				sample[1] = slices.Repeat([]float64{1}, maskedTokens)
			}
		}
		said := ""
		options.Notice = func(message string) { said += message }
		compile(t, b.program, options)
		if strings.Contains(said, `the mask "x1" is the same`) != isOneLength {
			t.Errorf("one length is %t, and the compiler says %q", isOneLength, said)
		}
	}
}

func TestASoftmaxKeepsItsNameWhenItsNaNIsReplaced(t *testing.T) {
	t.Parallel()
	b, options := maskedModel(func(b *builder, x, mask *tensor.Value) *tensor.Value {
		shares := b.softmax(b.binary("add", x, b.binary("gate", b.not(mask), b.number(math.Inf(-1)))))
		shares.Origin[0].Type = "Softmax"
		return b.binary("fill", shares, b.number(0))
	})
	if cores := coresOf(compile(t, b.program, options).HE, "Softmax"); len(cores) != 1 {
		t.Errorf("%d values end a Softmax", len(cores))
	}
}
