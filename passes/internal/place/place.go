// Package place gives every operation a level, and decides which values are bootstrapped.
package place

import (
	"context"
	"math"
	"slices"

	"github.com/hecc/hecc/passes/internal/cost"
)

// These bound the search on graphs with many values alive at once: it keeps up to maxStates, and fewer in a long program.
// Below that the search is exact. A hasty one keeps hastyStates.
const maxStates, minStates, statesTimesOps, hastyStates = 512, 48, 1 << 16, 32

// Rules says what a chain of moduli allows, and at what price.
type Rules struct {
	// Top is the highest level that a bootstrap reaches, and Above how many more an input may have.
	Top, Above int
	// Reserve is the level at which a bootstrap takes its argument. It is 0 if there are none.
	Reserve int
	// Price is that of an operation whose result is at a level. It must not fall as the level rises, and rules
	// the operation out if it is infinite.
	Price func(op cost.Op, level int) float64
	// Lowest, if set, returns the lowest level from some up at which the operation at a place can have its result.
	Lowest func(place, wanted int) int
	// IsHasty trades the last few per cent for time.
	IsHasty bool
}

func (r Rules) mostStates(ops int) int {
	if r.IsHasty {
		return hastyStates
	}
	return min(max(statesTimesOps/ops, minStates), maxStates)
}

// Choice places one operation.
type Choice struct {
	// Level is that of the operation's result.
	Level int
	// Raised is the level to which the result is bootstrapped, or 0.
	Raised int
	// InSine says that a sine and the operation's twin take its place.
	InSine bool
	// from is the level of the arguments.
	from int
}

// state is a way to place the operations from some point to the end. All that it asks of the earlier
// ones is the level at which each value that crosses that point is wanted.
type state struct {
	demand []int32
	price  float64
	choice Choice
	later  *state
}

// Search returns the cheapest placement, or nil if there is none. It works back from the results.
// Since no operation is cheaper at a higher level, each either runs just high enough for those that
// use it, or runs as low as a bootstrap allows and is raised to that level. A sine reaches any level.
func Search(ctx context.Context, ops []cost.Op, rules Rules) (choices []Choice, price float64, err error) {
	var live []int
	states, ceilings := []*state{{}}, rules.ceilings(ops)
	for i, op := range slices.Backward(ops) {
		if err := ctx.Err(); err != nil {
			return nil, 0, err
		}
		own := slices.Index(live, i)
		if own >= 0 {
			live = slices.Delete(live, own, own+1)
		}
		for _, arg := range op.Args {
			if !slices.Contains(live, arg) {
				live = append(live, arg)
			}
		}
		var next []*state
		offers := map[int][]offer{}
		for _, later := range states {
			wanted, before, after := op.ResultLevel, later.demand, []int32(nil)
			if own >= 0 {
				wanted, before, after = max(wanted, int(before[own])), before[:own], before[own+1:]
			}
			if _, known := offers[wanted]; !known {
				offers[wanted] = rules.offers(i, op, wanted, ceilings[i])
			}
			for _, o := range offers[wanted] {
				s := &state{make([]int32, len(live)), later.price + o.price, o.choice, later}
				copy(s.demand[copy(s.demand, before):], after)
				for _, arg := range op.Args {
					at := slices.Index(live, arg)
					s.demand[at] = max(s.demand[at], int32(o.choice.from))
				}
				next = append(next, s)
			}
			later.demand = nil
		}
		if states = prune(next, rules.mostStates(len(ops))); len(states) == 0 {
			return nil, 0, nil
		}
	}
	for s := states[0]; s.later != nil; s = s.later {
		choices = append(choices, s.choice)
	}
	return choices, states[0].price, nil
}

// ceilings returns the highest level that each operation's result can have without a bootstrap of its own.
func (r Rules) ceilings(ops []cost.Op) []int {
	ceilings := make([]int, len(ops))
	for i, op := range ops {
		ceilings[i] = r.Top + r.Above
		for _, arg := range op.Args {
			ceilings[i] = min(ceilings[i], max(ceilings[arg], r.Top)-op.Depth)
		}
		if op.Kind == cost.Sine {
			ceilings[i] = r.Top
		}
	}
	return ceilings
}

type offer struct {
	choice Choice
	price  float64
}

func (r Rules) offers(place int, op cost.Op, wanted, ceiling int) (offers []offer) {
	for _, choice := range r.choices(place, op, wanted, ceiling) {
		if price := r.priceOf(op, choice); !math.IsInf(price, 1) {
			offers = append(offers, offer{choice, price})
		}
	}
	return offers
}

func (r Rules) choices(place int, op cost.Op, wanted, ceiling int) (choices []Choice) {
	if op.Kind == cost.Sine {
		if r.Reserve == 0 || wanted > ceiling {
			return nil
		}
		return []Choice{{Level: max(wanted, r.Reserve+1), from: r.Reserve}}
	}
	if level := r.lowest(place, wanted); level <= ceiling {
		choices = append(choices, Choice{Level: level, from: level + op.Depth})
	}
	if r.Reserve > 0 && r.Reserve < wanted && wanted <= r.Top && r.Reserve <= ceiling && op.Kind != cost.Input && r.lowest(place, r.Reserve) == r.Reserve {
		choices = append(choices, Choice{Level: r.Reserve, Raised: wanted, from: r.Reserve + op.Depth})
	}
	if r.Reserve > 0 && op.Twin != nil && r.Reserve < wanted+op.Twin.Depth && wanted+op.Twin.Depth <= r.Top {
		choices = append(choices, Choice{Level: wanted, InSine: true, from: r.Reserve})
	}
	return choices
}

func (r Rules) lowest(place, wanted int) int {
	if r.Lowest == nil {
		return wanted
	}
	return r.Lowest(place, wanted)
}

func (r Rules) priceOf(op cost.Op, choice Choice) float64 {
	if choice.InSine {
		top := choice.Level + op.Twin.Depth
		return r.Price(*op.Twin, choice.Level) + r.Price(sineBefore(op, 0, top), top)
	}
	price := r.Price(op, choice.Level)
	if choice.Raised > 0 {
		price += r.Price(follower(cost.Bootstrap, op, 0, choice.Raised), choice.Raised)
	}
	return price
}
