// Package ir holds what the two forms of a program share. Package tensor says what a model
// computes, and package he says what runs on ciphertexts.
package ir

import (
	"fmt"
	"slices"
	"strings"
)

// Node names an ONNX node.
type Node struct {
	Name string
	Type string
}

// String returns the node as messages name it.
func (n Node) String() string { return fmt.Sprintf("%q (%s)", n.Name, n.Type) }

// Origin lists the ONNX nodes behind an operation, in the model's order.
type Origin []Node

// With returns the nodes of o followed by those of other that o lacks.
//
// Deprecated: Only hecc itself needs this.
func (o Origin) With(other Origin) Origin {
	merged := slices.Clone(o)
	for _, node := range other {
		if !slices.Contains(merged, node) {
			merged = append(merged, node)
		}
	}
	return merged
}

// String returns the nodes, separated by commas.
func (o Origin) String() string {
	names := make([]string, len(o))
	for i, node := range o {
		names[i] = node.String()
	}
	return strings.Join(names, ", ")
}
