package encode

import (
	"errors"
	"math"
	"slices"

	"github.com/hecc/hecc/internal/lineage"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/runtime/coding"
)

// leaves makes trees read only inputs, and a last code that holds the class of each category. A comparison of a
// value with few classes becomes one of that class.
func (b *builder) leaves(v *tensor.Value, op *tensor.Leaves) (*tensor.Value, error) {
	var args []*tensor.Value
	// For each old element, places holds the new one, and values what it is in each class.
	var places []int32
	var values [][]float64
	size := 0
	for _, arg := range v.Args {
		if lineage.Is[*tensor.Input](arg) {
			args, size = append(args, b.program.Inputs()[slices.Index(b.source.Inputs(), arg)]), size+arg.Shape.Size()
		}
	}
	classes, listed, next := b.newCode("classes"), map[*lineage.Root]int{}, int32(0)
	for _, arg := range v.Args {
		if lineage.Is[*tensor.Input](arg) {
			for range arg.Shape.Size() {
				places, values, next = append(places, next), append(values, nil), next+1
			}
			continue
		}
		if !b.IsFinite(arg) || !b.FollowsInputs(arg) || slices.Contains(b.Roots(arg), nil) {
			return nil, v.Origin.Blame(errors.New("its trees read computed values, not the model's inputs"))
		}
		table, err := b.tabulate(arg)
		if err != nil {
			return nil, err
		}
		for _, root := range b.Roots(arg) {
			if _, known := listed[root]; !known {
				listed[root] = b.extend(classes, *b.keys[root], coding.Part{Kind: coding.Number, Count: 1}).element
			}
			places = append(places, int32(size+listed[root]))
		}
		values = append(values, table...)
	}
	if classes.size == 0 {
		return b.add(op, v.Shape, args...), nil
	}
	changed := *op
	changed.Element, changed.Threshold, changed.Further, changed.Needed = nil, nil, nil, nil
	for k, element := range op.Element {
		thresholds := op.Thresholds(k)
		if values[element] != nil {
			thresholds = turns(op, k, values[element])
		}
		changed.Element, changed.Threshold = append(changed.Element, places[element]), append(changed.Threshold, thresholds[0])
		changed.Further = append(changed.Further, thresholds[1:])
	}
	return b.add(&changed, v.Shape, append(args, classes.Value)...), nil
}

// turns returns the classes after which a comparison's answer changes.
func turns(op *tensor.Leaves, k int, values []float64) (after []float64) {
	holds := false
	for class, x := range values {
		if op.Holds(k, x) != holds {
			holds, after = !holds, append(after, float64(class-1))
		}
	}
	if after == nil {
		return []float64{math.MaxFloat64}
	}
	return after
}
