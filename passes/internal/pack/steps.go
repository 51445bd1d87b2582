package pack

import (
	"math"
	"slices"

	"github.com/hecc/hecc/passes/internal/cost"
	"github.com/hecc/hecc/runtime"
)

// lowering is a linear node between given layouts. Every entry of its matrices lies on one diagonal:
// the distance from the slot that it writes to the slot that it reads, modulo the shorter period.
type lowering struct {
	node *node
	to   *layout
	// from and first give each term's layout, and the number of its first ciphertext.
	from  []*layout
	first []int
	// moduli holds the modulus of the distances from each ciphertext that is read.
	moduli []int
	width  int
	// diagonals has no values, and is in the order of distances.
	diagonals []runtime.Diagonal
	distances []int
	steps     cost.Steps
}

func newLowering(n *node, to *layout, layoutOf func(*node) *layout) *lowering {
	l := &lowering{node: n, to: to, width: to.period}
	first := map[*node]int{}
	for _, source := range n.sources() {
		from := layoutOf(source)
		first[source], l.width = len(l.moduli), max(l.width, from.period)
		l.moduli = append(l.moduli, slices.Repeat([]int{min(from.period, to.period)}, from.count)...)
	}
	for _, t := range n.terms {
		l.from, l.first = append(l.from, layoutOf(t.node)), append(l.first, first[t.node])
	}
	l.findDiagonals()
	return l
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

func (l *lowering) findDiagonals() {
	inputs := len(l.moduli)
	seen := make([][]bool, l.to.count*inputs)
	for k, t := range l.node.terms {
		from, slots, mask := l.from[k], l.columnSlots(k), l.moduli[l.first[k]]-1
		for row, first := range l.to.slot {
			columns, _ := t.matrix.Row(row)
			for slot := int(first); slot < int(first)+l.to.repeat; slot++ {
				out, _ := l.to.locate(slot)
				pairs := seen[out*inputs+l.first[k]:]
				// Reading the repeat that matches the slot leaves only multiples of the repeat.
				origin := slot - slot&(from.repeat-1)
				for _, column := range columns {
					in, _ := from.locate(int(slots[column]))
					if pairs[in] == nil {
						pairs[in] = make([]bool, mask+1)
					}
					pairs[in][(int(slots[column])-origin)&mask] = true
				}
				if l.to.repeat <= from.repeat {
					break
				}
			}
		}
	}
	for pair, distances := range seen {
		for distance, present := range distances {
			if present {
				l.diagonals = append(l.diagonals, runtime.Diagonal{Out: pair / inputs, In: pair % inputs})
				l.distances = append(l.distances, distance)
			}
		}
	}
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
	l.steps = cost.CountSteps(l.width, l.diagonals)
}

// chooseSteps applies the cheapest split, and returns its price.
func (l *lowering) chooseSteps(price func(cost.Steps) float64) float64 {
	var strides []int
	for stride := 1; stride <= slices.Max(l.moduli); stride *= 2 {
		strides = append(strides, stride)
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
	best, least := split{}, math.Inf(1)
	for _, stride := range strides {
		for _, s := range []split{{stride, false}, {stride, true}} {
			if l.apply(s); price(l.steps) < least {
				best, least = s, price(l.steps)
			}
		}
	}
	l.apply(best)
	return least
}
