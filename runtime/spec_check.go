package runtime

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/hecc/hecc/runtime/internal/client/steps"
	"github.com/hecc/hecc/runtime/internal/common/program"
)

func finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }

func allFinite(xs []float64) bool {
	return !slices.ContainsFunc(xs, func(x float64) bool { return !finite(x) })
}

// checkComplete checks what Decrypt relies on, and Unpack alone can do without.
func (s *Spec) checkComplete() error {
	if len(s.Inputs) == 0 || len(s.Results) == 0 || len(s.Outputs) == 0 {
		return errors.New("it needs an input, a result and an output")
	}
	for i, result := range s.Results {
		if result.Grid == 0 || result.Limit == 0 || !finite(result.Limit) {
			return fmt.Errorf("result %d: its grid and limit must be positive and finite", i)
		}
	}
	return nil
}

// checkInputs checks what Pack relies on, which is independent of the parameters.
func (s *Spec) checkInputs() error {
	for i := range s.Inputs {
		if s.Inputs[i].Recipe != nil {
			return fmt.Errorf("invalid program: input %q has a recipe, and is no code", s.Inputs[i].Name)
		}
		if err := s.Inputs[i].check(s.sends(i)); err != nil {
			return fmt.Errorf("invalid program: input %q: %w", s.Inputs[i].Name, err)
		}
	}
	return s.checkCodes()
}

// checkOutputs checks what Unpack relies on, which is independent of the parameters.
func (s *Spec) checkOutputs() error {
	for i := range s.Results {
		if err := s.Results[i].check(); err != nil {
			return fmt.Errorf("invalid program: result %d: %w", i, err)
		}
	}
	for i := range s.Outputs {
		if err := s.Outputs[i].check(s.Results); err != nil {
			return fmt.Errorf("invalid program: output %q: %w", s.Outputs[i].Name, err)
		}
	}
	return nil
}

func (in *Input) check(isSent bool) error {
	size := program.Elements(in.Shape)
	if size == 0 {
		return fmt.Errorf("shape %v is empty or too large", in.Shape)
	}
	if len(in.Clip) > 0 && (len(in.Clip) != 2 || !steps.IsInterval(in.Clip[0], in.Clip[1])) {
		return fmt.Errorf("its clip %v is no interval", in.Clip)
	}
	if err := in.Admits.Verify(size); err != nil || !isSent {
		return err
	}
	if in.Bits != 0 {
		if in.Bits != 32 && in.Bits != 64 || size > program.MaxElements/in.Bits {
			return fmt.Errorf("its %d elements cannot be sent as %d bits each", size, in.Bits)
		}
		return in.Layout.check(size * in.Bits)
	}
	for _, spread := range []Spread{in.Shift, in.Scale, in.Lo, in.Hi} {
		if len(spread.Values) == 0 || spread.Stride < 0 || !allFinite(spread.Values) {
			return errors.New("its shift, scale and range need finite values and strides that are not negative")
		}
	}
	if slices.Contains(in.Scale.Values, 0) {
		return errors.New("its scale is zero")
	}
	for i := range size {
		if in.Lo.At(i) > in.Hi.At(i) {
			return fmt.Errorf("the range of element %d is empty", i)
		}
	}
	for i, choice := range in.Choices {
		if len(choice.Values) == 0 || !allFinite(choice.Values) || !slices.IsSorted(choice.Values) ||
			slices.ContainsFunc(choice.Elements, func(e int) bool { return e < 0 || e >= size }) {
			return fmt.Errorf("choice %d needs finite values in order, and elements of the input", i)
		}
	}
	return in.Layout.check(size)
}

func (r *Result) check() error {
	if program.Elements([]int{r.Size}) == 0 {
		return fmt.Errorf("size %d is empty or too large", r.Size)
	}
	if !(r.Limit >= 0) || !finite(r.Grid) || r.Grid < 0 || !finite(r.Scale) || r.Scale == 0 {
		return fmt.Errorf("limit %g, grid %g or scale %g is unusable", r.Limit, r.Grid, r.Scale)
	}
	for _, spread := range []Spread{r.Grids, r.Scales, r.Shifts} {
		if spread.Stride < 0 || !allFinite(spread.Values) {
			return errors.New("its grids, scales and shifts need finite values and strides that are not negative")
		}
	}
	if slices.Contains(r.Scales.Values, 0) || slices.ContainsFunc(r.Grids.Values, func(grid float64) bool { return grid <= 0 }) {
		return errors.New("the scale of an element is zero, or its grid is not positive")
	}
	if !(r.Fuse >= 0) || r.Fuse != 0 && r.Size != 1 {
		return fmt.Errorf("a fuse is one number under a positive bound, not %d under %g", r.Size, r.Fuse)
	}
	if err := r.Layout.check(r.Size); err != nil {
		return err
	}
	placed := make([]bool, r.Size)
	for element := range r.Layout.Places {
		placed[element] = true
	}
	if missing := slices.Index(placed, false); missing >= 0 {
		return fmt.Errorf("element %d lies in no slot", missing)
	}
	return nil
}

func (o *Output) check(results []Result) error {
	if o.Result < 0 || o.Result >= len(results) {
		return fmt.Errorf("there is no result %d", o.Result)
	}
	size := results[o.Result].Size
	for i, step := range o.Steps {
		var err error
		if size, err = step.inner().Check(size); err != nil {
			return fmt.Errorf("step %d: %w", i, err)
		}
	}
	if size != program.Elements(o.Shape) {
		return fmt.Errorf("shape %v does not have %d elements", o.Shape, size)
	}
	if len(o.Names) > 0 && !o.Integer {
		return errors.New("it has names but is not an integer")
	}
	return nil
}

func (l Layout) slots() int { return l.Period * l.Count }

// check checks the layout of a tensor with size elements.
func (l Layout) check(size int) error {
	if !program.PowerOfTwo(l.Period) || program.Elements([]int{l.Period, l.Count}) == 0 {
		return fmt.Errorf("its layout has %d ciphertexts of period %d", l.Count, l.Period)
	}
	slots := l.slots()
	for _, run := range l.Runs {
		if run.Length < 0 || run.Element < 0 || run.Skip < 0 ||
			float64(run.Element)+float64(run.Length-1)*(float64(run.Skip)+1) >= float64(size) {
			return fmt.Errorf("run %+v leaves its %d elements", run, size)
		}
		last := float64(run.Slot) + float64(run.Length-1)*float64(run.Stride) // floats cannot wrap around
		if run.Length > 0 && (run.Slot < 0 || run.Slot >= slots || last < 0 || last >= float64(slots)) {
			return fmt.Errorf("run %+v leaves its %d slots", run, slots)
		}
	}
	holder := make([]int32, slots) // one more than the element
	for element, slot := range l.Places {
		if held := int(holder[slot]) - 1; held >= 0 && held != element {
			return fmt.Errorf("elements %d and %d share slot %d", held, element, slot)
		}
		holder[slot] = int32(element + 1)
	}
	return nil
}
