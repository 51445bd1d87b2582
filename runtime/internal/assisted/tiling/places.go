package tiling

import "slices"

// shortest is the least length of a weight polynomial: the kernels store them by blocks of 8.
const shortest = 8

// WeightLength returns the number of coefficients that a weight polynomial stores. It is a polynomial
// in X^(N/WeightLength).
func (t *Tiling) WeightLength() int { return max(t.n/t.Packing.Lanes, shortest) }

// WeightPlaces says where the weights of a block of outputs lie in its InBlocks polynomials, laid end to
// end: weight c of its output r is coefficient places[c] + r·pitch.
func (t *Tiling) WeightPlaces() (places []int, pitch int) {
	k, length, halo := t.Packing, t.WeightLength(), t.halo()
	spread, taps := length*k.Lanes/t.n, t.RowLength/t.Inputs
	places = make([]int, t.RowLength)
	for tap := range taps {
		phase, phases, shift, rest := 0, 1, 0, tap
		for _, a := range slices.Backward(t.axes) {
			p, s := a.place(rest % a.Kernel)
			phase, phases, shift, rest = phase+p*phases, phases*a.phases, shift+s*a.pitch, rest/a.Kernel
		}
		for c := range t.Inputs {
			channel := phase*t.Inputs + c
			places[c*taps+tap] = channel/k.Inputs*length + ((k.Inputs-1-channel%k.Inputs)*t.Patch+halo-shift)*spread
		}
	}
	return places, k.Inputs * t.Patch * spread
}

// Absent marks a coefficient that stands for no element.
const Absent = -1

// Span returns the number of coefficients that one channel takes in a polynomial.
func (t *Tiling) Span() int { return t.Patch * t.Packing.Lanes }

// ResultStart returns the first coefficient of a block's output r in the product.
func (t *Tiling) ResultStart(r int) int {
	k := t.Packing
	return ((r*k.Inputs+k.Inputs-1)*t.Patch + t.halo()) * k.Lanes
}

// ResultSpan returns the number of coefficients from there that may be results.
func (t *Tiling) ResultSpan() int { return (t.Patch - t.halo()) * t.Packing.Lanes }

// Sources fills Span entries with the element that each coefficient of a channel holds in a pass. They
// count from the start of that channel.
func (t *Tiling) Sources(table []int32, pass, phase int) {
	t.fill(table[:t.Span()], pass, t.Groups*t.Inputs*t.InPlane, func(i, first int) line {
		a, rest := &t.axes[i], phase
		for _, later := range t.axes[i+1:] {
			rest /= later.phases
		}
		return line{first*a.Stride + a.offset(rest%a.phases) - a.Pad, a.Stride, a.length, a.In}
	})
}

// Targets does the same for the ResultSpan coefficients of one output.
func (t *Tiling) Targets(table []int32, pass int) {
	t.fill(table[:t.ResultSpan()], pass, t.Groups*t.Outputs*t.OutPlane, func(i, first int) line {
		return line{first, 1, t.axes[i].tile, t.axes[i].Out}
	})
}

// line lists count elements along an axis of a size. Some may lie outside it.
type line struct{ first, step, count, size int }

func (t *Tiling) fill(table []int32, pass, batchPitch int, along func(axis, first int) line) {
	for i := range table {
		table[i] = Absent
	}
	lanes := t.Packing.Lanes
	lines := make([]line, len(t.axes))
	for lane := range min(lanes, t.Tiles()-pass*lanes) {
		rest := pass*lanes + lane
		for i := len(lines) - 1; i >= 0; i-- {
			a := &t.axes[i]
			lines[i], rest = along(i, rest%a.tiles*a.tile), rest/a.tiles
		}
		t.mark(table[lane:], lines, rest*batchPitch, 0)
	}
}

// mark records the elements of one lane, for the axes that lines has left.
func (t *Tiling) mark(table []int32, lines []line, base, element int) {
	if len(lines) == 0 {
		table[0] = int32(base + element)
		return
	}
	l, pitch := lines[0], t.axes[len(t.axes)-len(lines)].pitch*t.Packing.Lanes
	for j := range l.count {
		switch at := l.first + j*l.step; {
		case at < 0 || at >= l.size:
		case len(lines) == 1:
			table[j*pitch] = int32(base + element*l.size + at)
		default:
			t.mark(table[j*pitch:], lines[1:], base, element*l.size+at)
		}
	}
}
