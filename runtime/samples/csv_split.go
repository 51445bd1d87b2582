package samples

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// tableRow is a row of a table that is not blank. Its cells have no space around them.
type tableRow struct {
	line    int
	cells   []string
	comment bool
}

func (r tableRow) cell(column int) string {
	if column >= len(r.cells) {
		return ""
	}
	return r.cells[column]
}

func (r tableRow) filled() []string {
	return slices.DeleteFunc(slices.Clone(r.cells), func(cell string) bool { return cell == "" })
}

var (
	// Excel takes the delimiter from a first line such as sep=;
	delimiterLine = regexp.MustCompile(`^"?[sS]ep=([,;|\t ])"?\n`)
	quotedText    = regexp.MustCompile(`"[^"]*"`)
	paddedMarks   = regexp.MustCompile(`[ \t]*([,;|])[ \t]*`)
)

// chooseDelimiter goes by the lines that are mostly digits, since titles have punctuation of their
// own. A comma ranks low because it may be a decimal mark. A space stands for any run of spaces.
func chooseDelimiter(text string) byte {
	if match := delimiterLine.FindStringSubmatch(text); match != nil {
		return match[1][0]
	}
	const enough = 50
	var numeric, others []string
	for line := range strings.Lines(text) {
		digits, letters := countFunc(line, unicode.IsDigit), countFunc(line, unicode.IsLetter)
		if digits+letters == 0 || isComment(line) {
			continue
		}
		bare := paddedMarks.ReplaceAllString(quotedText.ReplaceAllString(strings.TrimSpace(line), `""`), "$1")
		if digits > letters {
			numeric = append(numeric, bare)
		} else if len(others) < enough {
			others = append(others, bare)
		}
		if len(numeric) == enough {
			break
		}
	}
	if len(numeric) < 2 {
		numeric = append(numeric, others[max(0, len(others)-1):]...)
	}
	for _, delimiter := range []byte("\t;|, ") {
		count := 0
		for _, line := range numeric {
			if strings.IndexByte(line, delimiter) >= 0 {
				count++
			}
		}
		if 2*count > len(numeric) || count > 0 && 2*count == len(numeric) && delimiter != ' ' {
			return delimiter
		}
	}
	return ','
}

func countFunc(text string, matches func(rune) bool) int {
	count := 0
	for _, r := range text {
		if matches(r) {
			count++
		}
	}
	return count
}

func isComment(line string) bool {
	line = strings.TrimSpace(line)
	return strings.HasPrefix(line, "#") && !spreadsheetErrors.MatchString(line)
}

// splitTable returns the rows that are not blank. The standard CSV reader is not used because it
// cannot take space around a quoted cell, or columns that are aligned with spaces.
func splitTable(text string, delimiter byte) ([]tableRow, error) {
	var rows []tableRow
	line := 1
	if declared := delimiterLine.FindString(text); declared != "" {
		text, line = text[len(declared):], 2
	}
	for text != "" {
		first, rest, _ := strings.Cut(text, "\n")
		row := tableRow{line: line, comment: isComment(first)}
		var ok bool
		if row.comment {
			// NumPy writes the header as a comment.
			row.cells, _, _ = splitRow(strings.TrimSpace(first)[1:], delimiter)
		} else if row.cells, rest, ok = splitRow(text, delimiter); !ok {
			return nil, fmt.Errorf("row %d opens a quotation that is never closed", line)
		}
		// A lone quoted blank is how a table of one column shows a missing value.
		blank := !slices.ContainsFunc(row.cells, func(cell string) bool { return cell != "" }) && first != `""`
		if isFence := strings.HasPrefix(first, "```"); !blank && !isFence {
			rows = append(rows, row)
		}
		line += strings.Count(text[:len(text)-len(rest)], "\n")
		text = rest
	}
	return rows, nil
}

// splitRow returns the cells of the first row and the text after it.
func splitRow(text string, delimiter byte) (cells []string, rest string, ok bool) {
	padding, ends := " \t", string(delimiter)+"\n"
	if delimiter == '\t' {
		padding = " "
	}
	for {
		text = strings.TrimLeft(text, padding)
		quoted := ""
		if strings.HasPrefix(text, `"`) {
			if quoted, text, ok = cutQuoted(text); !ok {
				return nil, "", false
			}
		}
		end := strings.IndexAny(text, ends)
		if end < 0 {
			return append(cells, trimCell(quoted+text)), "", true
		}
		cells = append(cells, trimCell(quoted+text[:end]))
		if text[end] == '\n' {
			return cells, text[end+1:], true
		}
		text = text[end+1:]
	}
}

// cutQuoted splits text after the quotation that it begins with. Two quotes inside stand for one.
func cutQuoted(text string) (quoted, rest string, ok bool) {
	for end := 1; ; end += 2 {
		next := strings.IndexByte(text[end:], '"')
		if next < 0 {
			return "", "", false
		}
		if end += next; !strings.HasPrefix(text[end:], `""`) {
			return strings.ReplaceAll(text[1:end], `""`, `"`), text[end+1:], true
		}
	}
}

func trimCell(cell string) string {
	return strings.TrimFunc(cell, func(r rune) bool { return unicode.IsSpace(r) || r > unicode.MaxASCII && unicode.Is(unicode.Cf, r) })
}
