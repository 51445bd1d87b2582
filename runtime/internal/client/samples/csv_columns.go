package samples

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hecc/hecc/runtime/hint"
)

// chooseColumns settles where each tensor's numbers are in a row.
func (t *table) chooseColumns() (err error) {
	rows, want := t.filledAhead(), t.names.want
	if len(rows) == 0 && t.empty.areSamples {
		rows = slices.DeleteFunc(slices.Clone(t.ahead), func(row tableRow) bool { return row.cells == nil })
	}
	if len(rows) == 0 {
		return errNoSamples
	}
	var firsts []string
	for _, row := range rows {
		firsts = append(firsts, row.cell(0))
	}
	counted := len(rows) > 1 && (countsFrom(0, firsts) || countsFrom(1, firsts))
	// R's write.table gives its column of row names no place in the header.
	if (counted || t.header.quoted && rows[0].quoted) && t.header.width() == rows[0].width()-1 && !indexHeader.MatchString(t.header.cell(0)) {
		t.header.cells = slices.Insert(t.header.cells, 0, "")
	}
	if t.pattern = t.header; t.header.cells == nil {
		t.pattern = rows[0]
	}
	id := -1
	if t.names.id != nil {
		if id, err = findID(t.names.id, t.header.cells); err != nil {
			return err
		}
	}
	named := !countsFrom(0, t.header.filled())
	switch {
	case len(want) == 1 && (!named || len(want[0].Columns) == 0 && t.namesIn(t.header) == 0):
		err = cmp.Or(t.checkLayout(rows[0]), t.takeColumnsInOrder(rows, want[0], counted, id))
	case !named:
		return hint.Add(fmt.Errorf("no column is named %q", columnName(want[0].Tensor, 0)),
			"begin the file with a row of names, as in a,b[0],b[1] for a tensor a of one number and b of two")
	default:
		if t.places, err = t.names.places(t.header.cells); err != nil {
			return fmt.Errorf("row %d: %w", t.header.line, err)
		}
	}
	if err != nil {
		return err
	}
	if id >= 0 {
		t.places = append(t.places, []int{id})
	}
	t.cells = slices.Max(slices.Concat(t.places...)) + 1
	// Headers such as x[0] need no remembering.
	if c := &t.columns[0]; named && len(want) == 1 && t.misshapen == nil && (want[0].size() == 1 || t.namesIn(t.header) == 0) {
		for _, column := range t.places[0] {
			c.names, c.namedAt = append(c.names, t.header.cell(column)), fmt.Sprintf("row %d", t.header.line)
		}
	}
	return nil
}

// takeColumnsInOrder gives a tensor all the columns that have a name or a value, but for an index and the ids.
func (t *table) takeColumnsInOrder(rows []tableRow, tensor *field, counted bool, id int) error {
	var used []int
	besides, isExact := "", len(t.pattern.cells) == tensor.size()
	for column := range t.pattern.cells {
		switch {
		case column == id:
			besides = " besides the ids"
		case t.header.cell(column) != "", isExact && tensor.takesGap(column),
			slices.ContainsFunc(rows, func(row tableRow) bool { return row.cell(column) != "" }):
			used = append(used, column)
		default:
			t.margins = append(t.margins, column)
		}
	}
	for t.header.cells != nil && len(used) > 1 && indexHeader.MatchString(t.header.cell(used[0])) &&
		(t.header.cell(used[0]) == "" || len(used) > tensor.size() || counted && used[0] == 0) {
		used, besides = used[1:], " besides the index"
	}
	if t.places = [][]int{used}; len(used) == tensor.size() {
		return nil
	}
	remedy := "put one sample in each row, with the numbers in row-major order"
	switch {
	case tensor.size() == 1 && len(used) == 2 && t.header.cells == nil:
		remedy = "if the comma is a decimal mark, write a point instead; otherwise keep only the model's column"
	case len(used) > tensor.size():
		remedy = "remove the columns that the model does not take, such as an index or a label"
	}
	if len(rows) == tensor.size() {
		remedy += "; if each column is a sample, transpose the table"
	}
	t.misshapen = hint.Add(fmt.Errorf("row %d has %s%s, but %q has the shape %s and needs %d",
		rows[0].line, plural(len(used), "column"), besides, tensor.Name, formatShape("", tensor.Shape), tensor.size()),
		"%s", remedy)
	// One sample may also be written down a column, or as a matrix.
	if id < 0 && (len(used) == 1 || len(tensor.Shape) == 2 && tensor.Shape[1] == len(used)) {
		return nil
	}
	return t.misshapen
}
