// Package samples reads a model's sample inputs from files, and writes and prints its results.
//
// Samples are held as [sample][tensor][element], with the elements of a tensor in row-major order.
package samples

import (
	"io"
	"slices"

	"github.com/hecc/hecc/runtime/coding"
	inner "github.com/hecc/hecc/runtime/internal/client/samples"
)

// Tensor describes one of a model's inputs or outputs.
type Tensor struct {
	Name string
	// Shape is that of one sample. If Batched, the model has a batch axis before it.
	Shape   []int
	Batched bool
	Integer bool
	// Names, if set, are the texts that the integers 0, 1, … stand for.
	Names []string
	// Columns, if set, names each element of an input as the calibration file did. Tables are matched to it by name.
	Columns []string
	// Admits, if set, says that an input holds text, may be missing, or has few values.
	Admits *coding.Admitted
	// Classes, if set, names the class that each place along an output's last axis is for.
	Classes []string
}

func innerTensors(tensors []Tensor) []inner.Tensor {
	converted := make([]inner.Tensor, len(tensors))
	for i, t := range tensors {
		converted[i] = inner.Tensor(t)
	}
	return converted
}

// Read returns the first limit samples in a file, or all of them if limit is 0. The file is .npy,
// .npz, CSV, TSV, JSON or an ONNX .pb tensor, and its leading axis counts samples. Read refuses a
// shape that does not fit, a value that the model does not admit, and whatever could be read in two ways.
// A text becomes the number that its tensor's Admits gives it, and a missing number NaN.
func Read(path string, want []Tensor, limit int) ([][][]float64, error) {
	return inner.Read(path, innerTensors(want), limit)
}

// IDs tell samples apart, and are no part of them. Without a Column there are none.
type IDs struct {
	// Column is their name in files, and Texts has one for each sample.
	Column string
	Texts  []string
}

// Before returns the tensors with which Write, CheckWritable and Print begin each row with its id, even a
// flagged one. The ids lead them as a tensor of no elements, so the rows stay as they are.
func (ids IDs) Before(tensors []Tensor) []Tensor {
	if ids.Column == "" {
		return tensors
	}
	return append([]Tensor{{Name: ids.Column, Shape: []int{0}, Names: ids.Texts}}, tensors...)
}

// Inputs is what ReadInputs finds in a file.
type Inputs struct {
	Rows [][][]float64
	IDs  IDs
	// Warnings tell the user what was accepted but may not be meant, such as an unknown category.
	Warnings []string
}

// ReadInputs is Read with warnings, and with the ids in the column or array idColumn, unless that is "".
func ReadInputs(path string, want []Tensor, limit int, idColumn string) (Inputs, error) {
	in, err := inner.ReadInputs(path, innerTensors(want), limit, idColumn)
	return Inputs{in.Rows, IDs(in.IDs), in.Warnings}, err
}

// ReadCalibration is ReadInputs without ids. It also returns each tensor's Columns, by which later
// files can be matched to this one. They are nil if the file names none.
func ReadCalibration(path string, want []Tensor, limit int) (_ Inputs, columns [][]string, _ error) {
	in, columns, err := inner.ReadCalibration(path, innerTensors(want), limit)
	return Inputs{Rows: in.Rows, Warnings: in.Warnings}, columns, err
}

// Write saves results in the format that the path's extension names. It leaves either the whole
// file or no change. A nil row is a flagged sample: its floats are NaN, and its integers -1.
func Write(path string, tensors []Tensor, rows [][][]float64) error {
	return resultsOf(tensors, rows).Write(path)
}

// CheckWritable returns the error that Write would give for this path, before there are results.
func CheckWritable(path string, tensors []Tensor) error {
	return resultsOf(tensors, nil).CheckWritable(path)
}

// Print shows results to a person, one sample a line. A nil row is a flagged sample.
func Print(w io.Writer, tensors []Tensor, rows [][][]float64) error {
	return resultsOf(tensors, rows).Print(w)
}

// resultsOf takes off the tensor that IDs.Before adds.
func resultsOf(tensors []Tensor, rows [][][]float64) inner.Results {
	var ids inner.IDs
	if len(tensors) > 0 && slices.Equal(tensors[0].Shape, []int{0}) {
		ids, tensors = inner.IDs{Column: tensors[0].Name, Texts: tensors[0].Names}, tensors[1:]
	}
	return inner.Results{Tensors: innerTensors(tensors), Rows: rows, IDs: ids}
}
