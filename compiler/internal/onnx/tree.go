package onnx

import (
	"errors"
	"fmt"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/runtime/hint"
)

// The options of an ensemble, in the order of TreeEnsemble's codes as onnxruntime reads them. The
// standard has SOFTMAX before LOGISTIC.
var (
	postTransforms = []string{"NONE", "LOGISTIC", "SOFTMAX", "SOFTMAX_ZERO", "PROBIT"}
	aggregates     = []string{"AVERAGE", "SUM", "MIN", "MAX"}
)

// weight returns the sum of a leaf's votes for a target, and their number.
func (n *treeNode) weight(target int) (sum float64, count int) {
	for _, v := range n.votes {
		if v.target == target {
			sum, count = sum+v.weight, count+1
		}
	}
	return sum, count
}

// everyLeaf reports whether all the leaves of some tree pass a test, so that every sample meets one.
func (f forest) everyLeaf(test func(*treeNode) bool) bool {
	return slices.ContainsFunc(f.trees, func(leaves []*treeNode) bool {
		return !slices.ContainsFunc(leaves, func(n *treeNode) bool { return !test(n) })
	})
}

func (f forest) anyVote(test func(vote) bool) bool {
	return slices.ContainsFunc(slices.Concat(f.trees...), func(n *treeNode) bool { return slices.ContainsFunc(n.votes, test) })
}

func (f forest) alwaysVotesFor(target int) bool {
	return f.everyLeaf(func(n *treeNode) bool { _, count := n.weight(target); return count > 0 })
}

// votedBase clears the base value of each target that gets no vote, which onnxruntime leaves at zero.
func (l *lowering) votedBase(f forest, base []float64) []float64 {
	base = slices.Clone(base)
	for target := range base {
		l.check(l.budget.spend(int64(f.reached.Shape.Size())))
		if len(base) > 1 && base[target] != 0 && !f.alwaysVotesFor(target) {
			if f.anyVote(func(v vote) bool { return v.target == target }) {
				l.check(hint.Add(fmt.Errorf("whether its output %d has its base value depends on the leaves reached", target),
					"give every leaf a weight for each output"))
			}
			base[target] = 0
		}
	}
	return base
}

// sums adds up the votes for the given targets, of the trees from first to end.
func (l *lowering) sums(f forest, first, end int, targets []int) *value {
	skipped, leaves := len(slices.Concat(f.trees[:first]...)), slices.Concat(f.trees[first:end]...)
	weights := l.filled(tensor.Shape{len(leaves), len(targets)}, func(i int) float64 {
		sum, _ := leaves[i/len(targets)].weight(targets[i%len(targets)])
		return sum
	})
	return l.apply(&tensor.MatMul{}, l.take(f.reached, 1, sequence(skipped, skipped+len(leaves))), weights)
}

// extremes takes, for each target, the max or the min of the votes of the trees that vote for it.
func (l *lowering) extremes(f forest, function string, targets int) *value {
	var columns []*value
	for target := range targets {
		var votes []*value
		for t, leaves := range f.trees {
			l.check(l.budget.spend(int64(f.reached.Shape.Size())))
			voters := 0
			for _, n := range leaves {
				_, count := n.weight(target)
				l.require(count <= 1, "it takes the %s of leaves that have two weights for one target", function)
				voters += count
			}
			if voters > 0 {
				l.require(voters == len(leaves), "it takes the %s of trees in which only some leaves have a weight for target %d", function, target)
				votes = append(votes, l.sums(f, t, t+1, []int{target}))
			}
		}
		column := l.filled(tensor.Shape{f.reached.Shape[0], 1}, func(int) float64 { return 0 })
		if len(votes) > 0 {
			column = l.reduce(function, l.sideBySide(votes), []int{1})
		}
		columns = append(columns, column)
	}
	return l.sideBySide(columns)
}

