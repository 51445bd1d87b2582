// Package description tells the user of a program file what the model takes and gives.
package description

import (
	"github.com/hecc/hecc/runtime/internal/client/signature"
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
	var inputs, outputs []signature.Tensor
	if p := file.Program(); p != nil {
		inputs, outputs = signature.Of(p.Spec())
		d.Mode, d.Batch = "fhe", new(p.Spec()).BatchSize()
		d.KeyBytes, d.RequestBytes, d.ResponseBytes = protocol.KeyBytes(p), protocol.RequestBytes(p), protocol.ResponseBytes(p)
	} else {
		for _, t := range file.Assisted().Inputs {
			inputs = append(inputs, signature.Tensor(t))
		}
		for _, t := range file.Assisted().Outputs {
			outputs = append(outputs, signature.Tensor(t))
		}
	}
	for _, t := range inputs {
		d.Inputs = append(d.Inputs, tensorOf(t))
	}
	for _, t := range outputs {
		d.Outputs = append(d.Outputs, tensorOf(t))
	}
	return d
}

func tensorOf(t signature.Tensor) Tensor {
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
