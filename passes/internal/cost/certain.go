package cost

import (
	"math"
	"slices"
)

// Exact tables need a bound on the noise, and not its variance. Given the key, an operation's noise in a slot is
// Gaussian, with a variance that is itself exponential, so it passes k deviations with probability exp(-√2·k).
// Bounds on the operations then add up, each times the most that it is amplified.
const (
	deviations = 30
	// SlotFailure bounds the probability that one operation passes its bound in one slot, or that a bootstrap
	// meets a multiple that it cannot remove.
	SlotFailure = 0x1p-59
	// Some slots of a bootstrap amplify its noise this many times more than the RMS one.
	worstSlot = 3.5
	// certainDegree is that of the only modular reduction whose worst error is small: one in its angle, and a trace at the peaks.
	certainDegree, angleMisfit, peakMisfit = 62, 1.5e-6, 1e-10
)

func (op *Op) isTable() bool { return op.Sway != nil && op.Sway.Flat > 0 }

func (op *Op) isExact() bool { return op.isTable() || op.Sway != nil && op.Sway.Slack > 0 }

// IsExact reports whether some results or tables must be exact.
func IsExact(ops []Op) bool {
	return slices.ContainsFunc(ops, func(op Op) bool { return op.isExact() })
}

// slip bounds the error of a value's slots, and for a sine that of its angle too.
type slip struct{ value, angle float64 }

// strain returns the greatest share of its slack that any value can use up, if each operation adds its own slip.
func strain(ops []Op, own func(*Op) slip) (most float64) {
	slips := make([]slip, len(ops))
	for i := range ops {
		op, s := &ops[i], own(&ops[i])
		var first slip
		if len(op.Args) > 0 {
			first = slips[op.Args[0]]
		}
		switch {
		case op.Kind == Sine:
			s.angle += 2 * math.Pi * op.Turns * first.value
		case op.Kind == Drop:
			s = slip{s.value + first.value, first.angle}
		case op.Kind == Bootstrap:
			s.value += first.value + first.angle
		case op.Sway == nil:
			s.value = math.Inf(1)
		case op.isTable():
			angle := first.angle + first.value/op.Sway.Flat
			s.value += op.Sway.Misfit + op.Sway.Curve*angle*angle
			most = max(most, angle/op.Sway.AngleSlack)
		default:
			s.value += op.Sway.Misfit + times(op.Sway.Curve, first.value*first.value)
			for k, arg := range op.Args {
				s.value += times(op.Sway.Slopes[k], slips[arg].value+slips[arg].angle)
			}
			if op.Kind == Product {
				s.value += times(first.value, slips[op.Args[1]].value)
			}
		}
		if op.Sway != nil && op.Sway.Slack > 0 {
			most = max(most, s.value/op.Sway.Slack)
		}
		slips[i] = s
	}
	return most
}

// times lets a factor of 0 stop an error that has no bound.
func times(factor, bound float64) float64 {
	if factor == 0 {
		return 0
	}
	return factor * bound
}

// isCertain reports whether every exact value is within its slack, unless some noise passes its bound.
func (c *Chain) isCertain(ops []Op) bool {
	return !IsExact(ops) || strain(ops, func(op *Op) slip { return c.ownSlip(ops, op) }) <= 1
}

func (c *Chain) ownSlip(ops []Op, op *Op) slip {
	if op.Kind.Bootstraps() {
		return c.bootstrapSlip(*op, ops[op.Args[0]].Range)
	}
	noise := c.noiseOf(op)
	variance := noise.Result
	switch {
	case op.Sway == nil:
	case op.Kind == Series:
		// Each sum of a few terms is rounded apart.
		const termsInSum = 16
		variance = noise.Result*(1+float64(op.Terms)/termsInSum) + op.Sway.Inner*op.Sway.Inner*noise.Inner
	case op.Kind == Linear:
		for k, arg := range op.Args {
			variance += ops[arg].Range * ops[arg].Range * float64(op.fanIn()*op.Steps.encodedWidth()) * noise.Weight
			if op.Steps.Babies > 0 {
				variance += op.Sway.Slopes[k] * op.Sway.Slopes[k] * noise.Inner
			}
		}
	}
	return slip{value: deviations * math.Sqrt(variance)}
}

// fanIn bounds how many slots of its arguments one slot of a result reads.
func (op *Op) fanIn() int {
	if op.Kind != Linear {
		return 1
	}
	return max(op.Steps.Diagonals/op.Count, 1) * max(op.Steps.Blocks, 1)
}

// boundOverDeviation turns the deviation of a bootstrap, which is averaged over a period's repeats, into a bound for each slot.
func boundOverDeviation(period int, n float64) float64 {
	return deviations * worstSlot / math.Sqrt(float64(period)/(n/2))
}

// bootstrapSlip takes every period for the longest, which errs most.
func (c *Chain) bootstrapSlip(op Op, reach float64) slip {
	b := c.Parameters.Bootstrap
	if b == nil || b.Degree != certainDegree {
		return slip{math.Inf(1), math.Inf(1)}
	}
	op.Period = slices.Max(b.Periods)
	factor := boundOverDeviation(op.Period, c.n)
	if op.Kind == Bootstrap {
		return slip{value: op.Bound() * (factor*c.bootstrapDeviation(op.Period) + angleMisfit*b.Ratio/(2*math.Pi))}
	}
	inAngle, inResult := c.sineDeviation(&op, reach)
	return slip{factor*inResult + peakMisfit, factor*inAngle + angleMisfit}
}

// CertainDeviations returns the greatest deviations of bootstraps, and of the angles and the results of sines, that each leave
// most of every slack to other noise.
func CertainDeviations(ops []Op, logN, longestPeriod int) (plain, inAngle, inResult float64) {
	const share = 0.2
	greatest := func(own func(op *Op, bound float64) slip) float64 {
		bound := 1.0
		for bound > 0x1p-50 && !(strain(ops, func(op *Op) slip { return own(op, bound) })-strain(ops, func(*Op) slip { return slip{} }) <= share) {
			bound /= math.Sqrt2
		}
		return bound / boundOverDeviation(longestPeriod, math.Ldexp(1, logN))
	}
	of := func(kind Kind, unit slip) func(*Op, float64) slip {
		return func(op *Op, bound float64) slip {
			if op.Kind != kind {
				return slip{}
			}
			if kind == Bootstrap {
				bound *= op.Bound()
			}
			return slip{bound * unit.value, bound * unit.angle}
		}
	}
	return greatest(of(Bootstrap, slip{value: 1})), greatest(of(Sine, slip{angle: 1})), greatest(of(Sine, slip{value: 1}))
}

// Failure bounds the probability that one exact value is wrong, by counting the slots that it is computed from. It is 0 if
// there is no such value.
func Failure(ops []Op) (most float64) {
	counts, slots := make([]float64, len(ops)), 0.0
	for i := range ops {
		op := &ops[i]
		counts[i], slots = 1, slots+float64(op.Count*op.Period)
		for _, arg := range op.Args {
			counts[i] += float64(op.fanIn()) * counts[arg]
		}
		if counts[i] = min(counts[i], slots); op.isExact() {
			most = max(most, counts[i]*SlotFailure)
		}
	}
	return most
}
