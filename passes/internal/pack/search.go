package pack

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/hecc/hecc/passes/internal/cost"
)

const (
	// The search keeps as many partial packings as it can follow while reading about this many
	// entries of matrices, within these bounds.
	entryBudget      = 1 << 26
	minBeam, maxBeam = 2, 12
	// maxRepeat bounds the copies of an input's element, and with them the client's tables.
	maxRepeat = 64
	// A layout may leave all but one slot in maxSparsity idle.
	maxSparsity = 16
	// Deep programs bootstrap, and so run their maps at about this level at most. A sine takes its argument at the other.
	typicalTop, typicalReserve = 8, 2
	// A layout is not priced if it gives a map more than manyDiagonals, and outnumbered times as many as another does.
	manyDiagonals, outnumbered = 1 << 15, 4
)

// packing gives layouts to the nodes up to some point.
type packing struct {
	price    float64
	earlier  *packing
	layout   *layout
	lowering *lowering
	// live holds the layouts of the classes that later nodes read or join, by their leaders.
	live map[*node]*layout
}

// search is a beam search over layouts, node by node. A layout decides what the next maps cost as
// well as its own, so the cheapest for one map is often not the best.
type search struct {
	graph   *graph
	slots   int
	lanes   int
	chain   *cost.Chain
	ops     []cost.Op
	levels  []int
	classes map[*node]class
	// known holds the layouts that have been proposed for the current node.
	known  []*layout
	stacks map[repeatedLayouts][][]int32
	// unfoldable is as the graph gives it, and windows allows windowed layouts.
	unfoldable map[*node]int
	windows    bool
	// room is how many more diagonals the compiler has memory for.
	room    int
	pins    map[*node]pin
	strides []int
}

// class is what the search needs to know of the nodes that share a layout.
type class struct {
	lastUse   int
	hasResult bool
	members   []*node
}

// pack returns the packing of each node.
func (g *graph) pack(ctx context.Context, logN int, windows bool) ([]*packing, error) {
	s := &search{
		graph: g, slots: g.slotsOfSample(logN), lanes: g.lanes(), ops: g.outline(nil),
		levels: make([]int, len(g.nodes)), classes: map[*node]class{},
		stacks: map[repeatedLayouts][][]int32{}, unfoldable: g.unfoldable(), windows: windows, room: cmp.Or(g.options.MostDiagonals, math.MaxInt32),
		pins: g.pins(), strides: roughStrides,
	}
	top := typicalTop
	if g.options.Stock != nil {
		// No tuning follows. A map must know how low it can run, to know which keys it has.
		s.strides = fineStrides
		if p := g.options.Like.Parameters; p.Bootstrap == nil || p.Top() <= top {
			top = p.Top() - 1
		}
	}
	if g.options.MaxPeriod > 0 {
		s.slots = min(s.slots, g.options.MaxPeriod)
	}
	s.chain = cost.Typical(logN, max(top, typicalTop)+16)
	entries := 1
	for _, n := range slices.Backward(g.nodes) {
		for _, used := range append(n.sources(), n) {
			c := s.classes[used.leader()]
			s.classes[used.leader()] = class{max(c.lastUse, n.place), c.hasResult || used.isResult, c.members}
		}
		c := s.classes[n.leader()]
		c.members = slices.Insert(c.members, 0, n)
		s.classes[n.leader()] = c
		from := s.levels[n.place] + s.ops[n.place].Depth
		if n.kind == cost.Sine {
			from = typicalReserve
		}
		for _, source := range n.sources() {
			s.levels[source.place] = min(max(s.levels[source.place], from), top)
		}
		for _, t := range n.terms {
			entries += t.matrix.Entries()
		}
	}
	beam := []*packing{{}}
	for _, n := range g.nodes {
		width := min(max(entryBudget/entries, minBeam), maxBeam)
		if n.kind == cost.Input {
			// Inputs' layouts cost alike, so nothing tells them apart yet.
			width = 2 * maxBeam
		}
		steps := s.steps(beam, n)
		if err := s.priceAll(ctx, n, steps); err != nil {
			return nil, err
		}
		beam = s.extend(steps, n, width)
	}
	packings := make([]*packing, len(g.nodes))
	for i, p := len(packings)-1, beam[0]; i >= 0; i, p = i-1, p.earlier {
		packings[i] = p
	}
	return packings, nil
}

// step continues a packing by a layout for one more node. Steps that differ only in what that node does not read share a quote.
type step struct {
	earlier *packing
	layout  *layout
	*quote
}

// quote is the price of one node. A map may have too many diagonals to get one.
type quote struct {
	isPriced bool
	price    float64
	lowering *lowering
}

