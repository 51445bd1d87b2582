package samples

import (
	"fmt"
	"slices"

	"github.com/hecc/hecc/runtime/coding"
)

// Describe says in a few words, for a command's help, what an input takes.
func (t Tensor) Describe() string {
	text := fmt.Sprintf("%q, of shape %v", t.Name, t.Shape)
	switch {
	case t.Admits == nil:
	case t.Admits.Text && len(t.Admits.Categories) > 0:
		text += ", text: " + quotedList(t.Admits.Categories)
	case t.Admits.Text:
		text += ", any text"
	case slices.ContainsFunc(t.Admits.Rules, func(rule coding.Rule) bool { return rule.Missing }):
		text += ", with missing values"
	}
	return text
}
