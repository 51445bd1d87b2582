package codegen

import (
	"fmt"
	"go/token"
	"slices"
	"strconv"

	"github.com/dave/jennifer/jen"

	"github.com/hecc/hecc/ir"
	"github.com/hecc/hecc/ir/he"
)

func (g *generator) circuit() (*jen.File, error) {
	body, err := circuitBody(g.program)
	if err != nil {
		return nil, err
	}
	f := g.newFile("server", "")
	g.alias(f, "Evaluator", "runs the operations of Circuit. It keeps its first error, which Evaluate returns.")
	g.alias(f, "Value", "is an encrypted tensor inside Circuit.")
	declare(f, "Circuit is the computation that Evaluate runs. The first argument of Linear and Polynomial\n"+
		"numbers an entry of "+weightsFile+".").
		Func().Id("Circuit").Params(jen.Id("e").Add(pointer("Evaluator")), jen.Id("in").Index().Add(pointer("Value"))).
		Index().Add(pointer("Value")).Block(body...)
	return f, nil
}

// variables holds the number of each value that has been computed.
type variables map[*he.Value]int

func (vars variables) of(values []*he.Value) ([]jen.Code, error) {
	names := make([]jen.Code, len(values))
	for i, v := range values {
		number, ok := vars[v]
		if !ok {
			return nil, fmt.Errorf("the program uses a value before it computes it, after %d others", len(vars))
		}
		names[i] = variable(number)
	}
	return names, nil
}

func variable(number int) *jen.Statement { return jen.Id("v" + strconv.Itoa(number)) }

func circuitBody(p *he.Program) ([]jen.Code, error) {
	_, constants := p.Constants()
	releases, layers, parts := p.Releases(), p.Layers(), p.Milestones()
	used := map[*he.Value]bool{}
	for _, v := range p.Results {
		used[v] = true
	}
	for _, v := range p.Values {
		for _, arg := range v.Args {
			used[arg] = true
		}
	}

	var body []jen.Code
	vars := variables{}
	for i, v := range p.Values {
		args, err := vars.of(v.Args)
		if err != nil {
			return nil, err
		}
		call, err := operation(p, v, constants[v], args)
		if err != nil {
			return nil, err
		}
		if part, begins := parts[v]; begins {
			body = append(body, jen.Line(), jen.Id("e").Dot("Progress").Call(jen.Lit(part.Name), jen.Lit(part.Done)))
		}
		remark := "level " + strconv.Itoa(v.Level)
		if input, ok := v.Op.(*he.Input); ok && input.Index < len(p.Spec.Encrypted()) {
			remark = commentText(p.Spec.Encrypted()[input.Index].Name) + ", " + remark
		} else if name, begins := layers[v]; begins {
			body = append(body, originComment(v.Origin)...)
			body = append(body, jen.Id("e").Dot("Layer").Call(jen.Lit(name)))
		}
		target := variable(i).Op(":=")
		if !used[v] {
			target = jen.Id("_").Op("=")
		}
		body = append(body, target.Add(call).Comment(commentLine(remark)))
		vars[v] = i
		if released, _ := vars.of(releases[v]); len(released) > 0 {
			body = append(body, jen.Id("e").Dot("Release").Call(released...))
		}
	}
	results, err := vars.of(p.Results)
	if err != nil {
		return nil, err
	}
	return append(body, jen.Line(), jen.Return(jen.Index().Add(pointer("Value")).Values(results...))), nil
}

// operation returns the expression that computes a value.
func operation(p *he.Program, v *he.Value, constant int, args []jen.Code) (*jen.Statement, error) {
	call := func(method string, args ...jen.Code) (*jen.Statement, error) {
		return jen.Id("e").Dot(method).Call(args...), nil
	}
	//ir:exhaustive
	switch op := v.Op.(type) {
	case *he.Input:
		return jen.Id("in").Index(jen.Lit(op.Index)), nil
	case *he.Linear:
		return call("Linear", slices.Insert(args, 0, jen.Code(jen.Lit(constant)))...)
	case *he.Polynomial:
		return call("Polynomial", slices.Insert(args, 0, jen.Code(jen.Lit(constant)))...)
	case *he.Mul:
		return call("Mul", args...)
	case *he.Add:
		return call("Add", args...)
	case *he.Drop:
		return call("Drop", append(args, jen.Lit(v.Level))...)
	case *he.Bootstrap:
		return call("Bootstrap", append(args, jen.Lit(p.Period(v)), jen.Lit(v.Level), jen.Lit(op.Bound))...)
	case *he.Sine:
		return call("Sine", append(args, jen.Lit(p.Period(v)), jen.Lit(v.Level), jen.Lit(op.Turns))...)
	}
	return nil, fmt.Errorf("no Go can be written for the operation %T", v.Op)
}

// originComment begins a paragraph with one line for each ONNX node.
func originComment(origin ir.Origin) []jen.Code {
	lines := []jen.Code{jen.Line()}
	for _, node := range origin {
		lines = append(lines, nodeComment(node))
	}
	return lines
}

func nodeComment(node ir.Node) jen.Code {
	kind := node.Type
	if !token.IsIdentifier(kind) {
		kind = commentText(kind)
	}
	return jen.Comment(commentLine(fmt.Sprintf("%s (%s)", commentText(node.Name), kind)))
}
