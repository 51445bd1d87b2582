package discrete

import (
	"math"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/calibrate"
)

const (
	// The margins of all steps are to flag about this share of the samples. A margin after a fitted series must
	// also hold that series' error, and is worth more.
	flaggedShare, blurredShare = 0.001, 0.0025
	// A margin is so many times the error that the tolerance allows its argument. Noise takes only an eighth of that.
	marginOverError, marginOverBlur = 1.5, 4
	// These bound a margin, as a share of the size of its argument.
	leastMargin, mostMargin = 0x1p-21, 0x1p-5
	// One series can follow a step that no sample comes within this share of their span of.
	clearShare = 0.03
	// It is also exact on so many whole numbers.
	fewWhole = 200
	// mostStairs bounds the steps of a rounding.
	mostStairs = 1024
	mostSeen   = 256
)

// onSamples returns the elements that x has in each of some samples.
func (b *builder) onSamples(x *tensor.Value) (rows [][]float64) {
	needed := &tensor.Program{Values: slices.Clone(b.program.Values), Outputs: []tensor.Output{{Value: x}}}
	needed.Prune()
	// An interrupt ends the pass, and a later one refuses samples that are not finite.
	_ = calibrate.Trace(b.ctx, needed, calibrate.Thin(b.options.Samples, calibrate.Affordable(needed, mostSeen)), func(batch *calibrate.Batch) error {
		for s := range batch.Size {
			if row := batch.Sample(x, s); slices.Max(row)-slices.Min(row) < math.Inf(1) {
				rows = append(rows, row)
			}
		}
		return nil
	})
	if rows == nil {
		return [][]float64{make([]float64, x.Shape.Size())}
	}
	return rows
}

// closeness is how near to their jumps some numbers came in so many samples.
type closeness struct {
	// gaps leaves out the ties, and is in increasing order.
	gaps    []float64
	samples int
	hasTies bool
	// reach is the size of the numbers.
	reach float64
}

func newCloseness(gaps []float64, samples int, reach float64) closeness {
	const rounding = 1e-9
	c := closeness{samples: samples, reach: max(reach, calibrate.Smallest)}
	for _, gap := range gaps {
		if gap = math.Abs(gap); gap > rounding*reach {
			c.gaps = append(c.gaps, gap)
		}
	}
	slices.Sort(c.gaps)
	c.hasTies = len(c.gaps) < len(gaps)
	return c
}

// newStep takes the margin from the density of the nearest gaps.
func (b *builder) newStep(x *tensor.Value, c closeness) *tensor.Step {
	const nearest, mostDecisions, crowd = 16, 16, 50
	share, overError, margin := flaggedShare, marginOverError, mostMargin*c.reach
	if b.blurred[x] {
		share, overError = blurredShare, marginOverBlur
	}
	if count := min(len(c.gaps), nearest); count > 0 {
		// Numbers that are few, as a forest's scores are, may crowd at some distance and yet never come nearer.
		spacing := max(c.gaps[count-1]/float64(count), c.gaps[0])
		margin = min(margin, b.options.Widening*share/float64(min(b.decisions, mostDecisions))*float64(c.samples)*spacing)
		// Whatever the density, a margin stays short of a crowd. One that lies to one side of a tie reaches further.
		margin = min(margin, c.gaps[min(c.samples/crowd, len(c.gaps)-1)]/(1.25+1.75*truth(c.hasTies)))
	}
	margin = max(margin, b.options.Widening*leastMargin*c.reach)
	return &tensor.Step{Margin: margin, Unit: margin / overError / b.options.Tolerance}
}

// stepAt applies a step. With ties, it moves it to one side of its margin, so that 0 gives 0.
func (b *builder) stepAt(x *tensor.Value, op *tensor.Step, hasTies bool) *tensor.Value {
	const room = 1.5
	if hasTies {
		x = b.line(x, 1, -room*op.Margin)
	}
	return b.apply(op, x)
}

// positive is 1 where a real x is over 0.
func (b *builder) positive(x *tensor.Value) *tensor.Value {
	rows := b.onSamples(x)
	all := slices.Concat(rows...)
	c := newCloseness(all, len(rows), max(-slices.Min(all), slices.Max(all)))
	op := b.newStep(x, c)
	// Whole numbers tie sooner or later. That can be decided for them if the margin then stays clear of 1.
	c.hasTies = c.hasTies || areWhole(all) && op.Margin < 1.0/3
	op.Flags = true
	return b.stepAt(x, op, c.hasTies)
}

