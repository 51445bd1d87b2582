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

func (b *builder) number(c float64) *tensor.Value {
	return b.shaped(&tensor.Const{Data: []float64{c}}, nil)
}

func (b *builder) times(x *tensor.Value, c float64) *tensor.Value {
	return b.binary("mul", x, b.number(c))
}

func (b *builder) reduce(name string, x *tensor.Value, axes ...int) *tensor.Value {
	return b.apply(&tensor.Reduce{Name: name, Axes: axes}, x)
}

func (b *builder) mean(x *tensor.Value, axis int) *tensor.Value {
	return b.binary("div", b.reduce("add", x, axis), b.number(float64(x.Shape[axis])))
}

func (b *builder) rmsNorm(x *tensor.Value, axis int) *tensor.Value {
	variance := b.mean(b.binary("pow", x, b.number(2)), axis)
	return b.binary("div", x, b.unary("sqrt", b.binary("add", variance, b.number(1e-5))))
}

func (b *builder) layerNorm(x *tensor.Value, axis int) *tensor.Value {
	return b.rmsNorm(b.binary("sub", x, b.mean(x, axis)), axis)
}

func (b *builder) transpose(x *tensor.Value, order ...int) *tensor.Value {
	index, shape := []int32{0}, tensor.Shape{}
	for _, axis := range order {
		var longer []int32
		for _, first := range index {
			for i := range x.Shape[axis] {
				longer = append(longer, first+int32(i*x.Shape[axis+1:].Size()))
			}
		}
		index, shape = longer, append(shape, x.Shape[axis])
	}
	return b.shaped(&tensor.Gather{Index: index}, shape, x)
}

// addMask adds a number to the elements above the diagonal of the last two axes.
func (b *builder) addMask(x *tensor.Value, value float64) *tensor.Value {
	shape := x.Shape[len(x.Shape)-2:]
	mask := make([]float64, shape.Size())
	for e := range mask {
		if e%shape[1] > e/shape[1] {
			mask[e] = value
		}
	}
	return b.binary("add", x, b.shaped(&tensor.Const{Data: mask}, shape))
}

// attention is self-attention on [1, tokens, width]. The mask, if not 0, makes it causal.
func (b *builder) attention(x *tensor.Value, heads, width int, mask float64) *tensor.Value {
	tokens := x.Shape[1]
	project := func(order ...int) *tensor.Value {
		return b.transpose(b.shaped(&tensor.Reshape{}, tensor.Shape{1, tokens, heads, width}, b.dense(x, heads*width)), order...)
	}
	scores := b.times(b.apply(&tensor.MatMul{}, project(0, 2, 1, 3), project(0, 2, 3, 1)), 1/math.Sqrt(float64(width)))
	if mask != 0 {
		scores = b.addMask(scores, mask)
	}
	mixed := b.apply(&tensor.MatMul{}, b.apply(&tensor.Softmax{Axis: 3}, scores), project(0, 2, 1, 3))
	return b.dense(b.shaped(&tensor.Reshape{}, tensor.Shape{1, tokens, heads * width}, b.transpose(mixed, 0, 2, 1, 3)), x.Shape[2])
}

// checkUnseen simulates a program on new samples, of which 1 in 100 may be flagged.
func checkUnseen(t *testing.T, b *builder, program *he.Program) {
	t.Helper()
	evaluate, samples := simulated(program), b.samples(100)
	kept := slices.DeleteFunc(slices.Clone(samples), func(sample [][]float64) bool {
		_, err := evaluate(sample)
		return errors.Is(err, runtime.ErrOutOfRange)
	})
	if len(kept) < 99 {
		t.Fatalf("%d samples in 100 are flagged\n%s", 100-len(kept), textOf(b.program))
	}
	if got := relativeError(t, b.program, evaluate, kept, len(kept)); !(got < 2*tolerance) {
		t.Errorf("error %g\n%s", got, textOf(b.program))
	}
	// Keys for a larger ring would take most of the tests' time.
	if program.Spec.Parameters.LogN <= 14 && !testing.Short() {
		if got := relativeError(t, b.program, encrypted(t, program), kept, 2); !(got < 3*tolerance) {
			t.Errorf("encrypted error %g\n%s", got, textOf(b.program))
		}
	}
}

