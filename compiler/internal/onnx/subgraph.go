package onnx

import (
	"errors"
	"maps"
	"slices"

	"github.com/hecc/hecc/internal/onnxpb"
	"github.com/hecc/hecc/runtime/hint"
)

// subgraph is a branch of an If, or the body of a Loop or a Scan. It is checked only if it runs.
type subgraph struct {
	nodes           []*node
	weights         map[edge]*onnxpb.TensorProto
	inputs, outputs []edge
	// needed is nil until the first run, which orders the nodes.
	needed map[edge]bool
	// lastArgs holds what each node was last lowered on. While that stays the same, so do its results.
	lastArgs map[*node][]*value
}

// graphAttributes names the subgraphs of each standard operator that has some.
var graphAttributes = map[string][]string{"If": {"else_branch", "then_branch"}, "Loop": {"body"}, "Scan": {"body"}}

// openSubgraphs expands the graphs of a node. What they use of the outer graph becomes further inputs
// of the node, so that it is ordered after them.
func (in *inliner) openSubgraphs(n *node, outer *scope) error {
	if outer.depth >= maxNesting {
		return n.errorf("branches and loops nest deeper than the limit of %d", maxNesting)
	}
	siblings := in.nodes
	defer func() { in.nodes = siblings }()
	n.subgraphs = map[string]*subgraph{}
	for _, name := range graphAttributes[n.operator] {
		graph := n.attributes[name].GetG()
		in.scopes += 1 + len(graph.GetNode())
		s := &scope{
			id: in.scopes, depth: outer.depth + 1, prefix: shorten(n.Name) + "/",
			opsets: outer.opsets, attributes: outer.attributes, outer: outer, locals: map[string]bool{},
		}
		g := s.declare(graph)
		if len(g.outputs) == 0 || slices.Contains(g.outputs, edge{}) {
			return n.errorf("its %s does not name its outputs", name)
		}
		in.nodes = nil
		if err := in.expand(graph.GetNode(), s); err != nil {
			return err
		}
		g.nodes, n.subgraphs[name] = in.nodes, g
		used := slices.Clone(g.outputs)
		for _, inner := range g.nodes {
			used = append(used, inner.inputs...)
		}
		in.edges += len(used) + len(g.weights) + len(g.inputs)
		// Scopes are numbered as they open, so the earlier ones lie outside.
		used = slices.DeleteFunc(used, func(e edge) bool { return e.name == "" || e.scope >= s.id })
		n.inputs, n.captured = append(n.inputs, used...), n.captured+len(used)
	}
	return nil
}

// declare makes the names that a graph defines local to the scope, and returns the graph without its nodes.
func (s *scope) declare(graph *onnxpb.GraphProto) *subgraph {
	g := &subgraph{weights: map[edge]*onnxpb.TensorProto{}, lastArgs: map[*node][]*value{}}
	for _, weight := range graph.GetInitializer() {
		s.locals[weight.GetName()], g.weights[edge{s.id, weight.GetName()}] = true, weight
	}
	for _, input := range graph.GetInput() {
		// Old files list the weights among the inputs.
		if name := (edge{s.id, input.GetName()}); g.weights[name] == nil {
			s.locals[name.name], g.inputs = true, append(g.inputs, name)
		}
	}
	for _, n := range graph.GetNode() {
		for _, output := range n.GetOutput() {
			s.locals[output] = true
		}
	}
	for _, output := range graph.GetOutput() {
		g.outputs = append(g.outputs, s.edges([]string{output.GetName()})...)
	}
	return g
}

// ownInputs counts the inputs that the file gives the node.
func (n *node) ownInputs() int { return len(n.inputs) - n.captured }

// subgraph returns one of the node's graphs, which must have so many inputs and outputs.
func (l *lowering) subgraph(name string, inputs, outputs int) *subgraph {
	l.ignore(graphAttributes[l.operator]...)
	for i := l.ownInputs(); i < len(l.args); i++ {
		l.argument(i)
	}
	g := l.subgraphs[name]
	l.require(len(g.inputs) == inputs && len(g.outputs) == outputs,
		"its %s has %d inputs and %d outputs, but needs %d and %d", name, len(g.inputs), len(g.outputs), inputs, outputs)
	return g
}

// run lowers a subgraph on some arguments, and returns its outputs.
func (l *lowering) run(g *subgraph, args ...*value) []*value {
	if g.needed == nil {
		maps.Copy(l.weights, g.weights)
		supplied := slices.AppendSeq(slices.Concat(l.inputs, g.inputs), maps.Keys(g.weights))
		nodes, needed, err := order(g.nodes, supplied, g.outputs)
		passOn(err)
		passOn(l.checkSupported(nodes, nil))
		g.nodes, g.needed = nodes, needed
	}
	l.check(l.budget.unroll(max(len(g.nodes), 1)))
	for i, input := range g.inputs {
		l.values[input] = args[i]
	}
	for _, n := range g.nodes {
		if last, ran := g.lastArgs[n]; !ran || !slices.Equal(last, l.valuesOf(n.inputs)) {
			passOn(l.lower(n, g.needed))
			g.lastArgs[n] = l.valuesOf(n.inputs)
		}
	}
	return l.valuesOf(g.outputs)
}

// valuesOf has nil for an omitted input.
func (l *lowering) valuesOf(edges []edge) []*value {
	l.check(l.budget.spend(int64(len(edges))))
	values := make([]*value, len(edges))
	for i, e := range edges {
		if e.name != "" {
			v, err := l.lookup(e)
			passOn(err)
			values[i] = v
		}
	}
	return values
}

// passOn ends a lowering with an error from its subgraph, which names the inner node and so the outer one too.
func passOn(err error) {
	if err != nil {
		panic(refusal{err})
	}
}

// results returns the first of a node's outputs, and gives it the others.
func (l *lowering) results(all []*value) *value {
	l.also(all[1:]...)
	return all[0]
}

func lowerIf(l *lowering) *value {
	l.require(l.ownInputs() == 1, "it has %d inputs, not one condition", l.ownInputs())
	if !l.input(0).isConstant() {
		return l.results(l.eitherBranch(l.input(0)))
	}
	taken := "else_branch"
	if l.knownScalar(0, "condition") != 0 {
		taken = "then_branch"
	}
	return l.results(l.run(l.subgraph(taken, 0, len(l.outputs))))
}

// eitherBranch computes both branches of an If, and chooses between their results.
func (l *lowering) eitherBranch(condition *value) []*value {
	l.require(condition.Shape.Size() == 1, "its condition has the shape %v, not one element", condition.Shape)
	condition = l.reshape(condition)
	results, others := l.run(l.subgraph("then_branch", 0, len(l.outputs))), l.run(l.subgraph("else_branch", 0, len(l.outputs)))
	for i, a := range results {
		if b := others[i]; a.kind == sequenceKind || b.kind == sequenceKind || !slices.Equal(a.Shape, b.Shape) {
			l.check(hint.Add(errors.New("its condition depends on encrypted values, and its branches do not give tensors of one shape"),
				"make them agree, or settle the condition with --fix"))
		}
		both := l.alike(a, others[i])
		results[i] = l.like(l.choose(condition, both[0], both[1]), both[0])
	}
	return results
}
