package he

import (
	"math"
	"math/bits"

	"github.com/hecc/hecc/runtime"
)

// These describe the runtime's bootstrap. A test holds the model to its measured error.
const (
	// multipleVariance is that of the multiples of the base prime that raising adds, and reach bounds them.
	multipleVariance = 33.0 / 12
	reach            = 12.3125
	// ceiling is the integer that multiplies an argument whose bound is 1.
	ceiling = 64
	// A series of shortDegree misses the sine by shortError, in multiples of the base prime, or by circleError
	// if it is fitted to whole turns.
	shortDegree             = 54
	shortError, circleError = 3e-9, 4.4e-8
	// fullCircleError is that of the longer series on whole turns. Near the multiples alone it has none.
	fullCircleError = 1.9e-9
	// minRatio is the least with which a bootstrap can return its argument.
	minRatio = 16
)

// BootstrapDeviation returns the RMS error that a bootstrap to the top level adds to the real part of
// slots in [-1, 1], averaged over the period's repeats. For a greater bound it is relative to that
// bound. For a smaller one the variance is at most the bound times its square, plus one rounding at
// the result's level. It is infinite if the parameters do not bootstrap.
//
// Deprecated: Only hecc itself needs this.
func BootstrapDeviation(p runtime.ParametersLiteral, period int) float64 {
	shared, own := BootstrapVariances(p, period)
	return math.Sqrt(shared + own)
}

// BootstrapVariances parts the square of BootstrapDeviation into what all the repeats of a slot share, and the average of what
// each has of its own.
//
// Deprecated: Only hecc itself needs this.
func BootstrapVariances(p runtime.ParametersLiteral, period int) (shared, own float64) {
	b := p.Bootstrap
	if b == nil || p.Top() < b.Reserve || b.Ratio < minRatio {
		return math.Inf(1), math.Inf(1)
	}
	m := bootstrapModel{p, float64(int(1) << p.LogN), period}
	// What a straight line cannot follow of the sine, at its worst.
	bend := math.Pi * math.Pi / 6 / (b.Ratio * b.Ratio)
	const power = 1.0 / 3 // of uniform slots
	shared, own = m.toSlots()
	return m.toCoefficients(power) + b.Ratio*b.Ratio*(shared+m.misfit()) + bend*bend, b.Ratio*b.Ratio*own + m.reduction(b.Ratio/(2*math.Pi))
}

// SineDeviation returns the RMS errors of a Sine to the top level whose slots are so many turns, as an RMS too. One
// is in its angle, and the other is added to its result. Both are averaged over the period's repeats, and are
// infinite if the parameters have no such bootstrap.
//
// Deprecated: Only hecc itself needs this.
func SineDeviation(p runtime.ParametersLiteral, period int, turns float64) (inAngle, inResult float64) {
	b := p.Bootstrap
	if b == nil || p.Top() < b.Reserve || !b.Circle {
		return math.Inf(1), math.Inf(1)
	}
	const radians = 2 * math.Pi
	m := bootstrapModel{p, float64(int(1) << p.LogN), period}
	shared, own := m.toSlots()
	inAngle = radians * math.Sqrt(m.toCoefficients(turns*turns*b.Ratio*b.Ratio)/(b.Ratio*b.Ratio)+shared+own)
	inResult = math.Sqrt(m.reduction(1))
	// The longer series errs too little to matter beside noise, but in an exact table, which bounds that error itself.
	if b.Degree <= shortDegree {
		inResult = math.Hypot(inResult, radians*circleError)
	}
	return inAngle, inResult
}

type bootstrapModel struct {
	p      runtime.ParametersLiteral
	n      float64
	period int
}

// noise returns the variances of a division and of a key switch at a level, for a scale of 1.
func (m *bootstrapModel) noise(level int) (rounding, switching float64) {
	l := levelOf(m.p, level)
	share := float64(m.period) / (m.n / 2) * l.scale * l.scale
	return l.rounding * share, l.switching * share
}

// transformStage is one stage of a transform, for the model's period.
type transformStage struct {
	level int
	// gain multiplies the size of a random vector, and encoding is the relative variance that the
	// rounding of the diagonals adds to it.
	gain, encoding float64
}

