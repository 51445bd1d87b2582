package approximate

import (
	"math"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/domain"
)

const (
	// A series of degree n is not held to a function within an angle of blindAngle/n from a step. Further
	// off it is right to about a thousandth of the step, whatever the samples were.
	blindAngle = 8
	// The guard of a step has died away at this many times that angle.
	guardedAngles = 1.6
	// A jump under this share of all that the function varies by is only rounding.
	slightJump = 0.005
)

// steps holds the angles, arccos u, at which a function jumps.
type steps []float64

// distance returns the angle from u to the nearest step.
func (s steps) distance(u float64) float64 {
	nearest, angle := math.Inf(1), math.Acos(u)
	for _, step := range s {
		nearest = min(nearest, math.Abs(angle-step))
	}
	return nearest
}

// blind marks the nodes that are too near a step for a degree. It is nil if there is no step.
func (s steps) blind(degree int) []bool {
	if len(s) == 0 {
		return nil
	}
	blind := make([]bool, nodes)
	for i, u := range points {
		blind[i] = s.distance(u) < blindAngle/float64(degree+1)
	}
	return blind
}

// evenWeights heeds no sample. The blind nodes keep a trace, so that the series stays tame there.
func evenWeights(blind []bool) []float64 {
	weights := slices.Repeat([]float64{1.0 / nodes}, nodes)
	for i := range weights {
		if blind[i] {
			weights[i] *= 1e-7
		}
	}
	return weights
}

func (s *site) steps() steps {
	if s.fitter == nil {
		return nil
	}
	return s.fitter.steps
}

func (s *site) hasSteps() bool { return len(s.steps()) > 0 }

// mayFlag reports whether an ordinary sample can come too near a step.
func (s *site) mayFlag() bool { return s.hasSteps() || s.sign != nil && s.sign.Flags }

func (s *site) jumps() (found steps) {
	if !domain.HasStep(s.value) {
		return nil
	}
	center, radius := s.interval.center.At(0), s.interval.radius.At(0)
	varies := slices.Max(s.value.Range.Hi) - slices.Min(s.value.Range.Lo)
	for _, jump := range domain.Jumps(s.expr, center-radius, center+radius) {
		angle := math.Acos(min(max((jump.At-center)/radius, -1), 1))
		if jump.Height > max(slightJump*varies, 1e-6*s.interval.gain.At(0)) && (len(found) == 0 || found[len(found)-1]-angle > 1e-9) {
			found = append(found, angle)
		}
	}
	return found
}

// cliffs finds where a continuous function is so steep that it is as good as a step.
func (s *site) cliffs() (found steps) {
	const width = 2 * nodes >> maxDepth
	for i := 0; i+width < nodes && !s.interval.singular; i += width / 2 {
		if math.Abs(s.fitter.target[i+width]-s.fitter.target[i]) > roughly {
			found = append(found, math.Acos(points[i+width/2]))
		}
	}
	return found
}

// clearSteps takes the least depth whose margins the samples keep well clear of, or else the greatest.
func (s *site) clearSteps() error {
	const leastDepth, clearance = 5, 2
	s.depth = leastDepth
	for s.depth < maxDepth && (s.nearSteps(s.depth, clearance) > 0 || s.at(s.depth).worst > roughly) {
		s.depth++
	}
	if s.nearSteps(s.depth, 1) > mostFlagged {
		return s.stepRefusal()
	}
	return nil
}

// nearSteps counts the elements of an average sample within so many margins of a step.
func (s *site) nearSteps(depth int, margins float64) float64 {
	return s.usage.mean(func(u float64) float64 {
		if s.steps().distance(u) < margins*guardedAngles*blindAngle/math.Ldexp(1, depth) {
			return 1
		}
		return 0
	})
}

// margin is the furthest from a step that an argument is flagged, in the argument's own units.
func (s *site) margin() float64 {
	if s.sign != nil {
		return marginsStated * s.sign.Margin
	}
	if !s.hasSteps() {
		return 0
	}
	return s.interval.radius.At(0) * guardedAngles * blindAngle / math.Ldexp(1, s.depth)
}

// guard returns a series that is at least 1 wherever a series of some depth is blind. It is the square of a bell
// around each step, and so never negative.
func (s steps) guard(depth int) []float64 {
	const width = 5.6
	terms := 1 << depth
	bells := func(u float64) (sum float64) {
		for _, step := range s {
			// A step near an end of the interval has a mirror image, as every function of a cosine has.
			for _, centre := range [...]float64{step, -step, 2*math.Pi - step} {
				gap := (math.Acos(u) - centre) * float64(terms)
				sum += math.Exp((blindAngle*blindAngle - gap*gap) / (2 * width * width))
			}
		}
		return sum
	}
	root := &tensor.Chebyshev{Coefficients: seriesOf(bells, terms/2-1)}
	return seriesOf(func(u float64) float64 { return 1.1 * root.Eval(u) * root.Eval(u) }, terms-2)
}
