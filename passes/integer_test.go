package passes

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/runtime"
)

// integerProgram applies f to a row of 8, and calls the result an integer.
func integerProgram(b *builder, wholeInput bool, f func(x *tensor.Value) *tensor.Value) *tensor.Program {
	x := b.input(1, 8)
	x.Op.(*tensor.Input).Integer = wholeInput
	p := b.output(f(x))
	p.Outputs[0].Integer = true
	return p
}

// One hundredth of these outputs' spread is far over a half.
func TestWideIntegersAreExact(t *testing.T) {
	t.Parallel()
	b := newBuilder(1)
	p := integerProgram(b, true, func(x *tensor.Value) *tensor.Value { return b.binary("mul", x, x) })
	evaluate := simulated(compile(t, p, Options{Lo: -1000, Hi: 1000, Tolerance: tolerance, Memory: 12 << 30}).HE)
	sample := [][]float64{{-1000, -731, -1, 0, 2, 97, 998, 999}}
	if got, want := must(evaluate(sample))[0], must(p.Run(sample))[0]; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	sample[0][3] = 0.5
	if _, err := evaluate(sample); err == nil || !strings.Contains(err.Error(), "takes whole numbers") {
		t.Errorf("a fraction gives %v", err)
	}
}

func TestAnInputOnAStepIsFlagged(t *testing.T) {
	t.Parallel()
	b := newBuilder(1)
	p := integerProgram(b, false, func(x *tensor.Value) *tensor.Value { return b.unary("sign", x) })
	options := optionsFor(b)
	for _, sample := range options.Samples {
		for e := range sample[0] {
			sample[0][e] = (0.5 + b.Float64()/2) * float64(2*b.IntN(2)-1)
		}
	}
	evaluate, flagged := simulated(compile(t, p, options).HE), 0
	for x := 0.002; x < 1; x *= 1.2 {
		got, err := evaluate([][]float64{{x, -x, 1, 1, 1, 1, 1, 1}})
		if errors.Is(err, runtime.ErrOutOfRange) && x < 0.5 {
			flagged++
		} else if err != nil || x > 0.15 && (got[0][0] != 1 || got[0][1] != -1) {
			t.Errorf("the sign of ±%.2f is %v, %v", x, got, err)
		}
	}
	if flagged == 0 {
		t.Error("no input was flagged")
	}
}

func TestRefusalsNameTheirCause(t *testing.T) {
	t.Parallel()
	for want, c := range map[string]struct {
		function string
		hi       float64
	}{
		"does not come out whole":      {"neg", 100},
		"no polynomial follows a step": {"floor", 10000},
		`input "x0" reaches`:           {"neg", 1e200},
	} {
		b := newBuilder(1)
		p := integerProgram(b, false, func(x *tensor.Value) *tensor.Value { return b.unary(c.function, x) })
		_, err := Run(t.Context(), p, Options{Hi: c.hi, Tolerance: tolerance, Memory: 12 << 30})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
