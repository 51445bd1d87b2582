package passes

import (
	"errors"
	"testing"

	"github.com/hecc/hecc/passes/internal/schedule"
)

func TestATightBudgetGetsASmallerRing(t *testing.T) {
	t.Parallel()
	b := newBuilder(1)
	p := b.output(b.dense(b.input(1, 64), 30))
	options := optionsFor(b)
	options.Batch, options.Samples = 1024, options.Samples[:40]
	// At this tolerance the larger ring is the faster.
	options.Tolerance = tolerance / 10
	roomy := compile(t, p, options).Report

	var small *schedule.TooSmall
	options.Memory = 1
	if _, err := Run(t.Context(), p, options); !errors.As(err, &small) {
		t.Fatalf("a budget of one byte gives %v", err)
	}
	options.Memory = small.Least
	tight := compile(t, p, options)
	if r := tight.Report; r.LogN >= roomy.LogN || r.PredictedPeakBytes > small.Least {
		t.Errorf("%d bytes give log N %d and a peak of %d, and plenty give log N %d", small.Least, r.LogN, r.PredictedPeakBytes, roomy.LogN)
	}
	if got := relativeError(t, p, simulated(tight.HE), b.samples(20), 20); !(got < tolerance) {
		t.Errorf("error %g", got)
	}
	options.Memory--
	if _, err := Run(t.Context(), p, options); !errors.As(err, &small) {
		t.Errorf("a byte under the least budget gives %v", err)
	}
}
