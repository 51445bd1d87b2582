package he

import (
	"errors"
	"fmt"
	"slices"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/stencil"
)

func (c *checker) linear(v *Value, m *runtime.LinearMap) error {
	if m == nil {
		return errors.New("the map is missing")
	}
	if err := sameSlots(v.Layout, "its map has", m.Period, m.Count); err != nil {
		return err
	}
	if err := errors.Join(c.lanes(m), c.period("width", m.Width)); err != nil {
		return err
	}
	if err := errors.Join(c.blockSum(m), c.detours(m)); err != nil {
		return err
	}
	var periods []int
	for _, arg := range v.Args {
		periods = append(periods, slices.Repeat([]int{arg.Layout.Period}, arg.Layout.Count)...)
	}
	for i, d := range m.Diagonals {
		var err error
		switch {
		case d.Out < 0 || d.Out >= m.Count:
			err = fmt.Errorf("it writes ciphertext %d of %d", d.Out, m.Count)
		case d.In < 0 || d.In >= len(periods):
			err = fmt.Errorf("it reads ciphertext %d of %d", d.In, len(periods))
		case periods[d.In] > m.Width:
			err = fmt.Errorf("it reads a ciphertext whose period %d is over the width %d", periods[d.In], m.Width)
		case d.Giant < 0 || d.Giant >= m.Width:
			err = fmt.Errorf("giant step %d is outside the width %d", d.Giant, m.Width)
		case d.Baby <= -c.slots || d.Baby >= c.slots:
			err = fmt.Errorf("baby step %d is outside the %d slots", d.Baby, c.slots)
		case len(m.Terms) == 0 || d.Values.Len() > 0:
			err = c.vector(d.Values, m.Width)
		}
		if err != nil {
			return fmt.Errorf("diagonal %d: %w", i, err)
		}
	}
	for k, t := range m.Terms {
		if err := checkTerm(t, v.Args, m); err != nil {
			return fmt.Errorf("term %d: %w", k, err)
		}
	}
	if len(m.Bias) != 0 && len(m.Bias) != m.Count {
		return fmt.Errorf("the bias has %d vectors for %d ciphertexts", len(m.Bias), m.Count)
	}
	for i, bias := range m.Bias {
		if err := c.vector(bias, m.Period); err != nil {
			return fmt.Errorf("bias %d: %w", i, err)
		}
	}
	return nil
}

func checkTerm(t stencil.Term, args []*Value, m *runtime.LinearMap) error {
	first := 0
	for _, arg := range args {
		if l := arg.Layout; t.First == first && t.Period == l.Period && t.Period <= foldOf(m).Window && t.Matrix != nil {
			if err := t.Matrix.Check(m.Count*m.Period, l.Count*l.Period); err != nil {
				return err
			}
			return checkCover(t, m)
		}
		first += arg.Layout.Count
	}
	return fmt.Errorf("it is no matrix on an argument that starts at ciphertext %d and has period %d", t.First, t.Period)
}

// checkCover makes sure that the entries of some rows each lie on one diagonal. The simulator would not
// miss one that lies on none.
func checkCover(t stencil.Term, m *runtime.LinearMap) error {
	const mostRows = 64
	mask, diagonals := min(t.Period, foldOf(m).Block)-1, map[[3]int]int{}
	for _, d := range m.Diagonals {
		diagonals[[3]int{d.Out, d.In, (d.Giant + d.Baby) & mask}]++
	}
	// An odd step meets every place in a row of pixels.
	for row, rows := 0, m.Count*m.Period; row < rows; row += rows/mostRows | 1 {
		for column := range t.Matrix.Row(row) {
			if count := diagonals[[3]int{row / m.Period, t.First + int(column)/t.Period, (int(column) - row) & mask}]; count != 1 {
				return fmt.Errorf("its entry from slot %d to slot %d lies on %d diagonals", column, row, count)
			}
		}
	}
	return nil
}

func (c *checker) blockSum(m *runtime.LinearMap) error {
	if m.Width < m.Period {
		return fmt.Errorf("width %d is less than period %d", m.Width, m.Period)
	}
	if m.Radix != 0 && (m.Radix < 2 || m.Radix > m.Width || m.Radix&(m.Radix-1) != 0) {
		return fmt.Errorf("radix %d is not a power of two from 2 to the width", m.Radix)
	}
	if m.Block == 0 && m.Window == 0 {
		return nil
	}
	if m.Block > m.Window || m.Window > m.Period || m.Period != m.Width {
		return fmt.Errorf("block %d and window %d do not rise to a period that is the width", m.Block, m.Window)
	}
	return errors.Join(c.period("block", m.Block), c.period("window", m.Window))
}

func (c *checker) detours(m *runtime.LinearMap) error {
	for _, d := range m.Detours {
		left := d.Step
		for _, hop := range d.Hops {
			left -= hop
		}
		if left%(m.Width*max(m.Lanes, 1)) != 0 {
			return fmt.Errorf("the hops %v do not lead to step %d", d.Hops, d.Step)
		}
	}
	return c.covered(m.KeyLevel)
}

func (c *checker) vector(v runtime.Vector, length int) error {
	if v.Len() != length {
		return fmt.Errorf("it has %d numbers, not %d", v.Len(), length)
	}
	if !finite(v.Values...) {
		return errors.New("a number is not finite")
	}
	if len(v.Index) == 0 {
		return nil
	}
	key := indexKey{&v.Index[0], len(v.Index)}
	if _, known := c.reach[key]; !known {
		if c.reach[key] = int(slices.Max(v.Index)) + 1; slices.Min(v.Index) < 0 {
			return errors.New("an index is negative")
		}
	}
	if c.reach[key] > len(v.Values) {
		return fmt.Errorf("index %d is outside its %d values", c.reach[key]-1, len(v.Values))
	}
	return nil
}
