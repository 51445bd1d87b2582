package trees

import (
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/runtime/coding"
)

const (
	// radix is the length of a digit's table.
	radix = 16
	// mostMembers bounds the whole numbers of an input that are taken as categories because splits list them.
	mostMembers = 1 << 12
)

// feature is what the client sends tables for: a number, or as many classes of a category as the tables hold.
type feature struct {
	key coding.Key
	// first is the first of those classes.
	first   int
	mayMiss bool
	cells   []int
}

func (f *feature) isCategory() bool { return f.key.Len() > 0 }

// cell is a test of one feature.
type cell struct {
	feature *feature
	// A number holds if it is over the threshold, or by missing if it is NaN. A category holds by its class.
	threshold float64
	missing   bool
	holds     func(class int) bool
	// slot is its place among the sorted cells.
	slot int
}

// term is a cell that counts once or minus once.
type term struct{ cell, sign int }

// path counts its wrong turns.
type path struct {
	base  int
	terms []term
}

// forest is some ensembles as cells and paths, both in the order of a walk through the trees.
type forest struct {
	inputs   []*tensor.Value
	width    int
	features []*feature
	named    map[string]*feature
	cells    []cell
	paths    []path
	depth    int
	plan
}

func newForest(inputs []*tensor.Value, width int) *forest {
	return &forest{inputs: inputs, width: width, named: map[string]*feature{}}
}

// capacity is how many classes the tables of one feature hold.
func (f *forest) capacity() int { return radix * f.width / 4 }

func (f *forest) feature(key coding.Key, first int) *feature {
	name := fmt.Sprint(key, first)
	if f.named[name] == nil {
		f.named[name] = &feature{key: key, first: first}
		f.features = append(f.features, f.named[name])
	}
	return f.named[name]
}

// blocks returns the features that hold a category.
func (f *forest) blocks(key coding.Key) (features []*feature) {
	for first := 0; first < key.Len(); first += f.capacity() {
		features = append(features, f.feature(key, first))
	}
	return features
}

// element is one that trees read. It is sent whether or not any split does, which the client need not know.
type element struct {
	// number is nil for the class of a category. members is set for a number that splits test as one.
	number          *feature
	blocks, members []*feature
}

func (f *forest) elementsOf(v *tensor.Value) (elements []element, ok bool) {
	for _, arg := range v.Args {
		switch op := arg.Op.(type) {
		case *tensor.Input:
			for e := range arg.Shape.Size() {
				number := f.feature(coding.Key{Formula: []coding.Term{{Op: "input", Input: slices.Index(f.inputs, arg), Element: e}}}, 0)
				number.mayMiss, elements = op.Admits.Rule(e).Missing, append(elements, element{number: number})
			}
		case *tensor.Code:
			for _, part := range op.Recipe.Parts {
				elements = append(elements, element{blocks: f.blocks(op.Recipe.Keys[part.Key])})
			}
		default:
			return nil, false
		}
	}
	return elements, true
}

// add reports whether the ensemble reads only what the client has.
func (f *forest) add(v *tensor.Value) bool {
	op := v.Op.(*tensor.Leaves)
	elements, ok := f.elementsOf(v)
	if !ok {
		return false
	}
	f.findMembers(op, elements)
	sums := make([][]term, len(op.Element))
	for k, e := range op.Element {
		if sums[k] = f.cellsOf(op, k, elements[e]); len(f.cells) > maxCells {
			return true
		}
	}
	for _, turns := range op.Paths {
		p := path{base: turns.Base}
		for _, k := range turns.Plus {
			p.terms = append(p.terms, sums[k]...)
		}
		for _, k := range turns.Minus {
			for _, t := range sums[k] {
				p.terms = append(p.terms, term{t.cell, -t.sign})
			}
		}
		f.paths = append(f.paths, p)
	}
	f.depth = max(f.depth, op.Depth)
	return true
}

// greatestMember returns the greatest number for which a comparison holds, if it does only for a few small whole ones.
func greatestMember(op *tensor.Leaves, k int) (greatest int, isSet bool) {
	thresholds := op.Thresholds(k)
	if len(thresholds)%2 != 0 {
		return 0, false
	}
	for ends := range slices.Chunk(thresholds, 2) {
		member, below := ends[1], math.Nextafter(ends[1], math.Inf(-1))
		if op.Width == 32 {
			below = float64(math.Nextafter32(float32(member), float32(math.Inf(-1))))
		}
		if ends[0] != below || member != math.Trunc(member) || member < 0 || member >= mostMembers {
			return 0, false
		}
	}
	return int(thresholds[len(thresholds)-1]), true
}

// findMembers makes a category of each number that splits test for sets of whole numbers, where that takes fewer cells.
func (f *forest) findMembers(op *tensor.Leaves, elements []element) {
	type tally struct{ greatest, splits, thresholds int }
	tallies := make([]tally, len(elements))
	for k, e := range op.Element {
		if greatest, isSet := greatestMember(op, k); isSet && elements[e].number != nil {
			t := tallies[e]
			tallies[e] = tally{max(t.greatest, greatest), t.splits + 1, t.thresholds + len(op.Thresholds(k))}
		}
	}
	for e, t := range tallies {
		// The classes fill their tables, and so tell little of the sets. Two more are for other numbers and NaN.
		blocks := 1 << bits.Len(uint((t.greatest+2)/f.capacity()))
		if number := elements[e].number; blocks*t.splits < t.thresholds {
			elements[e].members = f.blocks(coding.Key{
				Formula: number.key.Formula, Classes: coding.Set{{Count: blocks*f.capacity() - 2}}, Other: true, Missing: true,
			})
		}
	}
}

// cellsOf adds the cells whose sum is a comparison.
func (f *forest) cellsOf(op *tensor.Leaves, k int, e element) (sum []term) {
	add := func(c cell, sign int) {
		c.feature.cells, sum = append(c.feature.cells, len(f.cells)), append(sum, term{len(f.cells), sign})
		f.cells = append(f.cells, c)
	}
	blocks, holds := e.blocks, func(class int) bool { return op.Holds(k, float64(class)) }
	if _, isSet := greatestMember(op, k); isSet && e.members != nil {
		last := e.members[0].key.Len() - 1
		blocks, holds = e.members, func(class int) bool {
			if class == last {
				return op.Holds(k, math.NaN())
			}
			return op.Holds(k, float64(class))
		}
	}
	for _, block := range blocks {
		add(cell{feature: block, holds: holds}, 1)
	}
	if blocks == nil {
		for i, threshold := range op.Thresholds(k) {
			add(cell{feature: e.number, threshold: threshold, missing: i == 0 && op.Holds(k, math.NaN())}, 1-i%2*2)
		}
	}
	return sum
}
