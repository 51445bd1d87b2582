package main

import (
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestANegatorTurnsAnEncryptedOpinionRound(t *testing.T) {
	if testing.Short() {
		t.Skip("it bootstraps")
	}
	var out strings.Builder
	if err := run(t.Context(), "", []string{"A good film!", "Not a good film.", "it was never dull"}, &out, io.Discard); err != nil {
		t.Fatal(err)
	}
	if got := regexp.MustCompile(`(?m)^\w+`).FindAllString(out.String(), -1); !slices.Equal(got, []string{"positive", "negative", "positive"}) {
		t.Error(out.String())
	}
}

func TestAWordIsSpelledInItsLongestPieces(t *testing.T) {
	tokens, err := newTokeniser([]string{padding, unknown, opening, closing, "un", "unfold", "##ing", "##s"})
	if err != nil {
		t.Fatal(err)
	}
	for word, want := range map[string][]float64{"unfoldings": {5, 6, 7}, "unfit": {1}} {
		if got := tokens.pieces(word); !slices.Equal(got, want) {
			t.Errorf("%s is %v, not %v", word, got, want)
		}
	}
}
