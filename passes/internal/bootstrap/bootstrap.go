// Package bootstrap designs the shortest chains on which bootstrapping meets a precision.
package bootstrap

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"sync"

	"github.com/hecc/hecc/ir/he"
	"github.com/hecc/hecc/passes/internal/cost"
	"github.com/hecc/hecc/runtime"
)

// Recipe is one way to bootstrap. Its chain is a base prime, the computing primes and its own.
type Recipe struct {
	Literal runtime.BootstrapLiteral
	// BaseBits is the size of Q[0].
	BaseBits int
	// OwnBits holds the sizes of the primes above Top, in the chain's order.
	OwnBits []int
}

const (
	maxRecipes = 4
	// Deviations are rounded down to this many steps in a bit, so that answers can be remembered.
	stepsPerBit = 8
	// spare leaves room for primes that are under their nominal size, and for noisier key switches.
	spare = 0.9

	maxReserve, maxToSlots = 3, 5
	maxStageBits           = 8
	// maxSparseBits is the widest stage that leaves the sparse secret without a giant step.
	maxSparseBits = 6
	// typicalLevels is how many levels above Reserve a chain has when recipes are compared.
	typicalLevels = 9
)

var remembered sync.Map

// Need is what a program asks of its bootstraps.
type Need struct {
	Periods []int
	// Plain is the RMS error that a bootstrap may add, over its bound, by he.BootstrapDeviation. Sine is that of a
	// sine whose slots reach so many Turns, by he.SineDeviation. Each is 0 if there is no such bootstrap.
	Plain, Sine, Turns float64
	// Angle is set for exact tables. It bounds the error of a sine's angle, and leaves Sine to bound the rest.
	Angle float64
	// IsExact asks for a modular reduction whose worst error is small, and not only its usual one.
	IsExact bool
}

// Recipes returns up to four recipes that meet a need with computing primes of scaleBits. The first has the fewest
// bits, and each other is faster than those before. There are none if no chain in the ring will do. The caller must
// not change their slices.
func Recipes(logN, scaleBits int, need Need) []Recipe {
	need.Periods = slices.Compact(slices.Sorted(slices.Values(need.Periods)))
	if len(need.Periods) == 0 || !(need.Plain > 0 || need.Sine > 0) || runtime.MaxSparseLogQP(logN) == 0 ||
		slices.ContainsFunc(need.Periods, func(n int) bool { return n < 1 || n&(n-1) != 0 || n >= 1<<logN }) {
		return nil
	}
	roundDown := func(deviation float64) float64 {
		return math.Exp2(math.Floor(stepsPerBit*math.Log2(min(deviation, maxSlotError))) / stepsPerBit)
	}
	need.Plain, need.Sine, need.Turns = roundDown(need.Plain), roundDown(need.Sine), math.Exp2(math.Ceil(math.Log2(need.Turns)))
	need.Angle = roundDown(need.Angle)
	q := request{logN, scaleBits, need}
	key := fmt.Sprint(q)
	recipes, known := remembered.Load(key)
	if !known {
		recipes = q.best()
		remembered.Store(key, recipes)
	}
	return slices.Clone(recipes.([]Recipe))
}

// request is the arguments of Recipes, with the periods in ascending order.
type request struct {
	logN, scaleBits int
	Need
}

// isMetBy reports whether a chain is precise enough for a period, with some to spare.
func (q *request) isMetBy(p runtime.ParametersLiteral, period int) bool {
	if q.Plain > 0 && !(he.BootstrapDeviation(p, period) <= spare*q.Plain) {
		return false
	}
	inAngle, inResult := he.SineDeviation(p, period, q.Turns)
	if q.Angle > 0 {
		return inAngle <= spare*q.Angle && inResult <= spare*q.Sine
	}
	return q.Sine == 0 || math.Hypot(inAngle, inResult) <= spare*q.Sine
}

func (q *request) longest() int { return q.Periods[len(q.Periods)-1] }

type candidate struct {
	recipe  Recipe
	bits    int
	seconds float64
}

