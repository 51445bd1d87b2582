package samples

import (
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// spellings finds categories by texts that are not quite them.
type spellings struct {
	// inCell lists the categories by the cell that they become in a table, where that is another text.
	inCell map[string][]string
	// loose has them by looseSpelling.
	loose map[string][]string
}

func spellingsOf(categories []string) spellings {
	s := spellings{map[string][]string{}, map[string][]string{}}
	for _, category := range categories {
		if cell := norm.NFC.String(trimCell(category)); cell != category {
			s.inCell[cell] = append(s.inCell[cell], category)
		}
		loose := looseSpelling(category)
		s.loose[loose] = append(s.loose[loose], category)
	}
	return s
}

// looseSpelling leaves out case and spaces, and how a number is written: programs turn 007 into 7, and 1 into 1.0.
func looseSpelling(text string) string {
	text = strings.Join(strings.Fields(trimCell(text)), "")
	if value, ok := decimalPoint.parseUngrouped(strings.Replace(text, ",", ".", 1)); ok {
		return strconv.FormatFloat(value, 'g', -1, 64)
	}
	return strings.ToUpper(norm.NFKC.String(text))
}

// nearest returns a category that an unknown text may have been meant for.
func (f *field) nearest(element int, text string) (string, bool) {
	for _, category := range f.spellings.loose[looseSpelling(text)] {
		if f.isOwn(element, category) {
			return category, true
		}
	}
	return "", false
}

// textIn returns the text that a table's cell stands for. The spaces around it count only where they
// tell categories apart.
func (f *field) textIn(row tableRow, column int) string {
	cell := row.cell(column)
	composed := norm.NFC.String(cell)
	spaced := f.spellings.inCell[composed]
	if len(spaced) > 0 {
		if verbatim := row.verbatim(column); f.hasCategory(verbatim) {
			return verbatim
		}
	}
	switch {
	case f.hasCategory(cell):
		return cell
	case f.hasCategory(composed):
		return composed
	case len(spaced) == 1 && cell != "":
		return spaced[0]
	}
	if inner, ok := cutTextFormula(cell); ok {
		return inner
	}
	return fromSpreadsheetText(cell)
}
