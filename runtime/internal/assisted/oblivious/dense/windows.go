package dense

// padding stands for the place of an element outside the argument.
const padding = -1

// layOut fills a block's panels from one group's channels. It goes tap by tap, since all the channels
// of a tap read the same places.
func (c *Convolution) layOut(b *block, x []float64) {
	var places [blockColumns]int
	for first := range min(c.taps, b.depth) {
		row := b.firstRow + first
		c.locate(places[:padded(b.columns)], b, row%c.taps)
		for j := 0; j < b.columns; j += tileColumns {
			panel := b.panels[j*b.depth:][:tileColumns*b.depth]
			c.copyChannels(panel[first*tileColumns:], x[row/c.taps*c.inPlane:], (*[tileColumns]int)(places[j:]))
		}
	}
}

// locate gives the place in the first channel that a tap reads for each column of a block.
func (c *Convolution) locate(places []int, b *block, tap int) {
	for j := range places {
		places[j] = padding
	}
	for j := 0; j < b.columns; {
		// Along the last axis the columns step evenly, so only a line's first one needs divisions.
		column, rest, plane := b.firstColumn+j, tap, 1
		start, inside := 0, true
		count, along, step, size := 1, 0, 0, 1
		for a := len(c.axes) - 1; a >= 0; a-- {
			axis := &c.axes[a]
			i := column%axis.Out*axis.Stride + rest%axis.Kernel*axis.Dilation - axis.Pad
			if a == len(c.axes)-1 {
				count, along, step, size = min(axis.Out-column%axis.Out, b.columns-j), i, axis.Stride, axis.In
			} else {
				start, inside = start+i*plane, inside && i >= 0 && i < axis.In
			}
			column, rest, plane = column/axis.Out, rest/axis.Kernel, plane*axis.In
		}
		start += column * c.groups * c.inputs * c.inPlane
		for range count {
			if inside && along >= 0 && along < size {
				places[j] = start + along
			}
			j, along = j+1, along+step
		}
	}
}

// copyChannels fills the rows of a panel that belong to one tap.
func (c *Convolution) copyChannels(panel, x []float64, places *[tileColumns]int) {
	adjacent := places[0] != padding
	for k, place := range places {
		adjacent = adjacent && place == places[0]+k
	}
	step, plane := c.taps*tileColumns, c.inPlane
	if adjacent {
		for to, from := 0, places[0]; to < len(panel); to, from = to+step, from+plane {
			row := [tileColumns]float64(x[from:])
			*(*[tileColumns]float64)(panel[to:]) = row
		}
		return
	}
	for to, from := 0, 0; to < len(panel); to, from = to+step, from+plane {
		row := (*[tileColumns]float64)(panel[to:])
		for k, place := range places {
			if place == padding {
				row[k] = 0
			} else {
				row[k] = x[from+place]
			}
		}
	}
}
