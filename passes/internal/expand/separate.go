package expand

import (
	"context"
	"math"
	"slices"

	"github.com/hecc/hecc/internal/lineage"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/calibrate"
	"github.com/hecc/hecc/passes/internal/simplify"
)

// A ciphertext cannot hold a score beside a number that hides it. So a sum that an input switches such numbers on in is
// parted into the scores, and a bit for each that says whether it is seen.

// parts is a value of the source in those two. Either is nil if it would be all zeros or all ones.
type parts struct {
	scores, seen *tensor.Value
	// depth is the least by which a hidden element falls.
	depth float64
	// overlaps says that two masks may add up, so that not all hidden elements fall alike.
	overlaps bool
}

type separator struct {
	*builder
	switches
	known map[signed]parts
}

type signed struct {
	value *tensor.Value
	sign  float64
}

func separateMasks(ctx context.Context, p *tensor.Program, samples []calibrate.Sample) (*tensor.Program, error) {
	found, err := findSwitches(ctx, p, samples)
	if err != nil {
		return nil, err
	}
	separated, err := separate(ctx, p, found, nil)
	if err != nil {
		return nil, err
	}
	// Only the inputs that masks turn out to be made of are held to 0 and 1.
	masks := masksOf(separated)
	if masks.Outputs == nil {
		return separated, nil
	}
	held := map[*tensor.Value]bool{}
	for i, input := range p.Inputs() {
		op := input.Op.(*tensor.Input)
		isLargeBool := op.Least == 0 && op.Most == 1 && !lineage.New(p).IsPublic(input)
		held[input] = found[input] == 1 && isUsed(masks, masks.Inputs()[i]) && !isLargeBool
	}
	return separate(ctx, p, found, held)
}

// masksOf returns the part of a program that computes its masks.
func masksOf(p *tensor.Program) *tensor.Program {
	masks := &tensor.Program{Values: slices.Clone(p.Values)}
	for _, v := range p.Values {
		if is[*tensor.MaskedSoftmax](v) {
			masks.Outputs = append(masks.Outputs, tensor.Output{Value: v.Args[1]})
		}
	}
	masks.Prune()
	return masks
}

// UnvariedMasks names the inputs that masks are made of, and that are the same in all samples.
func UnvariedMasks(p *tensor.Program, samples []calibrate.Sample) (names []string) {
	masks := masksOf(p)
	for i, input := range masks.Inputs() {
		differs := func(sample calibrate.Sample) bool { return !slices.Equal(sample[i], samples[0][i]) }
		if isUsed(masks, input) && !slices.ContainsFunc(samples, differs) {
			names = append(names, input.Op.(*tensor.Input).Name)
		}
	}
	return names
}

func isUsed(p *tensor.Program, v *tensor.Value) bool {
	return slices.ContainsFunc(p.Values, func(reader *tensor.Value) bool { return slices.Contains(reader.Args, v) }) ||
		slices.ContainsFunc(p.Outputs, func(o tensor.Output) bool { return o.Value == v })
}

func separate(ctx context.Context, p *tensor.Program, found switches, held map[*tensor.Value]bool) (*tensor.Program, error) {
	s, depths := separator{&builder{program: &tensor.Program{}}, found, map[signed]parts{}}, map[*tensor.Value]float64{}
	return s.copyOf(ctx, p, func(v *tensor.Value, args []*tensor.Value) *tensor.Value {
		switch op := v.Op.(type) {
		case *tensor.Input:
			if held[v] {
				return s.bit(s.shaped(op, v.Shape), 1)
			}
		case *tensor.Softmax:
			if x := s.part(v.Args[0], 1); x.seen != nil && !op.Log {
				masked := &tensor.MaskedSoftmax{Axis: op.Axis}
				if x.depth >= absorbing && !x.overlaps && !math.IsInf(x.depth, 1) {
					masked.Empty = "even"
				}
				made := s.apply(masked, s.widened(s.orZero(x.scores), v.Shape), x.seen)
				depths[made] = x.depth
				return made
			}
		case *tensor.Binary:
			if op.Name != "fill" || !is[*tensor.Softmax](v.Args[0]) || !slices.Equal(v.Shape, args[0].Shape) {
				break
			}
			// Only a row of minus infinities gives NaN. Unless that becomes zero, it is flagged.
			if filler := constantOf(args[1]); math.IsInf(depths[args[0]], 1) && slices.Equal(filler, []float64{0}) {
				s.origin = args[0].Origin.With(v.Origin)
				return s.apply(&tensor.MaskedSoftmax{Axis: v.Args[0].Op.(*tensor.Softmax).Axis, Empty: "zero"}, args[0].Args...)
			}
			return args[0]
		}
		return nil
	})
}

