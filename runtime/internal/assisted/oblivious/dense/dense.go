// Package dense multiplies matrices of floats, and convolves as a product with the matrix of windows,
// which it lays out one block at a time. What it runs and touches depends on the shapes alone.
package dense

import (
	"github.com/hecc/hecc/runtime/assisted"
	"github.com/hecc/hecc/runtime/internal/evaluator/kernel"
)

const (
	tileRows, tileColumns = kernel.TileRows, kernel.TileColumns
	// A block of the windows stays in the second-level cache, and a tile's weights in the first.
	blockDepth, blockColumns = 256, 128
)

// Convolution is an assisted.Product that is ready to run. It is safe for concurrent use.
type Convolution struct {
	kernels                        *kernel.Set
	batch, groups, inputs, outputs int
	axes                           []assisted.Axis
	// The sizes of one channel of the argument, of the result and of a filter.
	inPlane, outPlane, taps int
}

// New prepares a product whose sizes have been checked.
func New(p *assisted.Product) *Convolution {
	// A bad HECC_KERNELS gives the portable set, and the programs report it as they start.
	kernels, _ := kernel.Selected()
	c := &Convolution{kernels, p.Batch, p.Groups, p.Inputs, p.Outputs, p.Axes, 1, 1, 1}
	for _, axis := range p.Axes {
		c.inPlane, c.outPlane, c.taps = c.inPlane*axis.In, c.outPlane*axis.Out, c.taps*axis.Kernel
	}
	return c
}

// Matrices prepares the product of weights [rows, inner] and an argument [inner, columns].
func Matrices(rows, inner, columns int) *Convolution {
	return New(&assisted.Product{
		Batch: 1, Groups: 1, Inputs: inner, Outputs: rows,
		Axes: []assisted.Axis{{In: columns, Out: columns, Kernel: 1, Stride: 1, Dilation: 1}},
	})
}

func padded(columns int) int { return (columns + tileColumns - 1) / tileColumns * tileColumns }

// Scratch returns the number of floats that Add needs to work in.
func (c *Convolution) Scratch() int {
	depth := min(c.inputs*c.taps, blockDepth)
	return tileRows*tileColumns + depth*(tileRows+padded(min(c.batch*c.outPlane, blockColumns)))
}

// block is a part of one group's matrix of windows. That matrix has a row for each input channel and
// tap, and a column for each place of the result in each image.
type block struct {
	firstRow, depth, firstColumn, columns int
	// panels holds the block in panels of tileColumns columns.
	panels []float64
	// targets gives each column's place in the result, for the first output.
	targets [blockColumns]int
}

// Add adds the convolution of x by weights to dst.
func (c *Convolution) Add(dst, x, weights, scratch []float64) {
	rows, columns := c.inputs*c.taps, c.batch*c.outPlane
	if len(dst) == 0 {
		return
	}
	var b block
	for b.firstColumn = 0; b.firstColumn < columns; b.firstColumn += blockColumns {
		b.columns = min(blockColumns, columns-b.firstColumn)
		for j := range b.columns {
			column := b.firstColumn + j
			b.targets[j] = column/c.outPlane*c.groups*c.outputs*c.outPlane + column%c.outPlane
		}
		for group := range c.groups {
			for b.firstRow = 0; b.firstRow < rows; b.firstRow += blockDepth {
				b.depth = min(blockDepth, rows-b.firstRow)
				b.panels = scratch[:b.depth*padded(b.columns)]
				c.layOut(&b, x[group*c.inputs*c.inPlane:])
				c.multiply(&b, dst[group*c.outputs*c.outPlane:], weights[group*c.outputs*rows:], scratch[len(b.panels):])
			}
		}
	}
}

// multiply adds the product of one group's weights and a block to dst.
func (c *Convolution) multiply(b *block, dst, weights, scratch []float64) {
	tile, lastRows := scratch[:tileRows*tileColumns], scratch[tileRows*tileColumns:][:tileRows*b.depth]
	for output := 0; output < c.outputs; output += tileRows {
		rows, stride := min(tileRows, c.outputs-output), c.inputs*c.taps
		left, into := weights[output*stride+b.firstRow:], dst[output*c.outPlane:]
		if rows < tileRows {
			for i := range rows {
				copy(lastRows[i*b.depth:][:b.depth], left[i*stride:])
			}
			clear(lastRows[rows*b.depth:])
			left, stride = lastRows, b.depth
		}
		for j := 0; j < b.columns; j += tileColumns {
			panel, targets := b.panels[j*b.depth:][:tileColumns*b.depth], b.targets[j:min(j+tileColumns, b.columns)]
			if rows == tileRows && len(targets) == tileColumns && targets[tileColumns-1]-targets[0] == tileColumns-1 {
				c.kernels.RealTile(into[targets[0]:], c.outPlane, left, stride, panel)
				continue
			}
			clear(tile)
			c.kernels.RealTile(tile, tileColumns, left, stride, panel)
			for k, target := range targets {
				for i := range rows {
					into[target+i*c.outPlane] += tile[i*tileColumns+k]
				}
			}
		}
	}
}
