// Package tiling lays a convolution out as products of polynomials modulo X^N + 1.
//
// An input polynomial holds a patch of the input for each of several channels, one after another. A
// weight polynomial holds the filters backwards, so that some coefficients of the product are results
// and the rest are discarded. Several patches are interleaved as lanes. The weights are then a
// polynomial in X^Lanes, whose transform is that much shorter.
package tiling

import (
	"errors"
	"slices"

	"github.com/hecc/hecc/runtime/assisted"
)

// Tiling is the layout of one product in one ring.
type Tiling struct {
	*assisted.Product
	// The result is cut into Passes sets of lanes. In each, every group takes InBlocks polynomials to
	// OutBlocks.
	Passes, InBlocks, OutBlocks int
	// RowLength counts the weights of one output, and Patch the elements of one patch.
	RowLength, Patch int
	// InPlane and OutPlane count the elements of one channel of the argument and of the result.
	InPlane, OutPlane int

	n    int
	axes []axis
	// phases counts the channels into which strides split one, and tiles those of one batch entry.
	phases, tiles int
}

// axis turns a strided, dilated filter into one of stride 1 on several phases of the input.
type axis struct {
	assisted.Axis
	tile, tiles int
	// A patch is length long, and a step along it moves pitch coefficients.
	length, pitch int
	phases        int
	// unfolded gives each tap a phase of its own, which is smaller where a tile's halo would be large.
	unfolded bool
}

var (
	errMalformed = errors.New("a size of the product or of its packing is out of range")
	errTooLarge  = errors.New("the packing does not fit in the ring")
)

// maxSize bounds every tensor, so that an int32 holds its offsets.
const maxSize = 1<<31 - 1

// New checks a product and its packing for a ring of degree 2^logN.
func New(p *assisted.Product, logN int) (*Tiling, error) {
	k := p.Packing
	if !wellFormed(p) {
		return nil, errMalformed
	}
	t := &Tiling{Product: p, n: 1 << logN, axes: make([]axis, len(p.Axes)), RowLength: p.Inputs, Patch: 1, phases: 1, tiles: 1, InPlane: 1, OutPlane: 1}
	for i, a := range slices.Backward(p.Axes) {
		t.axes[i] = newAxis(a, k.Tile[i], t.Patch)
		if t.Patch *= t.axes[i].length; t.Patch > t.n {
			return nil, errTooLarge
		}
		t.phases, t.tiles = t.phases*t.axes[i].phases, t.tiles*t.axes[i].tiles
		t.RowLength, t.InPlane, t.OutPlane = t.RowLength*a.Kernel, t.InPlane*a.In, t.OutPlane*a.Out
	}
	if k.Inputs > t.n/t.Patch/k.Lanes/k.Outputs {
		return nil, errTooLarge
	}
	t.Passes = parts(p.Batch*t.tiles, k.Lanes)
	t.InBlocks, t.OutBlocks = parts(p.Inputs*t.phases, k.Inputs), parts(p.Outputs, k.Outputs)
	return t, nil
}

func wellFormed(p *assisted.Product) bool {
	k := p.Packing
	in, out, weights := []int{p.Batch, p.Groups, p.Inputs}, []int{p.Batch, p.Groups, p.Outputs}, []int{p.Groups, p.Outputs, p.Inputs}
	for i, a := range p.Axes {
		in, out, weights = append(in, a.In), append(out, a.Out), append(weights, a.Kernel)
		if i >= len(k.Tile) || k.Tile[i] > a.Out || !fits(k.Tile[i]) || !fits(a.Stride) || !fits(a.Dilation) || !fits(a.Pad+1) {
			return false
		}
	}
	return fits(in...) && fits(out...) && fits(weights...) && fits(k.Lanes, k.Inputs, k.Outputs) && k.Lanes&(k.Lanes-1) == 0
}

// fits reports whether the sizes are positive, and their product at most maxSize.
func fits(sizes ...int) bool {
	product := 1
	for _, size := range sizes {
		if size < 1 || size > maxSize/product {
			return false
		}
		product *= size
	}
	return true
}

func newAxis(a assisted.Axis, tile, pitch int) axis {
	x := axis{Axis: a, tile: tile, tiles: parts(a.Out, tile), pitch: pitch}
	// Taps that lie a whole number of strides apart share a phase.
	x.phases = min(a.Kernel, a.Stride/gcd(a.Stride, a.Dilation))
	x.length = tile + (a.Kernel-1)*a.Dilation/a.Stride
	if x.length >= parts(a.Kernel*tile, x.phases) {
		x.phases, x.length, x.unfolded = a.Kernel, tile, true
	}
	return x
}

// offset returns the element, before padding, at which a phase begins.
func (a *axis) offset(phase int) int {
	if a.unfolded {
		return phase * a.Dilation
	}
	return phase * a.Dilation % a.Stride
}

// place returns the phase that a tap reads, and how far along it.
func (a *axis) place(tap int) (phase, shift int) {
	if a.unfolded {
		return tap, 0
	}
	return tap % a.phases, tap * a.Dilation / a.Stride
}

// halo returns the place in a patch of the last element that the tile's first result reads.
func (t *Tiling) halo() int {
	place := 0
	for _, a := range t.axes {
		place += (a.length - a.tile) * a.pitch
	}
	return place
}

// Channels returns the number of channels of a group, once strides have split them into phases.
func (t *Tiling) Channels() int { return t.Inputs * t.phases }

// Tiles returns the number of tiles in the whole result.
func (t *Tiling) Tiles() int { return t.Batch * t.tiles }

// InputSize counts the elements of the product's argument.
func (t *Tiling) InputSize() int { return t.Batch * t.Groups * t.Inputs * t.InPlane }

// OutputSize counts those of its result.
func (t *Tiling) OutputSize() int { return t.Batch * t.Groups * t.Outputs * t.OutPlane }

func parts(whole, part int) int { return (whole + part - 1) / part }

func gcd(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
