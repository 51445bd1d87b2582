package expand

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/calibrate"
	"github.com/hecc/hecc/passes/internal/simplify"
	"github.com/hecc/hecc/runtime/hint"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

const (
	// A masked element is hidden if it stays this far below another, and further by twice the span of
	// any element of its row. Its probability is then under 2e-9.
	hiddenGap = 20
	// A float32 this large absorbs any score, so a row that is masked throughout comes out even.
	absorbing = 1e8
	// mostTotal bounds the first sum of exponentials. At about this size a squaring is cheaper than a longer reciprocal.
	mostTotal = 32
	// Each squaring doubles the error of the exponential.
	mostSquarings = 10
)

// rows is what the samples show of the argument of a Softmax.
type rows struct {
	axis, length, stride int
	lo, hi               []float64
	// ignored marks the elements whose values have no effect, and hidden those whose result is zero.
	ignored, hidden []bool
	// reach and fall are the furthest that an element lay above and below the mean of its row, and offset that a mean lay from 0.
	reach, fall, offset float64
	// totals[k] is the greatest mean of a row's exp((x - mean) / 2^k), and squarings the k to take.
	totals    [mostSquarings + 1]float64
	squarings int
	// hasEmpty says that an input hid a whole row.
	hasEmpty bool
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

// shares returns, for each element, one over the number of those in its row that are not left out.
func (r *rows) shares(leftOut []bool) []float64 {
	shares := make([]float64, len(leftOut))
	for _, row := range r.all() {
		count := len(slices.DeleteFunc(slices.Clone(row), func(e int) bool { return leftOut[e] }))
		for _, e := range row {
			shares[e] = 1 / float64(max(count, 1))
		}
	}
	return shares
}

// measure describes the rows of each of the values, and shows the samples to other watchers on the way.
func measure(ctx context.Context, p *tensor.Program, values []*tensor.Value, masks map[*tensor.Value][]float64,
	samples []calibrate.Sample, others []watcher) (map[*tensor.Value]*rows, error) {
	rowsOf := map[*tensor.Value]*rows{}
	var ofRanges []watcher
	for _, v := range values {
		r, size := &rows{axis: axisOf(v)}, v.Shape.Size()
		r.length, r.stride = v.Shape[r.axis], v.Shape[r.axis+1:].Size()
		r.lo, r.hi = slices.Repeat([]float64{math.Inf(1)}, size), slices.Repeat([]float64{math.Inf(-1)}, size)
		r.ignored, r.hidden, rowsOf[v] = make([]bool, size), make([]bool, size), r
		if others = append(others, watcher{v.Args, func(batch *calibrate.Batch) { r.widenReach(v, batch) }}); masks[v.Args[0]] != nil {
			ofRanges = append(ofRanges, watcher{v.Args[:1], func(batch *calibrate.Batch) { r.widenRanges(batch.Values[v.Args[0]]) }})
		}
	}
	// The masks must be known before the means are.
	if err := watch(ctx, p, samples, ofRanges); err != nil {
		return nil, err
	}
	for v, r := range rowsOf {
		if mask := masks[v.Args[0]]; mask != nil {
			r.findHidden(mask, len(v.Args) > 1)
		}
	}
	if err := watch(ctx, p, samples, others); err != nil {
		return nil, err
	}
	for _, v := range values {
		if err := rowsOf[v].settle(v.Op); err != nil {
			return nil, v.Origin.Blame(err)
		}
	}
	return rowsOf, nil
}

func axisOf(v *tensor.Value) int {
	if op, ok := v.Op.(*tensor.MaskedSoftmax); ok {
		return op.Axis
	}
	return v.Op.(*tensor.Softmax).Axis
}

// samplesIn counts those of a batch's scores. A constant has one in any batch.
func (r *rows) samplesIn(data []float64) int { return len(data) / max(len(r.lo), 1) }

func (r *rows) widenRanges(data []float64) {
	for e := range r.lo {
		seen := data[e*r.samplesIn(data):][:r.samplesIn(data)]
		r.lo[e], r.hi[e] = min(r.lo[e], slices.Min(seen)), max(r.hi[e], slices.Max(seen))
	}
}

// findHidden asks for a far deeper mask if an input may hide the elements that stand above it.
func (r *rows) findHidden(mask []float64, inputHides bool) {
	gap := float64(hiddenGap)
	if inputHides {
		gap = leastDepth
	}
	for _, row := range r.all() {
		floor, top, widest := math.Inf(-1), math.Inf(-1), 0.0
		for _, e := range row {
			floor, top = max(floor, r.lo[e]), max(top, r.hi[e])
			if r.hi[e] > -absorbing {
				widest = max(widest, r.hi[e]-r.lo[e])
			}
		}
		for _, e := range row {
			r.hidden[e] = mask[e] == 1 && r.hi[e] < floor-gap-2*widest
			r.ignored[e] = r.hidden[e] || mask[e] == 1 && top < -absorbing && !math.IsInf(top, 0)
		}
	}
}

func (r *rows) widenReach(v *tensor.Value, batch *calibrate.Batch) {
	var scores, seen []float64
	var bitOf []int32
	data := batch.Values[v.Args[0]]
	samples := r.samplesIn(data)
	if len(v.Args) > 1 {
		seen, bitOf = batch.Values[v.Args[1]], simplify.BroadcastIndex(v.Args[1].Shape, v.Shape)
	}
	for _, row := range r.all() {
		for s := range batch.Size {
			scores = scores[:0]
			for _, e := range row {
				if !r.ignored[e] && (seen == nil || seen[int(bitOf[e])*batch.Size+s] != 0) {
					scores = append(scores, data[e*samples+s%samples])
				}
			}
			if len(scores) == 0 {
				r.hasEmpty = seen != nil
				continue
			}
			mean := stat.Mean(scores, nil)
			r.offset = max(r.offset, math.Abs(mean))
			floats.AddConst(-mean, scores)
			r.reach, r.fall = max(r.reach, slices.Max(scores)), max(r.fall, -slices.Min(scores))
			var totals [mostSquarings + 1]float64
			for _, x := range scores {
				for k, y := mostSquarings, math.Exp(x/(1<<mostSquarings)); k >= 0; k, y = k-1, y*y {
					totals[k] += y
				}
			}
			for k, total := range totals {
				r.totals[k] = max(r.totals[k], total/float64(len(scores)))
			}
		}
	}
}

// settle chooses the squarings, or refuses.
func (r *rows) settle(op tensor.Op) error {
	if !(r.reach+r.fall < math.Inf(1)) {
		return hint.Add(errors.New("its input is not finite for some calibration inputs"),
			"give --calibration samples on which the model is defined, and let a mask of -inf leave an element in every row")
	}
	if masked, ok := op.(*tensor.MaskedSoftmax); ok && r.hasEmpty {
		// Finite masks that overlap leave the weight to whatever only one of them hides.
		overlaps := false
		for e, hi := range r.hi {
			overlaps = overlaps || r.ignored[e] && (masked.Empty != "zero" || !math.IsInf(hi, -1))
		}
		if masked.Empty == "" || overlaps {
			return hint.Add(errors.New("a mask hides a whole row of its input in some calibration samples"),
				"leave out samples whose mask is all 0, and pad a decoder's texts on the right")
		}
	}
	if r.squarings = slices.IndexFunc(r.totals[:], func(total float64) bool { return total <= mostTotal }); r.squarings < 0 {
		return hint.Add(fmt.Errorf("its inputs lie up to %.3g above the mean of their row, which is too far for a Softmax on the server", r.reach),
			"a mask that depends on the model's input must be 0 or 1 in every sample; without samples, pass --input-range 0:1")
	}
	return nil
}
