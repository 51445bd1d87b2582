package approximate

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/calibrate"
	"github.com/hecc/hecc/passes/internal/domain"
	"github.com/hecc/hecc/runtime"
)

const (
	// headroom is how much wider than the calibrated range an interval is. Unseen inputs often pass the
	// range by half.
	headroom = 2
	// channelFloor keeps a channel that was quiet in calibration from getting a narrow interval.
	channelFloor = 0.5
	// An interval gives way to proved bounds that are at most this much wider, and can then not be left.
	provedReach = 1.5
	// provedPadding is room for noise beyond such bounds.
	provedPadding = 0.02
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
	// singular says that the function has a pole or a root beside the interval.
	singular bool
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

// chooseInterval takes the proved bounds of the function's argument, and its magnitudes in two halves of the samples.
func chooseInterval(v *tensor.Value, proved tensor.Range, halves [2][]float64) interval {
	f, seen := v.Op.(*tensor.Func).Expr.Eval, v.Args[0].Range
	lo, hi := slices.Min(seen.Lo), slices.Max(seen.Hi)
	// If f(r·u) = r·f(u), one series serves channels of any size.
	radii := channelRadii(v.Shape, calibrate.Magnitudes(seen), calibrate.Magnitudes(&proved), halves)
	if isHomogeneous(v, slices.Max(radii.Values)) {
		return interval{center: uniform(0), radius: radii, gain: radii, target: f}
	}
	if in, ok := singularInterval(v); ok {
		return in
	}
	size := slices.Max(calibrate.Magnitudes(v.Range))
	span := max(hi-lo, 1e-3*max(-lo, hi), 1e-9)
	margin := span * (headroom - 1) / 2
	lo, hi = extend(f, lo, -margin, size), extend(f, hi, margin, size)
	for side, bound := range [2]float64{slices.Min(proved.Lo) - provedPadding*span, slices.Max(proved.Hi) + provedPadding*span} {
		end := [2]*float64{&lo, &hi}[side]
		if further := (bound - *end) * float64(2*side-1); further <= (provedReach-1)*span && peak(f, *end, bound) <= maxGrowth*size {
			*end = bound
		}
	}
	center, radius := (lo+hi)/2, max((hi-lo)/2, 1e-12)
	// About zero, most activations are odd or even but for a linear term, which halves the work.
	if wider := radius + math.Abs(center); wider < 1.15*radius && peak(f, -wider, wider) <= maxGrowth*size {
		center, radius = 0, wider
	}
	gain := peak(f, center-radius, center+radius)
	if gain <= calibrate.Smallest || math.IsInf(gain, 0) {
		gain = 1
	}
	target := func(u float64) float64 { return f(center+radius*u) / gain }
	return interval{center: uniform(center), radius: uniform(radius), gain: uniform(gain), target: target}
}

// channelRadii gives each channel room for what it showed, and for what channels like it did.
func channelRadii(shape tensor.Shape, seen, proved []float64, halves [2][]float64) runtime.Spread {
	const anySize = 1e-12
	greatest, sizes := slices.Max(seen), make([]float64, len(seen))
	for e := range sizes {
		// A channel in smaller units is not quiet, and its own weights show that.
		sizes[e] = max(seen[e], channelFloor*min(greatest, proved[e]/2))
	}
	radius := calibrate.ByChannel(shape, sizes, anySize)
	shareSurprises(radius, halves)
	floats.Scale(headroom, radius.Values)
	bounds := greatestOf(radius, proved)
	for c, bound := range bounds {
		if bounds[c] = max(bound*(1+provedPadding), anySize*radius.Values[c]); !(bounds[c] <= provedReach*radius.Values[c]) {
			return radius
		}
	}
	return runtime.Spread{Values: bounds, Stride: radius.Stride}
}

// shareSurprises finds the channels in which one half of the samples left the interval that the other
// half would have given, as rare matches and peaks do. The next sample may do that in any channel.
func shareSurprises(sizes runtime.Spread, halves [2][]float64) {
	first, second := greatestOf(sizes, halves[0]), greatestOf(sizes, halves[1])
	ratio, peak := 1.0, 0.0
	for c := range first {
		if quiet, loud := min(first[c], second[c]), max(first[c], second[c]); quiet > 0 && loud > headroom*quiet {
			ratio, peak = max(ratio, loud/quiet), max(peak, loud)
		}
	}
	for c, size := range sizes.Values {
		sizes.Values[c] = max(size, min(ratio*min(first[c], second[c]), peak))
	}
}

// greatestOf returns the greatest of the sizes in each of a spread's channels.
func greatestOf(channels runtime.Spread, sizes []float64) []float64 {
	greatest := make([]float64, len(channels.Values))
	for e, size := range sizes {
		c := e / channels.Stride % len(greatest)
		greatest[c] = max(greatest[c], size)
	}
	return greatest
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

// isHomogeneous reports whether a function is two rays from the origin, like ReLU, up to ±reach.
func isHomogeneous(v *tensor.Value, reach float64) bool {
	e := v.Op.(*tensor.Func).Expr
	right, left := e.Eval(1), e.Eval(-1)
	gap := func(x float64) float64 { return e.Eval(x) - max(x, 0)*right - max(-x, 0)*left }
	if peak(gap, -reach, reach) > 1e-12*reach || peak(gap, -1, 1) > 1e-12 {
		return false
	}
	// The probes would miss a narrow step.
	return !domain.HasStep(v) || !slices.ContainsFunc(domain.Jumps(e, -reach, reach), func(j domain.Jump) bool { return j.Height > 1e-9*reach })
}
