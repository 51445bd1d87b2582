package samples

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/hecc/hecc/runtime/hint"
)

// emptyRows follows the rows of a table that have no value. Spreadsheets write them for no reason, and
// pandas for a sample that lacks everything, so the user is told what became of them.
type emptyRows struct {
	// areSamples says that the model takes a sample without any value.
	areSamples bool
	// taken counts those that became samples, the first of which is in the row first.
	taken, first int
	// due counts the blank lines that are still to be returned, and last is the first of those that end the file.
	due, last int
}

// next returns the next row of data, or io.EOF.
func (t *table) next() (tableRow, error) {
	if t.empty.due == 0 {
		row, err := t.nextFilled()
		if err != nil || t.empty.due == 0 {
			return row, err
		}
		held := row
		t.held = &held
	}
	t.empty.due--
	t.empty.taken++
	return tableRow{line: t.empty.first, cells: []string{""}}, nil
}

// nextFilled passes over empty rows. They are harmless only if no data follows, unless they are samples.
func (t *table) nextFilled() (tableRow, error) {
	for gap, blanks := 0, 0; ; {
		row, err := t.take()
		isEmpty := row.width() == 0 && (!row.quoted || len(row.cells) > 1) // a lone "" is pandas' missing value
		switch {
		case err != nil:
			if errors.Is(err, io.EOF) && t.empty.areSamples {
				t.empty.last = gap
			}
			return row, err
		case row.cells == nil && len(t.pattern.cells) > 1: // a blank line has too few cells for a sample
		case isEmpty && t.empty.areSamples && row.cells != nil && len(t.pattern.cells) > 1:
			t.empty.taken, t.empty.first = t.empty.taken+1, cmp.Or(t.empty.first, row.line)
			return row, nil
		case isEmpty:
			gap, blanks = cmp.Or(gap, row.line), blanks+1
		case slices.Equal(row.cells, t.header.cells) && !t.holdsData(row): // joined files repeat their header
		case gap > 0 && !t.empty.areSamples:
			return row, hint.Add(fmt.Errorf("row %d is empty", gap), "fill in its values if it is a sample, and otherwise remove it")
		default:
			t.empty.due, t.empty.first = blanks, cmp.Or(t.empty.first, gap)
			return row, nil
		}
	}
}

// take returns the next row, whatever it holds.
func (t *table) take() (row tableRow, err error) {
	switch {
	case t.held != nil:
		row, t.held = *t.held, nil
	case len(t.ahead) > 0:
		row, t.ahead = t.ahead[0], t.ahead[1:]
	default:
		row, err = t.rows.next()
	}
	return row, err
}

func (e emptyRows) report(r *reading) {
	if e.taken > 0 {
		r.warn("%s with no value, from row %d on, gave a sample each, in which all is missing; remove any that is no sample", plural(e.taken, "row"), e.first)
	}
	if e.last > 0 {
		r.warn("the file is blank from row %d on, which gave no sample; write NA for a missing value there", e.last)
	}
}
