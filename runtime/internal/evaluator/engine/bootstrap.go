package engine

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"time"
)

// BootstrapSpec describes bootstrapping on a chain. runtime.BootstrapLiteral explains the fields.
type BootstrapSpec struct {
	Periods                 []int
	Reserve                 int
	ToCoefficients, ToSlots []int
	Degree                  int
	Ratio, Scale            float64
	Circle                  bool
	Radix                   int
}

// Depth returns the number of primes, at the end of the chain, that only bootstrapping uses.
func (s *BootstrapSpec) Depth() int { return len(s.ToSlots) + reductionDepth }

const (
	// The matrices are encoded for slots up to usualCeiling. An integer factor of at least minFactor
	// brings the argument's bound to just under that, and drowns the noise of the first rotations.
	usualCeiling = 64
	minFactor    = 4
	// Beyond these bounds the matrices or the reduction would be left with too few bits.
	minBound, maxBound = 0x1p-16, 0x1p16
	minRatio           = 16
	// A chain that only takes sines may have a lower ratio, and a sine at most so many turns.
	minCircleRatio, maxTurns = 4, 0x1p32
	maxRadix                 = 16
)

// Bootstrapper is a checked BootstrapSpec. It is safe for concurrent use.
type Bootstrapper struct {
	p      *Params
	spec   BootstrapSpec
	top    int
	cosine []float64
	// encoded holds the stages that are encoded ahead, for the highest target level.
	encoded map[stage]*Linear
	// batch bounds the bytes of the others that are encoded at once, or is 0 for the default.
	batch int64
}

// NewBootstrapper checks a spec against a chain. The result encodes its matrices on each use.
func NewBootstrapper(p *Params, spec BootstrapSpec) (*Bootstrapper, error) {
	if err := spec.check(p); err != nil {
		return nil, err
	}
	spec.Periods, spec.ToCoefficients, spec.ToSlots = slices.Clone(spec.Periods), slices.Clone(spec.ToCoefficients), slices.Clone(spec.ToSlots)
	return &Bootstrapper{p: p, spec: spec, top: p.MaxLevel() - spec.Depth(), cosine: fitCosine(&spec)}, nil
}

func (s *BootstrapSpec) check(p *Params) error {
	if len(s.Periods) == 0 {
		return errors.New("it has no period")
	}
	for i, period := range s.Periods {
		if period < 1 || period > p.Slots() || period&(period-1) != 0 || slices.Contains(s.Periods[:i], period) {
			return fmt.Errorf("its periods %v are not distinct powers of two up to %d", s.Periods, p.Slots())
		}
	}
	width := bits.TrailingZeros(uint(slices.Max(s.Periods)))
	for _, stages := range [][]int{s.ToCoefficients, s.ToSlots} {
		sum := 0
		for _, size := range stages {
			sum += size
		}
		if len(stages) == 0 || sum != width || slices.Min(stages) < 0 || slices.Max(stages) > min(width, maxStageBits) {
			return fmt.Errorf("its stages %v do not share out the %d bits of its longest period, at most %d to a stage", stages, width, maxStageBits)
		}
	}
	switch {
	case s.Reserve != len(s.ToCoefficients):
		return fmt.Errorf("it reserves %d levels for %d stages", s.Reserve, len(s.ToCoefficients))
	case p.MaxLevel()-s.Depth() < s.Reserve:
		return fmt.Errorf("it needs %d primes of its own above level %d, and the chain ends at level %d", s.Depth(), s.Reserve, p.MaxLevel())
	case s.Degree != shortDegree && s.Degree != fullDegree:
		return fmt.Errorf("its degree is %d, not %d or %d", s.Degree, shortDegree, fullDegree)
	case !(s.Ratio >= s.leastRatio() && s.Ratio < float64(p.primes[0])):
		return fmt.Errorf("its ratio %g is not between %g and the first prime", s.Ratio, s.leastRatio())
	case s.Radix < 0 || s.Radix > maxRadix || s.Radix&(s.Radix-1) != 0:
		return fmt.Errorf("its radix %d is not a power of two up to %d", s.Radix, maxRadix)
	case !(s.Scale >= 1 && s.Scale < 1<<64):
		return fmt.Errorf("its scale %g is not between 1 and 2^64", s.Scale)
	case slices.Contains(p.special, 0):
		return errors.New("it needs a special prime at every level")
	}
	return nil
}

func (s *BootstrapSpec) leastRatio() float64 {
	if s.Circle {
		return minCircleRatio
	}
	return minRatio
}

// CheckTarget reports a period or a target level that no bootstrap can have.
func (b *Bootstrapper) CheckTarget(period, level int) error {
	switch {
	case !slices.Contains(b.spec.Periods, period):
		return fmt.Errorf("a bootstrap has period %d, and the parameters serve %v", period, b.spec.Periods)
	case level < 0 || level > b.top:
		return fmt.Errorf("a bootstrap's target level %d is not between 0 and %d", level, b.top)
	}
	return nil
}

// Check reports a period, a target level or a bound that Bootstrap would refuse.
func (b *Bootstrapper) Check(period, level int, bound float64) error {
	switch {
	case b.spec.Ratio < minRatio:
		return fmt.Errorf("a ratio of %g serves only sines", b.spec.Ratio)
	case !(bound >= minBound && bound <= maxBound):
		return fmt.Errorf("a bootstrap's bound %g is not between 2^-16 and 2^16", bound)
	}
	return b.CheckTarget(period, level)
}

