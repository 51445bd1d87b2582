package runtime

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err error, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if err == nil || !strings.Contains(err.Error(), text) {
			t.Fatalf("got error %v, want one with %q", err, text)
		}
	}
}

func wantClose(t testing.TB, got, want []float64, tolerance float64) {
	t.Helper()
	if !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) <= tolerance }) {
		t.Fatalf("got %v, want %v within %g", got, want, tolerance)
	}
}

func everywhere(x float64) Spread { return Spread{Values: []float64{x}} }

// dense lays size elements out in order.
func dense(size, period int) Layout {
	return Layout{Period: period, Count: (size + period - 1) / period, Runs: []Run{{Length: size, Stride: 1}}}
}

func unitInput(name string, size, period, level int) Input {
	return Input{
		Name: name, Shape: []int{size}, Level: level, Layout: dense(size, period),
		Shift: everywhere(0), Scale: everywhere(1), Lo: everywhere(-1), Hi: everywhere(1),
	}
}

func TestPackShiftsScalesAndPlaces(t *testing.T) {
	spec := Spec{Inputs: []Input{{
		Name: "x", Shape: []int{2, 2},
		Shift: Spread{Values: []float64{1, 10}, Stride: 2}, Scale: everywhere(2), Lo: everywhere(0), Hi: everywhere(20),
		Layout: Layout{Period: 4, Count: 2, Runs: []Run{{0, 4, 0, 2, 0}, {2, 2, 7, -2, 0}}},
	}}}
	slots, err := spec.Pack([][]float64{{3, 5, 16, 18}})
	must(t, err)
	wantClose(t, slots[0], []float64{1, 0, 2, 0, 3, 4, 4, 3}, 0)
}

func TestPackRefusals(t *testing.T) {
	spec := Spec{Inputs: []Input{unitInput("seen", 2, 2, 0), unitInput("image", 6, 8, 0)}}
	spec.Inputs[0].Calibrated, spec.Inputs[0].Columns = true, []string{"age", "income"}
	spec.Inputs[1].Shape = []int{2, 3}
	for name, c := range map[string]struct {
		inputs  [][]float64
		flagged bool
		want    string
	}{
		"count":      {[][]float64{{0, 0}}, false, "takes 2 inputs, not 1"},
		"size":       {[][]float64{{0, 0}, {0}}, false, `input "image" has 1 elements, and its shape [2 3] takes 6`},
		"NaN":        {[][]float64{{0, 0}, {0, 0, 0, 0, math.NaN(), 0}}, false, `element [1 1] of input "image" is NaN`},
		"Inf":        {[][]float64{{0, math.Inf(1)}, make([]float64, 6)}, false, `column "income" of input "seen" is +Inf`},
		"calibrated": {[][]float64{{0, 3}, make([]float64, 6)}, true, "is 3, outside the calibrated range -1:1"},
		"assumed":    {[][]float64{{0, 0}, {0, 254.01, -2.1234, 0, 0, 0}}, false, "--input-range=-2.13:255,"},
		"both":       {[][]float64{{0, 3}, {2, 0, 0, 0, 0, 0}}, false, "--input-range=-1:2,"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := spec.Pack(c.inputs)
			wantError(t, err, c.want)
			if errors.Is(err, ErrOutOfRange) != c.flagged {
				t.Errorf("matches ErrOutOfRange: %v", !c.flagged)
			}
		})
	}

	zeros := make([]float64, 6)
	must(t, spec.CheckSamples([][][]float64{{{0, 3}, zeros}}))
	err := spec.CheckSamples([][][]float64{{{0, 0}, zeros}, {{0, 0}, {2, 0, 0, 0, 0, 0}}, {{0, 0}, {9, -4, 0, 0, 0, 0}}})
	wantError(t, err, "sample 2: element [0 0]", "--input-range=-4:9,")
}

func TestPackAdmitsTheFloat32OfABound(t *testing.T) {
	spec := Spec{Inputs: []Input{unitInput("x", 1, 1, 0)}}
	spec.Inputs[0].Hi = everywhere(0.1)
	_, err := spec.Pack([][]float64{{float64(float32(0.1))}})
	must(t, err)
}

func TestRoundUp(t *testing.T) {
	for x, want := range map[float64]float64{0: 0, 1: 1, 0.1: 0.1, 1.001: 1.01, 999.2: 1000, -1.239: -1.23, -0.9996: -0.999, 1e-9 + 1e-15: 1.01e-9} {
		if got := roundUp(x); got != want {
			t.Errorf("roundUp(%v) = %v, want %v", x, got, want)
		}
	}
}

func TestUnpackAveragesRoundsAndScales(t *testing.T) {
	spec := Spec{
		Results: []Result{{Size: 3, Limit: 2, Grid: 0.25, Scale: 10,
			Layout: Layout{Period: 4, Count: 1, Runs: []Run{{0, 3, 0, 1, 0}, {0, 1, 3, 1, 0}}}}},
		Outputs: []Output{{Shape: []int{3}}},
	}
	outputs, err := spec.Unpack([][]float64{{0.3, -0.01, -1.2, 0.74}})
	must(t, err)
	wantClose(t, outputs[0], []float64{5, 0, -12.5}, 0)
	if math.Signbit(outputs[0][1]) {
		t.Error("a zero shows the sign of its noise")
	}
	for _, garbage := range []float64{2.01, -3, math.NaN()} {
		if _, err := spec.Unpack([][]float64{{0, 0, 0, garbage}}); !errors.Is(err, ErrOutOfRange) {
			t.Errorf("a slot of %v gave %v", garbage, err)
		}
	}
	_, err = spec.Unpack([][]float64{{0}})
	wantError(t, err, "has 4 slots, not 1")
}

