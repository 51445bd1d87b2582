package samples

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"golang.org/x/text/transform"

	"github.com/hecc/hecc/runtime/hint"
)

// maxJSONValues bounds the values that are held of a JSON file, at about 48 bytes each.
const maxJSONValues = 1 << 27

// jsonNode is a plain value, or else a list or an object with its members in the file's order.
type jsonNode struct {
	value json.Token
	*jsonItems
}

// jsonItems has the kind 0 for a plain value. Of a list's length, the items past the limit may be left out.
type jsonItems struct {
	kind   json.Delim
	keys   []string
	items  []jsonNode
	length int
}

var noItems = &jsonItems{}

// member returns an object's value for a key, and whether it has one.
func (n jsonNode) member(name string) (jsonNode, bool) {
	if i := slices.Index(n.keys, name); i >= 0 {
		return n.items[i], true
	}
	return jsonNode{nil, noItems}, false
}

// jsonParser goes token by token, since json.Unmarshal would hold the whole file, and would let a
// repeated key replace an earlier one silently.
type jsonParser struct {
	*json.Decoder
	// A list that has limit items and more than oneSample values must be a list of samples.
	limit, oneSample, held int
}

// lineCounter counts the line ends that are written to it.
type lineCounter int

func (c *lineCounter) Write(p []byte) (int, error) {
	*c += lineCounter(bytes.Count(p, []byte("\n")))
	return len(p), nil
}

var notFinite = regexp.MustCompile(`^-?Infinity`)

// readJSONText reads the value at the top level, or the list of those in JSON Lines.
func (r *reading) readJSONText(text io.Reader) ([]column, error) {
	var lines lineCounter
	text = transform.NewReader(text, &nanQuoter{})
	// The start leaves room for members that the model does not take.
	p := &jsonParser{Decoder: json.NewDecoder(io.TeeReader(text, &lines)), limit: r.limit, oneSample: 1 << 16}
	p.UseNumber() // an id or a category keeps its digits
	for _, t := range r.want {
		p.oneSample += t.size()
	}
	top, err := p.parseItems('[', 0)
	switch err = orTruncated(err); {
	case err == nil && top.length == 1:
		return readJSON(top.items[0], newNameIndex(r))
	case err == nil:
		return readJSON(top, newNameIndex(r))
	case errors.Is(err, errTruncated):
		return nil, err
	}
	rest, _ := io.ReadAll(p.Buffered()) // it is in memory
	rest = bytes.TrimLeft(rest, " \t\r\n,:")
	line := 1 + int(lines) - bytes.Count(rest, []byte("\n"))
	if word := notFinite.Find(rest); word != nil {
		return nil, fmt.Errorf("line %d: a value %w", line, whyNoNumber(string(word)))
	}
	if _, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, hint.Add(fmt.Errorf("line %d is not valid JSON: %w", line, err),
			"JSON has no comments, no single quotes and no comma before a closing bracket")
	}
	return nil, fmt.Errorf("line %d: %w", line, err)
}

func (p *jsonParser) parseValue(depth int) (jsonNode, error) {
	if p.held++; p.held > maxJSONValues || depth > maxAxes {
		return jsonNode{}, hint.Add(fmt.Errorf("there are over %d values, or they are nested more than %d deep", maxJSONValues, maxAxes),
			"save the samples as .npy or .npz")
	}
	token, err := p.Token()
	if kind, ok := token.(json.Delim); ok {
		return p.parseItems(kind, depth+1)
	}
	return jsonNode{token, noItems}, err
}

// parseItems reads up to a closing bracket or, at depth 0, to the end of the file or of the limit.
func (p *jsonParser) parseItems(kind json.Delim, depth int) (jsonNode, error) {
	n, start, seen := jsonNode{nil, &jsonItems{kind: kind}}, p.held, map[string]bool{}
	for ; p.More(); n.length++ {
		if kind == '{' {
			token, err := p.Token()
			key, _ := token.(string)
			if err != nil || seen[key] {
				return n, cmp.Or(err, fmt.Errorf("the key %s occurs twice in one object", quote(key)))
			}
			n.keys, seen[key] = append(n.keys, key), true
		} else if p.limit > 0 && n.length >= p.limit && p.held-start > p.oneSample {
			if depth == 0 && n.length > 1 {
				return n, nil
			}
			if err := p.Decode(new(json.RawMessage)); err != nil {
				return n, err
			}
			continue
		}
		item, err := p.parseValue(depth)
		if err != nil {
			return n, err
		}
		n.items = append(n.items, item)
	}
	_, err := p.Token()
	if depth == 0 && errors.Is(err, io.EOF) {
		err = nil
	}
	return n, err
}