// bit is 0 where x is, and 1 where x is on. The model has no answer for any other number, so that the client refuses it.
func (b *builder) bit(x *tensor.Value, on float64) *tensor.Value {
	op := &tensor.Recode{Keys: []float64{0, on}, Values: []float64{0, 1}, Strict: true}
	if on < 0 {
		slices.Reverse(op.Keys)
		slices.Reverse(op.Values)
	}
	return b.apply(op, x)
}

func (b *builder) not(x *tensor.Value) *tensor.Value {
	if inner := negated(x); inner != nil {
		return inner
	}
	return b.binary("sub", b.number(1), x)
}

func (b *builder) orZero(x *tensor.Value) *tensor.Value {
	if x == nil {
		return b.number(0)
	}
	return x
}

// widened broadcasts x to a shape.
func (b *builder) widened(x *tensor.Value, shape tensor.Shape) *tensor.Value {
	if slices.Equal(x.Shape, shape) {
		return x
	}
	return b.shaped(&tensor.Gather{Index: simplify.BroadcastIndex(x.Shape, shape)}, shape, x)
}

// part takes a value that the scores hold with the given sign.
func (s separator) part(v *tensor.Value, sign float64) parts {
	key := signed{v, sign}
	if _, known := s.known[key]; !known {
		s.known[key] = s.derive(v, sign)
	}
	return s.known[key]
}

func (s separator) derive(v *tensor.Value, sign float64) parts {
	whole := parts{scores: s.copies[v]}
	var found parts
	switch name := lineage.Function(v); {
	case len(s.switches) == 0:
	case is[*tensor.Input](v) && sign*s.switches[v] <= -leastDepth:
		found = parts{seen: s.not(s.bit(whole.scores, s.switches[v])), depth: math.Abs(s.switches[v])}
	case len(carriers(v)) == 1 && name == "":
		found = s.partMoved(v, sign)
	case name == "log" && sign > 0 && s.switches[v.Args[0]] == 1:
		found = parts{seen: s.bitOf(v.Args[0], 1), depth: math.Inf(1)}
	case name == "add" || name == "sub":
		found = s.partSum(v, sign)
	case name == "mul" || name == "gate" || name == "div" || name == "max":
		if name == "gate" {
			name = "mul"
		}
		if found = s.partProduct(name, v.Args[0], v.Args[1], sign); found.seen == nil && name != "div" {
			found = s.partProduct(name, v.Args[1], v.Args[0], sign)
		}
	}
	if found.seen == nil {
		return whole
	}
	return found
}

func (s separator) bitOf(v *tensor.Value, on float64) *tensor.Value {
	if on == 1 && s.isBit(v) {
		return s.copies[v]
	}
	return s.bit(s.copies[v], on)
}

func (s separator) partMoved(v *tensor.Value, sign float64) parts {
	x := s.part(v.Args[0], sign)
	move := func(part *tensor.Value) *tensor.Value {
		return s.shaped(v.Op, v.Shape, s.widened(part, v.Args[0].Shape))
	}
	if x.seen != nil {
		// A Gather pads with zeros, which hide nothing.
		if x.seen = s.not(move(s.not(x.seen))); x.scores != nil {
			x.scores = move(x.scores)
		}
	}
	return x
}