func (p *packing) layoutOf(source *node) *layout { return p.live[source.leader()] }

func (s *search) steps(beam []*packing, n *node) (steps []step) {
	quotes := map[string]*quote{}
	s.known = nil
	for _, earlier := range beam {
		for _, l := range s.pinned(n, earlier.layoutOf) {
			key := fmt.Sprintf("%p", l)
			for _, source := range n.sources() {
				key += fmt.Sprintf("%p", earlier.layoutOf(source))
			}
			if quotes[key] == nil {
				quotes[key] = &quote{}
			}
			steps = append(steps, step{earlier, l, quotes[key]})
		}
	}
	return steps
}

// priceAll raises the bound on diagonals until the best step is well within it.
func (s *search) priceAll(ctx context.Context, n *node, steps []step) error {
	for most, fewest := manyDiagonals, math.MaxInt32; ; most = min(outnumbered*most, outnumbered*fewest) {
		most = min(most, s.room)
		for _, step := range steps {
			if !step.isPriced {
				*step.quote = s.price(ctx, n, step.layout, step.earlier.layoutOf, most)
			}
			// An interrupt leaves a quote that means nothing.
			if err := ctx.Err(); err != nil {
				return err
			}
			if step.lowering != nil {
				fewest = min(fewest, len(step.lowering.diagonals))
			}
		}
		switch {
		case n.kind != cost.Linear:
			return nil
		case outnumbered*fewest <= most || most == s.room && fewest < math.MaxInt32:
			s.room -= min(fewest, s.room)
			return nil
		case most == s.room:
			return s.graph.options.Budget.TooManyDiagonals(n.origin, s.graph.options.MostDiagonals)
		}
	}
}

func (s *search) extend(steps []step, n *node, width int) []*packing {
	var next []*packing
	for _, step := range steps {
		if !step.isPriced {
			continue
		}
		p := &packing{step.earlier.price + step.price, step.earlier, step.layout, step.lowering, map[*node]*layout{n.leader(): step.layout}}
		maps.Copy(p.live, step.earlier.live)
		maps.DeleteFunc(p.live, func(leader *node, _ *layout) bool { return s.classes[leader].lastUse <= n.place })
		next = append(next, p)
	}
	slices.SortStableFunc(next, func(a, b *packing) int { return cmp.Compare(a.price, b.price) })
	var kept []*packing
	for _, p := range next {
		if len(kept) < width && !slices.ContainsFunc(kept, p.leavesTheSame) {
			kept = append(kept, p)
		}
	}
	return kept
}

func (p *packing) leavesTheSame(other *packing) bool {
	for leader, l := range p.live {
		if other.live[leader] != l {
			return false
		}
	}
	return true
}

func (s *search) price(ctx context.Context, n *node, l *layout, layoutOf func(*node) *layout, mostDiagonals int) quote {
	op, level := s.ops[n.place], s.levels[n.place]
	op.Count, op.Period = l.count, l.period
	if n.kind == cost.Sine {
		return quote{isPriced: true, price: s.chain.TypicalSine(op.Interleave(s.lanes))}
	}
	if n.kind != cost.Linear {
		price := s.chain.Price(op.Interleave(s.lanes), level)
		if n.kind == cost.Series {
			// A bootstrap may well follow, and takes longer for a longer period.
			price *= 1 + 0.03*math.Log2(float64(l.period))
		}
		return quote{isPriced: true, price: price}
	}
	choose := func(lowering *lowering) quote {
		if !s.readsAsSent(lowering) {
			return quote{isPriced: true, lowering: lowering, price: impossible + lowering.chooseSteps(roughStrides, func(cost.Steps) float64 { return impossible })}
		}
		return quote{isPriced: true, lowering: lowering, price: lowering.chooseSteps(s.strides, func(steps cost.Steps) float64 {
			if op.Steps = steps; s.graph.options.Like != nil {
				return s.priceForClients(lowering, op.Interleave(s.lanes), level)
			}
			return s.chain.Price(op.Interleave(s.lanes), level)
		})}
	}
	folded := newLowering(ctx, n, l, layoutOf, mostDiagonals)
	if folded == nil {
		return quote{}
	}
	best := choose(folded)
	for _, unfolding := range s.unfoldings(n, l) {
		unfolding.ctx = ctx
		// The input has been charged for in the layout that this replaces.
		p, more := choose(unfolding), len(unfolding.diagonals)-layoutOf(n.terms[0].node).count
		if p.price += s.chain.Price(cost.Op{Kind: cost.Input, Count: more}, level+1); p.price < best.price {
			best = p
		}
	}
	return best
}
