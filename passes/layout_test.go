package passes

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/hecc/hecc/ir/he"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/runtime"
)

func (b *builder) square(x *tensor.Value) *tensor.Value { return b.binary("mul", x, x) }

func (b *builder) strided(x *tensor.Value, channels, kernel int) *tensor.Value {
	pad := (kernel - 1) / 2
	conv := &tensor.Conv{Strides: []int{2, 2}, Pads: []int{pad, pad, pad, pad}, Dilations: []int{1, 1}, Groups: 1}
	return b.apply(conv, x, b.weights(x.Shape[1]*kernel*kernel, channels, x.Shape[1], kernel, kernel))
}

func (b *builder) flat(x *tensor.Value) *tensor.Value {
	return b.shaped(&tensor.Reshape{}, tensor.Shape{1, x.Shape.Size()}, x)
}

func mapsOf(p *he.Program) (maps []*runtime.LinearMap) {
	for _, v := range p.Values {
		if op, ok := v.Op.(*he.Linear); ok {
			maps = append(maps, op.Map)
		}
	}
	return maps
}

func hasWindows(p *he.Program) bool {
	return slices.ContainsFunc(mapsOf(p), func(m *runtime.LinearMap) bool { return m.Window > 0 })
}

// checkEncrypted holds a program to the reference, and its noise to that of its simulation.
func checkEncrypted(t *testing.T, b *builder, p *he.Program) {
	t.Helper()
	for r := range p.Spec.Results {
		p.Spec.Results[r].Grid /= 64
	}
	unseen := b.samples(30)
	got, modelled := relativeError(t, b.program, encrypted(t, p), unseen, 6), relativeError(t, b.program, simulated(p), unseen, 30)
	if !(got < tolerance && got < 4*modelled) {
		t.Errorf("the error is %g, and %g in simulation", got, modelled)
	}
}

func TestWindowsShareAMapsRowsOutAndLeaveNoPartialSumInAResult(t *testing.T) {
	t.Parallel()
	for _, batch := range []int{1, 4} {
		t.Run(fmt.Sprint("batch", batch), func(t *testing.T) {
			b := newBuilder(1)
			b.output(b.dense(b.square(b.dense(b.square(b.dense(b.input(1, 700), 120)), 100)), 5))
			options := optionsFor(b)
			options.Batch = batch
			p := compile(t, b.program, options).HE
			if m := mapsOf(p)[1]; m.Window == 0 || len(m.Diagonals) > 32 {
				t.Fatalf("a map from 120 elements to 100 has %d diagonals and window %d", len(m.Diagonals), m.Window)
			}
			slots := p.Simulate(must(p.Spec.Pack(b.samples(1)[0])), he.Simulation{})[0]
			if filled := len(slices.DeleteFunc(slots, func(x float64) bool { return x == 0 })); filled != 5 {
				t.Errorf("%d slots of the result hold something, for 5 outputs", filled)
			}
			checkEncrypted(t, b, p)
		})
	}
}

func TestNeitherASeriesNorAResultGetsPartialSums(t *testing.T) {
	t.Parallel()
	b := newBuilder(2)
	b.output(b.dense(b.unary("sigmoid", b.dense(b.square(b.dense(b.input(1, 700), 120)), 100)), 100))
	if hasWindows(compile(t, b.program, optionsFor(b)).HE) {
		t.Error("the program has windows")
	}
}

// Here the halves of each row cancel, so partial sums are far larger than anything that calibration sees.
func TestPartialSumsThatDwarfTheirTotalsAreAvoided(t *testing.T) {
	t.Parallel()
	b := newBuilder(3)
	first, second := b.weights(700, 700, 128), b.weights(128, 128, 128)
	for row := range slices.Chunk(first.Op.(*tensor.Const).Data, 128) {
		copy(row[64:], row)
	}
	for i, weights := 0, second.Op.(*tensor.Const).Data; i < len(weights); i++ {
		weights[i] += math.Copysign(30, float64(i-len(weights)/2)) * float64(i%128%3)
	}
	hidden := b.square(b.apply(&tensor.MatMul{}, b.input(1, 700), first))
	b.output(b.dense(b.square(b.apply(&tensor.MatMul{}, hidden, second)), 5))
	p := compile(t, b.program, optionsFor(b)).HE
	if got := relativeError(t, b.program, encrypted(t, p), b.samples(30), 4); !(got < 2*tolerance) || hasWindows(p) {
		t.Errorf("the error is %g, with windows: %t", got, hasWindows(p))
	}
}

func TestTheClientUnfoldsAnInputForAShortKernel(t *testing.T) {
	t.Parallel()
	b := newBuilder(4)
	b.output(b.dense(b.square(b.dense(b.flat(b.square(b.strided(b.input(1, 1, 24, 22), 5, 2))), 60)), 4))
	p := compile(t, b.program, optionsFor(b)).HE
	for _, d := range mapsOf(p)[0].Diagonals {
		if d.Baby != 0 || d.Giant != 0 {
			t.Fatalf("the convolution rotates by %d and %d", d.Baby, d.Giant)
		}
	}
	if count := p.Spec.Inputs[0].Layout.Count; count<<(p.Spec.Parameters.LogN-1) > 1<<14 {
		t.Errorf("the request has grown to %d ciphertexts", count)
	}
	checkEncrypted(t, b, p)
}

func TestAnInputSentByPhasesKeepsLaterConvolutionsNarrow(t *testing.T) {
	t.Parallel()
	b := newBuilder(5)
	b.output(b.strided(b.square(b.strided(b.input(1, 1, 28, 28), 16, 5)), 32, 5))
	p := compile(t, b.program, optionsFor(b)).HE
	// Four results share a plane, so 5 taps lie at 6 distances along each axis, for each of 8 planes.
	if diagonals := len(mapsOf(p)[1].Diagonals); diagonals > 6*6*8 {
		t.Errorf("the second convolution has %d diagonals", diagonals)
	}
	checkEncrypted(t, b, p)
}
