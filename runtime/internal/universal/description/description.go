// Package description tells the user of a program file what the model takes and gives.
package description

import (
	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/assisted"
	"github.com/hecc/hecc/runtime/internal/serving/protocol"
	"github.com/hecc/hecc/runtime/programfile"
)

// Program is what hecc-client describe prints as JSON. Its sizes are bounds on files, and 0 in the assisted mode.
type Program struct {
	Program       string   `json:"program"`
	Mode          string   `json:"mode"`
	Batch         int      `json:"batch"`
	KeyBytes      int64    `json:"key_bytes"`
	RequestBytes  int64    `json:"request_bytes"`
	ResponseBytes int64    `json:"response_bytes"`
	Inputs        []Tensor `json:"inputs"`
	Outputs       []Tensor `json:"outputs"`
}

// Tensor is an input or an output, for one sample.
type Tensor struct {
	Name  string `json:"name"`
	Shape []int  `json:"shape"`
	// Type is "float", "integer" or "text".
	Type string `json:"type"`
	// Columns names an input's elements, and Classes the places along an output's last axis.
	Columns []string `json:"columns,omitempty"`
	Classes []string `json:"classes,omitempty"`
	// Categories lists the texts that the model knows, or gives.
	Categories []string `json:"categories,omitempty"`
	// Missing says that some element may be left out.
	Missing bool `json:"missing,omitempty"`
}

// Of describes a program.
func Of(file *programfile.File) Program {
	d := Program{Program: file.ID(), Mode: "assisted", Batch: 1}
	spec := file.Assisted()
	if p := file.Program(); p != nil {
		spec = signature(p.Spec())
		d.Mode, d.Batch = "fhe", max(p.Spec().Batch, 1)
		d.KeyBytes, d.RequestBytes, d.ResponseBytes = protocol.KeyBytes(p), protocol.RequestBytes(p), protocol.ResponseBytes(p)
	}
	for _, t := range spec.Inputs {
		d.Inputs = append(d.Inputs, tensorOf(t))
	}
	for _, t := range spec.Outputs {
		d.Outputs = append(d.Outputs, tensorOf(t))
	}
	return d
}

func signature(spec runtime.Spec) *assisted.Spec {
	s := new(assisted.Spec)
	for _, in := range spec.Inputs {
		s.Inputs = append(s.Inputs, assisted.Tensor{Name: in.Name, Shape: in.Shape, Integer: in.Integer, Columns: in.Columns, Admits: in.Admits})
	}
	for _, out := range spec.Outputs {
		s.Outputs = append(s.Outputs, assisted.Tensor{Name: out.Name, Shape: out.Shape, Integer: out.Integer, Names: out.Names, Classes: out.Classes})
	}
	return s
}

func tensorOf(t assisted.Tensor) Tensor {
	d := Tensor{Name: t.Name, Shape: append([]int{}, t.Shape...), Type: "float", Columns: t.Columns, Classes: t.Classes}
	switch {
	case t.Admits.IsText():
		d.Type, d.Categories = "text", t.Admits.Categories
	case len(t.Names) > 0:
		d.Type, d.Categories = "text", t.Names
	case t.Integer:
		d.Type = "integer"
	}
	for i := 0; t.Admits != nil && i < len(t.Admits.Rules); i++ {
		d.Missing = d.Missing || t.Admits.Rules[i].Missing
	}
	return d
}
