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
	out := bufio.NewWriter(w)
	fmt.Fprint(out, "[")
	for s, row := range rows {
		members := make([]string, len(tensors))
		for i, t := range tensors {
			value := "null"
			if row != nil {
				value = formatJSON(t, t.Shape, row[i])
			}
			members[i] = jsonString(t.Name) + ": " + value
		}
		if s > 0 {
			fmt.Fprint(out, ",")
		}
		fmt.Fprintf(out, "\n  {%s}", strings.Join(members, ", "))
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
