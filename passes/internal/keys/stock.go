package keys

import (
	"maps"
	"math"
	"slices"

	"github.com/hecc/hecc/passes/internal/cost"
	"github.com/hecc/hecc/runtime"
)

// Stock is keys that a program must make do with. It is not safe for concurrent use.
type Stock struct {
	chain  *cost.Chain
	keys   []runtime.Key
	charts map[[2]int]*chart
}

// NewStock takes keys that were made under a chain's parameters.
func NewStock(chain *cost.Chain, keys []runtime.Key) *Stock {
	return &Stock{chain, keys, map[[2]int]*chart{}}
}

// Chain returns that of the keys.
func (s *Stock) Chain() *cost.Chain { return s.chain }

// Has reports whether some key serves each of the uses.
func (s *Stock) Has(uses ...runtime.Key) bool {
	return !slices.ContainsFunc(uses, func(use runtime.Key) bool {
		return !slices.ContainsFunc(s.keys, func(key runtime.Key) bool { return serves(key, use, s.chain.Parameters) })
	})
}

// Fitting is how a linear map makes do with a stock.
type Fitting struct {
	// Op is the map's outline then, with its level. Seconds is infinite if there is no way.
	Op      cost.Op
	Seconds float64
	detours []runtime.Detour
}

// Apply changes the map that was fitted.
func (f Fitting) Apply(m *runtime.LinearMap) {
	m.KeyLevel, m.Radix, m.Detours = f.Op.Steps.KeyLevel, f.Op.Steps.Radix, f.detours
}

// Fit finds the fastest way for a map whose result is at op's level. It may use the keys of any level above that, as long as all
// have the same special primes.
func (s *Stock) Fit(op cost.Op, moves cost.Moves) Fitting {
	best, special := Fitting{Op: op, Seconds: math.Inf(1)}, s.chain.Parameters.Special
	radices := []int{op.Steps.Radix}
	if op.Steps.Radix > 2 {
		radices = append(radices, 0)
	}
	for level := op.Level + 1; level < len(special); level++ {
		if slices.Contains(special[op.Level+1:level], special[level]) {
			continue
		}
		if op.Steps.KeyLevel = level; level == op.Level+1 {
			op.Steps.KeyLevel = 0
		}
		for _, op.Steps.Radix = range radices {
			detours, found := s.chart(level, moves.Width).detours(slices.Sorted(maps.Keys(moves.Babies)), slices.Sorted(maps.Keys(moves.Others(op.Steps.Radix))))
			if !found {
				continue
			}
			op.Steps = moves.Along(op.Steps, detours)
			if seconds := s.chain.Seconds(op, op.Level); seconds < best.Seconds {
				best = Fitting{op, seconds, detours}
			}
		}
	}
	return best
}

func (s *Stock) chart(level, width int) *chart {
	name := [2]int{level, width}
	if s.charts[name] == nil {
		var steps []int
		for _, key := range s.keys {
			if serves(key, runtime.Key{Kind: runtime.Rotation, Step: key.Step, Level: level}, s.chain.Parameters) {
				steps = append(steps, key.Step)
			}
		}
		s.charts[name] = newChart(steps, width, 1<<(s.chain.Parameters.LogN-1))
	}
	return s.charts[name]
}

func serves(key, use runtime.Key, parameters runtime.ParametersLiteral) bool {
	return key.Level >= use.Level && shapeOf(key, parameters) == shapeOf(use, parameters)
}