func TestOperatorsBetweenEncryptedValues(t *testing.T) {
	t.Parallel()
	softmax := func(b *builder, x *tensor.Value) *tensor.Value { return b.apply(&tensor.Softmax{Axis: 2}, x) }
	for name, build := range map[string]func(b *builder, x *tensor.Value) *tensor.Value{
		"attention":             func(b *builder, x *tensor.Value) *tensor.Value { return b.attention(x, 3, 3, 0) },
		"attention under -inf":  func(b *builder, x *tensor.Value) *tensor.Value { return b.attention(x, 2, 3, math.Inf(-1)) },
		"softmax under -1e4":    func(b *builder, x *tensor.Value) *tensor.Value { return softmax(b, b.addMask(x, -1e4)) },
		"softmax under -3e38":   func(b *builder, x *tensor.Value) *tensor.Value { return softmax(b, b.times(b.addMask(x, -3e38), 3)) },
		"softmax under -8":      func(b *builder, x *tensor.Value) *tensor.Value { return softmax(b, b.addMask(x, -8)) },
		"sharp softmax":         func(b *builder, x *tensor.Value) *tensor.Value { return softmax(b, b.times(x, 25)) },
		"softmax of two":        func(b *builder, x *tensor.Value) *tensor.Value { return softmax(b, b.dense(x, 2)) },
		"softmax along columns": func(b *builder, x *tensor.Value) *tensor.Value { return b.apply(&tensor.Softmax{Axis: 1}, x) },
		"sharp log softmax": func(b *builder, x *tensor.Value) *tensor.Value {
			return b.apply(&tensor.Softmax{Axis: 2, Log: true}, b.times(x, 10))
		},
		"spelled-out softmax": func(b *builder, x *tensor.Value) *tensor.Value {
			x = b.times(x, 10)
			e := b.unary("exp", b.binary("sub", x, b.reduce("max", x, 2)))
			return b.binary("div", e, b.reduce("add", e, 2))
		},
		"layer norm": func(b *builder, x *tensor.Value) *tensor.Value { return b.layerNorm(x, 2) },
		"layer norm by moments": func(b *builder, x *tensor.Value) *tensor.Value {
			mean := b.mean(x, 2)
			variance := b.binary("sub", b.mean(b.binary("mul", x, x), 2), b.binary("mul", mean, mean))
			inverse := b.binary("pow", b.binary("add", variance, b.number(1e-5)), b.number(-0.5))
			return b.binary("sub", b.binary("mul", x, inverse), b.binary("mul", mean, inverse))
		},
		"norm of unlike channels": func(b *builder, x *tensor.Value) *tensor.Value {
			sizes := b.shaped(&tensor.Const{Data: []float64{0.1, 1, 10, 100, 1000}}, tensor.Shape{5, 1})
			return b.layerNorm(b.binary("mul", x, sizes), 2)
		},
		"normalize": func(b *builder, x *tensor.Value) *tensor.Value { return b.apply(&tensor.Normalize{Axis: 2}, x) },
		"negative divisor": func(b *builder, x *tensor.Value) *tensor.Value {
			return b.binary("div", b.dense(x, 7), b.binary("sub", x, b.number(1.35)))
		},
		"product": func(b *builder, x *tensor.Value) *tensor.Value { return b.reduce("mul", x, 2) },
		"maximum": func(b *builder, x *tensor.Value) *tensor.Value { return b.reduce("max", x, 1) },
		"norm that can be zero": func(b *builder, x *tensor.Value) *tensor.Value {
			x = b.unary("relu", x)
			return b.unary("sqrt", b.reduce("add", b.binary("mul", x, x), 1))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBuilder(8)
			b.output(b.dense(build(b, b.input(1, 5, 7)), 3))
			checkUnseen(t, b, compile(t, b.program, optionsFor(b)).HE)
		})
	}
}

func TestAttentionTakesFewDiagonals(t *testing.T) {
	t.Parallel()
	const tokens, width = 12, 16
	for _, maxPeriod := range []int{0, 1024} {
		b := newBuilder(9)
		b.output(b.attention(b.input(1, tokens, width), 2, width/2, 0))
		options := optionsFor(b)
		options.StopAfter, options.maxPeriod = "pack", maxPeriod
		for _, v := range compile(t, b.program, options).HE.Values {
			if _, ok := v.Op.(*he.Mul); !ok {
				continue
			}
			for _, operand := range v.Args {
				// A layout that ignores the broadcasts needs about tokens·width diagonals in each ciphertext.
				if op, ok := operand.Op.(*he.Linear); ok && len(op.Map.Diagonals) > 4*width*op.Map.Count {
					t.Errorf("period %d: the map of %v has %d diagonals", maxPeriod, operand.Origin, len(op.Map.Diagonals))
				}
			}
		}
	}
}

func TestAMaskedSoftmaxOnTheClient(t *testing.T) {
	t.Parallel()
	b := newBuilder(10)
	b.output(b.apply(&tensor.Softmax{Axis: 2}, b.addMask(b.input(1, 4, 4), math.Inf(-1))))
	result := compile(t, b.program, optionsFor(b))
	if result.Report.Depth != 1 {
		t.Errorf("depth %d", result.Report.Depth)
	}
	checkUnseen(t, b, result.HE)
}

