package expand

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/calibrate"
	"github.com/hecc/hecc/runtime/hint"
)

const (
	// A masked element is hidden if it stays this far below another, and further by twice the span of
	// any element of its row. Its probability is then under 2e-9.
	hiddenGap = 20
	// A float32 this large absorbs any score, so a row that is masked throughout comes out even.
	absorbing = 1e8
)

// rows is what the samples show of the argument of a Softmax.
type rows struct {
	axis, length, stride int
	lo, hi               []float64
	// ignored marks the elements whose values have no effect, and hidden those whose result is zero.
	ignored, hidden []bool
	// reach is the furthest that an element rose above the mean of its row, and span the widest row.
	reach, span float64
}

// row returns the elements of the row that holds element e.
func (r *rows) row(e int) []int {
	first := e - e/r.stride%r.length*r.stride
	elements := make([]int, r.length)
	for i := range elements {
		elements[i] = first + i*r.stride
	}
	return elements
}

func (r *rows) all() (all [][]int) {
	for e := range r.lo {
		if e/r.stride%r.length == 0 {
			all = append(all, r.row(e))
		}
	}
	return all
}

func (r *rows) heeded(row []int) []int {
	return slices.DeleteFunc(slices.Clone(row), func(e int) bool { return r.ignored[e] })
}

// measure describes the rows of each of the values.
func measure(ctx context.Context, p *tensor.Program, values []*tensor.Value, masks map[*tensor.Value][]float64,
	samples []calibrate.Sample) (map[*tensor.Value]*rows, error) {
	rowsOf := map[*tensor.Value]*rows{}
	if len(values) == 0 {
		return rowsOf, nil
	}
	needed := &tensor.Program{Values: slices.Clone(p.Values)}
	for _, v := range values {
		r, size := &rows{axis: v.Op.(*tensor.Softmax).Axis}, v.Args[0].Shape.Size()
		r.length, r.stride = v.Args[0].Shape[r.axis], v.Args[0].Shape[r.axis+1:].Size()
		r.lo, r.hi = slices.Repeat([]float64{math.Inf(1)}, size), slices.Repeat([]float64{math.Inf(-1)}, size)
		r.ignored, r.hidden = make([]bool, size), make([]bool, size)
		rowsOf[v], needed.Outputs = r, append(needed.Outputs, tensor.Output{Value: v.Args[0]})
	}
	needed.Prune()
	// The masks must be known before the means are.
	for _, observe := range []func(*rows, []float64, int){(*rows).widenRanges, (*rows).widenReach} {
		err := calibrate.Trace(ctx, needed, samples, func(batch *calibrate.Batch) error {
			for v, r := range rowsOf {
				// A constant has one sample in any batch.
				if data := batch.Values[v.Args[0]]; len(data) > 0 {
					observe(r, data, len(data)/len(r.lo))
				}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		for v, r := range rowsOf {
			if mask := masks[v.Args[0]]; mask != nil {
				r.findHidden(mask)
			}
		}
	}
	for _, v := range values {
		if err := rowsOf[v].check(); err != nil {
			return nil, v.Origin.Blame(err)
		}
	}
	return rowsOf, nil
}

func (r *rows) widenRanges(data []float64, samples int) {
	for e := range r.lo {
		seen := data[e*samples:][:samples]
		r.lo[e], r.hi[e] = min(r.lo[e], slices.Min(seen)), max(r.hi[e], slices.Max(seen))
	}
}

func (r *rows) findHidden(mask []float64) {
	for _, row := range r.all() {
		floor, top, widest := math.Inf(-1), math.Inf(-1), 0.0
		for _, e := range row {
			floor, top = max(floor, r.lo[e]), max(top, r.hi[e])
			if r.hi[e] > -absorbing {
				widest = max(widest, r.hi[e]-r.lo[e])
			}
		}
		for _, e := range row {
			r.hidden[e] = mask[e] == 1 && r.hi[e] < floor-hiddenGap-2*widest
			r.ignored[e] = r.hidden[e] || mask[e] == 1 && top < -absorbing && !math.IsInf(top, 0)
		}
	}
}

func (r *rows) widenReach(data []float64, samples int) {
	for _, row := range r.all() {
		if row = r.heeded(row); len(row) == 0 {
			continue
		}
		for s := range samples {
			least, greatest, mean := math.Inf(1), math.Inf(-1), 0.0
			for _, e := range row {
				x := data[e*samples+s]
				least, greatest, mean = min(least, x), max(greatest, x), mean+x/float64(len(row))
			}
			r.reach, r.span = max(r.reach, greatest-mean), max(r.span, greatest-least)
		}
	}
}

func (r *rows) check() error {
	if math.IsNaN(r.span) || math.IsInf(r.span, 0) {
		return hint.Add(errors.New("its input is not finite for some calibration inputs"),
			"give --calibration samples on which the model is defined, and let a mask of -inf leave an element in every row")
	}
	if r.squarings() > mostSquarings {
		return hint.Add(fmt.Errorf("its inputs lie up to %.3g above the mean of their row, and a Softmax on the server allows %d",
			r.reach, directReach<<mostSquarings),
			"a mask that depends on the model's input should add about -30; a constant mask may add anything")
	}
	return nil
}
