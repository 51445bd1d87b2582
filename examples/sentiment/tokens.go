package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hecc/hecc/runtime/samples"
)

const padding, unknown, opening, closing = "[PAD]", "[UNK]", "[CLS]", "[SEP]"

var wordOrMark = regexp.MustCompile(`[\pL\pN]+|\S`)

// tokeniser gives the number of each token.
type tokeniser map[string]float64

func newTokeniser(words []string) (tokeniser, error) {
	t := tokeniser{}
	for number, word := range words {
		t[word] = float64(number)
	}
	for _, special := range []string{padding, unknown, opening, closing} {
		if _, found := t[special]; !found {
			return nil, fmt.Errorf("the vocabulary has no %s", special)
		}
	}
	return t, nil
}

// pieces spells a word in the longest tokens that fit. Those that go on with a word begin with ##.
func (t tokeniser) pieces(word string) (ids []float64) {
	for prefix := ""; word != ""; prefix = "##" {
		end := len(word)
		for ; end > 0; end-- {
			if id, found := t[prefix+word[:end]]; found {
				ids = append(ids, id)
				break
			}
		}
		if word = word[end:]; end == 0 {
			return []float64{t[unknown]}
		}
	}
	return ids
}

// inputs pads every sentence to the model's length, so that all requests look alike.
func (t tokeniser) inputs(sentence string, wanted []samples.Tensor) (inputs [][]float64, _ error) {
	ids := []float64{t[opening]}
	for _, word := range wordOrMark.FindAllString(strings.ToLower(sentence), -1) {
		ids = append(ids, t.pieces(word)...)
	}
	ids = append(ids, t[closing])
	for _, input := range wanted {
		if len(input.Shape) != 1 || input.Shape[0] < len(ids) {
			return nil, fmt.Errorf("%q has %d tokens, and the model's %s has the shape %v", sentence, len(ids), input.Name, input.Shape)
		}
		row := make([]float64, input.Shape[0])
		switch input.Name {
		case "input_ids":
			row = append(slices.Clone(ids), slices.Repeat([]float64{t[padding]}, len(row)-len(ids))...)
		case "attention_mask":
			copy(row, slices.Repeat([]float64{1}, len(ids)))
		case "token_type_ids":
		default:
			return nil, fmt.Errorf("the model has the input %q, which no BERT has", input.Name)
		}
		inputs = append(inputs, row)
	}
	return inputs, nil
}
