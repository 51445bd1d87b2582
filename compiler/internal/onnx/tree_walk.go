package onnx

import (
	"fmt"
	"math"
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
	levels []float64
	// gapHolds sends NaN to yes.
	gapHolds bool
	yes, no  *treeNode
	votes    []vote
}

// vote is what a leaf adds to a target or a class.
type vote struct {
	target int
	weight float64
}

func (n *treeNode) holds(x float64) bool {
	if math.IsNaN(x) && n.gapHolds {
		return true
	}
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

// joinMembers makes one split of a chain that tests a feature for one category after another, and leads to equal
// branches. That is how LightGBM's sets are written, and a walk would visit that branch once for each.
func (w *walker) joinMembers(n *treeNode) {
	isSet := func(n *treeNode) bool { return n.yes != nil && (n.mode == "BRANCH_EQ" || n.mode == "BRANCH_MEMBER") }
	n.levels = slices.Clip(n.levels)
	for isSet(n) && isSet(n.no) && n.no != n && n.no.feature == n.feature && w.areEqual(n.yes, n.no.yes, 0) {
		w.require(len(n.levels) < maxLeaves, "one of its trees has a cycle, or a split on more than the limit of %d categories", maxLeaves)
		n.mode, n.levels, n.gapHolds = "BRANCH_MEMBER", append(n.levels, n.no.levels...), n.gapHolds || n.no.gapHolds
		n.no = n.no.no
	}
}

func (w *walker) areEqual(a, b *treeNode, depth int) bool {
	// Branches that are shared are compared once for each way to them.
	w.check(w.budget.spend(int64(16 + len(a.levels))))
	if a == b || a.yes == nil || b.yes == nil {
		return a == b || a.yes == b.yes && slices.Equal(a.votes, b.votes)
	}
	return depth < maxTreeDepth && a.mode == b.mode && a.feature == b.feature && a.gapHolds == b.gapHolds &&
		slices.Equal(a.levels, b.levels) && w.areEqual(a.yes, b.yes, depth+1) && w.areEqual(a.no, b.no, depth+1)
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
	// hasDirections says that the trees know where NaN goes. Exporters of trees that do not write only "at most"
	// splits, and send NaN down none.
	hasDirections bool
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
		if input, isInput := f.input.Op.(*tensor.Input); readAsDouble && (!isInput || l.values[edge{name: input.Name}].kind != floatKind) {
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
			result.trees, w.op.Trees = append(result.trees, w.leaves), append(w.op.Trees, int32(len(w.leaves)))
		}
	}
	w.noteGaps(features)
	result.reached = l.reshape(l.apply(w.op, inputs...), x.Shape[0], len(w.op.Paths)/x.Shape[0])
	return result
}

// noteGaps lists the elements that must not be NaN, and leaves out what the trees have no use for.
func (w *walker) noteGaps(features []feature) {
	takesGaps := false
	for _, f := range features {
		if f.input == nil {
			continue
		}
		if f.takesGap(w.hasDirections) {
			takesGaps = true
		} else {
			w.op.Needed = append(w.op.Needed, int32(w.starts[f.input]+f.element))
		}
	}
	if !takesGaps && !slices.ContainsFunc(features, func(f feature) bool { return f.input != nil && len(f.input.Args) > 0 }) {
		w.op.Missing = nil
	}
	if !slices.ContainsFunc(w.op.Further, func(thresholds []float64) bool { return len(thresholds) > 0 }) {
		w.op.Further = nil
	}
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
	w.joinMembers(n)
	f := w.features[n.feature]
	w.hasDirections = w.hasDirections || n.gapHolds || n.mode != "BRANCH_LEQ"
	w.check(w.budget.spend(int64(w.op.Width) * int64(len(n.levels)) * int64(1+len(f.steps)) * int64(1+len(f.steps))))
	answer, after := f.flips(floatLine(w.op.Width), n, w.double)
	// The comparison holds where the split does not give its first answer.
	first, second := path, path
	second.Base++
	if f.input != nil {
		k := int32(len(w.op.Element))
		if len(after) == 0 {
			// It stays, so that the program's shape does not follow the thresholds.
			after = []float64{math.MaxFloat64}
		}
		w.op.Element, w.op.Threshold = append(w.op.Element, int32(w.starts[f.input]+f.element)), append(w.op.Threshold, after[0])
		w.op.Further, w.op.Missing = append(w.op.Further, after[1:]), append(w.op.Missing, n.holds(roundUnless(w.double, through(f.steps, math.NaN()))) != answer)
		first.Plus, second.Minus = append(slices.Clip(path.Plus), k), append(slices.Clip(path.Minus), k)
	}
	yes, no := second, first
	if answer {
		yes, no = first, second
	}
	w.walk(n.yes, yes, depth+1)
	w.walk(n.no, no, depth+1)
}
