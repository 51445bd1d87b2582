package weights

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/hecc/hecc/runtime/internal/common/program"
	"github.com/hecc/hecc/runtime/stencil"
)

// encodable reports whether numbers stay finite when they are summed and scaled.
func encodable(xs []float64) bool {
	return !slices.ContainsFunc(xs, func(x float64) bool { return !(math.Abs(x) <= math.MaxFloat32) })
}

func isNil(c Constant) bool {
	return c == nil || c == (*LinearMap)(nil) || c == (*Polynomial)(nil)
}

func checkConstant(p *program.Parameters, number int, constant Constant) error {
	checker := constantChecker{params: p, needs: map[address[int32]]int{}}
	if err := checker.check(constant); err != nil {
		return fmt.Errorf("invalid weights: constant %d: %w", number, err)
	}
	return nil
}

type constantChecker struct {
	params *program.Parameters
	// needs holds the number of values that each pattern needs, so that a shared one is read once.
	needs map[address[int32]]int
}

func (c *constantChecker) check(constant Constant) error {
	if isNil(constant) {
		return errors.New("it is nil")
	}
	if m, ok := constant.(*LinearMap); ok {
		return c.linearMap(m)
	}
	series := constant.(*Polynomial)
	if len(series.Coefficients) < 2 || !encodable(series.Coefficients) {
		return errors.New("a polynomial needs two or more coefficients, all finite and within float32's range")
	}
	return c.levels(series.Level, series.Depth())
}

func (c *constantChecker) levels(level, depth int) error {
	if err := c.params.CheckLevel(level); err != nil {
		return err
	}
	if level < depth {
		return fmt.Errorf("it uses up %d levels from level %d", depth, level)
	}
	return nil
}

func (c *constantChecker) linearMap(m *LinearMap) error {
	if err := c.levels(m.Level, 1); err != nil {
		return err
	}
	slots := c.params.Engine.Slots()
	if !program.PowerOfTwo(m.lanes()) || m.lanes() > 1 && m.Width > slots/m.lanes() {
		return fmt.Errorf("%d lanes of width %d do not fit the %d slots", m.Lanes, m.Width, slots)
	}
	if !program.PowerOfTwo(m.Period) || !program.PowerOfTwo(m.Width) || m.Period > m.Width || m.Width > slots {
		return fmt.Errorf("period %d and width %d are not rising powers of two up to %d", m.Period, m.Width, slots)
	}
	if (m.Block != 0 || m.Window != 0) && (!program.PowerOfTwo(m.Block) || !program.PowerOfTwo(m.Window) || m.Block > m.Window || m.Window > m.Period || m.Period != m.Width) {
		return fmt.Errorf("block %d and window %d are not rising powers of two up to a period that is the width", m.Block, m.Window)
	}
	if m.Radix != 0 && (!program.PowerOfTwo(m.Radix) || m.Radix < 2 || m.Radix > m.Width) {
		return fmt.Errorf("radix %d is not a power of two from 2 to the width", m.Radix)
	}
	if program.Elements([]int{m.Count, slots}) == 0 || len(m.Bias) != 0 && len(m.Bias) != m.Count {
		return fmt.Errorf("it has %d biases for %d ciphertexts", len(m.Bias), m.Count)
	}
	if err := c.detours(m); err != nil {
		return err
	}
	values := m.Width
	for i, term := range m.Terms {
		if err := checkTerm(term, m, slots); err != nil {
			return fmt.Errorf("term %d: %w", i, err)
		}
		values = 0
	}
	for i, d := range m.Diagonals {
		if d.Out < 0 || d.Out >= m.Count || d.In < 0 || d.In >= program.MaxElements/slots {
			return fmt.Errorf("diagonal %d leads from ciphertext %d to ciphertext %d of %d", i, d.In, d.Out, m.Count)
		}
		if d.Giant < 0 || d.Giant >= m.Width {
			return fmt.Errorf("diagonal %d has giant step %d at width %d", i, d.Giant, m.Width)
		}
		if err := c.vector(d.Values, values); err != nil {
			return fmt.Errorf("diagonal %d: %w", i, err)
		}
	}
	for i, bias := range m.Bias {
		if err := c.vector(bias, m.Period); err != nil {
			return fmt.Errorf("bias %d: %w", i, err)
		}
	}
	return nil
}

func (c *constantChecker) detours(m *LinearMap) error {
	if err := c.params.CheckLevel(m.KeyLevel); err != nil {
		return fmt.Errorf("its keys: %w", err)
	}
	isStep := func(step int) bool { return step > 0 && step < c.params.Engine.Slots() }
	for _, d := range m.Detours {
		left, fits := d.Step, isStep(d.Step)
		for _, hop := range d.Hops {
			left, fits = left-hop, fits && isStep(hop)
		}
		if !fits || left%(m.Width*m.lanes()) != 0 {
			return fmt.Errorf("its detour does not lead to step %d", d.Step)
		}
	}
	return nil
}

func checkTerm(t stencil.Term, m *LinearMap, slots int) error {
	if t.Matrix == nil {
		return errors.New("it has no matrix")
	}
	if window := m.fold().Window; !program.PowerOfTwo(t.Period) || t.Period > window {
		return fmt.Errorf("period %d is not a power of two up to %d", t.Period, window)
	}
	inputs := len(t.Matrix.Columns.Keys) / t.Period
	if t.First < 0 || t.First > program.MaxElements/slots-inputs {
		return fmt.Errorf("it reads %d ciphertexts from number %d on", inputs, t.First)
	}
	if err := t.Matrix.Check(m.Count*m.Period, inputs*t.Period); err != nil {
		return err
	}
	if !entriesEncodable(t.Matrix) {
		return errors.New("it has an entry beyond float32's range")
	}
	return nil
}

// entriesEncodable looks at the entries themselves only if a quick bound on them is too large.
func entriesEncodable(m *stencil.Matrix) bool {
	bound := 1.0
	for _, numbers := range [][]float64{m.Weights, m.Rows.Factors, m.Columns.Factors} {
		if len(numbers) > 0 {
			bound *= max(slices.Max(numbers), -slices.Min(numbers))
		}
	}
	for row := 0; bound > math.MaxFloat32 && len(m.Taps.Keys) > 0 && row < len(m.Rows.Keys); row++ {
		for _, entry := range m.Row(row) {
			if math.Abs(entry) > math.MaxFloat32 {
				return false
			}
		}
	}
	return true
}

func (c *constantChecker) vector(v Vector, length int) error {
	if v.Len() != length {
		return fmt.Errorf("it has %d numbers, not %d", v.Len(), length)
	}
	if !encodable(v.Values) {
		return errors.New("it has a number that is not finite, or beyond float32's range")
	}
	if len(v.Index) == 0 {
		return nil
	}
	address := addressOf(v.Index)
	if c.needs[address] == 0 {
		if slices.Min(v.Index) < 0 {
			return errors.New("its pattern has a negative index")
		}
		c.needs[address] = int(slices.Max(v.Index)) + 1
	}
	if c.needs[address] > len(v.Values) {
		return fmt.Errorf("its pattern needs %d values, and it has %d", c.needs[address], len(v.Values))
	}
	return nil
}
