package passes

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	goruntime "runtime"
	"slices"
	"strings"
	"testing"

	"github.com/hecc/hecc/ir"
	"github.com/hecc/hecc/ir/he"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/runtime"
)

func (b *builder) padded(x *tensor.Value, channels, groups int) *tensor.Value {
	conv := &tensor.Conv{Strides: []int{1, 1}, Pads: []int{1, 1, 1, 1}, Dilations: []int{1, 1}, Groups: groups}
	return b.apply(conv, x, b.weights(9*x.Shape[1]/groups, channels, x.Shape[1]/groups, 3, 3))
}

// mirrored repeats the last row of each plane, so that some elements are read as two.
func (b *builder) mirrored(x *tensor.Value) *tensor.Value {
	shape := slices.Clone(x.Shape)
	shape[2]++
	var index []int32
	for e := range shape.Size() {
		plane, place := e/shape[2:].Size(), e%shape[2:].Size()
		index = append(index, int32(plane*x.Shape[2:].Size()+min(place/shape[3], shape[2]-2)*shape[3]+place%shape[3]))
	}
	return b.shaped(&tensor.Gather{Index: index}, shape, x)
}

func TestStencilsGiveTheReferenceUnderEncryption(t *testing.T) {
	for name, build := range map[string]func(b *builder) *tensor.Value{
		"inverted residual": func(b *builder) *tensor.Value {
			x := b.strided(b.input(1, 3, 20, 18), 6, 3)
			return b.binary("add", x, b.padded(b.square(b.padded(x, 12, 6)), 6, 1))
		},
		"sum of two maps of one tensor": func(b *builder) *tensor.Value {
			x := b.input(1, 4, 9, 9)
			return b.binary("add", b.padded(x, 8, 1), b.padded(x, 8, 2))
		},
		"repeated columns": func(b *builder) *tensor.Value { return b.padded(b.mirrored(b.square(b.input(1, 4, 9, 9))), 5, 1) },
		"tokens": func(b *builder) *tensor.Value {
			x := b.binary("mul", b.dense(b.input(1, 7, 33), 40), b.weights(1, 40))
			return b.apply(&tensor.MatMul{}, b.weights(7, 1, 20, 7), b.square(x))
		},
		"pool": func(b *builder) *tensor.Value {
			return b.apply(&tensor.Reduce{Name: "add", Axes: []int{2, 3}}, b.square(b.input(1, 20, 15, 15)))
		},
	} {
		for _, vary := range []func(*Options){func(*Options) {}, func(o *Options) { o.maxPeriod = 256 }, func(o *Options) { o.Batch = 3 }} {
			b := newBuilder(1)
			p := b.output(build(b))
			options := optionsFor(b)
			vary(&options)
			result := compile(t, p, options)
			if !slices.ContainsFunc(mapsOf(result.HE), func(m *runtime.LinearMap) bool { return len(m.Terms) > 0 }) {
				t.Errorf("%s has no recipes", name)
			}
			unseen := b.samples(30)
			if got := max(relativeError(t, p, encrypted(t, result.HE), unseen, 1), relativeError(t, p, simulated(result.HE), unseen, 3)); !(got < tolerance) {
				t.Errorf("%s, at a period of %d and a batch of %d: the error is %g", name, options.maxPeriod, options.Batch, got)
			}
		}
	}
}

func TestStencilsSurviveTheTextForms(t *testing.T) {
	b := newBuilder(1)
	result := compile(t, b.output(b.dense(b.square(b.input(1, 5, 30)), 30)), optionsFor(b))
	var tensorText, heText strings.Builder
	if err := errors.Join(result.Tensor.Print(&tensorText, true), result.HE.Print(&heText, true)); err != nil || !strings.Contains(tensorText.String(), "stencil{") {
		t.Fatalf("got %v and\n%.300s", err, &tensorText)
	}
	for _, evaluate := range []evaluator{must(tensor.Parse(tensorText.String())).Run, simulated(must(he.Parse(heText.String())))} {
		if got := relativeError(t, b.program, evaluate, b.samples(20), 3); !(got < tolerance) {
			t.Errorf("the error is %g", got)
		}
	}
}

