package samples

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// indexNames are headers of a column that only numbers the rows.
var indexNames = []string{"", "#", "id", "idx", "index", "no", "no.", "row", "sample", "unnamed: 0"}

// readTable reads CSV or TSV with one sample in each row.
func readTable(text string, want []Tensor) ([]column, error) {
	delimiter := chooseDelimiter(text)
	rows, err := splitTable(text, delimiter)
	if err != nil {
		return nil, err
	}
	t, err := findTable(rows, want)
	if err != nil {
		return nil, err
	}
	used, err := t.usedColumns(delimiter)
	if err != nil {
		return nil, err
	}
	places := make([][]int, len(want))
	if len(want) == 1 && !namesTensor(t.header, want) {
		if places[0], err = t.columnsInOrder(used, want[0]); err != nil {
			return nil, err
		}
	} else {
		for i, tensor := range want {
			if places[i], err = t.columnsByName(tensor); err != nil {
				return nil, err
			}
		}
	}
	numbers, err := t.chooseNotation(delimiter, want, places)
	if err != nil {
		return nil, err
	}
	columns := make([]column, len(want))
	for i, tensor := range want {
		if columns[i], err = t.read(tensor, places[i], numbers); err != nil {
			return nil, err
		}
	}
	return columns, nil
}

// usedColumns returns the columns that have a name or a value, and checks that the rows line up.
func (t *table) usedColumns(delimiter byte) ([]int, error) {
	width := func(row tableRow) int {
		n := len(row.cells)
		for n > 1 && row.cells[n-1] == "" {
			n--
		}
		return n
	}
	first := t.rows[0]
	inUse := map[int]bool{}
	for _, row := range t.rows {
		if width(row) > len(first.cells) || len(row.cells) < width(first) {
			hint := "give every row one cell for each column, and remove notes and totals"
			if delimiter == ',' {
				hint += "; a number that has a comma in it needs quotes"
			}
			return nil, fmt.Errorf("row %d has %s, but row %d has %d\n  hint: %s",
				row.line, plural(width(row), "cell"), first.line, width(first), hint)
		}
	}
	for _, row := range append([]tableRow{t.header}, t.rows...) {
		for column, cell := range row.cells {
			if cell != "" && !inUse[column] {
				inUse[column] = true
			}
		}
	}
	var used []int
	for column := range max(len(first.cells), len(t.header.cells)) {
		if inUse[column] {
			used = append(used, column)
		}
	}
	if len(used) == 0 {
		return nil, errNoSamples
	}
	// R's write.table gives its column of row names no place in the header.
	if t.header.cells != nil && width(t.header) == width(first)-1 && t.header.cell(0) != "" {
		if !t.numbersRows(0) && isNumber(first.cell(0)) {
			return nil, fmt.Errorf("row %d names %s, but row %d has %d\n  hint: name every column, or remove that row",
				t.header.line, plural(width(t.header), "column"), first.line, width(first))
		}
		t.header.cells = slices.Insert(t.header.cells, 0, "")
	}
	return used, nil
}

// numbersRows says whether a column counts the rows, from 0 or from 1.
func (t *table) numbersRows(column int) bool {
	cells := make([]string, len(t.rows))
	for i, row := range t.rows {
		cells[i] = row.cell(column)
	}
	return countsFrom(0, cells) || countsFrom(1, cells)
}

