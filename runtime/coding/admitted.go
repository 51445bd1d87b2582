// Package coding is how a client turns a table's row into numbers that can be encrypted. It holds no weight.
//
// Its types are the data of a generated program. A sample is always a list of numbers for each input: a text is
// its place among the input's categories, and a missing number is NaN.
package coding

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Unknown is the number of every text that is none of an input's categories.
const Unknown = -1

// Admitted says what an input takes, where that is not just any finite number. A nil one adds nothing.
type Admitted struct {
	// Text says that the elements are texts. Categories lists those that the model knows, in increasing order.
	Text       bool     `json:",omitempty"`
	Categories []string `json:",omitempty"`
	// Single says that the model holds the numbers as float32, so that a file's must be rounded to match its categories.
	Single bool `json:",omitempty"`
	// Rules has one for each element, or one for all, or none.
	Rules []Rule `json:",omitempty"`
}

// Rule is what the model makes of one element.
type Rule struct {
	// Missing says that it gives NaN a meaning.
	Missing bool `json:",omitempty"`
	// Only, if set, holds all the other numbers for which it has an answer.
	Only Set `json:",omitempty"`
	// Known, if set, holds the categories that it tests this element for. It takes the others as unknown ones.
	// With Unknown in it, the element is not tested at all.
	Known Set `json:",omitempty"`
}

// IsText reports whether the input's elements are texts.
//
// Deprecated: Only hecc itself needs this.
func (a *Admitted) IsText() bool { return a != nil && a.Text }

// Rule returns that of an element.
//
// Deprecated: Only hecc itself needs this.
func (a *Admitted) Rule(element int) Rule {
	if a == nil || len(a.Rules) == 0 {
		return Rule{}
	}
	return a.Rules[element%len(a.Rules)]
}

// Number returns the number that stands for a text. The error names a text for which the model would fail.
func (a *Admitted) Number(element int, text string) (float64, error) {
	place, found := slices.BinarySearch(a.Categories, text)
	if !found {
		place = Unknown
	}
	if only := a.Rule(element).Only; only != nil {
		if _, admitted := only.Place(float64(place)); !admitted {
			return 0, a.noCategory(quote(text), only)
		}
	}
	return float64(place), nil
}

// Check returns why an element cannot be x. The error begins with the value.
func (a *Admitted) Check(element int, x float64) error {
	rule := a.Rule(element)
	switch {
	case math.IsNaN(x) && rule.Missing:
		return nil
	case math.IsNaN(x):
		return errors.New("NaN, and the model gives a missing value no meaning there")
	case math.IsInf(x, 0):
		return fmt.Errorf("%v, and only finite numbers can be encrypted", x)
	case a.IsText() && (x != math.Trunc(x) || x < Unknown || x >= float64(len(a.Categories))):
		return fmt.Errorf("%v, which stands for no text", x)
	}
	if _, admitted := rule.Only.Place(x); rule.Only != nil && !admitted {
		return a.noCategory(a.show(x), rule.Only)
	}
	return nil
}

// Verify checks the description of an input that has so many elements.
//
// Deprecated: Only hecc itself needs this.
func (a *Admitted) Verify(size int) error {
	if a == nil {
		return nil
	}
	if !slices.IsSorted(a.Categories) || len(a.Rules) > 1 && len(a.Rules) != size {
		return errors.New("its categories are out of order, or its rules are not one for each element")
	}
	for _, rule := range a.Rules {
		if err := errors.Join(rule.Only.verify(), rule.Known.verify()); err != nil {
			return err
		}
	}
	return nil
}

func (a *Admitted) show(x float64) string {
	switch {
	case !a.IsText():
		return strconv.FormatFloat(x, 'f', -1, 64)
	case x >= 0 && x < float64(len(a.Categories)):
		return quote(a.Categories[int(x)])
	}
	return "an unknown text"
}

func (a *Admitted) noCategory(value string, known Set) error {
	const mostListed = 8
	if len(known) == 1 && !a.IsText() && known.Len() > 2 {
		return fmt.Errorf("%s, and the model knows only the whole numbers from %s to %s", value, a.show(known.At(0)), a.show(known.At(known.Len()-1)))
	}
	var listed []string
	for place := range min(known.Len(), mostListed) {
		listed = append(listed, a.show(known.At(place)))
	}
	if more := known.Len() - mostListed; more > 0 {
		listed = append(listed, fmt.Sprintf("and %d more", more))
	}
	return fmt.Errorf("%s, which is none of the model's categories: %s", value, strings.Join(listed, ", "))
}

func quote(text string) string { return fmt.Sprintf("%.60q", text) }
