package passes

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/hecc/hecc/ir/he"
	"github.com/hecc/hecc/passes/internal/cost"
	"github.com/hecc/hecc/passes/internal/keys"
	"github.com/hecc/hecc/passes/internal/like"
	"github.com/hecc/hecc/passes/internal/pack"
	"github.com/hecc/hecc/passes/internal/parameters"
	"github.com/hecc/hecc/passes/internal/plan"
	"github.com/hecc/hecc/runtime"
)

// For existing clients, these take the place of the passes that choose a ring, levels, primes and keys.

// noiseSlack is how far the noise may pass its budget where the primes are settled. The rehearsal has the last word.
const noiseSlack = 3

// inherited is an approximated program, with the parameters and the keys that it must do with.
type inherited struct {
	*approximated
	ring    *runtime.Parameters
	stock   *keys.Stock
	windows bool
}

func (a *approximated) inherit() (in inherited, err error) {
	old := a.like()
	in = inherited{approximated: a, stock: keys.NewStock(cost.NewChain(old.Parameters), old.Keys)}
	in.ring, err = runtime.NewParameters(old.Parameters)
	return in, err
}

// kept is a lowered program for existing clients.
type kept struct {
	lowered
	stock       *keys.Stock
	usesWindows bool
}

func packForClients(ctx context.Context, in inherited) (kept, error) {
	options := in.packOptions()
	options.Like, options.Stock = in.like(), in.stock
	graph, err := pack.NewGraph(ctx, in.series, options)
	if err != nil {
		return kept{}, err
	}
	layouts, err := graph.Lay(ctx, in.like().Parameters.LogN, in.windows)
	if err != nil {
		return kept{}, err
	}
	packed, err := layouts.Emit(ctx)
	if err != nil {
		return kept{}, err
	}
	l := lowered{approximated: in.approximated, circuit: packed.Program, sources: packed.Sources, ring: in.ring}
	return kept{l, in.stock, layouts.UsesWindows()}, nil
}

// tooDeep refuses a program that has no placement under the clients' keys.
type tooDeep struct{ error }

func (t tooDeep) Unwrap() error { return t.error }

// placeForClients runs each operation at the lowest level at which there are keys for it.
func placeForClients(ctx context.Context, k kept) (kept, error) {
	old, values, ops := k.like(), k.circuit.Values, cost.Outline(k.circuit)
	for i, result := range k.circuit.Results {
		ops[slices.Index(values, result)].ResultLevel = old.Results[i].Level
	}
	moves, known := map[int]cost.Moves{}, map[[2]int]bool{}
	hasKeys := func(place, level int) bool {
		op := ops[place]
		switch op.Level = level; op.Kind {
		case cost.Input:
			return level == old.Encrypted()[place].Level
		case cost.Linear:
			if _, isKnown := moves[place]; !isKnown {
				moves[place] = cost.MovesOf(values[place].Op.(*he.Linear).Map)
			}
			return !math.IsInf(k.stock.Fit(op, moves[place]).Seconds, 1)
		default:
			values[place].SetLevel(level)
			return k.stock.Has(k.circuit.KeysOf(values[place], k.ring)...)
		}
	}
	lowest := func(place, wanted int) int {
		for level := wanted; level+ops[place].Depth < len(old.Parameters.Q); level++ {
			if _, isKnown := known[[2]int{place, level}]; !isKnown {
				known[[2]int{place, level}] = hasKeys(place, level)
			}
			if known[[2]int{place, level}] {
				return level
			}
		}
		return math.MaxInt32
	}
	placed, err := plan.Under(ctx, ops, k.stock.Chain(), k.noiseBudget(), lowest, k.canRaise)
	if err != nil {
		return k, err
	}
	if placed == nil {
		return k, tooDeep{k.explainDepth(ops, lowest)}
	}
	placed.Apply(k.circuit)
	return k, nil
}

func (k kept) canRaise(op cost.Op) bool {
	needed := k.ring.BootstrapKeys(op.Period, 0)
	return needed != nil && k.stock.Has(needed...)
}

func (k kept) explainDepth(ops []cost.Op, lowest func(place, wanted int) int) error {
	old, wanted := k.like(), make([]int, len(ops))
	for i, op := range slices.Backward(ops) {
		level := max(wanted[i], op.ResultLevel)
		if op.Kind == cost.Input && old.Parameters.Bootstrap == nil && level > old.Encrypted()[i].Level {
			remedy := "raise --tolerance, or train with weight decay: wider ranges inside a model take more levels"
			if onlyTreesRead(k.source) {
				remedy = "train with the max_depth of the first version: deeper trees take more levels at any tolerance"
			}
			return like.Refuse(fmt.Errorf("it needs %d levels to meet a tolerance of %g, and their keys and requests have %d", level, k.options.Tolerance, old.Encrypted()[i].Level), remedy)
		}
		for _, arg := range op.Args {
			wanted[arg] = max(wanted[arg], level+op.Depth)
		}
	}
	for i, op := range ops {
		switch origin := k.circuit.Values[i].Origin; {
		case op.Kind == cost.Sine && !k.canRaise(op):
			return origin.Blame(like.Refuse(errors.New("it needs a kind of bootstrap that their keys do not allow")))
		case op.Kind != cost.Input && op.Kind != cost.Sine && lowest(i, 0) == math.MaxInt32:
			return origin.Blame(like.Refuse(errors.New("their keys lack the rotations or the products that this node needs"), "keep the sizes of the layers as they were"))
		}
	}
	return like.Refuse(errors.New("its layers do not fit the levels for which they have keys"), "raise --tolerance, or keep the sizes of the layers as they were")
}

func adoptParameters(_ context.Context, k kept) (kept, error) {
	k.circuit.Spec.Parameters = k.like().Parameters
	return k, nil
}

// adoptKeys lists them all, used or not, so that keys which are made later serve the earlier program too.
func adoptKeys(_ context.Context, k kept) (lowered, error) {
	for i, op := range cost.Outline(k.circuit) {
		if linear, isMap := k.circuit.Values[i].Op.(*he.Linear); isMap {
			k.stock.Fit(op, cost.MovesOf(linear.Map)).Apply(linear.Map)
		}
	}
	k.circuit.Spec.Keys, k.choice = k.like().Keys, parameters.Rate(k.stock.Chain(), cost.Outline(k.circuit))
	if !(k.choice.Noise <= noiseSlack*k.noiseBudget()/k.caution) {
		return k.lowered, missed{like.Refuse(fmt.Errorf("it amplifies noise too much to meet a tolerance of %g with their parameters", k.options.Tolerance),
			"keep the units of the inputs as they were, or raise --tolerance")}
	}
	return k.lowered, nil
}
