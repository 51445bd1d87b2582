package pack

import (
	"slices"

	"github.com/hecc/hecc/internal/lineage"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/simplify"
	"github.com/hecc/hecc/passes/internal/sparse"
)

// A program with attention is laid out by token, without a search. Each element has a lane, which is its token, and
// neighbouring slots are the lanes of one feature. So weights rotate by whole features, and a sum over a token's features is a sum
// of blocks that leaves its result beside every one of them. The products of matrices dictate the order of the features, and that
// order spreads through all that works element by element.

const (
	unplaced = -1
	// A map whose rows are no longer than this, as a rotation of pairs, keeps the order of its argument.
	lightRow = 4
)

// seating gives the elements of values their positions. A value that has none is left to the search.
type seating struct {
	lanes     int32
	positions map[*tensor.Value][]int32
}

func seat(p *tensor.Program) seating {
	s := seating{positions: map[*tensor.Value][]int32{}}
	for _, v := range p.Values {
		if lineage.Is[*tensor.MatMul](v) {
			s.lanes = max(s.lanes, int32(powerOfTwo(newAttention(v).tokens())))
		}
	}
	if s.lanes == 0 {
		return s
	}
	links := map[*tensor.Value][][]int32{}
	for _, v := range p.Values {
		if links[v] = linksOf(v); lineage.Is[*tensor.MatMul](v) {
			s.positions[v] = s.attention(v).resultPositions()
		}
	}
	// What is dictated goes first, and then the order of the elements decides.
	for _, throughMaps := range []bool{false, true} {
		s.backwards(p, links, throughMaps)
		s.forwards(p, links, throughMaps)
		s.backwards(p, links, false)
	}
	return s
}

// linksOf returns, for each argument, the element that each of a value's should lie beside, or nil if there is none.
func linksOf(v *tensor.Value) [][]int32 {
	links := make([][]int32, len(v.Args))
	for k := range links {
		switch op := v.Op.(type) {
		case *tensor.Gather:
			links[k] = op.Index
		case *tensor.Affine:
			links[k] = matched(op.Terms[k])
		case *tensor.Reshape, *tensor.Binary, *tensor.Chebyshev, *tensor.Sine:
			links[k] = simplify.IdentityIndex(v.Shape.Size())
		}
	}
	return links
}

// matched gives each row of a light map a column of its own, or the only one that it has.
func matched(m *tensor.Sparse) []int32 {
	if sparse.Picks(m) {
		return m.Column
	}
	// A map that reads each column once only adds up.
	if longest := sparse.LongestRow(m); longest > lightRow || longest > 1 && readsEachOnce(m) {
		return nil
	}
	link, taken := make([]int32, m.Rows()), make([]bool, m.Columns)
	for row := range link {
		columns, _ := m.Row(row)
		free := slices.IndexFunc(columns, func(column int32) bool { return !taken[column] })
		if free < 0 {
			return nil
		}
		link[row], taken[columns[free]] = columns[free], true
	}
	return link
}

func readsEachOnce(m *tensor.Sparse) bool { return sparse.Distinct(sparse.Sorted(m).Column, m.Columns) }

// backwards seats the arguments of what is seated. Those that are read in slices get a frame for each.
func (s seating) backwards(p *tensor.Program, links map[*tensor.Value][][]int32, throughMaps bool) {
	partial := map[*tensor.Value][]int32{}
	offer := func(arg *tensor.Value, link, positions []int32) {
		if s.positions[arg] == nil {
			partial[arg] = overlay(partial[arg], arg.Shape.Size(), link, positions)
		}
	}
	for _, v := range slices.Backward(p.Values) {
		if own := partial[v]; own != nil {
			s.positions[v] = s.completed(own)
			delete(partial, v)
		}
		own := s.positions[v]
		for k, arg := range v.Args {
			switch op, isAffine := v.Op.(*tensor.Affine); {
			case own == nil || s.positions[arg] != nil:
			case lineage.Is[*tensor.MatMul](v):
				offer(arg, simplify.IdentityIndex(arg.Shape.Size()), s.attention(v).operandPositions(k))
			case links[v][k] != nil:
				offer(arg, links[v][k], own)
			case isAffine && throughMaps && partial[arg] == nil:
				if positions := s.inOrder(s.lanesOfColumns(op.Terms[k], own)); positions != nil {
					partial[arg] = positions
				}
			}
		}
	}
}