func TestFinalSteps(t *testing.T) {
	ln := math.Log
	logs := []float64{ln(1), ln(3), ln(4), ln(4), ln(2), ln(2)}
	rows, columns := Step{Size: 3, Stride: 1}, Step{Size: 2, Stride: 3}
	along := func(kind StepKind, axis Step) Step { axis.Kind = kind; return axis }
	for name, c := range map[string]struct {
		output   Output
		in, want []float64 // no want: the sample is flagged
	}{
		"sigmoid":        {Output{Steps: []Step{{Kind: Sigmoid}}}, []float64{0, ln(3), -900}, []float64{0.5, 0.75, 0}},
		"softmax":        {Output{Steps: []Step{along(Softmax, rows)}}, logs, []float64{0.125, 0.375, 0.5, 0.5, 0.25, 0.25}},
		"softmax across": {Output{Steps: []Step{along(Softmax, columns)}}, logs, []float64{0.2, 0.6, 2. / 3, 0.8, 0.4, 1. / 3}},
		"large logits":   {Output{Steps: []Step{along(LogSoftmax, rows)}}, []float64{900, 900, 0}, []float64{-ln(2), -ln(2), -900 - ln(2)}},
		"normalize":      {Output{Steps: []Step{along(Normalize, rows)}}, []float64{1, -1, 2, 0, 0, 0}, []float64{0.25, -0.25, 0.5, 0, 0, 0}},
		"first greatest": {Output{Steps: []Step{along(ArgMax, columns)}}, []float64{1, 5, 2, 3, 5, 0}, []float64{1, 0, 0}},
		"label": {Output{Integer: true, Steps: []Step{along(ArgMax, rows), {Kind: Lookup, Table: []int64{7, 8, -9}}}},
			logs, []float64{-9, 7}},
		"integer":       {Output{Integer: true}, []float64{2.9, -1.1}, []float64{3, -1}},
		"outside table": {Output{Steps: []Step{{Kind: Lookup, Table: []int64{7}}}}, []float64{1}, nil},
		"outside names": {Output{Integer: true, Names: []string{"a"}}, []float64{-1}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			c.output.Shape = []int{max(len(c.want), 1)}
			spec := Spec{
				Results: []Result{{Size: len(c.in), Layout: dense(len(c.in), 1), Limit: 1000, Scale: 1}},
				Outputs: []Output{c.output, {Shape: []int{len(c.in)}}},
			}
			outputs, err := spec.Unpack([][]float64{c.in})
			if c.want == nil {
				if !errors.Is(err, ErrOutOfRange) {
					t.Fatalf("got %v, %v", outputs, err)
				}
				return
			}
			must(t, err)
			wantClose(t, outputs[0], c.want, 1e-12)
			wantClose(t, outputs[1], c.in, 0) // one output's steps leave the other alone
		})
	}
}

func TestPackHoldsElementsToTheirChoices(t *testing.T) {
	spec := Spec{Inputs: []Input{unitInput("x", 2, 2, 0)}}
	spec.Inputs[0].Choices = []Choice{{Elements: []int{1}, Values: []float64{-1, 0, 1}}}
	_, err := spec.Pack([][]float64{{0.5, 1}})
	must(t, err)
	if _, err = spec.Pack([][]float64{{1, 0.5}}); !errors.Is(err, ErrOutOfRange) {
		t.Errorf("got %v", err)
	}
	wantError(t, err, `element [1] of input "x" is 0.5`, "none of the 3 values from -1 to 1")
	spec.Inputs[0].Choices[0].Elements[0] = 2
	_, err = spec.Pack([][]float64{{1, 1}})
	wantError(t, err, "invalid program", "choice 0")
}

func TestUnpackGivesElementsTheirOwnUnitsAndHeedsTheFuse(t *testing.T) {
	each := func(values ...float64) Spread { return Spread{Values: values, Stride: 1} }
	spec := Spec{
		Results: []Result{
			{Size: 2, Layout: dense(2, 2), Limit: 3, Grid: 0.25, Scale: 1, Grids: each(0.25, 0.125), Scales: each(1024, 0.5), Shifts: each(4096, -1)},
			{Size: 1, Layout: dense(1, 2), Limit: 16, Grid: 0.5, Scale: 0.25, Fuse: 0.75},
		},
		Outputs: []Output{{Name: "y", Shape: []int{2}}},
	}
	outputs, err := spec.Unpack([][]float64{{0.6, 0.6}, {3, 0}})
	must(t, err)
	wantClose(t, outputs[0], []float64{4608, -0.6875}, 0)
	if _, err := spec.Unpack([][]float64{{0.6, 0.6}, {4, 0}}); !errors.Is(err, ErrOutOfRange) {
		t.Errorf("a fuse of 1 gives %v", err)
	}
	spec.Results[0].Grids.Values[1] = 0
	_, err = spec.Unpack([][]float64{{0.6, 0.6}, {0, 0}})
	wantError(t, err, "invalid program", "grid is not positive")
}
