package samples

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/hecc/hecc/runtime/hint"
)

// table reads CSV or TSV, a row at a time.
type table struct {
	names *nameIndex
	rows  *rowReader
	// ahead holds the first rows, from which the layout and the decimal mark are judged.
	ahead []tableRow
	// held is the row that waits behind blank lines.
	held *tableRow
	// pattern is the row that the others must line up with: the header, or else the first.
	header, pattern tableRow
	// places holds the columns of each field, and margins those that must stay empty. A row needs so many cells.
	fields  []*field
	places  [][]int
	margins []int
	cells   int
	empty   emptyRows
	// misshapen, if set, is what is wrong with the table unless all its rows make one sample.
	misshapen error
	// numbers is 0 until a number shows its decimal mark.
	numbers notation
	columns []column
}

func (r *reading) readTable(text io.Reader, head string) (_ []column, err error) {
	t := &table{names: newNameIndex(r), fields: r.fields(), columns: make([]column, len(r.fields()))}
	t.rows = newRowReader(text, chooseDelimiter(head, t.names))
	t.empty.areSamples = !slices.ContainsFunc(r.want, func(f *field) bool { return !f.takesOnlyGaps() })
	for size := 0; size < headBytes || len(t.ahead) < 4; size += t.rows.rowBytes {
		row, err := t.rows.next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		t.ahead = append(t.ahead, row)
	}
	if len(t.ahead) == 0 {
		return nil, errNoSamples
	}
	if err := cmp.Or(t.findHeader(), t.chooseColumns()); err != nil {
		return nil, err
	}
	err = t.learnNotation(t.ahead...)
	for err == nil && (r.limit == 0 || t.columns[0].count < r.limit || t.misshapen != nil) {
		var row tableRow
		if row, err = t.next(); err == nil {
			err = cmp.Or(t.checkLayout(row), t.readRow(row))
		}
	}
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	case t.misshapen != nil && len(t.columns[0].data) != r.want[0].size():
		return nil, t.misshapen
	}
	t.empty.report(r)
	return t.columns, nil
}

var totalLabel = regexp.MustCompile(`^(?i)((grand |sub-?)?totals?|sum|summe|gesamt|mean|average):?$`)

func (t *table) checkLayout(row tableRow) error {
	if row.width() > len(t.pattern.cells) || len(row.cells) < max(t.pattern.width(), t.cells) {
		return hint.Add(fmt.Errorf("row %d has %s, but row %d has %d", row.line, plural(row.width(), "cell"), t.pattern.line, max(t.pattern.width(), t.cells)),
			"give every row one cell for each column, quote a cell that holds the delimiter, and remove notes")
	}
	if i := slices.IndexFunc(t.margins, func(column int) bool { return row.cell(column) != "" }); i >= 0 {
		return hint.Add(fmt.Errorf("%s has a value, but the column is empty in the first rows", t.where(row, t.margins[i])),
			"fill it in, or remove it")
	}
	if totalLabel.MatchString(row.cell(0)) && !t.isLabel(row.cell(0)) && !t.names.isCategory(row.cell(0)) {
		return hint.Add(fmt.Errorf("%s is %s, so the row seems to sum up others", t.where(row, 0), quote(row.cell(0))),
			"remove the row, or reword that cell if it is a sample")
	}
	return nil
}

func (t *table) readRow(row tableRow) (err error) {
	if t.numbers == 0 {
		if err := t.learnNotation(row); err != nil {
			return err
		}
	}
	for i, f := range t.fields {
		c := &t.columns[i]
		for _, place := range t.places[i] {
			value, err := t.readCell(row, place, f, len(c.data)%f.size())
			if err != nil && !f.takesText() && !t.holdsData(row) {
				err = fmt.Errorf("%w; if the row holds units or a note, remove it", err)
			}
			if err != nil {
				return fmt.Errorf("%s %w", t.where(row, place), err)
			}
			c.data = append(c.data, value)
		}
		if c.count, err = samplesToKeep(len(c.data)/f.size(), 0, f.Tensor); err != nil {
			return err
		}
		if t.misshapen != nil && c.count > 1 {
			return t.misshapen
		}
	}
	return nil
}

func (t *table) readCell(row tableRow, column int, f *field, element int) (float64, error) {
	if f.takesText() {
		return f.readWritten(element, f.textIn(row, column))
	}
	return f.readCell(element, row.cell(column), cmp.Or(t.numbers, decimalPoint))
}

// learnNotation takes the decimal mark from the first number that can be read in only one way.
func (t *table) learnNotation(rows ...tableRow) (unclear error) {
	var numeric []int
	for i, f := range t.fields {
		if !f.takesText() {
			numeric = append(numeric, t.places[i]...)
		}
	}
	for _, row := range rows {
		for _, column := range numeric {
			cell := row.cell(column)
			point, isPoint := decimalPoint.parse(cell)
			comma, isComma := decimalComma.parse(cell)
			switch {
			case t.isLabel(cell) || isPoint == isComma && point == comma:
			case !isComma:
				t.numbers = decimalPoint
				return nil
			case !isPoint:
				t.numbers = decimalComma
				return nil
			case t.rows.delimiter != ';' && !strings.Contains(cell, ","):
				t.numbers = decimalPoint // unless a later number shows otherwise
			case unclear == nil:
				unclear = hint.Add(fmt.Errorf("%s is %s, where the mark may begin the decimals or group thousands, and no number near it shows which",
					t.where(row, column), quote(cell)),
					"add a final 0 if those are decimals, or save the file without thousands separators")
			}
		}
	}
	return unclear
}

// where names a cell for a message.
func (t *table) where(row tableRow, column int) string {
	place := fmt.Sprintf("row %d, column %d", row.line, column+1)
	if name := t.header.cell(column); name != "" {
		place += " (" + quote(name) + ")"
	}
	return place
}