func TestCodeThatReadsOnlyListsAndValuesSeesTheWholeProgram(t *testing.T) {
	b := newBuilder(1)
	p := b.output(b.dense(b.square(b.input(1, 5, 30)), 30))
	options := optionsFor(b)
	options.Compact = false
	result := compile(t, p, options)
	if got := relativeError(t, p, encrypted(t, result.HE), b.samples(20), 1); !(got < tolerance) {
		t.Errorf("with both forms, the error is %g", got)
	}
	maps := mapsOf(result.HE)
	m := maps[len(maps)-1]
	whole := m.Diagonals
	if m.Diagonals = whole[1:]; !strings.Contains(fmt.Sprint(result.HE.Verify()), "lies on 0 diagonals") {
		t.Errorf("without a diagonal, the verifier says %v", result.HE.Verify())
	}
	m.Diagonals, m.Terms, result.Tensor.Outputs[0].Value.Op.(*tensor.Affine).Terms[0].Stencil = whole, nil, nil
	for _, evaluate := range []evaluator{result.Tensor.Run, simulated(result.HE)} {
		if got := relativeError(t, p, evaluate, b.samples(20), 3); !(got < tolerance) {
			t.Errorf("the error is %g", got)
		}
	}
}

func TestTheWeightsFileHardlyGrowsWithTokensOrPixels(t *testing.T) {
	for name, c := range map[string]struct {
		build       func(b *builder, n int) *tensor.Value
		least, most int
	}{
		"tokens": {func(b *builder, n int) *tensor.Value { return b.dense(b.input(1, n, 128), 96) }, 1, 16},
		"pixels": {func(b *builder, n int) *tensor.Value { return b.padded(b.input(1, 32, n, n), 32, 1) }, 4, 16},
	} {
		size := func(n int) float64 {
			b := newBuilder(1)
			p := b.output(c.build(b, n))
			options := optionsFor(b)
			options.Samples = options.Samples[:40]
			constants, _ := compile(t, p, options).HE.Constants()
			var file bytes.Buffer
			must(runtime.WriteWeights(&file, constants))
			return float64(file.Len())
		}
		if few, many := size(c.least), size(c.most); math.Abs(many/few-1) > 0.2 {
			t.Errorf("%d %s take %.0f bytes, and %d take %.0f", c.least, name, few, c.most, many)
		}
	}
}

func TestWhatCannotFitIsRefusedBeforeItIsAllocated(t *testing.T) {
	for _, c := range []struct {
		mode  Mode
		build func(b *builder) *tensor.Value
		want  string
	}{
		{FHE, func(b *builder) *tensor.Value { return b.padded(b.input(1, 1, 512, 512), 200, 1) }, `node "n2" (Test): compiling needs at least`},
		{Assisted, func(b *builder) *tensor.Value { return b.padded(b.input(1, 3, 2048, 2048), 1, 1) }, `node "n0" (Test): compiling needs at least`},
		{FHE, func(b *builder) *tensor.Value {
			return b.apply(&tensor.MatMul{}, b.input(1, 512, 256), b.input(1, 256, 512))
		}, `node "n2" (Test): compiling needs at least`},
		{FHE, func(b *builder) *tensor.Value { return b.padded(b.input(1, 48, 1024, 1024), 48, 1) }, `node "n2" (Test): the model is too large: one sample takes 21794 million`},
	} {
		b := newBuilder(1)
		p := b.output(c.build(b))
		var before, after goruntime.MemStats
		goruntime.ReadMemStats(&before)
		_, err := Run(t.Context(), p, Options{Mode: c.mode, Lo: -1, Hi: 1, Tolerance: tolerance, Memory: 2 << 30})
		goruntime.ReadMemStats(&after)
		if !is[*ir.Error](err) || !strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 16<<20 {
			t.Errorf("%s: it allocated %d bytes", c.want, allocated)
		}
	}
}

func TestABatchWithTooManyDiagonalsIsRefused(t *testing.T) {
	b := newBuilder(1)
	p := b.output(b.padded(b.input(1, 16, 24, 24), 16, 1))
	options := optionsFor(b)
	options.Samples, options.Batch, options.Memory = options.Samples[:40], 1<<15, 1<<20
	if _, err := Run(t.Context(), p, options); err == nil || !strings.Contains(err.Error(), `node "n2" (Test): compiling needs more memory`) {
		t.Errorf("got %v", err)
	}
}
