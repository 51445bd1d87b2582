package onnx

import (
	"errors"
	"maps"
	"slices"

	"github.com/hecc/hecc/internal/onnxpb"
	"github.com/hecc/hecc/runtime/hint"
)

// branch is one of the two graphs of an If. Only the one that is taken is checked and lowered.
type branch struct {
	nodes   []*node
	weights map[edge]*onnxpb.TensorProto
	outputs []edge
}

var branchNames = [2]string{"else_branch", "then_branch"}

// openBranches expands the graphs of an If. What they use of the outer graph becomes further inputs of the
// node, so that it is ordered after them.
func (in *inliner) openBranches(n *node, outer *scope) error {
	if outer.depth >= maxNesting {
		return n.errorf("branches nest deeper than the limit of %d", maxNesting)
	}
	if len(n.inputs) != 1 {
		return n.errorf("it has %d inputs, not one condition", len(n.inputs))
	}
	siblings := in.nodes
	defer func() { in.nodes = siblings }()
	for _, name := range branchNames {
		graph := n.attributes[name].GetG()
		in.scopes += 1 + len(graph.GetNode())
		s := &scope{
			id: in.scopes, depth: outer.depth + 1, prefix: shorten(n.Name) + "/",
			opsets: outer.opsets, attributes: outer.attributes, outer: outer, locals: map[string]bool{},
		}
		b := &branch{weights: map[edge]*onnxpb.TensorProto{}}
		for _, weight := range graph.GetInitializer() {
			s.locals[weight.GetName()], b.weights[edge{s.id, weight.GetName()}] = true, weight
		}
		for _, inner := range graph.GetNode() {
			for _, output := range inner.GetOutput() {
				s.locals[output] = true
			}
		}
		for _, output := range graph.GetOutput() {
			b.outputs = append(b.outputs, s.edges([]string{output.GetName()})...)
		}
		if len(b.outputs) != len(n.outputs) || slices.Contains(b.outputs, edge{}) {
			return n.errorf("its %s does not name its %d outputs", name, len(n.outputs))
		}
		in.nodes = nil
		if err := in.expand(graph.GetNode(), s); err != nil {
			return err
		}
		b.nodes, n.branches = in.nodes, append(n.branches, b)
		used := slices.Clone(b.outputs)
		for _, inner := range b.nodes {
			used = append(used, inner.inputs...)
		}
		in.edges += len(used) + len(b.weights)
		// Scopes are numbered as they open, so the earlier ones lie outside.
		n.inputs = append(n.inputs, slices.DeleteFunc(used, func(e edge) bool { return e.name == "" || e.scope >= s.id })...)
	}
	return nil
}

func lowerIf(l *lowering) *value {
	if !l.input(0).isConstant() {
		l.check(hint.Add(errors.New("its condition depends on encrypted values, and an encrypted program cannot branch"),
			"compute both branches and choose between them with Where"))
	}
	b := l.branches[int(truth(l.knownScalar(0, "condition") != 0))]
	l.ignore(branchNames[:]...)
	for i := 1; i < len(l.args); i++ {
		l.anyInput(i)
	}
	maps.Copy(l.weights, b.weights)
	nodes, needed, err := order(b.nodes, slices.AppendSeq(slices.Clone(l.inputs), maps.Keys(b.weights)), b.outputs)
	if err == nil {
		err = l.checkSupported(nodes, nil)
	}
	for i := 0; err == nil && i < len(nodes); i++ {
		err = l.lower(nodes[i], needed)
	}
	results := make([]*value, len(b.outputs))
	for i := 0; err == nil && i < len(results); i++ {
		results[i], err = l.lookup(b.outputs[i])
	}
	if err != nil {
		// The error names the inner node, and so this one too.
		panic(refusal{err})
	}
	l.also(results[1:]...)
	return results[0]
}