// overlay seats the elements that a link leads to, each at the first of its copies, and beyond those that are seated already.
func overlay(seated []int32, size int, link, positions []int32) []int32 {
	var offset int32
	if seated == nil {
		seated = slices.Repeat([]int32{unplaced}, size)
	} else {
		frame := int32(powerOfTwo(int(slices.Max(positions)) + 1))
		offset = (slices.Max(seated)/frame + 1) * frame
	}
	for e, from := range link {
		if at := offset + positions[e]; seated[from] == unplaced || at < seated[from] {
			seated[from] = at
		}
	}
	return seated
}

// completed seats what no reader had a place for after the rest.
func (s seating) completed(positions []int32) []int32 {
	next := (slices.Max(positions)/s.lanes + 1) * s.lanes
	for e, position := range positions {
		if position == unplaced {
			positions[e], next = next, next+1
		}
	}
	return positions
}

// forwards seats what is computed from seated values.
func (s seating) forwards(p *tensor.Program, links map[*tensor.Value][][]int32, throughMaps bool) {
	for _, v := range p.Values {
		for k, arg := range v.Args {
			link, from := links[v][k], s.positions[arg]
			if s.positions[v] == nil && from != nil && link != nil && len(link) == len(from) && sparse.Distinct(link, len(from)) {
				s.positions[v] = simplify.Picked(from, link)
			}
		}
		if op, isAffine := v.Op.(*tensor.Affine); isAffine && throughMaps && s.positions[v] == nil {
			if positions := s.inOrder(s.lanesOfRows(v, op)); positions != nil {
				s.positions[v] = positions
			}
		}
	}
}

// mixed is the lane of an element that meets several tokens.
const mixed = -2

func join(lane *int32, other int32) {
	if *lane == unplaced {
		*lane = other
	} else if *lane != other {
		*lane = mixed
	}
}

func (s seating) lanesOfColumns(m *tensor.Sparse, rows []int32) []int32 {
	lanes := slices.Repeat([]int32{unplaced}, m.Columns)
	for block := range sparse.Blocks(m) {
		lane := int32(unplaced)
		for _, row := range block {
			join(&lane, rows[row]%s.lanes)
		}
		for _, columns := range sparse.Reach(m, int(block[0])) {
			for _, column := range columns {
				join(&lanes[column], lane)
			}
		}
	}
	return lanes
}

func (s seating) lanesOfRows(v *tensor.Value, op *tensor.Affine) []int32 {
	lanes := slices.Repeat([]int32{unplaced}, v.Shape.Size())
	for k, m := range op.Terms {
		from := s.positions[v.Args[k]]
		if from == nil {
			continue
		}
		for block := range sparse.Blocks(m) {
			for _, columns := range sparse.Reach(m, int(block[0])) {
				for _, column := range columns {
					join(&lanes[block[0]], from[column]%s.lanes)
				}
			}
			for _, row := range block {
				lanes[row] = lanes[block[0]]
			}
		}
	}
	return lanes
}

// inOrder seats elements in their lanes, and those without one at the end. It returns nil unless many have a lane, and
// those fill a fair share of the slots.
func (s seating) inOrder(lanes []int32) []int32 {
	const mostWaste = 4
	positions, features, count := make([]int32, len(lanes)), make([]int32, s.lanes), 0
	for e, lane := range lanes {
		if positions[e] = unplaced; lane >= 0 {
			positions[e], count = features[lane]*s.lanes+lane, count+1
			features[lane]++
		}
	}
	if 2*count < len(lanes) || int(slices.Max(features)*s.lanes) >= mostWaste*count {
		return nil
	}
	return s.completed(positions)
}
