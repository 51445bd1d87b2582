package runtime

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"testing"
)

func TestOrdinalsKeepTheOrderOfFloats(t *testing.T) {
	numbers := []float64{0, 1e-320, 1e-44, 0.1, float64(float32(0.1)), 1, math.Nextafter(1, 2), 1 + 1.0/(1<<23), math.MaxFloat32, 1e300}
	for _, x := range slices.Clone(numbers) {
		numbers = append(numbers, -x)
	}
	narrow := func(x float64) float32 { return float32(min(max(x, -math.MaxFloat32), math.MaxFloat32)) }
	for _, a := range numbers {
		for _, b := range numbers {
			if cmp.Compare(Ordinal(a, 64), Ordinal(b, 64)) != cmp.Compare(a, b) {
				t.Errorf("the doubles %v and %v are out of order", a, b)
			}
			if cmp.Compare(Ordinal(a, 32), Ordinal(b, 32)) != cmp.Compare(narrow(a), narrow(b)) || Ordinal(a, 32) >= 1<<32 {
				t.Errorf("the floats %v and %v are out of order", a, b)
			}
		}
	}
}

func inOrder(size int) Layout {
	return Layout{Period: 64, Count: 1, Runs: []Run{{Length: size, Stride: 1}}}
}

func TestPackSendsBitsOfAnyFiniteNumber(t *testing.T) {
	spec := Spec{Inputs: []Input{{Name: "x", Shape: []int{2}, Bits: 32, Layout: inOrder(64)}}}
	slots, err := spec.Pack([][]float64{{1, -1e300}})
	if err != nil {
		t.Fatal(err)
	}
	var word uint64
	for _, bit := range slots[0] {
		word = word<<1 | uint64(bit)
	}
	if want := uint64(0xbf800000_00800001); word != want {
		t.Errorf("the bits are %x, want %x", word, want)
	}
	if _, err := spec.Pack([][]float64{{1, math.NaN()}}); err == nil {
		t.Error("NaN was packed")
	}
	spec.Inputs[0].Bits = 16
	if _, err := spec.Pack([][]float64{{1, 2}}); err == nil {
		t.Error("a width of 16 was taken")
	}
}

func TestPackSaturatesBeforeItChecksTheRange(t *testing.T) {
	all := func(x float64) Spread { return Spread{Values: []float64{x}} }
	spec := Spec{Inputs: []Input{{
		Shape: []int{2}, Shift: all(0), Scale: all(1), Lo: all(-1), Hi: all(2), Calibrated: true, Clip: []float64{-3, 1}, Layout: inOrder(2),
	}}}
	if slots, err := spec.Pack([][]float64{{50, 0.5}}); err != nil || slots[0][0] != 1 || slots[0][1] != 0.5 {
		t.Errorf("got %v, %v", slots, err)
	}
	if _, err := spec.Pack([][]float64{{-50, 0}}); !errors.Is(err, ErrOutOfRange) {
		t.Errorf("an input that saturates outside the range gave %v", err)
	}
}

func TestStepsOnPairsOfClasses(t *testing.T) {
	for _, c := range []struct {
		kind        StepKind
		pairs, want []float64
	}{
		{Vote, []float64{1, -2, 0, -1, -1, 3}, []float64{1, 0, 2, 0, 2, 1}},
		{Rank, []float64{1, -2, 0}, []float64{1 - 1.0/6, 1 - 1.0/6, 1 + 2.0/9}},
		// These are p[i]/(p[i]+p[j]) for the wanted p.
		{Couple, []float64{5.0 / 8, 5.0 / 7, 3.0 / 5}, []float64{0.5, 0.3, 0.2}},
	} {
		got, err := Step{Kind: c.kind, Size: 3}.Apply(c.pairs)
		if err != nil || !slices.EqualFunc(got, c.want, func(a, b float64) bool { return math.Abs(a-b) < 0.005 }) {
			t.Errorf("kind %d gives %v, %v, want %v", c.kind, got, err, c.want)
		}
	}
	for _, step := range []Step{{Kind: Vote, Size: 3}, {Kind: Couple, Size: 1}, {Kind: Rank, Size: math.MaxInt}, {Kind: Clip, Lo: 1}} {
		if _, err := step.Apply(make([]float64, 4)); err == nil {
			t.Errorf("%+v was applied to 4 elements", step)
		}
	}
}
