package samples

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/common/atomicfile"
)

// Results is a model's outputs, each row under its sample's id. A nil row is a flagged sample, and keeps its id.
type Results struct {
	Tensors []Tensor
	Rows    [][][]float64
	IDs     IDs
}

func (r Results) id(sample int) string {
	if r.IDs.Column == "" {
		return ""
	}
	return r.IDs.Texts[sample]
}

type encoder func(w io.Writer, r Results) error

// Write saves results in the format that the path's extension names. It leaves either the whole file or no change.
func (r Results) Write(path string) error {
	if err := r.check(); err != nil {
		return err
	}
	encode, err := r.encoderFor(path)
	if err != nil {
		return inFile(path, err)
	}
	return atomicfile.Write(path, atomicfile.Options{}, func(w io.Writer) error { return encode(w, r) })
}

// WriteJSON writes what Write would put in a .json file.
func (r Results) WriteJSON(w io.Writer) error {
	if err := r.check(); err != nil {
		return err
	}
	return writeJSON(w, r)
}

// CheckWritable returns the error that Write would give for this path, before there are rows.
func (r Results) CheckWritable(path string) error {
	if err := checkTensors(r.Tensors); err != nil {
		return err
	}
	if _, err := r.encoderFor(path); err != nil {
		return inFile(path, err)
	}
	// Opening a pipe and closing it again would end its reader's input.
	if info, err := os.Stat(path); err == nil && info.Mode()&fs.ModeNamedPipe != 0 {
		return nil
	}
	file, err := atomicfile.Create(path, atomicfile.Options{})
	if err != nil {
		return err
	}
	file.Discard()
	return nil
}

func (r Results) encoderFor(path string) (encoder, error) {
	if err := r.IDs.checkName(r.Tensors); err != nil {
		return nil, err
	}
	switch strings.ToLower(filepath.Ext(path)) {
	case ".npy":
		if r.IDs.Column != "" {
			return nil, hint.Add(errors.New("a .npy file holds one array, and has no place for ids"), "name a .npz, .csv or .json file")
		}
		if len(r.Tensors) > 1 {
			return nil, hint.Add(fmt.Errorf("a .npy file holds one array, but the model has the outputs %s", quotedNames(r.Tensors)),
				"name a .npz, .csv or .json file")
		}
		return func(w io.Writer, r Results) error { return writeNPY(w, r.Tensors[0], 0, r.Rows) }, nil
	case ".npz":
		return writeNPZ, nil
	case ".csv":
		return tableWriter(","), nil
	case ".tsv":
		return tableWriter("\t"), nil
	case ".json":
		return writeJSON, nil
	}
	return nil, hint.Add(errors.New("the file's name does not say which format to write"), "end it in .npy, .npz, .csv, .tsv or .json")
}

// valueOf returns an element of a row, or NaN if the sample is flagged.
func valueOf(row [][]float64, tensor, element int) float64 {
	if row == nil {
		return math.NaN()
	}
	return row[tensor][element]
}

func (r Results) check() error {
	tensors := r.Tensors
	if err := checkTensors(tensors); err != nil {
		return err
	}
	if r.IDs.Column != "" && len(r.IDs.Texts) != len(r.Rows) {
		return fmt.Errorf("there are %s for %s", plural(len(r.IDs.Texts), "id"), plural(len(r.Rows), "sample"))
	}
	for s, row := range r.Rows {
		if row != nil && len(row) != len(tensors) {
			return fmt.Errorf("sample %d has %s, not %d", s+1, plural(len(row), "tensor"), len(tensors))
		}
		for i, values := range row {
			t := tensors[i]
			if len(values) != t.size() {
				return fmt.Errorf("sample %d: %q has %s, not %d", s+1, t.Name, plural(len(values), "number"), t.size())
			}
			for _, value := range values {
				if _, ok := t.label(value); !ok && len(t.Names) > 0 {
					return fmt.Errorf("sample %d: %q has no label number %v", s+1, t.Name, value)
				}
			}
		}
	}
	return nil
}
