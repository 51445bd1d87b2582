package dense

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hecc/hecc/runtime/assisted"
	"github.com/hecc/hecc/runtime/internal/evaluator/kernel"
)

// wholeNumbers makes every sum exact, in whatever order it is taken.
func wholeNumbers(rng *rand.Rand, n int) []float64 {
	x := make([]float64, n)
	for i := range x {
		x[i] = float64(rng.IntN(201) - 100)
	}
	return x
}

func operands(rng *rand.Rand, c *Convolution) (dst, x, weights []float64) {
	return wholeNumbers(rng, c.batch*c.groups*c.outputs*c.outPlane), wholeNumbers(rng, c.batch*c.groups*c.inputs*c.inPlane),
		wholeNumbers(rng, c.groups*c.outputs*c.inputs*c.taps)
}

// window adds up one channel's products for a place of the result.
func window(axes []assisted.Axis, x, weights []float64, place, places int) (sum float64) {
	if len(axes) == 0 {
		return x[0] * weights[0]
	}
	a := axes[0]
	places /= a.Out
	for tap := range a.Kernel {
		if i := place/places*a.Stride + tap*a.Dilation - a.Pad; i >= 0 && i < a.In {
			sum += window(axes[1:], x[i*len(x)/a.In:][:len(x)/a.In], weights[tap*len(weights)/a.Kernel:][:len(weights)/a.Kernel], place%places, places)
		}
	}
	return sum
}

func addByDefinition(c *Convolution, dst, x, weights []float64) {
	for i := range dst {
		image, filter := i/c.outPlane/(c.groups*c.outputs), i/c.outPlane%(c.groups*c.outputs)
		for input := range c.inputs {
			channel := (image*c.groups+filter/c.outputs)*c.inputs + input
			dst[i] += window(c.axes, x[channel*c.inPlane:][:c.inPlane], weights[(filter*c.inputs+input)*c.taps:][:c.taps], i%c.outPlane, c.outPlane)
		}
	}
}

func square(inputs, outputs, side, kernel, stride int) assisted.Product {
	axis := assisted.Axis{In: side, Out: (side-1)/stride + 1, Kernel: kernel, Stride: stride, Dilation: 1, Pad: kernel / 2}
	return assisted.Product{Batch: 1, Groups: 1, Inputs: inputs, Outputs: outputs, Axes: []assisted.Axis{axis, axis}}
}

func TestAddFollowsTheDefinition(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	products := []assisted.Product{
		square(31, 13, 13, 3, 1), square(2, 7, 20, 17, 2), square(300, 6, 4, 1, 1),
		{Batch: 140, Groups: 2, Inputs: 270, Outputs: 7}, {Batch: 9, Groups: 1, Inputs: 3, Outputs: 1},
		{Batch: 0, Groups: 1, Inputs: 3, Outputs: 2}, {Batch: 2, Groups: 1, Inputs: 0, Outputs: 2}, {Batch: 2, Groups: 1, Inputs: 2, Outputs: 0},
	}
	for range 300 {
		p := assisted.Product{Batch: 1 + rng.IntN(3), Groups: 1 + rng.IntN(3), Inputs: 1 + rng.IntN(5), Outputs: 1 + rng.IntN(14)}
		axes := rng.IntN(4)
		for range axes {
			p.Axes = append(p.Axes, assisted.Axis{
				In: 1 + rng.IntN(24/axes), Out: 1 + rng.IntN(18/axes), Kernel: 1 + rng.IntN(3), Stride: 1 + rng.IntN(2), Dilation: 1 + rng.IntN(2), Pad: rng.IntN(3),
			})
		}
		products = append(products, p)
	}
	for _, p := range products {
		c := New(&p)
		start, x, weights := operands(rng, c)
		want := slices.Clone(start)
		addByDefinition(c, want, x, weights)
		for _, c.kernels = range kernel.Sets() {
			got := slices.Clone(start)
			c.Add(got, x, weights, slices.Repeat([]float64{math.NaN()}, c.Scratch()))
			if !slices.Equal(got, want) {
				t.Fatalf("%s kernels are wrong for %+v", c.kernels.Name(), p)
			}
		}
	}
}

func BenchmarkAdd(b *testing.B) {
	for _, p := range []assisted.Product{
		square(3, 64, 224, 7, 2), square(64, 64, 32, 3, 1), square(256, 64, 56, 1, 1), square(512, 512, 7, 3, 1), square(512, 512, 4, 3, 1),
		{Batch: 128, Groups: 1, Inputs: 768, Outputs: 3072}, {Batch: 1, Groups: 1, Inputs: 2048, Outputs: 1000},
	} {
		c := New(&p)
		b.Run(fmt.Sprintf("%dx%dx%d", c.outputs, c.inputs*c.taps, c.batch*c.outPlane), func(b *testing.B) {
			dst, x, weights := operands(rand.New(rand.NewPCG(1, 2)), c)
			scratch := make([]float64, c.Scratch())
			for b.Loop() {
				c.Add(dst, x, weights, scratch)
			}
			b.ReportMetric(float64(b.N*len(dst)*c.inputs*c.taps)/float64(b.Elapsed()), "multiply-adds/ns")
		})
	}
}
