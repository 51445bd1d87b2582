package runtime

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/hecc/hecc/runtime/internal/evaluator/engine"
)

// Weights holds a program's constants, checked and encoded. Concurrent evaluations can share it.
type Weights struct {
	program *Program
	// Each constant's number is a key of one of these.
	maps   map[int]*encodedMap
	series map[int]*Polynomial
	// bootstrapper is nil without bootstrapping.
	bootstrapper *engine.Bootstrapper
	spare        atomic.Pointer[workspace]
}

type encodedMap struct {
	linear *engine.Linear
	level  int
	bytes  int64
	// inputs is the least number of ciphertexts that the arguments must have.
	inputs int
}

// ReadWeights loads what WriteWeights wrote. It uses nothing in the file until all of it has
// matched the hash.
func (p *Program) ReadWeights(ctx context.Context, r io.Reader, sha256Hex string) (*Weights, error) {
	constants, found, err := readConstants(ctx, r)
	if err != nil {
		return nil, err
	}
	if !strings.EqualFold(found, sha256Hex) {
		return nil, fmt.Errorf("these are not the weights that this program was compiled with (their SHA-256 begins %s, not %s)"+
			"\n  hint: use the weights.bin that hecc compile wrote together with this server", shortID(found), shortID(sha256Hex))
	}
	return p.encodeWeights(ctx, constants)
}

// NewWeights checks constants against the parameters, and encodes on all cores those that the memory
// plan does not leave for each evaluation. They must not change afterwards.
func (p *Program) NewWeights(ctx context.Context, constants []Constant) (*Weights, error) {
	return p.encodeWeights(ctx, slices.Clone(constants))
}

// encodeWeights empties the list as it goes, so that a constant's memory is free once it is encoded.
func (p *Program) encodeWeights(ctx context.Context, constants []Constant) (*Weights, error) {
	if err := p.params.checkConstants(constants); err != nil {
		return nil, err
	}
	plan := &p.spec.Memory
	w := &Weights{program: p, maps: map[int]*encodedMap{}, series: map[int]*Polynomial{}}
	for i, constant := range constants {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		switch c := constant.(type) {
		case *LinearMap:
			if c.lanes() != p.spec.Lanes() {
				return nil, fmt.Errorf("invalid weights: constant %d is for %d lanes, not %d", i, c.lanes(), p.spec.Lanes())
			}
			var linear *engine.Linear
			if among(plan.OnDemand, i) {
				linear = engine.NewLinearOnDemand(p.params.engine, c.forEngine(), plan.Batch)
			} else {
				linear = engine.NewLinear(p.params.engine, c.forEngine(), true, plan.threads(allCores))
			}
			w.maps[i] = newEncodedMap(c, linear, p.params.EncodedBytes(c))
		case *Polynomial:
			w.series[i] = c
		}
		constants[i] = nil
	}
	if b := p.params.bootstrapper; b != nil {
		var err error
		if w.bootstrapper, err = b.EncodeExcept(ctx, plan.StagesOnDemand, plan.Batch, plan.threads(allCores)); err != nil {
			return nil, err
		}
	}
	return w, nil
}

func newEncodedMap(c *LinearMap, linear *engine.Linear, bytes int64) *encodedMap {
	m := &encodedMap{linear: linear, level: c.Level, bytes: bytes}
	for _, d := range c.Diagonals {
		m.inputs = max(m.inputs, d.In+1)
	}
	return m
}

func (m *LinearMap) forEngine() *engine.LinearMap {
	lanes, repeat := m.lanes(), m.repeat()
	out := &engine.LinearMap{Level: m.Level, Width: m.Width * repeat, Period: m.Period * repeat, Count: m.Count}
	out.Block, out.Window, out.Radix = m.Block*repeat, m.Window*repeat, m.Radix
	for _, d := range m.Diagonals {
		out.Diagonals = append(out.Diagonals,
			engine.Diagonal{Out: d.Out, In: d.In, Giant: d.Giant * lanes, Baby: d.Baby * lanes, Values: d.Values.repeated(repeat)})
	}
	for _, v := range m.Bias {
		bias := make([]float64, v.Len()*repeat)
		v.repeated(repeat)(bias)
		out.Bias = append(out.Bias, bias)
	}
	return out
}

func (v Vector) fill(dst []float64) {
	if v.Index == nil {
		copy(dst, v.Values)
	}
	for s, i := range v.Index {
		dst[s] = v.Values[i]
	}
}

// encodable reports whether numbers stay finite when they are summed and scaled.
func encodable(xs []float64) bool {
	return !slices.ContainsFunc(xs, func(x float64) bool { return !(math.Abs(x) <= math.MaxFloat32) })
}

func (p *Parameters) checkConstants(constants []Constant) error {
	checker := constantChecker{params: p, needs: map[patternAddress]int{}}
	for i, constant := range constants {
		if err := checker.check(constant); err != nil {
			return fmt.Errorf("invalid weights: constant %d: %w", i, err)
		}
	}
	return nil
}

type constantChecker struct {
	params *Parameters
	// needs holds the number of values that each pattern needs, so that a shared one is read once.
	needs map[patternAddress]int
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
	if err := c.params.checkLevel(level); err != nil {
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
	slots := c.params.engine.Slots()
	if !powerOfTwo(m.lanes()) || m.lanes() > 1 && m.Width > slots/m.lanes() {
		return fmt.Errorf("%d lanes of width %d do not fit the %d slots", m.Lanes, m.Width, slots)
	}
	if !powerOfTwo(m.Period) || !powerOfTwo(m.Width) || m.Period > m.Width || m.Width > slots {
		return fmt.Errorf("period %d and width %d are not rising powers of two up to %d", m.Period, m.Width, slots)
	}
	if (m.Block != 0 || m.Window != 0) && (!powerOfTwo(m.Block) || !powerOfTwo(m.Window) || m.Block > m.Window || m.Window > m.Period || m.Period != m.Width) {
		return fmt.Errorf("block %d and window %d are not rising powers of two up to a period that is the width", m.Block, m.Window)
	}
	if m.Radix != 0 && (!powerOfTwo(m.Radix) || m.Radix < 2 || m.Radix > m.Width) {
		return fmt.Errorf("radix %d is not a power of two from 2 to the width", m.Radix)
	}
	if elements([]int{m.Count, slots}) == 0 || len(m.Bias) != 0 && len(m.Bias) != m.Count {
		return fmt.Errorf("it has %d biases for %d ciphertexts", len(m.Bias), m.Count)
	}
	for i, d := range m.Diagonals {
		if d.Out < 0 || d.Out >= m.Count || d.In < 0 || d.In >= maxElements/slots {
			return fmt.Errorf("diagonal %d leads from ciphertext %d to ciphertext %d of %d", i, d.In, d.Out, m.Count)
		}
		if d.Giant < 0 || d.Giant >= m.Width {
			return fmt.Errorf("diagonal %d has giant step %d at width %d", i, d.Giant, m.Width)
		}
		if err := c.vector(d.Values, m.Width); err != nil {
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

func (c *constantChecker) vector(v Vector, length int) error {
	if v.Len() != length {
		return fmt.Errorf("it has %d numbers, not %d", v.Len(), length)
	}
	if !encodable(v.Values) {
		return errors.New("it has a number that is not finite, or beyond float32's range")
	}
	if v.Index == nil {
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
