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

type encoder func(w io.Writer, tensors []Tensor, rows [][][]float64) error

// Write saves results in the format that the path's extension names. It leaves either the whole
// file or no change. A nil row is a flagged sample: its floats are NaN, and its integers -1.
func Write(path string, tensors []Tensor, rows [][][]float64) error {
	if err := checkRows(tensors, rows); err != nil {
		return err
	}
	encode, err := encoderFor(path, tensors)
	if err != nil {
		return inFile(path, err)
	}
	return atomicfile.Write(path, atomicfile.Options{}, func(w io.Writer) error { return encode(w, tensors, rows) })
}

// CheckWritable returns the error that Write would give for this path, before there are results.
func CheckWritable(path string, tensors []Tensor) error {
	if err := checkTensors(tensors); err != nil {
		return err
	}
	if _, err := encoderFor(path, tensors); err != nil {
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

func encoderFor(path string, tensors []Tensor) (encoder, error) {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".npy":
		if len(tensors) > 1 {
			return nil, hint.Add(fmt.Errorf("a .npy file holds one array, but the model has the outputs %s", quotedNames(tensors)),
				"name a .npz, .csv or .json file")
		}
		return func(w io.Writer, tensors []Tensor, rows [][][]float64) error { return writeNPY(w, tensors[0], 0, rows) }, nil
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

func checkRows(tensors []Tensor, rows [][][]float64) error {
	if err := checkTensors(tensors); err != nil {
		return err
	}
	for s, row := range rows {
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
