package he

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/hecc/hecc/ir/internal/text"
	"github.com/hecc/hecc/runtime"
)

// Bounds that keep the verifier's own arithmetic and memory in check. No real program nears them.
const (
	greatestLogN = 20
	mostSlots    = 1 << 27
)

// Verify checks that the program is well formed, as far as the passes have filled it in.
func (p *Program) Verify() error { return p.VerifyContext(context.Background()) }

// VerifyContext is Verify, but gives up when the context is done.
func (p *Program) VerifyContext(ctx context.Context) error {
	for i, v := range p.Values {
		if v == nil || v.Op == nil {
			return fmt.Errorf("value %%%d has no operation", i)
		}
		if _, ok := v.Op.(*summarized); ok {
			return text.ErrSummarized
		}
	}
	logN := p.Spec.Parameters.LogN
	if logN < 1 || logN > greatestLogN {
		return fmt.Errorf("log N is %d, not between 1 and %d", logN, greatestLogN)
	}
	if len(p.Values) < len(p.Spec.Encrypted()) {
		return fmt.Errorf("there are %d inputs, but only %d values", len(p.Spec.Encrypted()), len(p.Values))
	}
	c := &checker{
		Program: p, slots: 1 << (logN - 1), defined: map[*Value]bool{}, reach: map[indexKey]int{},
		placed: slices.ContainsFunc(p.Values, func(v *Value) bool { return v.Level != Unplaced }),
	}
	if err := c.batch(); err != nil {
		return err
	}
	for i, v := range p.Values {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := c.value(i, v); err != nil {
			if len(v.Origin) > 0 {
				return fmt.Errorf("value %%%d, from %v: %w", i, v.Origin, err)
			}
			return fmt.Errorf("value %%%d: %w", i, err)
		}
		c.defined[v] = true
	}
	return c.spec()
}

type checker struct {
	*Program
	slots   int
	placed  bool
	defined map[*Value]bool
	// reach holds how many values each index needs, since many diagonals share one.
	reach map[indexKey]int
}

type indexKey struct {
	first  *int32
	length int
}

func (c *checker) value(i int, v *Value) error {
	if c.defined[v] {
		return errors.New("it is listed twice")
	}
	for k, arg := range v.Args {
		if !c.defined[arg] {
			return fmt.Errorf("argument %d does not come before it", k)
		}
	}
	if input, ok := v.Op.(*Input); ok != (i < len(c.Spec.Encrypted())) || ok && input.Index != i {
		return fmt.Errorf("the values must begin with the %d inputs, in order", len(c.Spec.Encrypted()))
	}
	if !finite(v.Range, v.Gain) || v.Range < 0 || v.Gain < 0 {
		return fmt.Errorf("range %v and gain %v must be finite and not negative", v.Range, v.Gain)
	}
	if v.Sway != nil && len(v.Sway.Slopes) != len(v.Args) {
		return fmt.Errorf("its sway has %d slopes for %d arguments", len(v.Sway.Slopes), len(v.Args))
	}
	if err := c.layout(v.Layout, math.MaxInt32); err != nil {
		return err
	}
	if err := c.operation(v); err != nil || !c.placed {
		return err
	}
	return c.level(v)
}

func (c *checker) operation(v *Value) error {
	info := infoOf(v.Op)
	if info.word == "" {
		return fmt.Errorf("unknown operation %T", v.Op)
	}
	if len(v.Args) < info.args || len(v.Args) > info.args && !info.takesMore {
		return fmt.Errorf("the number of arguments is %d, not %d", len(v.Args), info.args)
	}
	if info.check != nil {
		if err := info.check(c, v); err != nil {
			return err
		}
	}
	if info.hasOwnLayout {
		return nil
	}
	a, b := v.Args[0].Layout, v.Args[len(v.Args)-1].Layout
	if _, repeats := v.Op.(*Mul); a.Count != b.Count && !repeats {
		return fmt.Errorf("its arguments have %d and %d ciphertexts", a.Count, b.Count)
	}
	return sameSlots(v.Layout, "its arguments give", max(a.Period, b.Period), max(a.Count, b.Count))
}

func sameSlots(l runtime.Layout, other string, period, count int) error {
	if l.Period != period || l.Count != count {
		return fmt.Errorf("its layout has period %d and count %d, but %s %d and %d", l.Period, l.Count, other, period, count)
	}
	return nil
}

func (c *checker) period(what string, n int) error {
	if n < 1 || n > c.slots || n&(n-1) != 0 {
		return fmt.Errorf("%s %d is not a power of two within the %d slots", what, n, c.slots)
	}
	return nil
}

// layout checks the layout of a tensor that has at most size elements.
func (c *checker) layout(l runtime.Layout, size int) error {
	if err := c.period("period", l.Period); err != nil {
		return err
	}
	if l.Count < 1 || l.Count > mostSlots/l.Period {
		return fmt.Errorf("count %d is not between 1 and %d", l.Count, mostSlots/l.Period)
	}
	slots := l.Count * l.Period
	for i, run := range l.Runs {
		if run.Element < 0 || run.Length < 1 || run.Skip < 0 ||
			float64(run.Element)+float64(run.Length-1)*(float64(run.Skip)+1) >= float64(size) {
			return fmt.Errorf("run %d is empty or names elements that the tensor lacks", i)
		}
		// Floats cannot overflow, and are exact wherever the answer is close.
		last := float64(run.Slot) + float64(run.Length-1)*float64(run.Stride)
		if run.Slot < 0 || run.Slot >= slots || last < 0 || last >= float64(slots) {
			return fmt.Errorf("run %d leaves the %d slots", i, slots)
		}
	}
	held := make([]int32, slots)
	for element, slot := range l.Places {
		if other := int(held[slot]) - 1; other >= 0 && other != element {
			return fmt.Errorf("slot %d holds elements %d and %d", slot, other, element)
		}
		held[slot] = int32(element + 1)
	}
	return nil
}