// sideBySide joins matrices that have the same rows.
func (l *lowering) sideBySide(parts []*value) *value {
	var starts, widths []int
	start := 0
	for _, part := range parts {
		l.check(l.budget.spend(int64(part.Shape.Size())))
		for column := range part.Shape[1] {
			starts, widths = append(starts, start+column), append(widths, part.Shape[1])
		}
		start += part.Shape.Size()
	}
	return l.gather(tensor.Shape{parts[0].Shape[0], len(starts)}, func(at []int) int { return starts[at[1]] + at[0]*widths[at[1]] }, parts...)
}

func (l *lowering) aggregate(f forest, function string, targets int, base []float64) *value {
	var y *value
	switch function {
	case "MIN":
		y = l.extremes(f, "min", targets)
	case "MAX":
		y = l.extremes(f, "max", targets)
	case "AVERAGE":
		y = l.scale(l.sums(f, 0, len(f.trees), sequence(0, targets)), 1/float64(len(f.trees)))
	default:
		y = l.sums(f, 0, len(f.trees), sequence(0, targets))
	}
	if len(base) == 0 {
		return y
	}
	l.require(len(base) == targets, "it has %d base values for %d outputs", len(base), targets)
	return l.add(y, constant(base, targets))
}

// transformedScores applies a post_transform. SOFTMAX_ZERO leaves out scores of zero, which is no
// function that a client or a polynomial could follow unless the same ones always are.
func (l *lowering) transformedScores(f forest, scores *value, transform string, base []float64) *value {
	m := linearModel{scores: scores, transform: transform}
	for target := 0; transform == "SOFTMAX_ZERO" && scores.Shape[1] > 1 && target < scores.Shape[1]; target++ {
		l.check(l.budget.spend(int64(f.reached.Shape.Size())))
		never := target < len(base) && base[target] != 0 ||
			f.everyLeaf(func(n *treeNode) bool { sum, _ := n.weight(target); return sum != 0 })
		if !never && f.anyVote(func(v vote) bool { return v.target == target && v.weight != 0 }) {
			l.check(hint.Add(errors.New("its SOFTMAX_ZERO depends on whether an encrypted score is exactly zero"),
				"export the model with SOFTMAX, or with no post_transform"))
		}
		if never {
			m.live = append(m.live, target)
		}
	}
	return l.transformed(m)
}

func (l *lowering) targets() int {
	targets := l.int("n_targets", 0)
	l.require(0 < targets && targets <= maxLeaves, "it has %d targets", targets)
	return targets
}

func lowerTreeEnsembleRegressor(l *lowering) *value {
	targets := l.targets()
	f := l.walkTrees(l.numberedTrees("target", targets))
	base := l.votedBase(f, l.numbers("base_values"))
	scores := l.aggregate(f, l.choice("aggregate_function", "SUM", "AVERAGE", "MIN", "MAX"), targets, base)
	return l.transformedScores(f, scores, l.choice("post_transform", postTransforms...), base)
}

func lowerTreeEnsemble(l *lowering) *value {
	coded := func(name string, fallback int, options []string) string {
		code := l.int(name, fallback)
		l.require(0 <= code && code < len(options), "its %s %d is not supported", name, code)
		return options[code]
	}
	targets := l.targets()
	f := l.walkTrees(l.indexedTrees(targets))
	scores := l.aggregate(f, coded("aggregate_function", 1, aggregates), targets, nil)
	return l.typed(l.transformedScores(f, scores, coded("post_transform", 0, postTransforms), nil), l.input(0).kind)
}

