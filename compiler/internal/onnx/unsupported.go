package onnx

import (
	"errors"
	"fmt"
	"slices"

	"github.com/hecc/hecc/runtime/hint"
)

// obstacle is why some operators are not supported.
type obstacle struct {
	operators    []string
	reason, hint string
}

// obstacles are those that lie in encryption itself.
var obstacles = []obstacle{
	{
		[]string{"Unique", "NonMaxSuppression"},
		"the shape of its output depends on encrypted values",
		"end the model before this node and select from the decrypted values",
	},
	{
		[]string{"RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike", "Bernoulli", "Multinomial"},
		"its output is random",
		"export the model in evaluation mode, and pass any noise as an input",
	},
}

func obstacleTo(n *node) obstacle {
	const listed = "docs/use/operators.md in hecc's repository lists the supported operators"
	if n.domain != "" && n.domain != mlDomain {
		return obstacle{reason: fmt.Sprintf("operators of the domain %q are not supported", shorten(n.domain)), hint: listed}
	}
	for _, o := range obstacles {
		if slices.Contains(o.operators, n.operator) {
			return o
		}
	}
	return obstacle{reason: "this operator is not supported", hint: listed}
}

// checkSupported names every node that has no lowering, so that the user learns of all in one run.
// Those that take only constants, and follow from one of the inputs, are named along with them.
func (r *reader) checkSupported(nodes []*node, inputs []edge) error {
	var faults []error
	certain := false
	encrypted := map[edge]bool{}
	for _, input := range inputs {
		encrypted[input] = true
	}
	hinted := map[string]bool{}
	for _, n := range nodes {
		follows := n.operator != "Shape" && n.operator != "Size" && slices.ContainsFunc(n.inputs, func(e edge) bool { return encrypted[e] })
		for _, output := range n.outputs {
			encrypted[output] = follows && output.name != ""
		}
		switch op := findOperator(n); {
		case n.domain == "" && n.opset <= 0:
			return hint.Add(errors.New("the file names no opset for the standard operators: it may be truncated"), transferHint)
		case op == nil:
			o := obstacleTo(n)
			fault := errors.New(o.reason)
			if !hinted[o.hint] {
				hinted[o.hint], fault = true, hint.Add(fault, "%s", o.hint)
			}
			faults, certain = append(faults, n.errorf("%w", fault)), true
		case op.note == constantsNote && len(n.inputs) > 0 && encrypted[n.inputs[0]]:
			faults = append(faults, n.errorf("it is supported only on constants"))
		}
	}
	if !certain {
		// Folding may yet show their inputs to be constant.
		return nil
	}
	if len(faults) > 1 {
		return fmt.Errorf("%d nodes have unsupported operators:\n%w", len(faults), errors.Join(faults...))
	}
	return faults[0]
}
