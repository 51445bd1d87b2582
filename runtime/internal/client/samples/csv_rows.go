package samples

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/hecc/hecc/runtime/hint"
)

// tableRow is a row of a table. Its cells have no space around them, and a blank line has none.
type tableRow struct {
	line   int
	cells  []string
	quoted bool
	// text is the row as the file has it, and delimiter what parts it.
	text      string
	delimiter rune
}

// verbatim returns a cell with the spaces around it.
func (r tableRow) verbatim(column int) string {
	records := newCSVReader(strings.NewReader(r.text), r.delimiter)
	records.TrimLeadingSpace = false
	if cells, err := records.Read(); err == nil && len(cells) == len(r.cells) && column < len(cells) && trimCell(cells[column]) == r.cells[column] {
		return cells[column]
	}
	return r.cell(column)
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

func (r tableRow) isComment() bool { return strings.HasPrefix(r.cell(0), "#") }

// width counts the cells up to the last that is filled.
func (r tableRow) width() int {
	n := len(r.cells)
	for n > 0 && r.cells[n-1] == "" {
		n--
	}
	return n
}

var (
	// Excel takes the delimiter from a first line such as sep=;
	delimiterLine = regexp.MustCompile(`^"?[sS]ep=([,;|\t ])"?[\r\n]`)
	codeFence     = regexp.MustCompile("^```[a-z]*$")
	paddedQuote   = regexp.MustCompile(`" +([,;|\t]|$)`)
)

// chooseDelimiter returns the one that parts the start of a file into the most numbers and known names.
func chooseDelimiter(head string, names *nameIndex) (best rune) {
	if match := delimiterLine.FindStringSubmatch(head); match != nil {
		return rune(match[1][0])
	}
	lines := strings.FieldsFunc(head, func(r rune) bool { return r == '\n' || r == '\r' })
	most := -1
	for _, delimiter := range ",\t;| " {
		score := 0
		for _, line := range lines[:min(len(lines), 200)] {
			cells := splitLine(line, delimiter)
			// A lone text may hold any delimiter but the file's.
			isLoneText := len(cells) == 1 && names.wantsText() && (names.isCategory(cells[0]) || names.knows(cells[0]))
			if len(cells) < 2 && !isLoneText && (delimiter != ',' || strings.Contains(line, " ")) {
				continue
			}
			for _, cell := range cells {
				numeric := isNumber(trimCell(cell))
				switch score++; {
				case !numeric && names.knows(cell):
					score += 1000
				case numeric || names.isCategory(cell):
					score += 10 * len(trimCell(cell))
				}
			}
		}
		// Prose has spaces too.
		if delimiter == ' ' {
			score /= 2
		}
		if score > most {
			best, most = delimiter, score
		}
	}
	return best
}

func newCSVReader(text io.Reader, delimiter rune) *csv.Reader {
	r := csv.NewReader(text)
	r.Comma, r.FieldsPerRecord, r.TrimLeadingSpace = delimiter, -1, delimiter != '\t'
	return r
}

// splitLine takes stray quotes as text. That is safe only within a line: in a whole file, one could
// swallow the rows after it.
func splitLine(line string, delimiter rune) []string {
	// Few lines have a padded quote, and the replacement copies every one.
	if strings.Contains(line, `" `) {
		line = paddedQuote.ReplaceAllString(line, `"$1`)
	}
	r := newCSVReader(strings.NewReader(line), delimiter)
	r.LazyQuotes = true
	cells, _ := r.Read() // lazy quotes leave nothing to refuse
	return cells
}

// rowReader hands encoding/csv one line at a time, so as to see the blank lines that it would skip.
type rowReader struct {
	lines     *bufio.Scanner
	records   *csv.Reader
	delimiter rune
	// line counts the lines read, and rowBytes their bytes since the row began.
	line, rowBytes int
	unread         string
	// rowLines holds the row's lines so far, with their spaces.
	rowLines []string
}

func newRowReader(text io.Reader, delimiter rune) *rowReader {
	r := &rowReader{lines: bufio.NewScanner(text), delimiter: delimiter}
	r.lines.Buffer(nil, maxRowBytes)
	r.lines.Split(scanLine)
	r.records = newCSVReader(r, delimiter)
	return r
}

// scanLine ends a line at LF, CR, CRLF, or the CRCRLF that Python's csv module can write on Windows.
func scanLine(data []byte, atEOF bool) (int, []byte, error) {
	end := bytes.IndexAny(data, "\r\n")
	if end < 0 || data[end] == '\n' || !atEOF && len(data) < end+3 {
		return bufio.ScanLines(data, atEOF)
	}
	if feed := bytes.IndexByte(data[end:min(end+3, len(data))], '\n'); feed > 0 && data[end+feed-1] == '\r' {
		return end + feed + 1, data[:end], nil
	}
	return end + 1, data[:end], nil
}

// advance makes the next line the unread text. Excel's sep= line and Markdown's fences are no part of a table.
func (r *rowReader) advance() error {
	for r.line++; r.lines.Scan(); r.line++ {
		text := r.lines.Text()
		if r.line == 1 && delimiterLine.MatchString(text+"\n") || r.rowBytes == 0 && codeFence.MatchString(text) {
			continue
		}
		// Joined files have byte-order marks inside, and old tools end a file with control-Z.
		r.unread = strings.Trim(text, " \ufeff\x1a") + "\n"
		r.rowLines = append(r.rowLines, text)
		if r.rowBytes += len(r.unread); r.rowBytes > maxRowBytes {
			return bufio.ErrTooLong
		}
		return nil
	}
	return cmp.Or(r.lines.Err(), io.EOF)
}

func (r *rowReader) Read(p []byte) (int, error) {
	if r.unread == "" {
		if err := r.advance(); err != nil {
			return 0, err
		}
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

// next returns the next row, or io.EOF.
func (r *rowReader) next() (tableRow, error) {
	r.rowBytes, r.rowLines = 0, r.rowLines[:0]
	err := r.advance()
	text := strings.TrimSuffix(r.unread, "\n")
	row := tableRow{line: r.line, quoted: strings.HasPrefix(text, `"`)}
	if err == nil && (trimCell(text) != "" || strings.ContainsRune(text, r.delimiter)) {
		row.cells, err = r.records.Read()
	}
	switch _, misquoted := errors.AsType[*csv.ParseError](err); {
	case misquoted && r.line == row.line:
		row.cells, err = splitLine(text, r.delimiter), nil
	case misquoted:
		err = hint.Add(fmt.Errorf("row %d opens a quotation that is not closed at the end of a cell", row.line),
			"close it, and double each quote inside it")
	case errors.Is(err, bufio.ErrTooLong):
		err = hint.Add(fmt.Errorf("row %d is over %d MiB", row.line, maxRowBytes>>20),
			"close its quotation if it has one, or save the samples as .npy")
	}
	row.text, row.delimiter = strings.Join(r.rowLines, "\n"), r.delimiter
	for i, cell := range row.cells {
		row.cells[i] = trimCell(cell)
	}
	return row, err
}

func trimCell(cell string) string {
	return strings.TrimFunc(cell, func(r rune) bool { return unicode.IsSpace(r) || r > unicode.MaxASCII && unicode.Is(unicode.Cf, r) })
}
