package simplify

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/hecc/hecc/ir/tensor"
)

func (b *builder) conv2D(x *tensor.Value, filters, kernel, stride int) *tensor.Value {
	pad := kernel / 2
	op := &tensor.Conv{Strides: []int{stride, stride}, Pads: []int{pad, pad, pad, pad}, Dilations: []int{1, 1}, Groups: 1}
	return b.op(op, x, b.weights(filters, x.Shape[1], kernel, kernel))
}

func (b *builder) pool(x *tensor.Value) *tensor.Value {
	op := &tensor.Conv{Strides: []int{2, 2}, Pads: make([]int, 4), Dilations: []int{1, 1}, Groups: x.Shape[1]}
	return b.op(op, x, b.weights(x.Shape[1], 1, 2, 2))
}

func (b *builder) batchNorm(x *tensor.Value) *tensor.Value {
	return b.binary("add", b.binary("mul", x, b.weights(x.Shape[1], 1, 1)), b.weights(x.Shape[1], 1, 1))
}

func (b *builder) dense(x *tensor.Value, units int) *tensor.Value {
	flat := b.shaped(&tensor.Reshape{}, tensor.Shape{1, x.Shape.Size()}, x)
	return b.binary("add", b.op(&tensor.MatMul{}, flat, b.weights(x.Shape.Size(), units)), b.weights(units))
}

func resNet(side, blocks int) *tensor.Program {
	b := newBuilder(1)
	x := b.unary("relu", b.batchNorm(b.conv2D(b.input(1, 3, side, side), 16, 3, 1)))
	for block := range 3 * blocks {
		filters, stride, skip := x.Shape[1], 1, x
		if block > 0 && block%blocks == 0 {
			filters, stride = 2*filters, 2
			skip = b.batchNorm(b.conv2D(x, filters, 1, stride))
		}
		x = b.unary("relu", b.batchNorm(b.conv2D(x, filters, 3, stride)))
		x = b.unary("relu", b.binary("add", b.batchNorm(b.conv2D(x, filters, 3, 1)), skip))
	}
	b.output(b.dense(b.op(&tensor.Reduce{Name: "add", Axes: []int{2, 3}}, x), 10))
	return &b.Program
}

// outline lists the kinds and the shapes of a program's values, after its inputs.
func outline(p *tensor.Program) string {
	var parts []string
	for _, v := range p.Values[len(p.Inputs()):] {
		parts = append(parts, fmt.Sprint(kind(v), " ", v.Shape))
	}
	return strings.Join(parts, ", ")
}

func allocatedBy(f func()) float64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return float64(after.TotalAlloc - before.TotalAlloc)
}

func TestWhatFuses(t *testing.T) {
	for _, c := range []struct {
		name  string
		build func(b *builder) *tensor.Value
		want  string
	}{
		{"convolution then pool", func(b *builder) *tensor.Value {
			return b.pool(b.conv2D(b.input(1, 1, 28, 28), 6, 5, 1))
		}, "affine 1x6x14x14"},
		{"pool then a narrow layer", func(b *builder) *tensor.Value {
			return b.dense(b.pool(b.input(1, 16, 8, 8)), 10)
		}, "affine 1x10"},
		{"pool then a wide layer", func(b *builder) *tensor.Value {
			return b.dense(b.pool(b.input(1, 16, 8, 8)), 120)
		}, "affine 1x16x4x4, affine 1x120"},
		{"two square layers", func(b *builder) *tensor.Value {
			return b.dense(b.dense(b.input(1, 270), 270), 270)
		}, "affine 1x270"},
		{"a bottleneck", func(b *builder) *tensor.Value {
			return b.dense(b.dense(b.input(1, 300), 4), 300)
		}, "affine 1x4, affine 1x300"},
		{"a sum before a large layer", func(b *builder) *tensor.Value {
			return b.dense(b.binary("add", b.input(1, 300), b.input(1, 300)), 300)
		}, "affine 1x300, affine 1x300"},
		{"a large layer that is repeated", func(b *builder) *tensor.Value {
			return b.binary("mul", b.dense(b.input(1, 300), 100), b.weights(4, 100))
		}, "affine 1x100, affine 4x100"},
	} {
		b := newBuilder(1)
		b.output(c.build(b))
		simple := mustRun(t, &b.Program)
		if got := outline(simple); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
		checkEquivalent(t, &b.Program, simple, 1)
	}
}

