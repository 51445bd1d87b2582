package engine

import (
	"math"
	"testing"
)

// sineError returns the RMS error of the reduction's polynomial at a multiple, over the bound.
func sineError(cosine []float64, multiple int, ratio float64) float64 {
	const steps = 20
	sum := 0.0
	for step := range steps {
		t := float64(multiple) + (float64(2*step+1)/steps-1)/ratio
		c := 0.0
		for k, coefficient := range cosine {
			c += coefficient * math.Cos(float64(2*k)*math.Acos((t-0.25)/usualReach))
		}
		sum += math.Pow(2*c*c-1-math.Sin(2*math.Pi*t), 2) / steps
	}
	return math.Sqrt(sum) * ratio / (2 * math.Pi)
}

// No encrypted test meets the rare multiples, so this one covers them all.
func TestReductionFitsEveryMultiple(t *testing.T) {
	for _, c := range []struct {
		degree                int
		ratio, common, rarest float64
	}{
		{shortDegree, minRatio, 0x1p-20, 0x1p-9}, {shortDegree, 217, 0x1p-19, 0x1p-10}, {shortDegree, 866, 0x1p-18, 0x1p-10},
		{fullDegree, 217, 0x1p-33, 0x1p-25}, {fullDegree, 20000, 0x1p-33, 0x1p-25},
	} {
		cosine := fitCosine(&BootstrapSpec{Degree: c.degree, Ratio: c.ratio})
		for multiple := -maxMultiple; multiple <= maxMultiple; multiple++ {
			limit := c.rarest
			if multiple*multiple <= 4 {
				limit = c.common
			}
			if got := sineError(cosine, multiple, c.ratio); !(got < limit) {
				t.Errorf("degree %d, ratio %g: the error at %d is 2^%.1f", c.degree, c.ratio, multiple, math.Log2(got))
			}
		}
	}
}

// The models of the noise count on these errors. The worst is one of the angle, but for a trace at the sine's peaks.
func TestReductionFitsWholeTurns(t *testing.T) {
	for degree, limit := range map[int]struct{ typical, inAngle, atPeaks float64 }{shortDegree: {2.8e-7, 0, 1.2e-4}, fullDegree: {1.2e-8, 1.5e-6, 1e-10}} {
		spec := &BootstrapSpec{Degree: degree, Circle: true}
		cosine, squares, weights, beyond := fitCosine(spec), 0.0, 0.0, 0.0
		for y := -spec.reach(); y < spec.reach(); y += 0.0005 {
			c := 0.0
			for k, coefficient := range cosine {
				c += coefficient * math.Cos(float64(2*k)*math.Acos(y/spec.reach()))
			}
			gap, weight := math.Abs(2*c*c-1-math.Cos(2*math.Pi*y)), math.Exp(-(y+0.25)*(y+0.25)/((sparseWeight+1)/6.0))
			squares, weights = squares+weight*gap*gap, weights+weight
			beyond = max(beyond, gap-limit.inAngle*math.Abs(math.Sin(2*math.Pi*y)))
		}
		if typical := math.Sqrt(squares / weights); !(typical < limit.typical && beyond < limit.atPeaks) {
			t.Errorf("degree %d: the error is typically %.2g, and passes that of the angle by %.2g", degree, typical, beyond)
		}
	}
}
