package samples

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// printedElements is how many elements of a tensor Print shows.
const printedElements = 20

// Print shows results to a person, one sample a line. A nil row is a flagged sample.
func Print(w io.Writer, tensors []Tensor, rows [][][]float64) error {
	if err := checkRows(tensors, rows); err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	width := len(strconv.Itoa(len(rows)))
	for s, row := range rows {
		fmt.Fprintf(out, "sample %*d:", width, s+1)
		if row == nil {
			fmt.Fprint(out, "  flagged as out of range")
		}
		for i, values := range row {
			fmt.Fprintf(out, "  %s = %s", printable(tensors[i].Name), summarize(tensors[i], values))
		}
		fmt.Fprintln(out)
	}
	return out.Flush()
}

func summarize(t Tensor, values []float64) string {
	var texts []string
	for _, value := range values[:min(len(values), printedElements)] {
		switch label, ok := t.label(value); {
		case ok:
			texts = append(texts, strconv.Quote(label))
		case t.Integer:
			texts = append(texts, formatInteger(value))
		default:
			texts = append(texts, strconv.FormatFloat(value, 'g', 6, 64))
		}
	}
	if len(values) == 1 {
		return texts[0]
	}
	if len(values) > printedElements {
		texts = append(texts, fmt.Sprintf("... and %d more", len(values)-printedElements))
	}
	return "[" + strings.Join(texts, " ") + "]"
}

func formatInteger(value float64) string { return strconv.FormatInt(int64(math.Round(value)), 10) }

// printable quotes a name that would be invisible, or could pass for other output or steer a terminal.
func printable(name string) string {
	odd := func(r rune) bool { return !unicode.IsPrint(r) || r == ' ' || r == '"' || r == utf8.RuneError }
	if name == "" || strings.ContainsFunc(name, odd) {
		return strconv.Quote(name)
	}
	return name
}
