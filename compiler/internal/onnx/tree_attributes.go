package onnx

import (
	"math"
	"slices"

	"github.com/hecc/hecc/internal/onnxpb"
)

// numbers returns a list that is either an attribute of floats, or a tensor under a longer name.
func (l *lowering) numbers(name string) []float64 {
	if l.attributes[name+"_as_tensor"] != nil {
		return l.tensorAttribute(name + "_as_tensor")
	}
	return toFloats(l.attribute(name, onnxpb.AttributeProto_FLOATS).GetFloats())
}

// tensorAttribute returns the elements of a tensor, which may be NaN, or nil if there is none.
func (l *lowering) tensorAttribute(name string) []float64 {
	t := l.attribute(name, onnxpb.AttributeProto_TENSOR).GetT()
	if t == nil {
		return nil
	}
	v, err := l.decodeElements(t)
	if err != nil {
		l.refuse("attribute %q: %w", name, err)
	}
	return v.data()
}

func (l *lowering) sameLengths(prefix string, lengths ...int) {
	l.require(slices.Min(lengths) == slices.Max(lengths), "its %s attributes differ in length", prefix)
}

// numberedTrees reads the trees of TreeEnsembleClassifier or TreeEnsembleRegressor, whose votes have
// attributes with the given prefix.
func (l *lowering) numberedTrees(prefix string, targets int) (roots []*treeNode) {
	l.ignore("nodes_hitrates", "nodes_hitrates_as_tensor")
	trees, ids, features := l.ints("nodes_treeids"), l.ints("nodes_nodeids"), l.ints("nodes_featureids")
	yes, no, thresholds := l.ints("nodes_truenodeids"), l.ints("nodes_falsenodeids"), l.numbers("nodes_values")
	modes := toStrings(l.attribute("nodes_modes", onnxpb.AttributeProto_STRINGS).GetStrings())
	l.sameLengths("nodes", len(trees), len(ids), len(features), len(yes), len(no), len(thresholds), len(modes))
	gaps := l.defaultDirections(len(trees))
	nodes, rooted := map[[2]int]*treeNode{}, map[int]bool{}
	for i, tree := range trees {
		l.require(nodes[[2]int{tree, ids[i]}] == nil, "its tree %d has two nodes numbered %d", tree, ids[i])
		l.require(modes[i] == "LEAF" || slices.Contains(branchModes[:6], modes[i]), "its node mode %q is not supported", shorten(modes[i]))
		n := &treeNode{mode: modes[i], feature: features[i], levels: thresholds[i : i+1], gapHolds: gaps[i] != 0}
		if nodes[[2]int{tree, ids[i]}] = n; i == 0 || tree != trees[i-1] {
			l.require(!rooted[tree], "the nodes of its tree %d are not listed together", tree)
			roots, rooted[tree] = append(roots, n), true
		}
	}
	find := func(tree, id int) *treeNode {
		l.require(nodes[[2]int{tree, id}] != nil, "its tree %d has no node %d", tree, id)
		return nodes[[2]int{tree, id}]
	}
	for i, tree := range trees {
		if n := find(tree, ids[i]); n.mode != "LEAF" {
			n.yes, n.no = find(tree, yes[i]), find(tree, no[i])
		}
	}
	trees, ids = l.ints(prefix+"_treeids"), l.ints(prefix+"_nodeids")
	voted, weights := l.ints(prefix+"_ids"), l.numbers(prefix+"_weights")
	l.sameLengths(prefix, len(trees), len(ids), len(voted), len(weights))
	for i, tree := range trees {
		n := find(tree, ids[i])
		n.votes = append(n.votes, l.vote(voted[i], targets, weights[i]))
		l.require(targets > 1 || len(n.votes) == 1, "node %d of its tree %d has two weights for its one target", ids[i], tree)
	}
	return roots
}

// defaultDirections says for each node whether NaN takes its true branch.
func (l *lowering) defaultDirections(nodes int) []int {
	given := l.ints("nodes_missing_value_tracks_true")
	if len(given) == 0 {
		return make([]int, nodes)
	}
	l.sameLengths("nodes", nodes, len(given))
	return given
}

func (l *lowering) vote(target, targets int, weight float64) vote {
	l.require(0 <= target && target < targets, "a leaf has a weight for output %d, but there are %d", target, targets)
	l.require(isFinite([]float64{weight}), "a leaf has the weight %v", weight)
	return vote{target, weight}
}

// indexedTrees reads the trees of TreeEnsemble.
func (l *lowering) indexedTrees(targets int) (roots []*treeNode) {
	l.ignore("nodes_hitrates")
	voted, weights := l.ints("leaf_targetids"), l.tensorAttribute("leaf_weights")
	l.sameLengths("leaf", len(voted), len(weights))
	leaves := make([]treeNode, len(voted))
	for i := range leaves {
		leaves[i].votes = []vote{l.vote(voted[i], targets, weights[i])}
	}
	features, modes, thresholds := l.ints("nodes_featureids"), l.tensorAttribute("nodes_modes"), l.tensorAttribute("nodes_splits")
	yes, yesLeaf, no, noLeaf := l.ints("nodes_truenodeids"), l.ints("nodes_trueleafs"), l.ints("nodes_falsenodeids"), l.ints("nodes_falseleafs")
	l.sameLengths("nodes", len(features), len(modes), len(thresholds), len(yes), len(yesLeaf), len(no), len(noLeaf))
	nodes, members := make([]treeNode, len(features)), l.tensorAttribute("membership_values")
	find := func(i, isLeaf int) *treeNode {
		list, what := nodes, "node"
		if isLeaf != 0 {
			list, what = leaves, "leaf"
		}
		l.require(0 <= i && i < len(list), "it has no %s %d", what, i)
		return &list[i]
	}
	for i, gap := range l.defaultDirections(len(nodes)) {
		l.require(0 <= modes[i] && modes[i] < float64(len(branchModes)), "its node mode %v is not supported", modes[i])
		n := &nodes[i]
		n.mode, n.feature, n.levels, n.gapHolds = branchModes[int(modes[i])], features[i], thresholds[i:i+1], gap != 0
		n.yes, n.no = find(yes[i], yesLeaf[i]), find(no[i], noLeaf[i])
		if n.mode == "BRANCH_MEMBER" {
			end := slices.IndexFunc(members, math.IsNaN)
			l.require(end >= 0, "its membership_values lack a list that ends in NaN for node %d", i)
			n.levels, members = members[:end], members[end+1:]
		}
	}
	for _, root := range l.ints("tree_roots") {
		roots = append(roots, find(root, 0))
	}
	return roots
}
