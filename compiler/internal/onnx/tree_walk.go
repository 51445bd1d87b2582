package onnx

import (
	"fmt"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/runtime/hint"
)

const (
	// maxTreeDepth also ends a walk round a cycle.
	maxTreeDepth = 255
	maxLeaves    = 1 << 18
)

// branchModes lists the kinds of split in the order of TreeEnsemble's codes.
var branchModes = []string{"BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ", "BRANCH_MEMBER"}

// treeNode is a split, or a leaf if yes is nil.
type treeNode struct {
	mode    string
	feature int
	// levels holds the threshold, or the members.
	levels  []float64
	yes, no *treeNode
	votes   []vote
}

// vote is what a leaf adds to a target or a class.
type vote struct {
	target int
	weight float64
}

func (n *treeNode) holds(x float64) bool {
	switch n.mode {
	case "BRANCH_LEQ":
		return x <= n.levels[0]
	case "BRANCH_LT":
		return x < n.levels[0]
	case "BRANCH_GTE":
		return x >= n.levels[0]
	case "BRANCH_GT":
		return x > n.levels[0]
	case "BRANCH_NEQ":
		return x != n.levels[0]
	}
	return slices.Contains(n.levels, x)
}

// forest is an ensemble once its paths are in the program.
type forest struct {
	// reached has a row for each row of features, with 1 for each leaf that it reaches.
	reached *value
	// trees lists each tree's leaves, in the order of reached.
	trees [][]*treeNode
}

// walker lists the comparisons and the paths of trees.
type walker struct {
	*lowering
	op       *tensor.Leaves
	double   bool
	features []feature
	// starts holds the place of each input among the elements of all.
	starts map[*tensor.Value]int
	leaves []*treeNode
}

func (l *lowering) walkTrees(roots []*treeNode) forest {
	l.require(len(roots) > 0, "it has no tree")
	x := l.features()
	w := &walker{lowering: l, op: &tensor.Leaves{Width: 32, Depth: 1}, double: l.input(0).kind == doubleKind, starts: map[*tensor.Value]int{}}
	var features []feature
	var inputs []*value
	total := 0
	l.check(l.budget.spend(int64(x.Shape.Size()) << 8))
	for e := range x.Shape.Size() {
		f := l.trace(x.Value, e)
		if features = append(features, f); f.input == nil {
			continue
		}
		if _, listed := w.starts[f.input]; !listed {
			w.starts[f.input], total, inputs = total, total+f.input.Shape.Size(), append(inputs, &value{Value: f.input})
		}
		// A double that is first cast to a float needs only the float's bits.
		readAsDouble := len(f.steps) == 0 && w.double || len(f.steps) > 0 && f.steps[0].double
		if readAsDouble && l.values[edge{name: f.input.Op.(*tensor.Input).Name}].kind != floatKind {
			w.op.Width = 64
		}
	}
	l.require(len(inputs) > 0, "its features do not depend on the model's inputs")
	var result forest
	for w.features = range slices.Chunk(features, x.Shape[1]) {
		result.trees = nil
		for _, root := range roots {
			w.leaves = nil
			w.walk(root, tensor.Path{}, 0)
			result.trees = append(result.trees, w.leaves)
		}
	}
	result.reached = l.reshape(l.apply(w.op, inputs...), x.Shape[0], len(w.op.Paths)/x.Shape[0])
	return result
}

func (w *walker) walk(n *treeNode, path tensor.Path, depth int) {
	w.require(depth <= maxTreeDepth, "one of its trees has a cycle, or is deeper than the limit of %d", maxTreeDepth)
	w.check(w.budget.store(tensor.Shape{1 + len(path.Plus) + len(path.Minus)}))
	if n.yes == nil {
		if len(w.op.Paths) >= maxLeaves {
			w.check(hint.Add(fmt.Errorf("its trees are over the limit of %d leaves", maxLeaves), "train fewer or shallower trees"))
		}
		w.op.Paths, w.leaves, w.op.Depth = append(w.op.Paths, path), append(w.leaves, n), max(w.op.Depth, depth)
		return
	}
	w.require(0 <= n.feature && n.feature < len(w.features), "it splits on feature %d, but its input has %d", n.feature, len(w.features))
	f := w.features[n.feature]
	w.check(w.budget.spend(int64(w.op.Width) * int64(len(n.levels)) * int64(1+len(f.steps)) * int64(1+len(f.steps))))
	answer, after := f.flips(floatLine(w.op.Width), n, w.double)
	// The split's answer is its first, plus the comparisons that turn it on, less those that turn it off.
	yes, no := path, path
	if answer {
		no.Base++
	} else {
		yes.Base++
	}
	var on, off []int32
	for _, threshold := range after {
		if answer = !answer; answer {
			on = append(on, int32(len(w.op.Element)))
		} else {
			off = append(off, int32(len(w.op.Element)))
		}
		w.op.Element, w.op.Threshold = append(w.op.Element, int32(w.starts[f.input]+f.element)), append(w.op.Threshold, threshold)
	}
	yes.Plus, yes.Minus = slices.Concat(path.Plus, off), slices.Concat(path.Minus, on)
	no.Plus, no.Minus = slices.Concat(path.Plus, on), slices.Concat(path.Minus, off)
	w.walk(n.yes, yes, depth+1)
	w.walk(n.no, no, depth+1)
}
