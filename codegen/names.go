package codegen

import (
	"fmt"
	"go/token"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// gofmt would turn pairs of these quotes in a doc comment into typographic ones.
var commentEscapes = strings.NewReplacer("`", `\x60`, "''", `'\x27`)

// commentText quotes a name from the model, so that it is one line of visible text.
func commentText(name string) string {
	const longest = 200
	if utf8.RuneCountInString(name) > longest {
		return commentEscapes.Replace(fmt.Sprintf("%.*q", longest, name)) + "..."
	}
	return commentEscapes.Replace(strconv.Quote(name))
}

// fieldNames returns a distinct exported identifier for each name. One that has no upper-case
// form, such as "0", follows the prefix.
func fieldNames(names []string, prefix string) []string {
	fields := make([]string, len(names))
	uses := map[string]int{}
	for i, name := range names {
		field := camelCase(name)
		if !token.IsExported(field) {
			field = prefix + field
		}
		// camelCase leaves no underscore, so a numbered field collides with no other.
		if uses[field]++; uses[field] > 1 {
			field += "_" + strconv.Itoa(uses[field])
		}
		fields[i] = field
	}
	return fields
}

func camelCase(name string) string {
	const longest = 64
	var joined []rune
	for word := range strings.FieldsFuncSeq(name, separatesWords) {
		runes := []rune(word)
		runes[0] = unicode.ToUpper(runes[0])
		joined = append(joined, runes...)
	}
	return string(joined[:min(len(joined), longest)])
}

func separatesWords(r rune) bool {
	invisible := unicode.Is(unicode.Other_Default_Ignorable_Code_Point, r)
	return invisible || !unicode.IsLetter(r) && !unicode.IsDigit(r)
}
