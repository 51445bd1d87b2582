package passes

import (
	"math"
	"testing"
)

// The samples avoid the steep part but for a few, so the degree is high while noise seems to matter little.
func TestALongSeriesSurvivesAnArgumentOfZero(t *testing.T) {
	t.Parallel()
	if testing.Short() {
		t.Skip("evaluates a series of degree 1023 on ciphertexts")
	}
	b := newBuilder(1)
	x := b.input(1, 5)
	p := b.output(b.binary("mul", x, b.unary("sigmoid", b.binary("mul", b.number(200), b.binary("sub", b.unary("abs", x), b.number(1.5))))))
	options := optionsFor(b)
	for _, sample := range options.Samples {
		share := b.Float64()
		for e := range sample[0] {
			sample[0][e] = max(-2, min(float64(e-2)*(1+share*share*(b.Float64()-0.5)), 2))
		}
	}
	result := compile(t, p, options)
	if degree := result.Report.Approximations[0].Degree; degree < 500 {
		t.Fatalf("the degree is only %d", degree)
	}
	got, err := encrypted(t, result.HE)([][]float64{{-2, -1, 0, 1, 2}})
	if err != nil {
		t.Fatal(err)
	}
	for e, want := range []float64{-2, 0, 0, 0, 2} {
		if !(math.Abs(got[0][e]-want) < 0.02) {
			t.Errorf("element %d is %g, want %g", e, got[0][e], want)
		}
	}
}