// CheckSine reports a period, a target level or a number of turns that Sine would refuse.
func (b *Bootstrapper) CheckSine(period, level int, turns float64) error {
	switch factor := b.sineFactor(turns); {
	case !b.spec.Circle:
		return errors.New("the parameters do not bootstrap on the full circle")
	case !(factor >= minFactor && turns <= maxTurns) || factor != math.Floor(factor):
		return fmt.Errorf("a sine's %g turns are not a whole multiple of 1/%g, from %d times that to 2^32", turns, b.sineFactor(1), minFactor)
	}
	return b.CheckTarget(period, level)
}

// sineFactor returns the multiplier after which a slot of 1 becomes so many times the first prime.
func (b *Bootstrapper) sineFactor(turns float64) float64 { return turns * usualCeiling * b.spec.Ratio }

// raised returns the basis that a bootstrap to a level starts from. It skips the primes between that
// level and its own.
func (b *Bootstrapper) raised(level int) *basis {
	all := b.p.chain[b.p.MaxLevel()].primes
	return b.p.basisOf(slices.Concat(all[:level+1], all[b.top+1:]))
}

// Keys returns exactly the keys that a bootstrap of a period uses, in order, whatever its target level.
func (b *Bootstrapper) Keys(period int) []KeyID {
	var ids []KeyID
	transform := func(inverse bool) {
		for _, s := range b.stages(inverse, period) {
			ids = append(ids, s.linearMap().keys(b.p, s.level)...)
		}
	}
	transform(false)
	ids = append(ids, KeyID{Change: ToSparse})
	transform(true)
	return distinct(slices.Concat(ids, []KeyID{{Change: Conjugate, Level: b.top + reductionDepth}}, b.reductionKeys()))
}

// Bootstrap returns the real part of a, at the given level. The argument is at level Reserve, and its
// slots have the period and lie in [-bound, bound]. If report is not nil it is told each stage's time.
func (e *Evaluator) Bootstrap(ctx context.Context, b *Bootstrapper, a *Ciphertext, period, level int, bound float64,
	report func(stage string, took time.Duration),
) (*Ciphertext, error) {
	if err := b.Check(period, level, bound); err != nil {
		return nil, err
	}
	ceiling := max(usualCeiling, minFactor*bound)
	factor := math.Floor(ceiling / bound)
	// A slot of 1 becomes this angle. The sine falls short by its cube over 6, and a steeper line leaves a quarter of that.
	angle := 2 * math.Pi * (factor / ceiling / b.spec.Ratio)
	return e.refresh(ctx, b, a, period, level, wave{factor, ceiling, (1 + angle*bound*angle*bound/8) / angle}, report)
}

// Sine is a bootstrap that returns sin(2π·turns·a), for slots of any size.
func (e *Evaluator) Sine(ctx context.Context, b *Bootstrapper, a *Ciphertext, period, level int, turns float64,
	report func(stage string, took time.Duration),
) (*Ciphertext, error) {
	if err := b.CheckSine(period, level, turns); err != nil {
		return nil, err
	}
	return e.refresh(ctx, b, a, period, level, wave{b.sineFactor(turns), usualCeiling, 1}, report)
}

// wave is the function that a bootstrap computes: amplitude·sin(2π·x·factor/ceiling/Ratio), for a whole factor.
type wave struct{ factor, ceiling, amplitude float64 }

func (e *Evaluator) refresh(ctx context.Context, b *Bootstrapper, a *Ciphertext, period, level int, w wave,
	report func(stage string, took time.Duration),
) (*Ciphertext, error) {
	if a.Level() != b.spec.Reserve {
		return nil, fmt.Errorf("a bootstrap takes a ciphertext at level %d, not %d", b.spec.Reserve, a.Level())
	}
	stages := []struct {
		name string
		run  func(*Ciphertext) (*Ciphertext, error)
	}{
		{"slots-to-coefficients", func(x *Ciphertext) (*Ciphertext, error) {
			return e.toCoefficients(ctx, b, x, period, w.factor, w.ceiling)
		}},
		{"raise", func(x *Ciphertext) (*Ciphertext, error) { return e.raise(x, b.raised(level)) }},
		{"coefficients-to-slots", func(x *Ciphertext) (*Ciphertext, error) { return e.toSlots(ctx, b, x, period) }},
		{"modular reduction", func(x *Ciphertext) (*Ciphertext, error) { return e.reduce(ctx, b, x, w.amplitude) }},
	}
	x := a
	for _, s := range stages {
		start := time.Now()
		next, err := s.run(x)
		if x != a {
			e.Release(x)
		}
		if err != nil {
			return nil, err
		}
		if x = next; report != nil {
			report(s.name, time.Since(start))
		}
	}
	return x, nil
}

// raise lifts a ciphertext from the first prime to a basis, which adds multiples of that prime to its
// coefficients. They are small, because the secret is sparse. The first stage of coefficients-to-slots
// lifts the second polynomial, and switches back to the main secret.
func (e *Evaluator) raise(a *Ciphertext, to *basis) (*Ciphertext, error) {
	x, err := e.change(a.pair, a.basis, ToSparse)
	if err != nil {
		return nil, err
	}
	defer e.p.free(x[0])
	extension, rows, lifted := to.lifting().digits[0].extension, x[0][:1], e.p.newPoly(to.primes)
	e.team.For(1, func(int, int) { extension.Split(rows, 0, rows[0]) })
	e.team.For(len(to.primes), func(_, j int) { extension.Extend(lifted[to.primes[j]], rows, j) })
	return &Ciphertext{pair: pair{lifted, x[1]}, basis: to, scale: 1}, nil
}
