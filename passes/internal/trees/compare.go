package trees

import (
	"context"
	"fmt"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/coding"
)

// verdict says for each cell whether some digits of its feature are greater than its threshold's, or equal to them.
// Nothing asks whether the last digits are equal.
type verdict struct{ greater, equal *tensor.Value }

// compare returns 1 for each cell that holds, in the first of its lanes.
func (b builder) compare(ctx context.Context) (*tensor.Value, error) {
	// Tensor t has the digits t, t+tensors, … in its lanes, so that neighbours in the list have neighbouring digits.
	tensors := b.width / 4 / b.lanes
	verdicts := make([]verdict, tensors)
	for t := range verdicts {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		verdicts[t] = b.lookUp(b.spread(b.code(t, tensors)), t, tensors)
	}
	for ; len(verdicts) > 1; verdicts = verdicts[:len(verdicts)/2] {
		for i := range len(verdicts) / 2 {
			verdicts[i] = b.merge(verdicts[2*i], verdicts[2*i+1])
		}
	}
	v := verdicts[0]
	for distance := 1; distance < b.lanes; distance *= 2 {
		v = b.merge(v, verdict{b.shift(v.greater, distance), b.shift(v.equal, distance)})
	}
	return v.greater, nil
}

// code is the client's tables of some digits, laid out [feature][entry][lane]. A number's table has 15 entries, and
// the last of its first digit says that it is missing.
func (b builder) code(t, tensors int) *tensor.Value {
	recipe := &coding.Recipe{}
	for i, f := range b.features {
		recipe.Keys = append(recipe.Keys, f.key)
		for lane := range b.lanes {
			digit := t + lane*tensors
			part := coding.Part{Kind: coding.Digit, Key: i, At: i*radix*b.lanes + lane, Stride: b.lanes, Count: radix - 1, First: digit, Width: b.width}
			if f.isCategory() {
				part.Kind, part.Count, part.First, part.Width = coding.OneHot, radix, f.first+digit*radix, 0
			}
			if !f.isCategory() || part.First < f.key.Len() {
				recipe.Parts = append(recipe.Parts, part)
			}
			if digit == 0 && f.mayMiss {
				recipe.Parts = append(recipe.Parts, coding.Part{Kind: coding.Gap, Key: i, At: part.At + (radix-1)*b.lanes, Count: 1})
			}
		}
	}
	op := &tensor.Code{Name: fmt.Sprintf("digits %d of %d for trees", t+1, tensors), Recipe: recipe}
	return b.value(op, len(b.features)*radix*b.lanes, 0, b.Program.Inputs()...)
}

// spread repeats each feature's table along its cells, and a little beyond.
func (b builder) spread(code *tensor.Value) *tensor.Value {
	m := newMap(b.plane*b.lanes, code)
	for i, run := range b.runs {
		for slot := run.first; slot < run.end; slot++ {
			for lane := range b.lanes {
				m.set(slot*b.lanes+lane, 0, (i*radix+slot%radix)*b.lanes+lane, 1)
			}
		}
	}
	return b.apply(m)
}

// lookUp gives every cell a weight for each entry of its table, zeros too.
func (b builder) lookUp(tables *tensor.Value, t, tensors int) verdict {
	greater, equal := newMap(b.plane*b.lanes, tables), newMap(b.plane*b.lanes, tables)
	for _, c := range b.cells {
		for lane := range b.lanes {
			row := c.slot*b.lanes + lane
			over, same, bias := c.weights(t+lane*tensors, b.width)
			equal.bias[row] = bias
			for slot := c.slot; slot < c.slot+radix; slot++ {
				greater.set(row, 0, slot*b.lanes+lane, over[slot%radix])
				equal.set(row, 0, slot*b.lanes+lane, same[slot%radix])
			}
		}
	}
	return verdict{b.apply(greater), b.apply(equal)}
}

// weights returns those of a digit's table for both parts of a verdict. A category counts as equal in every digit,
// so that its answers add up.
func (c cell) weights(digit, width int) (greater, equal [radix]float64, equalBias float64) {
	if f := c.feature; f.isCategory() {
		for entry := range radix {
			if class := f.first + digit*radix + entry; class < f.key.Len() && c.holds(class) {
				greater[entry] = 1
			}
		}
		return greater, equal, 1
	}
	own := int(runtime.Ordinal(c.threshold, width) >> (width - 4 - 4*digit) % radix)
	if own < radix-1 {
		greater[own], equal[own] = 1, -1
	}
	if own > 0 {
		equal[own-1] = 1
	} else {
		equalBias = 1
	}
	// All the digits of NaN are 0, and so none is greater.
	if digit == 0 && c.missing {
		greater[radix-1] = 1
	}
	return greater, equal, equalBias
}

// merge leaves it to pruning to drop what no later merge needs.
func (b builder) merge(high, low verdict) verdict {
	size := high.greater.Shape.Size()
	product := func(x, y *tensor.Value) *tensor.Value { return b.value(&tensor.Binary{Name: "mul"}, size, 0, x, y) }
	sum := newMap(size, high.greater, product(high.equal, low.greater))
	for row := range size {
		sum.set(row, 0, row, 1)
		sum.set(row, 1, row, 1)
	}
	return verdict{b.apply(sum), product(high.equal, low.equal)}
}

// shift brings to each lane that goes on what the lane so far after it holds.
func (b builder) shift(v *tensor.Value, distance int) *tensor.Value {
	m := newMap(v.Shape.Size(), v)
	for row := 0; row < len(m.bias); row += 2 * distance {
		m.set(row, 0, row+distance, 1)
	}
	return b.apply(m)
}