func (c *checker) level(v *Value) error {
	if v.Level < 0 {
		return errors.New("it has no level, but other values have")
	}
	if err := c.covered(v.Level); err != nil || len(v.Args) == 0 {
		return err
	}
	from := v.Args[0].Level
	for _, arg := range v.Args {
		if arg.Level != from {
			return fmt.Errorf("its arguments are at levels %d and %d", from, arg.Level)
		}
	}
	if info := infoOf(v.Op); info.moves != 0 {
		if (v.Level-from)*info.moves <= 0 {
			return fmt.Errorf("a %s from level %d to level %d does not %s", info.word, from, v.Level, map[int]string{-1: "lower", 1: "raise"}[info.moves])
		}
		return nil
	}
	if _, level := v.constant(); level != nil && *level != from {
		return fmt.Errorf("its constant is for level %d, but its arguments are at level %d", *level, from)
	}
	if want := from - v.Op.Depth(); v.Level != want {
		return fmt.Errorf("it is at level %d, but a depth of %d from level %d gives %d", v.Level, v.Op.Depth(), from, want)
	}
	return nil
}

// covered checks a level against the primes, once they are chosen.
func (c *checker) covered(level int) error {
	if primes := len(c.Spec.Parameters.Q); level < 0 || primes > 0 && level >= primes {
		return fmt.Errorf("the %d primes have no level %d", primes, level)
	}
	return nil
}

func (c *checker) spec() error {
	if len(c.Results) != len(c.Spec.Results) {
		return fmt.Errorf("%d values are returned for %d results", len(c.Results), len(c.Spec.Results))
	}
	for i, input := range c.Spec.Encrypted() {
		if err := c.input(*input, c.Values[i]); err != nil {
			return fmt.Errorf("input %q: %w", input.Name, err)
		}
	}
	for i, result := range c.Spec.Results {
		if err := c.result(result, c.Results[i]); err != nil {
			return fmt.Errorf("result %d: %w", i, err)
		}
	}
	for _, output := range c.Spec.Outputs {
		if output.Result < 0 || output.Result >= len(c.Results) {
			return fmt.Errorf("output %q: there is no result %d", output.Name, output.Result)
		}
	}
	parameters := c.Spec.Parameters
	if len(parameters.Q) > 0 && (!finite(parameters.Scale) || parameters.Scale <= 0) {
		return fmt.Errorf("scale %v is not a positive number", parameters.Scale)
	}
	if special := parameters.Special; len(special) > 0 &&
		(len(special) != len(parameters.Q) || slices.Min(special) < 0 || slices.Max(special) > len(parameters.P)) {
		return fmt.Errorf("special %v must give each of %d levels up to %d primes", special, len(parameters.Q), len(parameters.P))
	}
	for i, key := range c.Spec.Keys {
		if err := c.covered(key.Level); err != nil {
			return fmt.Errorf("key %d: %w", i, err)
		}
		if slots := c.slots * c.Spec.Lanes(); key.Kind == runtime.Rotation && (key.Step < 1 || key.Step >= slots) {
			return fmt.Errorf("key %d: step %d is not between 1 and %d", i, key.Step, slots-1)
		}
	}
	return nil
}

func (c *checker) input(input runtime.Input, v *Value) error {
	size := 1
	for _, n := range input.Shape {
		if n < 0 || n > math.MaxInt32/max(size, 1) {
			return fmt.Errorf("shape %v has a negative size or too many elements", input.Shape)
		}
		size *= n
	}
	if !finite(input.Shift.Values...) || !finite(input.Scale.Values...) {
		return errors.New("a shift or a scale is not finite")
	}
	if slices.ContainsFunc(slices.Concat(input.Lo.Values, input.Hi.Values), math.IsNaN) {
		return errors.New("a bound is NaN")
	}
	return c.boundary(input.Layout, size*max(input.Bits, 1), input.Level, v)
}

func (c *checker) result(result runtime.Result, v *Value) error {
	if !c.defined[v] {
		return errors.New("it is no value of the program")
	}
	numbers := slices.Concat([]float64{result.Grid, result.Scale, result.Fuse}, result.Grids.Values, result.Scales.Values, result.Shifts.Values)
	if !finite(numbers...) || math.IsNaN(result.Limit) {
		return errors.New("its limit, grid or scale is not finite")
	}
	return c.boundary(result.Layout, min(result.Size, math.MaxInt32), result.Level, v)
}

// boundary checks that the client and the server agree on a tensor that passes between them. The
// runs may differ, where the client rearranges the elements.
func (c *checker) boundary(l runtime.Layout, size, level int, v *Value) error {
	if err := c.layout(l, max(size, 0)); err != nil {
		return err
	}
	if c.placed && level != v.Level {
		return fmt.Errorf("it is at level %d, but its value is at level %d", level, v.Level)
	}
	return sameSlots(l, "its value has", v.Layout.Period, v.Layout.Count)
}

func finite(numbers ...float64) bool {
	return !slices.ContainsFunc(numbers, func(x float64) bool { return !(math.Abs(x) <= math.MaxFloat64) })
}
