package samples

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// tableWriter returns the encoder of a table with a header and one row for each sample.
func tableWriter(delimiter string) encoder {
	return func(w io.Writer, r Results) error {
		out, columns := bufio.NewWriter(w), tableColumns(r.Tensors)
		var cells []string
		writeRow := func(id string, cell func(resultColumn) string) {
			if cells = cells[:0]; r.IDs.Column != "" {
				cells = append(cells, textCell(id))
			}
			for _, c := range columns {
				cells = append(cells, cell(c))
			}
			fmt.Fprintln(out, strings.Join(cells, delimiter))
		}
		writeRow(r.IDs.Column, func(c resultColumn) string { return textCell(c.name) })
		for s, row := range r.Rows {
			writeRow(r.id(s), func(c resultColumn) string { return valueCell(r.Tensors[c.tensor], valueOf(row, c.tensor, c.element)) })
		}
		return out.Flush()
	}
}

func valueCell(t Tensor, value float64) string {
	switch {
	case len(t.Names) > 0:
		label, _ := t.label(value)
		return textCell(label)
	case t.Integer && math.IsNaN(value):
		return "-1"
	case t.Integer:
		return formatInteger(value)
	}
	return formatFloat(value)
}

// formatFloat writes the float32 that a .npy file would hold.
func formatFloat(value float64) string {
	return strconv.FormatFloat(float64(float32(value)), 'g', -1, 32)
}

// formulaStart also matches text that is already escaped, so that escaping can be undone.
var formulaStart = regexp.MustCompile(`^'*(\s*[=+\-@]|[\t\r])`)

// textCell quotes text, after an apostrophe if a spreadsheet would run it as a formula.
func textCell(text string) string {
	if _, signedNumber := decimalPoint.parseUngrouped(text); formulaStart.MatchString(text) && !signedNumber {
		text = "'" + text
	}
	return `"` + strings.ReplaceAll(strings.ToValidUTF8(text, "\ufffd"), `"`, `""`) + `"`
}

// fromSpreadsheetText removes the apostrophe that textCell adds.
func fromSpreadsheetText(cell string) string {
	if rest, ok := strings.CutPrefix(cell, "'"); ok && formulaStart.MatchString(rest) {
		return rest
	}
	return cell
}