// columnsInOrder gives a tensor all the columns but an index.
func (t *table) columnsInOrder(used []int, tensor Tensor) ([]int, error) {
	besides := ""
	name := strings.ToLower(t.header.cell(used[0]))
	if t.header.cells != nil && len(used) > 1 && slices.Contains(indexNames, name) &&
		(name == "" || len(used) == tensor.size()+1 || len(t.rows) > 1 && t.numbersRows(used[0])) {
		used, besides = used[1:], " besides the index in the first"
	}
	// One sample may also be written as a matrix, or down a column.
	isMatrix := slices.Equal(tensor.Shape, []int{len(t.rows), len(used)})
	if len(used) == tensor.size() || isMatrix || len(used) == 1 && len(t.rows) == tensor.size() {
		return used, nil
	}
	hint := "put one sample in each row, with the numbers in row-major order"
	switch {
	case tensor.size() == 1 && len(used) == 2 && t.header.cells == nil:
		hint = "if the comma is a decimal mark, write a point instead; otherwise keep only the model's column"
	case len(used) > tensor.size():
		hint = "remove the columns that the model does not take, such as an index or a label"
	}
	if len(t.rows) == tensor.size() {
		hint += "; if each column is a sample, transpose the table"
	}
	return nil, fmt.Errorf("row %d has %s%s, but %q has the shape %s and needs %d\n  hint: %s",
		t.rows[0].line, plural(len(used), "column"), besides, tensor.Name, formatShape("", tensor.Shape), tensor.size(), hint)
}

// where names a cell for a message.
func (t *table) where(row tableRow, column int) string {
	place := fmt.Sprintf("row %d, column %d", row.line, column+1)
	if name := t.header.cell(column); name != "" {
		place += " (" + quote(name) + ")"
	}
	return place
}

// chooseNotation finds the file's decimal mark from the numbers that can be read in only one way.
func (t *table) chooseNotation(delimiter byte, want []Tensor, places [][]int) (notation, error) {
	var columns []int
	for i, tensor := range want {
		if len(tensor.Names) == 0 {
			columns = append(columns, places[i]...)
		}
	}
	var onlyPoint, onlyComma, either string
	for _, row := range t.rows {
		for _, column := range columns {
			cell := row.cell(column)
			hasComma := strings.Contains(cell, ",")
			if !hasComma && (onlyPoint != "" || !strings.Contains(cell, ".")) {
				continue
			}
			_, isPoint := decimalPoint.parse(cell)
			_, isComma := decimalComma.parse(cell)
			var example *string
			switch {
			case isPoint && isComma && (hasComma || delimiter == ';'):
				example = &either
			case isPoint && !isComma:
				example = &onlyPoint
			case isComma && !isPoint:
				example = &onlyComma
			}
			if example != nil && *example == "" {
				*example = t.where(row, column) + " is " + quote(cell)
			}
		}
	}
	switch {
	case onlyPoint != "" && onlyComma != "":
		return 0, fmt.Errorf("%s, with a decimal point, but %s, with a decimal comma\n  hint: use one decimal mark in the whole file", onlyPoint, onlyComma)
	case onlyComma != "":
		return decimalComma, nil
	case onlyPoint == "" && either != "":
		return 0, fmt.Errorf("%s, where the mark may begin the decimals or group thousands, and no other number shows which\n"+
			"  hint: add a final 0 if those are decimals, or save the file without thousands separators", either)
	}
	return decimalPoint, nil
}

func (t *table) read(tensor Tensor, columns []int, numbers notation) (column, error) {
	var data []float64
	for _, row := range t.rows {
		for _, place := range columns {
			value, err := readCell(row.cell(place), tensor, numbers)
			if err != nil {
				return column{}, fmt.Errorf("%s %w", t.where(row, place), err)
			}
			data = append(data, value)
		}
	}
	return column{data, len(data) / tensor.size()}, nil
}

// readCell returns an error that completes a sentence about the cell.
func readCell(cell string, t Tensor, numbers notation) (float64, error) {
	if len(t.Names) > 0 {
		if index := findLabel(cell, t); index >= 0 {
			return float64(index), nil
		}
		return 0, fmt.Errorf("is %s, which is not one of the labels %s", quote(cell), quotedList(t.Names))
	}
	value, ok := numbers.parse(cell)
	if !ok {
		return 0, errors.New(whyNoNumber(cell))
	}
	return value, checkValue(value, t)
}

// findLabel returns the number of the label in a cell, or -1.
func findLabel(cell string, t Tensor) int {
	cell = fromSpreadsheetText(cell)
	if index := slices.Index(t.Names, cell); index >= 0 {
		return index
	}
	return slices.IndexFunc(t.Names, func(name string) bool { return trimCell(name) == cell })
}
