// Package samples is the implementation behind runtime/samples.
package samples

import (
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"github.com/hecc/hecc/runtime/coding"
)

// Tensor is samples.Tensor, which explains its fields.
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

const (
	// maxNumbers bounds the numbers that are read for one tensor: 4 GiB of float64s.
	maxNumbers = 1 << 29
	// maxProtoBytes bounds a .pb file, and maxRowBytes a row of a table: each is held whole.
	maxProtoBytes = 256 << 20
	maxRowBytes   = 64 << 20
	// headBytes is how much of a text is looked at to judge its layout.
	headBytes = 256 << 10
	maxAxes   = 64
)

func (t Tensor) size() int {
	size, _ := product(t.Shape)
	return size
}

// label returns the text that a value of a tensor with Names stands for.
func (t Tensor) label(value float64) (string, bool) {
	if !(value >= 0 && value < float64(len(t.Names))) {
		return "", false
	}
	return t.Names[int(value)], true
}

func checkTensors(tensors []Tensor) error {
	if len(tensors) == 0 {
		return errors.New("the model has no tensor to read or write")
	}
	for _, t := range tensors {
		if size, ok := product(t.Shape); !ok || size < 1 || size > maxNumbers {
			return fmt.Errorf("%q cannot have the shape %v", t.Name, t.Shape)
		}
		if len(t.Columns) > 0 && len(t.Columns) != t.size() {
			return fmt.Errorf("%q has %s, but names %s", t.Name, plural(t.size(), "number"), plural(len(t.Columns), "column"))
		}
		if len(t.Classes) > 0 && t.size()%len(t.Classes) != 0 {
			return fmt.Errorf("%q has the shape %v, but names %d classes", t.Name, t.Shape, len(t.Classes))
		}
		if err := t.Admits.Verify(t.size()); err != nil {
			return fmt.Errorf("%q: %w", t.Name, err)
		}
	}
	return nil
}

// product multiplies the axes of a shape, unless one is negative or the product is absurd.
func product(shape []int) (int, bool) {
	const largest = int(^uint(0) >> 12)
	size := 1
	for _, axis := range shape {
		if axis < 0 || axis > 0 && size > largest/axis {
			return 0, false
		}
		size *= axis
	}
	return size, true
}

func (t Tensor) name() string { return t.Name }

// named is a Tensor or a field.
type named interface{ name() string }

func tensorNames[T named](tensors []T) (names []string) {
	for _, t := range tensors {
		names = append(names, t.name())
	}
	return names
}

func quotedNames[T named](tensors []T) string { return quotedList(tensorNames(tensors)) }

// quotedList quotes the first few texts for a message.
func quotedList(texts []string) string {
	const most = 8
	var quoted []string
	for _, text := range texts[:min(len(texts), most)] {
		quoted = append(quoted, quote(text))
	}
	if len(texts) > most {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(texts)-most))
	}
	return strings.Join(quoted, ", ")
}

// quote quotes text from a file for a message, cut short if it is long.
func quote(text string) string {
	const most = 60
	if len(text) > most {
		return strconv.Quote(strings.ToValidUTF8(text[:most], "")) + "..."
	}
	return strconv.Quote(text)
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// inFile puts the path before an error, unless the error already names it.
func inFile(path string, err error) error {
	if err == nil {
		return nil
	}
	if pathError, ok := errors.AsType[*fs.PathError](err); ok && pathError.Path == path {
		err = pathError.Err
	}
	return fmt.Errorf("%s: %w", path, err)
}
