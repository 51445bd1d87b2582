// Package signature says what a program of fhe mode takes and gives, without how that is encrypted.
package signature

import (
	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/coding"
)

// Tensor converts to and from samples.Tensor and assisted.Tensor. Neither will do here, since
// programfile links no reader of samples, and a generated client nothing of the other mode.
type Tensor struct {
	Name    string
	Shape   []int
	Batched bool
	Integer bool
	Names   []string
	Columns []string
	Admits  *coding.Admitted
	Classes []string
}

// Of lists a program's tensors.
func Of(spec runtime.Spec) (inputs, outputs []Tensor) {
	for _, in := range spec.Inputs {
		inputs = append(inputs, Tensor{Name: in.Name, Shape: in.Shape, Batched: in.Batched, Integer: in.Integer, Columns: in.Columns, Admits: in.Admits})
	}
	for _, out := range spec.Outputs {
		outputs = append(outputs, Tensor{Name: out.Name, Shape: out.Shape, Batched: out.Batched, Integer: out.Integer, Names: out.Names, Classes: out.Classes})
	}
	return inputs, outputs
}
