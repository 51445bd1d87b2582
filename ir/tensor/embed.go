package tensor

import (
	"fmt"
	"math"
	"slices"
)

// Embed looks up rows of a table by an encrypted index. Its argument holds whole numbers, of which
// a negative one counts from the end. The result has one more axis, along the row, and is NaN for
// an index outside the table.
type Embed struct {
	Rows  int
	Table []float64
}

func (*Embed) isOp() {}

func (op *Embed) infer(args []Shape) (Shape, error) {
	arg := args[0]
	if op.Rows < 1 || len(op.Table)%op.Rows != 0 {
		return nil, fmt.Errorf("%d numbers do not make a table of %d rows", len(op.Table), op.Rows)
	}
	return append(slices.Clone(arg), len(op.Table)/op.Rows), nil
}

func (op *Embed) eval(out batch, args []batch) {
	in := args[0]
	width, rows := len(op.Table)/op.Rows, float64(op.Rows)
	for i, index := range in.data {
		var row []float64
		if index >= -rows && index < rows && index == math.Trunc(index) {
			row = op.Table[(int(index)+op.Rows)%op.Rows*width:]
		}
		element, sample := i/in.samples, i%in.samples
		for k := range width {
			y := math.NaN()
			if row != nil {
				y = row[k]
			}
			out.at(element*width + k)[sample] = y
		}
	}
}
