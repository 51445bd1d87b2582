package onnx

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hecc/hecc/internal/onnxpb"
	"github.com/hecc/hecc/ir"
)

const mlDomain = "ai.onnx.ml"

// edge names a tensor. Scope 0 is the graph, and each call of a function opens another. An edge
// with no name is an omitted input or output.
type edge struct {
	scope int
	name  string
}

// node is an ONNX node, or one from the body of a function that it calls.
type node struct {
	ir.Node
	domain, operator string
	// opset is the version of the node's domain, or 0 if the model does not import it.
	opset           int
	inputs, outputs []edge
	attributes      map[string]*onnxpb.AttributeProto
	// subgraphs go by their attributes' names. The last inputs are those that they have captured from outside.
	subgraphs map[string]*subgraph
	captured  int
	// isTied says that the second input is a table of embeddings, whose transpose the node multiplies by.
	isTied bool
}

func (n *node) errorf(format string, args ...any) error {
	return ir.Origin{n.Node}.Blame(fmt.Errorf(format, args...))
}

type functionID struct{ domain, name, overload string }

// scope is the graph, the body of a function in one call, or a subgraph.
type scope struct {
	id, depth int
	prefix    string
	opsets    map[string]int
	// arguments and attributes are what the caller passes.
	arguments  map[string]edge
	attributes map[string]*onnxpb.AttributeProto
	// A subgraph finds in the outer scope any name that is not among its locals.
	outer  *scope
	locals map[string]bool
}

type inliner struct {
	functions map[functionID]*onnxpb.FunctionProto
	// opsets are the model's, which a function inherits.
	opsets        map[string]int
	nodes         []*node
	scopes, edges int
}

// inline returns the graph's nodes, with each call of one of the model's functions replaced by its body.
func inline(model *onnxpb.ModelProto) ([]*node, error) {
	in := &inliner{functions: map[functionID]*onnxpb.FunctionProto{}, opsets: opsets(model.GetOpsetImport())}
	for _, f := range model.GetFunctions() {
		in.functions[functionID{domain(f.GetDomain()), f.GetName(), f.GetOverload()}] = f
	}
	err := in.expand(model.GetGraph().GetNode(), &scope{})
	return in.nodes, err
}

func domain(name string) string {
	if name == "ai.onnx" {
		return ""
	}
	return name
}

// opsets keeps the highest version of a domain that is listed twice, as the standard says.
func opsets(imports []*onnxpb.OperatorSetIdProto) map[string]int {
	versions := map[string]int{}
	for _, set := range imports {
		name := domain(set.GetDomain())
		versions[name] = max(versions[name], toInt(set.GetVersion()))
	}
	return versions
}

func (in *inliner) expand(body []*onnxpb.NodeProto, s *scope) error {
	for _, source := range body {
		n := s.node(source)
		if n.opset == 0 {
			n.opset = in.opsets[n.domain]
		}
		in.edges += len(n.inputs) + len(n.outputs) + len(source.GetAttribute())
		if len(in.nodes)+in.scopes >= maxNodes || in.edges > maxRecords {
			return fmt.Errorf("the model is over the limit of %d nodes, or of %d inputs, outputs and attributes", maxNodes, maxRecords)
		}
		if n.domain == "" && graphAttributes[n.operator] != nil {
			if err := in.openSubgraphs(n, s); err != nil {
				return err
			}
		}
		f := in.functions[functionID{n.domain, n.operator, source.GetOverload()}]
		if f == nil || findOperator(n) != nil {
			in.nodes = append(in.nodes, n)
		} else if err := in.call(n, f, s.depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (in *inliner) call(n *node, f *onnxpb.FunctionProto, depth int) error {
	if depth > maxNesting {
		return fmt.Errorf("function %q calls itself, or calls nest deeper than the limit of %d", f.GetName(), maxNesting)
	}
	if len(n.inputs) > len(f.GetInput()) || len(n.outputs) > len(f.GetOutput()) {
		return n.errorf("it has more inputs or outputs than the function that it calls")
	}
	in.scopes++
	in.edges += len(f.GetInput()) + len(f.GetAttributeProto()) + len(f.GetOpsetImport())
	s := &scope{
		id: in.scopes, depth: depth, prefix: shorten(n.Name) + "/",
		opsets: opsets(f.GetOpsetImport()), arguments: map[string]edge{}, attributes: n.attributes,
	}
	for i, name := range f.GetInput() {
		s.arguments[name] = edge{}
		if i < len(n.inputs) {
			s.arguments[name] = n.inputs[i]
		}
	}
	for _, fallback := range f.GetAttributeProto() {
		if s.attributes[fallback.GetName()] == nil {
			s.attributes[fallback.GetName()] = fallback
		}
	}
	if err := in.expand(f.GetNode(), s); err != nil {
		return err
	}
	for i, output := range n.outputs {
		in.nodes = append(in.nodes, &node{
			Node: n.Node, operator: "Identity", opset: 1,
			inputs: s.edges(f.GetOutput()[i : i+1]), outputs: []edge{output},
		})
	}
	return nil
}

func (s *scope) node(source *onnxpb.NodeProto) *node {
	n := &node{
		Node:       ir.Node{Name: source.GetName(), Type: printable(shorten(source.GetOpType()))},
		domain:     domain(source.GetDomain()),
		operator:   source.GetOpType(),
		opset:      s.opsets[domain(source.GetDomain())],
		inputs:     s.edges(source.GetInput()),
		outputs:    s.edges(source.GetOutput()),
		attributes: map[string]*onnxpb.AttributeProto{},
	}
	if first := slices.IndexFunc(n.outputs, func(e edge) bool { return e.name != "" }); n.Name == "" && first >= 0 {
		n.Name = source.GetOutput()[first]
	}
	if s.id != 0 {
		n.Name = s.prefix + shorten(n.Name)
	}
	for _, a := range source.GetAttribute() {
		name := a.GetName()
		if reference := a.GetRefAttrName(); reference != "" {
			a = s.attributes[reference]
		}
		if a != nil {
			n.attributes[name] = a
		}
	}
	return n
}

func (s *scope) edges(names []string) []edge {
	edges := make([]edge, len(names))
	for i, name := range names {
		if argument, ok := s.arguments[name]; ok {
			edges[i] = argument
		} else if s.outer != nil && !s.locals[name] {
			edges[i] = s.outer.edges(names[i : i+1])[0]
		} else if name != "" {
			edges[i] = edge{s.id, name}
		}
	}
	return edges
}

// shorten keeps the end of a long name, because calls copy it many times.
func shorten(name string) string {
	const longest = 200
	if len(name) <= longest {
		return name
	}
	return "…" + strings.ToValidUTF8(name[len(name)-longest:], "")
}