func TestTreesAreBalanced(t *testing.T) {
	for count, want := range map[int]int{2: 1, 3: 2, 4: 2, 7: 3, 8: 3, 9: 4, 15: 4} {
		for _, name := range []string{"max", "mul"} {
			b := newBuilder(1)
			b.output(b.op(&tensor.Reduce{Name: name, Axes: []int{1}}, b.input(2, count, 5)))
			simple, rounds := mustRun(t, &b.Program), map[*tensor.Value]int{}
			for _, v := range simple.Values {
				for _, arg := range v.Args {
					rounds[v] = max(rounds[v], rounds[arg])
				}
				if is(v, "func", "mul") {
					rounds[v]++
				}
				if len(v.Shape) != 3 || v.Shape[0] != 2 || v.Shape[2] != 5 {
					t.Errorf("%s of %d: a value has shape %v", name, count, v.Shape)
				}
			}
			if got := rounds[simple.Outputs[0].Value]; got != want {
				t.Errorf("%s of %d takes %d rounds, want %d", name, count, got, want)
			}
		}
	}
}

func TestResNetListsNoEntries(t *testing.T) {
	p := resNet(8, 1)
	var simple *tensor.Program
	allocated := allocatedBy(func() { simple = mustRun(t, p) })
	want := strings.Repeat("affine 1x16x8x8, func 1x16x8x8, ", 3) + strings.Repeat("affine 1x32x4x4, func 1x32x4x4, ", 2) +
		strings.Repeat("affine 1x64x2x2, func 1x64x2x2, ", 2) + "affine 1x10"
	if got := outline(simple); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	listed := 0.0
	for _, v := range simple.Values {
		if op, ok := v.Op.(*tensor.Affine); ok {
			listed += 12 * float64(op.Terms[0].Entries())
		}
	}
	if allocated > listed/2 {
		t.Errorf("allocated %.0f bytes for matrices that would take %.0f if they were listed", allocated, listed)
	}
	checkEquivalent(t, p, simple, 1)
}

// Allocation stands in for time, since it does not depend on the machine's load.
func TestWorkIsLinear(t *testing.T) {
	for name, link := range map[string]func(b *builder, x *tensor.Value) *tensor.Value{
		"layers":   func(b *builder, x *tensor.Value) *tensor.Value { return b.dense(x, 4) },
		"function": func(b *builder, x *tensor.Value) *tensor.Value { return b.binary("mul", x, b.unary("tanh", x)) },
		"residuals": func(b *builder, x *tensor.Value) *tensor.Value {
			return b.binary("add", x, b.dense(b.unary("tanh", b.dense(x, 1)), 4))
		},
		"branches": func(b *builder, x *tensor.Value) *tensor.Value {
			b.output(b.dense(x, 2))
			return b.unary("tanh", x)
		},
	} {
		work := func(links int) float64 {
			b := newBuilder(1)
			x := b.input(1, 4)
			for range links {
				x = link(b, x)
			}
			b.output(x)
			return allocatedBy(func() { mustRun(t, &b.Program) })
		}
		if short, long := work(100), work(1000); long > 15*short {
			t.Errorf("%s: ten times the nodes take %.1f times the work", name, long/short)
		}
	}
}

func TestWeightsAreHeldOnce(t *testing.T) {
	for name, c := range map[string]struct {
		build   func(b *builder, n int) *tensor.Value
		weights int
	}{
		"pixels": {func(b *builder, n int) *tensor.Value { return b.conv2D(b.input(1, 8, n, n), 16, 3, 1) }, 8 * 16 * 9},
		"tokens": {func(b *builder, n int) *tensor.Value {
			return b.binary("mul", b.op(&tensor.MatMul{}, b.input(n, 70), b.weights(70, 90)), b.weights(90))
		}, 70 * 90},
	} {
		for _, n := range []int{4, 40} {
			b := newBuilder(1)
			b.output(c.build(b, n))
			simple := mustRun(t, &b.Program)
			if s := simple.Outputs[0].Value.Op.(*tensor.Affine).Terms[0].Stencil; s == nil || len(s.Weights) != c.weights {
				t.Errorf("%d %s: the map is no stencil of %d weights", n, name, c.weights)
			}
			checkEquivalent(t, &b.Program, simple, 1)
		}
	}
}

func BenchmarkResNet20(b *testing.B) {
	p := resNet(32, 3)
	b.ReportAllocs()
	for b.Loop() {
		mustRun(b, p)
	}
}
