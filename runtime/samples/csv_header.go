package samples

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// table is the rows that hold samples, and the names of their columns if the file gives any.
type table struct {
	header tableRow
	rows   []tableRow
}

// findTable sets the samples apart from titles, headers and comments.
func findTable(rows []tableRow, want []Tensor) (*table, error) {
	start := 0
	for i, row := range rows {
		if row.comment || namesTensor(row, want) || !holdsData(row, want) {
			start = i + 1
			continue
		}
		// A short row that begins with a word may be a note such as "Year, 2024", if a header follows.
		filled := row.filled()
		if len(filled) > 0 && (isNumber(filled[0]) || isMissing(filled[0]) || len(filled) >= len(rows[len(rows)-1].filled())) {
			break
		}
	}
	t := &table{rows: slices.DeleteFunc(slices.Clone(rows[start:]), func(row tableRow) bool { return row.comment })}
	if len(t.rows) == 0 {
		return nil, fmt.Errorf("%w: no row has numbers", errNoSamples)
	}
	if len(t.rows[0].filled()) == 1 {
		if err := checkLoneHeader(rows[:start], want); err != nil {
			return nil, err
		}
	}
	t.header = chooseHeader(rows[:start], len(t.rows[0].filled()), want)
	if t.header.cells == nil {
		if err := t.takeNumberedHeader(); err != nil {
			return nil, err
		}
	}
	// Files that were joined repeat their header.
	t.rows = slices.DeleteFunc(t.rows, func(row tableRow) bool {
		return slices.Equal(row.cells, t.header.cells) && !isNumber(row.cell(0))
	})
	if len(t.rows) == 0 {
		return nil, errNoSamples
	}
	return t, nil
}

// holdsData is also true of a row of damaged numbers, which must not pass for a header.
func holdsData(row tableRow, want []Tensor) bool {
	words := 0
	for _, cell := range row.filled() {
		if isNumber(cell) || slices.ContainsFunc(want, func(t Tensor) bool { return findLabel(cell, t) >= 0 }) {
			return true
		}
		if !isMissing(cell) && !numberStart.MatchString(cell) {
			words++
		}
	}
	return words == 0
}

// checkLoneHeader keeps a bad first value from passing for a header in a table of one column, where
// no number stands beside it: the header must have no number in it, and no other text just above.
func checkLoneHeader(above []tableRow, want []Tensor) error {
	if len(above) == 0 {
		return nil
	}
	last := above[len(above)-1]
	if last.comment || len(last.filled()) != 1 || namesTensor(last, want) {
		return nil
	}
	text := last.filled()[0]
	followsText := slices.ContainsFunc(above, func(row tableRow) bool {
		return row.line == last.line-1 && !row.comment && len(row.filled()) == 1
	})
	if followsText || slices.ContainsFunc(strings.Fields(text), isNumber) {
		return fmt.Errorf("row %d is %s, which may be a header or a bad value\n  hint: correct it if it is a value, and otherwise delete it or begin it with #", last.line, quote(text))
	}
	return nil
}

// chooseHeader prefers a row that names a tensor, and then the first that is as wide as the data.
func chooseHeader(above []tableRow, width int, want []Tensor) tableRow {
	for _, row := range slices.Backward(above) {
		if namesTensor(row, want) && len(row.filled()) >= min(2, width) {
			return row
		}
	}
	for _, narrowest := range []int{width, max(2, width-1), max(1, width-1)} {
		for _, row := range above {
			// An index column may have no name, but a lone cell at the left is a title.
			isTitle := width > 1 && len(row.filled()) == 1 && row.cell(0) != ""
			if n := len(row.filled()); n >= narrowest && n <= width+1 && !isTitle {
				return row
			}
		}
	}
	return tableRow{}
}