func TestPaddingThatCalibrationAlwaysSawIsNotCompiledIn(t *testing.T) {
	t.Parallel()
	b := newBuilder(14)
	scores, present := b.input(1, 4), b.input(1, 4)
	padded := b.binary("add", scores, b.times(b.binary("sub", b.number(1), present), -60))
	b.output(b.times(b.apply(&tensor.Softmax{Axis: 1}, padded), 2))
	options := optionsFor(b)
	for s, sample := range options.Samples {
		sample[1] = []float64{1, 1, float64(s % 2), 0}
	}
	sample := [][]float64{{0, 0, 0, 1}, {1, 1, 0, 1}}
	got, err := simulated(compile(t, b.program, options).HE)(sample)
	if want := must(b.program.Run(sample)); !errors.Is(err, runtime.ErrOutOfRange) && math.Abs(got[0][3]-want[0][3]) > 0.1 {
		t.Errorf("got %v, want %v or a flag", got, want)
	}
}

func TestFilledElementsAndRowsAreMasked(t *testing.T) {
	t.Parallel()
	b := newBuilder(15)
	// The second row is filled throughout, and so comes out even.
	index := []int32{0, 9, 2, 9, 9, 9, 6, 7, 9}
	filled := b.shaped(&tensor.Gather{Index: index}, tensor.Shape{1, 3, 3}, b.input(1, 3, 3), b.number(-1e9))
	b.output(b.dense(b.apply(&tensor.Softmax{Axis: 2}, filled), 2))
	checkUnseen(t, b, compile(t, b.program, optionsFor(b)).HE)
}

func TestAHopelessSoftmaxNamesItsNode(t *testing.T) {
	t.Parallel()
	b := newBuilder(11)
	b.output(b.dense(b.apply(&tensor.Softmax{Axis: 1}, b.times(b.input(1, 4), 1e9)), 2))
	_, err := Run(t.Context(), b.program, optionsFor(b))
	if err == nil || !strings.Contains(err.Error(), `"n3" (Test): its inputs lie up to`) {
		t.Errorf("error %v", err)
	}
}

func TestADivisorThatChangesSignIsRefused(t *testing.T) {
	t.Parallel()
	b := newBuilder(16)
	x := b.input(1, 4)
	b.output(b.binary("div", b.dense(x, 4), x))
	if _, err := Run(t.Context(), b.program, optionsFor(b)); err == nil || !strings.Contains(err.Error(), `"n5" (Test): reciprocal(x)`) {
		t.Errorf("error %v", err)
	}
}

func TestEncryptedTailLeavesTheClientNoStep(t *testing.T) {
	t.Parallel()
	for _, op := range []tensor.Op{&tensor.Softmax{Axis: 1}, &tensor.Softmax{Axis: 1, Log: true}, &tensor.Unary{Name: "sigmoid"}, &tensor.Normalize{Axis: 1}} {
		b := newBuilder(12)
		b.output(b.apply(op, b.times(b.dense(b.input(1, 6), 5), 3)))
		options := optionsFor(b)
		options.EncryptedTail = true
		result := compile(t, b.program, options)
		if steps := result.HE.Spec.Outputs[0].Steps; len(steps) > 0 || len(result.Report.ClientSteps) > 0 {
			t.Errorf("%T: the client applies %v", op, steps)
		}
		checkUnseen(t, b, result.HE)
	}
}

func TestAnEncryptedArgMaxShowsOnlyTheFirstGreatest(t *testing.T) {
	t.Parallel()
	b := newBuilder(13)
	best := b.apply(&tensor.ArgMax{Axis: 1}, b.apply(&tensor.Softmax{Axis: 1}, b.input(1, 5)))
	b.output(b.apply(&tensor.Lookup{Table: []int64{9, 7, 5, 3, 1}}, best)).Outputs[0].Integer = true
	options := optionsFor(b)
	options.EncryptedTail = true
	program := compile(t, b.program, options).HE
	evaluate := simulated(program)
	for _, x := range [][]float64{{0, 1, 0.5, 1, 1}, {0.3, 0.3, 0.3, 0.3, 0.3}, {-0.7, 0, 0.99, 1, 0.2}, {1.3, -0.7, 0, 0, 0}, {0, 0, 0, 0, 0.01}} {
		sample := [][]float64{x}
		if got, want := must(evaluate(sample)), must(b.program.Run(sample)); got[0][0] != want[0][0] {
			t.Errorf("%v: label %v, want %v", x, got, want)
		}
		result, slots := program.Spec.Results[0], program.Simulate(must(program.Spec.Pack(sample)), he.Simulation{})[0]
		for e, slot := range result.Layout.Places {
			want := 0.0
			if e == slices.Index(x, slices.Max(x)) {
				want = 1
			}
			if got := slots[slot] * result.Scale; math.Abs(got-want) > 0.05 {
				t.Errorf("%v: the server returns %.3f for element %d", x, got, e)
			}
		}
	}
}

func TestRandomBlocksMatchTheReference(t *testing.T) {
	t.Parallel()
	graphs := 8
	if testing.Short() {
		graphs = 2
	}
	for seed := range uint64(graphs) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			t.Parallel()
			b := newBuilder(seed)
			p := b.randomBlocks()
			options := optionsFor(b)
			if seed%4 == 3 {
				options.maxPeriod = 64
			}
			checkUnseen(t, b, compile(t, p, options).HE)
		})
	}
}
