package cost

import (
	"iter"
	"math"

	"github.com/hecc/hecc/ir/he"
	"github.com/hecc/hecc/runtime"
)

// The fuse's slot holds FuseGain times its number, and is rounded to FuseGrid. Noise must stay well under that.
const (
	FuseGain      = 4
	FuseGrid      = 0.5
	mostFuseNoise = FuseGrid / 4
	// A guard that is a square adds up the squares of its noise. Its weight is at most MostGapWeight.
	MostGapWeight = 128
	mostFuseBias  = FuseGrid
)

// typicalSlot is the share of the largest slot that most are.
const typicalSlot = 1.0 / 3

// Noise predicts the error that noise causes at the outputs of a program whose levels are placed.
// It adds up, to first order, what he.Program.Simulate draws.
func (c *Chain) Noise(ops []Op) float64 {
	if c.fuseNoise(ops) > mostFuseNoise || c.fuseBias(ops) > mostFuseBias || !c.isCertain(ops) {
		return math.Inf(1)
	}
	total := 0.0
	for op, width := range Widths(ops, int(c.n/2)) {
		share, noise := float64(width)/(c.n/2), c.noiseOf(op)
		variance := noise.Result * share
		switch op.Kind {
		case Series:
			if !isStable(op.Depth, noise.Inner) {
				return math.Inf(1)
			}
			total += op.SquareGain * op.SquareGain * noise.Inner * share
		case Bootstrap:
			both := c.bootstrapVariances(op.Period)
			variance = op.Bound() * op.Bound() * (both[0] + both[1]*float64(width/op.Period))
		case Sine:
			inAngle, inResult := c.sineDeviation(op, typicalSlot*ops[op.Args[0]].Range)
			variance = (inAngle*inAngle + inResult*inResult) * float64(width/op.Period)
		case Linear:
			power := 0.0
			width = max(width, op.Steps.Width)
			for _, arg := range op.Args {
				size := typicalSlot * ops[arg].Range
				power = max(power, size*size)
				if op.Steps.Babies > 0 {
					total += ops[arg].Gain * ops[arg].Gain * noise.Inner * float64(width) / (c.n / 2)
				}
			}
			products := op.Steps.Diagonals / op.Count * max(op.Steps.Blocks, 1)
			variance += power * float64(products*op.Steps.encodedWidth()) * noise.Weight
		case Input, Product, Sum, Drop:
		}
		total += op.Gain * op.Gain * variance
	}
	return math.Sqrt(total)
}

// Widths yields, from the last, the operations that the outputs depend on. With each comes the number of slots beyond
// which all later ones treat its repeats alike, so that decryption averages their noise.
func Widths(ops []Op, slots int) iter.Seq2[*Op, int] {
	return func(yield func(*Op, int) bool) {
		width := 1
		for i := len(ops) - 1; i >= 0; i-- {
			op := &ops[i]
			if op.Fuse {
				continue
			}
			if width = max(width, op.Period); !yield(op, width) {
				return
			}
			if width = max(width, op.Steps.Width); op.Sharp {
				width = slots
			}
		}
	}
}

func (c *Chain) noiseOf(op *Op) he.Noise {
	if s := &op.Steps; s.KeyLevel > 0 || s.LongestWay > 0 {
		noise := he.NoiseOf(&he.Linear{Map: &runtime.LinearMap{KeyLevel: s.KeyLevel}}, c.Parameters, op.Level, op.Depth)
		noise.Inner += float64(s.LongestWay) * noise.Stop
		return noise
	}
	return c.noises.get(int(op.Kind), op.Level, op.Depth, func() he.Noise { return he.NoiseOf(kinds[op.Kind].example, c.Parameters, op.Level, op.Depth) })
}

func (c *Chain) bootstrapDeviation(period int) float64 {
	both := c.bootstrapVariances(period)
	return math.Sqrt(both[0] + both[1])
}

func (c *Chain) bootstrapVariances(period int) [2]float64 {
	return c.variances.get(period, 0, 0, func() (both [2]float64) {
		both[0], both[1] = he.BootstrapVariances(c.Parameters, period)
		return both
	})
}

