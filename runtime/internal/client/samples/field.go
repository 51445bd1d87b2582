package samples

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/hecc/hecc/runtime/coding"
	"github.com/hecc/hecc/runtime/hint"
)

// field is a tensor, or the column of ids, while a file is read.
type field struct {
	Tensor
	isID      bool
	spellings spellings
	// others holds the ids, or the texts that are no category of their column. Until the rows are made, the number
	// firstOther - i stands for text i, so that only those within the limit count.
	others []string
	// tookGapForNone says that a gap was read as the category "None", which may be a real one.
	tookGapForNone bool
}

const firstOther = coding.Unknown - 1

func newField(t Tensor) *field {
	f := &field{Tensor: t}
	if t.Admits.IsText() {
		f.spellings = spellingsOf(t.Admits.Categories)
	}
	return f
}

func idField(name string) *field {
	return &field{Tensor: Tensor{Name: name, Shape: []int{1}}, isID: true}
}

func (f *field) takesText() bool { return f.isID || f.Admits.IsText() }

func (f *field) keep(text string) float64 {
	f.others = append(f.others, strings.Clone(text))
	return float64(firstOther - (len(f.others) - 1))
}

func (f *field) kept(value float64) string { return f.others[firstOther-int(value)] }

func (f *field) hasCategory(text string) bool {
	if !f.Admits.IsText() {
		return false
	}
	_, found := slices.BinarySearch(f.Admits.Categories, text)
	return found
}

// expects says whether the model tests an element for the text with some number, or for none at all.
func (f *field) expects(element int, number float64) bool {
	rule := f.Admits.Rule(element)
	for _, own := range []coding.Set{rule.Only, rule.Known} {
		if own != nil {
			_, found := own.Place(number)
			return found
		}
	}
	return number >= 0 || len(f.Admits.Categories) == 0
}

// isOwn says whether a text is a category of one element, and not only of others.
func (f *field) isOwn(element int, text string) bool {
	if !f.Admits.IsText() {
		return false
	}
	place, found := slices.BinarySearch(f.Admits.Categories, text)
	return found && f.expects(element, float64(place))
}

// gapText is how the model spells a missing text. If it has no such category, this is an unknown one.
func (f *field) gapText(element int) string {
	for _, text := range []string{"nan", "NaN", "None"} {
		if f.isOwn(element, text) {
			return text
		}
	}
	return ""
}

func (f *field) takesGap(element int) bool {
	if !f.Admits.IsText() {
		return f.Admits.Rule(element).Missing
	}
	_, err := f.Admits.Number(element, f.gapText(element))
	return err == nil
}

// takesOnlyGaps says whether a sample may lack every element.
func (f *field) takesOnlyGaps() bool {
	for element := range f.size() {
		if !f.takesGap(element) {
			return false
		}
	}
	return true
}

// readText returns the number for an id, a category or a label. Its error, like that of the other
// methods that read, completes a sentence about the text.
func (f *field) readText(element int, text string) (float64, error) {
	switch {
	case f.isID:
		return f.readID(text)
	case !f.Admits.IsText():
		if index := slices.Index(f.Names, text); index >= 0 {
			return float64(index), nil
		}
		return 0, f.noLabel(text)
	case f.expects(element, coding.Unknown) || f.isOwn(element, text):
	case undecoded(text):
		return 0, whyNoNumber(text)
	}
	value, err := f.Admits.Number(element, text)
	if err != nil {
		return 0, f.withNearest(fmt.Errorf("is %w", err), element, text)
	}
	if !f.expects(element, value) {
		return f.keep(text), nil
	}
	return value, nil
}

// readWritten is readText for a file that has no one way to write a gap.
func (f *field) readWritten(element int, text string) (float64, error) {
	if f.Admits.IsText() && slices.Contains(gaps, text) && !f.isOwn(element, text) && f.isOwn(element, f.gapText(element)) {
		text = f.gapText(element)
		f.tookGapForNone = f.tookGapForNone || text == "None"
	}
	return f.readText(element, text)
}

func (f *field) withNearest(err error, element int, text string) error {
	if category, ok := f.nearest(element, text); ok {
		return hint.Add(err, "if it is %s, spell it so", quote(category))
	}
	return err
}

func (f *field) noLabel(text string) error {
	return fmt.Errorf("is %s, which is not one of the labels %s", quote(text), quotedList(f.Names))
}

func (f *field) readID(text string) (float64, error) {
	switch {
	case undecoded(text):
		return 0, whyNoNumber(text)
	case len(text) > MaxIDBytes:
		return 0, fmt.Errorf("is %s, and an id has at most %d bytes", quote(text), MaxIDBytes)
	}
	return f.keep(text), nil
}

// readCell reads a number or a label, which has no space around it.
func (f *field) readCell(element int, cell string, numbers notation) (float64, error) {
	if len(f.Names) == 0 {
		if value, ok := numbers.parse(cell); ok {
			return value, f.check(element, value)
		}
		if f.takesGap(element) {
			return readGap(cell)
		}
	} else if index := findLabel(cell, f.Tensor); index >= 0 {
		return float64(index), nil
	} else if !undecoded(cell) {
		return 0, f.noLabel(cell)
	}
	return 0, whyNoNumber(cell)
}

// round makes numbers what the model holds, where that decides a category or a gap.
func (f *field) round(data []float64) {
	if f.Admits == nil || !f.Admits.Single {
		return
	}
	for i, x := range data {
		data[i] = float64(float32(x))
	}
}

func readGap(cell string) (float64, error) {
	switch {
	case isGap(cell):
		return math.NaN(), nil
	case isMissing(cell):
		return 0, hint.Add(errors.New("is "+quote(cell)+", which is neither a finite number nor clearly a missing one"),
			"write the number, or NA if it is missing")
	}
	return 0, whyNoNumber(cell)
}

func (f *field) check(element int, value float64) error {
	switch {
	case math.IsNaN(value) && f.Admits.Rule(element).Missing:
		return nil
	case math.IsNaN(value) || math.IsInf(value, 0):
		return hint.Add(fmt.Errorf("is %v", value), "fill in missing values, or leave those samples out")
	case f.Integer && value != math.Trunc(value):
		return fmt.Errorf("is %v, but must be a whole number", value)
	case f.Integer && math.Abs(value) >= 1<<53:
		return fmt.Errorf("is about %.3g, which is too large to be held exactly", value)
	}
	if err := f.Admits.Check(element, value); err != nil {
		return fmt.Errorf("is %w", err)
	}
	return nil
}

// atPlace names an element, by its place among those of all samples, before an error about it.
func (f *field) atPlace(place int, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("sample %d: %q%s %w", place/f.size()+1, f.Name, formatIndex(place%f.size(), f.Tensor), err)
}
