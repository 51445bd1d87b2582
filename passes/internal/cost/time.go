package cost

import (
	"slices"

	"github.com/hecc/hecc/ir/he"
	"github.com/hecc/hecc/runtime"
)

// Chain prices operations for one choice of parameters. It is not safe for concurrent use.
type Chain struct {
	Parameters runtime.ParametersLiteral
	// n is the ring's degree, and crowded that times the slowness of its limbs.
	n, crowded float64
	shapes     []limbs
	borrowed   memo[limbs]
	// A deep program asks for the same few of these hundreds of times.
	bootstraps                memo[float64]
	variances, sineDeviations memo[[2]float64]
	noises                    memo[he.Noise]
}

// memo remembers a function of three numbers, each under 2^20.
type memo[T any] map[int64]T

func (m *memo[T]) get(a, b, c int, compute func() T) T {
	key := int64(a)<<40 | int64(b)<<20 | int64(c)
	value, known := (*m)[key]
	if !known {
		if value = compute(); *m == nil {
			*m = memo[T]{}
		}
		(*m)[key] = value
	}
	return value
}

// NewChain returns the cost model for some parameters.
func NewChain(p runtime.ParametersLiteral) *Chain {
	n := float64(int(1) << p.LogN)
	return &Chain{Parameters: p, n: n, crowded: n * (1 + crowding*float64(max(p.LogN-13, 0))), shapes: make([]limbs, len(p.Q))}
}

// Typical returns a chain like those that are chosen, to compare layouts before any is.
func Typical(logN, levels int) *Chain {
	p := runtime.ParametersLiteral{LogN: logN, Scale: 1 << 30, P: []uint64{1 << 45, 1 << 45}}
	for l := range levels + 1 {
		p.Q, p.Special = append(p.Q, 1<<30), append(p.Special, min(1+l/4, 2))
	}
	return NewChain(p)
}

func (c *Chain) at(level int) limbs {
	if c.shapes[level].digits == 0 {
		c.shapes[level] = c.skipping(level, level)
	}
	return c.shapes[level]
}

// borrowing is at for the keys of a level that may be higher.
func (c *Chain) borrowing(level, keyLevel int) limbs {
	if keyLevel <= level {
		return c.at(level)
	}
	return c.borrowed.get(level, keyLevel, 0, func() limbs {
		p := c.Parameters
		p.Special = slices.Clone(p.Special)
		p.Special[level] = p.Special[keyLevel]
		return NewChain(p).at(level)
	})
}

// KeySwitch returns the seconds that a rotation takes at a level.
func (c *Chain) KeySwitch(level int) float64 { return c.switchKey(c.at(level)) }

// Seconds returns the time that op takes on one thread if its result is at the given level.
func (c *Chain) Seconds(op Op, level int) float64 {
	return c.rate(kinds[op.Kind].seconds, &op, level)
}

func (c *Chain) rate(by func(*Chain, *Op, int) float64, op *Op, level int) float64 {
	if by == nil {
		return 0
	}
	return by(c, op, level)
}

func (c *Chain) linear(count int, s Steps, l limbs) float64 {
	working := l
	// A giant step leaves its first polynomial under the extended basis, if the baby steps put it there.
	giant := c.switchKey(l) + 4*c.passes(l.all())
	if s.Babies == 0 {
		working.p = primes{}
	} else {
		giant -= c.divide(l)
	}
	babies := float64(s.Inputs)*4*c.passes(l.q) + float64(s.Rotated)*c.decompose(l) + float64(s.Babies)*c.hoisted(l) +
		float64(s.Stops)*(c.switchKey(l)+c.decompose(l))

	// A diagonal that repeats is stored once.
	all, groups := working.all(), float64(s.Giants+count)
	if s.Constant && s.Babies == 0 && s.Diagonals >= leastKin*s.Inputs {
		all.product = all.constant
	}
	products := float64(s.Diagonals)*(2*all.product*c.n+all.read*float64(s.encodedWidth())) + groups*2*c.sum(all, 0)

	rounds, sums := s.sums()
	finish := 2*c.divide(working) + c.blockSums(rounds, sums, l)
	return babies + products + float64(s.Giants+s.Hops)*giant + float64(count)*finish
}

// DiagonalBytes returns the size of a program's encoded linear maps.
func (c *Chain) DiagonalBytes(ops []Op) (bytes float64) {
	for i := range ops {
		if op := &ops[i]; op.Kind == Linear {
			l := c.at(op.Level + 1)
			if op.Steps.Babies == 0 {
				l.p = primes{}
			}
			bytes += float64(op.Steps.Diagonals*op.Steps.encodedWidth()) * l.all().read / readByte
		}
	}
	return bytes
}

// blockSums prices some rounds of sums under the extended basis, with so many rotations in all.
func (c *Chain) blockSums(rounds, rotations int, l limbs) float64 {
	return float64(rounds)*(c.divide(l)+c.decompose(l)+2*c.passes(l.all())) + float64(rotations)*(c.hoisted(l)+2*c.passes(l.all()))
}

// Price is what the compiler minimises: the time, and a charge for what must be sent.
func (c *Chain) Price(op Op, level int) float64 {
	return c.rate(kinds[op.Kind].seconds, &op, level) + c.rate(kinds[op.Kind].charge, &op, level)
}

// RoughPrice stands in for Price before there is a chain. It asks for the fewest bootstraps, and then the lowest levels.
func RoughPrice(op Op, level int) float64 {
	if op.Kind.Bootstraps() {
		level += levelsPerBootstrap
	}
	return float64(op.Count * level)
}

func (c *Chain) keys(count int, l limbs) float64 {
	return float64(count) * 2 * l.digits * l.all().count * upload * c.n
}

// Total returns the time and the price of a program whose levels are placed.
func (c *Chain) Total(ops []Op) (seconds, price float64) {
	for i := range ops {
		op := &ops[i]
		own := c.rate(kinds[op.Kind].seconds, op, op.Level)
		seconds, price = seconds+own, price+(own+c.rate(kinds[op.Kind].charge, op, op.Level))
	}
	if c.Parameters.Bootstrap != nil {
		price += c.bootstrapKeys()
	}
	return seconds, price
}
