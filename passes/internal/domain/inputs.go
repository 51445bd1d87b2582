package domain

import (
	"math"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/calibrate"
	"github.com/hecc/hecc/runtime"
)

const (
	// An input may pass its calibrated range by this share of it, and by tailReach times the gap
	// between its largest sample and a common large one. Bounded data, such as pixels, has no gap.
	inputMargin = 0.25
	tailReach   = 4
	// It takes so many elements of one range to show that a tensor's idle elements are like them.
	quorum = 8
	// An element this many times narrower than the others is in other units, and shares nothing with them.
	otherUnits = 512
)

// furtherMargin is the further share of its range that is allowed to an element which no fitted
// polynomial reads. An overflow of the results still shows.
var furtherMargin = [...]float64{straight: 16, polynomial: 4, approximated: 0}

// extent holds the least and the greatest value of some elements in each sample, both in increasing order.
type extent struct{ lows, highs []float64 }

func (x extent) ends() (lo, hi float64) { return x.lows[0], x.highs[len(x.highs)-1] }

// span guesses at a feature that never varied, such as a rare flag.
func (x extent) span() float64 {
	if lo, hi := x.ends(); hi-lo > calibrate.Smallest {
		return hi - lo
	}
	return max(math.Abs(x.lows[0]), 1) / inputMargin
}

// extents returns that of each group of elements. Element e is in group e/stride%count.
func (in *input) extents(count, stride int) []extent {
	groups := make([]extent, count)
	for c := range groups {
		groups[c] = extent{slices.Repeat([]float64{math.Inf(1)}, len(in.rows)), slices.Repeat([]float64{math.Inf(-1)}, len(in.rows))}
	}
	for s, row := range in.rows {
		for e, x := range row {
			g := groups[e/stride%count]
			g.lows[s], g.highs[s] = min(g.lows[s], x), max(g.highs[s], x)
		}
	}
	for _, g := range groups {
		slices.Sort(g.lows)
		slices.Sort(g.highs)
	}
	return groups
}

// code says how the client shifts, scales and checks the input. The constants are rounded
// coarsely, so that they tell little of the samples and nothing of the weights.
func (in *input) code(bends []bend, calibrated bool) {
	in.coding.Calibrated = calibrated
	groups, stride := in.extents(1, 1), 1
	if calibrated {
		groups, stride = in.groups(groups[0])
	}
	c := &in.coding
	for _, spread := range []*runtime.Spread{&c.Shift, &c.Scale, &c.Lo, &c.Hi} {
		*spread = runtime.Spread{Values: make([]float64, len(groups)), Stride: stride}
	}
	worst := make([]bend, len(groups))
	for e, b := range bends {
		worst[e/stride%len(groups)] = max(worst[e/stride%len(groups)], b)
	}
	for g, x := range groups {
		lo, hi := x.ends()
		span := x.span()
		scale := calibrate.PowerOfTwoAbove(span / 2)
		c.Scale.Values[g], c.Shift.Values[g] = scale, math.Round((lo+hi)/scale)*scale/2
		if calibrated {
			margin, step := span*(inputMargin*(1+32/float64(len(x.lows)))+furtherMargin[worst[g]]), calibrate.PowerOfTwoAbove(span/2)/8
			common := len(x.lows) / 10
			lo = math.Floor((lo-margin-tailReach*(x.lows[common]-lo))/step) * step
			hi = math.Ceil((hi+margin+tailReach*(hi-x.highs[len(x.highs)-1-common]))/step) * step
		}
		if op, isInput := in.value.Op.(*tensor.Input); isInput && op.Least < op.Most && op.Least <= hi && lo <= op.Most {
			lo, hi = max(lo, op.Least), min(hi, op.Most)
		}
		c.Lo.Values[g], c.Hi.Values[g] = lo, hi
	}
}

func (in *input) adopt(clients *runtime.Spec) {
	if clients == nil {
		return
	}
	for _, old := range clients.Encrypted() {
		if c := &in.coding; old.Name == c.Name && slices.Equal(old.Shape, c.Shape) && old.Bits == 0 {
			c.Shift, c.Scale, c.Lo, c.Hi, c.Calibrated = old.Shift, old.Scale, old.Lo, old.Hi, old.Calibrated
		}
	}
}

// groups says which elements share their constants: all, if they are alike as pixels are, and else those
// of one channel or feature. An element that was mostly idle, such as a pixel of the border, has no say.
func (in *input) groups(whole extent) (groups []extent, stride int) {
	size := in.value.Shape.Size()
	spans, guessed := make([]float64, size), make([]float64, size)
	var varying, busy []float64
	for e := range size {
		column := in.column(e)
		slices.Sort(column)
		x := extent{column, column}
		lo, hi := x.ends()
		if spans[e], guessed[e] = hi-lo, x.span(); hi-lo > calibrate.Smallest {
			varying = append(varying, hi-lo)
		}
		if middle := column[len(column)/2]; lo < middle && middle < hi {
			busy = append(busy, hi-lo)
		}
	}
	mostlyWide := func(spans []float64) bool { return slices.Sorted(slices.Values(spans))[len(spans)/4] >= whole.span()/3 }
	if len(busy) < quorum {
		busy = varying
	}
	alike := mostlyWide(spans) || len(busy) >= quorum && mostlyWide(busy)
	if alike && slices.Min(guessed)*otherUnits >= whole.span() {
		return []extent{whole}, 1
	}
	channels := calibrate.ByChannel(in.value.Shape, spans, 1e-12)
	groups = in.extents(len(channels.Values), channels.Stride)
	for g, x := range groups {
		if alike && x.span()*otherUnits >= whole.span() {
			groups[g] = whole
		}
	}
	return groups, channels.Stride
}