// sineDeviation is for slots whose RMS is size, which it rounds up to a power of two.
func (c *Chain) sineDeviation(op *Op, size float64) (inAngle, inResult float64) {
	const leastExponent = -16
	_, exponent := math.Frexp(op.Turns * size)
	exponent = max(exponent, leastExponent)
	both := c.sineDeviations.get(op.Period, exponent-leastExponent, 0, func() (both [2]float64) {
		both[0], both[1] = he.SineDeviation(c.Parameters, op.Period, math.Ldexp(1, exponent))
		return both
	})
	return both[0], both[1]
}

// guardedSines yields each sine that has a guard, after the series that takes it back to its argument.
func guardedSines(ops []Op) iter.Seq2[*Op, *Op] {
	return func(yield func(arcsine, sine *Op) bool) {
		for i := range ops {
			if !ops[i].Fuse || ops[i].Kind != Series || ops[i].isTable() {
				continue
			}
			sine := &ops[ops[i].Args[0]]
			if sine.Kind == Drop {
				sine = &ops[sine.Args[0]]
			}
			if sine.Kind == Sine && !yield(&ops[i], sine) {
				return
			}
		}
	}
}

// biasPerSlot is what a slot's variance in a sine adds to the fuse, through the slope of the arcsine.
const biasPerSlot = FuseGain * MostGapWeight * 4 / (math.Pi * math.Pi)

// fuseBias returns what noise adds to the guards of sines on average. No slot's noise is averaged before it is squared.
func (c *Chain) fuseBias(ops []Op) (bias float64) {
	for arcsine, sine := range guardedSines(ops) {
		inAngle, inResult := c.sineDeviation(sine, typicalSlot*ops[sine.Args[0]].Range)
		bias += float64(sine.Count) * biasPerSlot * (inAngle*inAngle + inResult*inResult) * c.n / 2
		bias += float64(sine.Count*sine.Period) * FuseGain * MostGapWeight * c.noiseOf(arcsine).Result
	}
	return bias
}

// MostGuardedDeviation returns the greatest deviation of the sines with which their guards stay quiet.
func MostGuardedDeviation(ops []Op, logN int) float64 {
	const share = 0.8
	slots := 0.0
	for _, sine := range guardedSines(ops) {
		slots += math.Ldexp(float64(sine.Count), logN-1)
	}
	return math.Sqrt(share * mostFuseBias / (biasPerSlot * slots))
}

// fuseNoise returns the deviation of a sum over every slot of every guard.
func (c *Chain) fuseNoise(ops []Op) float64 {
	variance, width := 0.0, 0.0
	for i := range ops {
		if op := &ops[i]; op.Fuse && (op.Kind == Series || op.Kind == Product) {
			variance += float64(op.Count) * c.noiseOf(op).Result
			width = max(width, float64(op.Period))
		}
	}
	return math.Sqrt(variance * width * width / (c.n / 2))
}

// isStable reports whether a series stays near its first-order behaviour in every slot. Where the
// argument is 0, noise δ takes the first square past -1, and the term of degree n then grows as
// cosh(n·√(δ/2)). Averaging over a value's copies comes too late to help.
func isStable(depth int, variance float64) bool {
	const worstDeviations, mostGrowth = 6, 4
	worst := worstDeviations * math.Sqrt(variance)
	return math.Ldexp(math.Sqrt(worst/2), depth) <= mostGrowth
}

// LeastNoise returns a floor under Noise for every chain whose scales are near 2^scaleBits.
func LeastNoise(ops []Op, logN, scaleBits int) float64 {
	total, n := 0.0, math.Exp2(float64(logN))
	for op, width := range Widths(ops, int(n/2)) {
		if op.Kind == Linear || op.Kind == Series || op.Kind == Product {
			total += (op.Gain*op.Gain + op.SquareGain*op.SquareGain) * float64(width) / (n / 2)
		}
	}
	return math.Sqrt(total) * n / 6 / math.Exp2(float64(scaleBits))
}