// stages describes a transform, lowest bits first. Its matrices' scales over its primes multiply to gain.
func (m *bootstrapModel) stages(sizes []int, level func(i int) int, gain float64) []transformStage {
	logCommon, high := math.Log2(gain), 0
	for i, size := range sizes {
		high += size
		logCommon += math.Log2(float64(m.p.Q[level(i)])) - float64(high)/2
	}
	stages, width, low := make([]transformStage, len(sizes)), bits.TrailingZeros(uint(m.period)), 0
	for i, size := range sizes {
		scale := math.Exp2(logCommon/float64(len(sizes)) + float64(low+size)/2)
		radix, period := 1.0, 1.0
		if high := min(low+size, width); high > low {
			radix, period = math.Exp2(float64(high-low)), math.Exp2(float64(high))
		}
		diagonals := radix
		if low+size < width {
			diagonals = 2*radix - 1
		}
		stages[i] = transformStage{level(i), scale * math.Sqrt(radix) / float64(m.p.Q[level(i)]), diagonals / radix * period / 6 / (scale * scale)}
		low += size
	}
	return stages
}

// misfit returns the variance of the reduction's polynomial, in multiples of the base prime.
func (m *bootstrapModel) misfit() float64 {
	switch b := m.p.Bootstrap; {
	case b.Degree > shortDegree && b.Circle:
		return fullCircleError * fullCircleError
	case b.Degree > shortDegree:
		return 0
	case b.Circle:
		return circleError * circleError
	}
	return shortError * shortError
}

// toCoefficients returns the variance up to the raise, for slots whose squares average power. A slot of 1 is the
// base prime over the ratio.
func (m *bootstrapModel) toCoefficients(power float64) float64 {
	b := m.p.Bootstrap
	size := ceiling * levelOf(m.p, b.Reserve).scale
	_, switching := m.noise(b.Reserve)
	variance := switching / (size * size)
	for _, s := range m.stages(b.ToCoefficients, func(i int) int { return b.Reserve - i }, float64(m.p.Q[0])/b.Ratio/size) {
		size *= s.gain
		rounding, switching := m.noise(s.level - 1)
		variance += power/2*s.encoding + (rounding+switching)/(size*size)
	}
	return variance
}

// toSlots returns the variances from the raise to the modular reduction, in multiples of the base prime. The repeats of a slot
// share the matrices' errors, and all that comes before they are summed.
func (m *bootstrapModel) toSlots() (shared, own float64) {
	b := m.p.Bootstrap
	first := len(m.p.Q) - len(b.ToSlots)
	// Of the slots' size, half comes from the sum with the conjugate. That key switch counts once.
	size := b.Scale / reach / 2
	rounding, switching := m.noise(first - 1)
	own = (rounding + (rounding+switching)/4) / (size * size)
	for i, s := range m.stages(b.ToSlots, func(i int) int { return first + i }, b.Scale/reach/float64(m.p.Q[0])/m.n) {
		size /= s.gain
		rounding, switching = m.noise(s.level)
		if shared += multipleVariance * s.encoding; i == len(b.ToSlots)-1 {
			shared += m.fromSparse() / (size * size)
		} else {
			own += (rounding + switching) / (size * size)
		}
	}
	return shared, own
}

// fromSparse returns the variance, for a scale of 1, that leaving the sparse secret adds to the sum of a
// period's repeats. Its one digit is the size of the base prime, and nothing is rounded.
func (m *bootstrapModel) fromSparse() float64 {
	digit := float64(m.p.Q[0])
	for _, prime := range m.p.P[:m.p.Special[len(m.p.Q)-1]] {
		digit /= float64(prime)
	}
	repeats := m.n / 2 / float64(m.period)
	return repeats * m.n / 2 * errorDeviation * errorDeviation * m.n / 12 * digit * digit
}

// reduction returns the variance that the modular reduction's own divisions add to a sine of some amplitude.
func (m *bootstrapModel) reduction(amplitude float64) float64 {
	b, top := m.p.Bootstrap, m.p.Top()
	prime := func(step int) float64 { return float64(m.p.Q[top+7-step]) }
	// The scales of T[2] to T[32], of the sine and the cosine, and of a quotient by a power.
	t2 := b.Scale * b.Scale / prime(0)
	t4 := t2 * t2 / prime(1)
	t8 := t4 * t4 / prime(2)
	t16 := t8 * t8 / prime(3)
	t32 := t16 * t16 / prime(4)
	sine := levelOf(m.p, top).scale * amplitude
	cosine := math.Sqrt(sine * prime(6))
	by8, by16, by32 := cosine*prime(5)/t8, cosine*prime(5)/t16, cosine*prime(5)/t32
	// Each is the RMS derivative of the sine by one of those, over its scale.
	sum := 0.0
	for _, x := range [...]float64{
		499 / t2, 125 / t4, 34 / t8, 11 / t16, 5.6 / t32, 2.83 / cosine, 1 / sine, 2 / by8, 2 / by16, 2 / by32,
		1.5 * t8 / (by16 * prime(4)), 1.5 * t8 / (by32 * prime(4)), 1.5 * t16 / (by32 * prime(4)),
	} {
		sum += x * x
	}
	rounding, _ := m.noise(top)
	return rounding * sum * amplitude * amplitude
}
