package expand

import (
	"math"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
)

const (
	// directReach bounds the argument of the exponential. Each unit more costs the reciprocal of the
	// sum 0.7 levels, so at about this reach a squaring becomes the cheaper way.
	directReach = 5
	// Each squaring doubles the error of the exponential.
	mostSquarings = 10
)

func (r *rows) squarings() int { return int(math.Ceil(math.Log2(max(r.reach/directReach, 1)))) }

// softmax normalises exp((x - mean) / 2^k), and then k times squares the result and normalises it
// again. Whatever the input, the first sum is at least the length n of a row, and the later ones lie
// between 1/n and 1. An ignored element stands in as the mean, and so never outgrows the others.
func (b *builder) softmax(x *tensor.Value, r *rows, log bool) *tensor.Value {
	heed := func(e int) float64 { return indicator(!r.ignored[e]) }
	show := func(e int) float64 { return indicator(!r.hidden[e]) }
	shares := make([]float64, len(r.ignored))
	for _, row := range r.all() {
		row = r.heeded(row)
		for _, e := range row {
			shares[e] = 1 / float64(len(row))
		}
	}
	scores := b.unmask(x, r.ignored, 0)
	mean := b.sum(b.weigh(scores, func(e int) float64 { return shares[e] }), r.axis)
	centred := b.weigh(b.binary("sub", scores, mean), heed)
	if r.length == 2 && !slices.Contains(r.hidden, true) {
		if log {
			return b.times(b.function("softplus", b.times(centred, -2)), -1)
		}
		return b.function("sigmoid", b.times(centred, 2))
	}

	k := r.squarings()
	y := b.function("exp", b.times(centred, math.Exp2(float64(-k))))
	logarithms := centred
	if slices.Contains(r.hidden, true) && log {
		logarithms = b.binary("sub", x, mean)
	}
	for ; ; k-- {
		total := b.sum(b.weigh(y, show), r.axis)
		if log {
			// Each later squaring doubles this division.
			logarithms = b.binary("sub", logarithms, b.times(b.function("log", total), math.Exp2(float64(k))))
		}
		if y = b.binary("div", y, total); k == 0 {
			break
		}
		y = b.binary("mul", y, y)
	}
	if log {
		return logarithms
	}
	return b.weigh(y, show)
}

func indicator(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
