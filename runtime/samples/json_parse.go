package samples

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
)

// jsonObject keeps its members in the file's order. The other JSON values are held as nil, bool,
// float64, string and []any.
type jsonObject struct {
	keys    []string
	members map[string]any
}

// parseJSON returns the values at the top level: one, or several in JSON Lines. It goes token by
// token, since json.Unmarshal would let a repeated key replace an earlier one silently.
func parseJSON(text string) ([]any, error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	var values []any
	for strings.TrimLeft(text[decoder.InputOffset():], " \t\n") != "" {
		value, err := parseJSONValue(decoder, 0)
		if err != nil {
			return nil, describeJSONError(err, text, int(decoder.InputOffset()))
		}
		values = append(values, value)
	}
	return values, nil
}

func parseJSONValue(decoder *json.Decoder, depth int) (any, error) {
	if depth > maxAxes {
		return nil, fmt.Errorf("values are nested more than %d deep", maxAxes)
	}
	token, err := decoder.Token()
	if err != nil {
		return nil, err
	}
	var value any
	switch token {
	case json.Delim('['):
		var items []any
		for decoder.More() {
			item, err := parseJSONValue(decoder, depth+1)
			if err != nil {
				return nil, err
			}
			items = append(items, item)
		}
		value = items
	case json.Delim('{'):
		if value, err = parseJSONMembers(decoder, depth); err != nil {
			return nil, err
		}
	default:
		return token, nil
	}
	_, err = decoder.Token()
	return value, err
}

func parseJSONMembers(decoder *json.Decoder, depth int) (*jsonObject, error) {
	object := &jsonObject{members: map[string]any{}}
	for decoder.More() {
		token, err := decoder.Token()
		if err != nil {
			return nil, err
		}
		key, _ := token.(string)
		if _, twice := object.members[key]; twice {
			return nil, fmt.Errorf("the key %s occurs twice in one object", quote(key))
		}
		if object.members[key], err = parseJSONValue(decoder, depth+1); err != nil {
			return nil, err
		}
		object.keys = append(object.keys, key)
	}
	return object, nil
}

var notFinite = regexp.MustCompile(`^-?(NaN|Infinity)`)

func describeJSONError(err error, text string, offset int) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errTruncated
	}
	rest := strings.TrimLeft(text[offset:], " \t\n,:")
	line := 1 + strings.Count(text[:len(text)-len(rest)], "\n")
	if word := notFinite.FindString(rest); word != "" {
		return fmt.Errorf("line %d: a value %s", line, whyNoNumber(word))
	}
	if tooLarge, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("line %d: %s is too large", line, quote(tooLarge.Value))
	}
	if _, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("line %d is not valid JSON: %w\n  hint: JSON has no comments, no single quotes and no comma before a closing bracket", line, err)
	}
	return fmt.Errorf("line %d: %w", line, err)
}
