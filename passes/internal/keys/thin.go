package keys

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/hecc/hecc/ir/he"
	"github.com/hecc/hecc/passes/internal/cost"
	"github.com/hecc/hecc/runtime"
)

// Bytes returns the size of some keys as they are uploaded, with their file's framing.
func Bytes(keys []runtime.Key, parameters *runtime.Parameters) int64 {
	const header, label, checksumShare = 4 << 10, 128, 1 << 12
	total := int64(header)
	for _, key := range keys {
		size := parameters.KeyBytes(key)
		total += size + size/checksumShare + label
	}
	return total
}

// kin is the maps of a program that rotate alike, at one level.
type kin struct {
	places  []int
	op      cost.Op
	moves   cost.Moves
	fitting Fitting
}

// thinning is a program that does with ever fewer keys.
type thinning struct {
	chain    *cost.Chain
	ring     *runtime.Parameters
	ops      []cost.Op
	families []*kin
	keys     []runtime.Key
}

// Thinned is a way for a program to do with fewer keys.
type Thinned struct {
	Chain *cost.Chain
	Ring  *runtime.Parameters
	Bytes int64

	seconds  float64
	families []*kin
}

// Apply changes the program that was thinned.
func (t *Thinned) Apply(p *he.Program) {
	for _, family := range t.families {
		for _, place := range family.places {
			family.fitting.Apply(p.Values[place].Op.(*he.Linear).Map)
		}
	}
	p.Spec.Parameters = t.Chain.Parameters
	p.Spec.Keys = Choose(p, t.Ring)
}

// Thin returns the fastest way that it finds to bring a placed program's keys within a limit and some noise, or else the way with
// the smallest. What it tries does not depend on the limit, so the size of that is a limit that it meets.
func Thin(ctx context.Context, p *he.Program, limit int64, mostNoise float64) (best *Thinned, err error) {
	ops := cost.Outline(p)
	for i, literal := range sharings(p.Spec.Parameters) {
		chain := cost.NewChain(literal)
		ring, err := runtime.NewParameters(literal)
		if seconds, _ := chain.Total(ops); i > 0 && (err != nil || chain.Noise(ops) > mostNoise || best.Bytes <= limit && seconds >= best.seconds) {
			continue
		} else if err != nil {
			return nil, err
		}
		twin := *p
		twin.Spec.Parameters = literal
		t := &thinning{chain: chain, ring: ring, ops: ops, keys: Choose(&twin, ring)}
		if err := t.run(ctx, &twin, limit, mostNoise); err != nil {
			return nil, err
		}
		thinned := &Thinned{Chain: chain, Ring: ring, Bytes: Bytes(t.keys, ring), families: t.families}
		thinned.seconds, _ = chain.Total(t.ops)
		if best == nil || cmp.Or(cmp.Compare(max(thinned.Bytes, limit), max(best.Bytes, limit)), cmp.Compare(thinned.seconds, best.seconds)) < 0 {
			best = thinned
		}
	}
	return best, nil
}

// sharings lists the parameters, and then ones in which ever more of the lowest levels have the same special primes, and so
// share their keys. Level 0 keeps its own, which a bootstrap's sparse secret bounds.
func sharings(p runtime.ParametersLiteral) []runtime.ParametersLiteral {
	list := []runtime.ParametersLiteral{p}
	for top := 2; top < len(p.Special); top++ {
		shared := p
		shared.Special = slices.Concat(p.Special[:1], slices.Repeat(p.Special[top:top+1], top), p.Special[top+1:])
		if !slices.Contains(p.Special[top+1:], p.Special[top]) && !slices.Equal(shared.Special, p.Special) {
			shared.P = p.P[:slices.Max(shared.Special)]
			list = append(list, shared)
		}
	}
	return list
}

// run has the linear maps do without the rotation keys that save least time for their size.
func (t *thinning) run(ctx context.Context, p *he.Program, limit int64, mostNoise float64) error {
	chain, ring := t.chain, t.ring
	spare := t.sortOut(p)
	// Losing a key makes few others cheaper to lose, so a price that is still the least when it is brought up to date is taken.
	prices := map[runtime.Key]float64{}
	for len(spare) > 0 && Bytes(t.keys, ring) > limit {
		if err := ctx.Err(); err != nil {
			return err
		}
		slices.SortStableFunc(spare, func(a, b runtime.Key) int { return cmp.Compare(prices[a], prices[b]) })
		key := spare[0]
		fewer := slices.DeleteFunc(slices.Clone(t.keys), func(other runtime.Key) bool { return other == key })
		fittings, delay := t.without(key, NewStock(chain, fewer))
		if prices[key] = delay / float64(ring.KeyBytes(key)); len(spare) > 1 && prices[key] > prices[spare[1]] && !math.IsInf(delay, 1) {
			continue
		}
		if spare = spare[1:]; !math.IsInf(delay, 1) && t.take(fittings, mostNoise) {
			t.keys = fewer
		}
	}
	return nil
}

// sortOut finds the families, and returns the keys that nothing else uses.
func (t *thinning) sortOut(p *he.Program) (spare []runtime.Key) {
	spare = slices.Clone(t.keys)
	stock, named := NewStock(t.chain, t.keys), map[string]*kin{}
	for place, v := range p.Values {
		linear, isMap := v.Op.(*he.Linear)
		if !isMap {
			for _, use := range p.KeysOf(v, t.ring) {
				spare = slices.DeleteFunc(spare, func(key runtime.Key) bool { return serves(key, use, t.chain.Parameters) })
			}
			continue
		}
		op, moves := t.ops[place], cost.MovesOf(linear.Map)
		name := fmt.Sprint(op.Level, op.Count, op.Steps, moves)
		if named[name] == nil {
			named[name] = &kin{op: op, moves: moves, fitting: stock.Fit(op, moves)}
			t.families = append(t.families, named[name])
		}
		named[name].places = append(named[name].places, place)
	}
	return spare
}

// without returns a new fitting for each family that may use a key, and the time that they add.
func (t *thinning) without(key runtime.Key, stock *Stock) (fittings map[*kin]Fitting, delay float64) {
	fittings = map[*kin]Fitting{}
	for _, family := range t.families {
		old := family.fitting
		if serves(key, runtime.Key{Kind: runtime.Rotation, Step: key.Step, Level: max(old.Op.Level+1, old.Op.Steps.KeyLevel)}, t.chain.Parameters) {
			fittings[family] = stock.Fit(family.op, family.moves)
			delay += float64(len(family.places)) * (fittings[family].Seconds - old.Seconds)
		}
	}
	return fittings, delay
}

// take adopts some fittings, unless they make the program too noisy.
func (t *thinning) take(fittings map[*kin]Fitting, mostNoise float64) bool {
	ops := slices.Clone(t.ops)
	for family, fitting := range fittings {
		for _, place := range family.places {
			ops[place].Steps = fitting.Op.Steps
		}
	}
	if !(t.chain.Noise(ops) <= mostNoise) {
		return false
	}
	for family, fitting := range fittings {
		family.fitting = fitting
	}
	t.ops = ops
	return true
}
