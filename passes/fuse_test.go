package passes

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/hecc/hecc/ir/he"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/runtime"
)

// gapModel applies f to the difference of two inputs that the samples keep close. So an input within the client's
// ranges can take the argument far outside its interval.
func gapModel(t *testing.T, batch int, f func(b *builder, x *tensor.Value) *tensor.Value) (*tensor.Program, *Result) {
	b := newBuilder(1)
	p := b.output(b.dense(f(b, b.times(b.binary("sub", b.input(1, 3), b.input(1, 3)), 50)), 2))
	options := optionsFor(b)
	for _, sample := range options.Samples {
		for e, x := range sample[0] {
			sample[1][e] = x + (b.Float64()-0.5)/50
		}
	}
	options.Batch = batch
	return p, compile(t, p, options)
}

func withGap(gap float64) [][]float64 { return [][]float64{{0.3 + gap/50, 0.3, 0.3}, {0.3, 0.3, 0.3}} }

// None of these series explodes where it stops being right, or not until long after.
func TestTheFuseSeesAValueLeaveItsInterval(t *testing.T) {
	t.Parallel()
	for name, f := range map[string]func(*builder, *tensor.Value) *tensor.Value{
		"low degree": func(b *builder, x *tensor.Value) *tensor.Value { return b.unary("sin", x) },
		"straight":   func(b *builder, x *tensor.Value) *tensor.Value { return b.binary("min", x, b.number(2)) },
		"parabola": func(b *builder, x *tensor.Value) *tensor.Value {
			return b.binary("min", b.binary("mul", x, x), b.number(4))
		},
	} {
		t.Run(name, func(t *testing.T) {
			p, result := gapModel(t, 0, f)
			simulate, encrypt, interval := simulated(result.HE), encrypted(t, result.HE), result.Report.Approximations[0]
			for _, share := range []float64{0, 0.5, -0.7, 1.001, -1.05, 1.5, 3, -10, 25} {
				sample := withGap(share * 50 * interval.Hi) // the function took in the factor
				for kind, evaluate := range map[string]evaluator{"simulated": simulate, "encrypted": encrypt} {
					got, err := evaluate(sample)
					if flagged := errors.Is(err, runtime.ErrOutOfRange); flagged != (math.Abs(share) > 1) {
						t.Errorf("%s, %v of the interval gives %v, %v", kind, share, got, err)
					} else if want := must(p.Run(sample)); !flagged && math.Abs(got[0][0]-want[0][0]) > farOff*result.Report.PredictedOutputs[0].Spread {
						t.Errorf("%s, %v of the interval gives %v, not %v", kind, share, got, want)
					}
				}
			}
		})
	}
}

// A periodic series would fold a stray value back. The fuse must not depend on the series at all.
func TestTheFuseNeedsNoExplosion(t *testing.T) {
	t.Parallel()
	_, result := gapModel(t, 0, func(b *builder, x *tensor.Value) *tensor.Value { return b.unary("relu", x) })
	for _, v := range result.HE.Values {
		if op, ok := v.Op.(*he.Polynomial); ok && !v.Fuse {
			clear(op.Series.Coefficients)
		}
	}
	for gap, flagged := range map[float64]bool{0.4: false, 1.1: true, 4: true, -30: true} {
		if _, err := simulated(result.HE)(withGap(gap)); errors.Is(err, runtime.ErrOutOfRange) != flagged {
			t.Errorf("a gap of %v gives %v", gap, err)
		}
	}
}

func TestAFuseThatJustTripsSparesTheRestOfItsBatch(t *testing.T) {
	t.Parallel()
	_, result := gapModel(t, 4, func(b *builder, x *tensor.Value) *tensor.Value { return b.unary("sin", x) })
	spec := &result.HE.Spec
	var results [][][]float64
	for _, gap := range []float64{0.1, 1.02, -0.2} {
		results = append(results, result.HE.Simulate(must(spec.Pack(withGap(gap))), he.Simulation{}))
	}
	if _, flags, err := spec.UnpackBatch(results); err != nil || flags[0] != nil || !errors.Is(flags[1], runtime.ErrOutOfRange) || flags[2] != nil {
		t.Errorf("flags %v, error %v", flags, err)
	}
}

func TestProvedBoundsNeedNoFuse(t *testing.T) {
	t.Parallel()
	b := newBuilder(2)
	p := b.output(b.dense(b.unary("relu", b.input(1, 5)), 2))
	program := compile(t, p, Options{Lo: -3, Hi: 3, Tolerance: tolerance, Memory: 12 << 30}).HE
	if slices.ContainsFunc(program.Values, func(v *he.Value) bool { return v.Fuse }) {
		t.Error("it has a fuse")
	}
	corners := [][][]float64{{{3, 3, 3, 3, 3}}, {{-3, 3, -3, 3, 0}}}
	if flagged, worst := survey(t, p, simulated(program), b.samples(50), corners); flagged > 0 || !(worst < farOff) {
		t.Errorf("%d are flagged, and the worst error is %g", flagged, worst)
	}
}

// Each function looks simpler on the samples' range than it is on all that the client admits.
func TestNothingIsLeftUnguardedOnTheSamplesWord(t *testing.T) {
	t.Parallel()
	for name, f := range map[string]func(b *builder, x *tensor.Value) *tensor.Value{
		"a slight fifth power": func(b *builder, x *tensor.Value) *tensor.Value {
			return b.binary("sub", x, b.times(b.binary("pow", x, b.number(5)), 1e-5))
		},
		"a saturation": func(b *builder, x *tensor.Value) *tensor.Value {
			return b.binary("min", b.unary("relu", x), b.number(6))
		},
		"a mark for missing values": func(b *builder, x *tensor.Value) *tensor.Value {
			return b.binary("mul", x, b.binary("sub", b.number(1), b.binary("equal", x, b.number(-4))))
		},
	} {
		b := newBuilder(3)
		p := b.output(f(b, b.input(1, 2)))
		options := optionsFor(b)
		for _, sample := range options.Samples {
			sample[0] = []float64{0.4 * (2*b.Float64() - 1), 2.95 * (2*b.Float64() - 1)}
		}
		var inputs [][][]float64
		for x := -30.0; x <= 30; x += 0.5 {
			inputs = append(inputs, [][]float64{{0.1, x}})
		}
		if flagged, worst := survey(t, p, simulated(compile(t, p, options).HE), options.Samples, inputs); flagged == len(inputs) || !(worst < farOff) {
			t.Errorf("%s: %d are flagged, and the worst error is %g", name, flagged, worst)
		}
	}
}

func TestTheClientsRangesShowNoPrunedFeature(t *testing.T) {
	t.Parallel()
	b := newBuilder(4)
	weights := b.weights(3, 3, 4)
	clear(weights.Op.(*tensor.Const).Data[4:8])
	p := b.output(b.dense(b.unary("tanh", b.apply(&tensor.MatMul{}, b.binary("div", b.input(1, 3), b.numbers(1, 10, 100)), weights)), 1))
	options := optionsFor(b)
	for _, sample := range options.Samples {
		sample[0] = []float64{sample[0][0], 10 * sample[0][1], 100 * sample[0][2]}
	}
	if hi := compile(t, p, options).HE.Spec.Inputs[0].Hi; hi.At(1) > 2*10*hi.At(0) {
		t.Errorf("the upper bounds are %v", hi.Values)
	}
}
