package samples

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hecc/hecc/runtime/hint"
)

// findHeader takes the titles and the header off the rows read ahead. Every row below them is data.
func (t *table) findHeader() error {
	// The data has at most width filled cells in a row, out of cells.
	width, cells := 0, 0
	for _, row := range t.ahead {
		if filled := len(row.filled()); (filled > width || len(row.cells) > cells) && t.holdsData(row) {
			width, cells = max(width, filled), max(cells, len(row.cells))
		}
	}
	width = cmp.Or(width, len(t.ahead[0].filled()))
	start, best, last, inData := 0, 0, 0, false
	for i, row := range t.ahead {
		filled, known := row.filled(), t.namesIn(row)
		data := known == 0 && t.holdsData(row)
		// A short row that begins with a word may be a note such as "Year, 2024", if a header follows.
		if data && (isNumber(filled[0]) || isMissing(filled[0]) || len(filled) >= width) {
			break
		}
		title, spacer := width > 1 && len(filled) > 0 || row.isComment(), start > 0 && len(filled) == 0 && !row.quoted
		rank := 4*known + headerRank(row, width, max(width, cells))
		switch {
		// Of like rows only the first is a header, since the next may be a bad sample. One that could be a
		// title gives way to a row that stands apart from it.
		case !data && (rank > best || rank == best && rank != last && known == 0 && rank > 0 && (rank < 3 || width == 1)):
			t.header, best, start, inData = row, rank, i+1, false
		case !data && !inData && (best == 0 && (title || spacer) || t.header.isComment() && row.isComment()):
			start = i + 1
		case len(filled) > 0:
			inData = true
		}
		last = rank
	}
	if want := t.names.want; len(want) == 1 && want[0].takesText() && t.namesIn(t.header) == 0 {
		start = t.findHeaderOverText(want[0], width, max(width, cells))
	}
	if t.ahead = t.ahead[start:]; t.rows.delimiter == ' ' && t.header.cell(0) == "#" {
		t.header.cells = t.header.cells[1:]
	}
	return t.takeNumberedHeader()
}

// findHeaderOverText returns where the data begins in a table that is all text, and has no known name.
// Any words may be a sample there, so no row is a title, and only the first can be the header.
func (t *table) findHeaderOverText(f *field, width, cells int) int {
	t.header = tableRow{}
	at := slices.IndexFunc(t.ahead, func(row tableRow) bool { return row.width() > 0 })
	if at < 0 {
		return 0
	}
	first := t.ahead[at]
	isNumbered := countsFrom(0, first.filled())
	if slices.ContainsFunc(first.cells, t.names.isCategory) || !isNumbered && (t.holdsData(first) || headerRank(first, width, cells) < 3) {
		return 0
	}
	// Ids, and names that are remembered, must be found in the header.
	if t.header = first; t.names.id == nil && (len(f.Columns) == 0 || isNumbered) {
		t.names.warn("row %d holds no category, and was taken for the header; to be sure, name the columns as in %q", first.line, columnName(f.Tensor, 0))
	}
	return at + 1
}

// holdsData is also true of a row of damaged numbers, which must not pass for a title or a header.
func (t *table) holdsData(row tableRow) bool {
	values, damaged, words := 0, 0, 0
	for _, cell := range row.filled() {
		switch {
		case isNumber(trimCell(strings.TrimPrefix(cell, "#"))) || t.isLabel(cell) || t.names.isCategory(cell):
			values++
		case isMissing(cell) || numberStart.MatchString(cell) && !strings.HasPrefix(cell, "# "):
			damaged++
		default:
			words++
		}
	}
	return values > 0 && (!row.isComment() || values+damaged >= words) || damaged > 0 && words == 0
}

func (t *table) isLabel(cell string) bool {
	return slices.ContainsFunc(t.names.want, func(f *field) bool { return findLabel(cell, f.Tensor) >= 0 })
}

// namesIn counts the cells that are known names and could not be values.
func (t *table) namesIn(row tableRow) int {
	return len(slices.DeleteFunc(row.filled(), func(cell string) bool { return isNumber(cell) || !t.names.knows(cell) || t.isLabel(cell) }))
}

// headerRank says, from 0 to 3, how much a row looks like the header of so many columns.
func headerRank(row tableRow, width, cells int) int {
	names := len(row.filled())
	if names > 0 && row.cell(0) == "" {
		names++ // an index has no name
	}
	switch {
	case names == 0 || names < min(width, max(2, width-1)) || names > cells+1 || row.isComment() && names < width,
		// No number stands beside a lone cell to show that it is a bad value, such as "about 5".
		width == 1 && (row.isComment() || slices.ContainsFunc(strings.Fields(row.cell(0)), isNumber)):
		return 0
	case row.isComment():
		return 1
	case names < width:
		return 2
	}
	return 3
}

// takeNumberedHeader recognises the header 0, 1, 2, … that pandas gives to columns without names.
// Where that row could as well be a sample, it refuses to guess.
func (t *table) takeNumberedHeader() error {
	rows := t.filledAhead()
	if t.header.cells != nil || len(rows) < 2 {
		return nil
	}
	if cells := rows[0].filled(); !countsFrom(0, cells) && !countsOutOfOrder(cells) {
		return nil
	}
	const convincing = 5
	first, names, hasIndex := rows[0], len(rows[0].filled()), rows[0].cell(0) == "" && rows[1].cell(0) != ""
	whole := slices.DeleteFunc(rows[1:], func(row tableRow) bool { return strings.ContainsAny(strings.Join(row.cells, ""), ".,") })
	switch {
	case !countsFrom(0, first.filled()):
		if len(whole) == 0 {
			return hint.Add(fmt.Errorf("row %d holds the numbers from 0 out of order, so it may be the header of columns that were moved", first.line),
				"put the columns back in order; if it is a sample, write its first number with a decimal point")
		}
	case hasIndex, names >= convincing && len(whole) < len(rows)-1:
		t.header, t.ahead = first, slices.DeleteFunc(t.ahead, func(row tableRow) bool { return row.line <= first.line })
	case names > 1 || len(whole) == 0:
		return hint.Add(fmt.Errorf("row %d counts up from 0, so it may be a header or a sample", first.line),
			"delete it if it is a header; if it is a sample, write its first number as 0.0 or put a row of names above it")
	}
	return nil
}

func (t *table) filledAhead() []tableRow {
	return slices.DeleteFunc(slices.Clone(t.ahead), func(row tableRow) bool { return row.width() == 0 })
}

// countsOutOfOrder says whether cells are the numbers from 0, in any order but their own.
func countsOutOfOrder(cells []string) bool {
	sorted := slices.SortedFunc(slices.Values(cells), func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
	return countsFrom(0, sorted) && !countsFrom(0, cells)
}

func countsFrom(start int, cells []string) bool {
	for i, cell := range cells {
		if cell != strconv.Itoa(start+i) {
			return false
		}
	}
	return true
}