// takeNumberedHeader recognises the header 0, 1, 2, … that pandas gives to columns without names.
// Where that row could as well be a sample, it refuses to guess.
func (t *table) takeNumberedHeader() error {
	first, rest := t.rows[0], t.rows[1:]
	names := first.filled()
	if len(rest) == 0 || len(names) == 0 || !countsFrom(0, names) {
		return nil
	}
	cells, fractions := 0, 0
	for _, row := range rest {
		for _, cell := range row.filled() {
			cells++
			if strings.ContainsAny(cell, ".,") {
				fractions++
			}
		}
	}
	const convincing = 5
	hasIndex := first.cell(0) == "" && rest[0].cell(0) != ""
	switch {
	case hasIndex, len(names) >= convincing && fractions > 0:
		t.header, t.rows = first, rest
	case len(names) > 1 || fractions == cells:
		return fmt.Errorf("row %d counts up from 0, so it may be a header or a sample\n"+
			"  hint: delete it if it is a header; if it is a sample, write its first number as 0.0 or put a row of names above it", first.line)
	}
	return nil
}

func countsFrom(start int, cells []string) bool {
	for i, cell := range cells {
		if cell != strconv.Itoa(start+i) {
			return false
		}
	}
	return true
}

// columnName returns the header of an element's column. A bare number would look like a sample.
func columnName(t Tensor, element int) string {
	if t.size() == 1 && trimCell(t.Name) != "" && !isNumber(trimCell(t.Name)) {
		return t.Name
	}
	return t.Name + "[" + strconv.Itoa(element) + "]"
}

// elementNamed returns the element of t that a header names. It may be past the end of t.
func elementNamed(header string, t Tensor) (int, bool) {
	fold := func(name string) string { return strings.ToUpper(strings.ReplaceAll(trimCell(name), "ß", "ss")) }
	same := func(a, b string) bool { return fold(a) == fold(b) }
	header = fromSpreadsheetText(header)
	if t.size() == 1 && same(header, columnName(t, 0)) {
		return 0, true
	}
	open := strings.LastIndexByte(header, '[')
	if open < 0 || !strings.HasSuffix(header, "]") || !same(header[:open], t.Name) {
		return 0, false
	}
	element, err := strconv.Atoi(header[open+1 : len(header)-1])
	return element, err == nil && element >= 0
}

func namesTensor(row tableRow, want []Tensor) bool {
	return slices.ContainsFunc(row.cells, func(cell string) bool {
		return slices.ContainsFunc(want, func(t Tensor) bool {
			_, ok := elementNamed(cell, t)
			return ok && findLabel(cell, t) < 0
		})
	})
}

// columnsByName returns the column of each element of a tensor.
func (t *table) columnsByName(tensor Tensor) ([]int, error) {
	found := map[int]int{}
	// Case matters only where the header has the name as the model spells it.
	exact := func(header string) bool { return strings.HasPrefix(fromSpreadsheetText(header), trimCell(tensor.Name)) }
	spelledExactly := slices.ContainsFunc(t.header.cells, func(header string) bool {
		_, ok := elementNamed(header, tensor)
		return ok && exact(header)
	})
	for column, header := range t.header.cells {
		element, ok := elementNamed(header, tensor)
		if !ok || spelledExactly && !exact(header) {
			continue
		}
		if element >= tensor.size() {
			return nil, fmt.Errorf("row %d names the column %s, but %q has %s, counted from 0",
				t.header.line, quote(header), tensor.Name, plural(tensor.size(), "number"))
		}
		if _, twice := found[element]; twice {
			return nil, fmt.Errorf("row %d names two columns %s", t.header.line, quote(header))
		}
		found[element] = column
	}
	var columns []int
	for element := range tensor.size() {
		column, ok := found[element]
		if !ok {
			return nil, fmt.Errorf("no column is named %q\n  hint: begin the file with a row of names, as in a,b[0],b[1] for a tensor a of one number and b of two",
				columnName(tensor, element))
		}
		columns = append(columns, column)
	}
	return columns, nil
}
