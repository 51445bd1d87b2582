// Package plan searches placements and parameters together, since each decides what the other costs.
package plan

import (
	"math"

	"github.com/hecc/hecc/passes/internal/cost"
	"github.com/hecc/hecc/passes/internal/parameters"
	"github.com/hecc/hecc/passes/internal/place"
)

// Plan is a way to run a program in one ring.
type Plan struct {
	*place.Placed
	*parameters.Choice
}

// Choose returns the cheapest plan whose noise is within budget. If there is none it returns nil,
// and the least noise of any plan, which is infinite if the program is too deep for the ring.
func Choose(ops []cost.Op, logN int, budget float64) (best *Plan, leastNoise float64) {
	chooser := parameters.NewChooser(logN)
	choices, _ := place.Search(ops, place.Rules{Top: math.MaxInt32, Price: func(cost.Op, int) float64 { return 0 }})
	placed := place.Expand(ops, choices)
	choice, leastNoise := chooser.Choose(placed.Ops, budget)
	if choice != nil {
		best = &Plan{placed, choice}
	}
	return best, leastNoise
}
