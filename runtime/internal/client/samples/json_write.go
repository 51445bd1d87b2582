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
func writeJSON(w io.Writer, tensors []Tensor, rows [][][]float64) error {
	out, separator := bufio.NewWriter(w), ""
	fmt.Fprint(out, "[")
	for _, row := range rows {
		members := make([]string, len(tensors))
		for i, t := range tensors {
			if members[i] = jsonString(t.Name) + ": null"; row != nil {
				members[i] = jsonString(t.Name) + ": " + formatJSON(t, t.Shape, row[i])
			}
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