func lowerTreeEnsembleClassifier(l *lowering) *value {
	labels, base := l.classLabels("classlabels_int64s"), l.numbers("base_values")
	classes, transform := labels.Shape.Size(), l.choice("post_transform", postTransforms...)
	l.require(classes >= 2, "it has only one class")
	f := l.walkTrees(l.numberedTrees("class", classes))
	if classes == 2 {
		return l.twoClasses(f, labels, transform, base)
	}
	// onnxruntime passes over a class that got no vote, which matters only if no score is positive.
	l.check(l.budget.spend(int64(classes) * int64(f.reached.Shape.Size())))
	allVoted := !slices.ContainsFunc(sequence(0, classes), func(class int) bool { return !f.alwaysVotesFor(class) })
	somePositive := !f.anyVote(func(v vote) bool { return v.weight < 0 }) && f.everyLeaf(func(n *treeNode) bool {
		return slices.ContainsFunc(n.votes, func(v vote) bool { return v.weight > 0 })
	})
	if len(base) == 0 && !allVoted && !somePositive {
		l.check(hint.Add(errors.New("its label depends on which classes get no weight at all"), "give it base_values, even if they are zero"))
	}
	scores := l.aggregate(f, "SUM", classes, base)
	l.also(l.transformedScores(f, scores, transform, base))
	return l.winner(scores, labels, labels.data())
}

// winner returns the entry of the first greatest score in each row, as a label of the labels' type.
func (l *lowering) winner(scores, labels *value, entries []float64) *value {
	label := l.typed(l.dropAxes(l.label(l.apply(&tensor.ArgMax{Axis: 1}, scores), entries), 1), labels.kind)
	label.names = labels.names
	return label
}

// opposed returns the two columns offset - score and score.
func (l *lowering) opposed(offset float64, score *value) *value {
	return l.add(l.mul(score, constant([]float64{-1, 1}, 2)), constant([]float64{offset, 0}, 2))
}

// twoClasses follows onnxruntime's rules for a binary classifier, which the standard leaves open.
func (l *lowering) twoClasses(f forest, labels *value, transform string, base []float64) *value {
	l.require(len(base) <= 2, "it has %d base values for 2 classes", len(base))
	first, second := f.anyVote(func(v vote) bool { return v.target == 0 }), f.anyVote(func(v vote) bool { return v.target == 1 })
	if second && !f.alwaysVotesFor(1) {
		l.check(hint.Add(errors.New("its outputs depend on whether the second class gets any weight"), "give every leaf a weight for each class"))
	}
	// With votes for one class only, its score is a probability unless some are negative.
	entries, offset := labels.data(), 0.0
	if first && second {
		entries = []float64{0, 1}
	} else if !f.anyVote(func(v vote) bool { return v.weight < 0 }) {
		offset = 1
	}
	padded := append(slices.Clone(base), 0, 0)
	score := func(class int, base float64) *value { return l.shift(l.sums(f, 0, len(f.trees), []int{class}), base) }
	decisive, scores := score(0, padded[0]), (*value)(nil)
	switch {
	case second && len(base) == 2:
		// The second class's weights play no part.
		l.require(!first || f.alwaysVotesFor(0), "its outputs depend on whether the first class gets any weight")
		decisive = score(0, base[1])
		both := linearModel{scores: l.opposed(0, decisive), transform: transform, live: []int{0, 1}}
		if !first {
			both.scores, both.live = l.mul(decisive, constant([]float64{0, 1}, 2)), []int{1}
		}
		scores = l.transformed(both)
	case second || len(base) == 2:
		if second {
			decisive = score(1, 0)
		}
		base = l.votedBase(f, padded[:2])
		scores = l.transformedScores(f, l.aggregate(f, "SUM", 2, base), transform, base)
	default:
		l.require(transform != "PROBIT", "PROBIT is not defined for two classes with one score")
	}
	// Sums of float32 weights such as 0.1 pass one half by less than this where onnxruntime has a tie.
	const nudge = 1.0 / (1 << 24)
	ranked := l.opposed(offset, l.shift(decisive, -offset*nudge))
	if scores == nil {
		if scores = ranked; transform == "LOGISTIC" && offset == 0 {
			scores = l.unary("sigmoid", ranked)
		}
	}
	l.also(l.typed(scores, floatKind))
	return l.winner(ranked, labels, entries)
}
