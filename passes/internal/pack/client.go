package pack

import (
	"math"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/calibrate"
	"github.com/hecc/hecc/passes/internal/parameters"
	"github.com/hecc/hecc/passes/internal/tail"
	"github.com/hecc/hecc/runtime"
)

const (
	// An input may pass its calibrated range by this share of it, and by tailReach times the gap
	// between its largest sample and a common large one. Bounded data, such as pixels, has no gap.
	inputMargin = 0.25
	tailReach   = 4
	// exactMargin is the further share allowed when no polynomial has an interval to leave.
	exactMargin = 4
	// A result over this many times the calibrated range is taken for an overflow.
	approximateLimit = 3
	// uncalibratedReach is how much room a result is given over what synthetic inputs reached.
	uncalibratedReach = 8
)

func expand(s runtime.Spread, size int) []float64 {
	values := make([]float64, size)
	for e := range values {
		values[e] = s.At(e)
	}
	return values
}

func powerOfTwoAbove(x float64) float64 { return math.Exp2(math.Ceil(math.Log2(x))) }

// isExact reports whether the program gives the model's answer for inputs of any size.
func (g *graph) isExact() bool {
	for _, series := range g.Series {
		if !series.Exact {
			return false
		}
	}
	return true
}

// inputCoding says how the client shifts, scales and checks an input. The constants are rounded
// coarsely, so that they tell little of the samples and nothing of the weights.
func (g *graph) inputCoding(v *tensor.Value) runtime.Input {
	if op, ok := v.Op.(*tensor.Bits); ok {
		return bitsCoding(v.Args[0], op.Width)
	}
	op := v.Op.(*tensor.Input)
	input := runtime.Input{Name: op.Name, Shape: v.Shape.Sample(op.Batched), Batched: op.Batched, Integer: op.Integer, Calibrated: g.options.Samples != nil}
	count, stride := inputGroups(v)
	for _, spread := range []*runtime.Spread{&input.Shift, &input.Scale, &input.Lo, &input.Hi} {
		*spread = runtime.Spread{Values: make([]float64, count), Stride: stride}
	}
	lows, highs := g.extremes(v, count, stride)
	spans := make([]float64, count)
	for c := range spans {
		spans[c] = slices.Max(highs[c]) - slices.Min(lows[c])
	}
	for c, span := range spans {
		lo, hi := slices.Min(lows[c]), slices.Max(highs[c])
		if span == 0 {
			// Nothing is known of a feature that never varied, such as a rare category.
			span = max(math.Abs(hi), 1) / inputMargin
		}
		scale := powerOfTwoAbove(span / 2)
		step := scale / 8
		input.Scale.Values[c], input.Shift.Values[c] = scale, math.Round((lo+hi)/scale)*scale/2
		if input.Calibrated {
			margin := inputMargin * span * (1 + 32/float64(len(lows[c])))
			if g.isExact() {
				margin += exactMargin * span
			}
			common := len(lows[c]) / 10
			lo = math.Floor((lo-margin-tailReach*(lows[c][common]-lo))/step) * step
			hi = math.Ceil((hi+margin+tailReach*(hi-highs[c][len(highs[c])-1-common]))/step) * step
		}
		input.Lo.Values[c], input.Hi.Values[c] = lo, hi
	}
	return input
}

// inputGroups says which elements share their constants: all, if they are alike as pixels are, and
// else those of one channel or feature.
func inputGroups(v *tensor.Value) (count, stride int) {
	spans := make([]float64, v.Shape.Size())
	for e := range spans {
		spans[e] = v.Range.Hi[e] - v.Range.Lo[e]
	}
	whole := slices.Max(v.Range.Hi) - slices.Min(v.Range.Lo)
	channels := calibrate.ByChannel(v.Shape, spans, 1e-12)
	if slices.Sort(spans); spans[len(spans)/4] >= whole/3 {
		return 1, 1
	}
	return len(channels.Values), channels.Stride
}

// extremes returns, for each group of an input's elements, the least and the greatest value of each
// sample, both in increasing order.
func (g *graph) extremes(v *tensor.Value, count, stride int) (lows, highs [][]float64) {
	samples, at := g.options.Samples, slices.Index(g.Program.Inputs(), v)
	lows, highs = make([][]float64, count), make([][]float64, count)
	for c := range count {
		if samples == nil {
			lows[c], highs[c] = []float64{slices.Min(v.Range.Lo)}, []float64{slices.Max(v.Range.Hi)}
			continue
		}
		lows[c], highs[c] = slices.Repeat([]float64{math.Inf(1)}, len(samples)), slices.Repeat([]float64{math.Inf(-1)}, len(samples))
	}
	for s, sample := range samples {
		for e, x := range sample[at] {
			c := e / stride % count
			lows[c][s], highs[c][s] = min(lows[c][s], x), max(highs[c][s], x)
		}
	}
	for c := range count {
		slices.Sort(lows[c])
		slices.Sort(highs[c])
	}
	return lows, highs
}

// resultReach is the largest magnitude that a result is expected to have.
func (g *graph) resultReach(v *tensor.Value) float64 {
	reach := slices.Max(calibrate.Magnitudes(v.Range))
	if reach == 0 {
		return 1
	}
	if g.options.Samples == nil && g.isExact() {
		reach *= uncalibratedReach
	}
	return reach
}

func (g *graph) resultScale(v *tensor.Value) float64 { return powerOfTwoAbove(g.resultReach(v)) }

// resultLimit is the slot value that shows an overflow. An exact program is right until it wraps.
func (g *graph) resultLimit(r result) float64 {
	if g.isExact() {
		return 1 << (parameters.HeadroomBits - 2)
	}
	return math.Ceil(4*approximateLimit*g.resultReach(r.value)/r.scale) / 4
}

func (g *graph) outputs() []runtime.Output {
	var outputs []runtime.Output
	for _, o := range g.Program.Outputs {
		value, rest := tail.Split(o.Value)
		output := runtime.Output{
			Name: o.Name, Shape: o.Value.Shape.Sample(o.Batched), Batched: o.Batched, Integer: o.Integer, Names: o.Names,
			Result: slices.IndexFunc(g.results, func(r result) bool { return r.value == value }),
		}
		for _, v := range rest {
			step, _ := tail.Step(v)
			output.Steps = append(output.Steps, step)
		}
		outputs = append(outputs, output)
	}
	return outputs
}
