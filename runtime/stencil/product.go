package stencil

import (
	"slices"

	"github.com/hecc/hecc/runtime/internal/evaluator/kernel"
)

const (
	width = kernel.TileColumns
	// Several panels are gathered in one walk through the weights, while they fit the cache.
	mostPanels, gatheredWeights = 8, 1 << 17
)

// face is the rows or the columns of a run, with the numbers that are written to them or read from them.
type face struct {
	side *Side
	// items lists those of each block in turn, and places holds what one block's add to the place of a weight.
	items, places []int32
	numbers       []float64
}

// product is the scratch of a dense product, which has a line for each sample of each block.
type product struct {
	// live lists the items of a block that are not zero in every line, and places where their weights are.
	live, places []int32
	// order lists the items of a block that is written, and sorted their places.
	order, sorted []int32
	lines, panels []float64
	tile          [kernel.TileRows * width]float64
}

func resized(numbers []float64, size int) []float64 { return slices.Grow(numbers[:0], size)[:size] }

// load fills the lines with some of the samples, and returns how many lines those are. It leaves out the items
// that are zero throughout, as nearly all of a one-hot code's are.
func (p *product) load(in face, first, end, samples int) int {
	each := len(in.places)
	p.live, p.places = p.live[:0], p.places[:0]
	for k, place := range in.places {
		for at := k; at < len(in.items); at += each {
			if slices.ContainsFunc(in.numbers[int(in.items[at])*samples:][first:end], func(x float64) bool { return x != 0 }) {
				p.live, p.places = append(p.live, int32(k)), append(p.places, place)
				break
			}
		}
	}
	depth, count := len(p.live), len(in.items)/each*(end-first)
	p.lines = resized(p.lines, (count+kernel.TileRows-1)/kernel.TileRows*kernel.TileRows*depth)
	clear(p.lines[count*depth:])
	for block := range len(in.items) / each {
		lines := p.lines[block*(end-first)*depth:]
		for j, k := range p.live {
			item := int(in.items[block*each+int(k)])
			factor := in.side.factor(item)
			for s, x := range in.numbers[item*samples:][first:end] {
				lines[s*depth+j] = factor * x
			}
		}
	}
	return count
}

// gather fills a panel for each tile's width of the places. Any that are missing repeat the last.
func (p *product) gather(weights []float64, places []int32) {
	depth, panels := len(p.places), (len(places)+width-1)/width
	p.panels = resized(p.panels, panels*depth*width)
	areAdjacent := len(places) == panels*width
	for i, place := range places {
		areAdjacent = areAdjacent && place == places[0]+int32(i)
	}
	if areAdjacent {
		for k, place := range p.places {
			row := weights[place+places[0]:][:len(places)]
			for panel := range panels {
				to, from := (*[width]float64)(p.panels[(panel*depth+k)*width:]), (*[width]float64)(row[panel*width:])
				to[0], to[1], to[2], to[3], to[4], to[5], to[6], to[7] = from[0], from[1], from[2], from[3], from[4], from[5], from[6], from[7]
			}
		}
		return
	}
	for panel := range panels {
		var from [width]int32
		for i := range from {
			from[i] = places[min(panel*width+i, len(places)-1)]
		}
		for k, place := range p.places {
			to, row := (*[width]float64)(p.panels[(panel*depth+k)*width:]), weights[place:]
			for i, offset := range &from {
				to[i] = row[offset]
			}
		}
	}
}

// sort lists the items of a block in the order of their places, so that neighbours share their weights' cache lines.
func (p *product) sort(places []int32) {
	p.order, p.sorted = p.order[:0], p.sorted[:0]
	for k := range places {
		p.order = append(p.order, int32(k))
	}
	if !slices.IsSorted(places) {
		slices.SortFunc(p.order, func(a, b int32) int { return int(places[a] - places[b]) })
	}
	for _, k := range p.order {
		p.sorted = append(p.sorted, places[k])
	}
}

// mulAdd adds to some of the samples of out the weighed sums of those of in.
func (p *product) mulAdd(out, in face, weights []float64, first, end, samples int) {
	count := p.load(in, first, end, samples)
	depth, each := len(p.live), len(out.places)
	if depth == 0 {
		return
	}
	p.sort(out.places)
	atOnce := width * min(max(gatheredWeights/(depth*width), 1), mostPanels)
	for at := 0; at < each; at += width {
		if at%atOnce == 0 {
			p.gather(weights, p.sorted[at:min(at+atOnce, each)])
		}
		panel, block, sample := p.panels[at%atOnce*depth:][:depth*width], 0, first
		for line := 0; line < count; line += kernel.TileRows {
			clear(p.tile[:])
			fastest.RealTile(p.tile[:], width, p.lines[line*depth:], depth, panel)
			for i := range min(kernel.TileRows, count-line) {
				for j, k := range p.order[at:min(at+width, each)] {
					item := int(out.items[block*each+int(k)])
					out.numbers[item*samples+sample] += out.side.factor(item) * p.tile[i*width+j]
				}
				if sample++; sample == end {
					block, sample = block+1, first
				}
			}
		}
	}
}
