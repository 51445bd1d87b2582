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

// Print shows results to a person, one sample a line.
func (r Results) Print(w io.Writer) error {
	if err := r.check(); err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	width := len(strconv.Itoa(len(r.Rows)))
	for s, row := range r.Rows {
		fmt.Fprintf(out, "sample %*d:", width, s+1)
		if r.IDs.Column != "" {
			fmt.Fprintf(out, "  %s = %q", printable(r.IDs.Column), r.id(s))
		}
		if row == nil {
			fmt.Fprint(out, "  flagged as out of range")
		}
		for i, values := range row {
			t := r.Tensors[i]
			if fmt.Fprintf(out, "  %s = %s", printable(t.Name), summarize(t, values)); t.showsClasses() {
				fmt.Fprintf(out, " for classes %q", t.Classes[:min(len(t.Classes), printedElements)])
			}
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