func (s separator) partSum(v *tensor.Value, sign float64) parts {
	name, other := lineage.Function(v), sign
	if name == "sub" {
		other = -sign
	}
	a, b := s.part(v.Args[0], sign), s.part(v.Args[1], other)
	a.scores, b.scores = whereSeen(a.scores, b.seen), whereSeen(b.scores, a.seen)
	sum := a
	if a.seen == nil {
		sum.seen, sum.depth, sum.overlaps = b.seen, b.depth, b.overlaps
	} else if b.seen != nil {
		sum.seen, sum.depth, sum.overlaps = s.binary("mul", a.seen, b.seen), min(a.depth, b.depth), true
	}
	if b.scores != nil && sum.seen != nil {
		sum.scores = s.binary(name, s.orZero(a.scores), b.scores)
	}
	return sum
}

// whereSeen returns what x is wherever seen is 1, without the product by which Where zeroes the rest.
func whereSeen(x, seen *tensor.Value) *tensor.Value {
	if x == nil || seen == nil {
		return x
	}
	if name := lineage.Function(x); (name == "mul" || name == "gate") && slices.Contains(x.Args, seen) {
		x = x.Args[1-slices.Index(x.Args, seen)]
	}
	if numbers := constantOf(x); numbers != nil && slices.Min(numbers) == 0 && slices.Max(numbers) == 0 {
		return nil
	}
	return x
}

// partProduct takes an operation of x, which may hold a mask, and of y, which then scales, bounds or switches it.
func (s separator) partProduct(name string, x, y *tensor.Value, sign float64) parts {
	on, isSwitch := s.switches[y]
	if numbers := constantOf(x); isSwitch && name == "mul" && slices.ContainsFunc(numbers, isDeep) {
		return s.partSwitched(x, y, sign)
	}
	numbers := constantOf(y)
	scales := numbers != nil && name != "max" && slices.Min(numbers) > 0
	bounds := numbers != nil && name == "max" && sign > 0 && slices.Max(numbers) <= -leastDepth
	if isSwitch = isSwitch && name == "mul" && on == 1; !scales && !bounds && !isSwitch {
		return parts{}
	}
	p := s.part(x, sign)
	switch {
	case p.seen == nil:
		return p
	case bounds:
		p.depth = min(p.depth, -slices.Max(numbers))
		return p
	case isSwitch:
		p.seen = s.not(s.binary("mul", s.bitOf(y, 1), s.not(p.seen)))
	case name == "div":
		p.depth /= slices.Max(numbers)
	default:
		p.depth *= slices.Min(numbers)
	}
	if p.depth < leastDepth {
		return parts{}
	}
	if p.scores != nil {
		p.scores = s.binary(name, p.scores, s.copies[y])
	}
	return p
}

// partSwitched takes the product of a constant with deep elements and a switch.
func (s separator) partSwitched(constant, by *tensor.Value, sign float64) parts {
	numbers, on := constantOf(constant), s.switches[by]
	if on == 0 {
		// No sample hid anything, but the next one may.
		on = -sign * math.Copysign(1, numbers[slices.IndexFunc(numbers, isDeep)])
	}
	p := parts{depth: math.Inf(1)}
	for _, x := range numbers {
		if isDeep(x) {
			p.depth = min(p.depth, -sign*on*x)
		}
	}
	if p.depth < leastDepth {
		return parts{}
	}
	hidden := s.bitOf(by, on)
	if slices.ContainsFunc(numbers, func(x float64) bool { return !isDeep(x) && x != 0 }) {
		p.scores = s.binary("mul", hidden, s.filled(constant.Shape, func(e int) float64 {
			if isDeep(numbers[e]) {
				return 0
			}
			return on * numbers[e]
		}))
	}
	if slices.ContainsFunc(numbers, func(x float64) bool { return !isDeep(x) }) {
		hidden = s.binary("mul", hidden, s.filled(constant.Shape, func(e int) float64 { return indicator(isDeep(numbers[e])) }))
	}
	p.seen = s.not(hidden)
	return p
}
