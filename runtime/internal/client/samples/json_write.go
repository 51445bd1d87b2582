package samples

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
)

// writeJSON writes a list with one object for each sample. JSON has no NaN, so a flagged sample's
// tensors are null.
func writeJSON(w io.Writer, r Results) error {
	out, separator, added := bufio.NewWriter(w), "", addedColumns(r.Tensors)
	fmt.Fprint(out, "[")
	for s, row := range r.Rows {
		var members []string
		if r.IDs.Column != "" {
			members = append(members, jsonString(r.IDs.Column)+": "+jsonString(r.id(s)))
		}
		for i, t := range r.Tensors {
			value := "null"
			if row != nil {
				value = formatJSON(t, t.Shape, row[i])
			}
			members = append(members, jsonString(t.Name)+": "+value)
		}
		for _, c := range added {
			members = append(members, jsonString(c.name)+": "+formatJSON(r.Tensors[c.tensor], nil, []float64{valueOf(row, c.tensor, c.element)}))
		}
		fmt.Fprintf(out, "%s\n  {%s}", separator, strings.Join(members, ", "))
		separator = ","
	}
	fmt.Fprint(out, "\n]\n")
	return out.Flush()
}

func formatJSON(t Tensor, shape []int, values []float64) string {
	if len(shape) > 0 {
		var items []string
		for item := range slices.Chunk(values, len(values)/shape[0]) {
			items = append(items, formatJSON(t, shape[1:], item))
		}
		return "[" + strings.Join(items, ", ") + "]"
	}
	switch label, isLabel := t.label(values[0]); {
	case isLabel:
		return jsonString(label)
	case !(math.Abs(values[0]) <= math.MaxFloat32):
		return "null"
	case t.Integer:
		return formatInteger(values[0])
	}
	return formatFloat(values[0])
}

func jsonString(text string) string {
	quoted, _ := json.Marshal(text) // a string always marshals
	return string(quoted)
}
