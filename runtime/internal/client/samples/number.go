package samples

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/hecc/hecc/runtime/hint"
)

// notation is a way of writing numbers: the mark before the decimals, and by implication the one
// that may group thousands.
type notation byte

const (
	decimalPoint notation = '.'
	decimalComma notation = ','
)

// numberSpellings brings typographic signs, Fortran's exponents and all but two of the marks that
// group thousands to one form.
var numberSpellings = strings.NewReplacer(
	"\u2212", "-", "\u2013", "-", "d", "e", "D", "e",
	"\u00a0", " ", "\u202f", " ", "\u2009", " ", "'", " ", "\u2019", " ")

var groupedNumbers = map[notation]*regexp.Regexp{
	// With a point, groups of two may come before the last, as in India.
	decimalPoint: regexp.MustCompile(`^[+-]?[1-9]\d{0,2}((,\d{3})+|(,\d{2})+,\d{3}|( \d{3})+)(\.\d+)?$`),
	decimalComma: regexp.MustCompile(`^[+-]?[1-9]\d{0,2}((\.\d{3})+|( \d{3})+)(,\d+)?$`),
}

// parse reads a number, or a truth value as 1 or 0.
func (n notation) parse(text string) (float64, bool) {
	if value, ok := n.parseUngrouped(text); ok {
		return value, true
	}
	if truth := slices.Index([]string{"false", "true"}, strings.ToLower(text)); truth >= 0 {
		return float64(truth), true
	}
	// Spreadsheets mark a number that is stored as text in these two ways.
	text, _ = cutTextFormula(text)
	text = numberSpellings.Replace(strings.TrimPrefix(text, "'"))
	if groupedNumbers[n].MatchString(text) {
		text = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r != rune(n) && strings.ContainsRune("., ", r) }), "")
	}
	return n.parseUngrouped(text)
}

// cutTextFormula returns the 007 of ="007".
func cutTextFormula(cell string) (string, bool) {
	if inner, ok := strings.CutPrefix(cell, `="`); ok {
		return strings.TrimSuffix(inner, `"`), true
	}
	return cell, false
}

// parseUngrouped takes less than strconv does: no hexadecimal, no underscore and no word.
func (n notation) parseUngrouped(text string) (float64, bool) {
	odd := func(c rune) bool { return (c < '0' || c > '9') && c != rune(n) && !strings.ContainsRune("+-eE", c) }
	if strings.ContainsFunc(text, odd) || strings.HasSuffix(text, ",") {
		return 0, false
	}
	value, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
	return value, err == nil || errors.Is(err, strconv.ErrRange)
}

func isNumber(text string) bool {
	_, isPoint := decimalPoint.parse(text)
	_, isComma := decimalComma.parse(text)
	return isPoint || isComma
}

// spreadsheetErrors matches #N/A and its kin in any language, and the ### of a cell that is too narrow.
var spreadsheetErrors = regexp.MustCompile(`^#([¡¿]?\p{Lu}[\p{Lu}/0_. ]*[!?]?|#{2,})$`)

// gaps are the ways in which programs write that a value is missing.
var gaps = []string{"", "NA", "N/A", "n/a", "<NA>", "#N/A", "#NV", "NaN", "nan", "-nan", "null", "NULL", "None", `\N`}

// isGap says whether a number is missing. A dash may be a zero, and #DIV/0! is a fault, so neither is.
func isGap(text string) bool {
	return text == "?" || text == "." || slices.ContainsFunc(gaps, func(gap string) bool { return strings.EqualFold(gap, text) })
}

// isMissing says whether text is one of the ways in which programs write that there is no number.
func isMissing(text string) bool {
	unsigned := strings.TrimLeft(strings.ToLower(text), "+-")
	return isGap(text) || isGap(unsigned) || slices.Contains([]string{"nil", "inf", "infinity"}, unsigned) || spreadsheetErrors.MatchString(text)
}

var numberStart = regexp.MustCompile(`^[\pP\pS\s]*\pN`)

// whyNoNumber completes a sentence about text that should have been a number.
func whyNoNumber(text string) error {
	switch {
	case undecoded(text):
		return hint.Add(errors.New("is "+quote(strings.ToValidUTF8(text, "\ufffd"))+", which is not UTF-8"), "save the file as UTF-8")
	case isMissing(text):
		return hint.Add(errors.New("is "+strings.Replace(quote(text), `""`, "empty", 1)), "fill in missing values, or leave those samples out")
	case isNumber(text):
		return hint.Add(errors.New("is "+quote(text)+", but an earlier number has the other decimal mark"), "use one decimal mark in the whole file")
	case strings.HasSuffix(text, "%"):
		return hint.Add(errors.New("is "+quote(text)+", which may stand for a number or for a hundredth of it"), "write it as the model takes it, without the percent sign")
	case numberStart.MatchString(text):
		return hint.Add(errors.New("is "+quote(text)+", which is not a plain number"), "write numbers without units, currency signs or brackets, as in -1234.5")
	}
	return hint.Add(errors.New("is "+quote(text)+", which is not a number"), "give categories as the numbers that the model takes")
}

func undecoded(text string) bool { return strings.ContainsRune(text, utf8.RuneError) }

// findLabel returns the number of the label in a cell, or -1.
func findLabel(cell string, t Tensor) int {
	if len(t.Names) == 0 {
		return -1
	}
	cell = fromSpreadsheetText(cell)
	if index := slices.Index(t.Names, cell); index >= 0 {
		return index
	}
	return slices.IndexFunc(t.Names, func(name string) bool { return trimCell(name) == cell })
}
