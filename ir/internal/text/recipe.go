package text

import (
	"fmt"

	"github.com/hecc/hecc/runtime/coding"
)

// SummarizeRecipes shortens the client's longer recipes, which both forms hold.
func SummarizeRecipes(style Style) {
	const mostParts = 4
	Summarize(style, func(r *coding.Recipe) string {
		if len(r.Parts) <= mostParts {
			return ""
		}
		return fmt.Sprintf("%d parts from %d keys", len(r.Parts), len(r.Keys))
	})
}
