package approximate

import (
	"math"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/calibrate"
	"github.com/hecc/hecc/runtime"
)

const (
	// headroom is how much wider than the calibrated range an interval is. A series explodes just
	// outside its interval, and unseen inputs often pass the range by half.
	headroom = 2
	// channelFloor keeps a channel that was quiet in calibration from getting a narrow interval.
	channelFloor = 0.25
	// maxGrowth stops an interval before the function grows to this many times what was seen.
	maxGrowth = 16
	// probes is the number of points at which a function's properties are tested.
	probes = 512
)

// interval maps a function's argument x to u = (x - center) / radius in [-1, 1]. The function's
// value is gain times target(u).
type interval struct {
	center, radius, gain runtime.Spread
	target               func(u float64) float64
	// decays says that the function falls away from a pole, so that its relative error is what counts.
	decays bool
}

// bounds returns the least and the greatest end of any element's interval.
func (in interval) bounds(size int) (lo, hi float64) {
	lo, hi = math.Inf(1), math.Inf(-1)
	for e := range size {
		lo, hi = min(lo, in.center.At(e)-in.radius.At(e)), max(hi, in.center.At(e)+in.radius.At(e))
	}
	return lo, hi
}

func uniform(x float64) runtime.Spread { return runtime.Spread{Values: []float64{x}, Stride: 1} }

func chooseInterval(v *tensor.Value) interval {
	f, seen := v.Op.(*tensor.Func).Expr.Eval, v.Args[0].Range
	lo, hi := slices.Min(seen.Lo), slices.Max(seen.Hi)
	if reach := headroom * max(-lo, hi); isHomogeneous(f, reach) {
		// f(r·u) = r·f(u), so one series serves channels of any size.
		radius := calibrate.ByChannel(v.Shape, calibrate.Magnitudes(seen), channelFloor)
		for c := range radius.Values {
			radius.Values[c] *= headroom
		}
		return interval{center: uniform(0), radius: radius, gain: radius, target: f}
	}
	if in, ok := singularInterval(v); ok {
		return in
	}
	size := slices.Max(calibrate.Magnitudes(v.Range))
	span := max(hi-lo, 1e-3*max(-lo, hi), 1e-9)
	margin := span * (headroom - 1) / 2
	lo, hi = extend(f, lo, -margin, size), extend(f, hi, margin, size)
	lo, hi = reachBend(f, lo, hi)
	center, radius := (lo+hi)/2, max((hi-lo)/2, 1e-12)
	// About zero, most activations are odd or even but for a linear term, which halves the work.
	if wider := radius + math.Abs(center); wider < 1.15*radius && peak(f, -wider, wider) <= maxGrowth*size {
		center, radius = 0, wider
	}
	gain := peak(f, center-radius, center+radius)
	if gain == 0 || math.IsInf(gain, 0) {
		gain = 1
	}
	target := func(u float64) float64 { return f(center+radius*u) / gain }
	return interval{center: uniform(center), radius: uniform(radius), gain: uniform(gain), target: target}
}

// extend moves an end of the range outwards by up to margin, stopping short of where the function
// is undefined or explodes.
func extend(f func(float64) float64, end, margin, size float64) float64 {
	for range 40 {
		if peak(f, end, end+1.25*margin) <= maxGrowth*max(size, 1e-9) {
			return end + margin
		}
		margin *= 0.7
	}
	return end
}

// peak returns the largest magnitude of f between a and b, or infinity if it is undefined there.
func peak(f func(float64) float64, a, b float64) float64 {
	largest := 0.0
	for i := range probes + 1 {
		largest = max(largest, math.Abs(f(a+(b-a)*float64(i)/probes)))
	}
	// Even spacing could step over the commonest pole.
	if min(a, b) < 0 && max(a, b) > 0 {
		largest = max(largest, math.Abs(f(0)))
	}
	if math.IsNaN(largest) {
		return math.Inf(1)
	}
	return largest
}

// isHomogeneous reports whether f is two rays from the origin, like ReLU, up to ±reach.
func isHomogeneous(f func(float64) float64, reach float64) bool {
	right, left := f(1), f(-1)
	gap := func(x float64) float64 { return f(x) - max(x, 0)*right - max(-x, 0)*left }
	return peak(gap, -reach, reach) <= 1e-12*reach && peak(gap, -1, 1) <= 1e-12
}
