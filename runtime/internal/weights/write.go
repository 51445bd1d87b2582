package weights

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"slices"
	"unsafe"

	"github.com/hecc/hecc/runtime/internal/common/wire"
	"github.com/hecc/hecc/runtime/internal/weights/compact"
	"github.com/hecc/hecc/runtime/stencil"
)

// The tags of the weights file's records. A tensor is the Weights of one or more terms, and no constant.
const (
	tagLinearMap = iota + 1
	tagPolynomial
	tagTensor
	// tagDetouredMap is a linear map, followed by its key level and its detours.
	tagDetouredMap
)

// Write writes a weights file and returns its SHA-256 in hexadecimal. Equal constants give
// equal bytes.
func Write(w io.Writer, constants []Constant) (string, error) {
	hash := sha256.New()
	out := writer{Writer: wire.NewWriter(io.MultiWriter(w, hash), wire.Weights), tensors: newCatalogue(compact.AppendNumbers)}
	for i, constant := range constants {
		if isNil(constant) {
			return "", fmt.Errorf("constant %d is nil", i)
		}
		var err error
		switch c := constant.(type) {
		case *LinearMap:
			if slices.ContainsFunc(c.Terms, func(t stencil.Term) bool { return t.Matrix == nil }) {
				return "", fmt.Errorf("a term of constant %d has no matrix", i)
			}
			err = out.linearMap(c)
		case *Polynomial:
			err = out.record(tagPolynomial, compact.AppendNumbers(compact.AppendInt(nil, c.Level), c.Coefficients))
		}
		if err != nil {
			return "", err
		}
	}
	if err := out.Close(); err != nil {
		return "", err
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}

type writer struct {
	*wire.Writer
	tensors *catalogue[float64]
}

func (w writer) record(tag int, content []byte) error {
	w.Int(tag)
	w.Bytes(content)
	return w.EndRecord()
}

// linearMap writes the tensors that no earlier map has used, and then the map.
func (w writer) linearMap(m *LinearMap) error {
	var b []byte
	for _, field := range m.fields() {
		b = compact.AppendInt(b, *field)
	}
	var steps [4][]int
	var values []Vector
	for _, d := range m.Diagonals {
		for i, step := range d.fields() {
			steps[i] = append(steps[i], *step)
		}
		values = append(values, d.Values)
	}
	b = appendVectors(b, values)
	for _, table := range steps {
		b = compact.AppendTable(b, table)
	}
	b = compact.AppendInt(appendVectors(b, m.Bias), len(m.Terms))
	for _, t := range m.Terms {
		tensor, fresh := w.tensors.number(t.Matrix.Weights)
		if fresh != nil {
			if err := w.record(tagTensor, fresh); err != nil {
				return err
			}
		}
		b = compact.AppendInt(compact.AppendInt(compact.AppendInt(b, t.First), t.Period), tensor)
		for _, s := range sides(t.Matrix) {
			b = compact.AppendNumbers(compact.AppendTable(compact.AppendTable(b, s.Keys), s.Offsets), s.Factors)
		}
	}
	if m.KeyLevel == 0 && len(m.Detours) == 0 {
		return w.record(tagLinearMap, b)
	}
	b = compact.AppendInt(compact.AppendInt(b, m.KeyLevel), len(m.Detours))
	for _, d := range m.Detours {
		b = compact.AppendTable(compact.AppendInt(b, d.Step), d.Hops)
	}
	return w.record(tagDetouredMap, b)
}

// fields lists a map's numbers in the file's order, as the next two do the parts of a diagonal and a matrix.
func (m *LinearMap) fields() []*int {
	return []*int{&m.Level, &m.Width, &m.Period, &m.Count, &m.Lanes, &m.Block, &m.Window, &m.Radix}
}

func (d *Diagonal) fields() [4]*int { return [4]*int{&d.Out, &d.In, &d.Giant, &d.Baby} }

func sides(m *stencil.Matrix) [3]*stencil.Side {
	return [3]*stencil.Side{&m.Rows, &m.Columns, &m.Taps}
}

// appendVectors joins all the values in one list, so that one vector can repeat another.
func appendVectors(b []byte, vectors []Vector) []byte {
	patterns := newCatalogue(compact.AppendTable[int32])
	lengths, uses := make([]int, len(vectors)), make([]int, len(vectors))
	var values []float64
	var tables []byte
	for i, v := range vectors {
		if v.Len() == 0 {
			continue
		}
		lengths[i], values = len(v.Values), append(values, v.Values...)
		if v.Index != nil {
			pattern, fresh := patterns.number(v.Index)
			uses[i], tables = pattern+1, append(tables, fresh...)
		}
	}
	b = append(compact.AppendInt(b, len(patterns.byContent)), tables...)
	return compact.AppendTable(compact.AppendTable(compact.AppendNumbers(b, values), lengths), uses)
}

// address identifies a list without reading it.
type address[T any] struct {
	first  *T
	length int
}

func addressOf[T any](list []T) address[T] { return address[T]{unsafe.SliceData(list), len(list)} }

// catalogue numbers distinct lists from 0, in the order of their first use.
type catalogue[T any] struct {
	encode    func([]byte, []T) []byte
	byAddress map[address[T]]int
	byContent map[[sha256.Size]byte]int
}

func newCatalogue[T any](encode func([]byte, []T) []byte) *catalogue[T] {
	return &catalogue[T]{encode, map[address[T]]int{}, map[[sha256.Size]byte]int{}}
}

// number also returns the list's bytes, if no equal list came before.
func (c *catalogue[T]) number(list []T) (number int, fresh []byte) {
	number, known := c.byAddress[addressOf(list)]
	if known {
		return number, nil
	}
	content := c.encode(nil, list)
	digest := sha256.Sum256(content)
	if number, known = c.byContent[digest]; !known {
		number, fresh = len(c.byContent), content
	}
	c.byAddress[addressOf(list)], c.byContent[digest] = number, number
	return number, fresh
}
