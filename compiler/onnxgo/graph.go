package onnxgo

import (
	"errors"
	"slices"

	"github.com/owulveryck/onnx-go"
	"gonum.org/v1/gonum/graph"
	"gonum.org/v1/gonum/graph/simple"
	gorgonia "gorgonia.org/tensor"
)

// firstID keeps small numbers free: Model.SetInput(i) asks for node i, and means input i.
const firstID = 1 << 40

// node is a named tensor. onnx-go makes one for each declaration, so several may share a name.
type node struct {
	owner *Graph
	id    int64
	name  string
	// stored is what decoding last set, and sets counts how often: a declaration sets zeros, and an
	// initializer its data.
	stored gorgonia.Tensor
	sets   int
}

func (n *node) ID() int64           { return n.id }
func (n *node) SetName(name string) { n.name = name }
func (n *node) GetName() string     { return n.name }

func (n *node) SetTensor(t gorgonia.Tensor) error {
	switch {
	case t == nil:
		return errors.New("the tensor is nil")
	case len(n.owner.operations) == 0:
		n.stored, n.sets = t, n.sets+1
	default:
		n.owner.assign(n.name, t)
	}
	return nil
}

func (n *node) GetTensor() gorgonia.Tensor { return n.owner.tensorOf(n) }

// operation is one ONNX node. A name is empty where an input or an output is omitted.
type operation struct {
	onnx.Operation
	inputs, outputs []string
}

// NewNode is for onnx-go's decoder, as are the other methods that deal with nodes and edges.
func (g *Graph) NewNode() graph.Node {
	g.made++
	return &node{owner: g, id: firstID + g.made}
}

// AddNode adds a node that NewNode made.
func (g *Graph) AddNode(n graph.Node) {
	g.edges.AddNode(n)
	if ours, ok := n.(*node); ok {
		g.nodes, g.roles = append(g.nodes, ours), nil
	}
}

// Node returns the node of an ID. It takes a small number for the index of an input.
func (g *Graph) Node(id int64) graph.Node {
	if id < firstID && id >= 0 {
		if inputs := g.survey().inputs; id < int64(len(inputs)) {
			return inputs[id]
		}
	}
	return g.edges.Node(id)
}

// SetWeightedEdge notes an operand of the coming operation; the weight is its position. The edges
// alone would lose the second x of Mul(x, x).
func (g *Graph) SetWeightedEdge(e graph.WeightedEdge) {
	if operand, ok := e.To().(*node); ok && int(e.Weight()) == len(g.operands) {
		g.operands = append(g.operands, operand.name)
	}
	// All omitted inputs and outputs are one node, which may so feed itself.
	if e.From().ID() != e.To().ID() {
		g.edges.SetWeightedEdge(e)
	}
}

// ApplyOperation notes an operation and its results.
func (g *Graph) ApplyOperation(o onnx.Operation, results ...graph.Node) error {
	op := operation{Operation: o, inputs: g.operands}
	if o.Name == "Constant" {
		// onnx-go invents an input for it.
		op.inputs = nil
	}
	for _, result := range results {
		n, ok := result.(*node)
		if !ok {
			return errors.New("a result is no node of this backend")
		}
		op.outputs = append(op.outputs, n.name)
	}
	g.operations, g.operands, g.roles, g.compiled = append(g.operations, op), nil, nil, nil
	return nil
}

// edges is the part of a backend that onnx-go takes from gonum.
type edges = simple.WeightedDirectedGraph

// roles says what each tensor is, which onnx-go does not tell a backend.
type roles struct {
	inputs  []*node
	weights map[string]gorgonia.Tensor
	// made and used mark the results and the operands of operations.
	made, used map[string]bool
	outputs    []string
}

// survey reads the roles from the order in which the decoder makes nodes: the declared inputs,
// inner tensors and outputs, then the weights that are not declared, and then the rest.
func (g *Graph) survey() *roles {
	if g.roles != nil {
		return g.roles
	}
	r := &roles{weights: map[string]gorgonia.Tensor{}, made: map[string]bool{}, used: map[string]bool{}}
	for _, op := range g.operations {
		for _, name := range op.inputs {
			r.used[name] = name != ""
		}
		for _, name := range op.outputs {
			r.made[name] = name != ""
		}
	}
	for _, op := range g.operations {
		if !slices.ContainsFunc(op.outputs, func(name string) bool { return r.used[name] }) {
			r.outputs = append(r.outputs, slices.DeleteFunc(slices.Clone(op.outputs), func(name string) bool { return name == "" })...)
		}
	}
	withData := g.nodes
	for len(withData) > 0 && withData[len(withData)-1].sets == 0 {
		withData = withData[:len(withData)-1]
	}
	declared := len(withData)
	for i, n := range withData {
		if r.made[n.name] {
			declared = i + 1
		}
	}
	seen := map[string]bool{}
	for i, n := range withData {
		switch {
		case n.sets > 1 || i >= declared && !seen[n.name]:
			r.weights[n.name] = n.stored
		case !r.made[n.name] && !seen[n.name]:
			r.inputs = append(r.inputs, n)
		}
		seen[n.name] = true
	}
	r.inputs = slices.DeleteFunc(r.inputs, func(n *node) bool { return r.weights[n.name] != nil })
	g.roles = r
	return r
}
