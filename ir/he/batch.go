package he

import (
	"fmt"

	"github.com/hecc/hecc/runtime"
)

// Period returns that of a value's ciphertexts, which interleave the layouts of a batch's samples.
//
// Deprecated: Only hecc itself needs this.
func (p *Program) Period(v *Value) int { return v.Layout.Period * p.Spec.Lanes() }

// batch leaves the checker with one sample's share of the slots.
func (c *checker) batch() error {
	if c.Spec.Batch < 0 || c.Spec.Batch > c.slots {
		return fmt.Errorf("a batch of %d samples does not fit the %d slots", c.Spec.Batch, c.slots)
	}
	c.slots /= c.Spec.Lanes()
	return nil
}

func (c *checker) lanes(m *runtime.LinearMap) error {
	if m.Lanes < 0 || max(m.Lanes, 1) != c.Spec.Lanes() {
		return fmt.Errorf("its map is for %d lanes, not %d", m.Lanes, c.Spec.Lanes())
	}
	return nil
}