func (q *request) weigh(toCoefficients, toSlots []int) (candidate, bool) {
	r, ok := q.shortest(toCoefficients, toSlots)
	size := r.BaseBits + len(toCoefficients)*q.scaleBits + sum(r.OwnBits)
	// There must be room for a level to compute on, and a special prime.
	if !ok || size+q.scaleBits+slices.Max(r.OwnBits) > runtime.MaxLogQP(q.logN) {
		return candidate{}, false
	}
	c, chain := candidate{recipe: r, bits: size}, cost.NewChain(q.typical(r))
	kind := cost.Bootstrap
	if q.Plain == 0 {
		kind = cost.Sine
	}
	for _, period := range q.Periods {
		c.seconds += chain.Seconds(cost.Op{Kind: kind, Count: 1, Period: period}, r.Literal.Reserve+typicalLevels)
	}
	return c, true
}

func (q *request) best() []Recipe {
	var candidates []candidate
	width := bits.TrailingZeros(uint(q.longest()))
	for reserve := 1; reserve <= maxReserve; reserve++ {
		for stages := 1; stages <= maxToSlots; stages++ {
			fastest := candidate{seconds: math.Inf(1)}
			for _, toSlots := range inverseSplits(width, stages) {
				if c, ok := q.weigh(split(width, reserve), toSlots); ok && c.seconds < fastest.seconds*(1-cost.Worthwhile) {
					fastest = c
				}
			}
			candidates = append(candidates, fastest)
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Or(a.bits-b.bits, cmp.Compare(a.seconds, b.seconds)) })
	var recipes []Recipe
	least := math.Inf(1)
	for _, c := range candidates {
		if c.seconds < least*(1-cost.Worthwhile) {
			recipes, least = append(recipes, c.recipe), c.seconds
		}
	}
	// The shortest are by far the slowest.
	return recipes[max(0, len(recipes)-maxRecipes):]
}

// split shares out the bits of a period. The highest stage has half the diagonals, and so a bit more.
func split(width, stages int) []int {
	sizes := share(width-1, stages)
	sizes[stages-1] += min(width, 1)
	return sizes
}

// inverseSplits returns ways to share out the bits of coefficients-to-slots. Its highest stage has the
// cheapest rotations, and so can take more than an even share.
func inverseSplits(width, stages int) [][]int {
	splits := [][]int{split(width, stages)}
	for highest := splits[0][stages-1] + 1; highest <= min(maxSparseBits, width-stages+1); highest++ {
		splits = append(splits, append(share(width-highest, stages-1), highest))
	}
	return splits
}

func share(total, parts int) []int {
	sizes := make([]int, parts)
	for bit := range total {
		sizes[bit%parts]++
	}
	return sizes
}

// shortest tightens a design until the model accepts it.
func (q *request) shortest(toCoefficients, toSlots []int) (Recipe, bool) {
	if max(slices.Max(toCoefficients), slices.Max(toSlots)) > maxStageBits {
		return Recipe{}, false
	}
	for margin := 1.5; margin <= 5; margin += 0.25 {
		r := q.design(toCoefficients, toSlots, math.Exp2(-margin))
		if max(r.BaseBits, slices.Max(r.OwnBits)) > maxPrimeBits {
			break
		}
		p := q.typical(r)
		if !slices.ContainsFunc(q.Periods, func(period int) bool { return !q.isMetBy(p, period) }) {
			return r, true
		}
	}
	return Recipe{}, false
}

// typical returns a chain for a recipe, with powers of two for primes.
func (q *request) typical(r Recipe) runtime.ParametersLiteral {
	sizes := slices.Concat([]int{r.BaseBits}, slices.Repeat([]int{q.scaleBits}, r.Literal.Reserve+typicalLevels), r.OwnBits)
	p := runtime.ParametersLiteral{LogN: q.logN, Scale: math.Exp2(float64(q.scaleBits)), Bootstrap: &r.Literal}
	// The smaller ring has little room for special primes.
	special := 7
	if q.logN < 16 {
		special = 3
	}
	if q.logN < 16 && q.Plain == 0 {
		special = 5
	}
	p.P = slices.Repeat([]uint64{1 << 49}, special)
	for level, size := range sizes {
		p.Q, p.Special = append(p.Q, 1<<size-1), append(p.Special, min(2+level/3, special))
	}
	return p
}

func sum(sizes []int) (total int) {
	for _, size := range sizes {
		total += size
	}
	return total
}
