package clientcmd

import (
	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/samples"
)

// Signature is clientcmd.Signature.
func Signature(spec runtime.Spec) (inputs, outputs []samples.Tensor) {
	for _, in := range spec.Inputs {
		inputs = append(inputs, samples.Tensor{Name: in.Name, Shape: in.Shape, Batched: in.Batched, Integer: in.Integer, Columns: in.Columns, Admits: in.Admits})
	}
	for _, out := range spec.Outputs {
		outputs = append(outputs, samples.Tensor{Name: out.Name, Shape: out.Shape, Batched: out.Batched, Integer: out.Integer, Names: out.Names, Classes: out.Classes})
	}
	return inputs, outputs
}
