package expand

import (
	"math"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/calibrate"
)

const (
	// A normaliser that a later one cancels may be off by roughError, which leaves the next sum within roughSums of its bounds.
	roughError, roughSums = 0.1, 1.25
	// A mean must be right to this share of itself, and to less if the scores lie further than usualOffset from zero.
	shareError, usualOffset = 0.002, 8
	// exponentialError keeps the first sum near its bound, and roomForTotal is how far past the samples' it may go.
	exponentialError, roomForTotal = 0.001, 3
	// An exponential's series errs in proportion to its greatest value, so one that grows beyond e^mostExponent is had as a square.
	mostExponent = 2
	// Unseen scores may lie further from their mean by these factors. Only those above it make the exponential grow.
	roomAbove, roomBelow = 1.4, 2
)

// softmax takes constant masks, which cost no level.
func (b *builder) softmax(x *tensor.Value, r *rows, log bool) *tensor.Value {
	heed := func(e int) float64 { return indicator(!r.ignored[e]) }
	heededShare, shownShare := r.shares(r.ignored), r.shares(r.hidden)
	length := float64(r.length)
	weight := func(e int) float64 { return indicator(!r.hidden[e]) * shownShare[e] * length }
	scores := b.unmask(x, r.ignored, 0)
	mean := b.sum(b.weigh(scores, func(e int) float64 { return heed(e) * heededShare[e] }), r.axis)
	centred := b.weigh(b.binary("sub", scores, mean), heed)
	if r.length == 2 && !slices.Contains(r.hidden, true) {
		if log {
			return b.times(b.function("softplus", b.times(centred, -2)), -1)
		}
		return b.function("sigmoid", b.times(centred, 2))
	}
	// An ignored element stands in as the mean, and so never outgrows the others.
	// Rows of all lengths keep one mean until the end: a factor of a row's own would be squared again and again.
	y, totals := b.sharpen(b.exponentials(centred, r, nil), r, weight, length, log)
	if !log {
		return b.weigh(y, weight)
	}
	logarithms := centred
	if slices.Contains(r.hidden, true) {
		logarithms = b.binary("sub", x, mean)
	}
	logarithms = b.binary("add", logarithms, b.filled(x.Shape, func(e int) float64 { return math.Log(shownShare[e] * length) }))
	for i, total := range totals {
		// Each later squaring doubles this division.
		logarithms = b.binary("sub", logarithms, b.times(b.function("log", total), math.Exp2(float64(r.squarings-i))))
	}
	return logarithms
}

// view is what a mask lets the rows of a Softmax see.
type view struct {
	// root is seen over the root of its row's count, and share is its square. isEmpty is nil unless a sample had an empty row.
	seen, root, share, isEmpty *tensor.Value
}

type viewKey struct {
	mask               *tensor.Value
	rank, axis, length int
	hasEmpty           bool
	error              float64
}

func (b *builder) viewOf(key viewKey) view {
	if known, isKnown := b.views[key]; isKnown {
		return known
	}
	shape := slices.Concat(slices.Repeat(tensor.Shape{1}, key.rank-len(key.mask.Shape)), key.mask.Shape)
	shape[key.axis] = key.length
	v := view{seen: b.widened(key.mask, shape)}
	shown, count := v.seen, b.sum(v.seen, key.axis)
	if key.hasEmpty {
		v.isEmpty = b.function("relu", b.binary("sub", b.number(1), count))
		shown, count = b.binary("add", shown, v.isEmpty), b.binary("add", count, b.times(v.isEmpty, float64(key.length)))
	}
	// The guard of this function flags any other empty row.
	const leastCount = 0.5
	demand := &tensor.Demand{Lo: leastCount, Hi: roughSums * float64(key.length), LoProved: key.hasEmpty, HiProved: true, Error: key.error}
	v.root = b.binary("mul", shown, b.demanded(count, demand, "sqrt", "reciprocal"))
	v.share = b.binary("mul", v.root, v.root)
	b.views[key] = v
	return v
}

// maskedSoftmax keeps what is not seen out of the mean, and zeroes it before and after the exponential.
func (b *builder) maskedSoftmax(x, mask *tensor.Value, r *rows, empty string) *tensor.Value {
	if slices.Contains(r.ignored, true) {
		mask = b.weigh(b.widened(mask, x.Shape), func(e int) float64 { return indicator(!r.ignored[e]) })
	}
	further := calibrate.PowerOfTwoAbove(max(math.Ldexp(r.offset, -r.squarings)/usualOffset, 1))
	v, scores := b.viewOf(viewKey{mask, len(x.Shape), r.axis, r.length, r.hasEmpty, shareError / further}), b.unmask(x, r.ignored, 0)
	mean := b.sum(b.binary("mul", scores, v.share), r.axis)
	y := b.exponentials(b.binary("mul", b.binary("sub", scores, mean), v.seen), r, v.root)
	shares, _ := b.sharpen(y, r, func(int) float64 { return 1 }, 1, false)
	if r.hasEmpty && empty == "zero" {
		return b.binary("mul", shares, b.not(v.isEmpty))
	}
	return shares
}

// exponentials returns exp(x / 2^k) for the k squarings that follow, times the square of any root.
func (b *builder) exponentials(x *tensor.Value, r *rows, root *tensor.Value) *tensor.Value {
	halvings := 0
	for root != nil && halvings == 0 || math.Ldexp(r.reach, -r.squarings-halvings) > mostExponent {
		halvings++
	}
	unit := math.Exp2(float64(-r.squarings - halvings))
	demand := &tensor.Demand{Lo: -unit * (roomBelow*r.fall + 1), Hi: unit * (roomAbove*r.reach + 1), Error: exponentialError}
	y := b.demanded(b.times(x, unit), demand, "exp")
	for ; halvings > 0; halvings-- {
		if halvings == 1 && root != nil {
			y = b.binary("mul", y, root)
		}
		y = b.square(y)
	}
	return y
}

// sharpen divides y by its weighed sum, and then squares it and divides again as often as the scores were halved. The first sum
// is a unit times a mean of exponentials about their mean, and so never under that unit. The others lie between 1 and one over
// the length. A factor that a whole row shares cancels in the next division, so only the last need be precise, unless the
// sums are wanted too.
func (b *builder) sharpen(y *tensor.Value, r *rows, weight func(int) float64, unit float64, exactly bool) (shares *tensor.Value, totals []*tensor.Value) {
	demand := tensor.Demand{Lo: unit / roughSums, Hi: unit * roomForTotal * r.totals[r.squarings], LoProved: true}
	for k := r.squarings; ; k-- {
		total, own := b.sum(b.weigh(y, weight), r.axis), demand
		if k > 0 && !exactly {
			own.Error = roughError
		}
		totals, y = append(totals, total), b.binary("mul", y, b.demanded(total, &own, "reciprocal"))
		if k == 0 {
			return y, totals
		}
		y = b.binary("mul", y, y)
		demand = tensor.Demand{Lo: 1 / roughSums / float64(r.length), Hi: roughSums, LoProved: true, HiProved: true}
	}
}

func indicator(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