// spellReal spells a jump of real numbers. It returns nil if one series will do: if the samples keep clear of the jumps and
// no index depends on the result, or if they are a few whole numbers, to which the client can hold its inputs.
func (b *builder) spellReal(name string, args []*tensor.Value, isIndex bool) *tensor.Value {
	x, y := args[0], args[len(args)-1]
	gap := func(z float64) float64 { return z }
	switch name {
	case "less", "lessequal", "equal":
		x = b.difference(y, x)
	case "mod", "fmod":
		x, gap = b.binary("div", x, y), func(z float64) float64 { return z - math.Round(z) }
	case "floor", "ceil", "trunc":
		gap = func(z float64) float64 { return z - math.Round(z) }
	case "round":
		gap = func(z float64) float64 { return z - math.Floor(z) - 0.5 }
	}
	all := slices.Concat(b.onSamples(x)...)
	lo, hi := slices.Min(all), slices.Max(all)
	if !isIndex && !slices.ContainsFunc(all, func(z float64) bool { return math.Abs(gap(z)) <= clearShare*(hi-lo) }) || b.seemFewAndWhole(args) {
		return nil
	}
	switch name {
	case "less":
		return b.positive(x)
	case "lessequal":
		return b.not(b.positive(b.line(x, -1, 0)))
	case "equal":
		return b.within(b.not(b.sum(b.positive(x), b.positive(b.line(x, -1, 0)))), 0, 1)
	case "sign":
		return b.difference(b.positive(x), b.positive(b.line(x, -1, 0)))
	case "mod", "fmod":
		if quotient := b.roundReal(map[string]string{"mod": "floor", "fmod": "trunc"}[name], x, lo, hi); quotient != nil {
			return b.difference(args[0], b.product(quotient, y))
		}
		return nil
	}
	return b.roundReal(name, x, lo, hi)
}

func (b *builder) seemFewAndWhole(args []*tensor.Value) bool {
	return !slices.ContainsFunc(args, func(arg *tensor.Value) bool {
		if constantOf(arg) != nil {
			return false
		}
		all := slices.Concat(b.onSamples(arg)...)
		return b.blurred[arg] && !b.whole[arg] || !areWhole(all) || slices.Max(all)-slices.Min(all) > fewWhole
	})
}

// threshold is a number that a value must reach, or pass if it is strict.
type threshold struct {
	at       float64
	isStrict bool
}

// passed returns a row for each element of x, with a 1 for each threshold that it has passed.
func (b *builder) passed(x *tensor.Value, thresholds []threshold) *tensor.Value {
	row := func(f func(threshold) float64) *tensor.Value {
		return b.filled(tensor.Shape{len(thresholds)}, func(k int) float64 { return f(thresholds[k]) })
	}
	// To reach a number is not to be under it.
	sides := row(func(t threshold) float64 { return 2*truth(t.isStrict) - 1 })
	steps := b.positive(b.product(b.difference(b.column(x), row(func(t threshold) float64 { return t.at })), sides))
	return b.sum(b.product(steps, sides), row(func(t threshold) float64 { return truth(!t.isStrict) }))
}

// roundReal counts the stairs that x has climbed, on twice the span that it was seen in. It returns nil if they are too many.
func (b *builder) roundReal(name string, x *tensor.Value, lo, hi float64) *tensor.Value {
	lo, hi = math.Floor(lo-(hi-lo)/2)-1, math.Ceil(hi+(hi-lo)/2)+1
	if hi-lo+2 > mostStairs || (hi-lo+2)*float64(x.Shape.Size()) > mostHot {
		return nil
	}
	var thresholds []threshold
	for k := lo; k <= hi+1; k++ {
		// This is where the result becomes k.
		switch {
		case name == "round":
			thresholds = append(thresholds, threshold{k - 0.5, math.Mod(k, 2) != 0})
		case name == "ceil" || name == "trunc" && k <= 0:
			thresholds = append(thresholds, threshold{k - 1, true})
		default:
			thresholds = append(thresholds, threshold{k, false})
		}
	}
	passed, last := b.passed(x, thresholds), len(thresholds)-1
	y := b.within(b.line(b.weigh(passed, 1, func(k, _ int) float64 { return truth(0 < k && k < last) }), 1, lo), lo, hi)
	beyond := b.line(b.weigh(passed, 1, func(k, _ int) float64 { return truth(k == last) - truth(k == 0) }), 1, 1)
	return b.reshape(b.guard(y, beyond), x.Shape)
}
