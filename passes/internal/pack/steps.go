package pack

import (
	"context"
	"math"
	"slices"

	"github.com/hecc/hecc/ir/he"
	"github.com/hecc/hecc/passes/internal/cost"
	"github.com/hecc/hecc/passes/internal/sparse"
	"github.com/hecc/hecc/runtime"
)

// lowering is a linear node between given layouts. Every entry of its matrices lies on one diagonal:
// the distance from the slot that it writes to the slot that it reads, modulo the shorter of
// the period that is read and the block that is written.
type lowering struct {
	// ctx is that of the compile. Once it ends, the methods return early, and what they leave means nothing.
	ctx  context.Context
	node *node
	to   *layout
	// from and first give each term's layout, and the number of its first ciphertext.
	from  []*layout
	first []int
	// moduli holds the modulus of the distances from each ciphertext that is read.
	moduli []int
	// The diagonals have a period of width. Sums add blocks through all of it, or through a window.
	width, block, window, radix int
	// isUnfolded says that the client has lined the input up with the diagonals.
	isUnfolded bool
	// diagonals has no values, and is in the order of distances.
	diagonals []runtime.Diagonal
	distances []int
	steps     cost.Steps
}

// newLowering returns nil if the map would have more than so many diagonals, or at an interrupt.
func newLowering(ctx context.Context, n *node, to *layout, layoutOf func(*node) *layout, mostDiagonals int) *lowering {
	l := &lowering{ctx: ctx, node: n, to: to, width: to.period, block: to.period}
	if !slices.ContainsFunc(n.sources(), func(source *node) bool { return layoutOf(source).period > to.window }) && to.window > 0 {
		l.block, l.window = to.block, to.window
	}
	first := map[*node]int{}
	for _, source := range n.sources() {
		from := layoutOf(source)
		first[source], l.width = len(l.moduli), max(l.width, from.period)
		l.moduli = append(l.moduli, slices.Repeat([]int{min(from.period, l.block)}, from.count)...)
	}
	for _, t := range n.terms {
		l.from, l.first = append(l.from, layoutOf(t.node)), append(l.first, first[t.node])
	}
	if !l.findDiagonals(mostDiagonals) {
		return nil
	}
	return l
}

// shape returns the map without its weights.
func (l *lowering) shape() *runtime.LinearMap {
	m := &runtime.LinearMap{Level: he.Unplaced, Width: l.width, Period: l.to.period, Count: l.to.count, Radix: l.radix, Diagonals: l.diagonals}
	if l.window > 0 {
		m.Block, m.Window = l.block, l.window
	}
	return m
}

// columnSlots returns the first slot of each column of term k.
func (l *lowering) columnSlots(k int) []int32 {
	t, from := l.node.terms[k], l.from[k]
	if t.index == nil {
		return from.slot
	}
	slots := make([]int32, len(t.index))
	for column, e := range t.index {
		slots[column] = from.slot[e]
	}
	return slots
}

// split writes each distance as a multiple of stride, the giant step, and a remainder, the baby step.
// A centred split suits a convolution, whose distances lie on both sides of the multiples.
type split struct {
	stride  int
	centred bool
}

func (l *lowering) apply(s split) {
	for i, distance := range l.distances {
		d, modulus, bias := &l.diagonals[i], l.moduli[l.diagonals[i].In], 0
		if s.centred {
			bias = s.stride / 2
			if distance > modulus/2 {
				distance -= modulus
			}
		}
		d.Baby = ((distance+bias)%s.stride+s.stride)%s.stride - bias
		d.Giant = (distance - d.Baby) & (modulus - 1)
	}
	l.steps = cost.CountSteps(l.shape())
}

// Giant steps are tried at these multiples of each power of two: roughly while layouts are compared, and
// finely once they are chosen.
var roughStrides, fineStrides = []int{1}, []int{1, 3, 5, 7, 9, 11, 13}

// chooseSteps applies the cheapest split and radix, and returns their price.
func (l *lowering) chooseSteps(multiples []int, price func(cost.Steps) float64) float64 {
	if !l.isUnfolded {
		l.chooseSplit(multiples, price)
	}
	least := price(l.steps)
	for steps, radix := l.steps, 2; radix <= steps.Blocks; radix *= 2 {
		if steps.Radix = radix; price(steps) < least {
			l.steps, l.radix, least = steps, radix, price(steps)
		}
	}
	return least
}

func (l *lowering) chooseSplit(multiples []int, price func(cost.Steps) float64) {
	var strides []int
	for _, multiple := range multiples {
		for stride := multiple; stride <= slices.Max(l.moduli); stride *= 2 {
			strides = append(strides, stride)
		}
	}
	for k, t := range l.node.terms {
		for _, stride := range l.from[k].strides(t.node.value.Shape) {
			for _, multiple := range []int{stride, 2 * stride, 3 * stride, 4 * stride} {
				if multiple > 0 && !slices.Contains(strides, multiple) {
					strides = append(strides, multiple)
				}
			}
		}
	}
	best, least, pace := split{}, math.Inf(1), sparse.NewPace(l.ctx)
	for _, stride := range strides {
		for _, s := range []split{{stride, false}, {stride, true}} {
			if pace.Spend(len(l.diagonals)) != nil {
				return
			}
			if l.apply(s); price(l.steps) < least {
				best, least = s, price(l.steps)
			}
		}
	}
	l.apply(best)
}
